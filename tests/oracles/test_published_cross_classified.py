"""The cross-classified paper's design against its equations, and a short run against its tables."""

import numpy as np
import polars as pl
import pytest
from builders import validation_script

import maihda
from maihda.simulation.papers.cross_classified import CrossClassified, population

SCRIPT = validation_script("published_cross_classified")
REPLICATES = 20


@pytest.fixture(scope="module")
def measured():
    return SCRIPT["measure"](REPLICATES)


def fitted(rows, coding="indicators", **keywords):
    data = CrossClassified(rows, coding).simulate(np.random.default_rng(3))
    return data, maihda.fit(data.table, **data.keywords, draws=0, **keywords)


def estimates(table):
    return SCRIPT["labelled"](table).sort("stratum")["estimate"].to_numpy()


def test_the_true_means_follow_the_papers_equation_1():
    strata = population()
    b, h, w = ((strata[name] == "yes").to_numpy() for name in ("black", "hispanic", "white"))
    first, woman = (strata["generation"] == "FG").to_numpy(), (strata["gender"] == "women").to_numpy()
    score = (
        (47 - 6 * b - 10 * h + 2 * w + w * h)
        + first * (-3 - b + 2 * h + 2 * w - w * h)
        + woman * (-10 - 2 * b + h - 4 * w + 5 * w * h)
        + first * woman * (3 + 4 * b + w - w * h)
    )
    np.testing.assert_array_equal(strata["truth"], score)
    np.testing.assert_array_equal(49 - score, SCRIPT["DEBTS"])
    assert strata["share"].sum() == pytest.approx(1)


def test_courses_and_students_have_the_papers_variances():
    data = CrossClassified(100_000).simulate(np.random.default_rng(0))
    noise = data.table.join(data.truth, on=data.keywords["strata"]).select(
        "course", e=pl.col("score") - pl.col("truth")
    )
    courses = noise.group_by("course").agg(pl.len(), mean=pl.col("e").mean(), variance=pl.col("e").var())
    assert set(courses["len"]) == {50}
    assert courses["variance"].mean() == pytest.approx(400, abs=3 * 1.8)
    assert courses["mean"].var() == pytest.approx(100 + 400 / 50, abs=3 * 3.4)


def test_five_races_are_the_indicators_and_one_interaction():
    _, five = fitted(5000, "categories")
    _, three = fitted(5000)
    _, crossed = fitted(5000, effects=["generation", "gender", "black", ("hispanic", "white")])
    np.testing.assert_allclose(estimates(crossed.strata()), estimates(five.strata()), atol=1e-3)
    np.testing.assert_allclose(*(estimates(each.compare(["saturated"])) for each in (three, five)), atol=1e-3)
    assert [len(each.coefficients().filter(model="adjusted")) for each in (three, five)] == [6, 7]  # Equation 3 has 6


def test_contrasts_recover_the_educational_debts():
    _, result = fitted(200_000)
    gaps = SCRIPT["labelled"](result.contrasts(versus=SCRIPT["CG_WHITE_MEN"]).filter(measure="difference"))
    assert len(gaps) == 20
    errors = 20 * (1 / gaps["n"] + 1 / gaps["n_versus"]).sqrt()
    assert ((gaps["estimate"] - (gaps["truth"] - 49)).abs() < 3.5 * errors).all()


def test_table_4_is_reproduced_within_monte_carlo_error(measured):
    total = SCRIPT["table_4"](measured["errors"])["Total"]
    assert np.abs(SCRIPT["distances"](total, REPLICATES, 0.1)).max() < 3
    fixed, multilevel = np.array(total)[:, 1].reshape(-1, 2).T
    assert (multilevel < fixed).all()


def test_maihda_gains_most_in_small_strata_and_underestimates_them(measured):
    errors, mean = measured["errors"].filter(rows=500), SCRIPT["mean"]
    small, large = errors.filter(pl.col("n") <= 5), errors.filter(pl.col("n") > 100)
    in_small, in_large = (
        mean(part.filter(method=SCRIPT["BAYES"]), "absolute")[0]
        / mean(part.filter(method=SCRIPT["FIXED"]), "absolute")[0]
        for part in (small, large)
    )
    assert in_small < 0.7 < 0.9 < in_large
    assert mean(small.filter(method=SCRIPT["BAYES"]), "error")[0] < 0


def test_reml_recovers_the_variances_of_the_design(measured):
    null = measured["variances"].filter(summary="REML", model="null", rows=5000)
    for level, truth in {"residual": 400, "course": 100, "stratum": population()["truth"].var()}.items():
        estimate, error = SCRIPT["mean"](null.filter(measure=level), "value")
        assert abs(estimate - truth) < 3 * error


def test_the_report_sets_published_beside_measured(measured, capsys):
    SCRIPT["report"](measured, REPLICATES)
    total = measured["errors"].filter(rows=500, method=SCRIPT["FIXED"])["absolute"].mean()
    assert f"| Total | 5.5 / {total:.2f} ± " in capsys.readouterr().out


def test_simulate_knows_the_design():
    summary = maihda.simulate(
        "cross-classified", methods=["saturated", "adjusted"], replicates=40, rows=1000, draws=0, jobs=1
    ).summary()
    for method, published in {"saturated": 3.9, "adjusted": 2.8}.items():
        row = summary.filter(method=method, measure="absolute_error").row(0, named=True)
        assert abs(row["estimate"] - published) < 3 * row["mc_error"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("rows", 60),
        ("rows", 500.5),
        ("coding", "dummies"),
        ("course_sd", -1),
        ("course_sd", np.nan),
        ("course_sd", "ten"),
    ],
)
def test_bad_settings_are_refused_by_name(name, value):
    with pytest.raises(maihda.MaihdaError, match=name):
        CrossClassified(**{name: value})
