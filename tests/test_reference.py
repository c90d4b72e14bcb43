"""Agreement with R and with published figures on real and published data sets."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from fixtures.agreement import MODELS, check_fit, check_strata, check_variances, rows

import maihda

REFERENCE = Path(__file__).resolve().parents[2] / "shared" / "data" / "reference.json"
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


# The figures below are those printed in the R package MAIHDA's vignette on longitudinal analysis.
PANEL_STRATA = ["gender", "ethnicity", "education"]


@pytest.fixture(scope="module")
def panel(shared_data):
    keywords = {"outcome": "wellbeing", "strata": PANEL_STRATA, "person": "id", "time": "wave"}
    return maihda.fit(shared_data / "panel.csv", **keywords, intervals="conventional")


def printed(text, optimiser=2e-4):
    """Equal to the last printed digit, give or take lme4's default stopping rule, as a share of the figure."""
    return pytest.approx(float(text), abs=0.5 * 10 ** -len(text.partition(".")[2]) + optimiser * abs(float(text)))


def test_published_size_of_the_panel(panel):
    assert (panel.strata().height, panel.strata()["n"].sum(), panel.overview.observations) == (12, 600, 3000)


@pytest.mark.parametrize(
    ("model", "level", "term", "variance", "sd"),
    [
        ("null", "stratum", "intercept", "0.40774", "0.6385"),
        ("null", "stratum", "wave", "0.04284", "0.2070"),
        ("null", "stratum", "intercept:wave", "0.08848", None),
        ("null", "person", "intercept", "0.25558", "0.5055"),
        ("null", "person", "wave", "0.01936", "0.1391"),
        ("null", "person", "intercept:wave", "-0.00110", None),
        ("null", "residual", "intercept", "0.35982", "0.5999"),
        ("adjusted", "stratum", "intercept", "0.0332", None),
        ("adjusted", "stratum", "wave", "0.0058", None),
    ],
)
def test_published_growth_variances(panel, model, level, term, variance, sd):
    ours = panel.variances().filter(model=model, level=level, term=term)["estimate"].item()
    # The printed covariance of people is near zero, so its error is a larger share of it.
    assert ours == printed(variance, optimiser=2e-4 if abs(ours) > 0.002 else 2e-3)
    assert sd is None or np.sqrt(ours) == printed(sd)


@pytest.mark.parametrize(
    ("measure", "model", "figure"),
    [
        ("vpc", "null", "0.3985"),
        ("vpc_intercept", "null", "0.6146997"),
        ("vpc_slope", "null", "0.6887613"),
        ("pcv", "adjusted", "0.919"),
        ("pcv_slope", "adjusted", "0.866"),
        ("yardstick", "null", "0.0014"),
        ("slope_variance", "null", "0.0428"),
        ("slope_variance", "adjusted", "0.0058"),
    ],
)
def test_published_growth_measures(panel, measure, model, figure):
    assert panel.measures().filter(measure=measure, model=model)["estimate"].item() == printed(figure)


def test_published_range_of_the_vpc_over_time(panel):
    vpcs = panel.over_time().filter(measure="vpc", model="null")

    assert vpcs["time"].to_list() == [0, 1, 2, 3, 4]
    assert [vpcs["estimate"].min(), vpcs["estimate"].max()] == [printed("0.3985"), printed("0.6628")]


def test_published_range_of_the_yardstick(panel):
    variances = panel.yardstick()["sampling_variance"]
    assert [variances.min(), variances.max()] == [printed("0.0006"), printed("0.0025")]


@pytest.mark.parametrize(
    ("term", "figures"),
    [
        ("intercept", ["4.986465", "0.1870", "26.6719", "0.000000000127", "4.5699", "5.4030"]),
        ("wave", ["-0.006306", "0.0607", "-0.1039", "0.919", "-0.1415", "0.1289"]),
    ],
)
def test_published_growth_coefficients(panel, term, figures):
    (row,) = rows(panel.coefficients().filter(term=term), "null")
    statistic = row["estimate"] / row["std_error"]
    ours = [row["estimate"], row["std_error"], statistic, row["p_value"], row["conf_low"], row["conf_high"]]

    assert row["df"] == 10
    assert ours == [printed(figure) for figure in figures]


@pytest.mark.parametrize(
    "line",
    [
        "Men EthB Low -0.63793 0.08953 -0.81340 -0.4625",
        "Women EthB Low -0.06461 0.08594 -0.23306 0.1038",
        "Men EthA High 0.86073 0.07782 0.70820 1.0133",
        "Men EthB High 0.09123 0.10259 -0.10985 0.2923",
        "Women EthA High 0.93600 0.08804 0.76344 1.1086",
        "Women EthC High 0.35847 0.13544 0.09300 0.6239",
        "Men EthC High -0.11459 0.13286 -0.37500 0.1458",
        "Men EthA Low -0.32848 0.07050 -0.46665 -0.1903",
        "Women EthA Low 0.15991 0.07326 0.01633 0.3035",
        "Men EthC Low -0.82706 0.13286 -1.08747 -0.5667",
    ],
)
def test_published_stratum_effects_at_baseline(panel, line):
    words = line.split()
    (row,) = panel.strata("null", scale="link").filter(**dict(zip(PANEL_STRATA, words, strict=False))).to_dicts()
    effect, low, high = (row[column] - row["expected"] for column in ("estimate", "conf_low", "conf_high"))

    assert [effect, (high - low) / (2 * 1.959964), low, high] == pytest.approx(list(map(float, words[3:])), abs=1e-4)


def test_the_two_stratum_structures_have_the_likelihoods_of_lme4(panel):
    table = panel.structures()
    theirs = [CASES[name]["null"]["log_likelihood"] for name in ("panel_growth", "panel_level_only")]

    assert table["structure"].to_list() == ["intercept and slope", "intercept only"]
    assert table["log_likelihood"].to_list() == pytest.approx(theirs, abs=0.01)
    assert table["aic"][0] - table["aic"][1] == pytest.approx(4 - 2 * (theirs[0] - theirs[1]), abs=0.02)
