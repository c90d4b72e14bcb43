"""`where`, `recode` and the log outcome, each against the same thing done by hand in Polars."""

import dataclasses
import pickle
from datetime import date

import numpy as np
import polars as pl
import pyreadstat
import pytest

import maihda
from maihda.cli import main
from maihda.cli.flag_values import conditions, recodings
from maihda.data.prepare import prepare
from maihda.errors import MaihdaError
from maihda.spec import Spec

RACES = {1: "White", 2: "Black, non-Hispanic", 3: "Mexican", 4: "Other Hispanic"}


@pytest.fixture(scope="module")
def data():
    rng, n = np.random.default_rng(1), 1200
    return pl.DataFrame(
        {
            "y": rng.lognormal(size=n),
            "sex": rng.choice(["Female", "Male"], n),
            "race": rng.integers(1, 5, n),
            "age": rng.integers(10, 80, n),
            "country": rng.choice(["UK", "FR", "DE"], n),
            "health": rng.integers(1, 6, n),
            "day": pl.Series(rng.integers(18250, 18300, n)).cast(pl.Date),
        }
    )


@pytest.fixture(scope="module")
def labelled(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("labelled") / "survey.dta"
    pyreadstat.write_dta(
        data.drop("day").cast({"race": pl.Int32, "health": pl.Int32}),
        path,
        column_labels={"y": "Blood <b>lead</b>", "race": "Ethnic group", "age": "Age in years"},
        variable_value_labels={"race": RACES, "health": dict(enumerate(["Great", "Good", "Fair", "Poor", "Bad"], 1))},
    )
    return path


def sample(data, **keywords):
    return prepare(data, Spec.from_keywords(**{"outcome": "y", "strata": ["sex", "race"], **keywords}))


def rows_of(factor, made):
    return [factor.labels[code] for code in factor.codes[made.stratum]]


@pytest.mark.parametrize(
    ("where", "by_hand"),
    [
        ({"country": "uk "}, pl.col("country") == "UK"),
        ({"country": ["UK", "FR"], "health": 2}, (pl.col("country") != "DE") & (pl.col("health") == 2)),
        ({"country": {"not": "DE"}}, pl.col("country") != "DE"),
        ({"age": {"min": 18, "max": 64}}, pl.col("age").is_between(18, 64)),
        ({"age": {"above": 18, "below": 64, "not": 40}}, pl.col("age").is_between(19, 63) & (pl.col("age") != 40)),
        ({"y": {"max": 3}, "race": [1, "2"]}, (pl.col("y") <= 3) & (pl.col("race") <= 2)),
        ({"day": {"min": "2020-01-01"}}, pl.col("day") >= date(2020, 1, 1)),
        (
            {"day": {"not": date(2020, 1, 1), "max": date(2020, 1, 9)}},
            (pl.col("day") <= date(2020, 1, 9)) & (pl.col("day") != date(2020, 1, 1)),
        ),
    ],
)
@pytest.mark.parametrize("as_file", [False, True])
def test_where_keeps_the_rows_that_a_filter_keeps(data, where, by_hand, as_file, tmp_path):
    data.write_csv(path := tmp_path / "data.csv")
    made, kept = sample(path if as_file else data, where=where), data.filter(by_hand)
    assert made.outcome.values.tolist() == kept["y"].to_list()
    assert sum(count for _, count in made.exclusions) == len(data) - len(kept)


def test_each_exclusion_is_counted_once_and_gaps_come_last(data):
    data = data.with_columns(pl.when(pl.col("health") != 1).then("age"), pl.when(pl.col("health") != 2).then("y"))
    made = sample(data, where={"country": ["UK", "FR"], "age": {"min": 18}})
    inside = data.filter(pl.col("country") != "DE")
    adults = inside.filter((pl.col("age") >= 18).fill_null(True))
    assert dict(made.exclusions) == {
        "excluded: country is not UK or FR": len(data) - len(inside),
        "excluded: age is below 18": len(inside) - len(adults),
        "missing y": adults["y"].null_count(),
        "missing age": adults["age"].null_count(),
    }


def test_excluding_a_value_keeps_those_never_asked(data):
    data = data.with_columns(pregnant=pl.when(pl.col("sex") == "Female").then(pl.col("health") == 1))
    assert sample(data, where={"pregnant": {"not": True}}).exclusions == (
        ("excluded: pregnant is True", data["pregnant"].sum()),
    )


def test_where_takes_labels_and_codes_alike(data, labelled):
    for races in (["white", "Mexican"], [1, 3], ["1", "3"]):
        made = sample(labelled, where={"race": races})
        assert made.dimensions[1].labels == ("White", "Mexican")
        assert made.exclusions[0][1] == data["race"].is_in([2, 4]).sum()
    assert made.exclusions[0][0] == "excluded: race is not White or Mexican"


def test_where_on_very_many_values_and_on_collapsed_rows():
    n = 120_000
    rows = np.arange(n)
    big = pl.DataFrame(
        {"y": rows % 7 * 1.5, "sex": rows % 2, "race": rows % 3, "place": [f"P{i % 15_000}" for i in rows]}
    )
    made = sample(big.lazy(), where={"place": {"not": "p17"}})
    assert made.frequency is not None
    assert (made.exclusions, made.frequency.sum()) == ((("excluded: place is p17", 8),), n - 8)


def test_ambiguous_days_need_their_format(data):
    text = data.with_columns(pl.col("day").dt.to_string("%d/%m/%Y")).filter(data["day"].dt.day() <= 12)
    with pytest.raises(MaihdaError, match="date_format"):
        sample(text, where={"day": {"min": "2020-02-01"}})
    made = sample(text, where={"day": {"min": "2020-02-01"}}, date_format="%d/%m/%Y")
    assert len(made.stratum) == text["day"].str.ends_with("/02/2020").sum()


def test_a_likely_code_inside_a_range_is_noted(data):
    made = sample(data.with_columns(pl.col("age").replace(10, 999)), where={"age": {"min": 18}})
    assert any("'999' may stand for a missing answer" in note for note in made.notes)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"where": {"country": "US"}}, "'US', which no row of 'country' has. Choose from 'DE', 'FR', 'UK'"),
        ({"where": {"race": {"not": 7}}}, r"Choose from 'White \(1\)', 'Black"),
        ({"where": {"county": "UK"}}, "Did you mean 'country'"),
        ({"where": "age > 18"}, "never an expression"),
        ({"where": {"age": (18, 64)}}, "could be a range or single values"),
        ({"where": {"age": {"minimum": 18}}}, "Did you mean 'min'"),
        ({"where": {"age": []}}, "gives no values"),
        ({"where": {"age": {"min": "old"}}}, "must be a number or a day"),
        ({"where": {"country": {"min": 1}}}, "in row 1, where a finite number is needed"),
        ({"where": {"age": {"min": 200}}}, "No rows are left.*age is below 200: 1,200"),
        ({"recode": {"sex": {"Woman": "F"}}}, "Choose from 'Female', 'Male'"),
        ({"recode": {"country": {"UK": "GB"}}}, "can only apply"),
        ({"recode": {"race": {"a": [1, 2], "b": [2]}}}, "two new values"),
        ({"recode": {"race": {1: "a", "White": "b"}}}, "they are the same"),
        ({"recode": {"race": {1: None}}}, "list it in `missing`"),
        ({"recode": {"race": {1: "a"}}, "bins": {"race": 2}}, "used as numbers"),
        ({"outcome": "health", "family": "poisson", "recode": {"health": {1: "a"}}}, "used as numbers"),
        ({"transform": "sqrt"}, "no `transform` called"),
        ({"transform": "log", "family": "poisson"}, "`transform` is for gaussian"),
        ({"sheet": 0}, "number from 1"),
    ],
)
def test_mistakes_are_named(labelled, keywords, message):
    with pytest.raises(MaihdaError, match=message):
        sample(labelled, **keywords)


@pytest.mark.parametrize(
    "recoding",
    [{"Mexican": "Hispanic", 4: "hispanic"}, {"hispanic": [3, "Other Hispanic"]}, {("3", "4"): "hispanic"}],
)
def test_recode_merges_in_the_first_members_place(data, labelled, recoding):
    made = sample(labelled, recode={"race": recoding}, reference={"race": "Hispanic"})
    race = made.dimensions[1]
    assert (race.labels, race.reference) == (("White", "Black, non-Hispanic", "hispanic"), 2)
    assert rows_of(race, made) == data["race"].replace_strict(RACES | {3: "hispanic", 4: "hispanic"}).to_list()
    assert not made.notes


def test_recode_swaps_and_joins_existing_categories(data, labelled):
    made = sample(data, recode={"sex": {"Male": "Female", "Female": "Male"}})
    assert rows_of(made.dimensions[0], made) == ["Male" if sex == "Female" else "Female" for sex in data["sex"]]
    for new in ("mexican", 3):
        assert sample(labelled, recode={"race": {4: new}}).n_strata == 6


def test_a_code_that_changes_meaning_loses_its_label(data, labelled):
    made = sample(labelled, outcome="health", recode={"health": {0: [1, 2, 3], 1: [4, 5]}})
    assert (made.outcome.event, made.outcome.values.tolist()) == ("1", (data["health"] > 3).to_list())
    made = sample(labelled, covariates="health", recode={"health": {1: [1, 2], 2: [3, 4]}})
    assert made.covariates[0].labels == ("1", "2", "Bad")


def test_a_recoded_outcome_is_named_by_its_new_values(data, labelled):
    recode = {"health": {"well": [1, 2], "so-so": [3], "ill": [4, 5]}}
    made = sample(labelled, outcome="health", recode=recode, order=["ill", "so-so", "well"])
    assert made.outcome.values.tolist() == data["health"].replace_strict({1: 2, 2: 2, 3: 1, 4: 0, 5: 0}).to_list()
    made = sample(labelled, outcome="health", recode=recode, event=["ill", "so-so"])
    assert (made.outcome.event, made.outcome.values.tolist()) == ("so-so or ill", (data["health"] > 2).to_list())


def test_numbers_stay_numbers(data):
    days = data.with_columns(pl.col("health").cast(pl.String).replace({"1": "None", "2": "88"}))
    made = sample(days, outcome="health", family="poisson", recode={"health": {"none": 0, 88: 0}})
    assert made.outcome.values.tolist() == data["health"].replace({1: 0, 2: 0}).to_list()


def test_new_rows_are_recoded_but_results_are_named_as_shown(data):
    recode = {"race": {1: 2, 2: 1, 4: 3}}
    result = maihda.fit(data, outcome="y", strata=["sex", "race"], recode=recode, draws=0)
    assert result.predict({"sex": ["Male"] * 3, "race": [1, 2, 4]})["race"].to_list() == ["2", "1", "3"]
    assert set(result.contrasts(versus={"race": "1"})["versus"]) == {"race=1"}


def test_a_spec_with_conditions_survives_copying():
    made = Spec(outcome="y", strata=["a", "b"], where={"c": {"min": 1, "not": 3}}, recode={"a": {"x": [1, 2]}})
    assert pickle.loads(pickle.dumps(made)) == dataclasses.replace(made) == made


def test_the_log_outcome(data):
    outcome = sample(data, outcome="health", transform="log", where={"health": [1, 2]}).outcome
    assert (outcome.family, outcome.transform) == ("gaussian", "log")
    np.testing.assert_allclose(np.exp(outcome.values), data.filter(pl.col("health") < 3)["health"])
    with pytest.raises(MaihdaError, match="has 0 in row 8, but only a value above zero"):
        sample(data.with_columns(data["y"].clone().scatter(7, 0.0)), transform="log")


def test_flags_become_keywords():
    words = [
        "age=18..64",
        "bmi>=18.5",
        "bmi<60",
        "race=Black, non-Hispanic,White",
        "race=Asian",
        'pay!="$10,000"',
        "band=<=5",
        "day=2020-01-01..",
    ]
    assert conditions(words) == {
        "age": {"min": "18", "max": "64"},
        "bmi": {"min": "18.5", "below": "60"},
        "race": {"in": ["Black, non-Hispanic", "White", "Asian"]},
        "pay": {"not": ["$10,000"]},
        "band": {"in": ["<=5"]},
        "day": {"min": "2020-01-01"},
    }
    assert recodings(["race:Mexican,Other Hispanic=Hispanic", "age:<=5,6=<=6", 'age:7="a=b"']) == {
        "race": {"Hispanic": ["Mexican", "Other Hispanic"]},
        "age": {"<=6": ["<=5", "6"], "a=b": ["7"]},
    }
    for read, word in ((conditions, "age"), (recodings, "race=1")):
        with pytest.raises(MaihdaError, match="cannot read"):
            read([word])


def test_the_command_prepares_and_names_things_by_their_labels(data, labelled, capsys, tmp_path):
    flags = "--outcome y --strata sex race --where age=18.. --recode race:3,4=Hispanic --draws 0 --out"
    main(["run", str(labelled), *flags.split(), str(report := tmp_path / "report.html")])
    summary = capsys.readouterr().out
    assert "MAIHDA of Blood <b>lead</b>" in summary
    assert f"{(data['age'] >= 18).sum():,} people in 6 strata: sex × Ethnic group (race)" in summary
    page = report.read_text(encoding="utf-8")
    assert "Excluded: age is below 18" in page
    assert "Age in years" in page
    assert "<b>lead" not in page


def test_figures_name_dimensions_by_their_labels(labelled, tmp_path):
    result = maihda.fit(labelled, outcome="y", strata=["sex", "race", "country"], draws=200)
    for name in ("strata", "pairs"):
        figure = result.plot(name)
        assert "Ethnic group" in [text.get_text() for holder in (figure, *figure.axes) for text in holder.texts]
    result.save(tmp_path / "report.html", include="structured")
    assert "Too many categories" not in (tmp_path / "report.html").read_text(encoding="utf-8")
