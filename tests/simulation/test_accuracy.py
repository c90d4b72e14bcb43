"""The closed forms against simulations of their definitions, and their figures."""

import io

import numpy as np
import polars as pl
import pytest

import maihda
from maihda import MaihdaError

SETTING = {"vpc": 0.15, "pcv": 0.9}
STRATA = ["sex", "ethnicity", "age_group", "income"]


def predictions(vpc, pcv, sizes, additive, truth, rng):
    noise = (1 - vpc) / sizes
    simple, left = rng.normal(truth, np.sqrt(noise)), vpc * (1 - pcv)
    return simple, vpc / (vpc + noise) * simple, additive + left / (left + noise) * (simple - additive)


def check_across_strata(table, vpc, pcv, sizes, rng):
    additive = rng.normal(0, np.sqrt(vpc * pcv), len(sizes))
    truth = rng.normal(additive, np.sqrt(vpc * (1 - pcv)))
    for row, means in zip(table.to_dicts(), predictions(vpc, pcv, sizes, additive, truth, rng), strict=True):
        measured = [means.var(), np.corrcoef(means, truth)[0, 1], np.mean((means - truth) ** 2)]
        assert [row["variance"], row["correlation"], row["mse"]] == pytest.approx(measured, rel=0.012)


@pytest.mark.parametrize(("vpc", "pcv", "n"), [(0.15, 0.9, 10), (0.05, 0.6, 3), (0.5, 0, 1), (0.02, 1, 200)])
def test_equal_strata(vpc, pcv, n):
    table = maihda.accuracy(vpc=vpc, pcv=pcv, n=n)

    assert table.columns == ["method", "n", "variance", "correlation", "mse"]
    assert table["method"].to_list() == ["simple", "null", "adjusted"]
    check_across_strata(table, vpc, pcv, np.full(500_000, n), np.random.default_rng(0))


def test_strata_of_given_sizes():
    sizes, rng = [1, 3, 3, 20, 500], np.random.default_rng(1)
    check_across_strata(maihda.accuracy(**SETTING, sizes=sizes), 0.15, 0.9, np.repeat(sizes, 100_000), rng)


def test_strata_whose_sizes_have_a_coefficient_of_variation():
    rng = np.random.default_rng(2)
    sizes = 1 + rng.lognormal(2, 0.9, 500_000)
    table = maihda.accuracy(**SETTING, n=sizes.mean(), cv=sizes.std() / sizes.mean())
    check_across_strata(table, 0.15, 0.9, sizes, rng)


def test_one_stratum_over_repeated_samples():
    table = maihda.stratum_accuracy(**SETTING, n=10, additive=-0.5, interaction=0.2)
    samples = predictions(0.15, 0.9, 10, -0.5, np.full(500_000, -0.3), np.random.default_rng(3))

    for row, means in zip(table.to_dicts(), samples, strict=True):
        assert [row["estimate"], row["bias"]] == pytest.approx([means.mean(), means.mean() + 0.3], abs=0.002)
        assert [row["variance"], row["mse"]] == pytest.approx([means.var(), np.mean((means + 0.3) ** 2)], rel=0.01)


def test_reliabilities_are_those_of_a_fit():
    result = maihda.fit(maihda.example(), outcome="blood_pressure", strata=STRATA, draws=0)
    strata = result.strata("null")
    table = maihda.stratum_accuracy(vpc=result.vpc.estimate, pcv=0, n=strata["n"]).filter(method="null")

    assert table["reliability"].to_list() == pytest.approx(strata["reliability"].to_list())


def test_lists_give_every_combination():
    table = maihda.accuracy(vpc=np.array([0.05, 0.15]), pcv=[0.6, 0.9], n=range(5, 11))

    assert table.height == 2 * 2 * 6 * 3
    assert table.filter(**SETTING, n=10).drop("vpc", "pcv").equals(maihda.accuracy(**SETTING, n=10))


def test_without_inequality_there_is_no_correlation():
    table = maihda.accuracy(vpc=0, pcv=0.5, n=4)
    assert table.select("variance", "correlation", "mse").rows() == [(0.25, None, 0.25), (0, None, 0), (0, None, 0)]


@pytest.mark.parametrize(
    ("keywords", "named"),
    [
        ({"vpc": 15}, "`vpc`"),
        ({"vpc": 1}, "`vpc`"),
        ({"vpc": float("nan")}, "`vpc`"),
        ({"vpc": "0.15"}, "`vpc`"),
        ({"pcv": [0.5, -0.1]}, "`pcv`"),
        ({"pcv": None}, "`pcv`"),
        ({"n": 0}, "`n`"),
        ({"n": float("inf")}, "`n`"),
        ({"n": True}, "`n`"),
        ({"n": []}, "`n` is empty"),
        ({"n": None}, "either `n`"),
        ({"sizes": [3, 4]}, "either `n`"),
        ({"n": None, "sizes": [3, 0]}, "`sizes`"),
        ({"n": None, "sizes": [3, 4], "cv": 1}, "leave `cv` out"),
        ({"cv": -1}, "`cv`"),
        ({"n": 1, "cv": 1}, "cannot differ"),
    ],
)
def test_bad_values_are_refused_by_name(keywords, named):
    with pytest.raises(MaihdaError, match=named):
        maihda.accuracy(**(SETTING | {"n": 10} | keywords))


def lines(figure):
    figure.savefig(io.BytesIO(), dpi=30)
    return {line.get_label(): line.get_xydata() for line in figure.axes[0].lines}


def test_figure_across_strata():
    drawn = lines(maihda.plot_accuracy("variance", **SETTING))

    assert drawn["Simple mean"][:, 1] == pytest.approx(0.15 + 0.85 / np.arange(1, 101))
    assert drawn["True means"][0, 1] == 0.15


def test_figure_for_one_stratum_spans_each_models_own_range():
    drawn = lines(maihda.plot_accuracy("stratum_bias", **SETTING))

    assert drawn["Null model"][-1] == pytest.approx(1.96 * 0.15**0.5 * np.array([1, -0.085 / 0.235]))
    assert drawn["Adjusted model"][-1] == pytest.approx(1.96 * 0.015**0.5 * np.array([1, -0.85]))


@pytest.mark.parametrize(
    ("name", "keywords", "named"),
    [
        ("corelation", {}, "Did you mean 'correlation'"),
        ("mse", {"n": 10}, "several sizes"),
        ("stratum_mse", {"n": [5, 10]}, "`n` must be one number"),
        ("stratum_mse", {"cv": 1}, "leave `cv` out"),
    ],
)
def test_bad_figures_are_refused(name, keywords, named):
    with pytest.raises(MaihdaError, match=named):
        maihda.plot_accuracy(name, **SETTING, **keywords)


@pytest.fixture(scope="module")
def sparse():
    return maihda.fit(maihda.example(800), outcome="blood_pressure", strata=STRATA, draws=0)


@pytest.fixture(scope="module")
def unprotected():
    return maihda.fit(maihda.example(800), outcome="blood_pressure", strata=STRATA, draws=0, min_cell=0)


def test_three_means_of_every_stratum_but_the_small_ones(sparse, unprotected):
    heights = lines(maihda.plot_means(sparse))["Simple mean"][:, 1]
    large = sparse.strata().filter(pl.col("n") >= 5)
    assert np.sort(heights[~np.isnan(heights)]) == pytest.approx(large["observed"].sort().to_numpy())

    drawn = lines(maihda.plot_means(unprotected))
    shown = sparse.strata().with_columns(null=sparse.strata("null")["estimate"]).sort("estimate")
    assert large.height < shown.height
    for label, column in (("Simple mean", "observed"), ("Null model", "null"), ("Adjusted model", "estimate")):
        heights = drawn[label][:, 1]
        assert heights[~np.isnan(heights)] == pytest.approx(shown[column].to_numpy())


def test_one_stratum_is_a_weighted_average(unprotected):
    row = unprotected.strata().sort("n").row(-1, named=True)
    drawn = lines(maihda.plot_means(unprotected, {name: row[name] for name in STRATA}))
    simple, implied, shrunken = (points[1, 0] for points in drawn.values())

    assert simple == pytest.approx(row["observed"])
    assert shrunken == pytest.approx(row["reliability"] * simple + (1 - row["reliability"]) * implied)


def test_a_small_or_unknown_stratum_is_refused(sparse):
    smallest = sparse.strata().sort("n").select(STRATA).row(0, named=True)
    for stratum, named in ((smallest, "fewer than 5"), ({"sex": "Male"}, "each"), (smallest | {"sex": "M"}, "'M'")):
        with pytest.raises(MaihdaError, match=named):
            maihda.plot_means(sparse, stratum)
