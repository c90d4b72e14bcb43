"""Differences and ratios between strata, and between sets of strata."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from maihda.analysis import tables
from maihda.analysis.intervals import limits, summarise
from maihda.analysis.strata.predictor import Predictor, Targets, summarised
from maihda.arrays import Bools, Floats
from maihda.data.encode import encode
from maihda.errors import MaihdaError, unknown
from maihda.inference.draws import Draws
from maihda.model.model import Model

Selection = Mapping[str, object]  # a category, or a list of them, for some dimensions
MEASURES = ("difference", "ratio")


class Group(NamedTuple):
    label: str
    members: Bools


class _Means(NamedTuple):
    """Each group's mean, then the highest and the lowest stratum mean: (groups + 2, draws)."""

    point: Floats
    drawn: Floats | None


def contrasts(
    model: Model, targets: Targets, versus: Selection | None, group: Selection | None, weighting: str
) -> pl.DataFrame:
    if weighting not in ("people", "equal"):
        raise unknown("weighting called", weighting, ("people", "equal"))
    weights = model.cells.represented if weighting == "people" else np.ones(len(targets))
    if versus is None:
        if group is not None:
            raise MaihdaError("`group` needs `versus`: the strata to compare it with.")
        return _of_dimensions(model, targets, weights)
    groups = [select(model, "versus", versus), *([] if group is None else [select(model, "group", group)])]
    means = _means(model, targets, groups, weights)
    if group is not None:
        return _table(model, "sets", [(groups[1], groups[0])], _between(model, means, [1], [0]))

    def against(predictor: Predictor, chunk: Targets) -> Floats:
        reference = means.point if predictor.draws is model.point else means.drawn
        assert reference is not None
        return _compared(predictor.estimate(chunk), reference[0])

    values = _defined(summarised(model, against, targets))
    values[:, groups[0].members & (groups[0].members.sum() == 1)] = np.where(np.isnan(values[:, :1]), np.nan, [0, 1])
    names = {
        name: column.gather(np.arange(2 * len(column)) // 2)
        for name, column in tables.labels(model.cells.sample).items()
    }
    size = model.cells.sizes[groups[0].members].sum()
    return _assemble("stratum", names, _stratum_labels(model), groups[0].label, model.cells.sizes, size, values)


def _of_dimensions(model: Model, targets: Targets, weights: Floats) -> pl.DataFrame:
    groups, pairs = list[Group](), []
    for factor in model.cells.sample.dimensions:
        pairs += [
            (len(groups) + code, len(groups) + factor.reference)
            for code in range(len(factor.labels))
            if code != factor.reference
        ]
        groups += [Group(f"{factor.name}={label}", factor.codes == code) for code, label in enumerate(factor.labels)]
    means = _means(model, targets, groups, weights)
    marginal = _between(model, means, *map(list, zip(*pairs, strict=True)))
    estimates, labels = Predictor(model, model.point).estimate(targets)[:, 0], _stratum_labels(model)
    best, worst = (Group(labels[int(row)], targets.stratum == row) for row in (estimates.argmax(), estimates.argmin()))
    return pl.concat(
        [
            _table(model, "dimension", [(groups[left], groups[right]) for left, right in pairs], marginal),
            _table(model, "gap", [(best, worst)], _gap(model, targets, means)),
        ]
    )


def _gap(model: Model, targets: Targets, means: _Means) -> Floats:
    """Noise alone spreads the means of every draw, so the lower limit is Tukey's, which allows for picking extremes."""
    values = _between(model, means, [-2], [-1])
    if model.draws is None:
        return values
    predictor, moments = Predictor(model, model.draws), []
    highest, lowest = np.full(len(model.draws), -np.inf), np.full(len(model.draws), np.inf)
    for chunk in targets.chunks(len(model.draws)):
        drawn = predictor.estimate(chunk)
        mean, sd = drawn.mean(axis=1, keepdims=True), drawn.std(axis=1, keepdims=True)
        standard = (drawn - mean) / (sd + 1e-300)
        highest, lowest = np.maximum(highest, standard.max(axis=0)), np.minimum(lowest, standard.min(axis=0))
        moments.append(np.hstack([mean, sd]))
    (mean, sd), reach = np.concatenate(moments).T, limits(highest - lowest, model.spec)[1] / 2
    top, bottom = (mean - reach * sd).max(), (mean + reach * sd).min()
    if model.source.gives_estimates:  # that of the strata's estimates, as in their table
        values[0, 0] = np.where(np.isnan(values[0, 0]), np.nan, [np.ptp(mean), mean.max() / mean.min()])
    values[1, 0] = np.minimum(np.minimum(*values[:2, 0]), [max(top - bottom, 0), max(top / bottom, 1)])
    return values


def select(model: Model, keyword: str, selection: Selection) -> Group:
    sample, names = model.cells.sample, model.spec.strata
    if not isinstance(selection, Mapping) or not selection:
        raise MaihdaError(
            f"`{keyword}` must name categories, as in {{{names[0]!r}: {sample.dimensions[0].labels[0]!r}}}."
        )
    members, parts = np.ones(sample.n_strata, bool), []
    for name, given in selection.items():
        if name not in names:
            raise unknown("dimension", name, names)
        values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        index = names.index(name)
        rows = {other: [factor.labels[0]] * len(values) for other, factor in zip(names, sample.dimensions, strict=True)}
        factor = sample.dimensions[index]
        try:
            codes = encode(rows | {name: values}, model.spec, sample)[0][index]
        except MaihdaError:
            wrong = next((value for value in values if value not in factor.labels), given)
            raise unknown(f"category of {name!r} called", wrong, factor.labels) from None
        members &= np.isin(factor.codes, codes)
        parts.append(f"{factor.name}={' or '.join(factor.labels[code] for code in np.unique(codes))}")
    if not members.any():
        raise MaihdaError(f"Nobody in the sample has {', '.join(parts)}. Choose another `{keyword}`.")
    return Group(", ".join(parts), members)


def _means(model: Model, targets: Targets, groups: list[Group], weights: Floats) -> _Means:
    shares = np.array([group.members * weights for group in groups], float)
    shares /= shares.sum(axis=1, keepdims=True)

    def of(draws: Draws) -> Floats:
        predictor, totals = Predictor(model, draws), np.zeros((len(groups), len(draws)))
        highest, lowest = np.full(len(draws), -np.inf), np.full(len(draws), np.inf)
        for chunk in targets.chunks(len(draws)):
            means = predictor.estimate(chunk)
            totals += shares[:, chunk.stratum] @ means
            highest, lowest = np.maximum(highest, means.max(axis=0)), np.minimum(lowest, means.min(axis=0))
        return np.vstack([totals, highest, lowest])

    return _Means(of(model.point), of(model.draws) if model.draws else None)


def _between(model: Model, means: _Means, left: list[int], right: list[int]) -> Floats:
    drawn = None if means.drawn is None else _compared(means.drawn[left], means.drawn[right])
    return _defined(summarise(model, _compared(means.point[left], means.point[right]), drawn, np.mean))


def _compared(left: Floats, right: Floats) -> Floats:
    """(rows, 2, draws). The ratio is NaN for a whole row if more than a stray draw has a mean that is not positive."""
    positive = (left > 0) & (right > 0)
    ratio = np.where(
        positive.mean(axis=1, keepdims=True) > 0.995, np.maximum(left, 0) / np.maximum(right, 1e-100), np.nan
    )
    return np.stack([left - right, ratio], axis=1)


def _defined(values: Floats) -> Floats:
    """A ratio is given with its interval or not at all."""
    lacking = np.isnan(values[0]) | (np.isnan(values[1]) & ~np.isnan(values[1, :, :1]))
    return np.where(lacking, np.nan, values)


def _stratum_labels(model: Model) -> pl.Series:
    columns = [
        pl.Series([f"{factor.name}={label}" for label in factor.labels]).gather(factor.codes)
        for factor in model.cells.sample.dimensions
    ]
    return pl.select(pl.concat_str([pl.lit(column) for column in columns], separator=", ")).to_series()


def _table(model: Model, kind: str, pairs: list[tuple[Group, Group]], values: Floats) -> pl.DataFrame:
    labels, sizes = zip(
        *[
            ([group.label for group in side], [model.cells.sizes[group.members].sum() for group in side])
            for side in zip(*pairs, strict=True)
        ],
        strict=True,
    )
    blank = {name: column.clear(2 * len(pairs)) for name, column in tables.labels(model.cells.sample).items()}
    return _assemble(kind, blank, labels[0], labels[1], sizes[0], sizes[1], values)


def _assemble(
    kind: str,
    dimensions: dict[str, pl.Series],
    group: object,
    versus: object,
    n: object,
    n_versus: object,
    values: Floats,
) -> pl.DataFrame:
    """Two rows for each comparison."""
    rows = values.shape[1]
    sides = pl.DataFrame({"group": group, "versus": versus, "n": n, "n_versus": n_versus})[np.arange(2 * rows) // 2]
    return tables.table(
        {"contrast": [kind] * (2 * rows)}
        | dimensions
        | sides.to_dict()
        | {"measure": MEASURES * rows}
        | tables.interval(values.reshape(3, -1))
    )
