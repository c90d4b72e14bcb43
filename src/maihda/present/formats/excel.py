"""A sheet for each table. Numbers are unrounded, and formatted to look as they do in the report."""

import io
import math
import re
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl
import xlsxwriter

from maihda.errors import MaihdaError
from maihda.present.document import Column, Document, Style, Table
from maihda.present.formats import outline
from maihda.present.text.prose import sentences

_MOST_ROWS, _LONGEST_NAME = 1_048_576, 31  # Excel's limits
_WIDEST = 60  # characters
_LINE = 15.5  # points


def files(document: Document, path: Path) -> dict[Path, bytes]:
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as workbook:
        workbook.set_properties({"comments": document.software, "created": outline.NO_DATE})
        book = _Book(workbook)
        about, lines = workbook.add_worksheet("About"), list[tuple[str, str]]()
        for prefix, member in outline.members(document):
            lines += _about(member)
            for label, table in (*member.numbered_tables(), *member.numbered_tables(supplement=True)):
                # The prefix and the label alone make the name unique, and are never cut.
                name = re.sub(r"[^\w -]|_", " ", f"{prefix}{label} {table.name}")[:_LONGEST_NAME].strip()
                book.table(workbook.add_worksheet(name), label, table, member)
                lines.append((name, table.caption))
            lines.append(("", ""))
        about.set_column(0, 0, _LONGEST_NAME)
        about.set_column(1, 1, 2 * _WIDEST)
        about.fit_to_pages(1, 0)
        for row, (label, text) in enumerate(lines):
            about.set_row(row, _LINE * _lines(text, 2 * _WIDEST))
            book.text(about, row, 0, label, bold=True, valign="top")
            book.text(about, row, 1, text, text_wrap=True, valign="top")
    return {path: content.getvalue()}


def _about(document: Document) -> Iterator[tuple[str, str]]:
    yield "Title", document.title
    yield "Analysis", document.description
    yield from (("Warning", warning) for warning in document.warnings)
    yield from ((each.label, sentences(each.text, each.detail)) for each in document.findings)
    yield from (("Note", note) for note in outline.notes(document))


class _Book:
    def __init__(self, workbook: Any) -> None:
        self._workbook, self._formats = workbook, dict[tuple[Any, ...], Any]()

    def table(self, sheet: Any, label: str, table: Table, document: Document) -> None:
        """The caption in row 1, the headings in row 2, and the notes under the table."""
        own = table.note.replace("Brackets show", "The limits are of")
        notes = [note for note in (own, document.small_cells, document.title) if note]
        if len(table) + len(notes) + 3 > _MOST_ROWS:
            raise MaihdaError(f"{label} has {len(table):,} rows, more than Excel can hold. Save the results as .csv.")
        self.text(sheet, 0, 0, f"{label}. {table.caption}", bold=True)
        columns = [each for column in table.columns for each in _with_limits(column)]
        for place, column in enumerate(columns):
            align = "left" if column.style is None else "right"
            look = {"align": align, "indent": 1 if place > 0 and column.style is None else 0}
            self.text(sheet, 1, place, column.heading, bold=True, text_wrap=True, top=1, bottom=1, **look)
            sheet.set_column(place, place, _width(column))
            self._values(sheet, place, column, look)
        sheet.set_row(1, _LINE * max(_lines(each.heading, _width(each)) for each in columns))
        sheet.freeze_panes(2, 0)
        sheet.repeat_rows(1)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        across = max(len(columns), 5)
        room = sum(map(_width, columns)) + 8 * (across - len(columns))
        for row, note in enumerate(notes, len(table) + 3):
            sheet.merge_range(row, 0, row, across - 1, "", self._format())
            sheet.set_row(row, _LINE * _lines(note, room))
            self.text(sheet, row, 0, note, text_wrap=True, valign="top")

    def text(self, sheet: Any, row: int, column: int, text: str, **look: object) -> None:
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take this for its own markup
            sheet.write_rich_string(row, column, text[0], text[1], text[2:], self._format(**look))
        elif text:
            # The prefix keeps =1+1 text even after the cell has been edited.
            sheet.write_string(row, column, text, self._format(**look, quote_prefix=text[0] in "=+-@"))
        else:
            sheet.write_blank(row, column, None, self._format(**look))

    def _values(self, sheet: Any, place: int, column: Column, look: Mapping[str, object]) -> None:
        formats = {style: self._format(num_format=_number_format(style)) for style in set(column.styles) if style}
        for row, (value, style) in enumerate(zip(column.values, column.styles, strict=True), 2):
            if value is None:
                self.text(sheet, row, place, "" if column.missing == "–" else column.missing, **look)
            elif style is None or not math.isfinite(value):
                self.text(sheet, row, place, str(value), text_wrap=len(str(value)) > _WIDEST, **look)
            else:
                sheet.write_number(
                    row, place, value * style.factor / (100 if _is_percent(style) else 1), formats[style]
                )

    def _format(self, **look: object) -> Any:
        key = tuple(look.items())
        if key not in self._formats:
            self._formats[key] = self._workbook.add_format(look)
        return self._formats[key]


def _with_limits(column: Column) -> Iterator[Column]:
    yield column
    if column.limits and column.has_limits:
        for side, limits in zip(("lower", "upper"), column.limits, strict=True):
            shown = pl.select(pl.when(column.values.is_not_null()).then(limits)).to_series()
            yield Column(f"{column.heading}: {side} limit", shown, column.style)


def _is_percent(style: Style) -> bool:
    """Excel holds a percentage as a fraction, and multiplies it for display."""
    return style.suffix == "%"


def _number_format(style: Style) -> str:
    number = "#,##0" + ("." + "0" * style.decimals if style.decimals else "")
    number += style.suffix if _is_percent(style) or not style.suffix else f'"{style.suffix}"'
    if style.floor is not None:
        return f'[<{style.floor}]"<{style.floor}";{number}'
    if style.ceiling is not None:
        return f'[>{style.ceiling}]">{style.ceiling}";{number}'
    return f"+{number};-{number};{number}" if style.signed else number


def _lines(text: str, characters: int) -> int:
    """Spreadsheets do not reliably fit a row's height to wrapped text themselves."""
    return len(textwrap.wrap(text, characters - 2)) or 1


def _width(column: Column) -> int:
    shown = column.values.cast(pl.String).str.len_chars() if column.style is None else _digits(column)
    longest = [*shown.drop_nulls().top_k(1), *map(len, column.heading.split()), len(column.heading) // 2, 8]
    return int(min(max(longest) + 4, _WIDEST))


def _digits(column: Column) -> pl.Series:
    """An upper bound: Excel shows #### for a number that does not fit."""
    largest = column.values.filter(column.values.is_finite()).abs().top_k(1)
    return pl.Series(
        [len(style.text(value)) for style in set(column.styles) if style for value in largest], dtype=pl.Int64
    )
