"""Whether a panel's people and occasions can carry a growth model."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from maihda.arrays import Bools, Floats, Ints, number_groups
from maihda.data.cleaning import times
from maihda.data.cleaning.columns import Rows
from maihda.data.cleaning.identifiers import as_codes
from maihda.data.roles.contexts import departures
from maihda.data.sample import Factor, Grouping, Survey, Time
from maihda.errors import MaihdaError

_FEW_PEOPLE = 0.05  # a smaller share with enough occasions gets a note


@dataclass(frozen=True)
class Panel:
    """A panel's people, numbered afresh in each imputed copy, with the means to name one in a message."""

    person: Grouping
    who: Callable[[int], str]  # the identifier in a row
    rows: Rows

    def check_strata(self, stratum: Ints, dimensions: Sequence[Factor]) -> None:
        """Refuse a person in two strata."""
        if not (moves := departures(stratum, self.person)).any():
            return
        first, second = self._differing_rows(stratum, moves)
        dimension = next(d for d in dimensions if d.codes[stratum[first]] != d.codes[stratum[second]])
        before, after = (dimension.labels[dimension.codes[stratum[row]]] for row in (first, second))
        raise MaihdaError(
            f"Person {self.who(first)} of {self.person.name!r} is in two strata: {dimension.name!r} is {before!r} in "
            f"{self.rows.describe(first)} and {after!r} in {self.rows.describe(second)}{self._likewise(moves)}. "
            "Give each person one value, such as the first, and check that no two people share an identifier.",
            column=dimension.name,
        )

    def check_design(self, survey: Survey, weights: str | None) -> None:
        """A panel samples people, so the design cannot change from one of a person's rows to the next."""
        checks = [
            (grouping.name, grouping.codes, f"Give each person the {what} in which they were first sampled.")
            for grouping, what in ((survey.design_strata, "design stratum"), (survey.psu, "sampling unit"))
            if grouping
        ]
        if weights and survey.weights is not None:
            advice = "Give each person one weight, such as the baseline weight or the survey's longitudinal weight."
            checks.append((weights, survey.weights, advice))
        for name, values, advice in checks:
            if (varies := departures(values, self.person)).any():
                first, second = self._differing_rows(values, varies)
                raise MaihdaError(
                    f"Column {name!r} varies within person {self.who(first)} of {self.person.name!r}: it differs "
                    f"between {self.rows.describe(first)} and {self.rows.describe(second)}{self._likewise(varies)}. "
                    f"{advice}",
                    column=name,
                )

    def check_occasions(self, time: Time, degree: int, copies: int) -> None:
        person = self.person
        if person.levels == copies:
            raise MaihdaError(
                f"Column {person.name!r} has one person. Name the column that identifies each person.",
                column=person.name,
            )
        if person.levels == len(person.codes):
            raise MaihdaError(
                f"Everybody in {person.name!r} is seen once, so change cannot be measured. A growth model needs one "
                "row for each person and occasion. For one occasion, remove `person` and `time`.",
                column=person.name,
            )
        self._refuse_repeats(time)
        needed = degree + 2  # a curve passes through one fewer exactly, and leaves nothing to tell it from noise
        seen = np.bincount(person.codes)
        enough = np.count_nonzero(seen >= needed)
        if not enough and not _is_identified(person, time.values, degree):
            remedy = (
                "Lower `degree`." if degree > 1 else "Analyse one occasion, or the change, without `person` and `time`."
            )
            raise MaihdaError(
                f"There are too few times in {time.name!r}: {len(np.unique(time.values)):,} in all, and at most "
                f"{seen.max()} for one person. To tell people's own curves of degree {degree} from noise, some must "
                f"be seen {needed} times. {remedy}",
                keyword="degree" if degree > 1 else "time",
                column=time.name,
            )
        if enough < _FEW_PEOPLE * person.levels:
            few = f"Only {math.ceil(enough / copies):,} of" if enough else "None of"
            self.rows.notes.append(
                f"{few} the {person.levels // copies:,} people have {needed} or more times in {time.name!r}, so the "
                "variances of people's own curves are weakly determined."
            )

    def _refuse_repeats(self, time: Time) -> None:
        visit, example = number_groups([(self.person.codes, self.person.levels), as_codes(time.values)])
        if len(example) < len(visit):
            is_repeated = np.bincount(visit)[visit] > 1
            first, second = np.flatnonzero(visit == visit[is_repeated.argmax()])[:2].tolist()
            raise MaihdaError(
                f"Person {self.who(first)} of {self.person.name!r} is repeated where {time.name!r} is "
                f"{times.label(time.values[first], time)}: in {self.rows.describe(first)} and "
                f"{self.rows.describe(second)}{self._likewise(is_repeated)}. Keep one row for each person and time.",
                column=self.person.name,
            )

    def _differing_rows(self, values: Floats, varies: Bools) -> tuple[int, int]:
        """The first row of somebody whose values vary, and their first with another value."""
        own = np.flatnonzero(self.person.codes == self.person.codes[varies.argmax()])
        return int(own[0]), int(own[(values[own] != values[own[0]]).argmax()])

    def _likewise(self, wrong: Bools) -> str:
        count = len(np.unique(self.person.codes[wrong])) - 1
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
