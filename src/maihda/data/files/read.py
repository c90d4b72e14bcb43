"""Reading the used columns of a file or a table. A new format is a Kind, a function and an entry of READERS."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from maihda.data.blame import without
from maihda.data.files import columnar, delimited, kinds, statistical, workbook
from maihda.data.files.frames import read_frame
from maihda.data.files.header import HEAD_ROWS
from maihda.data.files.question_rows import count_question_rows, skipped_note
from maihda.data.files.raw_table import RawTable, Request
from maihda.errors import MaihdaError
from maihda.runner import stage

READERS: dict[kinds.Kind, Callable[[Path, Request], RawTable]] = {
    kinds.TEXT: delimited.read_delimited,
    kinds.GZIP: delimited.read_gzipped,
    kinds.OLD_WORKBOOK: workbook.read_workbook,
    kinds.WORKBOOK: workbook.read_workbook,
    kinds.STATA: statistical.read_stata,
    kinds.SPSS: statistical.read_spss,
    kinds.SPSS_PORTABLE: statistical.read_spss_portable,
    kinds.SAS: statistical.read_sas,
    kinds.SAS_TRANSPORT: statistical.read_sas_transport,
    kinds.PARQUET: columnar.read_parquet,
    kinds.ARROW: columnar.read_arrow,
    kinds.ARROW_STREAM: columnar.read_arrow_stream,
}
_ENCODED = (kinds.TEXT, kinds.GZIP, kinds.STATA, kinds.SPSS, kinds.SAS, kinds.SAS_TRANSPORT)


def read(data: object, request: Request) -> RawTable:
    if isinstance(data, (str, os.PathLike)):
        table = _read_file(Path(data).expanduser(), request)
    elif isinstance(data, RawTable):  # read already, for several analyses
        columns = list(data.columns.values())
        table = replace(data, columns={name: columns[i] for name, i in request.locate(list(data.columns)).items()})
    else:
        _refuse_idle_options(request, None)
        table = _past_questions(read_frame(data, request), request)
    if not table.columns or not len(table):
        raise MaihdaError(f"{table.source or 'The table'} is empty: it has column names but no rows. Check its source.")
    return table


@stage("Reading the data")
def _read_file(path: Path, request: Request) -> RawTable:
    try:
        if path.is_dir():
            raise MaihdaError(f"{path} is a folder. Name the data file in it.")
        if not path.stat().st_size:
            raise MaihdaError(f"{path.name} is empty. Save or download it again.")
        kind = kinds.kind_of(path)
        _refuse_idle_options(request, kind)
        return _past_questions(replace(READERS[kind](path, request), source=path.name, path=path.resolve()), request)
    except FileNotFoundError:
        raise MaihdaError(f"There is no file {str(path)!r}. Check its name and folder.") from None
    except PermissionError as error:
        raise MaihdaError(f"{path} cannot be opened: {error.strerror}. If another program has it, close it.") from error
    except pl.exceptions.DuplicateError as error:
        raise MaihdaError(f"{path.name} has two columns of one name ({error}). Give each its own name.") from error
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise kinds.damaged(path, error) from error
    except OSError as error:
        if error.errno is None:  # how Polars reports some damage
            raise kinds.damaged(path, error) from error
        raise MaihdaError(f"{path} cannot be opened: {error.strerror}.") from error


def _past_questions(table: RawTable, request: Request) -> RawTable:
    """The table without the question text that another program read as its first rows, which made every column text.

    Text files and sheets lose theirs while they are read. Rows to predict for must each keep their place.
    """
    names = [name for name in table.columns if name in request.names or request.every]
    if table.line_of or not request.strict or not all(table.columns[name].is_text for name in names):
        return table
    heads = [[cell or "" for cell in table.columns[name].series.head(HEAD_ROWS).to_list()] for name in names]
    if not (count := count_question_rows(names, list(zip(*heads, strict=True)))):
        return table
    notes = (*table.notes, skipped_note(count, table.source or "the table"))
    return replace(table.take(np.arange(count, len(table))), notes=notes)


def _refuse_idle_options(request: Request, kind: kinds.Kind | None) -> None:
    if request.strict and request.encoding and kind not in _ENCODED:
        raise MaihdaError(
            "`encoding` has no effect on these data, whose text leaves no doubt. Remove it.",
            keyword="encoding",
            answers=[without("encoding")],
        )
    if request.strict and request.sheet is not None and kind not in (kinds.WORKBOOK, kinds.OLD_WORKBOOK):
        raise MaihdaError(
            "`sheet` is only for workbooks, and has no effect on these data. Remove it.",
            keyword="sheet",
            answers=[without("sheet")],
        )
