"""Results go to standard output, and everything else to standard error."""

import errno
import io
import os
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from maihda.errors import MaihdaError

if TYPE_CHECKING:
    from maihda.present.document import Document

_CLOSED_PIPE = (errno.EPIPE, errno.EINVAL)  # Windows gives the second


@contextmanager
def working(label: str) -> Iterator[None]:
    """One bar for the whole, since many short steps can add up to a long wait. Nothing may be printed meanwhile."""
    from maihda.runner import show_progress, stage

    with show_progress(), stage(label):
        yield


def deliver(document: "Document", out: Sequence[Path]) -> None:
    from maihda.present.formats import terminal
    from maihda.present.save import save_document

    say(terminal.written(document, notes=False), sys.stdout)
    say_notes(document.notes)
    if out:
        with working("Saving"):
            written = save_document(document, *out)
        say_written(written)


def say_notes(notes: Sequence[str]) -> None:
    from maihda.present.formats.terminal import note_lines

    for line in note_lines(notes):
        say(line, sys.stderr)


def say_written(paths: Collection[Path]) -> None:
    if paths:
        say(f"Wrote {', '.join(map(str, paths))}.", sys.stderr)


def say(text: str, stream: Any) -> None:
    try:
        print(text, file=stream, flush=True)
    except OSError as error:
        silence(stream)
        # The reader of a pipe, such as `head`, may have had enough, but the files are still wanted.
        if error.errno not in _CLOSED_PIPE and stream is sys.stdout:
            raise unwritable(error) from error


def fail(message: object, status: int) -> NoReturn:
    """Exit with status 2 for a mistake, or with 1 if only some of the results could be made."""
    say(f"Error: {message}", sys.stderr)
    sys.exit(status)


def silence(stream: Any) -> None:
    """Send the rest nowhere, or Python would fail again as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def unwritable(error: OSError) -> MaihdaError:
    return MaihdaError(f"Cannot write the output: {error.strerror}. Free some space or send it elsewhere.")


def set_encodings() -> None:
    """A file or a pipe gets UTF-8, where Windows would choose a code page that lacks signs such as ≥."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A label may be beyond a terminal's own encoding.
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="replace")
