"""CSV and its relatives, as people save them. The columns asked for show where the header is and what separates it."""

import contextlib
import csv
import io
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from pathlib import Path

import polars as pl

from maihda.data.cleaning import numerals
from maihda.data.cleaning.labels import listing
from maihda.data.files import quoted
from maihda.data.files.header import HEAD_ROWS, filled, find_header
from maihda.data.files.question_rows import count_question_rows, skipped_note
from maihda.data.files.raw_table import RawColumn, RawTable, Request, collect
from maihda.data.files.regular import count_if_regular
from maihda.data.files.text import Text, decode, unpack
from maihda.errors import MaihdaError

_SEPARATORS = ",;\t|"
_LINE_BREAK = re.compile(r"\r\n?|\n")


@dataclass(frozen=True)
class _Header:
    separator: str
    names: list[str]
    last_line: int
    following: list[list[str]]  # the next rows
    ends: list[int]  # and the last line of each
    share_named: float

    def merit(self) -> tuple[float, bool, int, int]:
        """Where names do not decide, the right separator splits the most rows."""
        width = filled(self.names)
        return self.share_named, width > 1, sum(len(row) >= width for row in self.following), width


def read_delimited(path: Path, request: Request) -> RawTable:
    return _read(Text(path.name, path), request)


def read_gzipped(path: Path, request: Request) -> RawTable:
    return _read(unpack(path), request)


def _read(text: Text, request: Request) -> RawTable:
    notes: list[str] = []
    text = decode(text, request.encoding, notes)
    header = _past_questions(_find_header(text, request), text.name, notes)
    positions = request.locate(header.names)
    width = len(header.names)
    if width - 1 in positions.values() and not text.ends_with_newline():
        notes.append(f"The last line of {text.name} has no line ending. Check that its last value is not cut off.")

    table, lines = _read_cells(text, header, positions, request, notes)
    table = _keeping_quoted_words(table, text, header, positions, request, notes)

    def line_of(row: int) -> int:
        return lines[row] if lines else next(islice(text.records(header.separator, header.last_line), row, None))[0]

    marks = numerals.marks_in(pl.Series([cell.strip() for row in header.following for cell in row], dtype=pl.String))
    likely = marks[0] if len(marks) == 1 else "." if header.separator == "," else None
    return replace(table, line_of=line_of, likely_decimal=likely, notes=tuple(notes))


def _read_cells(
    text: Text, header: _Header, positions: dict[str, int], request: Request, notes: list[str]
) -> tuple[RawTable, list[int] | None]:
    """The used columns as plain text, and each row's line if the file is irregular."""
    table, lines = _read_if_regular(text, header, positions, request), None
    if table is None:
        content, lines = _rewrite(text, header, list(positions.values()), notes)
        table = collect(_scan(content, ",", 0, len(positions), {name: i for i, name in enumerate(positions)}), request)
    return replace(table, columns={name: RawColumn(raw.series) for name, raw in table.columns.items()}), lines


def _keeping_quoted_words(
    table: RawTable, text: Text, header: _Header, positions: dict[str, int], request: Request, notes: list[str]
) -> RawTable:
    """The table read again, if need be, so that a quoted NA is a value and a bare one a gap."""
    words = quoted.quoted_gap_words(text, [raw.series for raw in table.columns.values()])
    if not words:
        return table
    marked = quoted.marked(text, words)
    head = [cells for _, cells in islice(marked.records(header.separator, header.last_line), HEAD_ROWS)]
    if quoted.quotes_its_gaps(pl.Series(cells, dtype=pl.String) for cells in zip_longest(*head)):
        return table
    again = _read_cells(marked, header, positions, request, [])[0]
    if quoted.quotes_its_gaps(raw.series for raw in again.columns.values()):
        return table
    columns = {name: quoted.unmarked(raw) for name, raw in again.columns.items()}
    if literal := [name for name, raw in columns.items() if raw.is_literal]:
        notes.append(
            f"In {listing(literal)}, NA or a like word is in quotation marks, so it was read as a value. "
            "If it stands for a missing value, list it in `missing`."
        )
    return replace(again, columns=columns)


def _read_if_regular(text: Text, header: _Header, positions: dict[str, int], request: Request) -> RawTable | None:
    """The file is checked on another core while Polars reads it."""
    layout = header.separator, header.last_line, len(header.names)
    query = _scan(text.content, *layout, positions)
    with ThreadPoolExecutor(1) as pool:
        counting = pool.submit(count_if_regular, text, *layout)
        try:
            table = collect(query, request)
        except pl.exceptions.PolarsError:  # reading it line by line finds the cause
            return None
    if not (rows := counting.result()):
        return None
    return table if table.rows_in_source() == rows else collect(query.head(rows), request)  # blank lines at the end


def _find_header(text: Text, request: Request) -> _Header:
    headers = []
    for separator in _SEPARATORS:
        if header := _header_under(separator, text, request):
            if header.share_named == 1:
                return header
            headers.append(header)
    if not headers:
        raise MaihdaError(f"{text.name} is empty: it has no column names. Save or download it again.")
    best = max(headers, key=_Header.merit)
    spaced = _header_under(" ", text, request)  # spaces also split titles and labels, so they are the last resort
    if spaced and not best.share_named and spaced.merit()[:3] > best.merit()[:3]:
        is_even = all(len(row) == len(spaced.names) for row in spaced.following if row)
        return spaced if is_even or spaced.share_named == 1 else best
    return best


def _header_under(separator: str, text: Text, request: Request) -> _Header | None:
    lines, rows = [], []
    with contextlib.suppress(MaihdaError):  # an open quote is reported later, if this is the right separator
        for line, cells in islice(text.records(separator), HEAD_ROWS):
            lines.append(line)
            rows.append(cells)
    if not any(map(filled, rows)):
        return None
    i, share_named = find_header(rows, request)
    ends = [line + len(_LINE_BREAK.findall(",".join(row))) for line, row in zip(lines, rows, strict=True)]
    return _Header(separator, rows[i], ends[i], rows[i + 1 :], ends[i + 1 :], share_named)


def _past_questions(header: _Header, source: str, notes: list[str]) -> _Header:
    """The header, extended over any rows of question text."""
    positions = [i for i, row in enumerate(header.following) if filled(row)]
    count = count_question_rows(header.names, [header.following[i] for i in positions])
    if not count:
        return header
    notes.append(skipped_note(count, source))
    last = positions[count - 1]
    return replace(
        header, last_line=header.ends[last], following=header.following[last + 1 :], ends=header.ends[last + 1 :]
    )


def _rewrite(text: Text, header: _Header, used: list[int], notes: list[str]) -> tuple[bytes, list[int]]:
    """The used cells of an irregular file as regular CSV, with each row's line. Ragged rows are refused."""
    width = len(header.names)
    named = max(i for i, name in enumerate(header.names) if name.strip()) + 1
    output = io.StringIO()
    lines: list[int] = []
    writer = csv.writer(output, quoting=csv.QUOTE_ALL)
    remark, after_blank, row_width = None, False, 0
    for line, cells in text.records(header.separator, header.last_line):
        if not "".join(cells).strip():
            after_blank = True
            continue
        if len(cells) < named and lines and (remark or after_blank or (len(cells) == 1 and text.ends_with_newline())):
            remark = remark or (line, len(cells))
            continue
        if remark:
            raise _ragged(text, *remark, width)
        # Spare empty cells are harmless only if all rows have them: otherwise they may be a shifted row's last.
        row_width = row_width or len(cells)
        if len(cells) < named or "".join(cells[width:]).strip() or len(cells) > max(width, row_width):
            raise _ragged(text, line, len(cells), width)
        writer.writerow([cells[i] for i in used])
        lines.append(line)
        after_blank = False
    if remark:
        notes.append(f"The text below the table in {text.name}, from line {remark[0]}, was ignored.")
    return output.getvalue().encode(), lines


def _ragged(text: Text, line: int, cells: int, width: int) -> MaihdaError:
    remedy = (
        "The file may be cut off: correct that line, or save the file again."
        if cells < width
        else "Put quotation marks around values that contain the separator, and name every column, row numbers too."
    )
    noun = "value" if cells == 1 else "values"
    return MaihdaError(f"Line {line} of {text.name} has {cells} {noun}, but the header has {width}. {remedy}")


def _scan(content: Path | bytes, separator: str, skip: int, width: int, positions: dict[str, int]) -> pl.LazyFrame:
    """Every cell is read as text, so that no type is guessed from the first rows."""
    query = pl.scan_csv(
        content,
        has_header=False,
        separator=separator,
        skip_lines=skip,
        schema={str(i): pl.String for i in range(width)},
        raise_if_empty=False,
        glob=False,
    )
    return query.select([pl.col(str(i)).alias(name) for name, i in positions.items()])
