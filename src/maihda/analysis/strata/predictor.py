"""What a model predicts for combinations of the dimensions, draw by draw."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from maihda.analysis.intervals import summarise
from maihda.analysis.strata.averaging import Curve, Offsets, Population, normal_spread
from maihda.arrays import Floats, Ints, number_groups, number_values
from maihda.engine.links import Identity
from maihda.errors import unknown
from maihda.inference.draws import Draws
from maihda.model.model import Model
from maihda.runner import progress

CHUNK_VALUES = 64_000  # rows × draws
KEPT_CURVES = 64


@dataclass(frozen=True)
class Targets:
    """Rows to predict for."""

    codes: list[Ints]  # of each dimension
    stratum: Ints  # −1 for a combination that nobody in the sample has
    covariates: dict[int, Floats | Ints]  # the values that are fixed; the other covariates are averaged over
    positions: Floats  # (1 + columns of time and slopes, rows)

    def __len__(self) -> int:
        return len(self.stratum)

    @classmethod
    def observed(cls, model: Model) -> Self:
        sample = model.cells.sample
        codes = [dimension.codes for dimension in sample.dimensions]
        return cls(codes, np.arange(sample.n_strata), {}, model.cells.axes.positions({}, codes))

    def at(self, position: Floats) -> Self:
        return replace(self, positions=np.repeat(position[:, None], len(self), axis=1))

    def take(self, rows: slice | Ints) -> Self:
        covariates = {index: values[rows] for index, values in self.covariates.items()}
        return type(self)(
            [codes[rows] for codes in self.codes], self.stratum[rows], covariates, self.positions[:, rows]
        )

    def chunks(self, draws: int) -> Iterator[Self]:
        size = max(CHUNK_VALUES // max(draws, 1), 4)
        return (self.take(slice(start, start + size)) for start in range(0, len(self), size))


class Predictor:
    """Predictions from one model under some of its draws, or under its estimates as a single draw."""

    def __init__(self, model: Model, draws: Draws, scale: str = "outcome") -> None:
        if scale not in ("outcome", "link"):
            raise unknown("scale called", scale, ("outcome", "link"))
        self.model, self.draws, self.scale, self.cells = model, draws, scale, model.cells
        coefficients = np.ascontiguousarray(draws.coefficients.T)
        self.by_feature, self.by_covariate = coefficients[: model.n_features], coefficients[model.n_features :]
        self._curves: dict[tuple[object, ...], Curve] = {}
        self._spreads: dict[tuple[object, ...], Offsets] = {}

    def estimate(self, targets: Targets) -> Floats:
        """The (rows, draws) means of the outcome, or on the link scale the predictors."""
        own = self.mean(self.expected(targets) + self.own(targets), targets)
        return self._with_parts(own, Predictor.estimate, targets)

    def additive(self, targets: Targets) -> Floats:
        """The same without the strata's own effects."""
        return self._with_parts(self.mean(self.expected(targets), targets), Predictor.additive, targets)

    def with_departure(self, targets: Targets) -> tuple[Floats, Floats, Floats]:
        """Both of those, and their difference."""
        fixed = self.expected(targets)
        estimate = self._with_parts(self.mean(fixed + self.own(targets), targets), Predictor.estimate, targets)
        additive = self._with_parts(self.mean(fixed, targets), Predictor.additive, targets)
        return estimate, additive, estimate - additive

    def _with_parts(self, own: Floats, quantity: "Quantity", targets: Targets) -> Floats:
        further = {part: quantity(predictor, targets) for part, predictor in self._further.items()}
        return self.cells.response.combined(own, further) if further else own

    @cached_property
    def _further(self) -> "dict[str, Predictor]":
        """The outcome's further parts. Their draws are independent of these, so any as many will do."""
        is_point, count = self.draws is self.model.point, slice(len(self.draws))
        return {
            part: Predictor(model, model.point if is_point or not model.draws else model.draws.take(count))
            for part, model in self.model.parts.items()
            if self.scale == "outcome"
        }

    def expected(self, targets: Targets) -> Floats:
        """(rows, draws): the fixed part of the predictor, with covariates that are not fixed at their means."""
        (features, estimable), axes = self.model.effects.at(targets.codes), self.cells.axes
        eta: Floats = (targets.positions[axes.of_stratum, None] * features).reshape(
            -1, len(targets)
        ).T @ self.by_feature
        if axes.of_fixed:
            eta += targets.positions[axes.of_fixed].T @ self.by_covariate[-len(axes.of_fixed) :]
        for index, values in targets.covariates.items():
            covariate = self.cells.covariates[index]
            columns = covariate.columns(values, 0 if covariate.within is None else targets.codes[covariate.within])
            eta += columns.T @ self.by_covariate[self.cells.places[index]]
        if self.model.pooled:
            eta += self._pooled(targets, main=True)
        eta[~estimable] = np.nan
        return eta

    def own(self, targets: Targets) -> Floats:
        """(rows, draws): each stratum's random effect, with those of its pairs of dimensions if there are any."""
        z, strata, is_new = targets.positions[self.cells.axes.of_stratum], self.draws.strata, targets.stratum < 0
        effects: Floats = strata[0, targets.stratum] * (self.draws.unit * z[0, :, None])
        for column in range(1, len(z)):
            effects += strata[column, targets.stratum] * (self.draws.unit * z[column, :, None])
        if is_new.any():
            effects[is_new] = z[:, is_new].T @ self._new_stratum
        return effects + self._pooled(targets, main=False) if self.model.pooled else effects

    def _pooled(self, targets: Targets, main: bool) -> Floats:
        """The random terms of single dimensions, which are additive, or else the others."""
        pooled = self.model.pooled
        assert pooled is not None
        chosen = np.repeat([(len(term) == 1) == main for term in pooled.terms], pooled.sizes).astype(bool)
        return np.asarray(pooled.full(targets.codes)[1:][chosen].T @ self.draws.pooled[:, chosen].T)

    def mean(self, eta: Floats, targets: Targets) -> Floats:
        """This model's own means (rows, draws) at some predictors, on the chosen scale."""
        if self.scale == "link":
            return eta - self._origin
        if self.cells.response.is_logged:
            ratios = np.append(self.model.spread_ratios, 1)[targets.stratum, None]
            eta = eta + ratios * self.draws.residual / 2 + self.model.smearing
        return self.through(lambda curve, rows: self.cells.response.mean(curve, rows, self.draws), eta, targets)

    def through(self, quantity: Callable[[Curve, Floats], Floats], eta: Floats, targets: Targets) -> Floats:
        """A function of the predictors and of the curve that averages over the population, for each row."""
        free = tuple(index for index in range(len(self.cells.covariates)) if index not in targets.covariates)
        nests = sorted({within for index in free if (within := self.cells.covariates[index].within) is not None})
        undefined = np.isnan(eta[:, 0])
        if undefined.any():
            eta = np.nan_to_num(eta)

        def curve(row: int) -> Curve:
            return self.curve(free, {nest: int(targets.codes[nest][row]) for nest in nests}, targets.positions[:, row])

        keys = [targets.codes[nest] for nest in nests] + ([targets.positions[1]] if self._varies_with_time else [])
        if keys:
            groups, examples = number_groups(map(number_values, keys))
            parts = [quantity(curve(row), eta[groups == group]) for group, row in enumerate(examples)]
            result = np.concatenate(parts)[np.argsort(np.argsort(groups, kind="stable"))]
        else:
            result = quantity(curve(0), eta)
        if undefined.any():
            result[undefined] = np.nan
        return result

    def curve(self, free: tuple[int, ...], categories: dict[int, int], position: Floats) -> Curve:
        """Averages over contexts, people and the `free` covariates, the nested ones within these categories."""
        key = (free, *categories.values(), position[1] if self._varies_with_time else None)
        if key not in self._curves:
            if len(self._curves) > KEPT_CURVES:
                self._curves.clear()
            groups: dict[int | None, list[int]] = {}
            for index in free:
                within = self.cells.covariates[index].within
                groups.setdefault(within if within in categories else None, []).append(index)
            spreads = [
                self._spread(tuple(indices), within, categories.get(within or 0, 0))
                for within, indices in groups.items()
            ]
            if len(self.cells.levels) > 1 and not self._is_linear:
                spreads.append(normal_spread(self.model.other_variance(self.draws, position)))
            self._curves[key] = Curve(self.cells.response.link, spreads)
        return self._curves[key]

    def _spread(self, covariates: tuple[int, ...], within: int | None, category: int) -> Offsets:
        cells, key = self.cells, (covariates, None if within is None else category)
        if key not in self._spreads:
            columns = np.r_[tuple(cells.places[index] for index in covariates)]
            values, people = cells.layout.covariates[columns], cells.totals(cells.response.population)
            if within is not None:
                inside = cells.sample.dimensions[within].codes[cells.stratum] == category
                values, people = values[:, inside], people[inside]
            if self._is_linear:  # only the mean matters
                self._spreads[key] = Offsets(
                    (values @ people / people.sum())[None] @ self.by_covariate[columns], np.ones(1)
                )
            else:
                estimate = self.model.point.coefficients[0, self.model.n_features + columns]
                self._spreads[key] = Population(values, people, estimate).spread(self.by_covariate[columns].T)
        return self._spreads[key]

    @cached_property
    def _origin(self) -> Floats | float:
        """An ordinal model is reported with thresholds and no intercept, and its predictor must agree with them."""
        return self.draws.coefficients @ self.model.reported[1][0] if self.cells.response.has_thresholds else 0.0

    @cached_property
    def _is_linear(self) -> bool:
        return isinstance(self.cells.response.link, Identity)

    @cached_property
    def _varies_with_time(self) -> bool:
        return self.cells.axes.time is not None and not self._is_linear

    @cached_property
    def _new_stratum(self) -> Floats:
        """The (width, draws) effects of a combination that nobody in the sample has."""
        values, vectors = np.linalg.eigh(self.draws.covariances[0])
        if self.draws is self.model.point:
            return np.zeros(values.T.shape)
        deviations = np.sqrt(np.maximum(values, 0)) * self.model.rng("new stratum").standard_normal(values.shape)
        return np.asarray(np.matvec(vectors, deviations).T)


Quantity = Callable[[Predictor, Targets], Floats]


def summarised(model: Model, quantity: Quantity, targets: Targets, scale: str = "outcome") -> Floats:
    """The estimate and limits (3, rows, ...) of a (rows, ..., draws) quantity, made a few rows at a time."""
    at_point = Predictor(model, model.point, scale)
    at_draws = Predictor(model, model.draws, scale) if model.draws else None
    parts = [
        summarise(model, quantity(at_point, chunk), quantity(at_draws, chunk) if at_draws else None, np.mean)
        for chunk in progress(targets.chunks(model.n_draws), "Predicting")
    ]
    return np.concatenate(parts, axis=1)
