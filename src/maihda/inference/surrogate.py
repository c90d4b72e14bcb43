"""A Gaussian model that stands in for the real one, and is exact for a Gaussian outcome."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from maihda.arrays import Floats
from maihda.engine.design import Design
from maihda.engine.layout import Linear, Quadratic
from maihda.engine.solver import Factorisation, Whitened, square
from maihda.inference.prior_densities import Priors
from maihda.runner import progress

BATCH_VALUES = 200_000  # in the largest array of one batch
AFFORDABLE_NANOSECONDS = 2.5e8


@dataclass(frozen=True)
class Surrogate:
    design: Design
    quadratic: Quadratic
    linear: Linear
    priors: Priors
    squares: float = 0.0  # of a Gaussian outcome
    rows: float = 0.0

    def solve(self, theta: Floats, residual_sd: Floats) -> tuple[Factorisation, Whitened]:
        (precision, pull), variance = self._prior, residual_sd[:, None] ** 2
        factor = Factorisation.of(self.design, self.quadratic, theta, precision * variance[:, None])
        return factor, factor.whiten(self.linear, pull=pull * variance)

    def batches(self, theta: Floats, residual_sd: Floats) -> Iterator[tuple[slice, Factorisation, Whitened]]:
        starts = range(0, len(theta), self._batch)
        for start in progress(starts, "Weighing the variances", len(starts)):
            part = slice(start, start + self._batch)
            yield part, *self.solve(theta[part], residual_sd[part])

    def log_likelihood(self, theta: Floats, residual_sd: Floats) -> Floats:
        """The log-likelihood of each set of variances, with every effect integrated out."""
        deviance = 2 * (self.rows - self.design.n_dense + self.design.n_random) * np.log(residual_sd)
        for part, factor, mean in self.batches(theta, residual_sd):
            deviance[part] += factor.log_determinant(self.design.n_dense)
            deviance[part] += (self.squares - square(mean)) / residual_sd[part] ** 2
        return np.asarray(-deviance / 2)

    def noise(self, factor: Factorisation) -> Floats:
        """The part of the fixed features' variance over strata that is due to the coefficients' uncertainty."""
        root = factor.root[:, :, self.design.n_random : self.design.of_features.stop]
        width = self.design.widths[0]
        return np.asarray((root.mT @ root).reshape(len(root), -1) @ self._spread).reshape(-1, width, width)

    @cached_property
    def affordable(self) -> int:
        """How many values of theta take a quarter of a second. By size, not by the clock, so that runs repeat."""
        cost = sum(values * (2 + columns / 25) for values, columns in self._stages) + self.design.n_dense**3 / 10
        return int(AFFORDABLE_NANOSECONDS / (cost + 5000))

    @cached_property
    def _prior(self) -> tuple[Floats, Floats]:
        shape = self.design.layout.n_shape
        return np.pad(self.priors.precision, (0, shape)), np.pad(self.priors.pull, (self.design.n_random, shape))

    @cached_property
    def _stages(self) -> list[tuple[int, int]]:
        """The size of the largest array at each stage of the elimination, and its number of columns."""
        layout, stages = self.design.layout, []
        width = sum(layout.terms[index].width for index in layout.chain)
        for index in layout.chain:
            term, dense = layout.terms[index], layout.n_dense if index else self.design.n_dense
            stages.append((term.levels * term.width * (dense + 3 * width), dense))
        return stages

    @cached_property
    def _batch(self) -> int:
        return max(1, BATCH_VALUES // max(self.design.n_dense**2, *(values for values, _ in self._stages)))

    @cached_property
    def _spread(self) -> Floats:
        features = self.design.features[sum(self.design.pooled) :]
        centred = features - features.mean(axis=2, keepdims=True)
        return np.asarray(np.tensordot(centred, centred, (2, 2)).swapaxes(1, 2) / (features.shape[2] - 1)).reshape(
            len(features) ** 2, -1
        )
