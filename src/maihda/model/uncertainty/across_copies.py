"""Draws and standard errors pooled over the imputed copies of a sample."""

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from maihda.arrays import Floats
from maihda.inference.draws import Draws
from maihda.inference.posterior_sampler import Checks
from maihda.model.uncertainty.source import ModelDraws, Source

if TYPE_CHECKING:
    from maihda.model.model import Model


@dataclass(frozen=True)
class AcrossCopies(Source):
    @classmethod
    def of(cls, each: Source) -> Self:
        """The pool of copies whose own draws come from `each`."""
        return cls(**asdict(each))

    def draw(self, model: "Model") -> ModelDraws:
        parts = [draws for copy in model.copies if (draws := copy.draws)]
        if not parts:
            return ModelDraws()
        checks = [each for copy in model.copies if (each := copy.checks)]
        worst = Checks(
            min(sum(each.effective_draws for each in checks), model.n_draws),
            max(each.pareto_k for each in checks),
            any(each.worked_harder for each in checks),
            all(each.passed for each in checks),
        )
        return ModelDraws(_stacked(parts, model.n_draws), worst)

    def standard_errors(self, model: "Model", matrix: Floats, freedom: Floats) -> tuple[Floats, Floats]:
        """Rubin's rules, with Barnard and Rubin's (1999) degrees of freedom."""
        count = len(model.copies)
        errors, freedoms = zip(
            *(each.source.standard_errors(each, matrix, freedom) for each in model.copies), strict=True
        )
        within, freedom = np.square(errors).mean(axis=0), freedoms[0]
        between = (1 + 1 / count) * np.hstack([each.point.combined(matrix) for each in model.copies]).var(1, ddof=1)
        lost = between / (within + between)
        observed = freedom * (freedom + 1) / (freedom + 3) * (1 - lost)
        return np.sqrt(within + between), 1 / (lost**2 / (count - 1) + 1 / observed)


def _stacked(parts: list[Draws], most: int) -> Draws:
    """The copies' draws in turn, moved apart so that they vary by Rubin's (1 + 1/m) B, however few the copies are."""
    count, whole = len(parts), Draws.joined(parts)
    copy = np.repeat(np.arange(count), len(parts[0]))

    def apart(values: Floats, axis: int = 0) -> Floats:
        means = np.array([part.mean(axis) for part in np.split(values, count, axis)])
        shifts = (means - means.mean(axis=0)) * (np.sqrt((count + 1) / (count - 1)) - 1)
        return np.asarray(values + np.moveaxis(shifts.astype(values.dtype)[copy], 0, axis))

    whole = replace(
        whole, pooled=apart(whole.pooled), coefficients=apart(whole.coefficients), strata=apart(whole.strata, -1)
    )
    return whole.take(np.arange(len(whole)).reshape(count, -1).T.ravel()[:most])  # so that any run of them is fair
