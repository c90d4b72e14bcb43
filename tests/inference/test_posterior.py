"""The default intervals against posteriors computed by brute force, and the averages against sums over all rows."""

import numpy as np
import polars as pl
import pytest
from scipy import special, stats

import maihda

DIMENSIONS = {"a": np.repeat(list("xyz"), 4), "b": np.tile(list("pqrs"), 3)}


def weighted_limits(values, weights):
    order = np.argsort(values, axis=None)
    shares = np.cumsum(weights.ravel()[order]) / weights.sum()
    return values.ravel()[order][shares.searchsorted([0.025, 0.975])]


def limits(table, row=0):
    return np.array(table.select("conf_low", "conf_high").row(row))


def test_gaussian_variance_and_means_match_a_grid():
    rng = np.random.default_rng(0)
    sizes = rng.integers(3, 30, 12)
    stratum = np.repeat(np.arange(12), sizes)
    y = rng.normal(size=12)[stratum] + rng.normal(size=len(stratum))
    data = pl.DataFrame({name: labels[stratum] for name, labels in DIMENSIONS.items()} | {"y": y})
    result = maihda.fit(data, outcome="y", strata=["a", "b"], draws=40_000)

    means = np.bincount(stratum, y) / sizes
    between, within = np.meshgrid(np.linspace(0.005, 5, 1000), np.linspace(0.7, 1.5, 200))
    weight = 1 / (between[..., None] ** 2 + within[..., None] ** 2 / sizes)
    grand = (weight * means).sum(axis=2) / weight.sum(axis=2)
    log = (np.log(weight) - weight * (means - grand[..., None]) ** 2).sum(axis=2) / 2 - np.log(weight.sum(axis=2)) / 2
    log -= (len(y) - 12) * np.log(within) + ((y - means[stratum]) ** 2).sum() / (2 * within**2)
    posterior = (
        np.exp(log - log.max()) * stats.t.pdf(between / y.std(ddof=1), 3) * stats.t.pdf(within / y.std(ddof=1), 3)
    )
    assert limits(result.variances()) == pytest.approx(weighted_limits(between**2, posterior), rel=0.02)
    assert result.vpc[1:] == pytest.approx(weighted_limits(between**2 / (between**2 + within**2), posterior), rel=0.02)

    kept = between**2 * weight[..., 0]
    centre = grand + kept * (means[0] - grand)
    sd = np.sqrt(between**2 * (1 - kept) + (1 - kept) ** 2 / weight.sum(axis=2))
    below = [
        (posterior * special.ndtr((x - centre) / sd)).sum() / posterior.sum() for x in limits(result.strata("null"))
    ]
    assert below == pytest.approx([0.025, 0.975], abs=0.003)


@pytest.mark.parametrize(
    ("family", "link", "events"),
    [
        ("binomial", "logit", [0, 0, 0, 1, 0, 6, 0, 2, 9, 0, 1, 0]),
        ("binomial", "cloglog", [1, 0, 3, 1, 0, 12, 0, 2, 7, 0, 1, 20]),
        ("poisson", "log", [0, 0, 1, 0, 14, 0, 2, 0, 0, 25, 1, 3]),
    ],
)
def test_sparse_outcomes_match_a_grid(family, link, events):
    """Most strata have no events, so a normal approximation to their effects would fail."""
    events, sizes = np.array(events), np.full(12, 20)
    size = {"trials" if family == "binomial" else "exposure": "size"}
    data = pl.DataFrame(DIMENSIONS | {"y": events, "size": sizes})
    result = maihda.fit(data, outcome="y", strata=["a", "b"], link=link, draws=60_000, **size)

    inverse, forward = {
        "logit": (special.expit, special.logit),
        "cloglog": (lambda x: -np.expm1(-np.exp(x)), lambda p: np.log(-np.log1p(-p))),
        "log": (np.exp, np.log),
    }[link]
    eta, intercept, sd = np.linspace(-45, 10, 1101), np.linspace(-14, 3, 120), np.linspace(0.1, 12, 400)
    mean = inverse(eta)[:, None]
    likelihood = (
        stats.binom.pmf(events, sizes, mean) if family == "binomial" else stats.poisson.pmf(events, sizes * mean)
    )
    normal = np.exp(-(((eta - intercept[:, None, None]) / sd[:, None]) ** 2) / 2) / sd[:, None]
    marginal = normal @ likelihood
    prior = stats.norm.pdf(intercept, forward(events.sum() / sizes.sum()), 10)[:, None] * stats.t.pdf(sd, 3)
    posterior = prior * marginal.prod(axis=2)
    assert np.sqrt(limits(result.variances())) == pytest.approx(weighted_limits(sd, posterior.sum(axis=0)), rel=0.04)
    for stratum in (1, 5):
        density = np.tensordot(posterior / marginal[..., stratum], normal, 2) * likelihood[:, stratum]
        ours = limits(result.strata("null", scale="link"), stratum)
        below = np.interp(ours, eta + 0.025, np.cumsum(density) / density.sum())
        assert below == pytest.approx([0.025, 0.975], abs=0.005)


@pytest.mark.parametrize(("family", "link"), [("binomial", "logit"), ("binomial", "probit"), ("poisson", "log")])
def test_stratum_means_average_over_every_row(family, link):
    rng = np.random.default_rng(5)
    stratum, x, z = rng.integers(12, size=6000), rng.lognormal(size=6000), rng.random(6000) < 0.2
    eta = rng.normal(size=12)[stratum] / 2 + 0.2 * x + 1.5 * z - 2
    y = rng.poisson(np.exp(eta)) if family == "poisson" else (rng.logistic(size=6000) < eta).astype(int)
    data = pl.DataFrame({name: labels[stratum] for name, labels in DIMENSIONS.items()} | {"y": y, "x": x, "z": z * 1})
    result = maihda.fit(data, outcome="y", strata=["a", "b"], covariates=["x", "z"], family=family, link=link, draws=0)
    slopes = result.coefficients().filter(model="adjusted")["estimate"].to_numpy()[-2:]
    at_zero = result.strata(scale="link", at={"x": 0, "z": 0})["estimate"].to_numpy()
    inverse = {"logit": special.expit, "probit": special.ndtr, "log": np.exp}[link]
    every_row = inverse(at_zero[:, None] + slopes @ [x, z]).mean(axis=1)
    assert result.strata()["estimate"].to_numpy() == pytest.approx(every_row, rel=1e-3)


def test_a_covariate_nested_in_a_dimension_does_not_take_it_over():
    rng = np.random.default_rng(6)
    age, sex = rng.uniform(18, 80, 8000), rng.integers(2, size=8000)
    y = rng.logistic(size=8000) < 0.06 * (age - 50) + 0.3 * sex
    data = pl.DataFrame({"age": age, "band": np.digitize(age, [40, 60]), "sex": sex, "y": y})
    result = maihda.fit(data, outcome="y", strata=["sex", "band"], covariates=["age"], draws=200)
    strata = result.strata()
    assert strata["estimate"].to_numpy() == pytest.approx(strata["observed"].to_numpy(), abs=0.02)
    assert any("centred and averaged within" in note for note in result.notes)


def test_auc_is_the_share_of_pairs_ranked_rightly():
    rng = np.random.default_rng(7)
    stratum = rng.integers(12, size=900)
    y = rng.logistic(size=900) < rng.normal(size=12)[stratum]
    data = pl.DataFrame({name: labels[stratum] for name, labels in DIMENSIONS.items()} | {"y": y})
    result = maihda.fit(data, outcome="y", strata=["a", "b"], draws=0)
    for name, model, column in [
        ("auc", "null", "estimate"),
        ("auc", "adjusted", "estimate"),
        ("auc_fixed", "adjusted", "expected"),
    ]:
        risk = result.strata(model)[column].to_numpy()[stratum]
        pairs = stats.mannwhitneyu(risk[y], risk[~y]).statistic / (y.sum() * (~y).sum())
        assert result.measures().filter(measure=name, model=model)["estimate"].item() == pytest.approx(pairs)


def test_an_unobserved_combination_is_marked_and_wider():
    rng = np.random.default_rng(8)
    stratum = rng.integers(1, 12, 3000)
    y = rng.normal(size=12)[stratum] + rng.normal(size=3000)
    data = pl.DataFrame({name: labels[stratum] for name, labels in DIMENSIONS.items()} | {"y": y})
    result = maihda.fit(data, outcome="y", strata=["a", "b"])
    table = result.predict().with_columns(width=pl.col("conf_high") - pl.col("conf_low"))
    assert table["in_sample"].to_list() == [False] + [True] * 11
    assert table["estimate"][0] == pytest.approx(result.coefficients().filter(model="adjusted")["estimate"][0])
    assert table["width"][0] > 5 * table["width"][1:].max()


def test_a_mistyped_age_does_not_hide_the_nesting():
    rng = np.random.default_rng(9)
    age = rng.uniform(18, 80, 6000)
    data = pl.DataFrame(
        {"band": np.digitize(age, [40, 60]), "sex": rng.integers(2, size=6000), "y": rng.normal(age / 10)}
    )
    age[age.argmin()] = 81
    result = maihda.fit(data.with_columns(age=age), outcome="y", strata=["sex", "band"], covariates=["age"], draws=0)
    assert result.strata()["estimate"].to_numpy() == pytest.approx(result.strata()["observed"].to_numpy(), abs=0.1)


def test_the_prior_does_not_pull_in_a_very_large_effect():
    rng = np.random.default_rng(10)
    stratum, x = rng.integers(12, size=1500), rng.lognormal(0, 2, 1500)
    data = pl.DataFrame({name: labels[stratum] for name, labels in DIMENSIONS.items()} | {"x": x})
    result = maihda.fit(
        data.with_columns(y=rng.logistic(size=1500) < x - 2), outcome="y", strata=["a", "b"], covariates=["x"]
    )
    row = result.coefficients().filter(model="adjusted", term="x").row(0, named=True)
    wald = row["estimate"] + np.array([-1.96, 1.96]) * row["std_error"]
    assert [row["conf_low"], row["conf_high"]] == pytest.approx(wald, abs=0.5 * row["std_error"])


def test_huge_counts_give_the_normal_model_of_the_log_rates():
    rng = np.random.default_rng(11)
    counts = rng.poisson(1e10 * np.exp(rng.normal(size=12)))
    result = maihda.fit(
        pl.DataFrame(DIMENSIONS | {"y": counts}), outcome="y", strata=["a", "b"], family="poisson", draws=0
    )
    assert result.fits()["converged"].all()
    assert result.variances()["estimate"][0] == pytest.approx(np.log(counts).var(), rel=1e-3)
    assert result.coefficients()["std_error"][0] == pytest.approx(np.log(counts).std() / 12**0.5, rel=1e-3)


def test_a_slope_column_nested_in_a_dimension_does_not_take_it_over():
    rng = np.random.default_rng(12)
    age = rng.uniform(20, 80, 6000)
    data = pl.DataFrame({"age": age, "band": np.digitize(age, [40, 60]), "sex": rng.integers(2, size=6000)})
    result = maihda.fit(
        data.with_columns(y=rng.normal(age / 10)), outcome="y", strata=["sex", "band"], slopes=["age"], draws=0
    )
    assert result.strata()["estimate"].to_numpy() == pytest.approx([3, 5, 7] * 2, abs=0.1)
    assert result.predict({"sex": 0, "band": 2, "age": 75})["estimate"].item() == pytest.approx(7.5, abs=0.15)


def test_the_gap_between_equal_strata_may_be_zero():
    rng = np.random.default_rng(13)
    data = pl.DataFrame({name: np.tile(labels, 100) for name, labels in DIMENSIONS.items()})
    results = [
        maihda.fit(data.with_columns(y=rng.normal(50, 10, 1200)), outcome="y", strata=["a", "b"], draws=500)
        for _ in range(20)
    ]
    lows = [result.contrasts().filter(contrast="gap", measure="difference")["conf_low"].item() for result in results]
    assert lows.count(0) >= 18
