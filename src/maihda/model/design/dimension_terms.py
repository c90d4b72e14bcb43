"""The fixed effects of the dimensions.

Models are fitted on orthonormal sum-to-zero contrasts, so that neither the fit nor its prior depends on the order of
the categories. Coefficients are reported against reference categories.
"""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from maihda.arrays import Bools, Floats, Ints, number_groups
from maihda.data.sample import Factor
from maihda.errors import MaihdaError

MAX_COLUMNS = 2000
MAX_VALUES = 50_000_000  # columns × strata


class Name(NamedTuple):
    """The name of a reported coefficient, and the variable and category that it is for."""

    term: str
    variable: str | None = None
    category: str | None = None


@cache
def contrasts(categories: int) -> Floats:
    """Helmert's, normalised: (categories − 1, categories)."""
    size = np.arange(1, categories)[:, None]
    steps = np.tri(categories - 1, categories) - size * np.eye(categories - 1, categories, 1)
    return np.asarray(steps / np.sqrt(size * (size + 1)))


def with_margins(terms: list[tuple[int, ...]]) -> tuple[tuple[int, ...], ...]:
    """An interaction implies its lower-order terms."""
    implied = (part for term in terms for size in range(1, len(term) + 1) for part in combinations(term, size))
    unique: dict[frozenset[int], tuple[int, ...]] = {}
    for term in implied:
        unique.setdefault(frozenset(term), term)
    return tuple(sorted(unique.values(), key=len))


@dataclass(frozen=True)
class DimensionTerms:
    """An intercept and some terms, each a tuple of dimensions."""

    dimensions: tuple[Factor, ...]
    terms: tuple[tuple[int, ...], ...]

    def __post_init__(self) -> None:
        columns, strata = 1 + sum(self.sizes), len(self.dimensions[0].codes)
        if columns > MAX_COLUMNS or columns * strata > MAX_VALUES:
            raise MaihdaError(
                f"The dimensions' effects need {columns:,} coefficients for {strata:,} strata. The limits are "
                f"{MAX_COLUMNS:,} coefficients, and {MAX_VALUES:,} for the two multiplied. Merge categories, or name "
                "fewer `effects`.",
                keyword="strata",
            )

    @cached_property
    def matrix(self) -> Floats:
        """(coefficients, strata)."""
        return self._observed if self._basis is None else self._basis @ self._observed

    @property
    def aliased(self) -> int:
        """How many coefficients the empty combinations leave without an estimate."""
        return len(self._observed) - len(self.matrix)

    @cached_property
    def places(self) -> dict[str, slice]:
        """Each term's rows of the matrix."""
        ends = np.cumsum([1, *self.sizes])
        if self._basis is not None:
            ends = np.searchsorted(np.abs(self._basis).argmax(axis=1), ends)
        names = [":".join(self.dimensions[index].name for index in term) for term in self.terms]
        return {name: slice(ends[index], ends[index + 1]) for index, name in enumerate(names)}

    def at(self, codes: list[Ints]) -> tuple[Floats, Bools]:
        """The matrix for any combinations, and which of them the observed strata determine."""
        full = self.full(codes)
        if self._basis is None:
            return full, np.ones(full.shape[1], bool)
        span = np.linalg.qr(self._observed @ self.matrix.T)[0]
        return self._basis @ full, np.abs(full - span @ (span.T @ full)).max(axis=0) < 1e-6

    @cached_property
    def reported(self) -> tuple[list[Name], Floats]:
        """The coefficients against reference categories: their names, and the matrix that gives them."""
        names, columns = [Name("intercept")], [np.ones(self.matrix.shape[1], bool)]
        for term in self.terms:
            factors = [self.dimensions[index] for index in term]
            others = [[code for code in range(len(factor.labels)) if code != factor.reference] for factor in factors]
            for codes in product(*others):
                chosen = list(zip(factors, codes, strict=True))
                label = ":".join(f"{factor.name}={factor.labels[code]}" for factor, code in chosen)
                names.append(
                    Name(label, factors[0].name, factors[0].labels[codes[0]]) if len(term) == 1 else Name(label)
                )
                columns.append(np.all([factor.codes == code for factor, code in chosen], axis=0))
        dummies = np.array(columns, float)
        if self._basis is not None:
            kept = independent_columns(dummies @ dummies.T)
            names, dummies = [names[index] for index in kept], dummies[kept]
        return names, np.linalg.solve(dummies @ dummies.T, dummies @ self.matrix.T)

    @cached_property
    def sizes(self) -> list[int]:
        return [math.prod(len(self.dimensions[index].labels) - 1 for index in term) for term in self.terms]

    @cached_property
    def _observed(self) -> Floats:
        return self.full([dimension.codes for dimension in self.dimensions])

    def full(self, codes: list[Ints]) -> Floats:
        """The matrix with every coefficient, whether or not the observed strata determine it."""
        blocks = [np.ones((1, len(codes[0])))]
        for term in self.terms:
            block, *others = (
                contrasts(len(self.dimensions[index].labels)).take(codes[index], axis=1) for index in term
            )
            for other in others:
                block = (block[:, None] * other).reshape(-1, len(codes[0]))
            blocks.append(block)
        return np.concatenate(blocks)

    @cached_property
    def _basis(self) -> Floats | None:
        """The directions of each term that earlier terms do not span, or None if that is all of them."""
        if not self.terms:
            return None
        gram = self._observed @ self._observed.T
        root, failed = lapack.dpotrf(gram)
        if not failed and (root.diagonal() ** 2 > 1e-9 * gram.diagonal()).all():
            return None
        self._refuse_implied()
        basis, start = np.eye(1, len(gram)), 1
        for size in self.sizes:
            place = slice(start, start := start + size)
            shared = basis @ gram[:, place]
            values, vectors = np.linalg.eigh(
                gram[place, place] - shared.T @ np.linalg.solve(basis @ gram @ basis.T, shared)
            )
            new = vectors.T[values > 1e-9 * gram[place, place].trace()]
            basis = np.concatenate([basis, np.pad(new, ((0, 0), (place.start, len(gram) - place.stop)))])
        return basis

    def _refuse_implied(self) -> None:
        main = sorted((self.dimensions[term[0]] for term in self.terms if len(term) == 1), key=lambda d: len(d.labels))
        for coarse, fine in combinations(main, 2):
            if len(number_groups([(d.codes, len(d.labels)) for d in (coarse, fine)])[1]) == len(fine.labels):
                raise MaihdaError(
                    f"The dimension {coarse.name!r} is implied by {fine.name!r}: each category of {fine.name!r} "
                    f"falls in one category of {coarse.name!r}. Remove one of them from `strata`.",
                    keyword="strata",
                    column=coarse.name,
                )


def independent_columns(gram: Floats) -> list[int]:
    """The columns that earlier ones do not span, from their cross-products."""
    root, kept = np.zeros_like(gram), list[int]()
    for index in range(len(gram)):
        rest = gram[index] - root[: len(kept), index] @ root[: len(kept)]
        if rest[index] > 1e-9 * gram[index, index] + 1e-12:
            root[len(kept)] = rest / np.sqrt(rest[index])
            kept.append(index)
    return kept
