"""The command line. Numerical libraries are imported only once there is work to do, so that help is quick."""

import errno
import re
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from maihda import __version__
from maihda.cli import describe_command, run_command, study_commands
from maihda.cli.streams import fail, set_encodings, silence, unwritable
from maihda.errors import MaihdaError

_OUT_OF_MEMORY = (
    "The computer ran out of memory. Close other programs, or ask for fewer --draws, strata or further analyses."
)


app = App(
    name="maihda",
    help="Intersectional analysis of inequality (MAIHDA).",
    help_format="plaintext",
    version=__version__,
    default_parameter=Parameter(negative=()),
)
for command in (
    run_command.run,
    describe_command.describe,
    run_command.demo,
    study_commands.simulate,
    study_commands.plan,
    study_commands.accuracy,
):
    app.command(command)


def _as_value(word: str) -> str:
    """No flag begins with a digit, but Cyclopts would take -9..-1 or -2,-1 for one. A space before it is harmless."""
    return f" {word}" if re.fullmatch(r"-[0-9.]+(,|\.\.).*", word) else word


def main(arguments: Sequence[str] | None = None) -> None:
    """Exit with status 2, and a message in place of a traceback, on a user's mistake."""
    set_encodings()
    try:
        app(
            [_as_value(word) for word in (sys.argv[1:] if arguments is None else arguments)],
            exit_on_error=False,
            print_error=False,
            result_action="return_none",
        )
    except MemoryError:
        fail(_OUT_OF_MEMORY, status=2)
    except OSError as error:  # help is printed by Cyclopts, and not through `say`
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        silence(sys.stdout)
        fail(unwritable(error), status=2)
    except (MaihdaError, CycloptsError) as error:
        command = " ".join(["maihda", *app.parse_commands(arguments)[0]])
        advice = f" See {command} --help." if isinstance(error, CycloptsError) else ""
        fail(f"{error}{advice}", status=2)
