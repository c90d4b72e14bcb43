"""What is derived from the keywords' declarations."""

import ast
import json
import tomllib
from datetime import date

import numpy as np
import pytest
import tomli_w
from builders import ROOT

from maihda.analysis.comparison import methods
from maihda.errors import MaihdaError
from maihda.present.formats import FORMATS
from maihda.present.reports.further import requested
from maihda.spec import OPTIONS, Spec
from maihda.spec.report_options import ENDINGS, METHODS, REPORT_OPTIONS

SETTINGS = [  # each can be given alone
    {"family": "Negative binomial", "exposure": "years"},
    {"event": np.int64(0), "link": "probit", "quadrature": np.int8(3)},
    {"event": ["yes", True, 2.5]},
    {"order": ["low", "high", "top"]},
    {"trials": "n"},
    {"transform": "log"},
    {"frequency": "count", "confirm": "identical"},
    {"covariates": ["x", "min"], "categorical": "x", "missing": {"min": [0]}},
    {"context": "school/class", "labels": {"school": " Place  of study"}},
    {"slopes": "dose", "bins": {"dose": [1, 2.5]}},
    {"person": "id", "time": "day", "degree": 2, "stratum_slope": False, "reference_time": date(2020, 3, 1)},
    {"person": "id", "time": "day", "reference_time": np.float32(2), "date_format": "%d/%m/%Y"},
    {"reference": {"a": 1, "b": "1"}},
    {"effects": ["a", ("a", "b"), "c:d"]},
    {"where": {"z": {"min": 18, "below": "64.5", "not": {30, 31}}, "a": ["x", 2]}},
    {"where": {"seen": {"above": date(2020, 1, 1)}, "b": date(2021, 1, 1)}},
    {"recode": {"a": {1: 2, "1": "one", 2.5: True}, "y": {"both": ["old", "new"]}, "b": {0: range(1, 4)}}},
    {"bins": {"a": 4, "b": [65]}},
    {"missing": [-9, "NA", {"min": 900, "max": 999.5}, {"not": [99]}]},
    {"missing": {"max": -1}},
    {"missing": {"y": [], "a": {"in": [7], "below": 0, "not": []}}},
    {"weights": "w", "weight_scaling": "size", "psu": "land/cluster", "design_strata": "a"},
    {"imputation": "copy"},
    {"sheet": np.int64(2), "encoding": "cp1252", "decimal": ","},
    {"sheet": "2"},
    {"method": "bayes", "priors": {"null": {"stratum": "half_normal(1)"}, "a=1": (0, 1), "b=1": ["normal", 0, 2]}},
    {"intervals": "bootstrap", "min_cell": 0, "draws": 10, "level": np.float64(0.9), "seed": 3},
]


def spec(**keywords):
    return Spec.from_keywords(**{"outcome": "y", "strata": ["a", "b", "c:d"], **keywords})


def test_a_spec_is_written_out_and_read_back_equal():
    rng, seen, count = np.random.default_rng(0), set(), 0
    for _ in range(600):
        chosen = rng.choice(SETTINGS, rng.integers(1, 7))
        try:
            made = spec(**{name: value for setting in chosen for name, value in setting.items()})
        except MaihdaError as error:
            assert error.keyword in OPTIONS and len(chosen) > 1
            continue
        written = made.to_keywords()
        for text in (json.loads(json.dumps(written)), tomllib.loads(tomli_w.dumps(written))):
            assert text == written
            assert Spec.from_keywords(**text) == made
            assert repr(Spec.from_keywords(**text).recode) == repr(made.recode)  # in one order, and 1 is not True
        seen |= set(written)
        count += 1
    assert seen == set(OPTIONS) and count > 300


def test_a_column_is_dropped_from_every_role_and_keyword():
    kept = {"covariates": ["z"], "where": {"x": {"min": 1}}, "bins": {"z": 2}, "missing": {"y": -9}}
    about = {"categorical": "x", "reference": {"x": 1}, "recode": {"x": {1: 2}}, "labels": {"x": "X", "land": "Land"}}
    design = {"weights": "w", "weight_scaling": "size", "psu": "land/cluster", "design_strata": "region"}
    more = {"covariates": ["x", "z"], "bins": {"x": 3, "z": 2}, "missing": {"y": -9, "w": 0, "cluster": 99}}
    whole = spec(**kept | about | design | more)
    assert whole.without_columns(["x", "w", "land/cluster", "region"]) == spec(**kept)
    assert whole.without_columns([]) == whole


def test_what_depends_on_a_dropped_column_goes_with_it():
    whole = spec(effects=["a", "b", "a:b"], person="id", time="day", degree=2, missing=[-9])
    assert whole.without_columns(["b", "id", "day"]) == spec(strata=["a", "c:d"], effects="a", missing=[-9])
    with pytest.raises(MaihdaError, match="`outcome`"):
        whole.without_columns(["y"])


def test_every_error_in_spec_is_given_a_keyword():
    calls = [
        (path.name, node)
        for path in (ROOT / "src" / "maihda" / "spec").glob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("MaihdaError", "unknown")
    ]
    assert len(calls) > 30
    assert [(name, call.lineno) for name, call in calls if "keyword" not in [each.arg for each in call.keywords]] == []


@pytest.mark.parametrize("keyword", OPTIONS)
def test_a_bad_value_is_refused_with_its_keyword(keyword):
    with pytest.raises(MaihdaError) as caught:
        spec(**{keyword: [object()]})
    assert caught.value.keyword == keyword


def test_help_lists_the_methods_and_formats_that_exist():
    assert METHODS == methods.METHODS
    assert {ending for endings in ENDINGS.values() for ending in endings} == set(FORMATS)


@pytest.mark.parametrize("keyword", [name for name in REPORT_OPTIONS if name != "figures"])  # only a report knows those
def test_a_reports_bad_value_is_refused_with_its_keyword(keyword):
    with pytest.raises(MaihdaError) as caught:
        requested(spec(), **{keyword: [object()]})
    assert caught.value.keyword == keyword


def test_a_report_takes_sets_empty_lists_and_none():
    assert requested(spec(), include={"depth"}, interactions=[], folds=None) == requested(spec(), include="depth")


@pytest.mark.parametrize("keyword", ["folds", "permutations"])
def test_a_reports_numbers_have_their_declared_range(keyword):
    least = REPORT_OPTIONS[keyword].span[0]
    assert getattr(requested(spec(), **{keyword: least}), keyword) == least
    with pytest.raises(MaihdaError, match=keyword):
        requested(spec(), **{keyword: least - 1})
