"""The further analyses and Bayesian fits, as they are reported and saved."""

import json
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from builders import shown, summary

import maihda
from maihda.cli import main
from maihda.present.formats import html
from maihda.present.reports import analysis_report

RUN = ["run", "survey.csv", "--outcome", "y", "--strata", "a", "b", "c", "--draws", "400"]


def survey(pattern=0.0):
    """36 strata of 80 people, but for the combination (r, v), which has two people in all."""
    random = np.random.default_rng(1)
    rows = [
        (a, b, c, random.normal(2 * (a == "p") + (c == "x") + pattern * (a == "q") * (b == "s")))
        for a in "pqr"
        for b in "stuv"
        for c in "xyz"
        for _ in range(80 if (a, b) != ("r", "v") else c != "z")
    ]
    return pl.DataFrame(rows, schema=["a", "b", "c", "y"], orient="row")


fit = partial(maihda.fit, outcome="y", strata=["a", "b", "c"], draws=400)


def findings(result, *include):
    return {each.label: each.text for each in analysis_report.describe(shown(result, *include)).findings}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    survey(1.5).write_csv("survey.csv")


@pytest.fixture(scope="module")
def patterned():
    return fit(survey(1.5))


def test_the_ladder_brings_the_structured_model_only_when_it_goes_beyond_main_effects(patterned):
    found = findings(patterned, "depth")
    assert "may mislead" in found["Caution"]
    assert found["Pairs"].endswith(": a × b.")
    assert not {"Caution", "Pairs", "Structured"} & set(findings(fit(survey()), "depth"))


def test_all_saves_every_table_with_small_cells_hidden(patterned):
    patterned.save("all.json", "all.html", include="all")
    saved = json.loads(Path("all.json").read_bytes())
    assert "prior_sensitivity" not in saved
    published = fit(survey(1.5).filter((pl.col("a") != "r") | (pl.col("b") != "v")))
    for name in ("depth", "contributions", "pairs", "diagnostics"):
        assert saved[name] == getattr(published, name)().to_dicts()
    for name in ("structured_strata", "random_strata", "structured_interactions", "additive_interactions"):
        for row in saved[name]:
            assert (row["estimate"] is None) == (row["n"] is None) == ((row["a"], row["b"]) == ("r", "v"))
    assert [row["n"] for row in saved["pair_effects"] if row["n"] < 5] == [0]
    figures = set(re.findall(r'id="figure-([\w-]+)"', Path("all.html").read_text(encoding="utf-8")))
    assert figures >= {"depth", "pairs", "contributions", "structured", "random"}


def test_the_heat_maps_show_each_effect_in_its_place(patterned):
    axes = patterned.plot("pairs", min_cell=0).axes[0]
    drawn = np.asarray(axes.collections[0].get_array())
    assert np.unravel_index(drawn.argmax(), drawn.shape) == (0, 1)  # b = s, a = q
    assert [text.get_text() for text in patterned.plot("pairs").axes[0].texts].count("·") == 1


def test_an_analysis_that_the_data_do_not_allow_gives_its_reason():
    alike = pl.DataFrame([(a, b, y) for a in "pqr" for b in "stu" for y in range(12)], ["a", "b", "y"], orient="row")
    found = findings(fit(alike, strata=["a", "b"]), "all")
    assert found["Contributions"].startswith("Not available. The null model finds no variation")


def test_the_additive_section_owns_up_to_the_link():
    result = fit(survey().with_columns(pl.col("y") > 1))
    assert "shrunk towards adding up on the logit scale" in findings(result, "additive")["Additive"]
    assert 'id="figure-additive"' in html.written(analysis_report.describe(shown(result, "additive")))


def test_a_bayesian_report_speaks_of_no_likelihood():
    result = fit(survey(), method="bayes", min_cell=0)
    page = html.written(analysis_report.describe(result))
    assert all(words in page for words in ("credible intervals", "Probability of direction", "WAIC", "half-t"))
    assert not re.search(r"\bAIC|p-value|Log-likelihood|Converged", page)
    result.overview = replace(result.overview, converged=False)
    assert "WARNING: The sampler failed" in summary(result)


def test_saved_draws_are_labelled_and_leave_out_small_cells():
    data = pl.concat([survey(), pl.DataFrame({"a": ["z"], "b": ["s"], "c": ["x"], "y": [9.0]})])
    fit(data, method="bayes").save("draws.npz")
    result = fit(data.filter(pl.len().over("a", "b", "c") >= 5), method="bayes")
    with np.load("draws.npz") as saved:
        assert "adjusted.a=q" in saved
        assert "adjusted.a=z" not in saved
        for model in ("null", "adjusted"):
            table = result.strata(model)
            assert [saved[f"strata.{name}"].tolist() for name in "abc"] == [table[name].to_list() for name in "abc"]
            np.testing.assert_allclose(saved[f"{model}.stratum_mean"].mean(axis=(0, 1)), table["estimate"], atol=1e-5)


def test_priors_on_the_command_line(capsys):
    priors = ["c=y~normal(3, 0.001)", "stratum ~ half_normal(0.5)"]
    main([*RUN, "--method", "bayes", "--priors", *priors, "--with", "sensitivity", "--out", "earlier.json"])
    assert "Under 5 sets of priors" in capsys.readouterr().out
    main([*RUN, "--method", "bayes", "--priors", "earlier.json", "--out", "later.json"])
    rows = json.loads(Path("later.json").read_bytes())["coefficients"]
    assert [row["estimate"] for row in rows if row["term"] == "c=y"] == [pytest.approx(3, abs=0.01)]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--with sensitivity", "needs --method bayes"),
        ("--priors earlier.json", "need method='bayes'"),
        ("--method bayes --priors stratum", "Quote each prior"),
        ("--method bayes --priors stratum~gamma(1,1) stratum~gamma(2,1)", "twice"),
        ("--method bayes --priors earlier.json --out earlier.json", "it is the priors file"),
        ("--intervals conventional --out draws.npz", "only with posterior intervals"),
    ],
)
def test_mistakes_are_refused(flags, message, capsys):
    if "earlier.json" in flags:
        main([*RUN, "--out", "earlier.json"])
    with pytest.raises(SystemExit, match="2"):
        main([*RUN, *flags.split()])
    assert message in capsys.readouterr().err


def test_a_column_with_a_tiny_spread_gets_its_ratios_per_a_smaller_amount():
    random = np.random.default_rng(2)
    data = survey().with_columns(x=random.normal(size=len(survey()))).with_columns(y=pl.col("y") + pl.col("x") > 1)

    def cells(factor):
        document = analysis_report.describe(fit(data.with_columns(pl.col("x") * factor), slopes=["x"], draws=0))
        rows = next(table for table in document.tables if table.name == "models").rows()
        slope = next(row for row in rows if row[0][0].startswith("x"))
        return slope[1][0], float(slope[3][0]), next(each.text for each in document.findings if each.label == "Effect")

    (_, ratio, _), (label, small, text) = cells(1), cells(1e-4)
    step = float(re.fullmatch(r"\(per (.*)\)", label)[1])
    assert small == pytest.approx(ratio ** (step / 1e-4), abs=0.01)
    assert f"per {step:g} of x runs from 1." in text
