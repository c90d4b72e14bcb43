"""Stata, SPSS and SAS files, with their labels. Values that the file declares missing are gaps."""

import mmap
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from maihda.data.files.kinds import damaged
from maihda.data.labels import key, listing, natural_order
from maihda.data.table import RawColumn, Request, Table
from maihda.errors import MaihdaError
from maihda.runner.together import finished

# pyreadstat knows only the commonest display formats, and leaves other dates as counts of days or seconds.
_DATE = (
    r"%-?t?d.*|(?:[AEJS]?DATE|MOYR|QYR|WKYR|MMDDYY|DDMMYY|YYMMDD|MONYY|YYMON|(?:WORD|WEEK)DAT|\w+8601DA)[A-Z]?\d*\.?"
)
_DATETIME = r"%-?t[cC].*|(?:DATETIME|DATEAMPM|YMDHMS|\w+8601DT)[\d.]*"
_CARD = 80  # a transport file is a whole number of these, in bytes


def read_stata(path: Path, request: Request) -> Table:
    with _mapped(path) as content:
        if content[:1] == b"<" and b"</stata_dta>" not in content[-_CARD:]:
            raise damaged(path, "its end is missing")
    table, used = _read("read_dta", path, request)
    # Labels come last, and files from before Stata 13 have no mark at their end.
    if absent := [title for title in used.variable_to_label if title not in used.variable_value_labels]:
        note = f"The value labels of {listing(absent)} are not in {path.name}. Check that the file is not cut off."
        return replace(table, notes=(note,))
    return table


def read_spss(path: Path, request: Request) -> Table:
    return _read("read_sav", path, request)[0]


def read_spss_portable(path: Path, request: Request) -> Table:
    with _mapped(path) as content:
        if not content[-_CARD:].rstrip(b"\r\n \x1a").endswith(b"Z"):
            raise damaged(path, "its end is missing")
    return _read("read_por", path, request)[0]


def read_sas(path: Path, request: Request) -> Table:
    """SAS keeps value labels apart from the data, in a catalogue."""
    catalogues = [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")]
    catalogue = next(filter(Path.is_file, catalogues), None)
    if catalogue is None:
        return _read("read_sas7bdat", path, request)[0]
    formats = _call("read_sas7bcat", catalogue, request, output_format="dict")[1].value_labels
    table = _read("read_sas7bdat", path, request, {_format_name(name): formats[name] for name in formats})[0]
    return replace(table, notes=(f"Value labels were looked up in {catalogue.name}.",))


def read_sas_transport(path: Path, request: Request) -> Table:
    """The format has no count of rows, so only a broken last row shows a cut."""
    with _mapped(path) as content:
        first_row = content.find(b"HEADER RECORD*******OBS") + _CARD
        if content.find(b"HEADER RECORD*******MEMB", first_row) >= 0:
            raise MaihdaError(f"{path.name} holds several data sets. Save the one to analyse in a file of its own.")
        table = _read("read_xport", path, request)[0]
        about = _call("read_xport", path, request, metadataonly=True, output_format="dict")[1]
        spare = (len(content) - first_row) % sum(about.variable_storage_width.values())
        if len(content) % _CARD or spare >= _CARD or content[len(content) - spare :].strip(b" \0"):
            raise damaged(path, f"it ends within row {len(table) + 1}")
    return table


@contextmanager
def _mapped(path: Path) -> Iterator[mmap.mmap]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        yield content


def _call(function: str, path: Path, request: Request, **options: Any) -> Any:
    import pyreadstat

    if request.encoding and function != "read_por":
        options["encoding"] = request.encoding
    try:
        # Given a path, pyreadstat holds the interpreter to the end. This way Ctrl-C closes the file, which stops it.
        with ThreadPoolExecutor(1) as pool, path.open("rb", buffering=2**16) as file:
            return finished(pool.submit(getattr(pyreadstat, function), file, **options)).result()
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeDecodeError) as error:
        if isinstance(error, UnicodeDecodeError) or re.search("encoding|character set", str(error)):
            raise MaihdaError(f"The text in {path.name} cannot be decoded. Set `encoding`, such as cp1252.") from error
        raise damaged(path, error) from error


def _read(function: str, path: Path, request: Request, formats: Mapping[str, Any] | None = None) -> tuple[Table, Any]:
    """The table, and pyreadstat's description of its columns."""
    call: Callable[..., Any] = partial(_call, function, path, request)
    about = call(metadataonly=True, output_format="dict")[1]
    titles = {name: about.column_names[i] for name, i in request.locate(about.column_names).items()}
    shown = {about.original_variable_types.get(title) or "" for title in titles.values()}
    frame, used = call(
        usecols=list(titles.values()),
        output_format="polars",
        extra_date_formats=[style for style in shown if re.fullmatch(_DATE, style)],
        extra_datetime_formats=[style for style in shown if re.fullmatch(_DATETIME, style)],
    )
    columns = {}
    for name, title in titles.items():
        series = frame[title]
        if used.readstat_variable_types[title] == "float" and series.dtype.is_float():
            series = series.cast(pl.Float32)  # as stored, so that 1.3 equals a cut point or a code of 1.3
        style = _format_name(used.original_variable_types.get(title) or "")
        labels = used.variable_value_labels.get(title) or (formats or {}).get(style, {})
        columns[name] = replace(_labelled(series, labels), label=used.column_names_to_labels.get(title) or None)
    return Table(columns), used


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
