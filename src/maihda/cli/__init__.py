"""The command line. Numerical libraries are imported only once there is work to do, so that help is quick."""

import io
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from maihda.cli import analyses, describing, studies
from maihda.cli.streams import say
from maihda.errors import MaihdaError


def _version() -> str:
    from importlib.metadata import version

    return version("maihda")


app = App(
    name="maihda",
    help="Intersectional analysis of inequality (MAIHDA).",
    help_format="plaintext",
    version=_version,
    default_parameter=Parameter(negative=()),
)
for command in (analyses.run, describing.describe, analyses.demo, studies.simulate, studies.plan, studies.accuracy):
    app.command(command)


def main(arguments: Sequence[str] | None = None) -> None:
    """Exit with status 2, and a message in place of a traceback, on a user's mistake."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a label may be beyond the terminal's encoding
    try:
        app(arguments, exit_on_error=False, print_error=False, result_action="return_none")
    except (MaihdaError, CycloptsError) as error:
        command = " ".join(["maihda", *app.parse_commands(arguments)[0]])
        advice = f" See {command} --help." if isinstance(error, CycloptsError) else ""
        say(f"Error: {error}{advice}", sys.stderr)
        sys.exit(2)
