"""The commands that analyse data."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from maihda.api.analysis_files.entry import Entry
from maihda.api.analysis_files.keys import KEYS
from maihda.cli.flag_values import keywords_of
from maihda.cli.flags import Out, RunFlags, Spread
from maihda.cli.streams import deliver, fail, say_written, working
from maihda.errors import MaihdaError
from maihda.present.further_analyses import SAVE_OPTIONS
from maihda.spec import OPTIONS, Spec


def run(
    file: Annotated[
        Path,
        Parameter(
            help="Data as CSV or other text, Excel, OpenDocument, Stata, SPSS, SAS, Parquet or Arrow; or an analysis "
            "file, .toml, which takes no flag but --out."
        ),
    ],
    /,
    *,
    flags: Annotated[RunFlags, Spread] = {},  # noqa: B006 (it is only read)
    out: Out = (),
) -> None:
    """Analyse a data file, or run an analysis file: print a summary, and write a report if asked."""
    file = file.expanduser()
    out = tuple(path.expanduser() for path in out)
    if not _is_analysis_file(file):
        keywords, options = keywords_of(flags, OPTIONS), keywords_of(flags, SAVE_OPTIONS)
        return _run_command(Entry(data=file, keywords=keywords, options=options, by=flags.get("by")), out)
    for key in flags:
        flag = KEYS[key].flag or f"--{key.replace('_', '-')}"
        raise MaihdaError(f"An analysis file takes no flag but --out. In place of {flag}, set `{key}` in {file.name}.")
    if any(map(_is_analysis_file, out)):
        raise MaihdaError(f"{file.name} is an analysis file already, so --out cannot write one. Name a report.")
    return _run_file(file, out)


def demo(*, out: Out = (Path("maihda-demo.html"),)) -> None:
    """Run the whole analysis on a simulated survey, and write its report to maihda-demo.html or --out."""
    from maihda.api.fitting import analyse
    from maihda.data.prepare import prepare
    from maihda.present import save
    from maihda.present.reports import analysis_report
    from maihda.simulation.example import example

    if any(map(_is_analysis_file, out)):
        raise MaihdaError("The demo has no data file for an analysis file to name. Use --out with `maihda run`.")
    spec = Spec(outcome="hypertension", strata=("sex", "ethnicity", "age_group", "income"))
    result = analyse(dataclasses.replace(prepare(example(), spec), source="a simulated survey (no real people)"), spec)
    save.check_destinations(out, result.spec)
    deliver(analysis_report.describe(result, brief=not out), out)


def _is_analysis_file(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def _run_command(entry: Entry, out: Sequence[Path]) -> None:
    earlier = entry.keywords.get("priors")
    if not entry.by:  # a mistake in the flags need not wait for the imports
        Spec.from_keywords(**entry.keywords | ({"priors": None} if isinstance(earlier, Path) else {}))

    from maihda.api.analysis_files import running, writing
    from maihda.disclosure.protected_groups import ProtectedGroups
    from maihda.present.formats.replacing import replace_all
    from maihda.present.save import check_destinations

    spec, options = running.check(entry)
    reports = [path for path in out if not _is_analysis_file(path)]
    check_destinations(reports, None if entry.by else spec, data=entry.data, priors=earlier)
    records = {path: writing.text(entry, reports, path).encode() for path in out if _is_analysis_file(path)}
    for path in records:
        writing.check_destination(path, (entry.data, earlier))
    with working("Analysing"):
        shown, document = running.described(running.analyse(entry, entry.data), options, brief=not reports)
    deliver(document, reports)
    replace_all(records)
    say_written(records)
    if isinstance(shown, ProtectedGroups) and shown.failed:
        fail(f"{len(shown.failed)} of the {len(shown.labels)} groups could not be analysed.", status=1)


def _run_file(file: Path, out: Sequence[Path]) -> None:
    from maihda.api.analysis_files.running import run_unsaved
    from maihda.api.grouping import Groups

    with working("Analysing"):
        analyses = run_unsaved(file, out or None)
    deliver(analyses.summary, ())
    with working("Saving"):
        written = analyses.save_requested()
    say_written(written)
    partly = [f"a group of {label}" for label, each in analyses.items() if isinstance(each, Groups) and each.failures]
    if failed := [*analyses.failures, *partly]:
        fail(f"Not analysed: {'; '.join(failed)}. The summary says why.", status=1)
