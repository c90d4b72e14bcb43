"""The command that looks at a file before any analysis."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from maihda.cli.flag_values import keywords_of
from maihda.cli.flags import DescribeFlags, Spread
from maihda.cli.streams import say, say_notes, working
from maihda.spec import OPTIONS


def describe(
    file: Annotated[Path, Parameter(help="A data file.")],
    /,
    *,
    flags: Annotated[DescribeFlags, Spread] = {},  # noqa: B006 (it is only read)
) -> None:
    """List a file's columns with their labels, categories and gaps, and with --strata the strata's sizes."""
    keywords = keywords_of(flags, OPTIONS)

    from maihda.api import describing

    with working("Describing"):
        description = describing.describe(file.expanduser(), **keywords)
    say(str(description), sys.stdout)
    say_notes(description.notes)
