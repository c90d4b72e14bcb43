"""Excel and OpenDocument workbooks. The columns asked for show which sheet holds the table, and where it starts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from maihda.arrays import Ints
from maihda.data.cleaning import numerals
from maihda.data.cleaning.labels import GAPS, fold, listing
from maihda.data.files.header import HEAD_ROWS, filled, find_header
from maihda.data.files.kinds import damaged, locked
from maihda.data.files.question_rows import count_question_rows, skipped_note
from maihda.data.files.raw_table import RawColumn, RawTable, Request
from maihda.errors import Answer, MaihdaError, unknown

if TYPE_CHECKING:
    from fastexcel import ExcelReader

# How a number cell comes out as text. More than 15 digits are an identifier, which as a number would lose some.
_NUMBER = r"^-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?$"
_MARKED = r"^\s*[+−-]?[0-9.,'’\s]*[.,][0-9]+\s*$"


@dataclass(frozen=True)
class _Sheet:
    name: str
    cells: pl.DataFrame  # as text, from row 1: guessing a column's type would blank the cells that do not fit it
    header: int
    share_named: float
    is_visible: bool


def read_workbook(path: Path, request: Request) -> RawTable:
    import fastexcel

    try:
        book = fastexcel.read_excel(path)
        notes: list[str] = []
        return _read_sheet(book, _choose_sheet(book, path, request, notes), request, notes)
    except fastexcel.FastExcelError as error:
        if "password" in str(error).lower() or b"encrypted-package" in path.read_bytes():
            raise locked(path) from error
        raise damaged(path, error) from error


def _choose_sheet(book: "ExcelReader", path: Path, request: Request, notes: list[str]) -> _Sheet:
    names = book.sheet_names if request.sheet is None else [_sheet_name(book.sheet_names, request.sheet)]
    sheets = [sheet for name in names if (sheet := _load(book, name, request))]
    if not sheets:
        where = path.name if request.sheet is None else f"Sheet {names[0]!r} of {path.name}"
        raise MaihdaError(
            f"{where} is empty: it has no column names. Check its source.",
            keyword=None if request.sheet is None else "sheet",
        )
    best = max(sheets, key=lambda sheet: (sheet.share_named, sheet.is_visible, sheet.cells.height))
    rivals = [sheet.name for sheet in sheets if sheet.share_named == 1 and sheet.is_visible == best.is_visible]
    if len(rivals) > 1:
        raise MaihdaError(
            f"The sheets {listing(rivals)} of {path.name} all have these columns. Set `sheet` to one.",
            keyword="sheet",
            answers=[Answer(f"Read the sheet {name!r}", {"sheet": name}) for name in rivals],
        )
    if len(sheets) > 1:
        notes.append(f"Of the sheets {listing(names)}, {best.name!r} was read. To read another, set `sheet`.")
    return best


def _sheet_name(names: list[str], wanted: str | int) -> str:
    """Text is a name, or failing that a number. A number is a position, or failing that a name such as 2020."""
    by_name = [name for name in names if fold(name) == fold(str(wanted))]
    by_position = [name for position, name in enumerate(names, 1) if str(position) == str(wanted)]
    matches = by_name + by_position if isinstance(wanted, str) else by_position + by_name
    if not matches:
        raise unknown("sheet", wanted, names, keyword="sheet")
    return matches[0]


def _load(book: "ExcelReader", name: str, request: Request) -> _Sheet | None:
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    cells = sheet.to_polars()
    head = _texts(cells.head(HEAD_ROWS))
    if not any(map(filled, head)):
        return None
    return _Sheet(name, cells, *find_header(head, request), sheet.visible == "visible")


def _texts(cells: pl.DataFrame) -> list[list[str]]:
    return [[cell or "" for cell in row] for row in cells.rows()]


def _read_sheet(book: "ExcelReader", sheet: _Sheet, request: Request, notes: list[str]) -> RawTable:
    titles = [cell or "" for cell in sheet.cells.row(sheet.header)]
    positions = request.locate(titles)
    rows = _table_rows(sheet, filled(titles), notes)
    if count := count_question_rows(titles, _texts(sheet.cells[rows[:HEAD_ROWS]])):
        notes.append(skipped_note(count, f"sheet {sheet.name!r}"))
        rows = rows[count:]

    @cache
    def cells_as(dtype: Any) -> pl.DataFrame:
        return book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()

    def split(position: int) -> tuple[pl.Series, pl.Series]:
        return _split(sheet.cells.to_series(position)[rows], lambda dtype: cells_as(dtype).to_series(position)[rows])

    parts = {name: split(position) for name, position in positions.items()}
    typed = pl.concat([text.filter(text.str.contains(_MARKED)) for _, text in parts.values()]).str.strip_chars()
    marks = numerals.marks_in(typed) if len(typed) else ["."]
    return RawTable(
        {name: RawColumn(_join(*part, without_marks=len(typed) > 0)) for name, part in parts.items()},
        line_of=lambda row: int(rows[row]) + 1,
        lines_in=f"sheet {sheet.name!r}",
        likely_decimal=marks[0] if len(marks) == 1 else None,
        notes=tuple(notes),
    )


def _table_rows(sheet: _Sheet, width: int, notes: list[str]) -> Ints:
    """The rows below the header, but for blank ones and for remarks that a blank row sets apart at the end."""
    counts = sheet.cells.select(pl.sum_horizontal(pl.all().str.contains(r"\S"))).to_series().to_numpy()
    rows: Ints = np.flatnonzero(counts)
    rows = rows[rows > sheet.header]
    full = rows[counts[rows] > min(2, width // 2)]
    if len(full):
        blanks = full[-1] + np.flatnonzero(counts[full[-1] :] == 0)
        if len(blanks) and rows[-1] > blanks[0]:
            start = rows[rows > blanks[0]][0] + 1
            notes.append(f"The text below the table in sheet {sheet.name!r}, from line {start}, was ignored.")
            rows = rows[rows < blanks[0]]
    return rows


def _split(text: pl.Series, cells_as: Callable[[str], pl.Series]) -> tuple[pl.Series, pl.Series]:
    """A column's number cells, and its other cells."""
    is_number = text.str.contains(_NUMBER).fill_null(False)
    if (is_number & text.str.contains(numerals.AMBIGUOUS)).any():  # typed as text, 1.234 may be over a thousand
        is_number &= cells_as("boolean").is_not_null()  # which text never is
    if not is_number.any():
        return pl.Series(dtype=pl.Float64).extend_constant(None, len(text)), text
    return cells_as("float").set(~is_number, None), text.set(is_number, None)  # as text, numbers are rounded


def _join(numbers: pl.Series, text: pl.Series, *, without_marks: bool) -> pl.Series:
    """Numbers or dates if that is all there is, and else text, as from a CSV file."""
    words = text.filter(~text.str.strip_chars().is_in(list(GAPS)))
    if words.is_empty():
        return numbers
    if numbers.null_count() == len(numbers):
        clocked = text.str.replace("T", " ").str.replace(r"^[0-9-]{10}$", "$0 00:00:00")  # OpenDocument's spelling
        times = clocked.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
        if times.count() == len(words):
            return times.dt.date() if (times == times.dt.truncate("1d")).all() else times
    written = numbers.cast(pl.String).str.strip_suffix(".0")
    if without_marks:  # 1.25 as 125e-2, so that a number neither suggests the text's decimal mark nor depends on it
        whole, fraction = written.str.extract_groups(r"^(-?[0-9]+)\.([0-9]+)$").struct.unnest().get_columns()
        written = (whole + fraction + "e-" + fraction.str.len_bytes().cast(pl.String)).fill_null(written)
    return text.str.strip_suffix(" 00:00:00").fill_null(written)
