"""NA is a value where the source has another way to write a gap, and a gap where it has none."""

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

from maihda.data.files import raw_table
from maihda.data.files.raw_table import Request
from maihda.data.files.read import read

FRAME = pl.DataFrame({"region": ["NA", "EU", None, "N/A"] * 5, "sex": ["F", "M", "M", None] * 5, "y": range(20)})


def columns_of(source, names=("region", "sex", "y")):
    return read(source, Request(names)).columns


def saved(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    return tmp_path / "a.csv"


def as_r_writes(frame):
    def cell(value):
        return "NA" if value is None else f'"{value}"' if isinstance(value, str) else str(value)

    return "".join(",".join(map(cell, row)) + "\n" for row in [frame.columns, *frame.rows()])


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame,
        lambda frame: frame.lazy(),
        lambda frame: frame.to_arrow(),
        lambda frame: frame.to_pandas(),
        lambda frame: frame.to_pandas().astype({"region": "category"}),
        lambda frame: frame.to_dicts(),
        lambda frame: {"region": ["NA", "EU", np.nan, "N/A", "NA", "EU", pd.NA, "N/A"]},
    ],
)
def test_text_in_memory_is_literal(convert):
    region = columns_of(convert(FRAME), ("region",))["region"]
    assert region.is_literal
    assert region.series.to_list()[:8] == FRAME["region"].to_list()[:8]


@pytest.mark.parametrize("suffix", ["dta", "sav", "sas7bdat", "xport", "parquet", "ipc"])
def test_text_in_a_typed_file_is_literal(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    if suffix in ("parquet", "ipc"):
        getattr(FRAME, f"write_{suffix}")(path)
    else:
        getattr(pyreadstat, f"write_{suffix}")(FRAME.to_pandas(), path)
    assert columns_of(path)["region"].is_literal


def test_a_workbook_and_unquoted_text_are_not_literal(tmp_path):
    FRAME.write_excel(tmp_path / "a.xlsx")
    for path in (tmp_path / "a.xlsx", saved(tmp_path, FRAME.write_csv())):
        assert not any(column.is_literal for column in columns_of(path).values())


@pytest.mark.parametrize("footer", ["", "\nSource: a survey\n"])
def test_a_quoted_na_is_a_value_and_a_bare_one_beside_it_a_gap(tmp_path, footer):
    columns = columns_of(saved(tmp_path, as_r_writes(FRAME) + footer))
    assert [column.is_literal for column in columns.values()] == [True, False, False]
    assert columns["region"].series.to_list() == FRAME["region"].to_list()


def test_a_quoted_and_a_bare_na_stay_apart_when_rows_are_collapsed(tmp_path, monkeypatch):
    monkeypatch.setattr(raw_table, "PROBE_ROWS", 10)
    collapsed = read(saved(tmp_path, as_r_writes(FRAME)), Request(("region",), collapse=True))
    assert collapsed.columns["region"].series.to_list() == ["NA", "EU", None, "N/A"]
    assert collapsed.repeats.tolist() == [5] * 4


def test_na_quoted_within_a_cell_changes_nothing(tmp_path):
    frame = FRAME.with_columns(pl.col("region").replace({"EU": 'not "NA"', "N/A": '"NA"'}))
    region = columns_of(saved(tmp_path, frame.write_csv()))["region"]
    assert (region.is_literal, region.series.to_list()) == (False, frame["region"].to_list())


@pytest.mark.parametrize(("row", "names"), [(3, ("region",)), (150, ("region", "y"))])
def test_quotes_mean_nothing_where_a_missing_number_has_them_too(tmp_path, row, names):
    frame = pl.concat([FRAME] * 10).cast(pl.String).fill_null("NA")
    frame[row, "y"] = "NA"
    assert not columns_of(saved(tmp_path, frame.write_csv(quote_style="always")), names)["region"].is_literal


def test_labelled_text_keeps_its_codes_and_their_order(tmp_path):
    frame = pd.DataFrame({"edu": ["10", "2", "99", "1", "3"]})
    labels = {"1": "Low", "2": "Mid", "10": "High", "99": "No answer"}
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_value_labels={"edu": labels})
    edu = columns_of(tmp_path / "a.sav", ("edu",))["edu"]
    assert edu.text_codes == {label: code for code, label in labels.items()}
    assert edu.series.dtype.categories.to_list() == ["Low", "Mid", "3", "High", "No answer"]
