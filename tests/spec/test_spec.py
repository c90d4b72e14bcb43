import dataclasses
import pickle
import subprocess
import sys

import numpy as np
import pytest
from builders import spec

from maihda.errors import MaihdaError


def test_lists_and_lone_values_become_tuples():
    made = spec(covariates="age", event=np.int64(2), missing={"y": -9, "a": ["x"]}, bins={"age": [40, 60], "a": 3})
    assert (made.strata, made.covariates, made.event) == (("a", "b"), ("age",), (2,))
    assert made.bins == {"age": (40.0, 60.0), "a": 3}
    assert [made.missing_codes(name) for name in made.columns] == [(-9,), ("x",), (), ()]


def test_a_falsy_value_is_still_a_value():
    assert spec(event=0).implied_family == "binomial"
    assert spec(missing=0).missing_codes("a") == (0,)


def test_a_spec_is_frozen_and_survives_copying():
    made = spec(effects=["a", "a:b"], reference={"a": "x"}, bins={"b": 4}, family="Negative binomial")
    assert pickle.loads(pickle.dumps(made)) == dataclasses.replace(made) == made
    assert made.family == "negative_binomial"
    with pytest.raises(dataclasses.FrozenInstanceError):
        made.seed = 1


def test_a_colon_is_an_interaction_unless_it_is_part_of_a_name():
    assert spec(effects=["a", "a:b"]).effects == spec(effects=["a", ["a", "b"]]).effects == (("a",), ("a", "b"))
    assert spec(strata=["a", "b", "a:b"], effects="a:b").effects == (("a:b",),)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"covariate": "x"}, "Did you mean 'covariates'"),
        ({"outcome": None}, "`outcome` is required"),
        ({"outcome": ["y"]}, "column's name"),
        ({"strata": []}, "`strata` is empty"),
        ({"strata": {"a", "b"}}, "must be a list"),
        ({"strata": ["a", "a"]}, "twice in `strata`"),
        ({"covariates": "a"}, "`strata` and `covariates`"),
        ({"frequency": "y"}, "`outcome` and `frequency`"),
        ({"family": "binomal"}, "Did you mean 'binomial'"),
        ({"family": "gaussian", "event": 1}, "`event` is for binomial"),
        ({"family": "binomial", "exposure": "t"}, "`exposure` is for poisson"),
        ({"trials": "n", "exposure": "t"}, "`exposure` is for poisson"),
        ({"trials": "n", "event": 1}, "`event` has no meaning"),
        ({"event": 1, "order": [1, 2, 3]}, "`order` is for ordinal"),
        ({"order": [1, 2, 3], "link": "cloglog"}, "no cloglog link"),
        ({"order": [1]}, "2 to 50"),
        ({"family": "gaussian", "quadrature": 5}, "`quadrature` has no effect"),
        ({"quadrature": 100}, "from 1 to 99"),
        ({"draws": 1.5}, "whole number"),
        ({"seed": -1}, "0 or more"),
        ({"min_cell": True}, "whole number"),
        ({"level": 95}, "such as 0.95"),
        ({"method": "mcmc"}, "'reml', 'ml'"),
        ({"effects": ["c"]}, "`effects` names 'c'"),
        ({"effects": ["a:b", "b:a"]}, "repeats"),
        ({"effects": []}, "`effects` is empty"),
        ({"categorical": "x"}, "`categorical` names 'x'"),
        ({"reference": {"y": 1}}, "`reference` names 'y'"),
        ({"reference": "Male"}, "which column"),
        ({"missing": {"x": 1}}, "`missing` names 'x'"),
        ({"bins": {"a": [2, 1]}}, "ascending"),
        ({"bins": {"a": 1}}, "from 2 to 500"),
        ({"bins": {"a": [1, float("inf")]}}, "finite"),
        ({"decimal": ";"}, "`decimal` must be"),
        ({"encoding": "zlib"}, "no `encoding`"),
    ],
)
def test_a_keyword_that_cannot_take_effect_is_refused(keywords, message):
    with pytest.raises(MaihdaError, match=message):
        spec(**keywords)


def test_no_numerical_library_is_imported():
    code = "import sys, maihda.spec; print({'numpy', 'polars', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
