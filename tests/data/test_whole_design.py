"""The survey's design is that of all the rows read, whichever of them are analysed."""

import numpy as np
import polars as pl
import pytest

import maihda
from maihda.data.prepare import prepare
from maihda.spec import Spec

DESIGN = {"outcome": "y", "strata": ["a", "b"], "weights": "w", "psu": "psu", "design_strata": "zone"}
UNITS = {"east": 4, "north": 6, "south": 10, "west": 20}


@pytest.fixture(scope="module")
def data():
    """The old live in the first three units of each zone, and not in the east."""
    rng, people = np.random.default_rng(0), 30
    units = [(zone, unit) for zone, count in UNITS.items() for unit in range(count)] * people
    frame, n = pl.DataFrame(units, ["zone", "psu"], orient="row"), len(units)
    columns = {"a": rng.integers(3, size=n), "b": rng.integers(2, size=n), "y": rng.normal(size=n)}
    age = pl.when(pl.col("psu") < 3, pl.col("zone") != "east").then(pl.lit("old")).otherwise(pl.lit("young"))
    return frame.with_columns(age=age, w=rng.uniform(1, 3, n), **columns)


def sample_of(data, **keywords):
    return prepare(data, Spec.from_keywords(**DESIGN | keywords))


def assert_placed(sample, data):
    """Each row finds the number of units that its own zone has in the whole file."""
    survey = sample.survey
    assert survey.units_drawn.tolist() == list(UNITS.values())
    found = survey.units_drawn[survey.whole_stratum[survey.design_strata.codes]]
    assert found.tolist() == [UNITS[zone] for zone in data["zone"].gather(sample.source_rows)]


def test_where_and_gaps_leave_the_design_whole(data):
    holed = data.with_columns(y=pl.when(age="old").then("y"))
    for sample in (sample_of(data, where={"age": "old"}), sample_of(holed), sample_of(holed, covariates="zone")):
        assert (sample.survey.psu.levels, sample.survey.design_strata.levels) == (9, 3)
        assert_placed(sample, data)


def test_the_design_survives_taking_rows(data):
    sample = sample_of(data, where={"age": "old"})
    taken = sample.take(np.flatnonzero(sample.survey.design_strata.codes != 1))
    assert taken.survey.whole_stratum.tolist() == [1, 3]
    assert_placed(taken, data)


def test_without_design_strata_there_is_one_entry_and_without_units_none(data):
    sample = sample_of(data, design_strata=None, psu="zone/psu", where={"age": "old"})
    for survey in (sample.survey, sample.take(np.arange(5)).survey):
        assert (survey.units_drawn.tolist(), survey.whole_stratum.tolist()) == ([40], [0])
    assert sample_of(data, psu=None).survey.units_drawn is None


@pytest.mark.parametrize(
    ("name", "value"), [("w", 0.0), ("w", None), ("w", -9.0), ("w", np.inf), ("psu", None), ("psu", np.inf)]
)
def test_an_excluded_unit_with_bad_design_values_is_neither_refused_nor_counted(data, name, value):
    spoiled = data.with_columns(pl.when(psu=19).then(value).otherwise(name).alias(name))
    assert sample_of(spoiled, where={"age": "old"}).survey.units_drawn.tolist() == [4, 6, 10, 19]


def test_imputed_copies_share_their_units(data):
    long = pl.concat(data.with_columns(m=copy) for copy in range(3))
    assert_placed(sample_of(long, imputation="m", where={"age": "old"}), long)


def test_each_group_has_the_whole_design(data):
    ungrouped = data.with_columns(age=pl.when(pl.col("psu") < 15).then("age"))
    groups = maihda.fit_groups(ungrouped, by="age", draws=0, **DESIGN)
    assert groups["old"].pair.sample.survey.psu.levels == 9
    for label in ("old", "young"):
        assert_placed(groups[label].pair.sample, data)
