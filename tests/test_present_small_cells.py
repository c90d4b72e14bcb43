"""Nothing that is shown or saved gives a small stratum's own values."""

import json

import numpy as np
import polars as pl
import pytest

import maihda
from maihda.present import terminal
from maihda.present.formats import html
from maihda.present.formats import json as json_format
from maihda.present.report import describe

STRATA = ["a", "b"]


def survey(*extra):
    """Twelve strata of 30 people, less the pair (r, v), plus some more rows."""
    random = np.random.default_rng(3)
    means = {(a, b): random.normal(100, 10) for a in "pqr" for b in "stuv" if (a, b) != ("r", "v")}
    rows = [(a, b, random.normal(mean, 5)) for (a, b), mean in means.items() for _ in range(30)]
    return pl.DataFrame([*rows, *extra], schema=["a", "b", "y"], orient="row")


def fit(data, **keywords):
    return maihda.fit(data, **{"outcome": "y", "strata": STRATA, "draws": 200} | keywords)


def saved(result):
    return json.loads(json_format.written(describe(result)))


def known(row):
    return {name for name, value in row.items() if value is not None}


@pytest.fixture(scope="module")
def result():
    return fit(survey(("r", "v", 157.7)))


def test_a_small_stratum_keeps_its_row_with_the_additive_prediction_alone(result):
    tables = saved(result)
    stratum, interaction = tables["strata"][-1], tables["interactions"][-1]
    assert known(stratum) == {"a", "b", "expected", "expected_low", "expected_high", "suppressed"}
    assert known(interaction) == {"a", "b", "suppressed"}
    assert [row["suppressed"] for row in tables["strata"]] == [False] * 11 + [True]
    assert tables["sizes"][0]["people"] is None
    assert result.strata().filter(n=1)["observed"].item() == pytest.approx(157.7)


@pytest.mark.parametrize(
    ("sizes", "totals"), [((3,), [None, None]), ((1, 2), [None, None]), ((3, 4), [None, None]), ((2, 4), [6, 330])]
)
def test_a_band_is_hidden_only_if_it_tells_and_never_alone(sizes, totals):
    extra = [(a, b, 100.0 + k) for (a, b), size in zip(("rv", "pw"), sizes, strict=False) for k in range(size)]
    assert [row["people"] for row in saved(fit(survey(*extra)))["sizes"] if row["strata"]] == totals


def test_ranks_leave_no_gap_where_a_small_stratum_would_be(result):
    assert result.strata().filter(n=1)["rank"].item() == 1
    shown = sorted(saved(result)["strata"][:-1], key=lambda row: -row["estimate"])
    assert [row["rank"] for row in shown] == list(range(1, 12))
    assert all(1 <= row["rank_low"] <= row["rank"] <= row["rank_high"] <= 11 for row in shown)


def test_text_hides_the_values_and_says_how_to_show_them(result):
    own = f"{result.strata().filter(n=1)['estimate'].item():.1f}"
    for text in (
        terminal.summary(result),
        html.fragment(describe(result)),
        html.written(describe(result)).split("<svg")[0],
    ):
        assert own not in text
    for text in (
        terminal.summary(result),
        html.fragment(describe(result)),
        html.written(describe(result)),
        json_format.written(describe(result)),
    ):
        assert "min_cell=0" in text
    assert ">157.7<" not in html.written(describe(result))
    assert ">157.7<" in html.written(describe(fit(survey(("r", "v", 157.7)), min_cell=0)))


@pytest.mark.parametrize("name", ["strata", "interactions", "shrinkage"])
def test_figures_hide_the_values(result, name):
    own = (result.interactions() if name == "interactions" else result.strata()).filter(n=1)["estimate"].item()

    def is_drawn(**options):
        axes = result.plot(name, **options).axes[0]
        points = [line.get_xydata() for line in axes.lines] + [each.get_offsets() for each in axes.collections]
        return (np.concatenate(points) == own).any()

    assert is_drawn(min_cell=0)
    assert not is_drawn()


def test_people_count_and_rows_do_not():
    data = survey(("r", "v", 120.0)).with_columns(times=5)
    assert not any(row["suppressed"] for row in saved(fit(data, frequency="times"))["strata"])


@pytest.mark.parametrize(
    ("reference", "hidden"), [("p", {"a=z"}), ("z", {"intercept", "a=p", "a=q", "a=r"})], ids=["other", "reference"]
)
def test_a_small_category_loses_its_predictions_and_coefficients(reference, hidden):
    result = fit(survey(("z", "s", 150.0), ("z", "t", 160.0)), reference={"a": reference})
    tables = saved(result)
    assert all(known(row) == {"a", "b", "suppressed"} for row in tables["strata"] if row["a"] == "z")
    lost = [row for row in tables["coefficients"] if row["estimate"] is None]
    assert {row["term"] for row in lost} == hidden
    assert all(known(row) <= {"model", "term", "variable", "category"} for row in lost)
    assert "would reveal a small category" in html.written(describe(result))


def test_a_small_combination_with_its_own_coefficient_is_hidden_too():
    data = survey(("r", "v", 150.0), ("r", "v", 160.0)).with_columns(c=pl.int_range(pl.len()) % 2)
    tables = saved(fit(data, strata=["a", "b", "c"], effects=["a", "b", "c", "a:b"]))
    assert [row["expected"] for row in tables["strata"] if row["suppressed"]] == [None, None]
    assert [row["term"] for row in tables["coefficients"] if row["estimate"] is None] == ["a=r:b=v"]


def test_notes_do_not_tell_that_a_small_category_has_no_events():
    data = survey(("zebra", "s", 0.0), ("zebra", "t", 0.0)).with_columns(pl.col("y") > 100)
    result = fit(data)
    assert any("zebra" in note for note in saved(fit(data, min_cell=0))["notes"])
    assert not any("zebra" in note for note in saved(result)["notes"])


def test_everything_can_be_hidden():
    result = fit(survey(), min_cell=1000)
    assert all(row["estimate"] is None for row in saved(result)["strata"])
    assert "hidden for 11 strata" in html.written(describe(result))


@pytest.mark.parametrize(
    "column", [pl.col("odd"), pl.format("kind {}", "odd").alias("odd")], ids=["number", "category"]
)
def test_a_covariate_that_marks_one_person_loses_its_coefficient(column, tmp_path):
    data = maihda.example(rows=1500).drop_nulls().with_columns(odd=(pl.int_range(pl.len()) == 7).cast(pl.Int8))
    result = maihda.fit(data.with_columns(column), outcome="age", strata=["sex", "income"], covariates=["odd"], draws=0)
    result.save(tmp_path / "out.json")
    rows = json.loads((tmp_path / "out.json").read_text())["coefficients"]
    assert [row["estimate"] for row in rows if row["variable"] == "odd"] == [None, None]
    assert all(row["estimate"] is not None for row in rows if row["variable"] == "sex")
