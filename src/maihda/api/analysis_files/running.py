"""`run`, and the analyses that it returns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import polars as pl

from maihda.api.analysis_files import keys
from maihda.api.analysis_files.entry import AnalysisFile, Entry, located
from maihda.api.analysis_files.loading import load
from maihda.api.analysis_files.parsing import read_file
from maihda.api.fitting import Analysis, fit, read_keywords
from maihda.api.grouping import Groups, fit_groups, specify
from maihda.data.cleaning.labels import fold
from maihda.data.prepare import request_for
from maihda.disclosure.protected import protect
from maihda.disclosure.protected_groups import ProtectedGroups
from maihda.disclosure.release import decide
from maihda.errors import MaihdaError, NotAnalysed, unknown
from maihda.present.document import Document
from maihda.present.formats import terminal
from maihda.present.reports import analysis_report, combined_report, groups_report
from maihda.present.reports.combined_report import Reported
from maihda.present.reports.further import requested
from maihda.present.save import Destination, check_destinations, save_document
from maihda.runner import progress
from maihda.runner.attempts import reason_for
from maihda.spec import Spec
from maihda.spec.report_options import ReportOptions

Result = Analysis | Groups


def run(path: str | PathLike[str], out: Destination | Sequence[Destination] | None = None) -> "Analyses":
    """Run an analysis file, and write the files that it names. `out` replaces those at its top.

    An analysis that fails is listed in `failures`, and does not stop the rest.
    """
    analyses = run_unsaved(path, out)
    analyses.save_requested()
    return analyses


def run_unsaved(path: str | PathLike[str], out: Destination | Sequence[Destination] | None) -> "Analyses":
    file = read_file(Path(path).expanduser())
    if out is not None:
        file = replace(file, out=tuple(Path(each) for each in ([out] if isinstance(out, str | PathLike) else out)))
    checked, requests = {}, {}
    for entry in file.entries:
        with located(entry.place):
            spec, _ = checked[entry.label] = check(entry)
        request = request_for(spec)
        requests[entry.label] = replace(request, names=(*request.names, *keys.listed(entry.by or [])))
    _check_destinations(file, checked)
    tables = load(file.entries, requests)

    results: dict[str, Result | str] = {}
    cause = MaihdaError("")  # the first analysis's error, whose keyword, column and answers a front end may want
    for entry in progress(file.entries, "Running the analyses", len(file.entries)):
        try:
            results[entry.label] = analyse(entry, tables.pop(entry.label))
        except Exception as error:  # one odd analysis must not cost all the others
            results[entry.label] = reason_for(error)
            if entry is file.entries[0] and isinstance(error, MaihdaError):
                cause = error
    _protect_together(file, results)
    analyses = Analyses(file, results, {label: each.options for label, each in checked.items()})
    if not analyses:
        first = file.entries[0]
        reason = f"In {first.place}: {analyses.failures[first.label]}"
        raise cause.reworded(f"No analysis could be run. {reason}" if len(results) > 1 else reason)
    return analyses


class Checked(NamedTuple):
    spec: Spec
    options: ReportOptions


def check(entry: Entry) -> Checked:
    """The request, checked as far as is possible without the data."""
    spec = specify(entry.by, entry.keywords).spec if entry.by else read_keywords(entry.keywords)[0]
    return Checked(spec, requested(spec, **entry.options))


def analyse(entry: Entry, data: object) -> Result:
    return fit_groups(data, entry.by, **entry.keywords) if entry.by else fit(data, **entry.keywords)


def described(result: Result, options: ReportOptions, *, brief: bool = False) -> Reported:
    if isinstance(result, Groups):
        shown = ProtectedGroups(result, options)
        return Reported(shown, groups_report.describe(shown, brief=brief))
    protected = protect(result, options=options)
    return Reported(protected, analysis_report.describe(protected, brief=brief))


def _protect_together(file: AnalysisFile, results: Mapping[str, Result | str]) -> None:
    """One analysis less another of the same outcome may be a single person."""
    alike: dict[object, list[Result]] = {}
    for entry in file.entries:
        if not isinstance(result := results[entry.label], str) and result.spec.min_cell > 1:
            source = entry.data.resolve(), result.spec.sheet, fold(result.spec.outcome)
            alike.setdefault(source, []).append(result)
    for together in alike.values():
        if len(together) > 1:
            decide(
                [each for result in together for each in (result.values() if isinstance(result, Groups) else [result])]
            )


def _check_destinations(file: AnalysisFile, checked: Mapping[str, Checked]) -> None:
    def single(entry: Entry) -> Spec | None:
        return None if entry.by else checked[entry.label].spec

    for entry in file.entries:
        with located(f"{entry.place}, key `out`"):
            check_destinations(entry.out, single(entry), **file.inputs)
    with located(f"{file.path.name}, `out`"):
        check_destinations(file.out, single(file.entries[0]) if len(file.entries) == 1 else None, **file.inputs)
        named = [*file.out, *(path for entry in file.entries for path in entry.out)]
        paths = [path.expanduser().resolve() for path in named]
        for path in paths:
            if paths.count(path) > 1:
                raise MaihdaError(f"{path.name} is named twice. Give each report its own file.")


class Analyses(Mapping[str, Result]):
    """A mapping from each label to its `Analysis`, or with `by` its `Groups`. `failures` has the others."""

    def __init__(
        self, file: AnalysisFile, results: Mapping[str, Result | str], options: Mapping[str, ReportOptions]
    ) -> None:
        self._file, self._results, self._options = file, results, options
        self._parts: dict[str, Reported | str] = {}
        for label, result in progress(results.items(), "Describing the analyses", len(results)):
            try:
                self._parts[label] = result if isinstance(result, str) else described(result, options[label])
            except Exception as error:  # the intervals are made here, and can fail too
                self._parts[label] = reason_for(error)
        self._done = {label: part for label, part in self._parts.items() if isinstance(part, Reported)}
        self.failures = {label: part for label, part in self._parts.items() if isinstance(part, str)}

    def __reduce__(self) -> tuple[object, ...]:
        return Analyses, (self._file, self._results, self._options)  # a report holds functions, and is made again

    def __getitem__(self, label: str) -> Result:
        if label in self.failures:
            raise NotAnalysed(f"The analysis {label!r} failed. {self.failures[label]}")
        if isinstance(result := self._results.get(label, ""), str):
            raise NotAnalysed(str(unknown("analysis", label, self._done)))
        return result

    def __iter__(self) -> Iterator[str]:
        return iter(self._done)

    def __len__(self) -> int:
        return len(self._done)

    def overview(self) -> pl.DataFrame:
        """The people, strata, VPC, PCV and AUC of each analysis or group, as in the report, or why there are none."""
        return combined_report.overview(self._parts)

    def save(self, *paths: Destination) -> list[Path]:
        """Write the combined report, in the format that each path's ending names."""
        check_destinations([path for path in paths if len(self._parts) > 1], None)
        return save_document(self.document, *paths)

    def save_requested(self) -> list[Path]:
        """Write the files that `out` names. An analysis that failed writes none of its own."""
        written = save_document(self.document, *self._file.out) if self._file.out else []
        for entry in self._file.entries:
            if entry.out and entry.label in self._done:
                document = self._done[entry.label].document if len(self._parts) > 1 else self.document
                written += save_document(replace(document, inputs=self._file.inputs), *entry.out)
        return written

    @cached_property
    def document(self) -> Document:
        """The report. That of a lone analysis is the one that its command would give."""
        file = self._file
        if len(self._parts) > 1:
            document = combined_report.describe(self._parts, file.path.name)
        else:
            document = self._done[file.entries[0].label].document
        return replace(document, title=file.title or document.title, inputs=file.inputs)

    @property
    def summary(self) -> Document:
        return combined_report.for_terminal(self.document) if self.document.parts else self.document

    def __repr__(self) -> str:
        return terminal.written(self.summary)
