"""Groups as they may be shown: small cells are hidden in each, and a group that is itself small is hidden whole."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Protocol

import polars as pl

from maihda.analysis import groups as across
from maihda.analysis.intervals import Interval
from maihda.analysis.overview import Overview
from maihda.analysis.tables import INTERVAL
from maihda.data.labels import as_number
from maihda.disclosure.release import Releasable, Withheld
from maihda.errors import MaihdaError
from maihda.present import wording
from maihda.present.document import Style
from maihda.present.measures import measure
from maihda.present.options import Options
from maihda.present.protection.single import Protected, protect
from maihda.spec import Spec

POINTS = Style(1, 100, signed=True)


class Groups(Protocol):
    """What this layer needs of the result of `fit_groups`."""

    by: tuple[str, ...]
    by_labels: Mapping[str, str]  # what the user calls those columns
    spec: Spec
    members: dict[str, tuple[str, ...]]
    failures: dict[str, str]
    people: Mapping[str, int]
    categories: Mapping[str, tuple[str, ...]]  # each dimension's, in all groups together
    shared_notes: Sequence[str]

    def __iter__(self) -> Iterator[str]: ...
    def __getitem__(self, group: object) -> Releasable: ...


class Shown:
    def __init__(self, groups: Groups, options: Options | None = None) -> None:
        self.by, self.spec, self.labels, self.notes = groups.by, groups.spec, list(groups.members), groups.shared_notes
        self._groups, least = groups, groups.spec.min_cell
        # Even the reason for a failure, such as a constant outcome, can give away a few people's values.
        self.small = [label for label in self.labels if groups.people[label] < least]
        self.failed = [label for label in self.labels if label in groups.failures]
        self.reasons = {label: f"Not analysed. {reason}" for label, reason in groups.failures.items()}
        for label in self.small:
            fate = "Not analysed" if label in self.failed else "Hidden"
            self.reasons[label] = f"{fate}: it has fewer than {least} people."
        self.results: dict[str, Protected] = {}
        for label in groups:
            try:
                if label not in self.small:
                    self.results[label] = protect(groups[label], None, options)
            except Withheld as error:
                self.small.append(label)
                self.reasons[label] = f"Hidden: {error}"
        if not self.results:
            raise MaihdaError(f"Every analysed group has fewer than {least} people. Lower `min_cell` to show them.")

    @cached_property
    def overview(self) -> Overview:
        """What the groups have in common, with the categories of any that is shown."""
        overviews = [result.overview for result in self.results.values()]
        dimensions = []
        for same in zip(*(overview.dimensions for overview in overviews), strict=True):
            seen = [label for each in same for label in each.labels]
            labels = [
                label for label in dict.fromkeys([*self._groups.categories[same[0].name], *seen]) if label in seen
            ]
            dimensions.append(replace(same[0], labels=tuple(labels)))
        return replace(overviews[0], dimensions=tuple(dimensions), converged=all(each.converged for each in overviews))

    @property
    def by_names(self) -> list[str]:
        return [self._groups.by_labels.get(name) or wording.named(self.overview, name) for name in self.by]

    def named(self, label: str) -> str:
        """A bare number would not read as a group."""
        return label if as_number(label) is None else f"{self.by_names[0]} {label}"

    def gap(self, row: Mapping[str, Any], verb: str = "is") -> str:
        """A row of `differences`, as a sentence."""
        value, limits = POINTS.parts(*(row[name] for name in INTERVAL))
        between = f"{self.named(row['group'])} minus {self.named(row['versus'])}"
        return f"The difference in the {row['measure'].upper()} ({between}) {verb} {value} percentage points {limits}."

    def absence(self, label: str) -> str:
        """In a word or two, why a group lacks a value."""
        return "not analysed" if label in self.failed else "hidden" if label in self.small else "undefined"

    def groups(self) -> pl.DataFrame:
        people = {label: result.overview.people for label, result in self.results.items()}
        return across.listed(self.by, self._groups.members, people, self.reasons)

    def measure(self, name: str) -> pl.DataFrame:
        """A row for each group."""
        rows = [self._interval(label, name) for label in self.labels]
        return pl.DataFrame(rows, dict.fromkeys(INTERVAL, pl.Float64), orient="row")

    def differences(self, pairs: Sequence[tuple[str, str]]) -> pl.DataFrame:
        measures = {label: {name: self._interval(label, name) for name in across.COMPARED} for label in self.results}
        return across.differences({**measures, **self.reasons}, pairs)

    def strata(self) -> tuple[pl.DataFrame, dict[str, pl.DataFrame]]:
        """Every stratum that any group has, and each group's estimates for those, with `suppressed` null if absent."""
        dimensions = self.overview.dimensions
        names = [each.column for each in dimensions]
        tables = {label: result.strata() for label, result in self.results.items()}
        keys = pl.concat(table[names] for table in tables.values()).unique()
        keys = keys.sort(pl.col(each.column).cast(pl.Enum(each.labels)) for each in dimensions)
        return keys, {label: keys.join(own, names, "left", maintain_order="left") for label, own in tables.items()}

    def _interval(self, label: str, name: str) -> Interval:
        found = measure(self.results[label], name, across.COMPARED[name]) if label in self.results else None
        return Interval(*found or (None,))
