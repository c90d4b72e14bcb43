"""Tables across groups, and the differences between groups."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import polars as pl

from maihda.analysis import tables
from maihda.analysis.intervals import Interval
from maihda.arrays import Floats

COMPARED = {"vpc": "null", "pcv": "adjusted"}  # each measure's model


def stack(parts: Mapping[str, pl.DataFrame | str]) -> pl.DataFrame:
    """Each group's rows under its label. A group that has a reason in place of a table gets one row, with `status`."""
    frames = []
    for label, part in parts.items():
        table = pl.DataFrame({"status": [part]}) if isinstance(part, str) else part
        table = table.rename({"group": "contrast_group"}, strict=False)
        frames.append(table.clone().insert_column(0, pl.repeat(label, len(table), dtype=pl.String).alias("group")))
    stacked = pl.concat([*frames, pl.DataFrame(schema={"status": pl.String})], how="diagonal_relaxed")
    return stacked.select(pl.exclude("status"), "status")


def with_references(coefficients: pl.DataFrame, references: Mapping[str, object]) -> pl.DataFrame:
    """A group that lacks the shared reference category has another, which the term's name does not show."""
    own = [references.get(variable) for variable in coefficients["variable"]]
    return coefficients.with_columns(reference=pl.Series(own, dtype=pl.String))


def pairs(labels: Sequence[str], versus: str | None = None) -> list[tuple[str, str]]:
    """Each group with each earlier one, or with `versus`."""
    if versus is None:
        return [(later, earlier) for earlier, later in combinations(labels, 2)]
    return [(label, versus) for label in labels if label != versus]


def difference(first: Floats, second: Floats) -> Floats:
    """The difference of two independent estimates with limits, by the method of variance estimates recovery.

    Each limit uses the sides of the two intervals that bear on it, so skew and boundaries carry over (Zou and Donner
    2008).
    """
    estimate = first[0] - second[0]
    low = estimate - np.hypot(first[0] - first[1], second[2] - second[0])
    high = estimate + np.hypot(first[2] - first[0], second[0] - second[1])
    return np.array([estimate, low, high])


def differences(measures: Mapping[str, Mapping[str, Interval] | str], pairs: Sequence[tuple[str, str]]) -> pl.DataFrame:
    """`measures` has each group's VPC and PCV, or the reason that it has none."""
    rows = []
    for name in COMPARED:
        for pair in pairs:
            sides, reasons = [], []
            for label in pair:
                own = measures[label]
                sides.append(np.array(Interval(None) if isinstance(own, str) else own[name], float))
                if np.isnan(sides[-1][0]):
                    reasons.append(f"{label}: {own if isinstance(own, str) else undefined(name)}")
            rows.append((name, *pair, " ".join(reasons) or None, difference(*sides)))
    keys = dict.fromkeys(("measure", "group", "versus", "status"), pl.String)
    return tables.from_rows(keys, rows).select(pl.exclude("status"), "status")


def undefined(measure: str) -> str:
    return f"The {measure.upper()} is undefined, as the strata do not differ."


def listed(
    by: Sequence[str],
    members: Mapping[str, Sequence[str]],
    people: Mapping[str, int],
    reasons: Mapping[str, str],
) -> pl.DataFrame:
    """Each group's categories, and its people or else the reason that it has no results."""
    counts = [None if label in reasons else people[label] for label in members]
    ours: dict[str, object] = {"group": list(members), "n": pl.Series(counts, dtype=pl.Int64)}
    ours["status"] = pl.Series([reasons.get(label) for label in members], dtype=pl.String)
    own = {}
    for name, categories in zip(by, zip(*members.values(), strict=True), strict=True):
        column = name
        while name in ours and column in (*ours, *by):
            column += "_by"
        own[column] = list(categories)
    return pl.DataFrame({"group": ours.pop("group"), **own, **ours})


def merged(notes: Mapping[str, Sequence[str]]) -> list[str]:
    """Each note once, after the groups that it concerns unless that is all of them."""
    concerned: dict[str, list[str]] = {}
    for label, own in notes.items():
        for note in dict.fromkeys(own):
            concerned.setdefault(note, []).append(label)
    everywhere = [note for note, labels in concerned.items() if len(labels) == len(notes) > 1]
    return everywhere + [f"{'; '.join(own)}: {note}" for note, own in concerned.items() if note not in everywhere]
