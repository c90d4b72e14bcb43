"""The ladder, contributions, the structured model and the diagnostics, on data whose truth is known."""

from itertools import permutations

import numpy as np
import polars as pl
import pytest
from scipy import special

import maihda

SHAPE, STRATA = (2, 3, 4, 3), list("abcd")


def survey(rows=12_000, seed=0, shape=SHAPE):
    rng = np.random.default_rng(seed)
    codes = [rng.integers(size, size=rows) for size in shape]
    return pl.DataFrame(dict(zip("abcdefghijkl", codes, strict=False))), codes, rng


def fit(table, y, **keywords):
    return maihda.fit(
        table.with_columns(y=y), outcome="y", strata=[c for c in table.columns if len(c) == 1], **keywords
    )


@pytest.mark.parametrize("order", [0, 1, 2, 3])
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_the_ladder_stops_at_the_true_order(family, order):
    table, (a, b, c, _), rng = survey(seed=order)
    eta = np.sum([0 * a, 0.5 * b, 0.5 * a * c, 0.7 * a * (b == 1) * (c % 2)][: order + 1], axis=0)
    y = eta + rng.normal(size=len(a)) if family == "gaussian" else 1.5 * eta + rng.logistic(size=len(a)) > 1
    ladder = fit(table, y, draws=200).depth()
    assert ladder["order"].to_list() == list(range(order + 1))
    assert ladder["selected"].to_list() == [False] * order + [True]


def test_a_step_of_the_ladder_is_the_model_with_those_effects():
    table, (a, b, c, _), rng = survey()
    keep = ~((a == 0) & (b == 0)) & ~((c == 1) & (b == 2))  # whole combinations are empty
    y = rng.normal(size=24).reshape(2, 3, 4)[a, b, c] + rng.normal(size=len(a))
    result = fit(table.filter(keep), y[keep], draws=0)
    same = fit(table.filter(keep), y[keep], draws=0, effects=[(p, q) for p in STRATA for q in STRATA if p < q])
    assert result.depth()["estimate"][2] == pytest.approx(same.variances()["estimate"][2], rel=1e-4)
    assert result.interactions(order=2)["estimate"].to_numpy() == pytest.approx(
        same.interactions()["estimate"].to_numpy(), abs=1e-4
    )
    with pytest.raises(maihda.MaihdaError, match="from 0 to 3"):
        result.interactions(order=4)


def test_a_step_that_is_too_large_is_announced():
    table, codes, rng = survey(rows=60_000, shape=(40, 40, 20))
    result = fit(
        table, rng.normal(size=(40, 40))[codes[0], codes[1]] + rng.normal(size=60_000), draws=0, categorical=["a", "b"]
    )
    assert "coefficients" in result.depth()["note"][2]
    assert "could not be fitted" in result.depth_verdict()


def test_multiplying_odds_departs_from_adding_risks():
    table, (a, b, c, _), rng = survey(rows=200_000)
    result = fit(table, rng.random(len(a)) < special.expit(-4 + a + 0.7 * b + 0.5 * c), draws=1000)
    additive, strata = result.interactions("additive"), result.strata()
    dummies, estimates = strata.select(STRATA).to_dummies().to_numpy().astype(float), strata["estimate"].to_numpy()
    assert additive["estimate"].to_numpy() == pytest.approx(
        estimates - dummies @ np.linalg.lstsq(dummies, estimates)[0]
    )
    assert additive["flagged"].sum() > 40
    assert not result.interactions()["flagged"].any()


def test_contributions_are_averages_of_refitted_pcvs():
    table, (a, b, c), rng = survey(rows=3000, shape=(2, 3, 4))
    y = a + 0.3 * c + 0.2 * a * b + rng.normal(size=3000)
    ours = fit(table, y, draws=500).contributions(order=["c", "a", "b"])

    def pcv(names):
        return fit(table, y, draws=0, effects=list(names)).pcv.estimate if names else 0.0

    def gains(order):
        return {name: pcv(order[: place + 1]) - pcv(order[:place]) for place, name in enumerate(order)}

    every = [gains(order) for order in permutations("abc")]
    expected = {"stepwise": gains("cab"), "alone": {name: pcv(name) for name in "abc"}}
    expected["shapley"] = {name: np.mean([each[name] for each in every]) for name in "abc"}
    for method, values in expected.items():
        assert dict(ours.filter(method=method).select("dimension", "estimate").rows()) == pytest.approx(
            values, abs=1e-4
        )
    assert ours.select(pl.col("estimate").is_between("conf_low", "conf_high").all()).item()


def test_shapley_shares_of_many_dimensions_are_sampled():
    table, codes, rng = survey(rows=30_000, shape=(2,) * 11)
    result = fit(table, codes[0] + 0.5 * codes[1] + rng.normal(size=30_000), draws=0)
    shares = result.contributions().filter(method="shapley")
    assert shares["sampling_error"].null_count() == 0
    assert shares["estimate"].sum() == pytest.approx(result.pcv.estimate, abs=1e-4)
    assert shares["estimate"][:2].to_list() == pytest.approx([0.8, 0.2], abs=0.04)


def test_the_structured_model_finds_the_pair_and_its_pattern():
    table, (a, b, c, _), rng = survey()
    pattern = np.array([[0.2, -0.1, -0.1], [-0.2, 0.1, 0.1]])
    y = 0.2 * c + pattern[a, b] + rng.normal(size=len(a))
    means = (np.bincount(3 * a + b, y - 0.2 * c) / np.bincount(3 * a + b)).reshape(2, 3)
    seen = means - means.mean(axis=0) - means.mean(axis=1, keepdims=True) + means.mean()
    result = fit(table, y, draws=1000)
    assert result.pairs().filter("flagged").select("first", "second").rows() == [("a", "b")]
    assert result.pair_effects().filter(first="a", second="b")["estimate"].to_numpy() == pytest.approx(
        seen.ravel(), abs=0.005
    )
    codes = np.indices(SHAPE).reshape(4, -1)
    errors = {
        model: np.abs(result.strata(model)["estimate"] - 0.2 * codes[2] - pattern[codes[0], codes[1]]).mean()
        for model in ("adjusted", "structured", "random")
    }
    assert max(errors["structured"], errors["random"]) < 0.6 * errors["adjusted"]


def test_without_interactions_the_structured_estimates_are_the_adjusted_ones():
    table, (a, _, c, _), rng = survey()
    result = fit(table, 0.3 * a + 0.2 * c + rng.normal(size=len(a)), draws=0)
    assert result.strata("structured")["estimate"].to_numpy() == pytest.approx(
        result.strata()["estimate"].to_numpy(), abs=1e-3
    )


def test_a_three_way_term_is_added_when_it_is_clear():
    table, (a, b, c, _), rng = survey()
    result = fit(table, 0.4 * (2 * a - 1) * (b - 1) * (c % 2 * 2 - 1) + rng.normal(size=len(a)), draws=0)
    result.strata("structured")
    assert any("three-way terms: a × b × c" in note for note in result.notes)


def outcomes():
    _, (a, b, c, d), rng = survey(rows=6000)
    n, eta = len(a), 0.3 * a + 0.2 * c
    latent, ordinal, counts = eta + rng.logistic(size=n), {"family": "ordinal"}, {"family": "poisson"}
    return {
        "sound gaussian": (eta + rng.normal(size=n), {}, set()),
        "sound counts": (rng.poisson(np.exp(eta)), counts, set()),
        "sound ordinal": (np.digitize(latent, [-1, 0, 1.5]), ordinal, set()),
        "one odd stratum": (eta + 3 * ((a + b + c + d) == 0) + rng.normal(size=n), {}, {"normal stratum effects"}),
        "spread": (eta + rng.normal(0, 1 + a), {}, {"equal spread"}),
        "skew": (eta + rng.exponential(size=n), {}, {"symmetric residuals"}),
        "dispersion": (rng.poisson(rng.gamma(3, np.exp(eta + 2))), counts, {"overdispersion", "excess zeros"}),
        "zeros": (
            rng.poisson(np.exp(eta + 2)) * (rng.random(n) < 0.9),
            {"family": "negative_binomial"},
            {"excess zeros"},
        ),
        "odds": (np.digitize(latent * (1 + a), [-1, 0, 1.5]), ordinal, {"proportional odds"}),
    }


@pytest.mark.parametrize("case", list(outcomes()))
def test_each_diagnostic_flags_its_own_fault(case):
    y, keywords, faults = outcomes()[case]
    flagged = set(fit(survey(rows=6000)[0], y, draws=400, **keywords).diagnostics().filter("flagged")["check"])
    assert flagged <= faults
    assert bool(flagged) == bool(faults)


def test_intervals_follow_each_stratums_own_spread():
    table, (a, *_), rng = survey()
    result = fit(table, rng.normal(size=SHAPE)[*table.to_numpy().T] + rng.normal(0, 1 + 2 * a), draws=2000)
    strata = result.strata().with_columns(sd=(pl.col("conf_high") - pl.col("conf_low")) / 3.92 * pl.col("n").sqrt())
    assert [strata.filter(a=code)["sd"].mean() for code in "01"] == pytest.approx([1, 3], rel=0.06)
