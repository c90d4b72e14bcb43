"""CSV and its relatives, as people save them. The columns asked for show where the header is and what separates it."""

import contextlib
import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from maihda.data import numerals
from maihda.data.labels import fold
from maihda.data.table import Request, Table, collect
from maihda.errors import MaihdaError

_SEPARATORS = ",;\t|"
_HEAD_ROWS = 100  # the header is among these
_BLOCK = 2**18  # bytes checked at a time, few enough to stay in the processor's cache
_QUOTE, _NEWLINE, _RETURN = b'"\n\r'
# Left to itself, the detector takes a few Western accents for one of many rarer code pages.
_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "cp1251", "cp932", "gb18030", "cp949", "cp950"]
_END = "\0end"  # a line that follows the file's last, and is swallowed if a quote is still open


@dataclass(frozen=True)
class _Text:
    """A text file in UTF-8: on disk, or in memory if it had to be decoded."""

    name: str
    content: Path | bytes

    def open(self) -> BinaryIO:
        return self.content.open("rb") if isinstance(self.content, Path) else io.BytesIO(self.content)

    def records(self, separator: str, skip: int = 0) -> Iterator[tuple[int, list[str]]]:
        """Each record after the first `skip` lines, with the line that it starts on."""
        with io.TextIOWrapper(self.open(), "utf-8-sig", newline="") as lines:
            reader = csv.reader(_then_end(islice(lines, skip, None)), delimiter=separator, skipinitialspace=True)
            line = skip + 1
            try:
                for cells in reader:
                    if cells == [_END]:
                        return
                    if cells and cells[-1].endswith(_END):
                        raise csv.Error
                    yield line, cells
                    line = skip + reader.line_num + 1
            except csv.Error:
                raise MaihdaError(
                    f"{self.name} has a quotation mark in line {line} that is never closed. "
                    "The file may be cut off: correct that line, or save the file again."
                ) from None


@dataclass(frozen=True)
class _Header:
    separator: str
    names: list[str]
    last_line: int
    following: list[str]  # the cells of the next rows


def read_delimited(path: Path, request: Request) -> Table:
    notes: list[str] = []
    text = _decode(path, request.encoding, notes)
    header = _find_header(text, request)
    positions = request.locate(header.names)
    width = len(header.names)
    if width - 1 in positions.values() and not _ends_with_newline(text):
        notes.append(f"The last line of {text.name} has no line ending. Check that its last value is not cut off.")

    if regular_rows := _count_if_regular(text, header):
        query = _scan(text.content, header.separator, header.last_line, width, positions).head(regular_rows)
        lines = None
    else:
        content, lines = _rewrite(text, header, list(positions.values()), notes)
        query = _scan(content, ",", 0, len(positions), {name: i for i, name in enumerate(positions)})

    def line_of(row: int) -> int:
        return lines[row] if lines else next(islice(text.records(header.separator, header.last_line), row, None))[0]

    marks = numerals.marks_in(pl.Series(header.following, dtype=pl.String).str.strip_chars())
    likely = marks[0] if len(marks) == 1 else "." if header.separator == "," else None
    return replace(collect(query, request), line_of=line_of, likely_decimal=likely, notes=tuple(notes))


def _then_end(lines: Iterator[str]) -> Iterator[str]:
    yield from lines
    yield _END


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    """The rest of a file in pieces that end with a line."""
    while block := file.read(_BLOCK):
        yield block + file.readline()


def _decode(path: Path, encoding: str | None, notes: list[str]) -> _Text:
    if encoding:
        try:
            return _Text(path.name, path.read_bytes().decode(encoding).encode())
        except UnicodeError:
            raise MaihdaError(f"{path.name} is not in {encoding}. Correct `encoding`, or leave it out.") from None
    if _is_utf8(path):  # and so can be streamed
        return _Text(path.name, path)
    import charset_normalizer

    match = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS).best()
    if match is None:
        raise MaihdaError(f"{path.name} does not look like text. Save it again as CSV, or set `encoding`.")
    if not match.encoding.startswith("utf"):
        notes.append(f"{path.name} was read as {match.encoding} text. If letters look wrong, set `encoding`.")
    return _Text(path.name, str(match).encode())


def _is_utf8(path: Path) -> bool:
    with path.open("rb") as file:
        if b"\0" in file.peek(4)[:4]:  # UTF-16 or UTF-32
            return False
        try:
            for block in _blocks(file):
                if not block.isascii():
                    block.decode()
        except UnicodeDecodeError:
            return False
    return True


def _find_header(text: _Text, request: Request) -> _Header:
    """The row that has most of the wanted names; failing any, the first of the widest."""
    wanted = {fold(name) for name in request.names}
    best, best_score = None, (0, 0)
    for separator in _SEPARATORS:
        records: list[tuple[int, list[str]]] = []
        with contextlib.suppress(MaihdaError):  # an open quote is reported later, if this is the right separator
            for record in islice(text.records(separator), _HEAD_ROWS):
                records.append(record)
        for i, (line, cells) in enumerate(records):
            score = (len(wanted.intersection(map(fold, cells))), sum(bool(cell.strip()) for cell in cells))
            if score > best_score:
                last_line = line + sum(cell.count("\n") for cell in cells)
                following = [cell for _, row in records[i + 1 :] for cell in row]
                best, best_score = _Header(separator, cells, last_line, following), score
            if best and wanted and score[0] == len(wanted):
                return best
    if best is None:
        raise MaihdaError(f"{text.name} is empty: it has no column names. Save or download it again.")
    return best


def _ends_with_newline(text: _Text) -> bool:
    with text.open() as file:
        file.seek(-1, io.SEEK_END)
        return file.read() in b"\r\n"


def _count_if_regular(text: _Text, header: _Header) -> int:
    """The number of rows if all are as wide as the header and none is blank, else 0. Polars checks neither."""
    with text.open() as file:
        if any(b"\r" in line.rstrip(b"\r\n") for line in islice(file, header.last_line)):
            return 0
        total, held = 0, b""
        blocks = _blocks(file)
        for block in blocks:
            lines = held + block
            if not lines.endswith(b"\n") or lines.endswith((b"\n\n", b"\n\r\n")):
                if any(rest.strip(b"\r\n") for rest in blocks):
                    return 0
                lines = lines.rstrip(b"\r\n") + b"\n"  # blank lines at the very end are harmless
            rows = _count_block(lines, ord(header.separator), len(header.names))
            if rows == 0 or len(held) > 8 * _BLOCK:
                return 0
            total, held = (total, lines) if rows is None else (total + rows, b"")
        return 0 if held else total


def _count_block(block: bytes, separator: int, width: int) -> int | None:
    """The number of rows in some whole lines if they are regular, 0 if not, or None if they end inside quotes."""
    octets = np.frombuffer(block, np.uint8)
    is_separator, is_end = octets == separator, octets == _NEWLINE
    if _RETURN in block and ((octets[:-1] == _RETURN) & ~is_end[1:]).any():  # a line ending that Polars lacks
        return 0
    if _QUOTE in block:
        quotes = np.flatnonzero(octets == _QUOTE)
        if len(quotes) % 2:
            return None
        may_adjoin = np.zeros(256, bool)
        may_adjoin[[separator, _QUOTE, _NEWLINE, _RETURN]] = True
        quotes[1::2] += 1  # now the limits of the quoted stretches
        neighbours = np.concatenate([quotes[::2] - 1, quotes[1::2]])
        if not may_adjoin.take(octets.take(neighbours)).all():
            return 0
        stretches = np.diff(quotes, prepend=0, append=len(octets))
        is_outside = (np.arange(len(stretches)) & 1 == 0).repeat(stretches)
        is_separator &= is_outside
        is_end &= is_outside
    ends = np.flatnonzero(is_end)
    starts = np.concatenate([[0], ends[:-1] + 1])
    counts = np.add.reduceat(is_separator.view(np.uint8), starts, dtype=np.uint8 if width < 256 else np.int32)
    is_blank = ends - starts - (octets.take(ends - 1) == _RETURN) < width
    total = np.count_nonzero(is_separator)  # shows a count that wrapped around
    is_regular = total == len(ends) * (width - 1) and (counts == width - 1).all() and not is_blank.any()
    return len(ends) if is_regular else 0


def _rewrite(text: _Text, header: _Header, used: list[int], notes: list[str]) -> tuple[bytes, list[int]]:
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
        if len(cells) < named and lines and (remark or after_blank or (len(cells) == 1 and _ends_with_newline(text))):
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


def _ragged(text: _Text, line: int, cells: int, width: int) -> MaihdaError:
    remedy = (
        "The file may be cut off: correct that line, or save the file again."
        if cells < width
        else "Put quotation marks around values that contain the separator, or save the file again."
    )
    return MaihdaError(
        f"Line {line} of {text.name} has {cells} value{'s' * (cells != 1)}, but the header has {width}. {remedy}"
    )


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
