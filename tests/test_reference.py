"""Agreement with R and with published figures on real and published data sets."""

import json
from pathlib import Path

import polars as pl
import pytest
from fixtures.agreement import MODELS, check_fit, check_strata, check_variances

import maihda

UNSUPPORTED = {"context", "slopes", "time", "weights"}

REFERENCE = Path(__file__).resolve().parents[2] / "shared" / "data" / "reference.json"
CASES = json.loads(REFERENCE.read_text(encoding="utf-8")) if REFERENCE.exists() else {}


@pytest.mark.skipif(not CASES, reason="the published data sets are not in ../shared/data")
@pytest.mark.parametrize("name", [name for name, case in CASES.items() if UNSUPPORTED.isdisjoint(case["call"])])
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
