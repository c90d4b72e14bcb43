from functools import partial

import numpy as np
import polars as pl
import pytest
from arviz_base import from_dict
from arviz_stats import loo, summary
from builders import validation_script
from scipy import special, stats

import maihda
from maihda import MaihdaError

PYMC = validation_script("posterior")
STRATA = ["a", "b", "c"]
TERMS = ["intercept", "a=a1", "b=b1", "b=b2", "c=c1", "c=c2"]


def survey(family="gaussian", size=600, seed=0):
    rng = np.random.default_rng(seed)
    codes = rng.integers([2, 3, 3], size=(size, 3))
    eta = codes @ [0.5, -0.2, 0.1] + rng.normal(0, 0.3, (2, 3, 3))[*codes.T]
    y = {
        "gaussian": rng.normal(10 + 3 * eta, 3),
        "binomial": rng.binomial(1, special.expit(eta - 0.5)),
        "poisson": rng.poisson(np.exp(eta)),
        "negative_binomial": rng.negative_binomial(2, 2 / (2 + np.exp(eta))),
        "ordinal": np.digitize(rng.logistic(eta), [-1, 0, 1]),
    }[family]
    columns = {name: [f"{name}{code}" for code in column] for name, column in zip(STRATA, codes.T, strict=True)}
    return pl.DataFrame(columns | {"y": y, "x": rng.normal(30, 5, size), "school": rng.integers(25, size=size)})


fit = partial(maihda.fit, outcome="y", strata=STRATA, method="bayes")


def adjusted(table):
    return table.filter(model="adjusted")


@pytest.fixture(scope="module")
def gaussian():
    return fit(survey())


@pytest.mark.parametrize("name", PYMC["CASES"])
def test_posterior_matches_pymc(name):
    gaps = PYMC["gaps"](name, seeds=[0])
    assert gaps["errors"].abs().max() < PYMC["LARGEST_GAP"]
    assert (gaps["errors"] ** 2).mean() ** 0.5 < 1.5


def test_informed_priors_match_the_conjugate_posterior():
    """With both SDs pinned by their priors, the coefficients' posterior is normal."""
    table, stated = survey(), {"intercept": (9, 0.5), "a=a1": (-1, 0.3), "x": (0.1, 0.02)}
    pinned = {"stratum": f"lognormal({np.log(0.8)}, 0.002)", "residual": f"lognormal({np.log(3.2)}, 0.002)"}
    priors = {term: f"normal{numbers}" for term, numbers in stated.items()} | pinned
    draws = fit(table, covariates=["x"], priors=priors, draws=20_000).draws()

    terms, dummies = [*TERMS, "x"], [table[term[0]] == term[2:] for term in TERMS[1:]]
    design = np.column_stack([np.ones(len(table)), *dummies, table["x"]])
    stratum = table.select(pl.concat_str(STRATA)).to_numpy()
    weighted = np.linalg.solve(0.8**2 * (stratum == stratum.T) + 3.2**2 * np.eye(len(table)), design).T
    means, sds = np.array([stated.get(term, (0, np.inf)) for term in terms]).T
    covariance = np.linalg.inv(weighted @ design + np.diag(sds**-2))
    centre = covariance @ (weighted @ table["y"].to_numpy() + means / sds**2)

    values = np.column_stack([draws[term].ravel() for term in terms])
    whitened = np.linalg.solve(np.linalg.cholesky(covariance), (values - centre).T)
    np.testing.assert_allclose(whitened.mean(axis=1), 0, atol=0.04)
    np.testing.assert_allclose(np.cov(whitened), np.eye(len(terms)), atol=0.05)


@pytest.mark.parametrize(
    ("prior", "density"),
    [
        ("half_t(4, 0.3)", stats.t(4, scale=0.3).pdf),
        ("half_normal(0.5)", stats.halfnorm(scale=0.5).pdf),
        ("half_cauchy(0.2)", stats.halfcauchy(scale=0.2).pdf),
        ("exponential(3)", stats.expon(scale=1 / 3).pdf),
        ("gamma(4, 8)", stats.gamma(4, scale=1 / 8).pdf),
        ("lognormal(0.5, 0.2)", stats.lognorm(0.2, scale=np.exp(0.5)).pdf),
        ("inverse_gamma(3, 0.5)", lambda sd: 2 * sd * stats.invgamma(3, scale=0.5).pdf(sd**2)),
    ],
)
def test_each_sd_prior_matches_integration_on_a_grid(prior, density):
    table = survey()
    draws = fit(table, priors={"null.stratum": prior, "residual": f"lognormal({np.log(3)}, 0.002)"}).draws("null")
    n, means = table.group_by(STRATA).agg(pl.len(), pl.mean("y")).select("len", "y").to_numpy().T
    grid = np.linspace(0.001, 6, 3000)
    weights = 1 / (grid[:, None] ** 2 + 3**2 / n)
    misfit = (weights * (means - np.average(means + 0 * weights, 1, weights)[:, None]) ** 2).sum(axis=1)
    mass = density(grid) * np.sqrt(weights.prod(axis=1) / weights.sum(axis=1)) * np.exp(-misfit / 2)
    assert (
        stats.kstest(draws["sd(stratum)"].ravel(), lambda sd: np.interp(sd, grid, mass.cumsum() / mass.sum()))[0] < 0.04
    )


def test_an_earlier_study_as_prior_is_the_same_from_its_json(gaussian, tmp_path):
    gaussian.save(tmp_path / "earlier.json")
    later = survey(seed=1)
    alone, direct, saved = (
        adjusted(fit(later, priors=priors).coefficients())[1:] for priors in (None, gaussian, tmp_path / "earlier.json")
    )
    np.testing.assert_allclose(saved["estimate"], direct["estimate"], atol=1e-3)
    earlier = adjusted(gaussian.coefficients())[1:]
    precisions = [table["std_error"].to_numpy() ** -2 for table in (earlier, alone)]
    pooled = np.average([earlier["estimate"], alone["estimate"]], axis=0, weights=precisions)
    assert (direct["std_error"] < alone["std_error"]).all()
    assert ((direct["estimate"] - pooled).abs() < direct["std_error"]).all()


def test_an_earlier_study_must_be_comparable(gaussian, tmp_path):
    with pytest.raises(MaihdaError, match="earlier study is gaussian"):
        fit(survey("binomial"), priors=gaussian)
    with pytest.raises(MaihdaError, match="another reference for 'b'"):
        fit(survey(), priors=gaussian, reference={"b": "b2"})
    with pytest.raises(MaihdaError, match="Cannot take priors"):
        fit(survey(), priors=tmp_path / "absent.json")


def saved_study(tmp_path, table, **keywords):
    fit(table, **keywords, method="ml", draws=200).save(tmp_path / "earlier.json")
    return tmp_path / "earlier.json"


LEVELS = {"family": "ordinal", "order": [0, 1, 2, 3]}


@pytest.mark.parametrize(
    ("family", "earlier", "later", "message"),
    [
        ("gaussian", {"outcome": "x"}, {}, "outcome is 'x', and this one's 'y'"),
        ("binomial", {}, {"event": 0}, "a case is '1', and in this one '0'"),
        ("ordinal", {"event": [2, 3]}, {"event": 3}, "a case is '2 or 3'"),
        ("ordinal", LEVELS, LEVELS | {"order": [3, 2, 1, 0]}, "another order"),
        ("poisson", {"family": "poisson"}, {"family": "poisson", "exposure": "x"}, "`exposure`"),
    ],
)
def test_a_study_of_something_else_gives_no_priors(tmp_path, family, earlier, later, message):
    priors = saved_study(tmp_path, survey(family), **earlier)
    with pytest.raises(MaihdaError, match=message):
        fit(survey(family, seed=1), priors=priors, **later)


@pytest.mark.parametrize("factor", [2.2, 1 / 2.54, 1000])
@pytest.mark.parametrize("column", ["y", "x"])
def test_a_study_in_another_unit_gives_no_priors(tmp_path, column, factor):
    priors = saved_study(tmp_path, survey(), covariates=["x"])
    with pytest.raises(MaihdaError, match=f"'{column}' has a mean .* another unit"):
        fit(survey(seed=1).with_columns(pl.col(column) * factor), covariates=["x"], priors=priors)


@pytest.mark.parametrize(
    ("family", "change", "earlier", "later"),
    [
        ("gaussian", pl.col("x") - 30, {"covariates": ["x"]}, {"covariates": ["x"]}),  # centred
        ("gaussian", pl.col("x") / 3 + 40, {"covariates": ["x"]}, {"covariates": ["x"]}),  # older, and more alike
        ("binomial", pl.col("y").replace_strict({0: "No", 1: "Yes"}), {}, {}),
        ("ordinal", pl.col("y"), {"event": [2, 3]}, {"event": [3, 2]}),
        ("ordinal", pl.col("y").clip(0, 2), LEVELS, LEVELS | {"order": [0, 1, 2]}),
    ],
)
def test_a_study_of_the_same_thing_in_other_people_gives_priors(tmp_path, family, change, earlier, later):
    priors = saved_study(tmp_path, survey(family), **earlier)
    assert "adjusted.a=a1" in fit(survey(family, seed=1).with_columns(change), priors=priors, **later).spec.priors


def test_arviz_takes_the_saved_draws_of_a_category_with_a_slash(tmp_path):
    result = fit(survey().with_columns(pl.col("b").replace("b1", "b1/b3")))
    result.save(tmp_path / "draws.npz")
    with np.load(tmp_path / "draws.npz") as saved:
        posterior = {key.removeprefix("adjusted."): saved[key] for key in saved if key.startswith("adjusted.")}
    draws = from_dict({"posterior": posterior})["posterior"]
    np.testing.assert_array_equal(draws["b=b1∕b3"], result.draws()["b=b1/b3"])


def test_an_unknown_term_is_refused_with_the_valid_names():
    with pytest.raises(MaihdaError, match="'a=a7'") as refusal:
        fit(survey(), priors={"a=a7": "normal(0, 1)"})
    assert all(repr(name) in str(refusal.value) for name in [*TERMS, "stratum", "residual"])


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"priors": {"null.a=a1": "normal(0, 1)"}}, "not in the model"),
        ({"priors": {"a=a1": "normal(0, -1)"}}, "sd must be positive"),
        ({"priors": {"a=a1": "normal(nan, 1)"}}, "mean must be finite"),
        ({"priors": {"a=a1": "normal(0)"}}, r"normal\(mean, sd\)"),
        ({"priors": {"stratum": "normal(0, 1)"}}, r"half_normal\(scale\)"),
        ({"priors": {"stratum": "exponential(0)"}}, "rate must be positive"),
        ({"priors": {"a=a1": "normal(0, 1)"}, "method": "ml"}, "bayes"),
    ],
)
def test_impossible_priors_are_refused(keywords, message):
    with pytest.raises(MaihdaError, match=message):
        fit(survey(), **keywords)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_information_criteria(family):
    table = survey(family, size=300)
    result = fit(table, family=family)
    draws, ours = result.draws(), adjusted(result.fits()).row(0, named=True)
    stratum = table.join(result.strata().with_row_index(), on=STRATA, maintain_order="left")["index"].to_numpy()
    y, mean = table["y"].to_numpy(), draws["stratum_mean"][..., stratum]
    if family == "gaussian":
        sd = draws["sd(residual)"][..., None]
        pointwise = stats.norm.logpdf(y, mean, sd)
        at_mean = stats.norm.logpdf(y, mean.mean(axis=(0, 1)), np.sqrt(np.mean(sd**2)))
    elif family == "binomial":
        pointwise = stats.bernoulli.logpmf(y, mean)
        at_mean = stats.bernoulli.logpmf(y, special.expit(special.logit(mean).mean(axis=(0, 1))))
    else:
        pointwise = stats.poisson.logpmf(y, mean)
        at_mean = stats.poisson.logpmf(y, stats.gmean(mean, axis=(0, 1)))

    theirs = loo(from_dict({"posterior": draws, "log_likelihood": {"y": pointwise}}), reff=1, pointwise=True)
    flat = pointwise.reshape(-1, len(y))
    p_waic, p_dic = flat.var(axis=0).sum(), 2 * (at_mean.sum() - flat.sum(axis=1).mean())
    expected = {
        "looic": -2 * theirs.elpd,
        "looic_se": 2 * theirs.se,
        "p_loo": theirs.p,
        "high_pareto_k": float((theirs.pareto_k > 0.7).mean()),
        "waic": -2 * (np.log(np.exp(flat).mean(axis=0)).sum() - p_waic),
        "p_waic": p_waic,
        "dic": -2 * at_mean.sum() + 2 * p_dic,
        "p_dic": p_dic,
    }
    assert {name: ours[name] for name in expected} == pytest.approx(expected, abs=0.01)


def test_arviz_reads_the_draws(gaussian):
    table = summary(from_dict({"posterior": gaussian.draws()}), round_to="none")
    coefficients = adjusted(gaussian.coefficients())
    np.testing.assert_allclose(table.loc[TERMS, "sd"], coefficients["std_error"], rtol=1e-3)
    assert sum(name.startswith("stratum_mean") for name in table.index) == 18
    assert table["r_hat"].max() < 1.01


def test_tables_summarise_the_draws(gaussian):
    draws, coefficients = gaussian.draws(), adjusted(gaussian.coefficients())
    points = np.quantile([draws[term].ravel() for term in TERMS], [0.025, 0.5, 0.975], axis=1)
    np.testing.assert_allclose(coefficients.select("conf_low", "estimate", "conf_high").to_numpy().T, points, atol=0.01)
    strata, means = gaussian.strata(), draws["stratum_mean"]
    np.testing.assert_allclose(strata["estimate"], means.mean(axis=(0, 1)))
    limits = np.quantile(means, [0.025, 0.975], axis=(0, 1))
    np.testing.assert_allclose(strata.select("conf_low", "conf_high").to_numpy().T, limits)


def test_probabilities_of_direction(gaussian):
    draws, strata = gaussian.draws(), gaussian.strata()
    beta = np.stack([draws[term] for term in TERMS], axis=-1)
    design = np.array([np.ones(len(strata)), *(strata[term[0]] == term[2:] for term in TERMS[1:])])
    interactions = strata.select(STRATA).join(gaussian.interactions(), on=STRATA, maintain_order="left")
    for table, values in (
        (adjusted(gaussian.coefficients()), beta),
        (interactions, draws["stratum_mean"] - beta @ design),
    ):
        positive = (values > 0).mean(axis=(0, 1))
        np.testing.assert_allclose(table["p_direction"], np.maximum(positive, 1 - positive), atol=1e-3)


def test_prior_sensitivity_equals_refitting_under_each_prior(gaussian):
    table, scale = gaussian.prior_sensitivity(), survey()["y"].std()
    assert table.filter(prior="default", measure="vpc")["estimate"].item() == gaussian.vpc.estimate
    assert table.filter(prior="default", measure="largest_shift")["estimate"].item() == 0
    for name, factor in ("a quarter as wide", 0.25), ("five times as wide", 5):
        refit = fit(survey(), priors={"stratum": f"half_t(3, {factor * scale})"})
        assert table.filter(prior=name, measure="vpc")["estimate"].item() == pytest.approx(refit.vpc.estimate, rel=0.02)
    with pytest.raises(MaihdaError, match="method='bayes'"):
        fit(survey(), method="reml").prior_sensitivity()


@pytest.mark.parametrize(
    "keywords",
    [
        {"family": "gaussian", "slopes": ["x"]},
        {"family": "gaussian", "context": ["school"]},
        {"family": "binomial", "link": "probit"},
        {"family": "binomial", "link": "cloglog"},
        {"family": "binomial", "slopes": ["x"]},
        {"family": "poisson", "context": ["school"]},
        {"family": "negative_binomial", "covariates": ["x"]},
        {"family": "ordinal"},
        {"family": "ordinal", "link": "probit", "context": ["school"]},
    ],
    ids=str,
)
def test_every_family_and_structure_is_near_its_likelihood_fit(keywords):
    table = survey(keywords["family"], size=1500)
    result = fit(table, **keywords, draws=1000)
    assert_sound(result)
    bayes, likelihood = (
        adjusted(each.coefficients()) for each in (result, fit(table, **keywords, method="ml", draws=0))
    )
    assert ((bayes["estimate"] - likelihood["estimate"]).abs() < 0.5 * bayes["std_error"]).all()


@pytest.mark.parametrize("name", ["gaussian_growth", "binary_growth"])
def test_growth(name):
    assert_sound(fit(PYMC["simulate"](name), **PYMC["keywords"](name), draws=1000))


def test_separation_by_a_covariate_has_a_finite_posterior():
    result = fit(survey(size=200).with_columns(y=(pl.col("x") > 30).cast(int)), covariates=["x"], draws=1000)
    assert_sound(result)
    assert adjusted(result.coefficients()).filter(term="x")["conf_low"].item() > 0


@pytest.fixture(scope="module")
def separated():
    table = survey(size=200).with_columns(y=(pl.col("a") == "a1").cast(int))
    return table, fit(table)


def test_separation_by_a_dimension_is_finite_and_noted(separated):
    _, result = separated
    assert all(np.isfinite(values).all() for values in result.draws().values())
    strata = result.strata()
    assert ((strata["estimate"] > 0.5) == (strata["a"] == "a1")).all()
    assert any("a=a0 has no events; a=a1 has only events" in note for note in result.notes)


def test_a_separated_posterior_is_right_or_fails_its_checks(separated):
    table, result = separated
    cases, n = table.group_by(STRATA).agg(pl.sum("y"), pl.len()).select("y", "len").to_numpy().T
    sds, intercepts, eta = np.geomspace(1, 3000, 150), np.linspace(-40, 40, 41), np.linspace(-25, 25, 501)
    likelihood = stats.binom.pmf(cases, n, special.expit(eta[:, None]))
    edges = np.r_[-np.inf, (eta[1:] + eta[:-1]) / 2, np.inf] - intercepts[:, None]
    marginal = np.array([(np.diff(special.ndtr(edges / sd)) @ likelihood).prod(axis=1) for sd in sds])
    mass = marginal @ stats.norm.pdf(intercepts, special.logit(table["y"].mean()), 10) * stats.t.pdf(sds, 3) * sds
    exact = np.interp([0.25, 0.5, 0.75], (mass.cumsum() - mass / 2) / mass.sum(), sds)
    if result.fits().filter(model="null")["converged"].item():
        np.testing.assert_allclose(
            np.quantile(result.draws("null")["sd(stratum)"], [0.25, 0.5, 0.75]), exact, rtol=0.15
        )


def assert_sound(result):
    fits = result.fits()
    assert fits["converged"].all()
    assert np.isfinite(fits.select("dic", "waic", "looic").to_numpy()).all()
    assert all(np.isfinite(values).all() for values in result.draws().values())
    for table in result.coefficients(), result.variances(), result.strata(), result.interactions():
        assert table.select(pl.col("estimate").is_between("conf_low", "conf_high").all(ignore_nulls=False)).item()
