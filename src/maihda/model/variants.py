"""Further models of the same cells."""

from dataclasses import replace
from itertools import combinations

from maihda.model.effects import Effects
from maihda.model.model import Model, fit_model
from maihda.model.pair import Pair
from maihda.spec import Spec


def terms_up_to(order: int, dimensions: int, lowest: int = 1) -> tuple[tuple[int, ...], ...]:
    return tuple(term for size in range(lowest, order + 1) for term in combinations(range(dimensions), size))


def structured(pair: Pair, name: str, highest: int = 2) -> Model:
    """A random term for each pair of dimensions. In the "random" model the main effects are random terms too.

    With two dimensions their pair is the strata themselves, so there is no such term.
    """
    dimensions, lowest = pair.cells.sample.dimensions, 1 if name == "random" else 2
    pooled = Effects(dimensions, terms_up_to(min(highest, len(dimensions) - 1), len(dimensions), lowest))
    fixed = Effects(dimensions, terms_up_to(lowest - 1, len(dimensions)))
    return fit_model(name, replace(pair.spec, quadrature=None), pair.cells, fixed, pooled)


def with_effects(pair: Pair, terms: tuple[tuple[int, ...], ...], spec: Spec) -> Model:
    return fit_model(f"effects {terms}", spec, pair.cells, Effects(pair.cells.sample.dimensions, terms))
