"""A result does not depend on what the user does to a table later, and saving it spares the files that it came from."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import maihda
from maihda.data.files.raw_table import Request
from maihda.data.files.read import read

KEYWORDS = {"outcome": "y", "strata": ["a", "b"], "covariates": ["x"], "weights": "w", "draws": 100}


def arrays():
    rng = np.random.default_rng(0)
    a, b = rng.integers(3, size=(2, 300))
    return {"a": a, "b": b, "x": rng.normal(size=300), "w": rng.uniform(1, 2, 300), "y": rng.normal(a * b)}


@pytest.mark.parametrize(
    "wrap",
    [
        dict,
        lambda columns: pd.DataFrame(columns, copy=False),
        lambda columns: pd.DataFrame({name: pd.array(values, copy=False) for name, values in columns.items()}),
        pa.table,
        pl.DataFrame,
        pl.LazyFrame,
    ],
)
def test_editing_the_arrays_under_a_table_changes_nothing_in_its_result(wrap):
    columns = arrays()
    result = maihda.fit(wrap(columns), **KEYWORDS)
    for values in columns.values():
        values[:150] = 1
    untouched = maihda.fit(arrays(), **KEYWORDS)
    for table in ("strata", "characteristics", "interactions"):
        assert_frame_equal(getattr(result, table)(), getattr(untouched, table)())


@pytest.mark.parametrize("dtype", ["float64", "Float64"])
def test_editing_a_pandas_frame_changes_nothing_in_its_result(dtype):
    frame = pd.DataFrame(arrays()).astype({"y": dtype}).copy()
    result = maihda.fit(frame, **KEYWORDS)
    for name in "xyw":
        frame.loc[:150, name] = 1.0
    assert_frame_equal(result.characteristics(), maihda.fit(arrays(), **KEYWORDS).characteristics())


def test_a_scanned_file_is_not_overwritten(tmp_path):
    path = tmp_path / "mine.csv"
    pl.DataFrame(arrays()).write_csv(path)
    content = path.read_bytes()
    result = maihda.fit(pl.scan_csv(path).filter(pl.col("x") < 2), **KEYWORDS)
    with pytest.raises(maihda.MaihdaError, match="it is the data file"):
        result.save(path)
    assert path.read_bytes() == content


def test_every_file_of_a_query_is_known(tmp_path):
    frame = pl.DataFrame(arrays()).with_row_index()
    for name in "abc":
        frame.write_csv(tmp_path / f"{name}.csv")
    frame.select("index", z="x").write_parquet(tmp_path / "more.parquet")
    frame.select("index", unused="x").write_csv(tmp_path / "unused.txt")
    query = pl.scan_csv(tmp_path / "*.csv").cast({"index": pl.UInt32}).map_batches(lambda batch: batch)
    query = query.join(pl.scan_parquet(tmp_path / "more.parquet"), on="index").join(frame.lazy(), on="index")
    query = query.join(pl.scan_csv(tmp_path / "unused.txt").cast({"index": pl.UInt32}), on="index", how="left")
    table = read(query, Request(("y", "z")))
    assert {table.path, *table.other_paths} == {path.resolve() for path in tmp_path.iterdir()}
