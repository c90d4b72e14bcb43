"""Changes to the data or the call that must leave a result alone, or move it by a known amount."""

import numpy as np
import polars as pl
import pytest
from builders import ORACLES, estimates
from numpy.testing import assert_allclose
from oracles.agreement import MODELS, rows
from polars.testing import assert_frame_equal
from scipy import optimize, special, stats

import maihda

STRATA = ["sex", "race", "education"]
PEOPLE = pl.read_csv(ORACLES / "people.csv")
OUTCOMES = {
    "gaussian": "score",
    "binomial": "ill",
    "poisson": "visits",
    "negative_binomial": "visits",
    "ordinal": "health",
}
every_family = pytest.mark.parametrize("family", OUTCOMES)


def fit(data=PEOPLE, family="gaussian", **keywords):
    return maihda.fit(data, **{"outcome": OUTCOMES[family], "strata": STRATA, "family": family, "draws": 0, **keywords})


def coefficients(result, model):
    return {row["term"]: row["estimate"] for row in rows(result.coefficients(), model)}


def assert_same_shares(one, other):
    assert_allclose(estimates(one.measures()), estimates(other.measures()), rtol=1e-4)


def assert_same_analysis(one, other):
    assert_same_shares(one, other)
    assert_allclose(estimates(one.variances()), estimates(other.variances()), rtol=1e-4)
    columns = [*STRATA, "n", "observed", "expected", "estimate"]
    assert_frame_equal(one.strata()[columns], other.strata()[columns], rel_tol=1e-4)


def messages(**keywords):
    """What the user is told, whether the analysis is refused or goes ahead with notes."""
    try:
        return set(fit(**keywords).notes)
    except maihda.MaihdaError as error:
        return {str(error)}


@every_family
def test_row_order_changes_nothing(family):
    shuffled = PEOPLE.sample(fraction=1, shuffle=True, seed=1)
    assert_same_analysis(fit(shuffled, family, covariates=["bmi"]), fit(PEOPLE, family, covariates=["bmi"]))


def test_a_pandas_index_changes_nothing():
    table = PEOPLE.to_pandas()
    table.index = np.random.default_rng(1).integers(5, size=len(table))
    assert_same_analysis(fit(table), fit())


@every_family
@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (-1, 1e7)])
def test_units_of_a_covariate_change_nothing(family, scale, shift):
    rescaled = PEOPLE.with_columns(pl.col("bmi") * scale + shift)
    assert_same_analysis(fit(rescaled, family, covariates=["bmi"]), fit(PEOPLE, family, covariates=["bmi"]))


@pytest.mark.parametrize(("scale", "shift"), [(1e-8, 0), (1e8, 0), (1, 1e9)])
def test_units_of_a_gaussian_outcome_change_no_share_or_its_interval(scale, shift):
    rescaled, plain = fit(PEOPLE.with_columns(pl.col("score") * scale + shift), draws=500), fit(draws=500)
    assert_same_shares(rescaled, plain)
    assert_frame_equal(rescaled.measures(), plain.measures(), rel_tol=1e-3)


@every_family
def test_numeric_dimensions_are_categories(family):
    def coded(*codes):
        return PEOPLE.with_columns(pl.col("race").replace_strict(["Asian", "Black", "White"], list(codes)))

    assert_same_shares(fit(coded(7, 1, 40), family), fit(coded(1, 2, 3), family))


def test_a_continuous_dimension_needs_bins():
    with pytest.raises(maihda.MaihdaError, match=r"(?s)bmi.*bins"):
        fit(strata=["sex", "race", "bmi"])
    assert fit(strata=["sex", "race", "bmi"], bins={"bmi": [25, 30]}).strata().height == 18


@every_family
def test_frequencies_equal_repeated_rows(family):
    repeated = PEOPLE[np.repeat(np.arange(PEOPLE.height), PEOPLE["copies"].to_numpy())]
    counted = fit(PEOPLE, family, frequency="copies", covariates=["bmi"])
    assert_same_analysis(counted, fit(repeated, family, covariates=["bmi"]))


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_cases_with_trials_equal_rows(link):
    tallies = PEOPLE.group_by(*STRATA, "region").agg(pl.col("ill").sum(), people=pl.len())
    keywords = {"family": "binomial", "link": link, "covariates": ["region"]}
    assert_same_analysis(fit(tallies, trials="people", **keywords), fit(PEOPLE, **keywords))


def main_effect_columns(terms):
    labels = [term.split("=") for term in terms if term != "intercept"]
    return np.column_stack([np.ones(PEOPLE.height), *((PEOPLE[name] == label).to_numpy() for name, label in labels)])


def test_zero_variance_gives_least_squares():
    result = fit(outcome="additive_score")
    ours = coefficients(result, "adjusted")
    least_squares = np.linalg.lstsq(main_effect_columns(ours), PEOPLE["additive_score"].to_numpy())[0]

    assert result.variances().filter(model="adjusted", level="stratum")["estimate"].item() == 0
    assert result.fits()["converged"].all()
    assert_allclose(list(ours.values()), least_squares, atol=1e-8)


def test_zero_variance_gives_logistic_regression():
    result = fit(family="binomial", outcome="additive_ill")
    ours = coefficients(result, "adjusted")
    x, y = main_effect_columns(ours), PEOPLE["additive_ill"].to_numpy()
    ordinary = optimize.root(lambda beta: x.T @ (y - special.expit(x @ beta)), np.zeros(len(ours))).x

    assert result.pcv.estimate == 1
    assert result.fits()["converged"].all()
    assert_allclose(list(ours.values()), ordinary, atol=1e-5)


@pytest.mark.parametrize(
    ("family", "density"),
    [("binomial", lambda y, eta: stats.bernoulli.logpmf(y, special.expit(eta))),
     ("poisson", lambda y, eta: stats.poisson.logpmf(y, np.exp(eta)))],
)  # fmt: skip
def test_log_likelihood_is_the_whole_integral(family, density):
    result = fit(family=family)
    sd = np.sqrt(result.variances().filter(model="null", level="stratum")["estimate"].item())
    effects, step = np.linspace(-6 * sd, 6 * sd, 601, retstep=True)
    eta = coefficients(result, "null")["intercept"] + effects
    integral = sum(
        special.logsumexp(density(y.to_numpy()[:, None], eta).sum(0) + stats.norm.logpdf(effects, 0, sd), b=step)
        for y in PEOPLE.group_by(STRATA).agg(OUTCOMES[family])[OUTCOMES[family]]
    )
    assert rows(result.fits(), "null")[0]["log_likelihood"] == pytest.approx(integral, rel=0, abs=1e-3)


@pytest.mark.parametrize("family", ["binomial", "poisson", "negative_binomial", "ordinal"])
def test_log_likelihoods_compare_across_quadrature_settings(family):
    laplace, exact = (fit(family=family, quadrature=nodes).fits()["log_likelihood"] for nodes in (1, 25))
    assert 0 < (laplace - exact).abs().max() < 0.5


def test_log_likelihoods_compare_across_families():
    """Binary outcomes are ordinal outcomes with two categories."""
    binary, ordinal = (fit(family=family, outcome="ill").fits() for family in ("binomial", "ordinal"))
    assert_allclose(binary["log_likelihood"], ordinal["log_likelihood"], atol=1e-3)


@pytest.mark.parametrize("family", ["binomial", "poisson", "negative_binomial"])
def test_a_category_without_events_is_named(family):
    data = PEOPLE.with_columns(pl.col(OUTCOMES[family]) * (pl.col("race") != "Black"))
    result = fit(data, family, draws=500)
    strata = result.strata()

    assert any("Black" in note for note in result.notes)
    assert np.isfinite(strata["estimate", "conf_low", "conf_high"].to_numpy()).all()
    assert strata.filter(race="Black")["estimate"].max() < 0.05


@pytest.mark.parametrize(
    ("column", "keywords"),
    [
        (pl.col("bmi").alias("twin") * 2, {"covariates": ["bmi", "twin"]}),
        (pl.lit(3.5).alias("constant"), {"covariates": ["constant"]}),
        (pl.col("race"), {"covariates": ["race"]}),
        ((pl.col("race") == "White").alias("majority"), {"strata": [*STRATA, "majority"]}),
        (pl.col("education"), {"strata": ["education"]}),
    ],
    ids=["duplicate", "constant", "also a dimension", "implied dimension", "one dimension"],
)
def test_a_redundant_column_is_named(column, keywords):
    told = messages(data=PEOPLE.with_columns(column), **keywords) - messages()
    assert any(column.meta.output_name() in message for message in told)


@pytest.mark.parametrize("size", [10**6, 10**10])
def test_huge_strata_give_the_observed_shares(size):
    strata = PEOPLE.select(STRATA).unique().sort(STRATA)
    logits = np.random.default_rng(1).normal(-1, 0.7, strata.height)
    cases = np.round(size * special.expit(logits))
    result = fit(strata.with_columns(ill=cases, people=size), "binomial", trials="people", draws=500)
    table, measures = result.strata().sort(STRATA), result.measures()
    others = size - cases
    concordance = (np.sign(logits[:, None] - logits) + 1) / 2

    assert result.fits()["converged"].all()
    assert table["n"].sum() == size * strata.height
    assert_allclose(table["estimate"], cases / size, rtol=1e-4)
    assert (table["conf_high"] - table["conf_low"]).is_between(0, 0.003, closed="right").all()
    assert estimates(result.variances().filter(model="null", level="stratum")) == pytest.approx(logits.var(), rel=1e-3)
    assert estimates(measures.filter(measure="auc", model="null")) == pytest.approx(
        cases @ concordance @ others / (cases.sum() * others.sum()), rel=1e-6
    )


@pytest.mark.parametrize("family", ["poisson", "negative_binomial"])
def test_doubling_exposure_halves_the_rates_alone(family):
    plain, doubled = (fit(PEOPLE.with_columns(pl.col("years") * k), family, exposure="years") for k in (1, 2))

    for model in MODELS:
        before = coefficients(plain, model)
        assert coefficients(doubled, model) == pytest.approx(
            before | {"intercept": before["intercept"] - np.log(2)}, abs=1e-5
        )
    assert_same_shares(doubled, plain)
    assert_allclose(2 * estimates(doubled.strata()), estimates(plain.strata()), rtol=1e-5)


@every_family
def test_predicting_one_row_equals_predicting_a_batch(family):
    result = fit(family=family, covariates=["bmi", "region"], draws=200)
    batch = PEOPLE.select(*STRATA, "bmi", "region").head(4)
    assert_frame_equal(pl.concat(result.predict(row) for row in batch.iter_slices(1)), result.predict(batch))


def test_predictions_use_the_bins_of_the_fit():
    result = fit(strata=["sex", "race", "bmi"], bins={"bmi": 3})
    heaviest = pl.DataFrame({"sex": ["Male"], "race": ["White"], "bmi": [36.0]})
    assert estimates(result.predict(heaviest)) == pytest.approx(
        result.strata().filter(sex="Male", race="White")["estimate"][-1]
    )


def test_an_unobserved_combination_gets_its_additive_prediction_and_a_wider_interval():
    absent = pl.DataFrame({"sex": ["Male"], "race": ["White"], "education": ["Secondary"]})
    result = fit(PEOPLE.join(absent, on=STRATA, how="anti"), draws=1000)
    (row,) = result.predict(absent).to_dicts()
    beta = coefficients(result, "adjusted")

    assert row["estimate"] == pytest.approx(
        sum(beta[term] for term in ("intercept", "sex=Male", "race=White", "education=Secondary"))
    )
    assert row["conf_high"] - row["conf_low"] > (result.strata()["conf_high"] - result.strata()["conf_low"]).max()


def test_predicting_an_unknown_category_is_an_error():
    with pytest.raises(maihda.MaihdaError, match="Doctorate"):
        fit().predict(pl.DataFrame({"sex": ["Male"], "race": ["White"], "education": ["Doctorate"]}))


@every_family
def test_one_seed_gives_one_result_whatever_is_asked_first(family):
    one, other = (fit(family=family, draws=200, seed=7) for _ in range(2))
    measures, strata = one.measures(), one.strata()
    assert_frame_equal(other.strata(), strata, check_exact=True)
    assert_frame_equal(other.measures(), measures, check_exact=True)


@pytest.mark.parametrize(
    "keywords",
    [
        {"link": "probit"},
        {"event": 0},
        {"frequency": "copies"},
        {"covariates": ["bmi"]},
        {"reference": {"race": "White"}},
        {"effects": ["sex", "race"]},
        {"missing": {"race": ["Asian"]}},
        {"method": "reml"},
        {"quadrature": 1},
        {"intervals": "conventional"},
        {"draws": 300},
        {"level": 0.8},
        {"seed": 1},
    ],
    ids=lambda keywords: next(iter(keywords)),
)
def test_a_keyword_takes_effect(keywords):
    plain, changed = (fit(**{"family": "binomial", "draws": 200, **extra}) for extra in ({}, keywords))
    assert not (plain.coefficients().equals(changed.coefficients()) and plain.strata().equals(changed.strata()))


@pytest.mark.parametrize(
    ("family", "keyword", "value"),
    [
        ("gaussian", "link", "logit"),
        ("gaussian", "event", 1),
        ("gaussian", "exposure", "years"),
        ("gaussian", "quadrature", 7),
        ("gaussian", "categorical", ["years"]),
        ("gaussian", "reference", {"region": "East"}),
        ("gaussian", "bins", {"bmi": 3}),
        ("gaussian", "covariate", ["bmi"]),
        ("binomial", "order", [0, 1]),
        ("poisson", "trials", "copies"),
        ("ordinal", "link", "cloglog"),
    ],
)
def test_a_keyword_that_could_have_no_effect_is_refused(family, keyword, value):
    with pytest.raises(maihda.MaihdaError, match=keyword):
        fit(family=family, **{keyword: value})
