"""Whether a panel's people and occasions can carry a growth model."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from maihda.arrays import Bools, Floats, Ints, number_groups
from maihda.data.cleaning import times
from maihda.data.cleaning.columns import Rows
from maihda.data.cleaning.identifiers import as_codes
from maihda.data.roles.contexts import departures
from maihda.data.sample import Factor, Grouping, Time
from maihda.errors import MaihdaError

_FEW_PEOPLE = 0.05  # a smaller share with enough occasions gets a note


def check_strata(
    person: Grouping, stratum: Ints, dimensions: Sequence[Factor], who: Callable[[int], str], rows: Rows
) -> None:
    """Refuse a person in two strata. `who` gives the identifier in a row."""
    moves = departures(stratum, person)
    if not moves.any():
        return
    own = np.flatnonzero(person.codes == person.codes[moves.argmax()])
    first, second = int(own[0]), int(own[(stratum[own] != stratum[own[0]]).argmax()])
    dimension = next(d for d in dimensions if d.codes[stratum[first]] != d.codes[stratum[second]])
    before, after = (dimension.labels[dimension.codes[stratum[row]]] for row in (first, second))
    raise MaihdaError(
        f"Person {who(first)} of {person.name!r} is in two strata: {dimension.name!r} is {before!r} in "
        f"{rows.describe(first)} and {after!r} in {rows.describe(second)}{likewise(person, moves)}. "
        "Give each person one value, such as the first, and check that no two people share an identifier."
    )


def check_occasions(
    person: Grouping, time: Time, degree: int, copies: int, who: Callable[[int], str], rows: Rows
) -> None:
    if person.levels == copies:
        raise MaihdaError(f"Column {person.name!r} has one person. Name the column that identifies each person.")
    if person.levels == len(person.codes):
        raise MaihdaError(
            f"Everybody in {person.name!r} is seen once, so change cannot be measured. A growth model needs one row "
            "for each person and occasion. For one occasion, remove `person` and `time`."
        )
    _refuse_repeats(person, time, who, rows)
    needed = degree + 2  # a curve passes through one fewer exactly, and leaves nothing to tell it from noise
    seen = np.bincount(person.codes)
    enough = np.count_nonzero(seen >= needed)
    if not enough and not _is_identified(person, time.values, degree):
        remedy = (
            "Lower `degree`." if degree > 1 else "Analyse one occasion, or the change, without `person` and `time`."
        )
        raise MaihdaError(
            f"There are too few times in {time.name!r}: {len(np.unique(time.values)):,} in all, and at most "
            f"{seen.max()} for one person. To tell people's own curves of degree {degree} from noise, some must be "
            f"seen {needed} times. {remedy}"
        )
    if enough < _FEW_PEOPLE * person.levels:
        rows.notes.append(
            f"{f'Only {math.ceil(enough / copies):,} of' if enough else 'None of'} the {person.levels // copies:,} "
            f"people have {needed} or more times in {time.name!r}, so the variances of people's own curves are weakly "
            "determined."
        )


def _refuse_repeats(person: Grouping, time: Time, who: Callable[[int], str], rows: Rows) -> None:
    visit, example = number_groups([(person.codes, person.levels), as_codes(time.values)])
    if len(example) < len(visit):
        is_repeated = np.bincount(visit)[visit] > 1
        first, second = np.flatnonzero(visit == visit[is_repeated.argmax()])[:2].tolist()
        raise MaihdaError(
            f"Person {who(first)} of {person.name!r} is repeated where {time.name!r} is "
            f"{times.label(time.values[first], time)}: in {rows.describe(first)} and {rows.describe(second)}"
            f"{likewise(person, is_repeated)}. Keep one row for each person and time."
        )


def likewise(person: Grouping, wrong: Bools) -> str:
    count = len(np.unique(person.codes[wrong])) - 1
    return f" (and likewise {count:,} more)" if count else ""


def _is_identified(person: Grouping, values: Floats, degree: int) -> bool:
    """Whether covariances at the pairs of times that occur fix the people's covariance matrix and the noise."""
    order = np.argsort(person.codes)
    people = person.codes[order]
    basis = np.polynomial.legendre.legvander(2 * (values[order] - values.min()) / np.ptp(values) - 1, degree)
    i, j = np.triu_indices(degree + 1)
    information = np.zeros((len(i) + 1, len(i) + 1))
    for lag in range(degree + 1):  # nobody has more rows
        pairs = np.flatnonzero(people[lag:] == people[: len(people) - lag])
        one, other = basis[pairs], basis[pairs + lag]
        design = np.column_stack([one[:, i] * other[:, j] + one[:, j] * other[:, i], np.full(len(pairs), lag == 0)])
        information += design.T @ design
    eigenvalues = np.linalg.eigvalsh(information)
    return bool(eigenvalues[0] > 1e-10 * eigenvalues[-1])
