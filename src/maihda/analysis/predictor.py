"""What a model predicts for combinations of the dimensions, draw by draw."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from maihda.analysis.averaging import Curve, Population, Spread
from maihda.analysis.intervals import summarise
from maihda.arrays import Floats, Ints, number_groups
from maihda.engine.links import Identity
from maihda.errors import unknown
from maihda.inference.draws import Draws
from maihda.model.model import Model
from maihda.runner import progress

CHUNK_VALUES = 64_000  # rows × draws


@dataclass(frozen=True)
class Targets:
    """Rows to predict for."""

    codes: list[Ints]  # of each dimension
    stratum: Ints  # −1 for a combination that nobody in the sample has
    covariates: dict[int, Floats | Ints]  # the values that are fixed; the other covariates are averaged over

    def __len__(self) -> int:
        return len(self.stratum)

    @classmethod
    def observed(cls, model: Model) -> Self:
        sample = model.cells.sample
        return cls([dimension.codes for dimension in sample.dimensions], np.arange(sample.n_strata), {})

    def take(self, rows: slice | Ints) -> Self:
        covariates = {index: values[rows] for index, values in self.covariates.items()}
        return replace(
            self, codes=[codes[rows] for codes in self.codes], stratum=self.stratum[rows], covariates=covariates
        )

    def chunks(self, draws: int) -> Iterator[Self]:
        size = max(CHUNK_VALUES // max(draws, 1), 4)
        return (self.take(slice(start, start + size)) for start in range(0, len(self), size))


class Predictor:
    def __init__(self, model: Model, draws: Draws, scale: str = "outcome") -> None:
        if scale not in ("outcome", "link"):
            raise unknown("scale called", scale, ("outcome", "link"))
        self.model, self.draws, self.scale, self.cells = model, draws, scale, model.cells
        self.slopes = draws.coefficients[:, len(model.effects.matrix) :]
        self._by_feature = np.ascontiguousarray(draws.coefficients.T)
        self._curves: dict[tuple[object, ...], Curve] = {}

    def expected(self, targets: Targets) -> Floats:
        """(rows, draws): the fixed part of the predictor, with covariates that are not fixed at their means."""
        features, estimable = self.model.effects.at(targets.codes)
        eta: Floats = features.T @ self._by_feature[: len(features)]
        for index, values in targets.covariates.items():
            covariate = self.cells.covariates[index]
            columns = covariate.columns(values, 0 if covariate.within is None else targets.codes[covariate.within])
            eta += columns.T @ self.slopes[:, self.cells.places[index]].T
        eta[~estimable] = np.nan
        return eta

    def own(self, targets: Targets) -> Floats:
        """(rows, draws): each stratum's random effect."""
        effects = np.multiply(self.draws.strata[0, targets.stratum], self.draws.unit, dtype=float)
        if (targets.stratum < 0).any():
            effects[targets.stratum < 0] = self._new_stratum
        return np.asarray(effects)

    def estimate(self, targets: Targets) -> Floats:
        return self.mean(self.expected(targets) + self.own(targets), targets)

    def mean(self, eta: Floats, targets: Targets) -> Floats:
        """On the chosen scale."""
        if self.scale == "link":
            return eta
        return self.through(lambda curve, rows: self.cells.response.mean(curve, rows, self.draws), eta, targets)

    def through(self, quantity: Callable[[Curve, Floats], Floats], eta: Floats, targets: Targets) -> Floats:
        """A function of the predictors and of the curve that averages over the population, for each row."""
        free = tuple(index for index in range(len(self.cells.covariates)) if index not in targets.covariates)
        nests = sorted({within for index in free if (within := self.cells.covariates[index].within) is not None})
        undefined = np.isnan(eta[:, 0])
        if undefined.any():
            eta = np.nan_to_num(eta)
        if nests:
            groups, examples = number_groups(
                (targets.codes[nest], int(targets.codes[nest].max()) + 1) for nest in nests
            )
            curves = [self.curve(free, {nest: int(targets.codes[nest][row]) for nest in nests}) for row in examples]
            parts = [quantity(curve, eta[groups == group]) for group, curve in enumerate(curves)]
            result = np.concatenate(parts)[np.argsort(np.argsort(groups, kind="stable"))]
        else:
            result = quantity(self.curve(free, {}), eta)
        if undefined.any():
            result[undefined] = np.nan
        return result

    def curve(self, free: tuple[int, ...], categories: dict[int, int]) -> Curve:
        """Averages over the `free` covariates, within these categories for those that are nested in them."""
        key = (free, *categories.values())
        if key not in self._curves:
            groups: dict[int | None, list[int]] = {}
            for index in free:
                within = self.cells.covariates[index].within
                groups.setdefault(within if within in categories else None, []).append(index)
            spreads = [self._spread(indices, within, categories) for within, indices in groups.items()]
            self._curves[key] = Curve(self.cells.response.link, spreads)
        return self._curves[key]

    def _spread(self, covariates: list[int], within: int | None, categories: dict[int, int]) -> Spread:
        cells = self.cells
        columns = np.r_[tuple(cells.places[index] for index in covariates)]
        values, people = cells.layout.covariates[columns], cells.totals(cells.response.people)
        if within is not None:
            inside = cells.sample.dimensions[within].codes[cells.stratum] == categories[within]
            values, people = values[:, inside], people[inside]
        if isinstance(cells.response.link, Identity):  # only the mean matters
            return Spread(self.slopes[:, columns] @ (values @ people) * np.ones((1, 1)) / people.sum(), np.ones(1))
        estimate = self.model.point.coefficients[0, len(self.model.effects.matrix) + columns]
        return Population(values, people, estimate).spread(self.slopes[:, columns])

    @cached_property
    def _new_stratum(self) -> Floats:
        if self.draws is self.model.point:
            return np.zeros(1)
        return np.sqrt(self.draws.covariances[0][:, 0, 0]) * self.model.rng("new stratum").standard_normal(
            len(self.draws)
        )


def summarised(
    model: Model, quantity: Callable[[Predictor, Targets], Floats], targets: Targets, scale: str = "outcome"
) -> Floats:
    """(3, rows, ...): the interval of a (rows, ..., draws) quantity, a few rows at a time."""
    at_point, at_draws = (
        Predictor(model, model.point, scale),
        Predictor(model, model.draws, scale) if model.draws else None,
    )
    parts = [
        summarise(quantity(at_point, chunk), quantity(at_draws, chunk) if at_draws else None, model.spec)
        for chunk in progress(targets.chunks(model.n_draws), "Predicting")
    ]
    return np.concatenate(parts, axis=1)
