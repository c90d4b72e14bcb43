"""Weights, sampling units, design strata and imputed copies, as the sample holds them."""

import numpy as np
import polars as pl
import pytest

from maihda.data.prepare import prepare
from maihda.errors import MaihdaError
from maihda.spec import Spec

PANEL = {"person": "id", "time": "wave"}


@pytest.fixture(scope="module")
def data():
    rng, n = np.random.default_rng(2), 300
    columns = {"a": rng.choice(list("xyz"), n), "b": rng.integers(0, 2, n), "zone": rng.choice(list("pqrs"), n)}
    return pl.DataFrame(
        columns | {"id": range(n), "y": rng.normal(size=n), "w": rng.uniform(1, 9, n), "psu": rng.integers(1, 3, n)}
    )


@pytest.fixture(scope="module")
def panel(data):
    return pl.concat(data.with_columns(pl.col("y").shuffle(wave), wave=wave) for wave in range(3))


def sample(data, **keywords):
    return prepare(data, Spec.from_keywords(**{"outcome": "y", "strata": ["a", "b"], **keywords}))


def changed(data, name, rows, value):
    return data.with_columns(data[name].clone().scatter(rows, value))


def stacked(*copies, start=0):
    return pl.concat(copy.with_columns(m=number) for number, copy in enumerate(copies, start))


def test_zero_weights_and_gaps_in_the_design_are_counted(data):
    holed = changed(changed(changed(changed(data, "w", [0, 1], 0.0), "w", 2, None), "psu", 3, None), "zone", 4, None)
    made = sample(holed, weights="w", psu="psu", design_strata="zone")
    assert dict(made.exclusions) == {"w is 0": 2, "missing w": 1, "missing psu": 1, "missing zone": 1}
    assert made.survey.weights.tolist() == data["w"][5:].to_list()
    assert (
        made.survey.psu.codes.tolist() == data[5:].select(pl.struct("zone", "psu").rank("dense") - 1)["zone"].to_list()
    )


def test_a_missing_whole_number_weight_is_not_a_zero(data):
    assert sample(changed(data, "psu", 0, None), weights="psu").exclusions == (("missing psu", 1),)


def test_design_columns_may_have_a_second_role(data):
    for context, levels in (("psu", [8]), ("zone/psu", [4, 8]), (["zone", "psu"], [4, 8])):
        made = sample(data, psu="psu", design_strata="zone", context=context)
        assert [each.levels for each in made.contexts] == levels
        assert (made.contexts[-1].codes == made.survey.psu.codes).all()
    made = sample(data, strata=["a", "zone"], design_strata="zone", psu="psu", context="psu")
    assert (made.dimensions[1].labels, made.survey.design_strata.levels) == (tuple("pqrs"), 4)
    made = sample(data, covariates="zone", design_strata="zone", weights="w")
    assert (made.covariates[0].labels, made.survey.psu) == (tuple("pqrs"), None)
    with pytest.raises(MaihdaError, match="no effect without `psu` or `weights`"):
        sample(data, design_strata="zone")


@pytest.mark.parametrize(
    ("weight", "message"), [(-1.0, "in row 6, but a sampling weight"), (np.inf, "in row 6, where")]
)
def test_impossible_weights_are_refused(data, weight, message):
    with pytest.raises(MaihdaError, match=message):
        sample(changed(data, "w", 5, weight), weights="w")


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"psu": "psu", "where": {"psu": 1}}, "one sampling unit"),
        ({"weight_scaling": "size"}, "no effect without `weights`"),
        ({"weights": "w", "weight_scaling": "raw"}, "no `weight_scaling` called"),
        ({"weights": "w", "covariates": "w"}, "one role"),
        ({"psu": "psu", "design_strata": "psu", "context": "psu"}, "one role"),
        ({"weights": "w", "intervals": "bootstrap"}, "cannot allow for `weights`"),
        ({"design_strata": "zone", "intervals": "conventional"}, "cannot allow for `design_strata`"),
        ({"imputation": "m", "intervals": "conventional"}, "cannot allow for `imputation`"),
    ],
)
def test_mistakes_are_named(data, keywords, message):
    with pytest.raises(MaihdaError, match=message):
        sample(data, **keywords)


@pytest.mark.parametrize(("name", "value"), [("w", 20.0), ("psu", 5), ("zone", "t")])
def test_the_design_cannot_vary_within_a_person(panel, name, value):
    design = {"weights": "w", "psu": "psu", "design_strata": "zone"}
    assert sample(panel, **design, **PANEL).survey.psu.levels == 8
    with pytest.raises(MaihdaError, match=f"'{name}' varies within person 7 .* row 8 and row 308. Give each person"):
        sample(changed(panel, name, 307, value), **design, **PANEL)


def test_the_original_is_dropped_however_it_is_numbered(data):
    long = stacked(changed(data, "y", [0, 1], None), data, changed(data, "a", 0, "new"))
    spelled = pl.col("m").cast(pl.String).replace("0", "Original data")
    for numbers in (pl.col("m"), pl.when(pl.col("m") > 0).then("m"), spelled):
        made = sample(long.with_columns(numbers), imputation="m", missing=[2])
        assert made.exclusions == (("not imputed (m is 0)", 300),)
        assert np.bincount(made.copy.codes).tolist() == [300, 300]
        assert made.loss is None


def test_copies_must_be_whole_and_several(data):
    for long, message in (
        (stacked(data, data), "one imputed copy"),
        (stacked(data, data[:40], data[:40]), "copy 0 has 300 rows and copy 1 has 40.*flong"),
        (stacked(data, data[1:], start=1), "copy 1 has 300 rows and copy 2 has 299"),
        (stacked(data, data, data, start=-1), "numbered 1, 2, 3"),
        (stacked(data, data, data.with_columns(y=pl.lit(None, pl.Float64)), start=1), "Only 2 of the 3 copies"),
    ):
        with pytest.raises(MaihdaError, match=message):
            sample(long, imputation="m")


def test_a_panels_people_are_new_in_each_copy(panel):
    other = "y" if panel["a"][0] == "x" else "x"
    made = sample(stacked(panel, changed(panel, "a", [0, 300, 600], other), start=1), imputation="m", **PANEL)
    assert made.person.levels == 600
    with pytest.raises(MaihdaError, match=r"Person 0 .* two strata.* row 901 and .* row 1201"):
        sample(stacked(panel, changed(panel, "a", 300, other), start=1), imputation="m", **PANEL)
