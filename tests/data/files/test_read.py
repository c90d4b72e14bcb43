"""Every way of storing one table gives one sample."""

import csv
import io
import subprocess
import sys
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest

from maihda.data.encode import encode
from maihda.data.files import raw_table
from maihda.data.files import text as text_files
from maihda.data.prepare import prepare
from maihda.errors import MaihdaError
from maihda.spec import Spec

RNG = np.random.default_rng(2)
FRAME = pl.DataFrame(
    {
        "id": range(200),
        "sex": RNG.choice(["Niño", "Niña"], 200),
        "area": RNG.choice(["North, rural", 'The "city"', "Côte"], 200),
        "y": pl.Series(RNG.normal(25, 4, 200).round(1)).scatter([3, 9], None),
        "spare": "z",
    }
)
CLEAN = FRAME.write_csv()
LINES = CLEAN.splitlines(keepends=True)


def sample_of(data, **keywords):
    return prepare(data, Spec(**{"outcome": "y", "strata": ["sex", "area"], **keywords}))


def people(sample):
    """How many rows have each combination of labels and outcome."""
    labels = [np.array(factor.labels)[factor.codes[sample.stratum]].tolist() for factor in sample.dimensions]
    frequency = np.ones(len(sample.stratum)) if sample.frequency is None else sample.frequency
    counts = Counter()
    for *row, count in zip(*labels, sample.outcome.values, frequency, strict=True):
        counts[tuple(row)] += count
    return counts


def assert_holds(sample, frame=FRAME):
    used = frame.select("sex", "area", "y")
    assert people(sample) == Counter(used.drop_nulls().rows())
    assert (sample.rows_read, sample.exclusions) == (len(frame), (("missing y", used["y"].null_count()),))


@pytest.fixture
def saved(tmp_path):
    def save(content, name="survey [1].csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


CSV_FORMS = {
    "clean": CLEAN,
    "semicolons and decimal commas": FRAME.write_csv(separator=";", decimal_comma=True),
    "quoted decimal commas": FRAME.write_csv(decimal_comma=True),
    "tabs": FRAME.write_csv(separator="\t"),
    "all quoted": FRAME.write_csv(quote_style="always"),
    "byte order mark": FRAME.drop("id").write_csv().encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "titles": 'Survey of y, by sex\n\n"Wave 1; 2020",,,,\n' + CLEAN,
    "separator hint": "sep=;\n" + FRAME.write_csv(separator=";"),
    "blank rows": "".join([*LINES[:5], "\n", ",,,,\n", *LINES[5:], "\n\n"]),
    "footer": CLEAN + "\nSource: a survey, 2020\n",
    "blank lines at the end": CLEAN + "\n\n",
    "stray spaces": CLEAN.replace("ño,", "ño , ").replace(",z", " ,z").replace('" ,', '",'),
    "other case in names": LINES[0].upper().replace(",", " , ") + "".join(LINES[1:]),
    "trailing separators": LINES[0] + "".join(LINES[1:]).replace("\n", ",\n"),
    "line breaks in cells": CLEAN.replace(",z\n", ',"two\nlines"\n'),
    "inch marks": CLEAN.replace(",z\n", ",5'11\"\n"),
    "no final line ending": CLEAN.rstrip(),
    "written gaps": FRAME.write_csv(null_value="NA"),
}


@pytest.mark.parametrize("block", [100, text_files.BLOCK])
@pytest.mark.parametrize("form", CSV_FORMS)
def test_csv_as_people_save_it(saved, monkeypatch, form, block):
    monkeypatch.setattr(text_files, "BLOCK", block)
    sample = sample_of(saved(CSV_FORMS[form]))
    assert_holds(sample)
    assert sample.source == "survey [1].csv"


def test_encoding_settles_a_code_page(saved):
    frame = FRAME.with_columns(pl.col("sex").replace({"Niño": "Mężczyzna", "Niña": "Kobieta"}))
    path = saved(frame.write_csv().encode("cp1250"))
    assert "set `encoding`" in sample_of(path).notes[0]
    assert_holds(sample_of(path, encoding="cp1250"), frame)
    with pytest.raises(MaihdaError, match="not in utf-8"):
        sample_of(path, encoding="utf-8")


def test_utf8_that_looks_like_another_encoding_is_read_as_utf8(saved):
    sample = sample_of(
        saved("sex,area,y\n" + "".join(f"{i % 2},{('£0-£9', '£10+')[i % 3 > 0]},{i / 7}\n" for i in range(60)))
    )
    assert sample.dimensions[1].labels == ("£0-£9", "£10+")


def with_outcomes(cells, separator):
    text = io.StringIO()
    rows = [(i % 2, i % 3, cells[i % len(cells)]) for i in range(12)]
    csv.writer(text, delimiter=separator).writerows([("sex", "area", "y"), *rows])
    return text.getvalue()


@pytest.mark.parametrize(
    ("cells", "separator", "decimal", "numbers"),
    [
        (["1.234", "2", "3"], ",", None, [1.234, 2, 3]),
        (["1,234", "2.5", "3"], ",", None, [1234, 2.5, 3]),
        (["1,234", "1,234,567", "3"], ",", None, [1234, 1234567, 3]),
        (["1,234", "0,5", "−3"], ";", None, [1.234, 0.5, -3]),
        (["1.234", "1.234,5", "2 345"], ";", None, [1234, 1234.5, 2345]),
        (["1,234", "2", "3"], ",", ".", [1234, 2, 3]),
        (["1,234", "2", "3"], ",", ",", [1.234, 2, 3]),
        (["1.234", "2", "3"], ";", ",", [1234, 2, 3]),
    ],
)
def test_the_decimal_mark_is_taken_from_the_column_or_the_user(saved, cells, separator, decimal, numbers):
    sample = sample_of(saved(with_outcomes(cells, separator)), decimal=decimal, missing={"y": []})  # 1234 is no code
    assert sample.outcome.values[:3].tolist() == numbers


@pytest.mark.parametrize(("cell", "separator"), [("1,234", ","), ("1,234", ";"), ("1.234", ";")])
def test_an_ambiguous_number_is_never_guessed(saved, cell, separator):
    with pytest.raises(MaihdaError, match=rf"'{cell}' in row 2 \(line 3 .*`decimal`"):
        sample_of(saved(with_outcomes(["5", cell, "7"], separator)))


def test_a_first_decimal_late_in_a_long_file_is_read(saved):
    rows = np.arange(120_000)
    frame = pl.DataFrame({"sex": rows % 2, "area": rows % 3, "y": rows % 7})
    sample = sample_of(saved(frame.write_csv() + "0,0,2.5\n"))
    assert sample.outcome.values @ sample.frequency == (rows % 7).sum() + 2.5
    assert len(sample.stratum) == 43


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        (LINES[0], "no rows"),
        ("".join(LINES[1:]), "no column 'y'"),
        (CLEAN + "200,Ni", "Line 202 .* has 2 values.*cut off"),
        (CLEAN + "20", "Line 202 .* has 1 value,"),
        (CLEAN + '200,Niño,"North, ru', "line 202 that is never closed"),
        ("".join([*LINES[:5], "1,Niño,3.5,z\n", *LINES[5:]]), "Line 6 .* has 4 values"),
        ("".join([*LINES[:5], "1,Niño,North, rural,3.5,\n", *LINES[5:]]), "Line 6 .* has 6 values"),
        ("".join([*LINES[:5], "1,Niño,a,b,3.5,z\n1,Niño,3.5,z\n", *LINES[5:]]), "Line 6 .* has 6 values"),
        ("".join([*LINES[:5], "\n1,Niño\n", *LINES[5:]]), "Line 7 .* has 2 values"),
        ("Title\n" + "".join([*LINES[:3], "1,Niño,Côte,tall,z\n", *LINES[3:]]), r"'tall' in row 3 \(line 5 "),
        ("".join([*LINES[:3], "\n\n1,Niño,Côte,tall,z\n", *LINES[3:]]), r"'tall' in row 3 \(line 6 "),
        (CLEAN + CLEAN, r"'y' in row 201"),
        (CLEAN.replace("spare", "y"), "2 columns called 'y'"),
        (bytes(range(256)) * 20, "does not look like text"),
    ],
    ids=lambda value: value[-20:] if isinstance(value, str) else "bytes",
)
def test_a_broken_csv_gets_a_message(saved, content, message):
    with pytest.raises(MaihdaError, match=message):
        sample_of(saved(content))


def test_a_repeated_header_is_no_stratum(saved):
    with pytest.raises(MaihdaError, match="names appear again in row 201"):
        sample_of(saved(CLEAN + CLEAN), outcome="id", event=1)


def test_a_wrong_path_gets_a_message(saved, tmp_path):
    for path, message in [(tmp_path / "no.csv", "no file"), (tmp_path, "folder"), (saved("x", "a.pdf"), "Save it as")]:
        with pytest.raises(MaihdaError, match=message):
            sample_of(path)


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame.lazy(),
        lambda frame: frame.to_arrow(),
        lambda frame: frame.to_arrow().to_reader(),
        lambda frame: frame.cast({"sex": pl.Categorical}).to_arrow(),
        lambda frame: frame.to_pandas().set_index("id").sample(frac=1, random_state=0),
        lambda frame: frame.to_pandas().astype({"sex": "category", "area": object, "y": "Float64"}),
        lambda frame: frame.to_pandas().astype({"y": object}),
        lambda frame: frame.to_pandas(use_pyarrow_extension_array=True),
        lambda frame: pl.concat([frame[:70], frame[70:]], rechunk=False),
    ],
)
def test_tables_in_memory(convert):
    assert_holds(sample_of(convert(FRAME)))


@pytest.mark.parametrize("convert", [lambda frame: frame, pa.Table.from_pandas])
def test_pandas_and_arrow_categories_keep_their_order(convert):
    frame = FRAME.to_pandas()
    frame["sex"] = pd.Categorical(frame["sex"], ["Niño", "unused", "Niña"])
    frame["area"] = pd.Series(["10-14", "5-9"] * 100).astype("category")
    frame["y"] = pd.Categorical(["mid", "low", "high", None, "low"] * 40, ["low", "mid", "high"], ordered=True)
    sample = sample_of(convert(frame))
    assert [factor.labels for factor in sample.dimensions] == [("Niño", "Niña"), ("5-9", "10-14")]
    assert (sample.outcome.family, sample.outcome.labels) == ("ordinal", ("low", "mid", "high"))
    assert sample.outcome.values[:4].tolist() == [1, 0, 2, 0]


def test_pandas_works_without_pyarrow():
    code = """if True:
        import sys; sys.modules["pyarrow"] = None
        import pandas as pd
        from maihda.data.prepare import prepare
        from maihda.spec import Spec
        y = pd.array([1, 2, 3, 4, None])
        frame = pd.DataFrame({"a": list("uuvvv"), "b": pd.Categorical(list("pqpqq")), "y": y})
        print(prepare(frame, Spec(outcome="y", strata=["a", "b"])).outcome.values.sum())"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "10.0"


def stata(path, outcome_labels, outcomes=(1, 2)):
    frame = pd.DataFrame({"sex": [2, 1] * 12, "area": [30, 1, 2] * 8, "y": np.repeat(outcomes, 24 // len(outcomes))})
    labels = {"sex": {1: "Male", 2: "Female"}, "area": {1: "Other", 2: "Other"}, "y": outcome_labels}
    pyreadstat.write_dta(frame.assign(x=frame["sex"]), path, variable_value_labels={**labels, "x": labels["sex"]})
    return path


def test_stata_value_labels_apply_in_the_order_of_their_codes(tmp_path):
    asked = Spec(outcome="y", strata=["SEX", "area"], covariates="x", reference={"SEX": 2})
    sample = prepare(stata(tmp_path / "a.dta", {1: "Yes", 2: "No"}), asked)
    assert [factor.labels for factor in sample.dimensions] == [("Male", "Female"), ("Other (1)", "Other (2)", "30")]
    assert (sample.dimensions[0].reference, sample.covariates[0].labels) == (1, ("Male", "Female"))
    assert (sample.outcome.event, sample.outcome.values[0]) == ("Yes", 1)
    assert [codes.tolist() for codes in encode({"sex": [2, "male"], "area": 30}, asked, sample)[0]] == [[1, 0], [2, 2]]


def test_a_labelled_outcome_follows_the_same_rule_as_a_bare_one(tmp_path):
    path = tmp_path / "a.dta"
    assert sample_of(stata(path, {0: "Well", 1: "Ill"}, (0, 1))).outcome.event == "Ill"
    assert sample_of(stata(path, {1: "Well", 2: "Ill"}), event=2).outcome.event == "Ill"
    assert sample_of(stata(path, {1: "Low", 2: "Mid", 3: "High"}, (1, 2, 3))).outcome.family == "gaussian"
    assert (
        sample_of(stata(path, {1: "No", 2: "Yes", 3: "Refused"}, (1, 2, 3)), missing="refused").outcome.event == "Yes"
    )
    for labels, outcomes in [({1: "Well", 2: "Ill"}, (1, 2)), ({0: "Yes", 1: "No"}, (0, 1))]:
        with pytest.raises(MaihdaError, match="not clear which is a case"):
            sample_of(stata(path, labels, outcomes))


@pytest.mark.parametrize("share", [0.01, 0.5, 0.9])
@pytest.mark.parametrize("suffix", [".dta", ".parquet"])
def test_a_cut_off_binary_file_gets_a_message(saved, tmp_path, suffix, share):
    whole = tmp_path / f"whole{suffix}"
    if suffix == ".dta":
        pyreadstat.write_dta(FRAME.to_pandas(), whole)
    else:
        FRAME.write_parquet(whole)
    assert_holds(sample_of(whole))
    content = whole.read_bytes()
    with pytest.raises(MaihdaError, match="cut off"):
        sample_of(saved(content[: int(share * len(content))], f"cut{suffix}"))


def test_collapsing_changes_neither_the_people_nor_the_row_in_a_message(saved, monkeypatch):
    monkeypatch.setattr(raw_table, "PROBE_ROWS", 100)
    frame = FRAME.with_columns(y=(pl.col("y") / 5).round(), f=2)
    for source in (frame.lazy(), frame.reverse().lazy(), saved(frame.write_csv())):
        sample = sample_of(source)
        assert len(sample.stratum) < 40
        assert_holds(sample, frame)
        assert sample_of(source, frequency="f").frequency.sum() == 2 * 198
    broken = frame.with_columns(frame["y"].cast(pl.String).scatter([150, 170], "tall"))
    with pytest.raises(MaihdaError, match=r"'tall' in row 151 \(line 152 "):
        sample_of(saved(broken.write_csv()))
