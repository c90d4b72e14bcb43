"""Groups, and the differences between them, in words."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from maihda.analysis import across_groups
from maihda.analysis.tables import INTERVAL
from maihda.data.cleaning.labels import as_number
from maihda.disclosure.protected_groups import ProtectedGroups
from maihda.present.document import Style
from maihda.present.text import wording

POINTS = Style(1, 100, signed=True)


def by_names(shown: ProtectedGroups) -> list[str]:
    return [shown.by_labels.get(name) or wording.named(shown.overview, name) for name in shown.by]


def group_name(shown: ProtectedGroups, label: str) -> str:
    """A bare number would not read as a group, so it follows its column's name."""
    return label if as_number(label) is None else f"{by_names(shown)[0]} {label}"


def group_gap(shown: ProtectedGroups, row: Mapping[str, Any], verb: str = "is") -> str:
    """A row of `differences`, as a sentence."""
    value, limits = POINTS.parts(*(row[name] for name in INTERVAL))
    between = f"{group_name(shown, row['group'])} minus {group_name(shown, row['versus'])}"
    return f"The difference in the {row['measure'].upper()} ({between}) {verb} {value} percentage points {limits}."


def absence(shown: ProtectedGroups, label: str) -> str:
    """The reason that a group lacks a value, in a word or two."""
    if label in shown.failed:
        return "not analysed"
    return "hidden" if label in shown.small else "undefined"


def lowest_first(shown: ProtectedGroups, measure: str) -> list[tuple[str, tuple[float, ...]]]:
    """The name of each group that has the measure, with its estimate and interval."""
    table = shown.measure(measure).with_columns(group=pl.Series(shown.labels)).drop_nulls("estimate").sort("estimate")
    return [(group_name(shown, row[-1]), row[:-1]) for row in table.iter_rows()]


def compared(shown: ProtectedGroups, measure: str) -> pl.DataFrame:
    """The pairs of groups whose difference in a measure has an interval, which `is_clear` if it excludes zero."""
    table = shown.differences(across_groups.pairs(shown.labels)).filter(measure=measure).drop_nulls("conf_low")
    return table.with_columns(is_clear=(pl.col("conf_low") > 0) | (pl.col("conf_high") < 0))
