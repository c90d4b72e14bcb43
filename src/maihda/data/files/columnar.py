"""Parquet and Arrow files."""

import json
from dataclasses import replace
from pathlib import Path

import polars as pl

from maihda.data.frames import read_frame, read_query
from maihda.data.labels import fold, listing
from maihda.data.table import Request, Table


def read_parquet(path: Path, request: Request) -> Table:
    table = read_query(pl.scan_parquet(path, glob=False, hive_partitioning=False), request)
    # Polars keeps the order of its own Enums, but cannot read the order that pandas saved.
    saved = json.loads(pl.read_parquet_metadata(path).get("pandas", "{}")).get("columns", ())
    ordered = {fold(str(column["name"])) for column in saved if (column.get("metadata") or {}).get("ordered")}
    lost = [name for name, raw in table.columns.items() if fold(name) in ordered and not raw.series.dtype.is_numeric()]
    return _noting_lost_order(table, lost, path, "pandas.read_parquet")


def read_arrow(path: Path, request: Request) -> Table:
    return _from_arrow(read_query(pl.scan_ipc(path, glob=False, hive_partitioning=False), request), path)


def read_arrow_stream(path: Path, request: Request) -> Table:
    return _from_arrow(read_frame(pl.read_ipc_stream(path), request), path)


def _from_arrow(table: Table, path: Path) -> Table:
    lost = [name for name, raw in table.columns.items() if raw.is_categorical and not raw.declared]
    return _noting_lost_order(table, lost, path, "pyarrow or pandas")


def _noting_lost_order(table: Table, lost: list[str], path: Path, reader: str) -> Table:
    note = (
        f"The order of the categories of {listing(lost)} cannot be read from {path.name}, so they are sorted by label. "
        f"To keep it, pass the table from {reader}."
    )
    return replace(table, notes=(note,)) if lost else table
