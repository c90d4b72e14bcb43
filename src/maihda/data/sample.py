"""The cleaned rows that every model of an analysis uses."""

from dataclasses import dataclass

from maihda.arrays import Floats, Ints


@dataclass(frozen=True)
class Factor:
    """A categorical column. Every label occurs in the sample."""

    name: str
    labels: tuple[str, ...]
    codes: Ints
    reference: int = 0  # the code of the category that coefficients compare with
    edges: tuple[float, ...] = ()  # the cut points, if the column was binned
    coded_as: tuple[float, ...] = ()  # the number behind each label, if the labels are value labels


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


@dataclass(frozen=True)
class Survey:
    """How the sample was drawn."""

    weights: Floats | None  # as given, finite and above zero, for each person whom a row stands for
    psu: Grouping | None = None  # keyed by design stratum and PSU
    design_strata: Grouping | None = None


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
    contexts: tuple[Grouping, ...] = ()
    person: Grouping | None = None
    time: Time | None = None
    slopes: tuple[Factor | Numeric, ...] = ()
    unbinned: tuple[Numeric, ...] = ()  # each row's number, for the dimensions that were cut into groups
    survey: Survey | None = None
    copy: Grouping | None = None  # each row's imputed copy; a panel's people are numbered afresh in each

    @property
    def n_strata(self) -> int:
        return len(self.dimensions[0].codes)
