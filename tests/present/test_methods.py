"""The other methods, as they are reported and saved."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

import maihda
from maihda.cli import main
from maihda.disclosure.protected import protect
from maihda.present.formats import html
from maihda.present.formats import json as json_format
from maihda.present.reports import analysis_report
from maihda.present.reports.analysis_report import describe
from maihda.present.reports.further import requested

QUICK = ["simple", "adjusted", "main_effects", "saturated", "ctree"]


def survey(small=("r", "v"), people=1):
    """Twelve strata of 30 people, but for one, whose people all have the value 157.7."""
    random = np.random.default_rng(3)
    means = {(a, b): random.normal(100, 10) for a in "pqr" for b in "stuv" if (a, b) != small}
    rows = [(a, b, random.normal(mean, 5)) for (a, b), mean in means.items() for _ in range(30)]
    return pl.DataFrame(rows + [(*small, 157.7)] * people, schema=["a", "b", "y"], orient="row")


fit = partial(maihda.fit, outcome="y", strata=["a", "b"], draws=200)


def shown(result, **options):
    return protect(result, options=requested(result.spec, **options))


def test_the_flags_give_the_tables_of_the_methods_with_those_names(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    maihda.example(2000).write_csv("survey.csv")
    command = (
        "run survey.csv --outcome hypertension --strata sex age_group --draws 200 --with compare importance "
        "cross_validate --methods simple ctree --interactions sex:age_group --folds 3 --permutations 3"
    )
    main([*command.split(), "--out", "r.json", "--out", "r.html"])
    saved, page = json.loads(Path("r.json").read_text("utf-8")), Path("r.html").read_text("utf-8")
    result = maihda.fit("survey.csv", outcome="hypertension", strata=["sex", "age_group"], draws=200)
    chosen = ["simple", "ctree"], [("sex", "age_group")]
    for name, table, column in (
        ("compare", result.compare(*chosen), "estimate"),
        ("compare_coefficients", result.compare_coefficients(*chosen), "estimate"),
        ("cross_validate", result.cross_validate(*chosen, folds=3), "error"),
        ("chaid_tree", result.tree("chaid"), "estimate"),
    ):
        assert [row[column] for row in saved[name]] == pytest.approx(table[column].to_list())
    assert all(f'id="figure-{name}"' in page for name in ("compare", "ctree", "cross-validate"))
    assert "A single tree is unstable" in capsys.readouterr().err


def test_a_failed_method_is_shown_with_its_reason():
    random = np.random.default_rng(0)
    data = pl.DataFrame(
        {name: [f"{name}{code}" for code in random.integers(11, size=1500)] for name in "abc"}
    ).with_columns(y=random.normal(size=1500))
    result = shown(fit(data, strata=list("abc"), draws=0, min_cell=0), methods=["simple"], interactions=["a:b:c"])
    reason = "It needs 1,331 coefficients"
    document = analysis_report.describe(result)
    assert any(finding.text.startswith(f"Chosen interactions: {reason}") for finding in document.findings)
    assert any(
        cell.startswith(reason)
        for table in document.tables
        if table.name == "compare"
        for row in table.rows()
        for cell, _ in row
    )


def test_cautions_appear_only_where_they_apply():
    def notes(data, methods):
        return " ".join(analysis_report.describe(shown(fit(data), methods=methods)).notes)

    assert "needed larger samples" in notes(survey(), ["saturated"])
    assert "needed larger samples" not in notes(pl.concat([survey()] * 10), ["saturated"])
    assert "published simulations" not in notes(survey(), ["adjusted"])


def test_no_method_shows_a_small_stratum():
    result = shown(fit(survey()), methods=QUICK, interactions=["a:b"])
    text = json_format.written(describe(result))
    rows = [row for row in json.loads(text)["compare"] if (row["a"], row["b"]) == ("r", "v")]
    assert [(row["n"], row["estimate"], row["suppressed"]) for row in rows] == [(None, None, True)] * 6
    assert not any(value in text for value in (":157.7", ":157.69"))
    assert ">157.7<" not in html.written(describe(result))


@pytest.mark.parametrize("small", [("r", "v"), ("p", "v"), ("r", "s"), ("p", "s")])
def test_the_coefficients_shown_do_not_depend_on_a_small_stratum(small):
    def coefficients(data):
        result = fit(data, reference={"a": "p", "b": "s"})
        return shown(result, methods=["regression"], interactions=["a:b"]).compare_coefficients()["estimate"]

    data = survey(small)
    before, after = coefficients(data), coefficients(data.with_columns(pl.col("y").replace(157.7, 20.0)))
    assert before.count() == 11
    assert before.equals(after)


def test_a_small_node_cannot_be_found_by_subtraction():
    result = fit(survey(people=12), min_cell=15)
    whole, nodes = result.tree(), protect(result).tree(method="ctree")
    assert whole["n"].min() == 12

    def covers(node):
        below = whole.filter(parent=node)["node"]
        return {leaf for child in below for leaf in covers(child)} or {node}

    leaves = sorted(covers(whole.filter(pl.col("parent").is_null())["node"][0]))
    known = [[leaf in covers(node) for leaf in leaves] for node in nodes.drop_nulls("estimate")["node"]]
    secret = [leaf == whole.filter(n=12)["node"][0] for leaf in leaves]
    assert np.linalg.matrix_rank(np.array([*known, secret], float)) > np.linalg.matrix_rank(np.array(known, float))


def test_a_large_tree_has_a_row_for_each_node_and_no_labels_overlap():
    random = np.random.default_rng(0)
    a, b = random.integers(8, size=(2, 6000))
    data = pl.DataFrame({"a": [f"${each}$" for each in a], "b": b, "y": random.normal(a * 8 + b, 0.5)})
    result = fit(data, draws=0)
    nodes, figure = result.tree(), result.plot("tree")
    labels = [text for text in figure.axes[0].texts if text.get_horizontalalignment() == "left"]
    assert nodes["variable"].null_count() >= 40
    assert len(labels) == len(nodes)
    renderer = FigureCanvasAgg(figure).get_renderer()
    boxes = [label.get_window_extent(renderer) for label in labels]
    assert not any(box.count_overlaps(boxes[place + 1 :]) for place, box in enumerate(boxes[:-1]))


def test_each_table_names_its_own_kind_of_interval_under_the_bootstrap():
    document = analysis_report.describe(fit(survey(), intervals="bootstrap", draws=100))
    notes = {table.name: table.note for table in document.tables}
    assert "parametric bootstrap" in document.description
    assert "parametric bootstrap intervals for variances" in notes["models"]
    assert "95% posterior intervals" in notes["extremes"]
    assert "bootstrap" not in notes["extremes"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["ctre"]}, "ctree"),
        ({"methods": ["regression"]}, "interactions"),
        ({"methods": ["chaid"]}, "binary"),
        ({"interactions": ["a:z"]}, "'z'"),
        ({"folds": 1}, "folds"),
    ],
)
def test_mistaken_options_are_refused(options, message, tmp_path):
    with pytest.raises(maihda.MaihdaError, match=message):
        fit(survey()).save(tmp_path / "r.html", **options)
    assert not list(tmp_path.iterdir())
