"""Groups as they may be shown: small cells are hidden in each, and a group that is itself small is hidden whole."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Protocol

import polars as pl

from maihda.analysis import across_groups as across
from maihda.analysis.intervals import Interval
from maihda.analysis.overview import Overview
from maihda.analysis.tables import INTERVAL
from maihda.disclosure.protected import Protected, protect
from maihda.disclosure.release import Releasable, Withheld
from maihda.errors import MaihdaError
from maihda.spec import Spec
from maihda.spec.report_options import ReportOptions


class GroupResults(Protocol):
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


class ProtectedGroups:
    def __init__(self, groups: GroupResults, options: ReportOptions | None = None) -> None:
        self.by, self.spec, self.labels, self.notes = groups.by, groups.spec, list(groups.members), groups.shared_notes
        self.by_labels = groups.by_labels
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
        found = self.results[label].measure(name, across.COMPARED[name]) if label in self.results else None
        return Interval(*found or (None,))
