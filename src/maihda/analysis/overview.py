"""What was analysed and how, for headings and plain-word summaries."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Dimension:
    name: str  # the user's column
    column: str  # its name in our tables, which differs if it clashes with one of ours
    labels: tuple[str, ...]


@dataclass(frozen=True)
class Sampling:
    weights: str | None
    scaling: str | None
    psu: tuple[str, int] | None  # the column, and its number of levels
    design_strata: tuple[str, int] | None
    freedom: int | None
    effective_people: int  # the sum of the strata's effective sizes


@dataclass(frozen=True)
class Overview:
    outcome: str
    family: str
    link: str  # the scale on which effects add, which a transformed outcome sets too
    event: str | None
    event_was_named: bool  # if not, it is the 1, true or yes of a pair
    unit: str  # what a stratum's estimate is: "mean", "probability", "rate" or "expected score"
    dimensions: tuple[Dimension, ...]
    covariates: dict[str, str]  # each covariate's coding, in words
    people: int
    strata: int
    possible_strata: int
    estimation: str  # in words, such as "REML"
    intervals: str | None  # "posterior" or "conventional"; None without intervals
    level: float
    converged: bool
    source: str | None
    observations: int  # which exceeds the people in a panel
    contexts: tuple[tuple[str, int], ...]  # each one's name and number of levels
    slopes: tuple[str, ...]
    slope_terms: tuple[str, ...]
    time: str | None
    baseline: str | None
    labels: dict[str, str]  # the user's or the file's, for the columns that have one
    time_unit: str | None  # "year" for dates
    sampling: Sampling | None
    imputations: int | None
    transform: str | None
    unequal_spread: bool  # whether the intervals allow for a residual variance that differs by stratum
