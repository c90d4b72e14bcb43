"""What is declared once: the words for each family, the further analyses, and the description of a model."""

import subprocess
import sys
from dataclasses import fields
from itertools import product

import numpy as np
import polars as pl
import pytest

import maihda
from maihda.present.further_analyses import FURTHER
from maihda.present.reports.analysis_report import describe
from maihda.present.text.scales import FAMILY_WORDS, LINK_WORDS
from maihda.spec import FAMILIES
from maihda.spec.report_options import ReportOptions


def test_every_family_and_link_has_its_words():
    assert set(FAMILY_WORDS) == set(FAMILIES)
    assert set(LINK_WORDS) == {link for family in FAMILIES.values() for link in family.links}


def test_the_further_analyses_are_listed_without_a_numerical_library():
    code = "import sys, maihda.present.further_analyses; print({'numpy', 'polars', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_options_of_further_analyses_are_keywords_of_save():
    taken = {option for analysis in FURTHER.values() for option in analysis.options}
    assert taken == {field.name for field in fields(ReportOptions)} - {"include", "figures", "width"}
    assert all(set(analysis.implied_by) <= set(analysis.options) for analysis in FURTHER.values())


def test_groups_describe_their_model_as_one_analysis_does():
    data = maihda.example(2000).drop_nulls().with_columns(area=pl.int_range(pl.len()) % 40)
    keywords = {"outcome": "activity", "strata": ["ethnicity", "income"], "covariates": ["bmi"], "min_cell": 0}
    keywords |= {"weights": "weight", "psu": "area", "draws": 0}
    expected = (
        "Covariates: bmi (numeric, linear). Gaussian models, by REML{}. Weighted by weight. Clustered by area. "
        "Point estimates only."
    )
    alone, grouped = maihda.fit(data, **keywords), maihda.fit_groups(data, by="sex", **keywords)
    assert expected.format("") in " ".join(str(alone).split())
    assert expected.format(", fitted to each group separately") in " ".join(str(grouped).split())
    assert f"{len(data):,} people in 2 groups." in str(grouped)


def test_studies_are_titled_in_words():
    design = {"dimensions": {"a": {"x": 0.5, "y": 0.5}, "b": {"p": 0.5, "q": 0.3, "r": 0.2}}, "vpc": 0.1, "pcv": 0.7}
    simulation = maihda.simulate(design, "simple", replicates=3, rows=300, jobs=1)
    assert str(simulation).splitlines()[0] == "Simulation with 3 replicates"
    assert str(maihda.plan(design, rows=300, replicates=100, jobs=1)).splitlines()[0] == "Plan for a study"


def survey(sizes):
    """18 strata of 40 people, but for those whose `sizes` are given."""
    rows = [stratum for stratum in product("pqr", "stu", "xy") for _ in range(sizes.get("".join(stratum), 40))]
    data = pl.DataFrame(rows, schema=["a", "b", "c"], orient="row")
    return data.with_columns(y=np.random.default_rng(0).normal(size=len(data)))


def told(data, **keywords):
    """The summary and the draft, each on one line."""
    result = maihda.fit(data, outcome="y", strata=["a", "b", "c"], draws=0, **keywords)
    return " ".join(str(result).split()), result.draft()


def test_a_stratum_that_protection_made_small_is_not_called_small():
    """One of its five people is alone in a category of the covariate, and so is left out."""
    first = pl.int_range(pl.len()) == 0
    work = pl.when(first).then(pl.lit("rare")).otherwise((pl.int_range(pl.len()) % 2).cast(pl.String))
    summary, draft = told(survey({"psx": 5}).with_columns(work=work), covariates=["work"], categorical=["work"])
    assert "hidden for 1 stratum that had 5 or more people until some were left out" in summary
    assert "of fewer than 5 people" not in summary
    assert "1 stratum that fell below that size" in draft


@pytest.mark.parametrize(("size", "words"), [(5, "than 5 people analysed"), (4, "than 5 people")])
def test_keys_and_notes_say_whether_a_stratum_is_small_only_in_the_models(size, words):
    first = (pl.int_range(pl.len()) == 0) & (size == 5)
    work = pl.when(first).then(pl.lit("rare")).otherwise((pl.int_range(pl.len()) % 2).cast(pl.String))
    keywords = {"outcome": "y", "strata": ["a", "b", "c"], "covariates": ["work"], "categorical": ["work"], "draws": 0}
    result = maihda.fit(survey({"psx": size}).with_columns(work=work), **keywords)
    for name, fate in (("strata", "fixed part only"), ("interactions", "hidden")):
        assert f"Fewer {words}: {fate}" in result.plot(name).axes[0].get_legend_handles_labels()[1]
    note = next(table.note for table in describe(result).tables if table.name == "strata")
    assert f"Strata of fewer {words} show at most" in note


def test_people_who_were_dealt_at_random_are_counted():
    data = survey({"r" + b + c: 3 for b in "stu" for c in "xy"})
    is_case = pl.when(pl.col("a") == "r").then(pl.int_range(pl.len()) == len(data) - 1).otherwise(pl.col("y") > 0)
    summary, draft = told(data.with_columns(y=is_case))
    assert "18 people of a minority with few cases were dealt at random" in summary
    assert "we reassigned 18 people" in draft


@pytest.mark.parametrize(("size", "says_so"), [(40, False), (1, True)])
def test_a_combined_report_owns_up_to_people_left_out_for_protection(tmp_path, size, says_so):
    survey({"psx": size}).write_csv(tmp_path / "survey.csv")
    entry = '[[analysis]]\nlabel = "{}"\noutcome = "y"\nstrata = {}\n'
    entries = entry.format("three", '["a", "b", "c"]') + entry.format("two", '["a", "b"]')
    (tmp_path / "analysis.toml").write_text(f'data = "survey.csv"\ndraws = 0\n{entries}')
    summary = " ".join(str(maihda.run(tmp_path / "analysis.toml")).split())
    assert ("also left out to protect small cells" in summary) == says_so
    assert ("leaves out only the people who lack a value" in summary) != says_so
