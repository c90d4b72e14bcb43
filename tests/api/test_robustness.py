"""A slice of the random analyses in validation/robustness.py, and the faults that they have found."""

import numpy as np
import polars as pl
import pytest
from builders import validation_script
from numpy.testing import assert_allclose

import maihda

RANDOM = validation_script("robustness")
KEYWORDS = {"outcome": "y", "strata": ["a", "b", "c"], "draws": 400}
REFUSED = {  # all that the slice may refuse, with the cause; every other case must fit and give all that is asked
    12: {"importance": "cannot be shuffled"},
    13: {"group": "has one category"},
    16: {"group": "use up all 4 strata"},
    17: {"fit": "too few for"},
    22: {"contributions": "no variation between strata"},
    26: {"fit": "is constant"},
}


def people(rows=1200):
    rng = np.random.default_rng(0)
    a, b, c = (rng.integers(size, size=rows) for size in (2, 3, 4))
    y = rng.normal(0, 0.5, (2, 3, 4))[a, b, c] + rng.normal(0, 0.7, (2, 3))[a, b] + rng.normal(size=rows)
    return pl.DataFrame({"a": a, "b": b, "c": c, "y": y, "w": rng.lognormal(0, 0.3, rows)})


def with_first_weight(data, weight):
    return data.with_columns(data["w"].clone().scatter(0, weight))


@pytest.mark.parametrize("seed", range(9, 28))
def test_a_random_analysis_ends_in_a_result_or_a_refusal(seed):
    _, record = RANDOM["run"](seed)
    assert not record.faults
    expected = REFUSED.get(seed, {})
    assert [name for name, _ in record.refusals] == list(expected)
    assert all(expected[name] in message for name, message in record.refusals)
    assert record.is_fitted == ("fit" not in expected)


def test_the_checks_notice_a_refusal_of_ordinary_data(monkeypatch):
    def refuse(*_, **__):
        raise maihda.MaihdaError("No.")

    monkeypatch.setattr(maihda, "fit", refuse)
    assert RANDOM["run"](11)[1].faults == ["fit: ordinary data refused"]


def test_the_checks_notice_an_empty_table():
    record = RANDOM["Record"]()
    record.attempt("strata", pl.DataFrame)
    assert record.faults == ["strata: no rows"]


@pytest.mark.parametrize("suffix", [".docx", ".xlsx", ".html"])
def test_the_checks_read_inside_a_saved_report(suffix, tmp_path):
    data = people().with_columns(pl.col("a").replace_strict({0: "some", 1: "inf"}))
    maihda.fit(data, **KEYWORDS | {"draws": 0}).save(path := tmp_path / f"report{suffix}")
    assert RANDOM["text_faults"](RANDOM["saved_text"](path)) == ["'inf' in text"]


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        ((1.0, 0.0, np.inf), "infinity"),
        ((np.nan, 0.0, 2.0), "NaN"),
        ((3.0, 0.0, 2.0), "outside its interval"),
        ((1.0, None, 2.0), "null"),
    ],
)
def test_the_checks_notice_a_faulty_table(row, fault):
    table = pl.DataFrame([row], dict.fromkeys(("estimate", "conf_low", "conf_high"), pl.Float64), orient="row")
    record = RANDOM["Record"]()
    record.attempt("variances", lambda: table, maihda.fit(people(), **KEYWORDS))
    assert fault in record.faults[0]


def test_one_huge_weight_leaves_the_other_strata_their_intervals():
    data = people()
    data = data.with_columns(y=0.3 * pl.col("a") + pl.Series(np.random.default_rng(1).normal(size=len(data))))
    usual, odd = (maihda.fit(each, **KEYWORDS, weights="w") for each in (data, with_first_weight(data, 1e12)))
    widths = [(table["conf_high"] - table["conf_low"]).median() for table in (usual.strata(), odd.strata())]
    assert_allclose(*widths, rtol=0.1)
    assert_allclose(odd.variances()["conf_high"], usual.variances()["conf_high"], rtol=0.2)


@pytest.mark.parametrize(
    ("scaling", "change", "cause"),
    [
        ("none", lambda data: data.with_columns(pl.col("w") * 1e-12), "too few for 24 strata"),
        ("none", lambda data: data.with_columns(pl.col("w") * 1e12), "too many"),
        ("overall", lambda data: with_first_weight(data, 1e12), "A few weights dwarf the rest"),
    ],
)
def test_weights_that_cannot_count_as_people_are_named_as_the_cause(scaling, change, cause):
    with pytest.raises(maihda.MaihdaError, match=cause):
        maihda.fit(change(people()), **KEYWORDS, weights="w", weight_scaling=scaling)


def test_the_bootstrap_of_the_structured_model_redraws_its_pairs():
    result = maihda.fit(people(), **KEYWORDS | {"draws": 40}, intervals="bootstrap")
    residual = result.variances("structured").filter(level="residual").row(0, named=True)
    assert_allclose(residual["conf_high"] - residual["conf_low"], 2 * 1.96 * np.sqrt(2 / 1200), rtol=0.35)
    # Were the pairs' variance refitted as the strata's, its interval would reach the adjusted model's estimate.
    structured, adjusted = (result.variances(name).filter(level="stratum") for name in ("structured", "adjusted"))
    assert structured["conf_high"][0] < adjusted["estimate"][0]


@pytest.mark.parametrize("name", ["*", "^a.*$"])
def test_a_dimension_may_be_named_like_a_pattern(name):
    data = pl.DataFrame({name if column.name == "a" else column.name: column for column in people()})
    result = maihda.fit(data, **KEYWORDS | {"strata": [name, "b", "c"]})
    assert result.strata().columns[:3] == [f"{name}_dimension", "b", "c"]
    assert repr(result).count(name) > repr(maihda.fit(people(), **KEYWORDS)).count(name)


def test_counts_that_differ_a_millionfold_between_strata_are_fitted():
    case = RANDOM["generate"](660)
    result = maihda.fit(case.data, **case.keywords | {"draws": 0})
    crude = np.log(result.strata()["observed"].to_numpy() + 0.1)
    assert result.fits()["converged"].all()
    assert_allclose(result.variances("null")["estimate"][0], crude.var(), rtol=0.3)


@pytest.mark.parametrize(("seed", "cause"), [(342, "ran off"), (561, "is worth"), (615, "too many to fit as counts")])
def test_data_beyond_the_arithmetic_are_refused_with_their_cause(seed, cause):
    case = RANDOM["generate"](seed)
    if "by" in case.keywords:
        assert cause in " ".join(maihda.fit_groups(case.data, **case.keywords).failures.values())
    else:
        with pytest.raises(maihda.MaihdaError, match=cause):
            maihda.fit(case.data, **case.keywords).measures()
