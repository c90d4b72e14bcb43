"""Results go to standard output, and everything else to standard error."""

import os
import sys
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from maihda.present.document import Document


def deliver(document: "Document", out: Sequence[Path]) -> None:
    from maihda.present import terminal
    from maihda.present.save import save_document
    from maihda.runner import show_progress

    say(terminal.written(document, notes=False), sys.stdout)
    for line in terminal.note_lines(document.notes):
        say(line, sys.stderr)
    if out:
        with show_progress():
            say_written(save_document(document, *out))


def say_written(paths: Collection[Path]) -> None:
    if paths:
        say(f"Wrote {', '.join(map(str, paths))}.", sys.stderr)


def say(text: str, stream: Any) -> None:
    try:
        print(text, file=stream, flush=True)
    except BrokenPipeError:  # the reader, such as `head`, has had enough, but the files are still wanted
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
