"""Workbooks, statistical packages' files, Arrow and gzip: each gives the sample that a clean CSV file gives.

The workbooks in fixtures/workbooks hold one made-up table of 12 rows. The locked ones have the password `example`.
"""

import csv
import datetime
import gzip
import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pyreadstat
import pytest
import xlsxwriter
from builders import FIXTURES
from hypothesis import given, settings
from hypothesis import strategies as st
from test_read import CLEAN, FRAME, assert_holds, people, sample_of

import maihda
from maihda.cli import main
from maihda.data.files import raw_table
from maihda.data.files.raw_table import Request
from maihda.data.files.read import read
from maihda.data.files.regular import count_if_regular
from maihda.data.files.text import Text
from maihda.errors import MaihdaError

WORKBOOKS = FIXTURES / "workbooks"
ROWS = [FRAME.columns, *FRAME.rows()]
PLAIN = FRAME.with_columns(pl.col("sex", "area").str.replace_many(["ñ", "ô"], ["n", "o"]))  # for ASCII formats


def workbook(path, corner=(0, 0), hidden=(), **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in enumerate(rows):
                sheet.write_row(corner[0] + i, corner[1], row)
            if name in hidden:
                sheet.hide()
    return path


def readstat(writer, **options):
    return lambda path: getattr(pyreadstat, writer)(PLAIN.to_pandas(), path, **options)


WRITERS = {
    "a.csv": PLAIN.write_csv,
    "a.TSV": lambda path: PLAIN.write_csv(path, separator="\t"),
    "spaces.txt": lambda path: PLAIN.write_csv(path, separator=" ", quote_style="non_numeric", null_value="NA"),
    "no ending": PLAIN.write_csv,
    "a.csv.gz": lambda path: path.write_bytes(gzip.compress(PLAIN.write_csv().encode())),
    "a.tsv.gz": lambda path: path.write_bytes(gzip.compress(PLAIN.write_csv(separator="\t").encode("utf-16"))),
    "a.xlsx": PLAIN.write_excel,
    "a.dta": readstat("write_dta"),
    "old.dta": lambda path: PLAIN.to_pandas().to_stata(path, version=114),
    "long text.dta": lambda path: PLAIN.to_pandas().to_stata(path, version=118, convert_strl=["area"]),
    "a.sav": readstat("write_sav"),
    "packed.sav": readstat("write_sav", row_compress=True),
    "a.zsav": readstat("write_sav", compress=True),
    "a.por": readstat("write_por"),
    "a.sas7bdat": readstat("write_sas7bdat"),
    "5.xpt": readstat("write_xport", file_format_version=5),
    "8.xpt": readstat("write_xport", file_format_version=8),
    "a.parquet": PLAIN.write_parquet,
    "a.arrow": PLAIN.write_ipc,
    "a.feather": PLAIN.to_pandas().to_feather,
    "a.arrows": PLAIN.write_ipc_stream,
}
BINARY = [name for name in WRITERS if Path(name).suffix.lower() not in ("", ".csv", ".tsv", ".txt")]


@pytest.fixture
def written(tmp_path):
    def write(name):
        WRITERS[name](tmp_path / name)
        return tmp_path / name

    return write


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_people(written, name):
    path = written(name)
    sample = sample_of(path)
    if name == "a.por":  # its numbers are in base 30
        sample.outcome.values[:] = sample.outcome.values.round(9)
    assert_holds(sample, PLAIN)
    assert not sample.notes
    assert [title.lower() for title in read(path, Request((), every=True)).columns][-5:] == PLAIN.columns


@pytest.mark.parametrize("share", [0.01, 0.3, 0.61, 0.97])
@pytest.mark.parametrize("name", BINARY)
def test_a_cut_off_file_is_refused(written, name, share):
    path = written(name)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(MaihdaError, match="cut off"):
        sample_of(path)


def test_a_transport_file_cut_between_cards_or_with_two_data_sets_is_refused(written):
    path = written("5.xpt")
    content = path.read_bytes()
    path.write_bytes(content[:-160])
    with pytest.raises(MaihdaError, match=r"cut off.*within row 19\d"):
        sample_of(path)
    path.write_bytes(content + content[240:])
    with pytest.raises(MaihdaError, match="several data sets"):
        sample_of(path)


@pytest.mark.parametrize("wrong", [".csv", ".dta", ".xls"])
@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.xlsx", "a.sav", "a.por", "a.sas7bdat", "5.xpt", "a.parquet"])
def test_a_mislabelled_file_is_told_its_right_ending(written, name, wrong):
    path = written(name)
    if path.suffix != wrong:
        with pytest.raises(MaihdaError, match=rf"Rename it to end in \{path.suffix}"):
            sample_of(path.rename(path.with_suffix(wrong)))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.sav", b"\x1c" + bytes(7) + b"ENCRYPTEDSAV\x15" + bytes(99), "password"),
        ("a.parquet", b"PARE\x10" + bytes(99) + b"PARE", "password"),
        ("a.xls", b"<html><table><tr><td>y</td></tr></table>", "web page"),
        ("a.csv", b"<!DOCTYPE html>\n<title>Sign in</title>", "web page"),
        ("a.xpt", b"**COMPRESSED** **COMPRESSED**", "CIMPORT"),
        ("a.zip", b"PK\x03\x04", "Unpack"),
        ("a.dta.gz", gzip.compress(b"<stata_dta>"), "Stata data.*Unpack"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_content_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(MaihdaError, match=message):
        sample_of(tmp_path / name)


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_a_locked_workbook_is_named(suffix):
    with pytest.raises(MaihdaError, match="password-protected"):
        sample_of(WORKBOOKS / f"locked.{suffix}")


@pytest.mark.parametrize("suffix", ["xls", "ods"])
def test_other_workbook_formats(suffix):
    columns = read(WORKBOOKS / f"survey.{suffix}", Request(("sex", "y", "day"))).columns
    assert columns["sex"].series.to_list() == ["Niño", "Niña"] * 6
    assert columns["y"].series.to_list() == [i / 8 for i in range(12)]
    assert columns["day"].series.to_list() == [datetime.date(2020, 3, day) for day in range(1, 13)]


WORKBOOK_FORMS = {
    "starts at B3": {"corner": (2, 1), "Data": ROWS},
    "titles": {"Data": [["Survey of y"], [], ["Wave", 1], *ROWS]},
    "second sheet": {"About": [["Name", "Meaning"], ["sex", "Sex"], ["y", "BMI"]], "Blank": [], "Data": ROWS},
    "hidden copy": {"hidden": ["Old"], "Data": ROWS, "Old": ROWS + ROWS[1:]},
    "blank rows and a footer": {"Data": [*ROWS[:9], [], [" "], *ROWS[9:], [], ["Source:", "a survey"]]},
    "other case and spaces": {"Data": [[f" {title.upper()} " for title in ROWS[0]], *ROWS[1:]]},
    "numbers as text": {"Data": [[str(cell or "NA") for cell in row] for row in ROWS]},
    "some typed with a comma": {"Data": [*ROWS[:50], *[(*r[:3], str(r[3]).replace(".", ",")) for r in ROWS[50:]]]},
}


@pytest.mark.parametrize("form", WORKBOOK_FORMS)
def test_workbooks_as_people_save_them(tmp_path, form):
    path = workbook(tmp_path / "a.xlsx", **WORKBOOK_FORMS[form])
    assert_holds(sample_of(path))
    assert len(read(path, Request((), every=True))) == len(FRAME)


def test_sheet_settles_which_table_is_meant(tmp_path, written):
    path = workbook(tmp_path / "b.xlsx", **{"Wave 1": ROWS[:101], "2020": ROWS})
    with pytest.raises(MaihdaError, match=r"'Wave 1', '2020'.*Set `sheet`"):
        sample_of(path)
    counts = [sample_of(path, sheet=sheet).rows_read for sheet in ("wave 1", 1, 2, "2", 2020, "2020")]
    assert counts == [100, 100, 200, 200, 200, 200]
    with pytest.raises(MaihdaError, match="no sheet 3"):
        sample_of(path, sheet=3)
    for other in (written("a.csv"), FRAME):
        with pytest.raises(MaihdaError, match="`sheet` is only for workbooks"):
            sample_of(other, sheet=1)


def outcomes_in_workbook(tmp_path, cells, **keywords):
    rows = [("sex", "area", "y"), *[(i % 2, i % 3, cells[i % len(cells)]) for i in range(12)]]
    return sample_of(workbook(tmp_path / "a.xlsx", Data=rows), **keywords).outcome.values[:3].tolist()


def test_a_number_cell_is_exact_whatever_text_is_beside_it(tmp_path):
    assert outcomes_in_workbook(tmp_path, [1 / 3, 1e-12, 1.234]) == [1 / 3, 1e-12, 1.234]
    assert outcomes_in_workbook(tmp_path, [1 / 3, 1e-12, 1.234, "n/a"]) == [1 / 3, 1e-12, 1.234]
    assert outcomes_in_workbook(tmp_path, [1.234, "0,5", -0.025]) == [1.234, 0.5, -0.025]
    assert outcomes_in_workbook(tmp_path, [1.234, "1.234", 2.5], decimal=",") == [1.234, 1234, 2.5]
    for typed in ("1,234", "1.234"):
        with pytest.raises(MaihdaError, match="`decimal`"):
            outcomes_in_workbook(tmp_path, [2.5, typed, 3])


def test_late_text_and_repeated_names_in_a_workbook_are_refused(tmp_path):
    rows = [*ROWS, *ROWS[1:] * 5, [], (0, "Niño", "Côte", "tall", "z")]
    with pytest.raises(MaihdaError, match=r"'tall' in row 1201 \(line 1205 of sheet 'Data'\)"):
        sample_of(workbook(tmp_path / "a.xlsx", corner=(2, 1), Data=rows))
    with pytest.raises(MaihdaError, match="2 columns called 'y'"):
        sample_of(workbook(tmp_path / "a.xlsx", Data=[["y", *ROWS[0][1:]], *ROWS[1:]]))


def test_spss_labels_name_categories_in_order_and_declared_missing_values_are_gaps(tmp_path):
    frame = pd.DataFrame({"sex": [2, 1, 9] * 8, "area": list("SNWX") * 6, "y": [*range(22), -8, -2]})
    pyreadstat.write_sav(
        frame,
        tmp_path / "a.sav",
        column_labels={"y": "Body mass"},
        variable_value_labels={"sex": {2: "Female", 1: "Male", 9: "Refused"}, "area": {"S": "Hills", "N": "Shore"}},
        missing_ranges={"sex": [9], "area": ["X"], "y": [{"lo": -9, "hi": -1}]},
    )
    sample = sample_of(tmp_path / "a.sav")
    assert [factor.labels for factor in sample.dimensions] == [("Male", "Female"), ("Shore", "Hills", "W")]
    assert sample.outcome.values.tolist() == frame.query("sex != 9 and area != 'X' and y >= 0")["y"].tolist()


def test_statas_lettered_missing_values_are_gaps(tmp_path):
    frame = pd.DataFrame({"y": [1, 2, "a"]})
    labels = {"y": {1: "Low", "a": "Refused"}}
    pyreadstat.write_dta(frame, tmp_path / "a.dta", variable_value_labels=labels, missing_user_values={"y": ["a"]})
    column = read(tmp_path / "a.dta", Request(("y",))).columns["y"]
    assert (column.series.to_list(), column.value_labels) == ([1, 2, None], {1: "Low"})


@pytest.mark.parametrize(
    ("writer", "suffix", "style", "number"),
    [
        ("write_dta", "dta", "%tdDD/NN/CCYY", 21975),  # days since 1960
        ("write_sav", "sav", "MOYR8", (datetime.date(2020, 3, 1) - datetime.date(1582, 10, 14)).total_seconds()),
        ("write_sas7bdat", "sas7bdat", "MONYY7", 21975),
        ("write_xport", "xpt", "DDMMYYS10", 21975),
        *[("write_sas7bdat", "sas7bdat", style, 21975) for style in ("MONNAME9", "YEAR4", "YEAR", "YYQ6", "DOWNAME")],
        ("write_xport", "xpt", "MONNAME3", 21975),
    ],
)
def test_variable_labels_and_dates_in_any_display_format(tmp_path, writer, suffix, style, number):
    path = tmp_path / f"a.{suffix}"
    frame = pd.DataFrame({"day": [float(number)], "other": [1.0]})
    getattr(pyreadstat, writer)(frame, path, column_labels={"day": "Day seen"}, variable_format={"day": style})
    columns = read(path, Request((), every=True)).columns
    assert [column.label for column in columns.values()] == ["Day seen", None]
    assert columns["day"].series.to_list() == [datetime.date(2020, 3, 1)]


def test_sas_value_labels_come_from_the_catalogue_beside_the_file(tmp_path):
    path, frame = tmp_path / "a.sas7bdat", pd.DataFrame({"sex": [2, 1] * 6, "area": list("SNN") * 4, "y": range(12)})
    pyreadstat.write_sas7bdat(frame, path, variable_format={"sex": "SEXF"})
    shutil.copy(WORKBOOKS.parent / "formats.sas7bcat", tmp_path)  # written by ReadStat
    assert sample_of(path).dimensions[0].labels == ("Male", "Female")


def test_an_old_stata_file_cut_within_its_labels_gets_a_note(tmp_path):
    path = tmp_path / "a.dta"
    PLAIN.to_pandas().astype({"sex": "category"}).to_stata(path, version=114)
    assert not sample_of(path).notes
    path.write_bytes(path.read_bytes()[:-5])
    assert "value labels of 'sex' are not in a.dta" in sample_of(path).notes[0]


SAVE_ARROW = {
    "a.parquet": lambda table, path: pyarrow.parquet.write_table(table, path, row_group_size=2),
    "a.feather": lambda table, path: pyarrow.feather.write_feather(table, path, chunksize=2),
    "a.arrows": lambda table, path: write_stream(table, path),
}


def write_stream(table, path):
    with pa.OSFile(str(path), "wb") as file, pa.ipc.new_stream(file, table.schema) as stream:
        stream.write_table(table, max_chunksize=2)


@pytest.mark.parametrize("name", SAVE_ARROW)
@pytest.mark.parametrize("ordered", [True, False])
def test_factors_keep_their_order_in_parquet_and_arrow_files(tmp_path, name, ordered):
    ages = pd.Categorical(["old", "old", None, "mid", "young"] * 4, ["young", "unused", "mid", "old"], ordered=ordered)
    frame = pd.DataFrame({"more": [{"a": 1, "b": 2}] * 20, "Sex": ages, "area": ["10-14", "5-9"] * 10, "y": range(20)})
    table = pa.Table.from_pandas(frame.astype({"area": "category"})).replace_schema_metadata()  # as R writes it
    SAVE_ARROW[name](table, tmp_path / name)
    sample = sample_of(tmp_path / name)
    assert [factor.labels for factor in sample.dimensions] == [("young", "mid", "old"), ("5-9", "10-14")]
    column = read(tmp_path / name, Request(("sex",))).columns["sex"]
    assert (column.ordered, column.series.to_list()[:5]) == (ordered, ["old", "old", None, "mid", "young"])


@pytest.mark.parametrize("writer", ["write_parquet", "write_ipc", "write_ipc_stream"])
def test_a_polars_enum_has_an_order_and_a_categorical_has_none(tmp_path, writer):
    frame = FRAME.sort("area", descending=True).cast({"sex": pl.Enum(["Niño", "Niña"]), "area": pl.Categorical})
    getattr(frame, writer)(tmp_path / "a")
    labels = [factor.labels for factor in sample_of(tmp_path / "a").dimensions]
    assert labels == [("Niño", "Niña"), ("Côte", "North, rural", 'The "city"')]


def test_an_order_that_a_parquet_file_lacks_is_not_made_up(tmp_path):
    frame = FRAME.to_pandas().astype({"sex": pd.CategoricalDtype(["Niño", "Niña"], ordered=True)})
    frame.to_parquet(tmp_path / "a.parquet", use_dictionary=False)
    assert "order of the categories of 'sex'" in sample_of(tmp_path / "a.parquet").notes[0]


@pytest.mark.parametrize("name", SAVE_ARROW)
def test_a_column_that_r_has_labelled_gives_its_values(tmp_path, name):
    table = FRAME.to_arrow()
    wrapper = {"ARROW:extension:name": "arrow.r.vctrs", "ARROW:extension:metadata": "A\n3\n"}
    schema = pa.schema([field.with_metadata(wrapper) for field in table.schema])
    SAVE_ARROW[name](table.cast(schema), tmp_path / name)
    assert_holds(sample_of(tmp_path / name))
    assert_holds(sample_of(table.cast(schema)))


def test_long_identifiers_keep_every_digit(tmp_path):
    numbers = [202001010000000001, 202001010000000002, 7, None]
    texts = [number and str(number) for number in numbers]
    for source in (
        workbook(tmp_path / "a.xlsx", Data=[("id", "y"), *zip(texts, range(4), strict=True)]),
        pd.DataFrame({"id": pd.array(numbers, "Int64")}),
        pd.DataFrame({"id": pd.array(numbers, "uint64[pyarrow]")}),
        {"id": [number or np.nan for number in numbers]},
    ):
        assert read(source, Request(("id",))).columns["id"].series.cast(pl.String).to_list() == texts


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float32[pyarrow]"])
def test_a_single_precision_number_does_not_cross_its_cut_point(dtype):
    frame = pd.DataFrame({"sex": [0, 1] * 6, "area": [1.3, 0.5, 1.0] * 4, "y": range(12)})
    exact = people(sample_of(frame, bins={"area": [1.3]}))
    assert people(sample_of(frame.astype({"area": dtype}), bins={"area": [1.3]})) == exact


def test_repeated_names_of_unused_columns_are_told_apart(tmp_path):
    (tmp_path / "a.csv").write_text("sex,other,y,other\nF,1,2,3\nM,4,5,6\n")
    names = maihda.describe(tmp_path / "a.csv").columns().to_series().to_list()
    assert names == ["sex", "other (column 2)", "y", "other (column 4)"]
    with pytest.raises(MaihdaError, match="2 columns called 'other'"):
        maihda.describe(tmp_path / "a.csv", strata=["sex", "other"])


@pytest.mark.parametrize(("name", "suffix"), [("5.xpt", ".ssp"), ("a.sav", ".sys"), ("a.parquet", ".snappy")])
def test_a_file_with_an_unusual_ending_is_known_by_its_content(written, name, suffix):
    path = written(name)
    assert_holds(sample_of(path.rename(path.with_suffix(suffix))), PLAIN)


def test_an_unreadable_catalogue_does_not_block_the_data(written, tmp_path):
    (tmp_path / "formats.sas7bcat").write_bytes(b"not a catalogue" * 99)
    sample = sample_of(written("a.sas7bdat"))
    assert_holds(sample, PLAIN)
    assert "formats.sas7bcat cannot be read" in sample.notes[0]


def test_the_month_format_of_spss_is_no_date(tmp_path):
    pyreadstat.write_sav(pd.DataFrame({"month": [3.0]}), tmp_path / "a.sav", variable_format={"month": "MONTH3"})
    assert read(tmp_path / "a.sav", Request(("month",))).columns["month"].series.to_list() == [3]


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("a;b;c\n1,5;2,5;3,5\n1,5;2,5;3,5\n", "abc"),
        (",a,b\n0,1,2\n1,3,4\n", "ab"),
        ("Survey of y, by sex\n\na\tb\tc\td\n1\t2\t3\t4\n", "abcd"),
        ("a,b,c\nx;y;z;w,2,3\n1,2,3\n", "abc"),
    ],
)
def test_the_header_is_found_without_names(tmp_path, content, names):
    (tmp_path / "a.csv").write_text(content)
    assert list(read(tmp_path / "a.csv", Request((), every=True)).columns) == list(names)


def test_a_column_called_like_a_signature_is_text(tmp_path):
    (tmp_path / "a.csv").write_bytes(CLEAN.replace("id", "PARENT", 1).encode())
    assert_holds(sample_of(tmp_path / "a.csv"))
    (tmp_path / "a.csv").write_bytes(CLEAN.replace("id", "PAR1", 1).encode())
    assert_holds(sample_of(tmp_path / "a.csv"))


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(st.lists(st.text('ab ,"\n', min_size=1, max_size=70), min_size=3, max_size=3), min_size=1, max_size=9),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([2, 3, 4]),
    st.integers(0, 9),
)
def test_the_check_of_widths_agrees_with_the_csv_module(rows, ending, width, position):
    rows.insert(position, ["x"] * width)
    output = io.StringIO()
    csv.writer(output, lineterminator=ending).writerows(rows)
    assert count_if_regular(Text("a", output.getvalue().encode()), ",", 0, 3) == (len(rows) if width == 3 else 0)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("width", [1, 2, 40, 300])
def test_a_blank_row_is_found_wherever_it_falls(width, ending):
    commas = "," * (width - 1)
    for length in range(1, 130):
        rows = ["x" * length + commas, commas + "x", "x" + commas]
        assert count_if_regular(Text("a", ending.join(rows).encode()), ",", 0, width) == 3
        rows.insert(length % 3, commas)
        assert count_if_regular(Text("a", ending.join(rows).encode()), ",", 0, width) == 0


def test_categories_collapse_even_if_the_first_rows_hardly_repeat(monkeypatch):
    monkeypatch.setattr(raw_table, "PROBE_ROWS", 100)
    frame = pl.DataFrame(np.random.default_rng(0).integers(0, 9, (5000, 3)), schema=["a", "b", "c"])
    collapsed = read(frame.lazy(), Request(("a", "b", "c"), collapse=True))
    assert (len(collapsed), collapsed.rows_in_source()) == (frame.n_unique(), 5000)


@pytest.mark.parametrize(
    ("name", "options", "summary"),
    [
        ("nhanes_demographics.sav", "--outcome INDFMPIR --strata RIAGENDR RIDRETH3", "in 12 strata"),
        ("tutorial.dta", "--outcome HbA1c --strata sex race education income age", "(of 33,000 eligible)"),
    ],
)
def test_published_files_run_from_the_command_line(shared_data, capsys, name, options, summary):
    main(["run", str(shared_data / name), *options.split(), "--draws", "0"])
    assert summary in capsys.readouterr().out
