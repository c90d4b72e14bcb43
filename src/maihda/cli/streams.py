"""Results go to standard output, and everything else to standard error."""

import os
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from maihda.present.document import Document


@contextmanager
def working(label: str) -> Iterator[None]:
    """One bar for the whole, since many short steps can add up to a long wait. Nothing may be printed meanwhile."""
    from maihda.runner import show_progress, stage

    with show_progress(), stage(label):
        yield


def deliver(document: "Document", out: Sequence[Path]) -> None:
    from maihda.present import terminal
    from maihda.present.save import save_document

    say(terminal.written(document, notes=False), sys.stdout)
    for line in terminal.note_lines(document.notes):
        say(line, sys.stderr)
    if out:
        with working("Saving"):
            written = save_document(document, *out)
        say_written(written)


def say_written(paths: Collection[Path]) -> None:
    if paths:
        say(f"Wrote {', '.join(map(str, paths))}.", sys.stderr)


def say(text: str, stream: Any) -> None:
    try:
        print(text, file=stream, flush=True)
    except BrokenPipeError:  # the reader, such as `head`, has had enough, but the files are still wanted
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
