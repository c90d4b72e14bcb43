"""Codes for no answer: the question, its answers, and the forms of `missing`."""

import json
import pickle
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from builders import validation_script

import maihda
from maihda.cli import main
from maihda.cli.flag_values import missing_codes
from maihda.data.cleaning.code_labels import says_no_answer
from maihda.data.prepare import prepare
from maihda.errors import MaihdaError
from maihda.spec import Spec

SIMULATION = validation_script("codes")
KEYWORDS = {"outcome": "y", "strata": ["a", "b"], "draws": 0}
N = 1200


def survey(**planted):
    """Each planted value takes the place of 10 more rows than the one before it, starting with 20."""
    rng = np.random.default_rng(0)
    columns = {
        "a": rng.choice(["F", "M"], N),
        "b": rng.choice(list("pqrs"), N),
        "y": rng.integers(1, 6, N).astype(float),
        "x": rng.normal(50, 8, N).round(1),
        "w": rng.uniform(0.5, 3, N).round(2),
        "zone": rng.integers(1, 13, N),
    }
    for name, values in planted.items():
        cells = [value for place, value in enumerate(values) for _ in range(20 + 10 * place)]
        column = columns[name].astype(object if isinstance(cells[0], str) else float)
        column[rng.choice(N, len(cells), replace=False)] = cells
        columns[name] = [str(cell) for cell in column] if isinstance(cells[0], str) else column
    return pl.DataFrame(columns)


def sample_of(data, **keywords):
    return prepare(data, Spec.from_keywords(**KEYWORDS | keywords))


def size(data, **keywords):
    return len(sample_of(data, **keywords).stratum)


def question(data, **keywords):
    with pytest.raises(MaihdaError, match="look like codes") as caught:
        sample_of(data, **keywords)
    return caught.value


def check_answers(data, dropped, **keywords):
    """Each answer settles the question: as data, as the Python in the message, and as its flag."""
    error = question(data, **keywords)
    pasted = re.findall(r"missing=(.*) or --missing (.*)", str(error))
    for answer, (python, flag), expected in zip(error.answers, pasted, dropped, strict=True):
        for missing in (answer.keywords["missing"], json.loads(python), missing_codes(shlex.split(flag))):
            assert size(data, **keywords | {"missing": missing}) == N - expected
    return error


@pytest.mark.parametrize(
    ("column", "codes", "keywords"),
    [
        ("y", [7, 9], {}),
        ("y", [-2, -1], {"family": "gaussian"}),
        ("y", [8, 9], {"family": "ordinal"}),
        ("y", [7, 9], {"event": [4, 5]}),
        ("y", [77, 99], {"family": "poisson"}),
        ("x", [888, 999.9], {"covariates": "x"}),
        ("x", [-9, 666], {"slopes": "x"}),
        ("x", [997, 9999995], {"strata": ["a", "x"], "bins": {"x": [45, 55]}}),
        ("x", [998, 999], {"exposure": "x"}),
        ("w", [98, 99], {"weights": "w"}),
    ],
)
@pytest.mark.parametrize("form", ["frame", "float32", "csv"])
def test_codes_stop_the_analysis_until_answered(column, codes, keywords, form, tmp_path):
    data = survey(**{column: codes})
    if form == "float32":
        data = data.cast({column: pl.Float32})
    if form == "csv":
        data.write_csv(data := tmp_path / "a.csv")
    error = check_answers(data, (50, 0), **keywords)
    assert (error.keyword, error.column) == ("missing", column)
    assert f"{codes[0]} in 20 rows, {codes[1]} in 30 rows" in str(error)


def test_one_question_covers_all_columns_and_survives_pickling():
    error = question(survey(y=[9], x=[999], w=[-9]), covariates="x", weights="w")
    assert error.answers[0].keywords == {"missing": {"y": [9], "x": [999], "w": [-9]}}
    assert pickle.loads(pickle.dumps(error)).answers == error.answers


@pytest.mark.parametrize("missing", [[9], {"y": 9}, {"y": {"above": 8}}, {"y": [9], "b": []}])
def test_a_code_that_is_left_out_is_still_asked_about(missing):
    check_answers(survey(y=[7, 9]), (50, 30), missing=missing)


@pytest.mark.parametrize("planted", [[94], [94, 97, 98], [90, 99], [-92, -91, -99], [-11, -9], [-100, 990]])
def test_any_repeated_numbers_far_from_a_short_scale_are_asked_about(planted):
    assert question(survey(y=planted)).answers[0].keywords == {"missing": {"y": sorted(planted)}}


def test_a_value_that_the_user_has_given_a_meaning_is_not_questioned():
    data = survey(y=[88])
    assert size(data, recode={"y": {88: 0}}) == size(data, event=88) == size(data, order=[1, 2, 3, 4, 5, 88]) == N
    assert "88 in 20 rows" in str(question(data, recode={"y": {1: "low", 2: "low"}}, event="low"))


@pytest.mark.parametrize(
    "label",
    [
        *("Refused", "REFUSAL", "Don’t know", "Dont know/Not sure", "DK/NA", "d.k.", "N/A", "Not ascertained"),
        *("Inapplicable", "No response", "Proxy", "proxy respondent", "NIU (not in universe)", "Skipped on web"),
        *("-9. Missing", "[-1] keine Angabe", "Weiß nicht", "Ne sait pas", "NS/NC", "Não sabe", "Valid skip"),
        *("Prefer not to answer", "Unknown-refused", "Item not applicable", "Can't choose", "Нет ответа", "모름"),
        *("Not sure", "Unsure", "Does not apply"),
    ],
)
def test_wordings_of_no_answer(label):
    assert says_no_answer(label)


@pytest.mark.parametrize(
    "label",
    [
        "No",
        "None",
        "Not at all",
        "Never",
        "Other",
        "Missing teeth",
        "Refused treatment",
        "Skipped meals",
        "Don't agree",
        "Does not apply at all",
        "Did not apply to me at all",
        "Not sure at all",
        "A",
    ],
)
def test_wordings_of_real_answers(label):
    assert not says_no_answer(label)


def test_labels_decide_where_numbers_cannot(tmp_path):
    def stata(code, label):
        pyreadstat.write_dta(survey(y=[code]), tmp_path / "a.dta", variable_value_labels={"y": {code: label}})
        return tmp_path / "a.dta"

    assert "6 ('Not ascertained') in 20 rows" in str(check_answers(stata(6, "Not ascertained"), (20, 0)))
    assert size(stata(99, "99 or more")) == N


def test_words_for_no_answer_do_not_become_non_cases(tmp_path):
    cells = pl.Series(["Yes", "No"] * 4 + ["Don't know", "NA"]).gather(np.arange(N) % 10)
    survey().with_columns(y=cells).write_csv(tmp_path / "a.csv")
    check_answers(tmp_path / "a.csv", (240, 120), event="Yes")


def test_codes_among_categories_are_named_in_a_note():
    data = survey(b=["Refused"], zone=[99])
    notes = " ".join(sample_of(data, covariates="zone", categorical="zone").notes)
    assert "'b', 'Refused' may stand" in notes and "'zone', '99' may stand" in notes
    assert not sample_of(data, family="gaussian", missing={"b": []}).notes


@pytest.mark.parametrize(
    ("flag", "python"),
    [
        ("y=-9..-1", {"y": {"min": -9, "max": -1}}),
        ("'y<0'", {"y": [{"below": 0}]}),
        ("y=..-2,-1", {"y": [{"max": -2}, -1]}),
        ("-2,-1", [-2, -1]),
        ("-9..-1", {"min": -9, "max": -1}),
    ],
)
def test_ranges_and_lists(flag, python):
    data = survey(y=[-2, -1])
    for form in (data, data.cast(pl.String)):
        assert size(form, missing=python) == size(form, missing=missing_codes(shlex.split(flag))) == N - 50


def test_a_range_applies_to_categories_and_identifiers():
    data = survey().cast({"zone": pl.String})
    for keywords in ({"strata": ["a", "zone"]}, {"context": "zone"}):
        assert size(data, missing={"zone": {"min": 10}}, **keywords) == (survey()["zone"] < 10).sum()


@pytest.mark.parametrize("missing", [["Refusd"], {"b": "Refusd"}, {"a": "Refused"}, "7,9", {"y": "-9..-1"}])
def test_text_that_matches_nothing_is_an_error(missing):
    with pytest.raises(MaihdaError, match="matches no value or label"):
        sample_of(survey(b=["Refused"]), missing=missing)


@pytest.mark.parametrize("role", ["weights", "frequency", "trials", "psu", "context"])
def test_a_list_for_all_columns_spares_those_that_hold_no_answers(role):
    data = survey(y=[7, 9]).with_columns(pl.col("zone") + 5)
    assert size(data, missing=[7, 8, 9], **{role: "zone"}) == N - 50


def test_a_listed_code_does_not_become_a_time():
    panel = survey().with_columns(id=np.arange(N) // 4, a=np.arange(N) // 4 % 2, b=np.arange(N) // 4 % 3)
    growth = {"person": "id", "time": "t", "missing": [-9, 7]}
    assert size(panel.with_columns(t=5 + np.arange(N) % 4), **growth) == N
    coded = panel.with_columns(t=np.where(np.arange(N) % 40, np.arange(N) % 4, -9))
    assert question(coded, **growth).column == "t"


def test_na_is_kept_in_plain_text_on_request_but_never_among_numbers(tmp_path):
    survey(b=["NA"], x=["NA"]).write_csv(path := tmp_path / "a.csv")
    assert size(path) == N - 20
    for role in ({}, {"strata": ["a", "zone"], "covariates": "b"}):
        assert size(path, missing={"b": []}, **role) == size(survey(b=["NA"]), **role) == N
    assert size(path, covariates="x", missing={"b": [], "x": []}) == size(survey(x=["NA"]), covariates="x") == N - 20
    gaps = dict(maihda.describe(path, missing={"b": [], "x": []}).columns().select("column", "missing").rows())
    assert (gaps["b"], gaps["x"]) == (0, 20)


def test_text_codes_are_matched_like_numeric_ones(tmp_path):
    numbers = np.random.default_rng(1).choice([1, 2, 3, 99], N)
    labels = {1: "Low", 2: "Mid", 3: "High", 99: "Keine Angabe"}
    for name, spell in (("text", str), ("number", int)):
        frame = survey().with_columns(e=pl.Series([spell(number) for number in numbers]))
        spelled = {"e": {spell(code): label for code, label in labels.items()}}
        pyreadstat.write_sav(frame, tmp_path / f"{name}.sav", variable_value_labels=spelled)
    dimension, outcome = {"strata": ["a", "e"]}, {"outcome": "e", "missing": [99]}
    for keywords in (
        dimension | {"missing": [99], "reference": {"e": 2}},
        dimension | {"missing": {"e": {"min": 3}}},
        dimension | {"where": {"e": [1, "3"]}},
        dimension | {"recode": {"e": {"Upper": [2, 3]}}},
        outcome | {"event": 3},
        outcome | {"order": [3, 2, 1]},
    ):
        text, number = (sample_of(tmp_path / f"{name}.sav", **keywords) for name in ("text", "number"))
        assert np.array_equal(text.stratum, number.stratum)
        assert np.array_equal(text.outcome.values, number.outcome.values)
        assert [(d.labels, d.reference) for d in text.dimensions] == [
            (d.labels, d.reference) for d in number.dimensions
        ]


def test_groups_are_asked_about_once_and_together():
    data = survey().with_columns(g=pl.when(pl.int_range(N) < 100).then(0).otherwise(1 + pl.int_range(N) % 3))
    in_first = pl.col("g") == 0
    coded = data.with_columns(y=pl.when(in_first & (pl.col("y") == 1)).then(-9).otherwise("y"))
    with pytest.raises(MaihdaError, match="look like codes") as caught:
        maihda.fit_groups(coded, "g", **KEYWORDS, family="poisson", missing={"g": [3]})
    assert list(maihda.fit_groups(coded, "g", **KEYWORDS | caught.value.answers[0].keywords)) == ["0", "1", "2"]
    # Only in the first group does 9 stand apart.
    wide = data.with_columns(y=pl.when(in_first).then(pl.col("y").replace(5, 9)).otherwise("zone"))
    question(wide.filter(in_first))
    assert not maihda.fit_groups(wide, "g", **KEYWORDS).failures


def test_analysis_files_and_flags(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    survey(y=[7, 9], b=["NA", "Refused"]).write_csv("a.csv")
    top = 'data = "a.csv"\noutcome = "y"\nstrata = ["a", "zone"]\ndraws = 0\n'

    def people(text):
        Path("a.toml").write_text(top + text, encoding="utf-8")
        return [result.overview.people for result in maihda.run("a.toml").values()]

    assert people("missing = { y = [] }") == [N]
    assert people("missing = { min = 7, max = 9 }")[0] < people("missing = { y = { min = 7 } }")[0] == N - 50
    unset = '[[analysis]]\n[[analysis]]\ncovariates = ["b"]\nmissing = { y = [], b = [] }'
    assert people(f'missing = {{ y = [7, 9], b = ["Refused"] }}\n{unset}') == [N - 50, N - 20]
    assert len(people('missing = [7, 9, "Refused"]\n[[analysis]]\n[[analysis]]\ncovariates = ["b"]')) == 2
    for flag, expected in (("y=7,9", "1,150 people"), ("y=", "1,200 people")):
        main(shlex.split(f"run a.csv --outcome y --strata a zone --draws 0 --missing {flag}"))
        assert expected in capsys.readouterr().out


def test_describe_never_asks():
    found = maihda.describe(survey(x=[999]), ["a", "x"], bins={"x": [50]})
    assert found.categories().filter(column="x").select("category", "n").rows() == [("999", 20)]


def test_the_zeros_of_a_transport_file_read_by_pandas_are_zeros():
    data = survey(x=[16.0**-65])
    with pytest.raises(MaihdaError, match=r"20 zeros, counting 5\.4e-79"):
        sample_of(data, outcome="x", transform="log")
    assert size(data, outcome="x", transform="log", missing={"x": 0}) == N - 20


def test_labels_that_pandas_put_in_place_of_numbers_are_not_to_be_deleted(tmp_path):
    pyreadstat.write_dta(survey(), tmp_path / "a.dta", variable_value_labels={"y": {1: "Not at all", 5: "Fully"}})
    frame = pd.read_stata(tmp_path / "a.dta")
    with pytest.raises(MaihdaError, match="file itself") as caught:
        sample_of(frame, family="gaussian")
    assert "`missing`" not in str(caught.value)
    recoded = sample_of(frame, family="gaussian", recode={"y": {"Not at all": 1, "Fully": 5}})
    assert recoded.outcome.values.tolist() == survey()["y"].to_list()


def test_a_recoding_gives_one_order_from_every_kind_of_file(tmp_path):
    data = survey().with_columns(pl.col("zone") % 3 * 5)
    data.write_csv(tmp_path / "a.csv")
    pyreadstat.write_dta(data, tmp_path / "a.dta")
    for source in (tmp_path / "a.csv", tmp_path / "a.dta", data.cast({"zone": pl.String})):
        made = sample_of(source, strata=["zone", "a"], recode={"zone": {0: "Low", 5: "Mid", 10: "High"}})
        assert made.dimensions[0].labels == ("Low", "Mid", "High")


def test_clean_columns_are_seldom_questioned():
    counts = [SIMULATION["false_questions"](name, 40, largest=10_000) for name in SIMULATION["CLEAN"]]
    assert sum(counts) <= 40 * len(counts) / 200


def test_planted_codes_are_mostly_found():
    exact = [SIMULATION["detections"](name, 20, largest=10_000)[1] / 20 for name in SIMULATION["PLANTED"]]
    assert np.mean(exact) > 0.9 and min(exact) > 0.25


def test_real_files(shared_data):
    found = {(name, column): codes for name, column, codes in SIMULATION["real_columns"](shared_data)}
    assert not [place for place, codes in found.items() if codes and place[0].endswith(".csv")]
    # The codebook: the nine items of the PHQ-9 run from 0 to 3, and 7 and 9 are refused and don't know.
    items = [codes for (_, column), codes in found.items() if column.startswith("DPQ0")]
    assert len(items) == 18 and all(codes and set(codes) <= {7, 9} for codes in items)
    assert not [codes for (_, column), codes in found.items() if codes and re.match("BPX[SD]|RID|WT|SDM", column)]
