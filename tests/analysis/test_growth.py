"""Contexts, slopes, growth curves and contrasts, against direct arithmetic and numerical integration."""

import json
import re
from datetime import date
from functools import cache

import numpy as np
import polars as pl
import pytest
from builders import ORACLES, estimates, validation_script
from numpy.testing import assert_allclose
from oracles.agreement import MODELS, rows
from scipy import special, stats

import maihda

STRATA = ["sex", "race", "education"]
PUPILS, WAVES = pl.read_csv(ORACLES / "pupils.csv"), pl.read_csv(ORACLES / "waves.csv")
OUTCOMES = {"gaussian": "score", "binomial": "ill", "poisson": "visits", "ordinal": "health"}
OPTIMA = validation_script("optima")
R_OPTIMA = json.loads(OPTIMA["ANSWERS"].read_text(encoding="utf-8"))
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(40)
WEIGHTS /= WEIGHTS.sum()


def fit(data=PUPILS, family="gaussian", **keywords):
    return maihda.fit(data, **{"outcome": OUTCOMES[family], "strata": STRATA, "family": family, "draws": 0, **keywords})


def growth(data=WAVES, family="gaussian", **keywords):
    return fit(data, family, **{"person": "id", "time": "wave", **keywords})


@cache
def plain_growth(family):
    return growth(family=family)


@cache
def in_schools(family):
    return fit(family=family, context=["school", "area"])


def by_term(table, **where):
    return dict(table.filter(**where)["term", "estimate"].rows())


def block(result, model, level, slope="wave"):
    terms = by_term(result.variances(), model=model, level=level)
    covariance = terms[f"intercept:{slope}"]
    return np.array([[terms["intercept"], covariance], [covariance, terms[slope]]])


def variance_at(result, model, level, elapsed):
    return [1, elapsed] @ block(result, model, level) @ [1, elapsed]


def mean_outcome(result, family, eta, variance):
    """Over normal effects of this variance."""
    eta = eta[:, None] + np.sqrt(variance) * NODES
    if family == "ordinal":
        terms = by_term(result.coefficients(), model="adjusted")
        return 1 + sum(special.expit(eta - cut) for term, cut in terms.items() if "threshold" in term) @ WEIGHTS
    return {"gaussian": np.positive, "binomial": special.expit, "poisson": np.exp}[family](eta) @ WEIGHTS


# In most of these lme4 or glmmTMB stops at a false optimum; 7 is binary and 15 a count.
@pytest.mark.parametrize("seed", [2, 4, 7, 14, 15, 25, 26, 27, 35, 43, 49, 52, 53])
def test_fits_reach_the_better_of_two_r_packages(seed):
    for model in OPTIMA["margins"](seed, R_OPTIMA[str(seed)]):
        assert model["converged"]
        assert model["margin"] >= -0.01


CLOCKS = {
    "years": 2002 + 2 * pl.col("wave"),
    "days": 14_000 + 365 * pl.col("wave"),
    "seconds": 1.5e9 + 3e7 * pl.col("wave"),
    "dates": pl.lit(date(2010, 3, 1)) + pl.duration(days=200 * pl.col("wave")),
}


@pytest.mark.parametrize(
    ("family", "clock"), [*(("gaussian", clock) for clock in CLOCKS), ("binomial", "years"), ("poisson", "days")]
)
def test_the_unit_of_time_changes_no_fitted_value_or_share(family, clock):
    ours, plain = growth(WAVES.with_columns(wave=CLOCKS[clock]), family), plain_growth(family)
    is_share = pl.col("measure").str.contains("vpc|pcv")

    assert_allclose(estimates(ours.trajectories()), estimates(plain.trajectories()), rtol=1e-4)
    assert_allclose(estimates(ours.over_time()), estimates(plain.over_time()), rtol=1e-3)
    assert_allclose(*(estimates(result.measures().filter(is_share)) for result in (ours, plain)), rtol=1e-3)


def test_the_unit_of_time_changes_no_quadratic_curve():
    ours, plain = growth(WAVES.with_columns(wave=CLOCKS["days"]), degree=2), growth(degree=2)
    assert_allclose(estimates(ours.trajectories()), estimates(plain.trajectories()), rtol=1e-4)
    assert ours.vpc.estimate == pytest.approx(plain.vpc.estimate, rel=1e-3)


def test_variances_are_in_the_unit_of_time():
    days = growth(WAVES.with_columns(wave=CLOCKS["days"]))
    for level in ("stratum", "person"):
        expected = block(plain_growth("gaussian"), "null", level) / np.outer([1, 365], [1, 365])
        assert_allclose(block(days, "null", level), expected, rtol=1e-3)


def test_row_order_and_the_names_of_people_change_nothing():
    shuffled = WAVES.sample(fraction=1, shuffle=True, seed=1).with_columns(id=pl.format("P{}", 1000 - pl.col("id")))
    assert_allclose(estimates(growth(shuffled).variances()), estimates(plain_growth("gaussian").variances()), rtol=1e-3)


def test_the_reference_time_moves_the_baseline_alone():
    moved, plain = growth(reference_time=4), plain_growth("gaussian")
    vpc = estimates(plain.over_time([4]).filter(measure="vpc", model="null")).item()

    assert moved.vpc.estimate == pytest.approx(vpc, rel=1e-4)
    assert_allclose(estimates(moved.trajectories()), estimates(plain.trajectories()), rtol=1e-5)
    assert_allclose(estimates(moved.strata()), estimates(plain.strata(at={"wave": 4})), rtol=1e-5)


@pytest.mark.parametrize("family", OUTCOMES)
@pytest.mark.parametrize("wave", [1, 3.5, 6])
def test_measures_over_time_use_the_whole_covariance(family, wave):
    result = plain_growth(family)
    stratum, person = (variance_at(result, "null", level, wave - 1) for level in ("stratum", "person"))
    if family == "gaussian":
        level_one = by_term(result.variances(), model="null", level="residual")["intercept"]
    elif family == "poisson":
        beta = by_term(result.coefficients(), model="null")
        level_one = np.log1p(np.exp(-beta["intercept"] - beta["wave"] * (wave - 1) - (stratum + person) / 2))
    else:
        level_one = np.pi**2 / 3
    ours = {(measure, model): value for measure, model, value in
            result.over_time([wave])["measure", "model", "estimate"].rows()}  # fmt: skip

    assert ours["variance", "null"] == pytest.approx(stratum)
    assert ours["vpc", "null"] == pytest.approx(stratum / (stratum + person + level_one))
    assert ours["pcv", "adjusted"] == pytest.approx(1 - variance_at(result, "adjusted", "stratum", wave - 1) / stratum)


def test_a_rank_one_block_has_no_slope_pcv_and_says_where_its_variance_vanishes():
    """Strata fan out from one point, at time 2007.5, and all noise is balanced within them."""
    rng = np.random.default_rng(1)
    person, wave = np.indices((240, 4)).reshape(2, -1)
    noise = rng.normal(size=240)[person] + 0.3 * rng.normal(size=240)[person] * wave + rng.normal(size=person.size)
    table = pl.DataFrame(dict(zip(STRATA, np.unravel_index(person % 24, (2, 3, 4)), strict=True)))
    table = table.with_columns(id=person, wave=2010 + wave, noise=noise, fan=rng.normal(size=24)[person % 24])
    balanced = pl.col("noise") - pl.col("noise").mean().over(*STRATA, "wave")
    result = growth(table.with_columns(score=balanced + pl.col("fan") * (pl.col("wave") - 2007.5)))
    stratum = block(result, "adjusted", "stratum")
    told = [float(time) for note in result.notes if "stratum" in note for time in re.findall(r"\d{4}\.?\d*", note)]

    assert result.fits()["converged"].all()
    assert result.fits()["boundary"].str.contains("stratum").to_list() == [True, True]
    assert result.measures().filter(measure="pcv_slope")["estimate"].item() is None
    assert result.pcv.estimate is not None
    assert pytest.approx(2010 - stratum[0, 1] / stratum[1, 1], abs=0.1) in told


def test_a_person_in_two_strata_is_refused_by_name():
    moved = pl.when(id=137, wave=WAVES.filter(id=137)["wave"].max()).then(pl.lit("Other")).otherwise("race")
    with pytest.raises(maihda.MaihdaError, match="137"):
        growth(WAVES.with_columns(race=moved))


def test_a_repeated_occasion_is_refused_by_name():
    with pytest.raises(maihda.MaihdaError, match="137"):
        growth(pl.concat([WAVES, WAVES.filter(id=137).head(1)]))


@pytest.mark.parametrize(("times", "degree"), [(1, 1), (2, 2), (3, 3)])
def test_too_few_times_for_the_curve_are_refused(times, degree):
    with pytest.raises(maihda.MaihdaError, match="wave" if times > 1 else "seen once"):
        growth(WAVES.filter(pl.col("wave") <= times), degree=degree)


def test_contexts_are_in_the_denominator_of_every_share():
    result = in_schools("gaussian")
    for model in MODELS:
        variances = dict(result.variances().filter(model=model)["level", "estimate"].rows())
        shares = {level: variance / sum(variances.values()) for level, variance in variances.items()}

        assert shares.keys() == {"stratum", "school", "area", "residual"}
        assert dict(result.shares().filter(model=model)["level", "estimate"].rows()) == pytest.approx(shares)
        assert estimates(result.measures().filter(measure="vpc", model=model)) == pytest.approx(shares["stratum"])


@pytest.mark.parametrize("model", MODELS)
def test_contexts_stay_out_of_the_auc(model):
    result = in_schools("binomial")
    pupils = PUPILS.join(result.strata(model)[*STRATA, "estimate"], STRATA)
    cases, others = (estimates(pupils.filter(ill=value)) for value in (1, 0))
    auc = stats.mannwhitneyu(cases, others).statistic / (cases.size * others.size)

    assert estimates(result.measures().filter(measure="auc", model=model)) == pytest.approx(auc, abs=1e-4)


def test_a_context_confounded_with_the_strata_stays_out_of_their_estimates():
    """Most men are moved to schools that score 30 more, which is no effect of being a man."""
    is_moved = pl.int_range(pl.len()) % 10 < pl.when(sex="Male").then(8).otherwise(2)
    moved = PUPILS.with_columns(school=pl.col("school") + 100 * is_moved, score=pl.col("score") + 30 * is_moved)

    def gap(result):
        return np.diff(estimates(result.strata().group_by("sex").agg(pl.col("estimate").mean()).sort("sex"))).item()

    assert gap(fit(moved)) - gap(fit()) > 15
    assert gap(fit(moved, context=["school"])) == pytest.approx(gap(fit(context=["school"])), abs=1.5)


def test_nesting_equals_naming_each_class_apart():
    named = PUPILS.with_columns(pl.format("{}-{}", "school", "class").alias("class"))
    nested, apart = fit(context=["school/class"]), fit(named, context=["school", "class"])
    assert_allclose(estimates(nested.variances()), estimates(apart.variances()), rtol=1e-4)


@pytest.mark.parametrize("family", OUTCOMES)
def test_stratum_means_are_averaged_over_contexts(family):
    result = in_schools(family)
    variance = estimates(result.variances().filter(pl.col("level").is_in(["school", "area"]), model="adjusted")).sum()
    for column in ("estimate", "expected"):
        eta = result.strata(scale="link")[column].to_numpy()
        assert_allclose(result.strata()[column], mean_outcome(result, family, eta, variance), rtol=1e-3)


@pytest.mark.parametrize("family", OUTCOMES)
@pytest.mark.parametrize("wave", [1, 6])
def test_trajectories_are_averaged_over_people(family, wave):
    result = plain_growth(family)
    intercepts, slopes = (estimates(result.slopes().filter(term=term)) for term in ("intercept", "wave"))
    variance = variance_at(result, "adjusted", "person", wave - 1)
    means = mean_outcome(result, family, intercepts + slopes * (wave - 1), variance)

    assert_allclose(estimates(result.trajectories(times=[wave])), means, rtol=1e-3)
    assert_allclose(estimates(result.strata(at={"wave": wave})), means, rtol=1e-3)
    assert_allclose(estimates(result.predict(result.strata()[STRATA].with_columns(wave=wave))), means, rtol=1e-3)


def test_the_yardstick_allows_for_missing_occasions():
    """People seen less often say less about their stratum's slope."""
    complete = WAVES.filter(pl.len().over("id") == 6)
    result = growth(complete)
    person, residual = block(result, "null", "person"), by_term(result.variances(), model="null", level="residual")
    table = result.yardstick()
    thinned = growth(complete.filter((pl.col("id") % 2 == 0) | (pl.col("wave") <= 2))).yardstick()

    assert_allclose(table["sampling_variance"], (person[1, 1] + residual["intercept"] / 17.5) / table["n"], rtol=1e-6)
    assert thinned["sampling_variance"].mean() > table["sampling_variance"].mean()


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_the_coding_of_a_slope_column_changes_no_share_or_stratum(family):
    recoded = PUPILS.with_columns(bmi=5e4 - 1e3 * pl.col("bmi"))
    ours, plain = (fit(data, family, slopes=["bmi"]) for data in (recoded, PUPILS))

    assert (ours.vpc.estimate, ours.pcv.estimate) == pytest.approx((plain.vpc.estimate, plain.pcv.estimate), rel=1e-3)
    assert_allclose(estimates(ours.strata()), estimates(plain.strata()), rtol=1e-4)
    assert_allclose(-1e3 * estimates(ours.slopes()), estimates(plain.slopes()), atol=1e-4)


def test_the_vpc_of_a_slope_model_is_at_the_mean():
    result, at = fit(slopes=["bmi"]), [1, PUPILS["bmi"].mean()]
    null, adjusted = (at @ block(result, model, "stratum", "bmi") @ at for model in MODELS)
    residual = by_term(result.variances(), model="null", level="residual")["intercept"]

    assert result.vpc.estimate == pytest.approx(null / (null + residual))
    assert result.pcv.estimate == pytest.approx(1 - adjusted / null)


@pytest.mark.parametrize("scale", ["link", "outcome"])
def test_a_slope_is_the_difference_that_the_exposure_makes(scale):
    result = fit(family="binomial", slopes=["smoker"], context=["school"])
    smokers, others = (estimates(result.strata(scale=scale, at={"smoker": value})) for value in ("Yes", "No"))
    assert_allclose(estimates(result.slopes(scale=scale).filter(term="smoker=Yes")), smokers - others, atol=1e-6)


def assert_contrast(table, one, other):
    assert_allclose(estimates(table.filter(measure="difference")), one - other, atol=1e-9)
    assert_allclose(estimates(table.filter(measure="ratio")), one / other)


def set_mean(strata, weighting="people"):
    return np.average(strata["estimate"], weights=strata["n"] if weighting == "people" else None)


def test_each_stratum_is_contrasted_with_the_reference():
    result, versus = in_schools("binomial"), {"sex": "Male", "race": "White", "education": "Degree"}
    table, strata = result.contrasts(versus=versus), result.strata()
    compared = table.filter(measure="difference")[STRATA].cast(pl.String)
    own = compared.join(strata.cast(dict.fromkeys(STRATA, pl.String)), STRATA, maintain_order="left")

    assert own.height >= strata.height - 1
    assert_contrast(table, estimates(own), set_mean(strata.filter(**versus)))


@pytest.mark.parametrize("weighting", ["people", "equal"])
def test_sets_of_strata_are_contrasted_by_their_means(weighting):
    result = plain_growth("poisson")
    group, versus, at = {"sex": "Female", "race": ["Asian", "Black"]}, {"race": "White"}, {"wave": 4}
    table, strata = result.contrasts(versus=versus, group=group, weighting=weighting, at=at), result.strata(at=at)
    one, other = strata.filter(pl.col("race") != "White", sex="Female"), strata.filter(race="White")

    assert_contrast(table, set_mean(one, weighting), set_mean(other, weighting))
    assert table["n", "n_versus"].row(0) == (one["n"].sum(), other["n"].sum())


def test_dimensions_and_the_gap_are_contrasted_by_default():
    result = in_schools("binomial")
    table, strata = result.contrasts(), result.strata()
    white, asian = (set_mean(strata.filter(race=race)) for race in ("White", "Asian"))

    assert table.filter(contrast="dimension", measure="ratio").height == 1 + 2 + 3
    assert_contrast(table.filter(contrast="dimension", group="race=White", versus="race=Asian"), white, asian)
    assert_contrast(table.filter(contrast="gap"), strata["estimate"].max(), strata["estimate"].min())


def test_swapping_a_contrast_mirrors_its_interval():
    result, women, men = fit(family="binomial", context=["school"], draws=500), {"sex": "Female"}, {"sex": "Male"}
    one, other = (result.contrasts(versus=a, group=b).sort("measure") for a, b in ((women, men), (men, women)))

    assert one["conf_low"][0] < one["estimate"][0] < one["conf_high"][0]
    assert one["conf_low"].to_list() == pytest.approx([-other["conf_high"][0], 1 / other["conf_high"][1]], rel=1e-3)


def panel_integral(result, counts, waves):
    """The null model's log-likelihood by product quadrature. `counts` is strata by patterns of outcomes."""
    times = np.column_stack([np.ones(waves), np.arange(waves)])

    def grid(level):
        values, vectors = np.linalg.eigh(block(result, "null", level))
        return np.stack(np.meshgrid(NODES, NODES), -1).reshape(-1, 2) @ (times @ vectors * np.sqrt(values.clip(0))).T

    beta, weights = by_term(result.coefficients(), model="null"), np.outer(WEIGHTS, WEIGHTS).ravel()
    people, patterns = grid("person"), np.indices((2,) * waves).reshape(waves, -1)
    chances = [
        weights @ np.exp((eta + people) @ patterns - np.logaddexp(0, eta + people).sum(axis=1, keepdims=True))
        for eta in times @ [beta["intercept"], beta["wave"]] + grid("stratum")
    ]
    return special.logsumexp(counts @ np.log(chances).T, b=weights, axis=1).sum()


def test_the_default_likelihood_of_a_binary_panel_is_near_the_whole_integral():
    rng = np.random.default_rng(1)
    strata, people, waves = 12, 144, 4
    stratum = np.arange(people) % strata
    curves = rng.normal(0, [0.7, 0.3], (strata, 2))[stratum] + rng.normal(0, [1.7, 0.5], (people, 2))
    ill = rng.binomial(1, special.expit(curves[:, :1] + curves[:, 1:] * np.arange(waves)))
    person, wave = np.indices(ill.shape).reshape(2, -1)
    dimensions = dict(zip(STRATA, np.unravel_index(stratum[person], (2, 2, 3)), strict=True))
    table = pl.DataFrame({**dimensions, "id": person, "wave": wave, "ill": ill.ravel()})
    counts = np.zeros((strata, 2**waves))
    np.add.at(counts, (stratum, np.ravel_multi_index(ill.T, (2,) * waves)), 1)

    default, laplace = (
        abs(rows(result.fits(), "null")[0]["log_likelihood"] - panel_integral(result, counts, waves))
        for result in (growth(table, "binomial"), growth(table, "binomial", quadrature=1))
    )
    # Expectation propagation is itself an approximation, whose error adds up over people.
    assert default < min(0.01 * people, laplace / 3)
