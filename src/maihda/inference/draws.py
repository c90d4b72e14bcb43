"""A model's parameters with an axis of draws. A point estimate is the case of one draw."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from maihda.arrays import Floats, Ints
from maihda.engine.estimate import Fit


def normals(rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    """Standard normal draws by Box and Muller's method in single precision: four times as fast as NumPy's own."""
    size = math.prod(shape)
    radius, angle = rng.random((2, (size + 1) // 2), np.float32)
    radius, angle = np.sqrt(-2 * np.log(1 - radius)), angle * np.float32(2 * np.pi)
    return np.concatenate([radius * np.cos(angle), radius * np.sin(angle)], dtype=float)[:size].reshape(shape)


class Errors(NamedTuple):
    """Independent errors, each with a t distribution of scale one, and what each does to a model's parameters."""

    coefficients: Floats  # (errors, coefficients)
    means: Floats  # (errors, width, strata): what those changes in the coefficients do to the strata's means
    strata: Floats  # (errors, width, strata): what else it does to them
    freedom: float


@dataclass(frozen=True)
class Draws:
    covariances: list[Floats]  # (draws, width, width) for each term
    residual: Floats  # the Gaussian variance; ones for other families
    pooled: Floats  # (draws, effects of the design's pooled features)
    coefficients: Floats
    shape: Floats
    strata: Floats  # (width, strata, draws): the strata's random effects, in multiples of `unit`
    noise: Floats  # (draws, width, width): what the coefficients' uncertainty adds to their variance over strata
    others: list[Floats]  # (draws, width, levels) for the layout's other terms, in multiples of `unit`, if asked for
    unit: float = 1.0

    def __len__(self) -> int:
        return len(self.residual)

    @classmethod
    def at(cls, fit: Fit) -> Self:
        design, (effects, residual, _) = fit.design, fit.solution
        covariances = [residual * root @ root.mT for root in design.roots(fit.theta[None])]
        return cls(
            covariances,
            np.array([residual]),
            effects.dense[:, design.layout.n_indicators : design.n_random],
            effects.dense[:, design.of_coefficients],
            effects.dense[:, design.of_shape],
            np.moveaxis(effects.strata, 0, -1),
            np.zeros_like(covariances[0]),
            effects.terms[1:],
        )

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """Draws without the other terms' effects, in the first part's unit."""
        plain = ("residual", "pooled", "coefficients", "shape", "noise")
        return replace(
            parts[0],
            others=[],
            covariances=[np.concatenate(blocks) for blocks in zip(*(part.covariances for part in parts), strict=True)],
            strata=np.concatenate([part.strata * (part.unit / parts[0].unit) for part in parts], axis=-1),
            **{name: np.concatenate([getattr(part, name) for part in parts]) for name in plain},  # type: ignore[arg-type]
        )

    def disturbed(self, errors: Errors, rng: np.random.Generator) -> Self:
        """The same draws with random amounts of some errors added."""
        coefficients, means, strata, freedom = errors
        sizes = rng.standard_normal((len(self), len(strata))) * np.sqrt(
            freedom / rng.chisquare(freedom, (len(self), 1))
        )
        centred, effects = means - means.mean(axis=2, keepdims=True), self.strata
        if np.abs(strata).max(initial=0) > 1e-9:
            effects = effects + np.tensordot(strata.astype(np.float32), sizes.astype(np.float32), (0, 1))
        noise = self.noise + np.einsum("kas,kbs->ab", centred, centred) / (means.shape[2] - 1)
        return replace(self, coefficients=self.coefficients + sizes @ coefficients, strata=effects, noise=noise)

    def combined(self, matrix: Floats) -> Floats:
        """The (rows, draws) values of a matrix times the coefficients and the shape."""
        return np.asarray(matrix @ np.hstack([self.coefficients, self.shape]).T)

    def take(self, draws: slice | Ints) -> Self:
        return self._map(lambda array: array[draws])

    def mean(self) -> Self:
        return self._map(lambda array: array.mean(axis=0, keepdims=True, dtype=float))

    def _map(self, function: Callable[[Floats], Floats]) -> Self:
        """Apply a function to each array, which it gets with the draws on the first axis."""
        return replace(
            self,
            covariances=[function(covariance) for covariance in self.covariances],
            residual=function(self.residual),
            pooled=function(self.pooled),
            coefficients=function(self.coefficients),
            shape=function(self.shape),
            strata=np.moveaxis(function(np.moveaxis(self.strata, -1, 0)), 0, -1),
            noise=function(self.noise),
            others=[function(effects) for effects in self.others],
        )

    def rescaled(self, centre: float, unit: float) -> Self:
        """The same draws for the outcome centre + unit × y."""
        coefficients = self.coefficients * unit
        coefficients[:, 0] += centre
        return replace(
            self,
            covariances=[covariance * unit**2 for covariance in self.covariances],
            residual=self.residual * unit**2,
            pooled=self.pooled * unit,
            coefficients=coefficients,
            noise=self.noise * unit**2,
            unit=self.unit * unit,
        )
