"""How the sample was drawn: its weights, sampling units and design strata."""

from collections.abc import Callable, Sequence

import numpy as np

from maihda.data.cleaning.columns import Measured, Rows
from maihda.data.roles.contexts import departures, make_grouping
from maihda.data.roles.panel import likewise
from maihda.data.sample import Grouping, Survey
from maihda.errors import MaihdaError


def make_survey(
    weights: Measured | None, psu: Sequence[Measured], strata: Measured | None, rows: Rows
) -> Survey | None:
    """`psu` has the columns that identify a sampling unit, with its own last."""
    if not (weights or psu or strata):
        return None
    if weights and weights.span(rows)[0] < 0:
        reason = "a sampling weight cannot be negative. Correct it, or list it in `missing`"
        weights.refuse(weights.values < 0, rows, reason)
    units = make_grouping(psu, rows) if psu else None
    if units and units.levels == 1:
        raise MaihdaError(
            f"Column {units.name!r} has one sampling unit in the analysed rows, so the variation between units "
            "cannot be measured. Check the column, or remove `psu`."
        )
    return Survey(weights.floats() if weights else None, units, make_grouping([strata], rows) if strata else None)


def check_people(survey: Survey, weights: str | None, person: Grouping, who: Callable[[int], str], rows: Rows) -> None:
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
        if (varies := departures(values, person)).any():
            own = np.flatnonzero(person.codes == person.codes[varies.argmax()])
            first, second = int(own[0]), int(own[(values[own] != values[own[0]]).argmax()])
            raise MaihdaError(
                f"Column {name!r} varies within person {who(first)} of {person.name!r}: it differs between "
                f"{rows.describe(first)} and {rows.describe(second)}{likewise(person, varies)}. {advice}"
            )
