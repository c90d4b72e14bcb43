"""Reports of contexts, growth, slopes and contrasts."""

import json
import re
from functools import partial

import numpy as np
import polars as pl
import pytest
from builders import known, saved_json, summary

import maihda
from maihda.present.formats import html
from maihda.present.formats import json as json_format
from maihda.present.reports.analysis_report import describe

STRATA = ["sex", "ethnicity", "income"]
GROWTH = {"outcome": "wellbeing", "person": "person", "time": "wave"}
SMALL = {"sex": "Male", "ethnicity": "Asian", "income": "Low"}
IS_SMALL = pl.all_horizontal(pl.col(name) == label for name, label in SMALL.items())


fit = partial(maihda.fit, strata=STRATA, draws=200)


def words(result):
    return re.sub(r"<style.*?</style>|<[^>]*>", " ", html.written(describe(result)), flags=re.DOTALL)


@pytest.fixture(scope="module")
def panel():
    """One stratum has two people, whose rows outnumber `min_cell`."""
    data = maihda.example(4000, kind="panel")
    kept = data.filter(IS_SMALL)["person"].unique().sort().head(2).to_list()
    return data.filter(~IS_SMALL | pl.col("person").is_in(kept))


@pytest.fixture(scope="module")
def growth(panel):
    return fit(panel.filter(~IS_SMALL), **GROWTH)


@pytest.fixture(scope="module")
def with_small(panel):
    return fit(panel, **GROWTH)


@pytest.fixture(scope="module")
def slopes():
    return fit(maihda.example(5000), outcome="activity", slopes=["programme"], context=["neighbourhood"])


@pytest.fixture(scope="module")
def lopsided():
    """The highest stratum has two people."""
    data = maihda.example(3000).drop_nulls("income")
    return fit(
        pl.concat([data.filter(~IS_SMALL), data.filter(IS_SMALL).head(2).with_columns(activity=900.0)]),
        outcome="activity",
    )


@pytest.mark.parametrize("name", ["growth", "slopes"])
def test_the_summary_fits_a_screen_and_says_where_it_is_taken(name, request, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    result = request.getfixturevalue(name)
    text = summary(result, notes=False)
    assert len(text.splitlines()) <= 30
    flat = " ".join(text.split())
    assert {"growth": "at baseline", "slopes": "at the average mix of programme"}[name] in flat
    assert f"{result.vpc.estimate:.1%}" in flat


def test_the_report_gives_every_share_and_measure(growth, slopes):
    for result in (growth, slopes):
        text = words(result)
        shares = result.measures().filter(pl.col("measure").str.contains("vpc|pcv"))
        for estimate in (*result.shares()["estimate"], *shares["estimate"].drop_nulls()):
            assert f"{estimate:.1%}" in text
        assert "Covariance: intercept and" in text
    assert "figure-shrinkage" not in html.written(describe(growth))


def test_json_holds_the_new_tables(growth, slopes):
    for result, names in ((growth, ("shares", "over_time", "structures")), (slopes, ("shares", "along"))):
        tables = saved_json(result)
        assert all(tables[name] == getattr(result, name)().to_dicts() for name in names)
        assert "contrasts" not in tables
    assert tables["slopes"] == slopes.slopes().with_columns(suppressed=False).to_dicts()


@pytest.mark.parametrize(
    ("kind", "keywords", "phrase"),
    [
        ("panel", GROWTH | {"time": "date", "outcome": "distress"}, "odds ratio per year"),
        ("panel", GROWTH | {"stratum_slope": False, "context": ["neighbourhood"]}, "assumed to change at one rate"),
        ("panel", GROWTH | {"degree": 2, "draws": 0}, "wave²"),
        ("panel", GROWTH | {"min_cell": 5000}, "only measures of the whole sample"),
        ("survey", {"outcome": "hypertension", "slopes": ["bmi"]}, "at the mean of bmi"),
        (
            "survey",
            {"outcome": "health", "slopes": ["smoker", "bmi"], "draws": 0},
            "odds ratio for smoker = Yes (against No)",
        ),
    ],
)
def test_every_kind_of_model_has_a_report(kind, keywords, phrase):
    text = words(fit(maihda.example(2000, kind=kind), **keywords))
    assert phrase in text
    assert not re.search(r"\b(nan|inf|None(?! of))\b", text)


def test_each_panel_picks_out_its_own_trajectory(growth):
    table = growth.trajectories()
    for axes in growth.plot("trajectories", min_cell=0).axes:
        stratum = dict(line.split(": ") for line in axes.texts[0].get_text().splitlines())
        np.testing.assert_allclose(axes.lines[1].get_ydata()[:-1], table.filter(**stratum)["estimate"])
    for axes in growth.plot("trajectories", by="category", min_cell=0).axes:
        name, label = axes.texts[0].get_text().split(": ")
        drawn = axes.lines[1].get_ydata()
        np.testing.assert_allclose(drawn[~np.isnan(drawn)], table.filter(pl.col(name) == label)["estimate"])


def test_a_small_stratum_of_a_panel_is_hidden_in_every_table(with_small):
    tables = saved_json(with_small)
    allowed = {*STRATA, "suppressed", "time", "term", "expected", "expected_low", "expected_high"}
    for name in ("trajectories", "slopes", "yardstick"):
        for row in tables[name]:
            assert row["suppressed"] == (SMALL.items() <= row.items()) == (known(row) <= allowed)


@pytest.mark.parametrize("name", ["trajectories", "slopes"])
def test_a_small_stratum_of_a_panel_is_not_drawn(with_small, name):
    own = getattr(with_small, name)().filter(IS_SMALL)["estimate"][-1]

    def is_drawn(**options):
        return any(own in line.get_ydata() for axes in with_small.plot(name, **options).axes for line in axes.lines)

    assert is_drawn(min_cell=0)
    assert not is_drawn()


def test_a_small_category_of_a_panel_is_left_out(panel):
    data = panel.with_columns(
        ethnicity=pl.when(pl.col("person") <= 3).then(pl.lit("Zeta")).otherwise(pl.col("ethnicity").cast(pl.String))
    )
    tables = json.loads(json_format.written(describe(fit(data, **GROWTH, draws=0))))
    assert tables["eligible_people"] - tables["overview"]["people"] == 3 + 2
    assert "Zeta" not in json.dumps(tables)


def test_a_slope_that_marks_four_people_is_hidden():
    strata = ["sex", "smoker"]
    data = maihda.example(2000).with_columns(odd=pl.struct(strata).is_first_distinct().cast(pl.Int8))
    tables = saved_json(fit(data, outcome="activity", strata=strata, slopes=["odd"], draws=0))
    assert {row[name] for row in tables["slopes"] for name in ("estimate", "expected")} == {None}
    assert {row["estimate"] for row in tables["coefficients"] if "odd" in row["term"]} == {None}


def test_a_contrast_is_hidden_if_either_side_is_small(lopsided):
    assert lopsided.contrasts().filter(contrast="gap")["n"][0] == 2
    for row in saved_json(lopsided, versus={"sex": "Female"})["contrasts"]:
        assert row["n"] >= 5
        assert not SMALL.items() <= row.items()
    rows = saved_json(lopsided, versus=SMALL)["contrasts"]
    assert {(row["estimate"], row["n_versus"]) for row in rows if row["contrast"] == "stratum"} == {(None, None)}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"include": ["contrast"]}, "Did you mean 'contrasts'"),
        ({"versas": {"sex": "Male"}}, "Did you mean 'versus'"),
        ({"versus": "sex=Male"}, "categories by dimension"),
        ({"group": {"sex": "Male"}}, "needs `versus`"),
    ],
)
def test_bad_options_are_refused(lopsided, tmp_path, options, message):
    with pytest.raises(maihda.MaihdaError, match=message):
        lopsided.save(tmp_path / "report.html", **options)


@pytest.mark.parametrize("name", ["over_time", "trajectories", "slopes", "along"])
def test_a_figure_that_does_not_apply_is_refused(lopsided, name):
    with pytest.raises(maihda.MaihdaError):
        lopsided.plot(name)
