"""What is declared once: the words for each family, the further analyses, and the description of a model."""

import subprocess
import sys
from dataclasses import fields

import polars as pl

import maihda
from maihda.present.further_analyses import FURTHER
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
