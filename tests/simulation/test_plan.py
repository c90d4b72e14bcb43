import numpy as np
import polars as pl
import pytest

import maihda
from maihda import MaihdaError

POPULATION = {"dimensions": {"sex": 2, "race": {"A": 0.6, "B": 0.3, "C": 0.1}, "age": 3}, "vpc": 0.1, "pcv": 0.8}
BINARY = POPULATION | {"family": "binomial", "mean": 0.3}


def studies(plan, count):
    """Fresh studies of the planned size, analysed as a user would."""
    rng = np.random.default_rng(99)
    for _ in range(count):
        study = plan.design.simulate(rng)
        yield maihda.fit(study.table, **study.keywords, draws=1000)


def test_a_planned_study_has_the_wanted_intervals():
    plan = maihda.plan(**POPULATION, sd=10, half_width=2.5, replicates=100)
    assert 2.35 < plan.estimate <= 2.5
    assert plan.strata().filter("target")["race"].to_list() == ["C"] * 6
    half_width = (pl.col("conf_high") - pl.col("conf_low")).mean() / 2
    widths = [result.strata().filter(race="C").select(half_width).item() for result in studies(plan, 80)]
    assert np.mean(widths) == pytest.approx(plan.estimate, abs=3 * np.hypot(plan.mc_error, np.std(widths) / 80**0.5))
    assert plan.rows < 90 * (1.96 / 2.5) ** 2 * 60  # what simple means need


def test_a_planned_study_has_the_wanted_power():
    stratum = {"sex": "1", "race": "B", "age": "2"}
    plan = maihda.plan(BINARY, pcv=1, interaction=0.2, stratum=stratum, replicates=150)
    assert plan.measure == "power" and 0.8 <= plan.estimate < 0.95
    flags = [result.interactions().filter(**stratum)["flagged"].item() for result in studies(plan, 100)]
    assert np.mean(flags) == pytest.approx(plan.estimate, abs=3 * np.hypot(plan.mc_error, 0.04))


def test_in_a_large_study_precision_is_that_of_a_simple_mean():
    plan = maihda.plan(**BINARY | {"mean": 0.5, "vpc": 0.01}, rows=6_000_000, level=0.9, replicates=100)
    summary, error = dict(plan.summary().select("measure", "estimate").rows()), 0.5 / 100_000**0.5
    assert plan.wanted is None and plan.rows == 6_000_000
    assert summary["half_width"] == pytest.approx(1.645 * error, rel=0.02)
    assert summary["rmse"] == pytest.approx(error, rel=0.1)
    curve = plan.curve()
    assert (curve["estimate"] * curve["rows"].sqrt()).to_numpy() == pytest.approx(1.645 * 0.5 * 60**0.5, rel=0.03)


def test_an_easy_goal_still_leaves_people_in_the_smallest_strata():
    plan = maihda.plan(**POPULATION, rmse=2, replicates=100)
    assert plan.strata()["n"].min() == pytest.approx(5) and "Fewer people" in plan.notes[0]


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ({}, "Give one goal"),
        ({"half_width": 0.1, "rmse": 0.1}, "Give one goal"),
        ({"half_width": 0.1, "rows": 1000}, "either `rows`"),
        ({"half_width": -1}, "`half_width` must be"),
        ({"half_width": 5}, "difference in risk"),
        ({"halfwidth": 0.1}, "Did you mean 'half_width'"),
        ({"power": 0.8}, "needs `interaction`"),
        ({"interaction": 0.1, "power": 80}, "`power` must be"),
        ({"interaction": 0.8}, "risk from 0.3 to 1.1"),
        ({"interaction": 0.1, "stratum": {"race": "C"}}, "two or more dimensions"),
        ({"rmse": 0.1, "stratum": {"race": "D"}}, "category of 'race'"),
        ({"rmse": 0.1, "vpc": 1}, "`vpc`"),
        ({"rows": 3, "replicates": 100}, "Raise `rows`"),
        ({"interaction": 0.01}, "out of reach"),
    ],
)
def test_bad_goals_are_refused_by_name(goal, message):
    with pytest.raises(MaihdaError, match=message):
        maihda.plan(**BINARY | goal)
