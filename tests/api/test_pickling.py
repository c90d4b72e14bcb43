"""A result is the user's to keep."""

import pickle

import pytest

import maihda

STRATA = ["sex", "ethnicity", "income"]


@pytest.mark.parametrize(
    "keywords",
    [
        {"outcome": "hypertension", "covariates": ["bmi"], "draws": 100},
        {"outcome": "activity", "method": "bayes", "draws": 100},
        {"outcome": "health", "weights": "weight", "draws": 100},
        {"outcome": "activity", "intervals": "bootstrap", "draws": 10},
    ],
    ids=["binary", "bayes", "weighted", "bootstrap"],
)
def test_a_result_can_be_pickled_before_and_after_use(keywords):
    result = maihda.fit(maihda.example(1500), strata=STRATA, **keywords)
    fresh = pickle.loads(pickle.dumps(result))
    summary = str(result)
    if "weights" not in keywords:
        result.compare(["simple", "ctree"])
    for copy in (fresh, pickle.loads(pickle.dumps(result))):
        assert str(copy) == summary
        assert copy.strata().equals(result.strata())


def test_groups_and_analysis_files_can_be_pickled(tmp_path):
    maihda.example(1500).write_csv(tmp_path / "survey.csv")
    settings = f'data = "survey.csv"\noutcome = ["activity", "bmi"]\nstrata = {STRATA}\ndraws = 0\n'
    (tmp_path / "all.toml").write_text(settings)
    groups = maihda.fit_groups(maihda.example(3000), "region", outcome="activity", strata=STRATA, draws=0)
    for result in (groups, maihda.run(tmp_path / "all.toml")):
        summary = str(result)
        assert str(pickle.loads(pickle.dumps(result))) == summary
