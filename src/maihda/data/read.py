"""Reading the used columns of a file or a table. A new format is one function and one entry of READERS."""

import json
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import polars as pl

from maihda.data.delimited import read_delimited
from maihda.data.frames import read_frame, read_query
from maihda.data.labels import fold, listing
from maihda.data.table import RawColumn, Request, Table
from maihda.errors import MaihdaError


def read(data: object, request: Request) -> Table:
    if isinstance(data, (str, os.PathLike)):
        table = _read_file(Path(data).expanduser(), request)
    else:
        _refuse_encoding(request)
        table = read_frame(data, request)
    if not len(table):
        raise MaihdaError(f"{table.source or 'The table'} is empty: it has column names but no rows. Check its source.")
    return table


def _read_file(path: Path, request: Request) -> Table:
    try:
        if path.is_dir():
            raise MaihdaError(f"{path} is a folder. Name the data file in it.")
        if not path.stat().st_size:
            raise MaihdaError(f"{path.name} is empty. Save or download it again.")
        reader = READERS.get(path.suffix.lower())
        if reader is None:
            raise MaihdaError(f"{path.name} is of a type that cannot be read. Save it as one of {', '.join(READERS)}.")
        return replace(reader(path, request), source=path.name)
    except FileNotFoundError:
        raise MaihdaError(f"There is no file {str(path)!r}. Check its name and folder.") from None
    except OSError as error:
        raise MaihdaError(f"{path} cannot be opened: {error.strerror or error}.") from error
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise _damaged(path, error) from error


def _damaged(path: Path, error: BaseException) -> MaihdaError:
    cause = str(error).partition("\n")[0]
    return MaihdaError(
        f"{path.name} is cut off, damaged or not a {path.suffix} file ({cause}). Save or download it again."
    )


def _refuse_encoding(request: Request) -> None:
    if request.encoding and request.strict:
        raise MaihdaError("`encoding` is only for text and Stata files, and has no effect on these data. Remove it.")


def _read_parquet(path: Path, request: Request) -> Table:
    _refuse_encoding(request)
    table = read_query(pl.scan_parquet(path, glob=False, hive_partitioning=False), request)
    # Polars keeps the order of its own Enums, but cannot read the order that pandas saved.
    saved = json.loads(pl.read_parquet_metadata(path).get("pandas", "{}")).get("columns", ())
    ordered = {fold(str(column["name"])) for column in saved if (column.get("metadata") or {}).get("ordered")}
    lost = [name for name, raw in table.columns.items() if fold(name) in ordered and not raw.series.dtype.is_numeric()]
    note = (
        f"The order of the categories of {listing(lost)} cannot be read from {path.name}, so they are sorted by label. "
        "To keep it, pass the table from pandas.read_parquet."
    )
    return replace(table, notes=(note,)) if lost else table


def _read_stata(path: Path, request: Request) -> Table:
    import pyreadstat

    try:
        _, about = pyreadstat.read_dta(path, metadataonly=True, output_format="dict", encoding=request.encoding)
        stored = {name: about.column_names[i] for name, i in request.locate(about.column_names).items()}
        frame, about = pyreadstat.read_dta(
            path, usecols=list(stored.values()), output_format="polars", encoding=request.encoding
        )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise _damaged(path, error) from error
    except UnicodeDecodeError as error:
        raise MaihdaError(f"The text in {path.name} cannot be decoded. Set `encoding`, such as cp1252.") from error
    columns = {}
    for name, title in stored.items():
        series = frame[title]
        if about.readstat_variable_types[title] == "float" and series.dtype.is_float():
            series = series.cast(pl.Float32)  # as stored, so that 1.3 equals a cut point or a code of 1.3
        labels = about.variable_value_labels.get(title, {})
        labels = {code: text for code, text in labels.items() if not isinstance(code, str)}
        columns[name] = RawColumn(series, labels, label=about.column_names_to_labels.get(title) or None)
    return Table(columns)


READERS: dict[str, Callable[[Path, Request], Table]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".tab": read_delimited,
    ".txt": read_delimited,
    ".parquet": _read_parquet,
    ".pq": _read_parquet,
    ".dta": _read_stata,
}
