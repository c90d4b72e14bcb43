"""Stata, SPSS and SAS files, with their labels. Values that the file declares missing are gaps."""

import mmap
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from maihda.data.cleaning.labels import key, listing, natural_order
from maihda.data.files import undeclared
from maihda.data.files.kinds import damaged
from maihda.data.files.raw_table import RawColumn, RawTable, Request
from maihda.data.files.text import guess_note, wrong_encoding
from maihda.errors import MaihdaError
from maihda.runner.together import finished

# pyreadstat knows only the commonest display formats, and leaves other dates as counts of days or seconds.
_DATE = (
    r"%-?t?d.*|(?:[AEJS]?DATE|MOYR|QYR|WKYR|MMDDYY|DDMMYY|YYMMDD|MONYY|YYMON|(?:WORD|WEEK)DAT|\w+8601DA)[A-Z]?\d*\.?"
)
# SAS shows part of a date with these. In SPSS, MONTH is only a number from 1 to 12.
_SAS_DATE = (
    r"(?:YEAR|QTRR?|MONTH|MONNAME|WEEK[UVW]|WEEKDAY|DOWNAME|DAY|JULDAY|JULIAN|(?:YYQR?|YYMM|MMYY)[CDNPS]?"
    r"|NLDATE[LMSW]?|NLDATE(?:MD|MN|WN|Y[MQRW])|EURDF(?:D[DEN]|DWN|M[NY]|WDX|WKX))\d*\.?"
)
_DATETIME = r"%-?t[cC].*|(?:DATETIME|DATEAMPM|YMDHMS|\w+8601DT|DT(?:YEAR|MONYY|YYQC|WKDATX)|NLDATM)[\d.]*"
_STATA_IN_UTF8 = re.compile(rb"<stata_dta><header><release>(?!117)")  # from Stata 14 on
_CARD = 80  # a transport file is a whole number of these, in bytes


class _UndecodableError(MaihdaError):
    """ReadStat met a byte that the file's encoding does not allow."""


@dataclass(frozen=True)
class _Column:
    """A column as ReadStat gives it."""

    cells: pl.Series
    value_labels: Mapping[Any, str]
    label: str
    style: str  # its display format
    is_converted: bool  # the cells are text in the encoding asked for: Stata's strL is always read as UTF-8


def read_stata(path: Path, request: Request) -> RawTable:
    with _mapped(path) as content:
        if content[:1] == b"<" and b"</stata_dta>" not in content[-_CARD:]:
            raise damaged(path, "its end is missing")
        is_declared = bool(_STATA_IN_UTF8.match(content[:_CARD]))
    table, used = _read("read_dta", path, request, is_declared=is_declared)
    # Labels come last, and files from before Stata 13 have no mark at their end.
    if absent := [title for title in used.variable_to_label if title not in used.variable_value_labels]:
        note = f"The value labels of {listing(absent)} are not in {path.name}. Check that the file is not cut off."
        return replace(table, notes=(*table.notes, note))
    return table


def read_spss(path: Path, request: Request) -> RawTable:
    return _read("read_sav", path, request)[0]


def read_spss_portable(path: Path, request: Request) -> RawTable:
    with _mapped(path) as content:
        if not content[-_CARD:].rstrip(b"\r\n \x1a").endswith(b"Z"):
            raise damaged(path, "its end is missing")
    return _read("read_por", path, request)[0]


def read_sas(path: Path, request: Request) -> RawTable:
    """SAS keeps value labels apart from the data, in a catalogue."""
    catalogues = [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")]
    catalogue = next(filter(Path.is_file, catalogues), None)
    if catalogue is None:
        return _read("read_sas7bdat", path, request)[0]
    try:
        formats = _read_catalogue(catalogue, request.encoding)
        note = f"Value labels were looked up in {catalogue.name}."
    except (MaihdaError, OSError):  # ReadStat cannot read the catalogues of every system
        formats, note = {}, f"{catalogue.name} cannot be read, so categories are shown by their codes."
    table = _read("read_sas7bdat", path, request, formats)[0]
    return replace(table, notes=(*table.notes, note))


def read_sas_transport(path: Path, request: Request) -> RawTable:
    """The format has no count of rows, so only a broken last row shows a cut."""
    with _mapped(path) as content:
        first_row = content.find(b"HEADER RECORD*******OBS") + _CARD
        if content.find(b"HEADER RECORD*******MEMB", first_row) >= 0:
            raise MaihdaError(f"{path.name} holds several data sets. Save the one to analyse in a file of its own.")
        table = _read("read_xport", path, request)[0]
        about = _call("read_xport", path, encoding=undeclared.AS_BYTES, metadataonly=True, output_format="dict")[1]
        spare = (len(content) - first_row) % sum(about.variable_storage_width.values())
        if len(content) % _CARD or spare >= _CARD or content[len(content) - spare :].strip(b" \0"):
            raise damaged(path, f"it ends within row {len(table) + 1}")
    return table


@contextmanager
def _mapped(path: Path) -> Iterator[mmap.mmap]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        yield content


def _call(function: str, path: Path, **options: Any) -> Any:
    import pyreadstat

    try:
        # Given a path, pyreadstat holds the interpreter to the end. This way Ctrl-C closes the file, which stops it.
        with ThreadPoolExecutor(1) as pool, path.open("rb", buffering=2**16) as file:
            return finished(pool.submit(getattr(pyreadstat, function), file, **options)).result()
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeDecodeError) as error:
        if isinstance(error, UnicodeDecodeError) or re.search("encoding|character set", str(error)):
            raise _UndecodableError(f"The text in {path.name} cannot be decoded. Save it again as UTF-8.") from error
        raise damaged(path, error) from error


def _read_catalogue(path: Path, encoding: str | None) -> dict[str, dict[Any, str]]:
    """The labels of each format."""
    call = partial(_call, "read_sas7bcat", path, output_format="dict")
    if not encoding:
        with suppress(_UndecodableError):
            return {_format_name(name): labels for name, labels in call()[1].value_labels.items()}
    formats = call(encoding=undeclared.AS_BYTES)[1].value_labels
    encoding = encoding or undeclared.encoding_of(text for labels in formats.values() for text in labels.values())
    return {_format_name(name): _decoded_labels(labels, encoding) for name, labels in formats.items()}


def _read(
    function: str, path: Path, request: Request, formats: Mapping[str, Any] | None = None, *, is_declared: bool = True
) -> tuple[RawTable, Any]:
    """The table, and pyreadstat's description of its columns. `is_declared` says that the file names its encoding."""
    notes: list[str] = []
    found = None
    if function == "read_por":  # which takes no other encoding
        found = _read_columns(function, path, request)
    elif is_declared and not request.encoding:
        with suppress(_UndecodableError):
            found = _read_columns(function, path, request)
    if found is None:
        as_bytes, used = _read_columns(function, path, request, encoding=undeclared.AS_BYTES)
        found = _decode(as_bytes, path, request.encoding, notes), used
    columns = {
        name: replace(
            _labelled(column.cells, column.value_labels or (formats or {}).get(_format_name(column.style), {})),
            label=column.label or None,
        )
        for name, column in found[0].items()
    }
    return RawTable(columns, notes=tuple(notes)), found[1]


def _read_columns(function: str, path: Path, request: Request, **options: str) -> tuple[dict[str, _Column], Any]:
    call: Callable[..., Any] = partial(_call, function, path, **options)
    about = call(metadataonly=True, output_format="dict")[1]
    header = about.column_names
    if "encoding" in options:
        encoding = request.encoding or undeclared.encoding_of(header)
        header = [undeclared.decoded(title, encoding) for title in header]
    titles = {name: about.column_names[i] for name, i in request.locate(header).items()}
    shown = {about.original_variable_types.get(title) or "" for title in titles.values()}
    dates = f"{_DATE}|{_SAS_DATE}" if function in ("read_sas7bdat", "read_xport") else _DATE
    frame, used = call(
        usecols=list(titles.values()),
        output_format="polars",
        extra_date_formats=[style for style in shown if re.fullmatch(dates, style)],
        extra_datetime_formats=[style for style in shown if re.fullmatch(_DATETIME, style)],
    )
    columns = {}
    for name, title in titles.items():
        cells = frame[title]
        if used.readstat_variable_types[title] == "float" and cells.dtype.is_float():
            cells = cells.cast(pl.Float32)  # as stored, so that 1.3 equals a cut point or a code of 1.3
        is_long_text = function == "read_dta" and used.variable_storage_width[title] == 0
        columns[name] = _Column(
            cells,
            used.variable_value_labels.get(title) or {},
            used.column_names_to_labels.get(title) or "",
            used.original_variable_types.get(title) or "",
            is_converted=cells.dtype == pl.String and not is_long_text,
        )
    return columns, used


def _decode(columns: dict[str, _Column], path: Path, given: str | None, notes: list[str]) -> dict[str, _Column]:
    """Columns that were read byte for byte, with their text in the `given` encoding or else the likely one."""
    cells = {name: undeclared.beyond_ascii(column.cells) for name, column in columns.items() if column.is_converted}
    texts = [text for distinct in cells.values() for text in distinct]
    for column in columns.values():
        texts += [column.label, *column.value_labels.values()]
    encoding = given or undeclared.encoding_of(texts)
    is_valid = all(undeclared.is_valid(text, encoding) for text in texts)
    if given and not is_valid:
        raise wrong_encoding(path.name, given)
    if not given and (encoding != "utf-8" or not is_valid):
        notes.append(guess_note(path.name, encoding))
    decoded = {}
    for name, column in columns.items():
        spellings = {text: undeclared.decoded(text, encoding) for text in cells.get(name, ())}
        decoded[name] = replace(
            column,
            cells=column.cells.replace(spellings) if spellings else column.cells,
            value_labels=_decoded_labels(column.value_labels, encoding),
            label=undeclared.decoded(column.label, encoding),
        )
    return decoded


def _decoded_labels(labels: Mapping[Any, str], encoding: str) -> dict[Any, str]:
    return {
        undeclared.decoded(code, encoding) if isinstance(code, str) else code: undeclared.decoded(text, encoding)
        for code, text in labels.items()
    }


def _format_name(style: str) -> str:
    return style.upper().rstrip(".0123456789")


def _labelled(series: pl.Series, labels: Mapping[Any, str]) -> RawColumn:
    if series.dtype != pl.String or not labels:  # among numbers, a code in text is a missing value such as .a
        numbered = {code: text for code, text in labels.items() if not isinstance(code, str)}
        return RawColumn(series, numbered, is_literal=True)
    texts = {code: labels.get(code) or code for code in sorted(series.drop_nulls().unique(), key=natural_order)}
    uses = Counter(map(key, texts.values()))  # different codes stay different categories
    texts = {
        code: f"{text} ({code})" if uses[key(text)] > 1 and code in labels else text for code, text in texts.items()
    }
    return RawColumn(
        series.replace(texts).cast(pl.Enum(list(texts.values()))),
        is_categorical=True,
        declared=True,
        is_literal=True,
        text_codes={text: code for code, text in texts.items() if code in labels},
    )
