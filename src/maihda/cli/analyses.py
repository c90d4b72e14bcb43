"""The commands that analyse data."""

import dataclasses
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from maihda.cli.flags import Flags, Further, Out, keywords_of, options_of
from maihda.cli.streams import deliver, say
from maihda.spec import Spec

if TYPE_CHECKING:
    import polars as pl


def run(
    file: Annotated[Path, Parameter(help="A CSV, Parquet or Stata file.")],
    /,
    *,
    flags: Annotated[Flags, Parameter(name="*")] = Flags(),  # noqa: B008 (it is frozen)
    further: Annotated[Further, Parameter(name="*")] = Further(),  # noqa: B008
    by: Annotated[
        list[str] | None,
        Parameter(
            help="Analyse each group of these columns, such as each country, and compare the groups.",
            group="Analysis",
            consume_multiple=1,
        ),
    ] = None,
    out: Out = (),
) -> None:
    """Analyse a data file: print a summary, and write a report if asked."""
    analyse = partial(_analyse_groups, by) if by else _analyse
    analyse(file.expanduser(), keywords_of(flags), options_of(further), out)


def demo(*, out: Out = (Path("maihda-demo.html"),)) -> None:
    """Run the whole analysis on a simulated survey, and write its report to maihda-demo.html or --out."""
    from maihda.study.example import example

    keywords = {"outcome": "hypertension", "strata": ["sex", "ethnicity", "age_group", "income"]}
    _analyse(example(), keywords, {}, out, source="a simulated survey (no real people)")


def _analyse(
    data: "Path | pl.DataFrame",
    keywords: dict[str, Any],
    options: dict[str, Any],
    out: Sequence[Path],
    source: str | None = None,
) -> None:
    earlier = keywords.get("priors")
    # A mistake in the flags need not wait for the imports.
    spec = Spec.from_keywords(**keywords | ({"priors": None} if isinstance(earlier, Path) else {}))

    from maihda.api import fit
    from maihda.present import report, save
    from maihda.present.protection import protect
    from maihda.runner import show_progress

    requested = report.requested(spec, **options)
    save.check_destinations(out, spec, data=data, priors=earlier)
    with show_progress():
        result = protect(fit(data, **keywords), options=requested)
        if source:
            result.overview = dataclasses.replace(result.overview, source=source)
        document = report.describe(result)
    deliver(document, out)


def _analyse_groups(
    by: list[str], data: Path, keywords: dict[str, Any], options: dict[str, Any], out: Sequence[Path]
) -> None:
    """Exit with status 1 if a group failed, once the others' results are written."""
    from maihda.groups import fit_groups, specify
    from maihda.present import groups, report, save
    from maihda.present.group_protection import Shown
    from maihda.runner import show_progress

    requested = report.requested(specify(by, keywords).spec, **options)
    save.check_destinations(out, None, data=data, priors=keywords.get("priors"))
    with show_progress():
        shown = Shown(fit_groups(data, by, **keywords), requested)
        document = groups.describe(shown)
    deliver(document, out)
    if shown.failed:
        say(f"Error: {len(shown.failed)} of the {len(shown.labels)} groups could not be analysed.", sys.stderr)
        sys.exit(1)
