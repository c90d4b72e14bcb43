"""The sums of outcomes that a sample's results amount to."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from maihda.analysis.sample.table_one import as_shown
from maihda.arrays import Bools, Floats, Ints, number_groups, number_values
from maihda.data.sample import Factor, Sample
from maihda.disclosure.ledger import NOWHERE, Ledger, Sums
from maihda.model.pair import Pair

Terms = Sequence[tuple[int, ...]]  # each a tuple of dimensions

# A model weighs each person in a stratum of n by 1 / (1 + ratio × n), where the ratio is that of its two variances.
# Who can be solved for depends on two models' ratios being different, not on their values. These stand in for them, so
# that who is left out does not depend on the outcomes.
ADJUSTED_RATIO, FURTHER_RATIO = 0.25, 0.1
PLAIN = 0.0  # a simple mean weighs everybody alike


@dataclass(frozen=True)
class Equations:
    """The sums over the `kept` rows of one sample. Several samples may be rows of one table, which sums run over."""

    sample: Sample
    terms: Terms  # of the adjusted model
    min_cell: int
    places: Ints  # (the sample's rows,): where each is in the table
    kept: Bools  # (the table's rows,)
    degree: int  # of the strata's curves over time; 0 if they have none
    deck: Ints  # (strata,): the set of strata among which its people are dealt afresh, or NOWHERE

    @classmethod
    def of(cls, pair: Pair, min_cell: int, places: Ints, kept: Bools) -> Self:
        degree = pair.spec.degree if pair.spec.time and pair.spec.stratum_slope else 0
        unshuffled = np.full(pair.sample.n_strata, NOWHERE)
        return cls(pair.sample, pair.adjusted.effects.terms, min_cell, places, kept, degree, unshuffled)

    @cached_property
    def people(self) -> Floats:
        """(the sample's rows,), with none in a row that is left out."""
        copies = self.sample.copy.levels if self.sample.copy else 1
        return np.asarray(self.sample.headcount * self.kept[self.places] / copies)

    @cached_property
    def sizes(self) -> Floats:
        return np.bincount(self.sample.stratum, self.people)

    @cached_property
    def is_large(self) -> Bools:
        """(strata,). A size that is an average over imputed copies is shown rounded."""
        return np.asarray(np.rint(self.sizes) >= self.min_cell)

    @property
    def is_shuffled(self) -> Bools:
        return np.asarray(self.deck != NOWHERE)

    @cached_property
    def is_hidden(self) -> Bools:
        """(strata,): whether its own sum is in the fit, and hidden."""
        return (self.sizes > 0) & ~self.is_large & ~self.is_shuffled

    @cached_property
    def is_thin(self) -> Bools:
        """(strata,): whether it is large, but its slope on some column rests on too few people."""
        group, stratum = self._by_slope
        sizes = np.rint(np.bincount(group, self.people))
        is_few = (np.bincount(group, self.people) > 0) & (sizes < self.min_cell)
        return self.is_large & (np.bincount(stratum, is_few) > 0)

    def shown(self) -> Ints:
        """(the table's rows,): the large strata, each divided by its slopes' categories unless it is thin."""
        (group, strata), stratum = self._by_slope, self.sample.stratum
        shown = np.where(self.is_thin[stratum], len(strata) + stratum, group)
        return self.spread(np.where(self.is_large[stratum], shown, NOWHERE))

    def of_models(self) -> Iterator[Sums]:
        """The equations that the adjusted model's coefficients solve. The null model's is lost in the rounding."""
        yield self.margins([(), *self.terms], ADJUSTED_RATIO)
        yield Sums.of_groups(self.spread(self.deck[self.sample.stratum]))
        yield from self._of_covariates()
        if self._slopes:
            group, stratum = self._by_slope
            example = np.empty(len(stratum), np.intp)
            example[group] = np.arange(len(group))
            margins = indicators(self.sample, [(), *self.terms])[stratum]
            is_unknown = (self.is_hidden | self.is_thin)[self.sample.stratum]
            for codes in self._slopes:
                parts = [sparse.diags_array(1.0 * (codes[example] == code)) @ margins for code in np.unique(codes)]
                yield Sums(self.spread(np.where(is_unknown, group, NOWHERE)), sparse.hstack(parts, "csr"))

    def margins(self, terms: Terms, ratio: float) -> Sums:
        """The sum in each combination of each term's dimensions, less the large strata's, which are known anyway."""
        return self.over(indicators(self.sample, terms), ratio)

    def over(self, members: sparse.csr_array, ratio: float) -> Sums:
        """The same for any sets of strata, given as (strata, sets)."""
        stratum = self.sample.stratum
        weights = sparse.diags_array(1 / (1 + ratio * self.sizes)) @ members
        return Sums(self.spread(np.where(self.is_hidden[stratum], stratum, NOWHERE)), sparse.csr_array(weights))

    def _of_covariates(self) -> Iterator[Sums]:
        """For each categorical covariate, the sum in each category. A model discounts what a whole stratum shares."""
        stratum, shared = self.sample.stratum, 1 - 1 / (1 + ADJUSTED_RATIO * self.sizes)
        for codes in self._covariates:
            group, example = number_groups([(stratum, len(self.sizes)), (codes, int(codes.max()) + 1)])
            own, within = _one_hot(codes[example]), stratum[example]
            people = sparse.csr_array((np.bincount(group, self.people), (within, codes[example])))
            discount = sparse.diags_array(shared * self.is_hidden / np.maximum(self.sizes, 1e-9)) @ people
            yield Sums(self.spread(group), sparse.csr_array(own - discount[within]))

    def without(self, rows: Bools) -> Self:
        """Leave out some more of the table's rows."""
        return replace(self, kept=self.kept & ~rows)

    def hidden_rows(self) -> Bools:
        """(the table's rows,): whether each is kept, in a small stratum."""
        return self.rows_of(~self.is_large)

    def rows_of(self, strata: Bools) -> Bools:
        """(the table's rows,): whether each is kept, in one of these strata."""
        return np.asarray(self.spread(np.where(strata[self.sample.stratum], 0, NOWHERE)) != NOWHERE)

    def spread(self, group: Ints) -> Ints:
        """Carry groups from the sample's rows to the table's."""
        result = np.full(len(self.kept), NOWHERE)
        result[self.places] = group
        result[~self.kept] = NOWHERE
        return result

    @cached_property
    def _covariates(self) -> list[Ints]:
        """The codes of the covariates and slope columns that are categories."""
        columns = map(as_shown, (*self.sample.covariates, *self.sample.slopes))
        return [self._by_person(column.codes) for column in columns if isinstance(column, Factor)]

    @cached_property
    def _slopes(self) -> list[Ints]:
        """For each column with slopes, the groups within a stratum whose sums its slope compares."""
        columns = list(map(as_shown, self.sample.slopes))
        codes = [each.codes if isinstance(each, Factor) else self._few_apart(each.values, 1) for each in columns]
        if self.sample.time and self.degree:
            codes.append(self._few_apart(self.sample.time.values, self.degree))
        return [self._by_person(each) for each in codes if each.any()]

    def _few_apart(self, values: Floats, degree: int) -> Ints:
        """1 in the rows that stand apart from their stratum's commonest values, if those are of too few people.

        A line through the commonest value and one person gives that person's outcome. A curve needs `degree` values.
        """
        stratum, person = self.sample.stratum, self.sample.person
        group, example = number_groups([(stratum, self.sample.n_strata), number_values(values)])
        people = self.people * np.bincount(person.codes)[person.codes] if person else self.people  # whole, in each row
        counts, owner = np.bincount(group, people), stratum[example]
        ranks = np.empty(len(counts), np.intp)
        ranks[np.lexsort((-counts, owner))] = np.arange(len(counts)) - np.searchsorted(owner, owner)
        is_apart = self._by_person((ranks[group] >= degree).astype(np.intp), order=np.array([1, 0])) > 0
        is_few = np.rint(np.bincount(stratum, self.people * is_apart)) < self.min_cell
        is_common = 2 * np.bincount(owner, counts * (ranks == 0)) > self.sizes
        return np.asarray(is_apart & (is_few & is_common)[stratum], np.intp)

    @cached_property
    def _by_slope(self) -> tuple[Ints, Ints]:
        """Each row's combination of a stratum and the slopes' categories, and each combination's stratum."""
        stratum = self.sample.stratum
        if not self._slopes:
            return stratum, np.arange(self.sample.n_strata)
        slopes = ((codes, int(codes.max()) + 1) for codes in self._slopes)
        group, example = number_groups([(stratum, self.sample.n_strata), *slopes])
        return group, stratum[example]

    def _by_person(self, codes: Ints, order: Ints | None = None) -> Ints:
        """A panel protects people, not rows, so each keeps one code: their first in `order`, or their rarest."""
        if (person := self.sample.person) is None:
            return codes
        order = np.argsort(np.bincount(codes), kind="stable") if order is None else order
        first = np.full(person.levels, len(order))
        np.minimum.at(first, person.codes, np.argsort(order)[codes])
        return np.asarray(order[first][person.codes])


def indicators(sample: Sample, terms: Terms) -> sparse.csr_array:
    """(strata, combinations): the strata in each combination of each term's dimensions. The empty term has them all."""
    everyone = (np.zeros(sample.n_strata, np.intp), 1)
    columns = [(factor.codes, len(factor.labels)) for factor in sample.dimensions]
    return sparse.hstack(
        [_one_hot(number_groups([everyone, *(columns[index] for index in term)])[0]) for term in terms], "csr"
    )


def ledger_of(analyses: Sequence[Equations]) -> Ledger:
    """What is published with any analysis: its large strata and its models."""
    people, strata, crossing = np.zeros(len(analyses[0].kept)), np.full(len(analyses[0].kept), NOWHERE), []
    for analysis in sorted(analyses, key=lambda each: -each.is_large.sum()):
        people[analysis.places] = np.maximum(people[analysis.places], analysis.people)
        shown = analysis.shown()
        if ((shown != NOWHERE) & (strata != NOWHERE)).any():
            crossing.append(Sums.of_groups(shown))
        else:
            strata = np.where(shown == NOWHERE, strata, shown + strata.max() + 1)
    ledger = Ledger.of_strata(strata, people, analyses[0].min_cell)
    return with_sums(ledger, [*crossing, *(sums for analysis in analyses for sums in analysis.of_models())])


def with_sums(ledger: Ledger, more: Iterable[Sums]) -> Ledger:
    for sums in more:
        if (sums.group != NOWHERE).any():
            ledger = ledger.plus(sums)
    return ledger


def _one_hot(codes: Ints) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))
