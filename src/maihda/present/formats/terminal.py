"""The one-screen summary, as plain text."""

import re
import shutil
import textwrap
from collections.abc import Iterable

from rich.cells import cell_len

from maihda.present.document import Document, Table

_WIDEST = 110


def written(document: Document, *, notes: bool = True) -> str:
    findings = [finding for finding in document.findings if finding.in_summary]
    margin = max((len(finding.label) for finding in findings), default=0) + 2
    blocks = [
        [wrap(document.title), wrap(document.description)],
        [wrap(warning, "WARNING: ") for warning in document.warnings],
        [wrap(finding.text, finding.label.ljust(margin)) for finding in findings],
        *([table(each.short or each)] for each in document.tables if each.in_summary),
        [wrap(document.small_cells)] if document.small_cells else [],
        note_lines(document.notes) if notes else [],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def table(content: Table) -> str:
    return "\n".join([f"{content.caption}:", *_grid(content)])


def note_lines(notes: Iterable[str]) -> list[str]:
    return [wrap(note, "Note: ") for note in notes]


def _printable(text: str) -> str:
    """A label's control characters would move the cursor or colour the screen."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def wrap(text: str, lead: str = "") -> str:
    width = min(_WIDEST, max(40, shutil.get_terminal_size((_WIDEST, 0)).columns))
    wrapper = textwrap.TextWrapper(width, lead, " " * len(lead), break_long_words=False, break_on_hyphens=False)
    return wrapper.fill(_printable(text))


def _grid(table: Table) -> list[str]:
    columns = []
    for column in table.columns:
        values, limits = zip(*column.cells(), strict=True)
        columns.append(_align([column.heading, *values], right=column.style is not None))
        if column.has_limits:
            columns.append(_align(["", *limits], right=False))
    return ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]


def _align(cells: list[str], *, right: bool) -> list[str]:
    cells = [_printable(cell) for cell in cells]
    width = max(map(cell_len, cells))
    padding = [" " * (width - cell_len(cell)) for cell in cells]
    return [space + cell if right else cell + space for space, cell in zip(padding, cells, strict=True)]
