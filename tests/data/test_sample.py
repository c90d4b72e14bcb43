"""Choosing rows, and coding outcomes, dimensions and covariates."""

import itertools
from collections import Counter

import numpy as np
import polars as pl
import pytest
from builders import sample_of, spec

from maihda.arrays import number_groups
from maihda.data.encode import encode
from maihda.data.prepare import prepare
from maihda.errors import MaihdaError
from maihda.spec import Spec

N = 240


def survey(**columns):
    """A small survey; a list of values is repeated to fill its column."""
    rng = np.random.default_rng(1)
    frame = pl.DataFrame({"a": rng.choice(["F", "M"], N), "b": rng.choice(list("pqr"), N)})
    frame = frame.with_columns(y=rng.normal(size=N), x=rng.normal(size=N))
    for name, values in columns.items():
        series = pl.Series(name, values)
        frame = frame.with_columns(series.gather(np.arange(N) % len(series)))
    return frame


def row_labels(sample, dimension):
    factor = sample.dimensions[dimension]
    return [factor.labels[code] for code in factor.codes[sample.stratum]]


def with_cell(frame, name, row, value):
    column = frame[name].cast(pl.String) if isinstance(value, str) else frame[name].clone()
    return frame.with_columns(column.scatter(row, value))


@pytest.mark.parametrize("sizes", [(2, 3), (200, 200), (400, 400, 400, 400), (500,) * 9])
def test_groups_are_numbered_as_sorted_distinct_rows(sizes):
    codes = np.random.default_rng(0).integers(0, sizes, (300, len(sizes)), dtype=np.int16)
    group, example = number_groups(zip(codes.T, sizes, strict=True))
    distinct, expected = np.unique(codes, axis=0, return_inverse=True)
    assert (group == expected).all()
    assert (codes[example] == distinct).all()


def test_every_row_keeps_its_values_and_strata_are_in_lexical_order():
    frame = survey(b=["r", "q", "p"])
    sample = sample_of(frame, covariates="x")
    assert [row_labels(sample, 0), row_labels(sample, 1)] == [frame["a"].to_list(), frame["b"].to_list()]
    assert sample.outcome.values.tolist() == frame["y"].to_list()
    assert sample.covariates[0].values.tolist() == frame["x"].to_list()
    assert list(zip(*(d.codes for d in sample.dimensions), strict=True)) == list(itertools.product(range(2), range(3)))
    assert (sample.rows_read, sample.exclusions, sample.notes) == (N, (), ())


def test_incomplete_rows_with_wild_values_change_nothing_and_are_counted_once():
    frame = survey(y=[0, 1, 1], z=[1.5, 2.5, 7.0]).cast(pl.String)
    wild = pl.DataFrame(
        {"a": [None, "X", ""], "b": ["new", " ", ""], "y": ["7", "text", None], "x": "1e9", "z": ["u", "v", "inf"]}
    )
    keywords = {"covariates": ["x", "z"], "bins": {"x": 4}}
    clean, dirty = sample_of(frame, **keywords), sample_of(pl.concat([wild, frame]), **keywords)
    assert dirty.exclusions == (("missing y", 1), ("missing a", 1), ("missing b", 1))
    assert (dirty.outcome.family, dirty.notes) == ("binomial", ())
    assert dirty.covariates[0].edges == clean.covariates[0].edges
    assert (dirty.covariates[1].values == clean.covariates[1].values).all()
    assert (dirty.stratum == clean.stratum).all()


@pytest.mark.parametrize("codes", [[7, 1, 40], [7.0, 1.0, 40.0], [70_000, -1, 4], [0.7, 0.1, 4.5], ["7", "1.0", "40"]])
def test_numbers_in_a_dimension_are_categories_in_numeric_order(codes):
    sample = sample_of(survey(b=codes))
    assert sample.dimensions[1].labels == tuple(f"{code:g}" for code in sorted(map(float, codes)))
    assert list(map(float, row_labels(sample, 1)[:3])) == list(map(float, codes))


@pytest.mark.parametrize(
    ("dtype", "codes"),
    [(pl.Int8, [-100, 0, 100]), (pl.Int64, [10**18, 10**18 + 1, 10**18 + 257]), (pl.UInt8, [0, 255])],
)
def test_extreme_integer_codes_stay_apart(dtype, codes):
    sample = sample_of(survey(b=pl.Series(codes, dtype=dtype)))
    assert row_labels(sample, 1)[: len(codes)] == list(map(str, codes))


def test_dozens_of_numbers_need_bins_or_categorical():
    frame = survey(b=range(18, 78))
    for form in (frame, frame.cast(pl.String)):
        with pytest.raises(MaihdaError, match=r"60 different numbers.*`bins`"):
            sample_of(form)
    assert len(sample_of(frame, categorical="b").dimensions[1].labels) == 60


def test_strata_are_keyed_by_tuples_and_columns_may_have_any_name():
    frame = survey(a=["a_b", "a"], b=["c", "c", "b_c", "b_c"]).rename({"a": "stratum", "b": "^a b:c$", "y": "n"})
    for form in (frame, frame.lazy()):
        assert prepare(form, Spec(outcome="n", strata=["stratum", "^a b:c$"])).n_strata == 4


def test_spellings_are_merged_under_the_commonest_and_none_is_a_category(tmp_path):
    cells = ["Female", "female ", "FEMALE", "Female", "None", "NA", "", None, ".", "N/A"]
    survey(a=cells).write_csv(tmp_path / "a.csv")
    sample = sample_of(tmp_path / "a.csv")
    assert sample.dimensions[0].labels == ("Female", "None")
    assert Counter(row_labels(sample, 0)) == {"Female": 96, "None": 24}
    assert sample.exclusions == (("missing a", 120),)
    assert len(sample.notes) == 2
    assert "'N/A' was read as a missing value" in sample.notes[0]
    assert "'Female', 'FEMALE', 'female '" in sample.notes[1]


@pytest.mark.parametrize(
    "labels",
    [
        ["<5", "5-9", "10-14", "14+", ">14"],
        ["Under $5,000", "$5,000 to $9,999", "$10,000 or more"],
        ["-2", "-1", "0.5", "3", "other"],
        ["group 2", "Group 10"],
    ],
)
def test_categories_sort_naturally_unless_an_order_is_declared(labels):
    assert sample_of(survey(b=labels[::-1])).dimensions[1].labels == tuple(labels)
    declared = pl.Series(labels, dtype=pl.Enum(["unused", *labels[::-1]]))
    assert sample_of(survey(b=declared)).dimensions[1].labels == tuple(labels[::-1])


@pytest.mark.parametrize(
    ("column", "values", "code"),
    [
        ("x", [20.5, 31.0, 44.0, 999.0], 999),
        ("y", [20, 31, 44, -9], -9),
        ("b", [1, 2, 3, 9], 9),
        ("b", ["p", "q", "r", "-9"], -9),
        ("b", ["p", "q", "r", "Refused"], "refused"),
        ("x", ["1", "2", "5", "-9.0"], "-9"),
    ],
)
def test_a_likely_missing_code_is_noted_or_questioned_unless_listed(column, values, code):
    frame = survey(**{column: values})
    if column == "b":
        kept = sample_of(frame, covariates="x")
        assert len(kept.stratum) == N
        assert [note for note in kept.notes if f"'{code}' may stand for a missing" in note.lower()]
    else:
        with pytest.raises(MaihdaError, match=f"'{column}' has {code} in {N // 4} rows"):
            sample_of(frame, covariates="x")
    for missing in ([code], {column: code}):
        dropped = sample_of(frame, covariates="x", missing=missing)
        assert dropped.exclusions == ((f"missing {column}", N // 4),)


@pytest.mark.parametrize("values", [range(10), range(-3, 4), range(18, 100), range(-9, 40)])
def test_ordinary_ranges_are_not_taken_for_missing_codes(values):
    assert sample_of(survey(x=values), covariates="x").notes == ()


@pytest.mark.parametrize(
    ("values", "keywords", "event", "cases"),
    [
        ([0, 1, 0], {}, "1", [0, 1, 0]),
        ([1.0, 0.0], {}, "1", [1, 0]),
        ([True, False], {}, "True", [1, 0]),
        (["Yes", "no", "Yes", "YES "], {}, "Yes", [1, 0, 1, 1]),
        (["FALSE", "TRUE"], {}, "TRUE", [0, 1]),
        ([1, 2], {"event": "2"}, "2", [0, 1]),
        ([0, 1], {"event": 0}, "0", [1, 0]),
        ([0, 1], {"event": True}, "1", [0, 1]),
        (["good", "fair", "poor"], {"event": ["Poor", "fair"]}, "fair or poor", [0, 1, 1]),
    ],
)
def test_the_event_is_found_and_named(values, keywords, event, cases):
    outcome = sample_of(survey(y=values), **keywords).outcome
    assert (outcome.family, outcome.link, outcome.event) == ("binomial", "logit", event)
    assert outcome.values[: len(cases)].tolist() == cases


def test_other_families_are_detected_from_keywords_and_types():
    counts = survey(y=[0, 3, 20], n=[20, 30])
    assert sample_of(counts, trials="n").outcome.family == "binomial"
    assert sample_of(counts, exposure="n").outcome.family == "poisson"
    assert sample_of(counts).outcome.family == "gaussian"
    assert "looks like counts" in sample_of(counts).notes[0]
    assert "rating scale" in sample_of(survey(y=[1, 2, 3, 4, 5])).notes[0]
    assert sample_of(counts, family="gaussian").notes == ()
    assert sample_of(survey(y=[0.2, 0.8]), family="gaussian").outcome.values[:2].tolist() == [0.2, 0.8]
    ranked = sample_of(survey(y=pl.Series(["mid", "low", "high"], dtype=pl.Enum(["low", "mid", "high"])))).outcome
    assert (ranked.family, ranked.values[:3].tolist(), ranked.scores) == ("ordinal", [1, 0, 2], (1, 2, 3))


def test_ordinal_categories_are_recounted_after_exclusions():
    frame = survey(y=[0, 5, 10, 30], x=[1.0, None, 2.0, 3.0])
    outcome = sample_of(frame, family="ordinal", covariates="x").outcome
    assert (outcome.labels, outcome.scores) == (("0", "10", "30"), (0, 10, 30))
    sample = sample_of(frame, order=[10, 30, 5, 0], covariates="x")
    assert (sample.outcome.labels, sample.outcome.scores) == (("10", "30", "0"), (1, 2, 3))
    assert sample.outcome.values[:3].tolist() == [2, 0, 1]
    assert "No analysed row has '5'" in sample.notes[0]


def test_rows_with_no_people_are_counted_exclusions():
    sample = sample_of(survey(y=[1, 0, -5, 2], n=[2, 0, 1, 2], f=[3, 1, 0, 1]), trials="n", frequency="f")
    assert sample.exclusions == (("f is 0", 60), ("n is 0", 60))
    assert (sample.frequency.sum(), sample.outcome.trials.sum()) == (240, 240)


def test_bins_include_their_lower_limit_and_drop_empty_groups():
    factor = sample_of(survey(b=[18.0, 39.9, 40, 60]), bins={"b": [18, 40, 60]})
    assert row_labels(factor, 1)[:4] == ["18 to <40", "18 to <40", "40 to <60", "60+"]
    assert len(factor.dimensions[1].labels) == 3
    single = sample_of(survey(b=pl.Series([1.2, 1.3], dtype=pl.Float32)), bins={"b": [1.3]})
    assert row_labels(single, 1)[:2] == ["<1.3", "1.3+"]


def test_quantile_groups_are_equal_in_people_however_the_rows_are_stored():
    assert np.bincount(sample_of(survey(), covariates="x", bins={"x": 4}).covariates[0].codes).tolist() == [60] * 4
    short = survey(y=[0, 1]).with_columns(f=pl.when(pl.col("x") > 0).then(5).otherwise(1))
    long = short[np.repeat(np.arange(N), short["f"])]
    forms = [(long, {}), (short, {"frequency": "f"}), (short, {"trials": "f"})]
    assert len({sample_of(f, covariates="x", bins={"x": 3}, **k).covariates[0].edges for f, k in forms}) == 1
    tied = sample_of(survey(x=[0] * 9 + [1]), covariates="x", bins={"x": 4})
    assert "makes 2 groups, not 4" in tied.notes[0]


def test_covariates_are_numbers_or_categories_with_a_reference():
    frame = survey(t=["u", "v", "w"], k=[3, 1, 2], s=["1.5", " 2", "1e1"])
    text, coded, number = sample_of(
        frame, covariates=list("tks"), categorical="k", reference={"t": "V", "k": 3}
    ).covariates
    assert (text.labels[text.reference], coded.labels[coded.reference]) == ("v", "3")
    assert number.values[:3].tolist() == [1.5, 2, 10]


@pytest.mark.parametrize(
    ("frame", "keywords", "message"),
    [
        (survey(), {"outcome": "why"}, "no column 'why'"),
        (survey().rename({"y": "income"}), {"outcome": "incme"}, "Did you mean 'income'"),
        (survey(), {"covariates": "A"}, "named twice"),
        (survey().clear(), {}, "no rows"),
        (survey(y=[None]), {}, r"No rows are left.*missing y: 240"),
        (with_cell(with_cell(survey(), "y", 16, "n.d."), "a", 2, None), {}, r"'y' has 'n\.d\.' in row 17"),
        (with_cell(survey(y=[0, 1]), "y", 4, "maybe"), {}, "'maybe' in row 5"),
        (with_cell(survey(), "x", 9, "<5"), {"covariates": "x"}, "'<5' in row 10.*`categorical`"),
        (survey(x=[f"{i}%" for i in range(40)]), {"covariates": "x"}, "'0%' in row 1"),
        (with_cell(survey(), "y", 3, float("inf")), {}, "'inf' in row 4"),
        (with_cell(survey(), "x", 3, 1e200), {"covariates": "x"}, "in row 4.*too large"),
        (survey(y=[3.5]), {}, "constant"),
        (survey(y=["No"]), {}, "constant"),
        (survey(y=[0], n=[2]), {"trials": "n"}, "constant"),
        (survey(y=[1, 2]), {}, "not clear which is a case"),
        (survey(y=[0.2, 0.8]), {}, "not clear which is a case"),
        (survey(y=[0.0, 0.5, 1.0]), {"family": "binomial"}, r"0\.5 in row 2.*`trials`"),
        (survey(y=[0, 1, 2]), {"family": "binomial"}, "has 3"),
        (survey(y=["ill", "well"]), {"event": "il"}, "Did you mean 'ill'"),
        (survey(y=["ill", "well"]), {"event": ["ill", "well"]}, "every row would be a case"),
        (survey(y=list("uvw")), {}, "`event`.*`order`"),
        (survey(y=list("uvw")), {"family": "ordinal"}, "order of .* is unknown"),
        (survey(y=list("uvw")), {"order": list("uv")}, "'w', which `order` does not list"),
        (survey(y=list("uvw")), {"order": list("uvwU")}, "twice"),
        (survey(y=range(51)), {"family": "ordinal"}, "limit for an ordinal outcome is 50"),
        (survey(y=[1, -2]), {"family": "poisson"}, "-2 in row 2.*negative"),
        (survey(y=[1.0, 2.5]), {"family": "poisson"}, r"2\.5 in row 2.*whole"),
        (survey(y=[1, 3], n=[2]), {"trials": "n"}, "3 in row 2.*more than"),
        (survey(y=[1, 3], n=[2, 0]), {"trials": "n"}, "3 in row 2.*more than"),
        (survey(y=[1, 3], t=[2, 0]), {"exposure": "t"}, "0 in row 2.*above zero"),
        (survey(f=[1.0, 0.4]), {"frequency": "f"}, "sampling weights"),
        (survey(), {"link": "probit"}, "no probit link"),
        (survey(), {"quadrature": 3}, "no effect"),
        (survey(), {"encoding": "cp1252"}, "no effect"),
        (survey(a=[1, 2], b=[1, 2, 3]), {"decimal": ","}, "no effect"),
        (survey(x=[2]), {"covariates": "x"}, "'x' is constant"),
        (survey(x=["u"]), {"covariates": "x"}, "'x' is constant"),
        (survey(x=[[1]]), {"covariates": "x"}, "holds List"),
        (survey(), {"covariates": "x", "reference": {"x": 1}}, "no `reference` category"),
        (survey(), {"reference": {"a": "W"}}, "`reference` does not match"),
        (survey(), {"bins": {"b": 2}}, "finite number is needed"),
        (survey(a=["F", "f"]), {}, "'a' has one category"),
        (survey(a=["F", "M"], b=["p", "q"]), {}, "too few strata: 2"),
        ([1, 2], {}, "must be a file's path"),
    ],
)
def test_bad_input_gets_a_message_that_names_the_cause(frame, keywords, message):
    with pytest.raises(MaihdaError, match=message):
        sample_of(frame, **keywords)


def test_limits_are_well_above_real_use():
    def grid(*sizes):
        codes = np.indices(sizes).reshape(len(sizes), -1)
        frame = pl.DataFrame(dict(zip("abcd", codes, strict=False))).with_columns(y=codes[1] + 0.5)
        return sample_of(frame, strata=frame.columns[:-1], categorical=frame.columns[:-1])

    assert grid(500, 400).n_strata == 200_000
    with pytest.raises(MaihdaError, match="limit is 200,000"):
        grid(22, 22, 22, 22)
    for size in (501, 20_000):
        with pytest.raises(MaihdaError, match="limit is 500 categories"):
            grid(2, size)


@pytest.fixture
def fitted():
    frame = survey(b=[20, 45, 70], t=["u", "v"])
    asked = spec(covariates=["x", "t"], bins={"b": [10, 40, 60]})
    return frame, asked, prepare(frame, asked)


def test_the_fitted_rows_encode_as_in_the_sample_whether_alone_or_together(fitted):
    frame, asked, sample = fitted
    dimensions, (x, t) = encode(frame, asked, sample)
    for codes, factor in zip(dimensions, sample.dimensions, strict=True):
        assert (codes == factor.codes[sample.stratum]).all()
    assert (x == sample.covariates[0].values).all()
    assert (t == sample.covariates[1].codes).all()
    for form in (frame[7], frame.row(7, named=True), [frame.row(7, named=True)]):
        alone = encode(form, asked, sample)
        assert [column.item() for column in alone[0] + alone[1]] == [column[7] for column in [*dimensions, x, t]]


def test_new_rows_may_use_other_spellings_bin_labels_and_lone_values(fitted):
    for ages in ([39.9, 60], ["10 to <40", "60+"]):
        (a, b), covariates = encode({"A": " m", "b": ages}, *fitted[1:])
        assert (a.tolist(), b.tolist(), covariates) == ([1, 1], [0, 2], [None, None])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"a": ["F", "X"], "b": 20}, "row 2.*'X'"),
        ({"a": "F", "b": 5}, "'<10'"),
        ({"a": ["F", None], "b": 20}, "no value in row 2"),
        ([{"a": "F", "b": 20, "x": 1}, {"a": "F", "b": 20}], "'x' has no value in row 2"),
        ({"a": "F", "b": 20, "x": "tall"}, "'tall' in row 1"),
        ({"a": "F"}, "no column 'b'"),
        ({"a": ["F"] * 2, "b": [20] * 3}, "differ in length"),
    ],
)
def test_new_rows_that_do_not_fit_are_refused(fitted, rows, message):
    with pytest.raises(MaihdaError, match=message):
        encode(rows, *fitted[1:])
