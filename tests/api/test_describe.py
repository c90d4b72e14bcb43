"""`describe`: complete tables in Python, and no individual's value in its text."""

import numpy as np
import polars as pl
import pyreadstat
import pytest

import maihda
from maihda.cli import main


@pytest.fixture(scope="module")
def data():
    rng, n = np.random.default_rng(3), 400
    return pl.DataFrame(
        {
            "id": np.arange(n) + 710_001,
            "name": [f"Person {i}" for i in range(n)],
            "sex": rng.integers(1, 3, n),
            "race": ["Martian", "white ", None, "", *rng.choice(["White", "Black", "Asian"], n - 4)],
            "income": [987_654.0, *[-9.0] * 12, None, *rng.uniform(1000, 5000, n - 14).round()],
            "age": [99, *rng.integers(18, 66, n - 1)],
        }
    )


def test_columns_and_categories_are_counts_by_hand(data):
    found = maihda.describe(data)
    assert found.columns().select("column", "type", "missing").rows() == [
        ("id", "numbers", 0),
        ("name", "text", 0),
        ("sex", "numbers", 0),
        ("race", "text", 2),
        ("income", "numbers", 1),
        ("age", "numbers", 0),
    ]
    races = dict(found.categories().filter(column="race").select("category", "n").rows())
    assert races == {"Martian": 1} | {
        name: (data["race"] == name).sum() + (name == "White") for name in ("Asian", "Black", "White")
    }
    assert found.categories().filter(column="income").select("category", "n").rows() == [("-9", 12)]
    real = data.filter(pl.col("income") > 0)["income"]
    assert found.columns().filter(column="income").select("mean", "sd").row(0) == pytest.approx(
        (real.mean(), real.std())
    )


def test_a_text_file_is_described_like_its_table(data, tmp_path):
    data.write_csv(path := tmp_path / "data.csv", separator=";", decimal_comma=True)
    found, expected = maihda.describe(path), maihda.describe(data)
    assert found.columns().equals(expected.columns())
    assert found.categories().equals(expected.categories())


def test_the_strata_are_those_of_the_fit(data):
    keywords = {"bins": {"age": 2}, "where": {"income": {"min": 2000}}, "recode": {"race": {"Asian": "Black"}}}
    strata = ["sex", "race", "age"]
    fitted = maihda.fit(data, outcome="id", strata=strata, draws=0, **keywords).strata().select(*strata, "n")
    assert set(maihda.describe(data, strata, **keywords).strata().rows()) == set(fitted.rows())


def test_missing_codes_apply_to_any_column(data):
    assert maihda.describe(data, missing={"income": -9}).columns().filter(column="income")["missing"].item() == 13


def test_the_command_shows_labels_and_no_individuals_value(data, tmp_path, capsys):
    path = tmp_path / "survey.sav"
    pyreadstat.write_sav(
        data, path, column_labels={"sex": "Sex at birth"}, variable_value_labels={"sex": {1: "Male", 2: "Female"}}
    )
    main(["describe", str(path), "--strata", "sex", "race"])
    text = "".join(capsys.readouterr())
    assert "sex: Sex at birth" in text
    assert f"1=Male ({(data['sex'] == 1).sum()})" in text
    assert "<5" in text
    assert "--min-cell 0" in text
    for private in ("Martian", "Person ", "710,001", "710001", "710,400", "987", "99 ("):
        assert private not in text
    main(["describe", str(path), "--min-cell", "0"])
    assert "Martian (1)" in capsys.readouterr().out


def test_people_are_counted_and_not_rows(data):
    assert "Martian" not in str(maihda.describe(pl.concat([data] * 6), ["sex", "race"], person="id"))
    counted = data.group_by("sex", "race").len()
    assert maihda.describe(counted, ["sex", "race"], frequency="len").strata()["n"].sum() == 398


def test_no_column_is_refused():
    odd = {
        "none": [None] * 40,
        "list": [[1]] * 40,
        "flag": [True, False] * 20,
        "^big$": [np.inf, 1e300, *map(float, range(38))],
    }
    table = pl.DataFrame(odd).with_columns(day=pl.date(2020, 1, 1), n=pl.Series(["n/k", *map(str, range(39))]))
    found = maihda.describe(table)
    assert found.columns()["type"].to_list() == ["empty", "other", "categories", "numbers", "dates", "numbers"]
    assert "True (20)" in str(found)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"outcome": "age"}, "no option of `describe`"),
        ({"bins": {"age": 2}}, "Add `strata`"),
        ({"strata": ["sex", "rase"]}, "Did you mean 'race'"),
        ({"missing": {"agee": 99}}, "Did you mean 'age'"),
    ],
)
def test_mistakes_are_named(data, keywords, message):
    with pytest.raises(maihda.MaihdaError, match=message):
        maihda.describe(data, **keywords)
