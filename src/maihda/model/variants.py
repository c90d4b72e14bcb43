"""Further models of the same cells."""

import math
from dataclasses import replace
from itertools import combinations

from scipy import special

from maihda.errors import unknown
from maihda.model.design.dimension_terms import DimensionTerms
from maihda.model.fit_model import fit_model
from maihda.model.model import Model
from maihda.model.pair import Pair
from maihda.spec import Spec

NAMES = ("null", "adjusted", "structured", "random")
MOST_TRIPLES = 35  # as seven dimensions have
MOST_COLUMNS = 500  # of the random terms together
VARIANCE_LEFT = 2.71  # the 5% critical value of a likelihood-ratio test on the boundary
SIZE = 0.05  # shared among the tests of the three-way terms


def terms_up_to(order: int, dimensions: int, lowest: int = 1) -> tuple[tuple[int, ...], ...]:
    return tuple(term for size in range(lowest, order + 1) for term in combinations(range(dimensions), size))


def named(pair: Pair, name: str) -> Model:
    """One of the pair, or a further model that is fitted now."""
    if name not in NAMES:
        raise unknown("model called", name, NAMES)
    return {"null": pair.null, "adjusted": pair.adjusted}.get(name) or structured(pair, name)


def structured(pair: Pair, name: str) -> Model:
    """A random term for each pair of dimensions. In the "random" model the main effects are random terms too.

    If the pairs leave stratum variance, the three-way terms that clearly account for it are added. No term has all the
    dimensions, since that is the strata themselves.
    """
    dimensions = pair.cells.sample.dimensions
    lowest = 1 if name == "random" else 2
    spec = replace(pair.spec, quadrature=None)
    fixed = DimensionTerms(dimensions, terms_up_to(lowest - 1, len(dimensions)))

    def fitted(terms: tuple[tuple[int, ...], ...]) -> Model:
        return fit_model(name, spec, pair.cells, fixed, DimensionTerms(dimensions, terms))

    pairs = terms_up_to(min(2, len(dimensions) - 1), len(dimensions), lowest)
    triples = terms_up_to(3, len(dimensions), 3)
    model = fitted(pairs)
    columns = sum(math.prod(len(dimensions[index].labels) - 1 for index in term) for term in pairs + triples)
    has_room = len(dimensions) > 3 and len(triples) <= MOST_TRIPLES and columns <= MOST_COLUMNS
    if not has_room or model.mle.evidence(0) < VARIANCE_LEFT:
        return model
    deeper, critical = fitted(pairs + triples).mle, special.ndtri(SIZE / len(triples)) ** 2
    first = len(pair.cells.levels) + len(pairs)
    clear = tuple(term for index, term in enumerate(triples, first) if deeper.evidence(index) > critical)
    return fitted(pairs + clear) if clear else model


def with_effects(pair: Pair, terms: tuple[tuple[int, ...], ...], spec: Spec) -> Model:
    return fit_model(f"effects {terms}", spec, pair.cells, DimensionTerms(pair.cells.sample.dimensions, terms))
