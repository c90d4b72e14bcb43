"""Which dimensions carry the inequality: the PCV of subsets of the main effects."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np
import polars as pl

from maihda.analysis import tables
from maihda.analysis.intervals import holding, limits
from maihda.analysis.strata.predictor import Predictor, Targets
from maihda.analysis.variance import vpc_pcv
from maihda.arrays import Floats
from maihda.errors import MaihdaError
from maihda.model.design.dimension_terms import DimensionTerms
from maihda.model.pair import Pair
from maihda.model.variants import with_effects
from maihda.runner import progress

MOST_FITS = 1024
FIT_VALUES = 1e7  # fits × cells
MOST_DRAWS = 1000

Subset = frozenset[int]
# A method, a dimension, and the weights of the subsets' PCVs that give its value.
Row = tuple[str, int, dict[Subset, float]]


def contributions(pair: Pair, order: Sequence[str] | None) -> pl.DataFrame:
    names, null, baseline = pair.spec.strata, pair.null, pair.cells.axes.baseline
    if order is not None and (isinstance(order, str) or sorted(order) != sorted(names)):
        raise MaihdaError(f"`order` must list each of {', '.join(map(repr, names))} once.")
    if np.isnan(vpc_pcv.pcv(pair, baseline)[0]):
        raise MaihdaError("The null model finds no variation between strata, so there is none to share out.")
    is_central = null.source.gives_estimates
    spec = pair.spec if is_central else replace(pair.spec, draws=0)

    @cache
    def variance(subset: Subset) -> float:
        model = with_effects(pair, tuple((index,) for index in sorted(subset)), spec)
        return float(model.variance(model.point, "stratum", baseline)[0])

    sequence = [names.index(name) for name in order or names]
    rows: list[Row] = [("stepwise", index, weights) for index, weights in _steps(sequence).items()]
    rows += [("cumulative", index, {Subset(sequence[: place + 1]): 1.0}) for place, index in enumerate(sequence)]
    rows += [("alone", index, {Subset([index]): 1.0}) for index in sequence]
    size = len(pair.cells.stratum) if pair.cells.response.collapses else pair.cells.layout.leaf.levels
    affordable = int(min(MOST_FITS, max(FIT_VALUES / size, 64)))
    orders = [] if 2 ** len(names) <= affordable else _sampled(len(names), affordable, null.rng("orders"))
    rows += [
        ("shapley", index, _averaged(orders, index) if orders else _exact(len(names), index)) for index in sequence
    ]
    subsets = list(dict.fromkeys(subset for _, _, weights in rows for subset in weights))
    drawn, results = _drawn_pcv(pair), []
    pcvs = {
        subset: float(drawn(subset)[0].mean()) if drawn and is_central else 1 - variance(subset) / variance(Subset())
        for subset in progress(subsets, "Fitting subsets", len(subsets))
    }

    def error(index: int) -> float:
        values = [sum(weight * pcvs[subset] for subset, weight in _steps(each)[index].items()) for each in orders]
        return float(np.std(np.reshape(values, (-1, 2)).mean(axis=1), ddof=1) / math.sqrt(len(orders) / 2))

    for method, index, weights in rows:
        estimate = sum(weight * pcvs[subset] for subset, weight in weights.items())
        low = high = np.nan
        if drawn:
            both = limits(np.sum([weight * drawn(subset) for subset, weight in weights.items()], axis=0), pair.spec)
            low, high = both[0].min(), both[1].max()
        sampled = error(index) if orders and method == "shapley" else None
        results.append((method, names[index], sampled, holding(estimate, low, high)))
    table = tables.from_rows({"method": pl.String, "dimension": pl.String, "sampling_error": pl.Float64}, results)
    return table.select(pl.exclude("sampling_error"), "sampling_error")


def _steps(order: Sequence[int]) -> dict[int, dict[Subset, float]]:
    return {index: {Subset(order[: place + 1]): 1.0, Subset(order[:place]): -1.0} for place, index in enumerate(order)}


def _exact(count: int, index: int) -> dict[Subset, float]:
    weights = {}
    for size in range(count):
        for others in combinations(set(range(count)) - {index}, size):
            weights[Subset((*others, index))] = 1 / (count * math.comb(count - 1, size))
            weights[Subset(others)] = -weights[Subset((*others, index))]
    return weights


def _sampled(count: int, fits: int, rng: np.random.Generator) -> list[list[int]]:
    """Random orders, each followed by its reverse."""
    orders = [rng.permutation(count).tolist() for _ in range(max(fits // (2 * count), 3))]
    return [each for order in orders for each in (order, order[::-1])]


def _averaged(orders: list[list[int]], index: int) -> dict[Subset, float]:
    weights: dict[Subset, float] = {}
    for order in orders:
        for subset, weight in _steps(order)[index].items():
            weights[subset] = weights.get(subset, 0) + weight / len(orders)
    return weights


def _drawn_pcv(pair: Pair) -> Callable[[Subset], Floats] | None:
    """The share of each draw's stratum effects that a subset of the main effects explains, without refitting.

    Its two rows are without and with the allowance for what so many coefficients would explain by chance.
    """
    model, dimensions = pair.adjusted, pair.cells.sample.dimensions
    if not model.source.is_joint or model.draws is None:
        return None
    draws, targets = model.draws.take(slice(MOST_DRAWS)), Targets.observed(model)
    blocks = [DimensionTerms(dimensions, ((index,),)).matrix[1:] for index in range(len(dimensions))]
    owner, features = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks]), np.concatenate(blocks)
    features = features - features.mean(axis=1, keepdims=True)
    predictor, origin = Predictor(model, draws, "link"), Predictor(model, model.point, "link").estimate(targets).mean()
    products, sums, squares = np.zeros((len(features), len(draws))), np.zeros(len(draws)), np.zeros(len(draws))
    for chunk in targets.chunks(len(draws)):
        effects = predictor.estimate(chunk) - origin
        products += features[:, chunk.stratum] @ effects
        sums, squares = sums + effects.sum(axis=0), squares + (effects**2).sum(axis=0)
    total, gram, freedom = squares - sums**2 / len(targets), features @ features.T, len(targets) - 1

    @cache
    def pcv(subset: Subset) -> Floats:
        chosen = np.isin(owner, list(subset))
        explained = (products[chosen] * (np.linalg.pinv(gram[np.ix_(chosen, chosen)]) @ products[chosen])).sum(axis=0)
        return np.asarray(
            1 - (1 - explained / total) * freedom / np.array([[freedom], [max(freedom - chosen.sum(), 1)]])
        )

    return pcv
