"""Tables in memory: Polars, pandas, Arrow, and plain dicts and lists. Neither pandas nor pyarrow is imported."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from maihda.arrays import Ints
from maihda.data.files.raw_table import RawColumn, RawTable, Request, collect
from maihda.errors import MaihdaError

_EXACT = 2**53  # beyond this a float cannot hold every whole number, so an identifier would lose digits


def read_frame(data: Any, request: Request) -> RawTable:
    if isinstance(data, pl.DataFrame):
        return RawTable({name: _from_polars(data.to_series(i)) for name, i in request.locate(data.columns).items()})
    if isinstance(data, pl.LazyFrame):
        table, paths = read_query(data, request), _scanned_files(data)
        columns = {name: _from_polars(raw.series) for name, raw in table.columns.items()}
        return replace(table, columns=columns, path=paths[0] if paths else None, other_paths=tuple(paths[1:]))
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        positions = request.locate([str(title) for title in data.columns])
        return RawTable({name: _from_pandas(data.iloc[:, i]) for name, i in positions.items()})
    if hasattr(data, "column_names") and hasattr(data, "num_rows"):
        positions = request.locate(data.column_names)
        return RawTable({name: _from_arrow(data.column(i), data.schema.field(i)) for name, i in positions.items()})
    if hasattr(data, "__arrow_c_stream__") and not hasattr(data, "dtype"):
        return read_frame(pl.DataFrame(data), request)
    if isinstance(data, (list, tuple)) and data and all(isinstance(row, Mapping) for row in data):
        data = {title: [row.get(title) for row in data] for title in dict.fromkeys(k for row in data for k in row)}
    if isinstance(data, Mapping) and data:
        return _from_dict(data, request)
    raise MaihdaError(
        f"The data must be a file's path or a Polars, pandas or Arrow table, but this {type(data).__name__} is not."
    )


def read_query(query: pl.LazyFrame, request: Request) -> RawTable:
    schema = query.collect_schema()
    dtypes = schema.dtypes()
    cells = [
        (pl.nth(i).ext.storage() if _is_wrapped(dtypes[i]) else pl.nth(i)).alias(name)
        for name, i in request.locate(schema.names()).items()
    ]
    return collect(query.select(cells), request)


def has_foreign_categories(field: Any) -> bool:
    """Whether an Arrow field is a factor of R, pandas or Arrow. Polars marks its own."""
    is_from_polars = any(key.startswith((b"_PL_ENUM", b"_PL_CATEGORICAL")) for key in field.metadata or {})
    return hasattr(field.type, "ordered") and not is_from_polars


def categories_column(series: pl.Series, *, ordered: bool) -> RawColumn:
    """The column for an Enum that has another program's categories, in that program's order."""
    assert isinstance(series.dtype, pl.Enum)
    texts = series.dtype.categories.to_list()
    is_default_order = texts == sorted(texts)  # what a conversion leaves, which has 10-14 before 5-9
    return RawColumn(series, {}, True, declared=ordered or not is_default_order, ordered=ordered, is_literal=True)


def _scanned_files(query: pl.LazyFrame) -> list[Path]:
    """The files that a query reads. Its printed plan names only the first of a pattern's, so the plan is walked."""
    plan = query._ldf.visit()  # the interface that Polars gives to other engines
    paths: list[Path] = []
    nodes = [plan.get_node()]
    while nodes:
        plan.set_node(nodes.pop())
        if inputs := plan.get_inputs():
            nodes += inputs
            continue
        with contextlib.suppress(NotImplementedError):  # a source that is not a file
            scanned = getattr(plan.view_current_node(), "paths", ())
            paths += [Path(str(path).removeprefix("file://")).resolve() for path in scanned]
    return list(dict.fromkeys(paths))


def _is_wrapped(dtype: pl.DataType) -> bool:
    """Whether a type only adds a name to plain values, as R's labelled columns do. The periods of pandas do more."""
    return isinstance(dtype, pl.BaseExtension) and not dtype.ext_name().startswith("pandas.")


def _from_polars(series: pl.Series) -> RawColumn:
    """Numbers are copied, since they may be a view of a NumPy array that the user goes on to edit."""
    if _is_wrapped(series.dtype):
        series = series.ext.storage()
    if series.dtype.is_numeric():
        series = pl.concat([series[:1], series[1:]], rechunk=True)
    return RawColumn.of(series)


def _from_pandas(column: Any) -> RawColumn:
    dtype = column.dtype
    if dtype.name == "category":
        return categories_column(_gather(column.array.codes, dtype.categories.tolist()), ordered=bool(dtype.ordered))
    if dtype.name == "datetime64[s]":  # a resolution that Polars lacks
        return _from_pandas(column.astype("datetime64[ms]"))
    if dtype.kind in "iufbM" and isinstance(dtype, np.dtype) and dtype.itemsize <= 8:
        return RawColumn(pl.Series(column.to_numpy().astype(dtype.newbyteorder("="), copy=True)))
    if dtype.kind in "iufb":  # a nullable type
        stored = getattr(dtype, "numpy_dtype", np.dtype("float64"))  # any other would change digits
        numbers = pl.Series(column.to_numpy(dtype=stored, na_value=stored.type(0), copy=True))
        return RawColumn(numbers.set(pl.Series(column.isna().to_numpy(dtype=bool)), None))
    try:
        codes, distinct = column.factorize()
    except TypeError:
        raise MaihdaError(
            f"Column {column.name!r} holds lists or the like. Convert it to numbers or text.", column=str(column.name)
        ) from None
    return RawColumn(_gather(codes, distinct.tolist()), is_literal=True)


def _from_arrow(column: Any, field: Any) -> RawColumn:
    if any(key.startswith(b"_PL_ENUM") for key in field.metadata or {}):
        return replace(_from_dictionary(column), declared=True, ordered=True)
    if has_foreign_categories(field):
        return _from_dictionary(column)
    return _from_polars(pl.Series(column))


def _from_dictionary(column: Any) -> RawColumn:
    whole = column.combine_chunks() if hasattr(column, "combine_chunks") else column  # with one dictionary
    codes = pl.Series(whole.indices).cast(pl.Int64).fill_null(-1).to_numpy()
    return categories_column(_gather(codes, whole.dictionary.to_pylist()), ordered=column.type.ordered)


def _gather(codes: Ints, values: Sequence[Any]) -> pl.Series:
    """An Enum of the values as text, where the code -1 is null."""
    texts = ["" if value is None else str(value) for value in values]
    return pl.Series([*texts, None], dtype=pl.Enum(list(dict.fromkeys(texts)))).gather(codes)


def _from_dict(data: Mapping[Any, Any], request: Request) -> RawTable:
    values = list(data.values())
    cells = {name: values[i] for name, i in request.locate([str(title) for title in data]).items()}
    lists = {name: list(v) for name, v in cells.items() if isinstance(v, Iterable) and not isinstance(v, str)}
    lengths = {len(column) for column in lists.values()}
    if len(lengths) > 1:
        sizes = ", ".join(f"{name!r} has {len(column)}" for name, column in lists.items())
        raise MaihdaError(f"The columns differ in length ({sizes}). Give each the same number of values, or just one.")
    length = lengths.pop() if lengths else 1
    columns = {name: lists[name] if name in lists else [value] * length for name, value in cells.items()}
    return RawTable({name: RawColumn.of(_from_cells(column)) for name, column in columns.items()})


def _from_cells(cells: list[Any]) -> pl.Series:
    if all(isinstance(cell, Real) and not isinstance(cell, bool) for cell in cells):
        numbers = np.array(cells)
        if numbers.dtype.kind in "iu" or not (abs(numbers) > _EXACT).any():
            return pl.Series(numbers)
    return pl.Series([None if _is_null(cell) else str(cell) for cell in cells], dtype=pl.String)


def _is_null(cell: object) -> bool:
    """Whether a cell is the missing value of Python, NumPy or pandas, as opposed to text that is spelled like one."""
    return not isinstance(cell, str) and str(cell) in ("None", "nan", "NaN", "<NA>", "NaT")
