"""The same analysis in each of several groups."""

import json
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import maihda
from maihda import MaihdaError, fit, fit_groups
from maihda.analysis.across_groups import difference
from maihda.cli import main

STRATA = ["sex", "ethnicity", "income"]
PLAIN = {"outcome": "blood_pressure", "strata": STRATA, "draws": 200}
NORTH = pl.col("region") == "North"


@pytest.fixture(scope="module")
def survey():
    data = maihda.example(5000).with_columns(pl.col("region", "sex", "hypertension").cast(pl.String))
    random = np.random.default_rng(1)
    return data.with_columns(weight=random.uniform(0.5, 3, len(data)), unit=random.integers(40, size=len(data)))


def in_north(column, value):
    return pl.when(NORTH).then(value).otherwise(pl.col(column)).alias(column)


def assert_as_alone(groups, data, **keywords):
    assert list(groups) == ["East", "North", "South", "West"]
    for label, result in groups.items():
        alone = fit(data.filter(region=label), **keywords, seed=result.spec.seed)
        for name in ("sample", "measures", "variances", "strata", "fits"):
            own = groups.table(name).filter(group=label).drop("group", "status")
            assert_frame_equal(own, getattr(alone, name)())
        assert_frame_equal(result.coefficients(), alone.coefficients())


@pytest.mark.parametrize(
    "keywords",
    [
        {"covariates": ["bmi", "smoker"], "reference": {"sex": "male"}},
        {"outcome": "hypertension", "strata": ["sex", "ethnicity", "age"], "bins": {"age": [40, 60]}},
        {"outcome": "health"},
        {"outcome": "visits", "exposure": "years"},
        {"context": ["neighbourhood"], "transform": "log"},
        {"weights": "weight", "psu": "unit"},
        {"where": {"smoker": "No"}, "recode": {"income": {"Not high": ["Middle", "Low"]}}},
    ],
)
def test_each_group_equals_a_fit_to_its_rows(survey, keywords):
    assert_as_alone(fit_groups(survey, "region", **PLAIN | keywords), survey, **PLAIN | keywords)


def test_imputed_copies_are_pooled_in_each_group(survey):
    noise = np.random.default_rng(2).normal(size=(2, len(survey)))
    copies = pl.concat(
        survey.with_columns(pl.col("blood_pressure") + own, copy=number) for number, own in enumerate(noise, 1)
    )
    assert_as_alone(fit_groups(copies, "region", **PLAIN, imputation="copy"), copies, **PLAIN, imputation="copy")


def test_a_long_table_that_is_collapsed_keeps_its_counts():
    data, keywords = maihda.example(110_000), PLAIN | {"outcome": "hypertension", "draws": 0}
    for label, result in fit_groups(data, "region", **keywords).items():
        assert_frame_equal(result.measures(), fit(data.filter(region=label), **keywords).measures())
        assert result.sample()["count"][0] == len(data.filter(region=label))


def test_equal_sized_bins_come_from_all_analysed_rows(survey):
    data = survey.with_columns(in_north("age", pl.col("age") + 10))
    keywords = PLAIN | {"strata": ["sex", "income", "age"], "bins": {"age": 3}}
    labels = fit(data, **keywords).overview.dimensions[2].labels
    assert labels != fit(data.filter(NORTH), **keywords).overview.dimensions[2].labels
    assert {each.overview.dimensions[2].labels for each in fit_groups(data, "region", **keywords).values()} == {labels}


def test_family_spelling_and_kind_of_covariate_are_shared(survey):
    data = survey.with_columns(
        in_north("visits", pl.col("visits").clip(0, 1)), in_north("sex", pl.col("sex").str.to_uppercase())
    )
    groups = fit_groups(data, "region", **PLAIN | {"outcome": "visits"})
    assert groups["North"].overview.family == "gaussian"
    assert set(groups.strata()["sex"]) == {"Female", "Male"}
    assert any("looks like" in note for note in groups.notes)


def test_a_group_may_lack_a_category_that_a_keyword_names(survey):
    data = survey.filter(~(NORTH & ((pl.col("ethnicity") == "Asian") | (pl.col("health") == "Poor"))))
    groups = fit_groups(
        data,
        "region",
        **PLAIN | {"outcome": "health"},
        event=["Poor", "Fair"],
        reference={"ethnicity": "Asian"},
        where={"ethnicity": ["White", "Black", "Asian"]},
    )
    assert not groups.failures and groups["North"].overview.event == "Poor or Fair"
    references = groups.coefficients().filter(variable="ethnicity", category="Black")
    assert references["reference"].to_list() == ["Asian", "White", "Asian", "Asian"]
    assert any(note.startswith("North: The coefficients of 'ethnicity' compare with 'White'") for note in groups.notes)
    with pytest.raises(MaihdaError, match="Pooor"):
        fit_groups(data, "region", **PLAIN | {"outcome": "health"}, event=["Pooor", "Fair"])


def test_an_ordinal_category_keeps_its_score_where_another_is_absent(survey):
    data = survey.filter(~(NORTH & (pl.col("health") == "Poor")))
    strata = fit_groups(data, "region", **PLAIN | {"outcome": "health"})["North"].strata()
    scores = data.filter(NORTH).drop_nulls("income")["health"].to_physical() + 1
    assert np.average(strata["observed"], weights=strata["n"]) == pytest.approx(scores.mean())


@pytest.mark.parametrize("time", ["wave", "date"])
def test_panels_share_a_baseline_and_may_reuse_identifiers(time):
    first, second = (maihda.example(1500, seed, "panel").with_columns(cohort=seed) for seed in (1, 2))
    second = second.filter(pl.col("wave") > pl.col("wave").min())
    keywords = {"outcome": "wellbeing", "strata": STRATA, "person": "person", "time": time, "draws": 0}
    groups, start = fit_groups(pl.concat([first, second]), "cohort", **keywords), first[time].min()
    alone = fit(second, **keywords, reference_time=start)
    assert groups[2].overview.baseline == str(start) and isinstance(start, int | date)
    assert groups[2].vpc.estimate == pytest.approx(alone.vpc.estimate)


def test_the_groups_are_cleaned_cut_and_chosen_like_any_column(survey):
    data = survey.with_columns(region=pl.when(pl.int_range(pl.len()) >= 7).then("region"))
    groups = fit_groups(
        data, ["region", "age"], **PLAIN, bins={"age": [50]}, where={"region": ["North", "south"]}, min_cell=0
    )
    assert list(groups) == ["North, <50", "North, 50+", "South, <50", "South, 50+"]
    assert groups["north", "50+"].sample()["count"][0] == len(data.filter(NORTH, pl.col("age") >= 50))
    assert groups.groups().columns == ["group", "region", "age", "n", "status"]
    assert any("missing region: 7" in note for note in fit_groups(data, "region", **PLAIN).notes)


def test_names_do_not_clash(survey):
    data = survey.rename({"region": "n", "sex": "group", "income": "status"})
    groups = fit_groups(data, "n", **PLAIN | {"strata": ["group", "ethnicity", "status"]})
    assert groups.strata().columns[:4] == ["group", "group_dimension", "ethnicity", "status_dimension"]
    assert (
        groups.groups()["n_by"].to_list()
        == list(groups)
        == groups.table("contrasts")["group"].unique().sort().to_list()
    )


def test_a_failure_is_shown_everywhere_and_stops_no_other_group(survey, tmp_path):
    row = int(survey.select((NORTH & pl.col("income").is_not_null()).arg_true()).to_series()[3])
    data = survey.with_columns(survey["visits"].cast(pl.Int64).scatter(row, -23))
    groups = fit_groups(data, "region", **PLAIN | {"outcome": "visits"}, family="poisson")
    reason = groups.failures["North"]
    assert f"-23 in row {row + 1}" in reason and list(groups) == ["East", "South", "West"] and "North" not in groups
    with pytest.raises(MaihdaError, match="cannot be negative"):
        groups["North"]
    for table in (groups.measures(), groups.coefficients(), groups.strata(), groups.differences("East")):
        own = table.filter(group="North")
        assert len(own) and own["estimate"].is_null().all() and own["status"].str.contains(reason, literal=True).all()
    groups.save(tmp_path / "a.html", tmp_path / "a.json")
    saved = json.loads((tmp_path / "a.json").read_text(encoding="utf-8"))
    assert reason in next(row for row in saved["variances"] if row["group"] == "North")["status"]
    assert "cannot be negative" in (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "cannot be negative" in " ".join(repr(groups).split())


@pytest.mark.parametrize(
    ("by", "keywords", "message"),
    [
        ("regoin", {}, "Did you mean 'region'"),
        ("sex", {}, "is in `by`"),
        ([], {}, "`by` must name"),
        ("bmi", {}, "limit is"),
        ("age", {"bins": {"age": 3}}, "must be cut points"),
        ("region", {"where": {"region": "North"}}, "only one group"),
        ("region", {"reference": {"sex": "Man"}}, "`reference` does not match"),
        ("region", {"strata": ["sex"]}, "No group could be analysed.*too few strata"),
    ],
)
def test_a_mistake_in_the_request_is_no_failure_of_a_group(survey, by, keywords, message):
    with pytest.raises(MaihdaError, match=message):
        fit_groups(survey, by, **PLAIN | keywords)


def test_identical_groups_have_independent_draws(survey):
    twins = pl.concat(survey.with_columns(twin=number) for number in (1, 2))
    groups = fit_groups(twins, "twin", **PLAIN | {"draws": 1000})
    first, second = (each.draws()["stratum_mean"][..., 0].ravel() for each in groups.values())
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.15
    vpc = groups.differences().row(0, named=True)
    assert vpc["estimate"] == 0 and vpc["conf_low"] < -(groups[1].vpc.conf_high - groups[1].vpc.estimate) * 0.8


def test_the_difference_of_two_proportions_is_newcombes():
    """Newcombe (1998), Statistics in Medicine 17, 873: 56/70 less 48/80, by his method 10."""
    sides = [np.array([k / n, *stats.binomtest(k, n).proportion_ci(method="wilson")]) for k, n in ((56, 70), (48, 80))]
    assert difference(*sides) == pytest.approx([0.2, 0.0524, 0.3339], abs=5e-5)


def test_differences_are_the_group_less_the_other(survey):
    groups = fit_groups(survey, "region", **PLAIN)
    row = groups.differences("west").filter(measure="pcv", group="East").row(0, named=True)
    assert row["estimate"] == pytest.approx(groups["East"].pcv.estimate - groups["West"].pcv.estimate)
    assert len(groups.differences()) == 12


def test_small_cells_and_small_groups_are_hidden(survey, tmp_path):
    few = survey.drop_nulls("income").head(19).with_columns(region=pl.lit("Few"))
    alike = few.head(3).with_columns(region=pl.lit("Alike"), blood_pressure=123.456)
    groups = fit_groups(pl.concat([survey, few, alike]), "region", **PLAIN, min_cell=20)
    assert "Few" in groups and "123.456" in groups.failures["Alike"]
    groups.save(tmp_path / "a.json", tmp_path / "a.html")
    texts = [(tmp_path / name).read_text(encoding="utf-8") for name in ("a.json", "a.html")]
    assert not any("123.456" in text for text in (*texts, repr(groups)))
    saved = json.loads(texts[0])
    assert list(saved["overview"]) == ["East", "North", "South", "West"]
    for name in saved.keys() - {"format", "software", "by", "overview", "min_cell", "eligible_people", "notes"}:
        rows = [row for row in saved[name] if {row["group"], row.get("versus")} & {"Few", "Alike"}]
        assert rows and not any(isinstance(value, int | float) for row in rows for value in row.values())
    shown = [row for row in saved["strata"] if row["estimate"] is not None]
    large = groups.strata().filter(pl.col("n") >= 20)
    assert len(shown) == len(large) < len(groups.strata().filter(pl.col("group").is_in(list(saved["overview"]))))
    drawn = [line for line in groups.plot("strata").axes[0].lines if line.get_zorder() == 3]
    assert sum(np.isfinite(line.get_ydata()).sum() for line in drawn) == len(large)


def test_labels_stay_text(survey, tmp_path):
    data = survey.with_columns(pl.col("region").replace({"North": "<b>$5k-$10k", "East": "_$\\x$"}))
    for by in ("region", ["region", "smoker"]):  # dots, and a heat map
        fit_groups(data, by, **PLAIN | {"draws": 0}).save(tmp_path / "a.html")
        page = (tmp_path / "a.html").read_text(encoding="utf-8")
        assert "<b>" not in page and page[page.index('id="figure-strata"') :].split("</svg>")[0].count("$5k-$10k")


def test_the_command_writes_its_files_and_then_reports_a_failure(survey, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    command = "run a.csv --outcome hypertension --strata sex ethnicity income --by region --draws 200 --out a.json"
    survey.write_csv("a.csv")
    main([*command.split(), "--with", "depth"])
    assert "Differences between groups" in capsys.readouterr().out
    assert len({row["group"] for row in json.loads(Path("a.json").read_text(encoding="utf-8"))["depth"]}) == 4
    survey.with_columns(in_north("hypertension", pl.lit("No"))).write_csv("a.csv")
    with pytest.raises(SystemExit, match="1"):
        main(command.split())
    assert "WARNING: North: Not analysed" in capsys.readouterr().out
    assert "is constant" in json.loads(Path("a.json").read_text(encoding="utf-8"))["groups"][1]["status"]
