"""One declaration makes a table available in groups and, protected, in reports."""

import inspect

import polars as pl
import pytest
from oracles.solving import DIMENSIONS, survey

import maihda
from maihda.analysis.registry import TABLES, About, table
from maihda.analysis.results import Results
from maihda.disclosure.protected import protect

LONE = {("q", "t", "y"): 1}


@pytest.fixture
def declare(monkeypatch):
    def doubled(self):
        return self.strata().select(*DIMENSIONS, doubled=2 * pl.col("observed"), expected="observed")

    def as_about(about):
        monkeypatch.setitem(TABLES, "doubled", None)  # so that it is removed afterwards
        monkeypatch.setattr(Results, "doubled", table(about)(doubled), raising=False)

    return as_about


def test_every_public_method_that_returns_a_table_is_registered():
    methods = inspect.getmembers(Results, inspect.isfunction)
    assert set(TABLES) == {n for n, f in methods if n[0] != "_" and f.__annotations__.get("return") is pl.DataFrame}


def test_a_new_table_of_strata_hides_the_small_ones(declare):
    declare(About.STRATA)
    result = maihda.fit(survey(LONE, seed=0), outcome="y", strata=DIMENSIONS, draws=0)
    assert result.doubled()["doubled"].null_count() == 0
    for column in ("doubled", "expected"):
        assert protect(result).doubled().filter(pl.col(column).is_null()).select(DIMENSIONS).rows() == list(LONE)


def test_a_new_table_of_other_people_is_not_published(declare):
    declare(About.OTHERS)
    with pytest.raises(AttributeError):
        protect(maihda.fit(survey({}, seed=0), outcome="y", strata=DIMENSIONS, draws=0)).doubled()


def test_a_new_table_is_stacked_over_groups(declare):
    declare(About.STRATA)
    data = pl.concat(survey({}, seed=seed).with_columns(g=seed) for seed in (1, 2))
    assert len(maihda.fit_groups(data, "g", outcome="y", strata=DIMENSIONS, draws=0).table("doubled")) == 72


def test_changing_a_table_does_not_change_the_next_one():
    result = maihda.fit(survey({}, seed=0), outcome="y", strata=DIMENSIONS, draws=0)
    result.measures().drop_in_place("estimate")
    assert "estimate" in result.measures().columns


def test_a_protected_table_is_made_once_whether_or_not_its_defaults_are_spelt_out():
    shown = protect(maihda.fit(survey({}, seed=0), outcome="y", strata=DIMENSIONS, draws=0))
    assert shown.contributions() is shown.contributions(order=None)
