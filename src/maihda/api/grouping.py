"""`fit_groups`, and the analyses that it returns."""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import polars as pl

from maihda.analysis import across_groups as across
from maihda.analysis.registry import TABLES
from maihda.api.fitting import Analysis, analyse, read_keywords
from maihda.api.signatures import takes
from maihda.data.building.shared_coding import none_left, share
from maihda.data.building.splitting import GroupRows, count_people, split
from maihda.data.cleaning.labels import key, listing, number_label
from maihda.data.files.read import read
from maihda.data.prepare import request_for
from maihda.errors import MaihdaError, NotAnalysed, unknown
from maihda.present.further_analyses import SAVE_OPTIONS
from maihda.runner import progress
from maihda.runner.attempts import reason_for
from maihda.spec import OPTIONS, Spec
from maihda.spec.record import BY_COLUMN
from maihda.spec.schema import Role
from maihda.spec.values import is_name
from maihda.threads import numerical

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from maihda.api.keyword_hints import FitKeywords, SaveKeywords

_OF_GROUPS = [  # the keywords that may also concern the columns of `by`
    name for name, option in BY_COLUMN.items() if Role.BY in option.applies_to or option.role is Role.FILTER
]


@takes(OPTIONS.values())
@numerical
def fit_groups(data: object, by: str | Sequence[str], **keywords: "Unpack[FitKeywords]") -> "Groups":
    """The analysis of `fit` in each category of the column `by`, or each combination of several, with shared coding.

    A group that cannot be analysed is listed in `failures`, and does not stop the rest.
    """
    names, spec, coding, earlier = specify(by, keywords)
    request = request_for(spec)
    table = read(data, replace(request, names=(*request.names, *names)))
    parts, notes = split(table, names, coding)
    shared = share(table, parts, spec)

    results: dict[str, Analysis | str] = {}
    for part in progress(parts, "Fitting the groups", len(parts)):
        try:
            sample, settled = shared.prepare(part)
            # With one seed, the groups' draws would move together, and their differences would vary too little.
            seed = zlib.crc32(f"{spec.seed} {part.label}".encode())
            result = analyse(sample, replace(settled, seed=seed), earlier)
            _ = result.vpc, result.pcv  # the draws can fail too
            results[part.label] = result
        except Exception as error:  # one odd group must not cost all the others
            results[part.label] = reason_for(error)
    if not any(isinstance(result, Analysis) for result in results.values()):
        raise none_left(parts, {label: str(reason) for label, reason in results.items()})
    people = {
        part.label: result.overview.people if isinstance(result, Analysis) else count_people(part.table, shared.spec)
        for part, result in zip(parts, results.values(), strict=True)
    }
    said = {note for result in results.values() if isinstance(result, Analysis) for note in result.notes}
    notes += [f"In all groups together: {note}" for note in shared.pooled.notes if note not in said]
    labels = {dimension.name: dimension.labels for dimension in shared.pooled.dimensions}
    return Groups(names, shared.spec, parts, results, people, labels, notes, coding.labels)


class Specified(NamedTuple):
    by: tuple[str, ...]
    spec: Spec  # of each group's analysis
    coding: Spec  # of the columns of `by`
    earlier: Mapping[str, Any] | None


def specify(by: str | Sequence[str], keywords: Mapping[str, Any]) -> Specified:
    """The request, checked as far as is possible without the data."""
    names = tuple(by) if isinstance(by, list | tuple) else (by,)
    if not names or not all(map(is_name, names)) or len(set(names)) < len(names):
        raise MaihdaError(
            f"`by` must name one or more different columns, such as the country, not {by!r}.", keyword="by"
        )
    columns = tuple(map(str, names))
    own, of_groups = _divide(keywords, columns)
    spec, earlier = read_keywords(own)
    return Specified(columns, spec, _coding(columns, spec, of_groups), earlier)


def _divide(keywords: Mapping[str, Any], by: tuple[str, ...]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keywords for each group's analysis, and those that prepare the columns of `by`."""
    own, of_groups = dict(keywords), {}
    for keyword in _OF_GROUPS:
        if isinstance(given := keywords.get(keyword), Mapping):
            own[keyword] = {name: value for name, value in given.items() if name not in by} or None
            of_groups[keyword] = {name: value for name, value in given.items() if name in by} or None
        else:
            of_groups[keyword] = given
    return own, of_groups


def _coding(by: tuple[str, ...], spec: Spec, keywords: dict[str, Any]) -> Spec:
    """The groups are read as categorical covariates would be."""
    for name in by:
        if name in spec.columns:
            raise MaihdaError(
                f"Column {name!r} is in `by`, so it is constant in each group. Give it no other role.",
                keyword="by",
                column=name,
            )
    keywords = keywords | {"outcome": spec.outcome, "strata": spec.strata, "decimal": spec.decimal}
    coding = Spec.from_keywords(covariates=by, categorical=by, **keywords)
    for name, cuts in coding.bins.items():
        if isinstance(cuts, int):
            raise MaihdaError(
                f"{name!r} is in `by`, so its `bins` must be cut points, not a number of groups.",
                keyword="bins",
                column=name,
            )
    return coding


class Groups(Mapping[str, Analysis]):
    """A mapping from each analysed group's label to its `Analysis`. `failures` has the others, with their reasons.

    Tables hold every group's rows under the column `group`. A group that failed has one row, with its reason in
    `status`. They are complete: small cells are hidden only in summaries, figures and saved files.
    """

    def __init__(
        self,
        by: tuple[str, ...],
        spec: Spec,
        parts: Sequence[GroupRows],
        results: Mapping[str, Analysis | str],
        people: Mapping[str, int],
        categories: Mapping[str, tuple[str, ...]],
        notes: Sequence[str],
        by_labels: Mapping[str, str],
    ) -> None:
        self.by, self.spec, self.people, self.categories, self.shared_notes = by, spec, people, categories, notes
        self.by_labels = by_labels
        self.members = {part.label: part.categories for part in parts}
        self.failures = {label: result for label, result in results.items() if isinstance(result, str)}
        self._analyses = {label: result for label, result in results.items() if isinstance(result, Analysis)}

    def __getitem__(self, group: object) -> Analysis:
        """A group's analysis, by its label or by its value in each column of `by`."""
        if (label := self._label(group)) in self.failures:
            raise NotAnalysed(f"The group {label!r} could not be analysed. {self.failures[label]}")
        return self._analyses[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self._analyses)

    def __len__(self) -> int:
        return len(self._analyses)

    @property
    def notes(self) -> list[str]:
        """What was assumed, dropped or is doubtful, with the groups that it concerns."""
        failures = [f"{label}: Not analysed. {reason}" for label, reason in self.failures.items()]
        return [*failures, *self.shared_notes, *across.merged({label: each.notes for label, each in self.items()})]

    def groups(self) -> pl.DataFrame:
        """Each group's value in each column of `by`, and its people."""
        return across.listed(self.by, self.members, self.people, self.failures)

    def sample(self) -> pl.DataFrame:
        return self.table("sample")

    def sizes(self) -> pl.DataFrame:
        return self.table("sizes")

    def measures(self) -> pl.DataFrame:
        return self.table("measures")

    def variances(self) -> pl.DataFrame:
        return self.table("variances")

    def fits(self) -> pl.DataFrame:
        return self.table("fits")

    def coefficients(self, exponentiate: bool = False) -> pl.DataFrame:
        """The coefficients, with each term's `reference`, which differs in a group that lacks the shared one."""
        return self._stacked(lambda each: across.with_references(each.coefficients(exponentiate), each.spec.reference))

    def strata(self, *arguments: Any, **options: Any) -> pl.DataFrame:
        return self.table("strata", *arguments, **options)

    def interactions(self, *arguments: Any, **options: Any) -> pl.DataFrame:
        return self.table("interactions", *arguments, **options)

    def table(self, name: str, /, *arguments: Any, **options: Any) -> pl.DataFrame:
        """Any table of an `Analysis`, such as "depth" or "trajectories", with that method's options."""
        if name not in TABLES:
            raise unknown("table called", name, list(TABLES))
        return self._stacked(lambda each: getattr(each, name)(*arguments, **options))

    def differences(self, versus: object = None) -> pl.DataFrame:
        """The VPC and PCV of `group` less those of `versus`: for every pair, or for each group against one.

        The intervals take the groups to be independent samples, and do not allow for the number of comparisons.
        """
        pairs = across.pairs(list(self.members), None if versus is None else self._label(versus))
        measures = {label: {"vpc": each.vpc, "pcv": each.pcv} for label, each in self.items()}
        return across.differences({**measures, **self.failures}, pairs)

    def plot(self, name: str = "measures") -> "Figure":
        """A matplotlib figure: "measures", for the VPC and PCV by group, or "strata", for their estimates."""
        from maihda.present.reports.groups_report import plot

        return plot(self, name)

    @takes(SAVE_OPTIONS.values())
    def save(self, *paths: str | PathLike[str], **options: "Unpack[SaveKeywords]") -> None:
        """Write the results. The formats and the options are those of `Analysis.save`, and apply in each group."""
        from maihda.present.reports.groups_report import save

        save(self, *paths, **options)

    def __repr__(self) -> str:
        from maihda.present.reports.groups_report import summary

        return summary(self)

    def _label(self, group: object) -> str:
        if isinstance(group, str) and group in self.members:
            return group
        wanted = [key(number_label(value)) for value in (group if isinstance(group, tuple) else (group,))]
        for label, categories in self.members.items():
            if wanted == list(map(key, categories)):
                return label
        raise NotAnalysed(f"There is no group {group!r}. Choose from {listing(list(self.members), 12)}.")

    def _stacked(self, table_of: Callable[[Analysis], pl.DataFrame]) -> pl.DataFrame:
        parts: dict[str, pl.DataFrame | str] = dict(self.failures)
        errors = []
        for label, analysis in self.items():
            try:
                parts[label] = table_of(analysis)
            except MaihdaError as error:
                parts[label] = str(error)
                errors.append(error)
        if len(errors) == len(self):  # the request is at fault, not a group
            raise errors[0]
        return across.stack({label: parts[label] for label in self.members})
