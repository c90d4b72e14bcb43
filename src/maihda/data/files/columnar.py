"""Parquet and Arrow files. Polars streams their cells, but only pyarrow can read the order of their categories."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from maihda.data.cleaning.labels import fold, listing
from maihda.data.files.frames import categories_column, has_foreign_categories, read_frame, read_query
from maihda.data.files.kinds import damaged
from maihda.data.files.raw_table import RawTable, Request
from maihda.spec import MAX_CATEGORIES


def read_parquet(path: Path, request: Request) -> RawTable:
    query = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    table = read_query(query, request)
    columns, titles = dict(table.columns), query.collect_schema().names()
    saved = json.loads(pl.read_parquet_metadata(path).get("pandas", "{}")).get("columns", ())
    ordered = {fold(str(column["name"])) for column in saved if (column.get("metadata") or {}).get("ordered")}
    # fastparquet saves categories as plain text, and says only there that they had an order.
    lost = [name for name, raw in columns.items() if fold(name) in ordered and raw.series.dtype == pl.String]
    for name, position in request.locate(titles).items():
        series = columns[name].series
        if not isinstance(series.dtype, pl.Categorical) or series.n_unique() > MAX_CATEGORIES:  # or identifiers
            continue
        field, categories = _saved_categories(path, titles[position])
        if not has_foreign_categories(field):
            continue
        if set(series.drop_nulls().unique()) <= set(categories):
            columns[name] = categories_column(series.cast(pl.Enum(categories)), ordered=field.type.ordered)
        else:
            lost.append(name)
    note = f"The order of the categories of {listing(lost)} is not in {path.name}, so they are sorted by label."
    return replace(table, columns=columns, notes=(note,) if lost else ())


def read_arrow(path: Path, request: Request) -> RawTable:
    import pyarrow.ipc

    with _opened(path) as file:
        schema = pyarrow.ipc.open_file(file).schema
        positions = request.locate(schema.names)
        if not any(has_foreign_categories(schema.field(i)) for i in positions.values()):
            return read_query(pl.scan_ipc(path, glob=False, hive_partitioning=False), request)
        # Polars also refuses the missing categories that pandas saves in this format.
        options = pyarrow.ipc.IpcReadOptions(included_fields=sorted(positions.values()))
        used = pyarrow.ipc.open_file(file, options=options).read_all()
    return read_frame(used.rename_columns(sorted(positions, key=positions.__getitem__)), Request(tuple(positions)))


def read_arrow_stream(path: Path, request: Request) -> RawTable:
    import pyarrow.ipc

    with _opened(path) as file:
        return read_frame(pyarrow.ipc.open_stream(file).read_all(), request)


def _saved_categories(path: Path, title: str) -> tuple[Any, list[str]]:
    """A column's Arrow field and its categories. Each group of rows lists them, so one row of each is enough."""
    import pyarrow.parquet

    categories: dict[str, None] = {}
    with _opened(path) as source:
        file = pyarrow.parquet.ParquetFile(source)
        position = [column.path for column in file.schema].index(title)
        for group in range(file.num_row_groups):
            stored = file.metadata.row_group(group)
            # Without a stored dictionary, pyarrow would make one up in the order of the rows.
            if stored.num_rows and stored.column(position).has_dictionary_page:
                row = next(file.iter_batches(1, [group], [title]))
                categories |= dict.fromkeys(row.column(0).dictionary.to_pylist())
        return file.schema_arrow.field(title), list(categories)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import pyarrow

    try:
        with pyarrow.OSFile(str(path)) as file:
            yield file
    except (pyarrow.ArrowInvalid, pyarrow.ArrowNotImplementedError) as error:
        raise damaged(path, error) from error
