"""Tables in memory: Polars, pandas, Arrow, and plain dicts and lists. Neither pandas nor pyarrow is imported."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from maihda.arrays import Ints
from maihda.data.table import RawColumn, Request, Table, collect
from maihda.errors import MaihdaError


def read_frame(data: Any, request: Request) -> Table:
    if isinstance(data, pl.DataFrame):
        return Table({name: RawColumn.of(data.to_series(i)) for name, i in request.locate(data.columns).items()})
    if isinstance(data, pl.LazyFrame):
        return read_query(data, request)
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        positions = request.locate([str(title) for title in data.columns])
        return Table({name: _from_pandas(data.iloc[:, i]) for name, i in positions.items()})
    if hasattr(data, "column_names") and hasattr(data, "num_rows"):
        return Table({name: _from_arrow(data.column(i)) for name, i in request.locate(data.column_names).items()})
    if hasattr(data, "__arrow_c_stream__") and not hasattr(data, "dtype"):
        return read_frame(pl.DataFrame(data), request)
    if isinstance(data, (list, tuple)) and data and all(isinstance(row, Mapping) for row in data):
        data = {title: [row.get(title) for row in data] for title in dict.fromkeys(k for row in data for k in row)}
    if isinstance(data, Mapping) and data:
        return _from_dict(data, request)
    raise MaihdaError(
        f"The data must be a file's path or a Polars, pandas or Arrow table, but this {type(data).__name__} is not."
    )


def read_query(query: pl.LazyFrame, request: Request) -> Table:
    positions = request.locate(query.collect_schema().names())
    return collect(query.select([pl.nth(i).alias(name) for name, i in positions.items()]), request)


def _from_pandas(column: Any) -> RawColumn:
    dtype = column.dtype
    if dtype.name == "category":
        return _from_codes(column.array.codes, dtype.categories.tolist(), ordered=bool(dtype.ordered))
    if dtype.name == "datetime64[s]":  # a resolution that Polars lacks
        return _from_pandas(column.astype("datetime64[ms]"))
    if dtype.kind in "iufbM" and isinstance(dtype, np.dtype) and dtype.itemsize <= 8:
        return RawColumn(pl.Series(column.to_numpy().astype(dtype.newbyteorder("="), copy=False)))
    if dtype.kind in "iufb":  # a nullable type
        numbers = pl.Series(column.to_numpy(dtype="float64", na_value=np.nan), nan_to_null=True)
        return RawColumn(numbers.cast(pl.Boolean) if dtype.kind == "b" else numbers)
    try:
        codes, distinct = column.factorize()
    except TypeError:
        raise MaihdaError(f"Column {column.name!r} holds lists or the like. Convert it to numbers or text.") from None
    return RawColumn(_gather(codes, distinct.tolist()), is_literal=True)


def _from_arrow(column: Any) -> RawColumn:
    if not hasattr(column.type, "ordered"):
        return RawColumn.of(pl.Series(column))
    whole = column.combine_chunks() if hasattr(column, "combine_chunks") else column  # with one dictionary
    codes = pl.Series(whole.indices).cast(pl.Int64).fill_null(-1).to_numpy()
    return _from_codes(codes, whole.dictionary.to_pylist(), ordered=column.type.ordered)


def _from_codes(codes: Ints, categories: list[Any], *, ordered: bool) -> RawColumn:
    texts = [str(category) for category in categories]
    is_default_order = texts == sorted(texts)  # what a conversion leaves, which has 10-14 before 5-9
    declared = ordered or not is_default_order
    return RawColumn(_gather(codes, categories), {}, True, declared=declared, ordered=ordered, is_literal=True)


def _gather(codes: Ints, values: Sequence[Any]) -> pl.Series:
    """An Enum of the values as text, where the code -1 is null."""
    texts = ["" if value is None else str(value) for value in values]
    return pl.Series([*texts, None], dtype=pl.Enum(list(dict.fromkeys(texts)))).gather(codes)


def _from_dict(data: Mapping[Any, Any], request: Request) -> Table:
    values = list(data.values())
    cells = {name: values[i] for name, i in request.locate([str(title) for title in data]).items()}
    lists = {name: list(v) for name, v in cells.items() if isinstance(v, Iterable) and not isinstance(v, str)}
    lengths = {len(column) for column in lists.values()}
    if len(lengths) > 1:
        sizes = ", ".join(f"{name!r} has {len(column)}" for name, column in lists.items())
        raise MaihdaError(f"The columns differ in length ({sizes}). Give each the same number of values, or just one.")
    length = lengths.pop() if lengths else 1
    columns = {name: lists[name] if name in lists else [value] * length for name, value in cells.items()}
    return Table({name: RawColumn.of(_from_cells(column)) for name, column in columns.items()})


def _from_cells(cells: list[Any]) -> pl.Series:
    if all(isinstance(cell, Real) and not isinstance(cell, bool) for cell in cells):
        return pl.Series(np.array(cells))
    return pl.Series([None if _is_null(cell) else str(cell) for cell in cells], dtype=pl.String)


def _is_null(cell: object) -> bool:
    """Whether a cell is the missing value of Python, NumPy or pandas, as opposed to text that is spelled like one."""
    return not isinstance(cell, str) and str(cell) in ("None", "nan", "NaN", "<NA>", "NaT")
