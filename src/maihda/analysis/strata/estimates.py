"""Each stratum's simple mean, shrunken estimate, rank and interaction."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import special

from maihda.analysis import tables
from maihda.analysis.intervals import direction, limits, summarise
from maihda.analysis.strata.predictor import Predictor, Targets, summarised
from maihda.analysis.strata.simple_means import simple_means
from maihda.analysis.variance.boundary import reliability
from maihda.arrays import Bools, Floats
from maihda.errors import MaihdaError, unknown
from maihda.model.model import Model
from maihda.runner import progress
from maihda.spec import Spec

RANKED_DRAWS = 1000
RANKED_VALUES = 10_000_000


class _Summaries(NamedTuple):
    estimate: Floats
    expected: Floats
    departure: Floats
    moments: Floats  # of the departure's draws
    ranks: Floats


@dataclass(frozen=True)
class Strata:
    """One pass over a model's draws serves both tables."""

    model: Model
    scale: str
    targets: Targets
    with_departures: bool = True

    def table(self) -> pl.DataFrame:
        cells, estimate, expected, _, _, ranks = self.model.cells, *self._summaries
        observed = simple_means(cells, self.model.spec.level if self.model.spec.draws else None, self.scale)
        return tables.table(
            tables.labels(cells.sample)
            | {"n": cells.sizes}
            | tables.interval(np.where(np.isfinite(observed), observed, np.nan), "observed")
            | tables.interval(expected, "expected")
            | {"reliability": reliability(self.model, self.targets.positions[:, 0])}
            | tables.interval(estimate)
            | tables.interval(ranks, "rank")
        ).cast(dict.fromkeys(("rank", "rank_low", "rank_high"), pl.Int64))

    def interactions(self, threshold: float, adjust: str | None) -> pl.DataFrame:
        _, _, departure, moments, _ = (self if self.with_departures else replace(self, with_departures=True))._summaries
        return departures(self.model, departure, moments, threshold, adjust)

    @cached_property
    def _summaries(self) -> _Summaries:
        model, spec, draws = self.model, self.model.spec, self.model.draws
        at_point = Predictor(model, model.point, self.scale)
        at_draws = Predictor(model, draws, self.scale) if draws else None
        ranked = min(RANKED_DRAWS, max(RANKED_VALUES // len(self.targets), 200))
        points, parts, moments, leading = at_point.with_departure(self.targets), [], [], []
        for chunk in progress(self.targets.chunks(model.n_draws), "Summarising the strata"):
            drawn = at_draws.with_departure(chunk) if at_draws else None
            parts.append(
                [
                    summarise(model, points[k][chunk.stratum], drawn[k] if drawn else None, np.mean)
                    for k in range(3 if self.with_departures else 2)
                ]
            )
            if drawn:
                leading.append(drawn[0][:, :ranked].T.copy())
            if drawn and self.with_departures:
                moments.append(moments_of(drawn[2]))
        estimate, expected, *departure = np.concatenate(parts, axis=2)
        ranks = _ranks(estimate[0], np.concatenate(leading, axis=1) if leading else None, spec)
        return _Summaries(
            estimate,
            expected,
            np.reshape(departure, (-1, len(self.targets))),
            np.concatenate(moments, axis=1) if moments else ranks[1:],
            ranks,
        )


def moments_of(draws: Floats) -> Floats:
    """The mean, SD and probability of direction."""
    return np.array([draws[:, :RANKED_DRAWS].mean(axis=1), draws[:, :RANKED_DRAWS].std(axis=1), direction(draws)])


def _ranks(estimate: Floats, draws: Floats | None, spec: Spec) -> Floats:
    """The highest is first, and tied strata share a rank. `draws` is (draws, strata)."""
    ranks = np.full((3, len(estimate)), np.nan)
    ranks[0] = np.sort(-estimate).searchsorted(-estimate) + 1
    if draws is not None:
        places = np.empty(draws.shape, np.int32)
        np.put_along_axis(places, np.argsort(draws), np.arange(len(estimate), 0, -1), axis=1)
        low, high = limits(places.T.copy(), spec)
        ranks[1:] = np.minimum(np.floor(low + 1e-9), ranks[0]), np.maximum(np.ceil(high - 1e-9), ranks[0])
    return ranks


def departures(model: Model, departure: Floats, moments: Floats, threshold: float, adjust: str | None) -> pl.DataFrame:
    """The table of interactions. `moments` are those of each one's draws."""
    if not (isinstance(threshold, Real) and float(threshold) >= 0):
        raise MaihdaError(f"`threshold` must be zero or more, not {threshold!r}.")
    if adjust not in (None, "bh"):
        raise unknown("`adjust` called", adjust, ("bh",))
    flagged: Bools | list[None] = [None] * departure.shape[1]
    if model.draws is not None:
        flagged = (departure[1] > threshold) | (departure[2] < -threshold)
        if adjust:
            flagged &= _discoveries(
                2 * special.ndtr((threshold - np.abs(moments[0])) / (moments[1] + 1e-300)), 1 - model.spec.level
            )
    columns = tables.labels(model.cells.sample) | {"n": model.cells.sizes} | tables.interval(departure)
    return tables.table(
        columns
        | {"flagged": pl.Series(flagged, dtype=pl.Boolean)}
        | ({"p_direction": moments[2]} if model.source.gives_estimates else {})
    )


def _discoveries(p_values: Floats, rate: float) -> Bools:
    """Benjamini and Hochberg's step-up rule."""
    ordered = np.sort(p_values)
    passing = ordered[ordered <= rate * np.arange(1, len(ordered) + 1) / len(ordered)]
    return np.asarray(p_values <= passing.max(initial=-1))


def probabilities(model: Model, targets: Targets) -> pl.DataFrame:
    """The chance of each category of an ordinal outcome."""
    response = model.cells.response
    if not response.has_thresholds:
        raise MaihdaError("Category probabilities are for ordinal outcomes. Use strata() for this one.")

    def chances(predictor: Predictor, chunk: Targets) -> Floats:
        eta = predictor.expected(chunk) + predictor.own(chunk)
        above = predictor.through(
            lambda curve, rows: np.stack([*response.above(curve, rows, predictor.draws)], axis=1), eta, chunk
        )
        return -np.diff(above, axis=1, prepend=1, append=0)

    categories = response.outcome.labels
    return tables.table(
        tables.labels(model.cells.sample, [np.repeat(codes, len(categories)) for codes in targets.codes])
        | {"n": np.repeat(model.cells.sizes, len(categories)), "category": list(categories) * len(targets)}
        | tables.interval(summarised(model, chances, targets).reshape(3, -1))
    )
