"""Agreement with lme4, glmmTMB and ordinal on simulated data. The cases are listed in make*.R."""

import json
from functools import cache

import pytest
from builders import ORACLES
from oracles.agreement import MODELS, check_fit, check_strata, check_variances, rows

import maihda

CASES = {
    name: case
    for file in ("answers.json", "answers_levels.json")
    for name, case in json.loads((ORACLES / file).read_text(encoding="utf-8")).items()
}

every_case = pytest.mark.parametrize("name", CASES)
conventional_cases = pytest.mark.parametrize("name", [name for name in CASES if "intervals" in CASES[name]["call"]])
pytestmark = pytest.mark.parametrize("model", MODELS)


@cache
def fitted(name):
    case = CASES[name]
    return maihda.fit(ORACLES / case["data"], **case["call"], **({} if "intervals" in case["call"] else {"draws": 0}))


@every_case
def test_variances(name, model):
    check_variances(fitted(name), model, CASES[name][model])


@every_case
def test_log_likelihood(name, model):
    check_fit(fitted(name), model, CASES[name][model])


@every_case
def test_coefficients(name, model):
    ours = {row["term"]: row for row in rows(fitted(name).coefficients(), model)}
    theirs = {row["term"]: row for row in CASES[name][model]["coefficients"]}

    assert ours.keys() == theirs.keys()
    for term, row in theirs.items():
        assert ours[term]["estimate"] == pytest.approx(row["estimate"], rel=0, abs=0.005 * row["std_error"]), term
        assert ours[term]["std_error"] == pytest.approx(row["std_error"], rel=0.01), term


@every_case
def test_stratum_means(name, model):
    case = CASES[name]
    check_strata(fitted(name).strata(model=model), case["call"]["strata"], case[model]["strata"])


@every_case
def test_only_boundary_fits_are_singular(name, model):
    (fit,) = rows(fitted(name).fits(), model)
    answer = CASES[name][model]
    assert fit["singular"] == answer.get("singular", answer["variances"][0]["estimate"] < 1e-8)


@conventional_cases
def test_profile_interval_of_the_stratum_variance(name, model):
    (ours,) = rows(fitted(name).variances().filter(level="stratum"), model)
    assert [ours["conf_low"], ours["conf_high"]] == pytest.approx(CASES[name][model]["variance_interval"], rel=0.005)


@conventional_cases
@pytest.mark.parametrize("side", ["low", "high"])
def test_conditional_intervals_of_strata(name, model, side):
    case = CASES[name]
    table = fitted(name).strata(model=model)
    check_strata(table, case["call"]["strata"], case[model][f"strata_{side}"], column=f"conf_{side}")
