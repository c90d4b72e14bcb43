"""The cleaned rows that every model of an analysis uses."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from maihda.arrays import Floats, Ints, number_groups, or_ones, product
from maihda.data.people import Census


@dataclass(frozen=True)
class Factor:
    """A categorical column. Every label occurs in the sample."""

    name: str
    labels: tuple[str, ...]
    codes: Ints
    reference: int = 0  # the code of the category that coefficients compare with
    edges: tuple[float, ...] = ()  # the cut points, if the column was binned
    coded_as: tuple[float, ...] = ()  # the number behind each label, if the labels are value labels
    text_codes: Mapping[str, str] = field(default_factory=dict)  # or the text behind each, by the label's `key`


@dataclass(frozen=True)
class Numeric:
    """A column of finite numbers."""

    name: str
    values: Floats


@dataclass(frozen=True)
class Grouping:
    """A context, or the people of a panel. Every level occurs in the sample."""

    name: str
    codes: Ints
    levels: int

    def examples(self) -> Ints:
        """One row of each level."""
        rows = np.empty(self.levels, np.intp)
        rows[self.codes] = np.arange(len(self.codes), dtype=np.uint32)
        return rows


@dataclass(frozen=True)
class Time:
    """The occasions of a panel."""

    name: str
    values: Floats  # in the user's unit; dates are years of 365.25 days since 1970
    reference: float  # the baseline
    is_date: bool = False
    date_format: str | None = None  # how the dates were written, if as text


@dataclass(frozen=True)
class Outcome:
    """The outcome, with the family that it is modelled in."""

    name: str
    family: str
    link: str  # identity, logit, probit, cloglog or log
    values: Floats  # the measurement or count, the number of events, or the ordinal category's code from 0
    trials: Floats | None = None
    exposure: Floats | None = None
    event: str | None = None  # what counts as a case, in the user's words
    labels: tuple[str, ...] = ()  # ordinal categories from low to high
    scores: tuple[float, ...] = ()  # their own values if they are ascending numbers, else 1, 2, ...
    transform: str | None = None  # "log" if the values are logarithms of the user's

    @property
    def size(self) -> Floats:
        """What each value is out of: its trials, its exposure, or one."""
        return or_ones(product(self.trials, self.exposure), len(self.values))


@dataclass(frozen=True)
class Survey:
    """How the sample was drawn."""

    weights: Floats | None  # as given, finite and above zero, for each person whom a row stands for
    psu: Grouping | None = None  # keyed by design stratum and PSU
    design_strata: Grouping | None = None
    # With `psu`, the whole design: that of all the rows read, of which the sample may be a subpopulation.
    units_drawn: Ints | None = None  # the PSUs in each of its design strata; one entry if there are no strata
    whole_stratum: Ints | None = None  # for each code of `design_strata`, its entry of `units_drawn`; else [0]

    def take(self, rows: Ints) -> "Survey":
        """Some rows of the same whole design."""
        entries, strata = self.whole_stratum, self.design_strata
        if strata and entries is not None:
            entries = entries[np.flatnonzero(np.bincount(strata.codes[rows]))]
        weights, psu = _taken(self.weights, rows), _taken(self.psu, rows)
        return Survey(weights, psu, _taken(strata, rows), self.units_drawn, entries)


@dataclass(frozen=True)
class Loss:
    """The rows that belonged in the analysis, with and without gaps, in groups that share their dimensions' values."""

    labels: tuple[tuple[str, ...], ...]  # each dimension's categories, then any that lost every row
    codes: tuple[Ints, ...]  # each group's category; one past the last if the dimension itself is missing
    rows: Floats
    dropped: Floats
    people: Floats  # the same two, but the rows of one person, over times or imputed copies, add up to one
    people_dropped: Floats


@dataclass(frozen=True)
class Sample:
    """Complete rows, as arrays of one length. A row may stand for several identical ones."""

    outcome: Outcome
    frequency: Floats | None  # how many rows each stands for; None means one
    stratum: Ints  # each row's stratum, numbered in the lexical order of the dimensions' codes
    dimensions: tuple[Factor, ...]  # with one code for each stratum, not for each row
    covariates: tuple[Factor | Numeric, ...]
    rows_read: int
    exclusions: tuple[tuple[str, int], ...]  # (reason, rows dropped); a row counts under its first reason
    notes: tuple[str, ...]
    source: str | None  # the file's name, without its folder
    paths: tuple[Path, ...]  # every file that was read
    source_rows: Ints  # where each row is in the source, from 0
    contexts: tuple[Grouping, ...] = ()
    person: Grouping | None = None
    time: Time | None = None
    slopes: tuple[Factor | Numeric, ...] = ()
    unbinned: tuple[Numeric, ...] = ()  # each row's number, for the dimensions that were cut into groups
    survey: Survey | None = None
    copy: Grouping | None = None  # each row's imputed copy; a panel's people are numbered afresh in each
    labels: Mapping[str, str] = field(default_factory=dict)  # the file's variable labels, by column
    loss: Loss | None = None  # None if no row was dropped for a gap

    @property
    def n_strata(self) -> int:
        return len(self.dimensions[0].codes)

    @property
    def repeats(self) -> Floats:
        """The number of identical rows that each row stands for: `frequency`, written out."""
        return or_ones(self.frequency, len(self.stratum))

    @property
    def census(self) -> Census:
        """Whom the rows stand for. Each imputed copy counts in full, until the models divide `frequency` among them."""
        return Census(self.frequency, self.person, self.outcome.trials)

    @property
    def observations(self) -> Floats | None:
        """The observations in each row, of which a panel's person has several. None means one."""
        return self.census.observations

    @property
    def headcount(self) -> Floats:
        """The distinct people whom each row stands for. In a panel, a person is shared among their occasions."""
        return self.census.headcount(len(self.stratum))

    def take(self, rows: Ints) -> "Sample":
        """These rows, which must hold every stratum and category. Groupings are numbered afresh."""
        of_rows = (item.name for item in fields(self) if item.name != "dimensions")
        return replace(self, **{name: _taken(getattr(self, name), rows) for name in of_rows})


def unfold(cases: Floats, trials: Floats, repeats: Floats) -> tuple[Ints, Floats, Floats]:
    """Cases out of trials as rows of identical people: the row that each came from, their outcome and their number."""
    people = np.array([cases, trials - cases]) * repeats
    is_other, rows = np.nonzero(people)
    return rows, np.where(is_other, 0.0, 1.0), people[is_other, rows]


def _taken(part: Any, rows: Ints) -> Any:
    """Some rows of one field of a sample. Every array in a column has an entry for each row."""
    if isinstance(part, Grouping):
        codes, examples = number_groups([(part.codes[rows], part.levels)])
        return replace(part, codes=codes, levels=len(examples))
    if isinstance(part, Survey):
        return part.take(rows)
    if isinstance(part, Factor | Numeric | Time | Outcome):
        return replace(part, **{item.name: _taken(getattr(part, item.name), rows) for item in fields(part)})
    if type(part) is tuple:
        return tuple(_taken(each, rows) for each in part)
    return part[rows] if isinstance(part, np.ndarray) else part
