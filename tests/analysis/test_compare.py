"""The regressions against dense algebra, cross-validation against known errors, and the bootstrap against χ²."""

import numpy as np
import polars as pl
import pytest
from scipy import special, stats

import maihda

STRATA = ["a", "b", "c"]


def survey(rows=4000, seed=0):
    rng = np.random.default_rng(seed)
    a, b, c, x = (
        rng.integers(2, size=rows),
        rng.integers(3, size=rows),
        rng.integers(4, size=rows),
        rng.normal(size=rows),
    )
    eta = -1.6 + 0.4 * a + 0.2 * b + 0.1 * c - 0.5 * a * (b == 2) + 0.2 * x
    columns = {"ill": (rng.random(rows) < special.expit(eta)) * 1, "score": eta + rng.normal(size=rows)}
    return pl.DataFrame({"a": a, "b": b, "c": c, "x": x, "school": rng.integers(40, size=rows)} | columns)


def dummies(table, *others):
    coded = [
        table[name].to_numpy() == code for name, size in zip(STRATA, (2, 3, 4), strict=True) for code in range(1, size)
    ]
    return np.column_stack([np.ones(table.height), *coded, *others])


def glm(design, y, inverse, variance):
    beta = np.zeros(design.shape[1])
    for _ in range(30):
        mean = inverse(design @ beta)
        bread = np.linalg.inv(design.T * variance(mean) @ design)
        beta += bread @ design.T @ (y - mean)
    return beta, bread, bread @ (design.T * (y - mean) ** 2 @ design) @ bread


def test_modified_poisson_has_the_sandwich_errors():
    table = survey()
    design = dummies(table, *((table["a"] == 1) & (table["b"] == code) for code in (1, 2)), table["x"])
    beta, _, sandwich = glm(design, table["ill"].to_numpy(), np.exp, lambda mean: mean)
    result = maihda.fit(table, outcome="ill", strata=STRATA, covariates=["x"], draws=0)
    ours = result.compare_coefficients("regression", [("a", "b")])
    assert ours["term"].to_list()[-3:] == ["a=1:b=1", "a=1:b=2", "x"]
    assert np.log(ours["estimate"])[1:].to_numpy() == pytest.approx(beta[1:], abs=1e-4)
    assert ours["std_error"][1:].to_numpy() == pytest.approx(np.sqrt(sandwich.diagonal())[1:], rel=1e-3)


@pytest.mark.parametrize(
    ("outcome", "method", "inverse", "variance"),
    [
        ("ill", "main_effects", np.exp, lambda mean: mean),
        ("ill", "main_effects_logistic", special.expit, lambda mean: mean * (1 - mean)),
        ("score", "main_effects", lambda eta: eta, np.ones_like),
    ],
)
def test_main_effects_predict_as_a_glm(outcome, method, inverse, variance):
    table = survey()
    beta, _, _ = glm(dummies(table), table[outcome].to_numpy(), inverse, variance)
    ours = maihda.fit(table, outcome=outcome, strata=STRATA).compare(method)
    assert ours["estimate"].to_numpy() == pytest.approx(
        inverse(dummies(ours.cast(dict.fromkeys(STRATA, int))) @ beta), rel=1e-4
    )
    assert ours.select(pl.col("estimate").is_between("conf_low", "conf_high", closed="none").all()).item()


def test_a_binned_dimension_enters_as_its_number():
    table = survey()
    result = maihda.fit(table, outcome="score", strata=["a", "x"], bins={"x": [-1, 0, 1]}, draws=0)
    design = np.column_stack([np.ones(table.height), table["a"], table["x"]])
    fitted = design @ np.linalg.lstsq(design, table["score"])[0]
    stratum = 4 * table["a"].to_numpy() + np.digitize(table["x"], [-1, 0, 1])
    means = np.bincount(stratum, fitted) / np.bincount(stratum)
    assert result.compare("main_effects")["estimate"].to_numpy() == pytest.approx(means, abs=2e-3)
    assert result.compare("saturated", continuous=False)["estimate"].equals(result.compare("simple")["estimate"])


def test_a_context_stays_a_random_term():
    table = survey()
    table = table.with_columns(score=pl.col("score") + np.random.default_rng(1).normal(size=40)[table["school"]])
    result = maihda.fit(table, outcome="score", strata=STRATA, context=["school"], draws=0)
    errors = dict(result.compare_coefficients("main_effects").select("term", "std_error").rows())
    assert errors["a=1"] == pytest.approx(2 * np.sqrt(1.05 / 4000), rel=0.05)  # the schools' variance is not noise
    assert errors["intercept"] > 0.8 / np.sqrt(40)


def test_a_method_that_cannot_be_fitted_says_why():
    rng = np.random.default_rng(2)
    table = pl.DataFrame(
        {name: rng.integers(12, size=9000) for name in STRATA} | {"x": rng.random(9000), "y": rng.random(9000)}
    )
    ours = maihda.fit(table, outcome="y", strata=STRATA, covariates=["x"], draws=0).compare(["saturated", "simple"])
    failed = ours.filter(method="saturated")
    assert failed["estimate"].is_null().all()
    assert "1,729 coefficients" in failed["status"][0]
    assert ours.filter(method="simple")["status"].is_null().all()


def test_cross_validation_measures_each_methods_known_error():
    """With no effects at all, a method with p coefficients has an error of 1 + p / n."""
    table = survey(rows=600).with_columns(score=np.random.default_rng(3).normal(size=600))
    ours = maihda.fit(table, outcome="score", strata=STRATA, draws=0).cross_validate(["simple", "null", "main_effects"])
    error = dict(ours.filter(subset="all").select("method", "error").rows())
    means = table.select(pl.col("score").mean().over(STRATA), n=pl.len().over(STRATA))
    left_out = ((table["score"] - means["score"]) * means["n"] / (means["n"] - 1)).pow(2).mean()
    assert error["simple"] == pytest.approx(left_out, rel=0.02)
    assert error["null"] == pytest.approx(table["score"].var(), rel=0.02)
    assert ours.filter(subset="all", best=True)["difference"].item() == 0


def test_cross_validation_counts_people_not_rows():
    table = survey().group_by(STRATA, maintain_order=True).agg(pl.sum("ill"), size=pl.len())
    ours = maihda.fit(table, outcome="ill", strata=STRATA, trials="size", draws=0).cross_validate(["adjusted"])
    risk = table["ill"] / table["size"]
    assert ours["n"][0] == 4000
    assert ours["error"][0] == pytest.approx((risk * (1 - risk) * table["size"]).sum() / 4000, rel=0.02)


def test_the_bootstrap_of_a_balanced_design_follows_chi_squared():
    rng = np.random.default_rng(4)
    stratum = np.repeat(np.arange(24), 20)
    table = pl.DataFrame(dict(zip(STRATA, np.unravel_index(stratum, (2, 3, 4)), strict=True)))
    table = table.with_columns(y=rng.normal(size=24)[stratum] + rng.normal(size=480))
    result = maihda.fit(table, outcome="y", strata=STRATA, intervals="bootstrap")
    (between, *limits), (within, _, _) = result.variances().select("estimate", "conf_low", "conf_high").rows()[:2]
    exact = (between + within / 20) * stats.chi2.ppf([0.025, 0.975], 23) / 23 - within / 20
    assert limits == pytest.approx(exact, rel=0.08)
    assert result.pcv.conf_low < result.pcv.estimate < result.pcv.conf_high
    assert result.strata().equals(maihda.fit(table, outcome="y", strata=STRATA).strata())
