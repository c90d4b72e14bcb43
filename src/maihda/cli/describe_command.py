"""The command that looks at a file before any analysis."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from maihda.cli.flags import DescribeFlags, keywords_of
from maihda.cli.streams import say, working


def describe(
    file: Annotated[Path, Parameter(help="A data file.")],
    /,
    *,
    flags: Annotated[DescribeFlags, Parameter(name="*")] = DescribeFlags(),  # noqa: B008 (it is frozen)
) -> None:
    """List a file's columns with their labels, categories and gaps, and with --strata the strata's sizes."""
    keywords = keywords_of(flags)

    from maihda.api import describing
    from maihda.present.formats.terminal import note_lines

    with working("Describing"):
        description = describing.describe(file.expanduser(), **keywords)
    say(str(description), sys.stdout)
    for line in note_lines(description.notes):
        say(line, sys.stderr)
