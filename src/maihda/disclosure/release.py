"""Which people the published results are of, and which optional sums may go with them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from maihda.analysis.results import Results
from maihda.arrays import Bools, Ints, number_groups
from maihda.data.sample import Sample
from maihda.disclosure.bounds import pinned, shuffled, unpinned
from maihda.disclosure.equations import FURTHER_RATIO, PLAIN, Equations, Terms, indicators, ledger_of, with_sums
from maihda.disclosure.ledger import NOWHERE, Ledger, Sums
from maihda.errors import MaihdaError
from maihda.model.pair import Pair
from maihda.model.subset import of_sample, renumbered
from maihda.model.variants import terms_up_to
from maihda.threads import numerical

_TREES = ("ctree", "cart", "chaid")  # in the order in which their nodes are admitted
_SHOW_ALL = "To see it, use --min-cell 0 (in Python, min_cell=0)."


class Withheld(MaihdaError):
    """A result exists, but would reveal somebody."""


class Releasable(Results):
    """Results that remember what was decided about publishing them."""

    def __init__(self, pair: Pair) -> None:
        super().__init__(pair)
        # By their role, the files that `save` will not replace.
        self.inputs = {f"data ({path})" if place else "data": path for place, path in enumerate(pair.sample.paths)}
        self._releases: dict[int, Release] = {}

    def _release(self, min_cell: int) -> "Release":
        if min_cell not in self._releases:
            decide([self], min_cell)
        return self._releases[min_cell]


@numerical
def decide(analyses: Sequence[Releasable], min_cell: int | None = None) -> None:
    """Leave out of some analyses of one outcome the people whom they would expose, alone or between them.

    They must be of one table. Unless `min_cell` is given, the greatest of their own holds for all.
    """
    keys = [analysis.spec.min_cell if min_cell is None else min_cell for analysis in analyses]
    places, min_cell = _places([analysis.pair.sample for analysis in analyses]), max(keys)
    everybody = np.ones(max(int(each.max()) for each in places) + 1, bool)
    equations = [Equations.of(each.pair, min_cell, own, everybody) for each, own in zip(analyses, places, strict=True)]
    while True:
        ledger = ledger_of(equations)
        if (safer := _made_safer(ledger, equations)) is None:
            break
        equations = safer
    for analysis, key, own in zip(analyses, keys, equations, strict=True):
        analysis._releases[key] = Release(analysis, own, ledger, is_alone=len(analyses) == 1)


def _places(samples: Sequence[Sample]) -> list[Ints]:
    """Each sample's rows, numbered among the rows that any of them has."""
    if len(samples) == 1:
        return [np.arange(len(samples[0].stratum))]
    rows = np.concatenate([sample.source_rows for sample in samples])
    places = number_groups([(rows, int(rows.max()) + 1)])[0]
    return np.split(places, np.cumsum([len(sample.stratum) for sample in samples])[:-1])


def _made_safer(ledger: Ledger, analyses: list[Equations]) -> list[Equations] | None:
    """One step toward exposing nobody, or None if nobody is exposed."""
    if (exposed := ledger.exposed()).any():
        # An analysis in which people are in a large stratum gives them up only if it is not enough for the others to.
        hidden = [exposed & each.hidden_rows() for each in analyses]
        leaving = hidden if any(rows.any() for rows in hidden) else [exposed] * len(analyses)
        return [
            each.without(rows) if (rows & each.kept).any() else each
            for each, rows in zip(analyses, leaving, strict=True)
        ]
    strata = [pinned(each) for each in analyses]
    if all(stratum is None for stratum in strata):
        return None
    return [
        each if stratum is None else unpinned(each, stratum) for each, stratum in zip(analyses, strata, strict=True)
    ]


class Sampled:
    """The results of the people who are kept, and the sums that are published so far."""

    def __init__(self, results: Results, equations: Equations, ledger: Ledger) -> None:
        self.results, self.equations, self.ledger = results, equations, ledger

    @property
    def has_hidden(self) -> bool:
        """Whether anybody is in the fit whose own sum is not published."""
        return bool(self.equations.hidden_rows().any() or self.equations.is_thin.any())

    def admits(self, members: sparse.csr_array) -> bool:
        """Whether a model's or a regression's sums over some (strata, sets) would expose nobody."""
        sums = (self.equations.over(members, ratio) for ratio in (PLAIN, FURTHER_RATIO))
        return not with_sums(self.ledger, sums).exposed().any()

    def admits_terms(self, terms: Terms) -> bool:
        return self.admits(indicators(self.equations.sample, terms))


class Release:
    """One analysis as it may be published."""

    def __init__(self, eligible: Releasable, equations: Equations, ledger: Ledger, is_alone: bool) -> None:
        self.eligible, self.min_cell = eligible, equations.min_cell
        self._equations, self._ledger, self._is_alone = equations, ledger, is_alone
        self._trees: dict[str, tuple[Ledger, Bools]] = {}

    @cached_property
    @numerical
    def main(self) -> Sampled | None:
        """None if too few people are left for a fit. Only measures of the whole sample may then be published."""
        try:
            return Sampled(_fitted(self.eligible, self._equations), self._equations, self._ledger)
        except MaihdaError:
            if self._is_alone:
                return None
            raise Withheld(
                "Set beside the other analyses of this outcome, it would reveal the outcomes of fewer than "
                f"{self.min_cell} people. Merge categories, run it alone, or set `min_cell` to 0."
            ) from None

    @cached_property
    @numerical
    def further(self) -> Sampled:
        """The sample for methods that tell pairs of dimensions apart, and so expose more people than main effects."""
        if self.main is None:
            raise Withheld(f"It would reveal the outcomes of fewer than {self.min_cell} people. {_SHOW_ALL}")
        count, equations = len(self._equations.sample.dimensions), self._equations
        if not equations.hidden_rows().any():
            return self.main
        terms, mains = (*equations.terms, *terms_up_to(min(2, count - 1), count)), terms_up_to(1, count)
        equations = replace(equations, terms=terms, deck=np.full_like(equations.deck, NOWHERE))
        equations = equations.without(equations.rows_of(self._equations.is_shuffled))
        while True:
            more = [*equations.of_models(), *(equations.margins(mains, ratio) for ratio in (PLAIN, FURTHER_RATIO))]
            ledger = with_sums(self._ledger, more)
            exposed, hidden = ledger.exposed(), equations.hidden_rows()
            if not hidden.any() or (not exposed.any() and pinned(equations) is None):
                break
            # If none of the hidden is exposed, it is by its few cases, or by the difference between the two samples.
            equations = equations.without(exposed & hidden if (exposed & hidden).any() else hidden)
        try:
            if exposed.any():
                raise MaihdaError("A category of a covariate has too few people.")
            is_same = (equations.kept == self._equations.kept).all()
            return Sampled(self.main.results if is_same else _fitted(self.eligible, equations), equations, ledger)
        except MaihdaError:
            raise Withheld(
                f"Too few people are left once the strata that it would reveal are left out. {_SHOW_ALL}"
            ) from None

    @numerical
    def exposing_nodes(self, method: str) -> pl.Series:
        """Whether each node of a tree would expose somebody, given the strata, the nodes above and the other trees."""
        return pl.Series(~self._tree(method)[1])

    def _tree(self, method: str) -> tuple[Ledger, Bools]:
        if method not in self._trees:
            further = self.further
            nodes, ledger = further.results.tree(method), further.ledger
            for earlier in _TREES[: _TREES.index(method)]:
                try:
                    ledger = self._tree(earlier)[0]
                except MaihdaError:  # a tree that cannot be grown is not published
                    continue
            leaves = np.zeros(len(further.equations.places), np.intp)
            leaves[further.equations.kept[further.equations.places]] = further.results._leaves(method)
            self._trees[method] = ledger.admit(Sums(further.equations.spread(leaves), _ancestry(nodes["parent"])))
        return self._trees[method]


def _fitted(eligible: Results, equations: Equations) -> Results:
    sample, is_kept = eligible.pair.sample, equations.kept[equations.places]
    if is_kept.all() and not equations.is_shuffled.any():
        return eligible
    if not is_kept.any():
        raise MaihdaError("No rows are left.")
    sample = sample.take(np.flatnonzero(is_kept))
    if equations.is_shuffled.any():
        sample = shuffled(sample, equations.deck)
    return Results(of_sample(eligible.pair, renumbered(sample)))


def _ancestry(parents: pl.Series) -> sparse.csr_array:
    """(nodes, nodes): a one for each node itself and for each above it. Parents are numbered from 1, and come first."""
    lines: list[list[int]] = []
    for node, parent in enumerate(parents):
        lines.append([node] if parent is None else [*lines[parent - 1], node])
    starts = np.cumsum([0, *map(len, lines)])
    return sparse.csr_array((np.ones(starts[-1]), np.concatenate(lines), starts))
