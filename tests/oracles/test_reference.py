"""Agreement with R and with published figures on real and published data sets."""

import json

import numpy as np
import polars as pl
import pytest
from builders import SHARED_DATA, validation_script
from oracles.agreement import MODELS, check_fit, check_strata, check_variances, rows

import maihda

REFERENCE = SHARED_DATA / "reference.json"
CASES = json.loads(REFERENCE.read_text(encoding="utf-8")) if REFERENCE.exists() else {}


@pytest.mark.skipif(not CASES, reason="the published data sets are not in ../shared/data")
@pytest.mark.parametrize("name", CASES)
def test_reference_case(shared_data, name):
    case = CASES[name]
    result = maihda.fit(shared_data / case["data"], **case["call"], draws=0)

    assert result.strata().height == case["n_strata"]
    if "person" not in case["call"]:
        assert result.strata()["n"].sum() == case["rows"]
    for model in MODELS:
        check_variances(result, model, case[model])
        check_fit(result, model, case[model])
        if "strata" in case[model]:
            check_strata(result.strata(model=model), case["call"]["strata"], case[model]["strata"])


def test_published_prevalences_of_high_blood_pressure(shared_data):
    result = maihda.fit(shared_data / "nhanes.csv", outcome="high_bp", strata=["sex", "race", "age_group", "poverty"])
    older = result.strata().filter(age_group="60+").with_columns(percent=(100 * pl.col("estimate")).round(1))

    assert older.filter(sex="Male", race="Black", poverty="Above")["percent"].item() == 65.3
    assert older.filter(sex="Female", race="Hispanic", poverty="Below")["percent"].item() == 60.3


def test_published_pcv_of_the_tutorial(shared_data):
    strata = ["sex", "race", "education", "income", "age"]
    result = maihda.fit(shared_data / "tutorial.dta", outcome="HbA1c", strata=strata, method="ml", draws=0)

    assert round(100 * result.pcv.estimate, 1) == 91.4


# The figures printed in the R package MAIHDA's vignette on longitudinal analysis.
VIGNETTE = validation_script("published_longitudinal")
PANEL_STRATA = VIGNETTE["STRATA"]


@pytest.fixture(scope="module")
def panel(shared_data):
    keywords = {"outcome": "wellbeing", "strata": PANEL_STRATA, "person": "id", "time": "wave"}
    return maihda.fit(shared_data / "panel.csv", **keywords, intervals="conventional")


def printed(text, optimiser=2e-4):
    """Equal to the last printed digit, give or take lme4's default stopping rule, as a share of the figure."""
    return pytest.approx(float(text), abs=0.5 * 10 ** -len(text.partition(".")[2]) + optimiser * abs(float(text)))


def test_published_size_of_the_panel(panel):
    assert (panel.strata().height, panel.strata()["n"].sum(), panel.overview.observations) == (12, 600, 3000)


@pytest.mark.parametrize(("model", "level", "term"), VIGNETTE["VARIANCES"])
def test_published_growth_variances(panel, model, level, term):
    variance, *sd = VIGNETTE["VARIANCES"][model, level, term].split()
    ours = panel.variances().filter(model=model, level=level, term=term)["estimate"].item()
    # The printed covariance of people is near zero, so its error is a larger share of it.
    assert ours == printed(variance, optimiser=2e-4 if abs(ours) > 0.002 else 2e-3)
    assert not sd or np.sqrt(ours) == printed(sd[0])


@pytest.mark.parametrize(
    ("measure", "model", "figure"),
    [
        ("vpc", "null", VIGNETTE["VPC_RANGE"].split()[0]),
        *((*key, figure) for key, figure in VIGNETTE["MEASURES"].items()),
        *(("slope_variance", model, VIGNETTE["VARIANCES"][model, "stratum", "wave"].split()[0]) for model in MODELS),
    ],
)
def test_published_growth_measures(panel, measure, model, figure):
    assert panel.measures().filter(measure=measure, model=model)["estimate"].item() == printed(figure)


def test_published_range_of_the_vpc_over_time(panel):
    vpcs = panel.over_time().filter(measure="vpc", model="null")

    assert vpcs["time"].to_list() == [0, 1, 2, 3, 4]
    assert [vpcs["estimate"].min(), vpcs["estimate"].max()] == list(map(printed, VIGNETTE["VPC_RANGE"].split()))


def test_published_range_of_the_yardstick(panel):
    variances = panel.yardstick()["sampling_variance"]
    assert [variances.min(), variances.max()] == list(map(printed, VIGNETTE["YARDSTICK_RANGE"].split()))


@pytest.mark.parametrize("term", VIGNETTE["COEFFICIENTS"])
def test_published_growth_coefficients(panel, term):
    figures = VIGNETTE["COEFFICIENTS"][term].split()
    freedom = int(figures.pop(3))
    (row,) = rows(panel.coefficients().filter(term=term), "null")
    statistic = row["estimate"] / row["std_error"]
    ours = [row["estimate"], row["std_error"], statistic, row["p_value"], row["conf_low"], row["conf_high"]]

    assert row["df"] == freedom
    assert ours == [printed(figure) for figure in figures]


@pytest.mark.parametrize("stratum", VIGNETTE["EFFECTS"])
def test_published_stratum_effects_at_baseline(panel, stratum):
    words = [*stratum.split(), *VIGNETTE["EFFECTS"][stratum].split()]
    (row,) = panel.strata("null", scale="link").filter(**dict(zip(PANEL_STRATA, words, strict=False))).to_dicts()
    effect, low, high = (row[column] - row["expected"] for column in ("estimate", "conf_low", "conf_high"))

    assert [effect, (high - low) / (2 * 1.959964), low, high] == pytest.approx(list(map(float, words[3:])), abs=1e-4)


def test_the_two_stratum_structures_have_the_likelihoods_of_lme4(panel):
    table = panel.structures()
    theirs = [CASES[name]["null"]["log_likelihood"] for name in ("panel_growth", "panel_level_only")]

    assert table["structure"].to_list() == ["intercept and slope", "intercept only"]
    assert table["log_likelihood"].to_list() == pytest.approx(theirs, abs=0.01)
    assert table["aic"][0] - table["aic"][1] == pytest.approx(4 - 2 * (theirs[0] - theirs[1]), abs=0.02)
