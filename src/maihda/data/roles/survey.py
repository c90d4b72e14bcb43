"""How the sample was drawn: its weights, sampling units and design strata."""

from collections.abc import Sequence

from maihda.data.cleaning.columns import Measured, Rows
from maihda.data.roles.contexts import make_grouping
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
            "cannot be measured. Check the column, or remove `psu`.",
            keyword="psu",
            column=units.name,
        )
    return Survey(weights.floats() if weights else None, units, _design_strata(strata, units, rows) if strata else None)


def _design_strata(column: Measured, units: Grouping | None, rows: Rows) -> Grouping:
    """A unit lies within one design stratum, so one row of each is enough to number them."""
    if units is None:
        return make_grouping([column], rows)
    of_units = make_grouping([column.take(units.examples())], rows)
    return Grouping(column.name, of_units.codes.take(units.codes), of_units.levels)
