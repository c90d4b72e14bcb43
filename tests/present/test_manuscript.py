"""The standard tables, the first figure and the draft, against plain calculations on the rows."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import maihda
from maihda.disclosure.protected import protect
from maihda.disclosure.protected_groups import ProtectedGroups
from maihda.present.formats import terminal
from maihda.present.reports import analysis_report, groups_report
from maihda.present.reports.further import requested
from maihda.present.text import draft

STRATA = ["sex", "band", "area"]


@pytest.fixture(scope="module")
def people():
    rng, n = np.random.default_rng(3), 1500
    band, age = rng.integers(0, 3, n), rng.normal(50, 10, n)
    y = 20 + band + 0.05 * age + rng.normal(0, 2, n)
    columns = {
        "sex": rng.choice(["F", "M"], n),
        "band": np.array(["a:1", "b", "c"])[band],
        "area": rng.choice(["N", "S", "W"], n),
        "job": rng.choice(["x", "y", "z"], n, p=[0.6, 0.3, 0.1]),
        "age": age,
        "y": y,
        "case": (y + rng.normal(0, 2, n) > 25).astype(int),
        "count": rng.poisson(1 + band),
        "grade": np.digitize(y, [22, 24]),
        "w": rng.uniform(1, 5, n),
        "site": rng.integers(0, 20, n),
    }
    return pl.DataFrame(columns)


@pytest.fixture(scope="module")
def panel(people):
    rows = people.head(400).with_row_index("id").join(pl.DataFrame({"wave": [0, 1, 2]}), how="cross")
    noise = np.random.default_rng(4).normal(size=len(rows))
    return rows.with_columns(y=pl.col("y") + noise).filter((pl.col("wave") < 2) | (pl.col("id") >= 100))


def fit(data, outcome="y", **keywords):
    return maihda.fit(data, **{"outcome": outcome, "strata": STRATA, "draws": 200} | keywords)


def displayed(table):
    return [[value for value, _ in row] for row in table.rows()]


def test_the_standard_set_leads_the_report(people):
    document = analysis_report.describe(fit(people))
    assert [table.name for _, table in document.numbered_tables()][:4] == [
        "characteristics",
        "sizes",
        "models",
        "extremes",
    ]
    assert [figure.name for figure in document.figures][:3] == ["distributions", "strata", "interactions"]
    assert document.numbered_tables(supplement=True)[0][1].name == "strata"
    assert len(document.tables[3]) == 12
    sizes = people.group_by(STRATA).len()["len"]
    assert (
        document.tables[1].columns[4].values.to_list()
        == [(sizes >= 50).sum(), (sizes >= 100).sum()][: len(document.tables[1])]
    )


def test_the_summary_is_the_same_and_fits_no_further_model(people, monkeypatch):
    result = fit(people, covariates=["age"])
    full = terminal.written(analysis_report.describe(result))
    monkeypatch.setattr(type(result), "crude", None)
    assert repr(result) == full


def test_characteristics_are_those_of_the_rows(people):
    table = fit(people, covariates=["age", "job"], weights="w").characteristics()
    for name, label in (("band", "b"), ("job", "z")):
        rows, found = (
            people.filter(pl.col(name) == label),
            table.filter(variable=name, category=label).row(0, named=True),
        )
        assert found["n"] == len(rows)
        assert found["share"] == pytest.approx(rows["w"].sum() / people["w"].sum())
        assert found["outcome"] == pytest.approx(np.average(rows["y"], weights=rows["w"]))
    age = fit(people, covariates=["age"]).characteristics().filter(variable="age")
    assert age.select("mean", "sd").row(0) == pytest.approx((people["age"].mean(), people["age"].std()))


def test_tallies_and_identical_copies_describe_the_same_people(people):
    tallies = people.group_by(STRATA).agg(pl.sum("case"), size=pl.len())
    copies = people.join(pl.DataFrame({"copy": [1, 2]}), how="cross")
    expected = fit(people, "case").characteristics().select("n", "share", "outcome").to_numpy()
    for other in (fit(tallies, "case", trials="size"), fit(copies, "case", imputation="copy")):
        np.testing.assert_allclose(other.characteristics().select("n", "share", "outcome").to_numpy(), expected)


def test_a_panel_counts_people_and_occasions(panel):
    table = fit(panel, person="id", time="wave").characteristics()
    women = panel.filter(sex="F")
    assert table.filter(category="F").select("n", "observations").row(0) == (women["id"].n_unique(), len(women))
    assert table.filter(role="time")["n"].to_list() == [400, 400, 300]


def test_a_lone_persons_outcome_cannot_be_had_from_a_categorys_mean(people):
    alone = (pl.col("sex") == "F") & (pl.col("band") == "b") & (pl.col("area") == "N")
    others, values = people.filter(~alone), np.linspace(22, 26, 5)
    means = {
        protect(fit(pl.concat([others, people.filter(alone).head(1).with_columns(y=value)]), draws=0))
        .characteristics()
        .filter(category="F")["outcome"]
        .item()
        for value in values
    }
    assert len(means) <= 2 and None not in means


def test_the_distribution_counts_the_rows_and_shows_no_outlier(people):
    data = people.with_columns(y=pl.when(pl.int_range(pl.len()) == 0).then(977.0).otherwise(pl.col("y").round(1)))
    result = fit(data)
    bins = result.distribution()
    edges = zip(bins["low"].fill_null(-1e9), bins["high"].fill_null(1e9), strict=True)
    assert bins["n"].to_list() == [data["y"].is_between(round(a, 6), round(b, 6), "left").sum() for a, b in edges]
    assert protect(result).distribution()["n"].min() >= 5
    assert result.plot("distributions").axes[0].get_xlim()[1] < 50


def test_the_crude_model_keeps_the_rows_of_the_adjusted_ones(people):
    gaps = people.with_columns(age=pl.when(pl.col("w") < 4).then("age"))
    result = fit(gaps, covariates=["age", "job"], reference={"job": "y"})
    assert result.crude().vpc.estimate == pytest.approx(fit(gaps.drop_nulls()).vpc.estimate)
    with pytest.raises(maihda.MaihdaError, match="no `covariates`"):
        result.crude().crude()


def test_models_stand_side_by_side_with_reference_rows_and_labels(people):
    result = fit(people, "case", covariates=["job"], reference={"job": "y"}, effects=[*STRATA, ("band", "sex")])
    shown = protect(result, options=requested(result.spec, include=["structured"]))
    shown.overview = replace(shown.overview, labels={"job": "Occupation"})
    table = analysis_report.describe(shown).tables[2]
    assert [column.heading.split()[0] for column in table.columns[2:-1]] == ["Crude", "Null", "Adjusted", "Structured"]
    rows = displayed(table)
    assert ["Occupation", "y", "", *["1 (reference)"] * 3, ""] in rows
    assert ["band × sex", "b × M"] in [row[:2] for row in rows]
    ratio = result.coefficients(exponentiate=True).filter(model="adjusted", term="sex=M")["estimate"].item()
    assert float(next(row[4] for row in rows if row[1] == "M")) == pytest.approx(ratio, abs=0.005)


@pytest.mark.parametrize(
    ("outcome", "keywords", "said", "unsaid"),
    [
        ("y", {}, ["linear", "restricted maximum", "seed 0", "not a cause"], ["AUC", "weights", "Larsen", "crude"]),
        ("y", {"draws": 0, "method": "ml"}, ["no intervals"], ["restricted", "Priors", "flagged", "excluded zero"]),
        ("y", {"transform": "log", "context": "site"}, ["Duan N", "groups of site"], ["Goldstein"]),
        ("y", {"slopes": "age", "intervals": "conventional"}, ["slopes on age", "profile"], ["Priors"]),
        ("y", {"intervals": "bootstrap", "draws": 40}, ["parametric bootstrap"], ["likelihood-ratio"]),
        ("case", {"link": "probit", "covariates": "age"}, ["probit", "AUC", "Without the cov"], ["odds"]),
        ("case", {"weights": "w", "psu": "site"}, ["Rabe-Hesketh S", "20 primary", "weighted prev"], ["imputed"]),
        ("count", {"family": "negative_binomial", "exposure": "w"}, ["offset", "Nakagawa S"], ["AUC"]),
        ("grade", {"family": "ordinal"}, ["ordinal logistic", "order 0, 1 and 2"], ["AUC"]),
    ],
)
def test_the_draft_says_what_was_done_and_no_more(people, outcome, keywords, said, unsaid):
    result = fit(people, outcome, **keywords)
    text = result.draft()
    assert [words for words in said if words not in text] == []
    assert [words for words in unsaid if words in text] == []
    assert f"was {result.vpc.estimate:.1%}" in text
    assert analysis_report.describe(result).figures[0].draw().axes[1].patches


def test_the_draft_covers_growth_copies_groups_and_further_analyses(people, panel):
    assert "Bell A, Evans C" in fit(panel, person="id", time="wave").draft()
    copies = people.join(pl.DataFrame({"copy": [1, 2]}), how="cross")
    assert "each of 2 imputed data sets" in fit(copies, imputation="copy").draft()
    text = fit(people).draft(include=["depth"], methods=["simple", "ctree"])
    assert "Bell A, Holman" in text and "Hothorn T" in text and "Breiman" not in text
    by_job = maihda.fit_groups(people, "job", outcome="y", strata=STRATA, draws=200)
    text = draft.text(groups_report.describe(ProtectedGroups(by_job)).draft())
    assert "Zou GY" in text and f"{by_job['x'].vpc.estimate:.1%}" in text


def test_the_draft_admits_a_boundary_and_a_failure(people, monkeypatch):
    result = fit(people.with_columns(pl.col("y") - pl.col("y").mean().over(STRATA) + (pl.col("sex") == "F")))
    assert "Model 2 was a boundary fit" in result.draft()
    fits = result.fits().with_columns(converged=pl.col("model") == "null")
    monkeypatch.setattr(result, "fits", lambda: fits)
    assert "Model 2 did not converge" in result.draft()


def test_labels_leave_nothing_in_a_draft_to_retype(people):
    gaps = people.with_columns(pl.when(pl.col("site") > 0).then("age"))
    text = fit(gaps, "case", covariates="age", labels={"case": "asthma", "age": "age in years"}).draft()
    assert "the prevalence of asthma was" in text
    assert "missing age in years" in text
    assert "= 1" not in text
    assert "prevalence of asthma = 0 was" in fit(people, "case", event=0, labels={"case": "asthma"}).draft()


@pytest.mark.parametrize("labels", [{"yy": "Y"}, {"y": " "}, {"y": 1}, ["y"], []])
def test_a_bad_label_is_refused(people, labels):
    with pytest.raises(maihda.MaihdaError, match="`labels`"):
        fit(people, labels=labels)


def test_cases_out_of_trials_are_not_named_as_an_event(people):
    counts = people.group_by(STRATA, maintain_order=True).agg(pl.sum("case"), n=pl.len())
    assert "case = case" not in fit(counts, "case", trials="n").draft()


def test_a_draft_about_two_groups_gives_their_difference(people):
    both = maihda.fit_groups(people, "sex", outcome="y", strata=["band", "area"], draws=200, labels={"sex": "gender"})
    text = draft.text(groups_report.describe(ProtectedGroups(both)).draft())
    assert "each group of gender" in text
    first, second = both
    points = f"{100 * (both[second].vpc.estimate - both[first].vpc.estimate):+.1f}"
    assert f"VPC ({second} minus {first}) was {points} percentage points (" in text
