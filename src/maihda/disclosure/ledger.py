"""Whose outcomes follow from a set of published sums.

Every mean, total and coefficient that is published is a linear equation in people's outcomes. A few people are
*exposed* if some combination of those equations gives a sum over them alone, exactly or nearly so.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from maihda.arrays import Bools, Floats, Ints, number_groups

NOWHERE = -1  # the group of a row that a sum leaves out
MOST_EXPLAINED = 0.5  # the share of one person's variance that the sums may account for, beyond their stratum's mean
_ROUNDING = 1e-9
_CHUNK = 1000  # kinds of row at a time, to bound the memory
_MOST_KEPT = 5000  # kinds whose products with each other may be kept: 200 MB
_WORTH_KEEPING = 20  # a whole product of matrices is about this much faster than its rows one by one


class Sums(NamedTuple):
    """Some weighted sums of the outcome. All the people in a group have the same weight."""

    group: Ints  # (rows,)
    weights: sparse.csr_array  # (groups, sums)

    @classmethod
    def of_groups(cls, group: Ints) -> Self:
        """The plain sum in each group."""
        return cls(group, sparse.eye_array(max(int(group.max()), 0) + 1, format="csr"))


@dataclass(frozen=True)
class Ledger:
    """The sums that are published. Rows that every sum weighs alike are of one *kind*, and cannot be told apart."""

    min_cell: int
    people: Floats  # (rows,)
    kind: Ints  # (rows,)
    stratum: Ints  # (kinds,): the large stratum that holds it, whose own sum is published, or NOWHERE
    weights: sparse.csr_array  # (kinds, sums): the other sums

    @classmethod
    def of_strata(cls, stratum: Ints, people: Floats, min_cell: int) -> Self:
        """The sums of the large strata alone. There may be too many of them for a matrix, and they need none."""
        kind, example = number_groups([(stratum - NOWHERE, int(stratum.max()) + 2)])
        return cls(min_cell, people, kind, stratum[example], sparse.csr_array((len(example), 0)))

    def plus(self, sums: Sums) -> Self:
        groups, count = sums.weights.shape
        kind, example = number_groups([(self.kind, len(self.stratum)), (sums.group - NOWHERE, groups + 1)])
        padded = sparse.vstack([sparse.csr_array((1, count)), sums.weights], "csr")
        before = self.kind[example]
        weights = sparse.hstack([self.weights[before], padded[sums.group[example] - NOWHERE]], "csr")
        return replace(self, kind=kind, stratum=self.stratum[before], weights=weights)

    def admit(self, sums: Sums) -> tuple[Self, Bools]:
        """Add, in their order, those sums that expose nobody. Returns the new ledger and which they are."""
        whole, known, count = self.plus(sums), self.weights.shape[1], sums.weights.shape[1]
        is_in = np.arange(known + count) < known
        waiting = [np.arange(known, known + count)]
        while waiting:  # most sums are harmless, so they are tried in batches, and a batch that fails is halved
            batch = waiting.pop()
            is_in[batch] = True
            if replace(whole, weights=whole.weights[:, is_in])._exposed_kinds(first_only=True).any():
                is_in[batch] = False
                if len(batch) > 1:
                    waiting += reversed(np.array_split(batch, 2))
        return replace(whole, weights=whole.weights[:, is_in]), is_in[known:]

    def exposed(self) -> Bools:
        """(rows,): whether each is among fewer than `min_cell` people whose sum can be worked out."""
        return self._exposed_kinds()[self.kind]

    def _exposed_kinds(self, first_only: bool = False) -> Bools:
        exposed = np.zeros(len(self.stratum), bool)
        sizes = np.bincount(self.kind, self.people, len(self.stratum))
        few = np.flatnonzero((sizes > 0) & (sizes < self.min_cell - _ROUNDING))
        if not (len(few) and self.weights.nnz):
            return exposed
        few, knowledge = _Knowledge.of(self, sizes, few)
        exposed[few] = knowledge.beyond_stratum > MOST_EXPLAINED + _ROUNDING
        for place in knowledge.suspects(self.min_cell):
            if first_only and exposed.any():
                break
            exposed[few[place]] = exposed[few[place]] or knowledge.gives_away(place, self.min_cell)
        return exposed


@dataclass
class _Knowledge:
    """What the sums tell of some small kinds, to a reader who takes outcomes to be independent with a variance of 1."""

    sizes: Floats  # (kinds,)
    stratum: Ints
    of_stratum: Floats  # (kinds,): one over the size of the large stratum that holds it, or else 0
    basis: Floats  # (kinds, rank): a person's weight in each of the other sums, once those are made orthonormal
    _products: Floats | None = None  # (kinds, kinds): of the basis with itself, if many of its rows will be needed

    @classmethod
    def of(cls, ledger: Ledger, sizes: Floats, few: Ints) -> tuple[Ints, Self]:
        """Returns those of the `few` kinds about which the sums say anything to speak of, and what they say."""
        weights, stratum = ledger.weights, ledger.stratum - NOWHERE
        members = sparse.csr_array((sizes * (ledger.stratum != NOWHERE), (stratum, np.arange(len(sizes)))))
        people = members.sum(axis=1)
        inverse = np.divide(1, people, out=np.zeros(len(people)), where=people > 0)
        totals = members @ weights
        means = sparse.diags_array(inverse) @ totals
        squares = (weights.T @ sparse.diags_array(sizes) @ weights).toarray()
        lengths = np.sqrt(squares.diagonal()) + _ROUNDING
        gram = (squares - (totals.T @ means).toarray()) / np.outer(lengths, lengths)
        factor, order, rank, _ = lapack.dpstrf(gram, tol=_ROUNDING)  # Cholesky's, of the sums that others do not imply
        root = np.zeros((len(gram), rank))
        if rank:
            root[order[:rank] - 1] = lapack.dtrtri(np.triu(factor[:rank, :rank]))[0] / lengths[order[:rank] - 1, None]
        kinds, bases = [], []
        for chunk in np.array_split(few, len(few) // _CHUNK + 1):
            basis = (weights[chunk] - means[stratum[chunk]]) @ root
            # Well under the 1/k of an equal partner in a known sum, since the partners' weights may differ.
            matters = np.vecdot(basis, basis) + inverse[stratum[chunk]] > 1 / (8 * ledger.min_cell)
            kinds.append(chunk[matters])
            bases.append(basis[matters])
        few = np.concatenate(kinds)
        return few, cls(sizes[few], stratum[few], inverse[stratum[few]], np.concatenate(bases))

    @cached_property
    def leverage(self) -> Floats:
        """The share of one person's variance that the sums account for."""
        return np.asarray(np.vecdot(self.basis, self.basis) + self.of_stratum)

    @property
    def beyond_stratum(self) -> Floats:
        """The same, as a share of what the mean of a large stratum leaves."""
        return np.asarray((self.leverage - self.of_stratum) / (1 - self.of_stratum))

    def suspects(self, min_cell: int) -> Iterator[int]:
        """Some kinds, of which every set that is given away has one. By Gershgorin's theorem, that is a member whose
        leverage and shares in the other members add up to nearly one."""
        nearly_one = 1 - _least_doubt(min_cell)
        possible = np.flatnonzero(self.leverage * (min_cell - 1) > nearly_one)
        if len(self.sizes) <= min(_MOST_KEPT, _WORTH_KEEPING * len(possible)):
            self._products = self.basis @ self.basis.T
        for chunk in np.array_split(possible, len(possible) // _CHUNK + 1):
            shared = np.abs(self._shared(chunk))
            shared[np.arange(len(chunk)), chunk] = 0
            room = np.maximum(min_cell - 1 - self.sizes[chunk], 0)
            bound = self.sizes[chunk] * self.leverage[chunk] + room * shared.max(axis=1, initial=0)
            yield from chunk[bound > nearly_one].tolist()

    def gives_away(self, kind: int, min_cell: int) -> bool:
        """Whether a kind's sum follows once a few other people's are known, fewer than `min_cell` in all.

        The others are chosen one kind at a time, each to tell the most.
        """
        variances, covariances = 1 - self.sizes * self.leverage, self._covariances(kind)
        room, factors = min_cell - self.sizes[kind], list[Floats]()
        while variances[kind] >= _least_doubt(min_cell):
            fits = (self.sizes < room - _ROUNDING) & (variances > _ROUNDING)
            fits[kind] = False
            gains = np.divide(covariances**2, variances, out=np.zeros(len(fits)), where=fits)
            if gains.max() < _ROUNDING:
                return False
            other = int(gains.argmax())
            factor = self._covariances(other) - sum(each * each[other] for each in factors)  # Cholesky's next column
            factor /= np.sqrt(variances[other])
            variances, covariances = variances - factor**2, covariances - factor * factor[kind]
            room -= self.sizes[other]
            factors.append(factor)
        return True

    def _covariances(self, kind: int) -> Floats:
        """Between one kind's standardised sum and every kind's, given the published sums."""
        covariances = -np.sqrt(self.sizes * self.sizes[kind]) * self._shared(np.array([kind]))[0]
        covariances[kind] += 1
        return np.asarray(covariances)

    def _shared(self, kinds: Ints) -> Floats:
        """(some kinds, all kinds): the weight of one person's outcome in the best guess of another's."""
        of_stratum = np.where(self.stratum[kinds, None] == self.stratum, self.of_stratum, 0)
        products = self.basis[kinds] @ self.basis.T if self._products is None else self._products[kinds]
        return np.asarray(products + of_stratum)


def _least_doubt(min_cell: int) -> float:
    """Half the share of its variance that any sum keeps within a stratum of exactly `min_cell` people."""
    return 1 / (2 * min_cell)
