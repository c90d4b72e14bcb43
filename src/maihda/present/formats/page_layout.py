"""Fits a table to A4 pages, for Word and LaTeX. Lengths are in points, for Times at SIZE."""

import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from maihda.present.document import Column, Table
from maihda.present.formats.outline import printable

SIZE, PADDING, MARGIN = 9, 3, 48.2
PAGE = (595.3, 841.9)
UPRIGHT, SIDEWAYS = (side - 2 * MARGIN for side in PAGE)
SHORT = 30  # rows, of a table that is kept on one page
_INDENT = 6
_LONG_TEXT, _WRAPPED_TEXT, _LONGEST_WORD = 260, 75, 130


@dataclass(frozen=True)
class SetColumn:
    heading: str
    cells: list[tuple[str, str]]  # value and interval
    align: str  # "left", "center" or "right"
    indent: int  # keeps text clear of the numbers at its left
    least: float  # with text wrapped, and intervals under their estimates
    natural: float


@dataclass(frozen=True)
class SetTable:
    """A table, or those of its columns that fit across one page."""

    columns: list[SetColumn]
    widths: list[float]  # with the padding
    sideways: bool

    def rows(self) -> list[tuple[str, ...]]:
        """If any of a column's intervals must go under its estimate then all do, after a line break."""
        joints = [" " if width >= each.natural else "\n" for each, width in zip(self.columns, self.widths, strict=True)]
        texts = [
            [f"{value}{joint}{limits}" if limits else value for value, limits in each.cells]
            for each, joint in zip(self.columns, joints, strict=True)
        ]
        return list(zip(*texts, strict=True))


def panels(table: Table) -> list[SetTable]:
    """The table upright if that reads well, else sideways, else in panels that each repeat the rows' labels."""
    before = (None, *table.columns)
    columns = [
        _set(each, last is not None and last.style is not None)
        for last, each in zip(before, table.columns, strict=False)
    ]
    upright = sum(each.natural if table.supplement and each.align != "left" else each.least for each in columns)
    if upright <= UPRIGHT:
        return [_fitted(columns, sideways=False)]
    labels: list[SetColumn] = []
    for each in columns[:-1]:
        if labels and each.align != "left":
            break
        labels.append(each)
    groups: list[list[SetColumn]] = [[]]
    for each in columns[len(labels) :]:
        if groups[-1] and sum(other.least for other in (*labels, *groups[-1], each)) > SIDEWAYS:
            groups.append([])
        groups[-1].append(each)
    return [_fitted([*labels, *group], sideways=True) for group in groups]


def _fitted(columns: list[SetColumn], sideways: bool) -> SetTable:
    room, widths = SIDEWAYS if sideways else UPRIGHT, [each.least for each in columns]
    numeric = [place for place, each in enumerate(columns) if each.align != "left"]
    if sum(widths) + sum(columns[place].natural - widths[place] for place in numeric) <= room:
        widths = [each.least if each.align == "left" else each.natural for each in columns]
    wants = [each.natural - each.least if each.align == "left" else 0 for each in columns]
    granted = min(1, max(0, room - sum(widths)) / (sum(wants) or 1))
    widths = [width + granted * want for width, want in zip(widths, wants, strict=True)]
    stretch = min(room / sum(widths), 1.6)  # a small table's rows are hard to follow across a whole page
    return SetTable(columns, [width * stretch for width in widths], sideways)


def _set(column: Column, follows_number: bool) -> SetColumn:
    heading = printable(column.heading)
    if column.style is None:
        cells = [(printable(value), "") for value, _ in column.cells()]
        texts = {value for value, _ in cells}
        natural = min(max(map(_width, texts), default=0), _LONG_TEXT)
        least = max([min(natural, _WRAPPED_TEXT), *map(_longest_word, texts)])
    else:
        cells = [(value.replace("-", "−"), limits.replace("-", "−")) for value, limits in column.cells()]
        natural = max((_width(f"{value} {limits}".strip()) for value, limits in cells), default=0)
        least = max((_width(part) for cell in cells for part in cell), default=0)
    bold = 1.1 * max(_longest_word(heading), min(_width(heading) / 2.5, _WRAPPED_TEXT))
    align = "left" if column.style is None else "center" if column.has_limits else "right"
    indent = _INDENT if follows_number and align == "left" else 0
    around = 2 * PADDING + indent
    return SetColumn(heading, cells, align, indent, max(least, bold) + around, max(natural, least, bold) + around)


def _longest_word(text: str) -> float:
    return min(max(map(_width, text.split()), default=0), _LONGEST_WORD)


def _width(text: str) -> float:
    return SIZE * sum(map(_ems, text)) + 2


@lru_cache(maxsize=4096)
def _ems(character: str) -> float:
    """A character's rough width, which is never much too narrow."""
    if character in " .,:;()[]/-'ijltfrI":
        return 0.32
    if character in "mwMW%@—" or unicodedata.east_asian_width(character) in "WF":
        return 1.0
    return 0.73 if character.isupper() else 0.5 if character.isalnum() and character.isascii() else 0.6
