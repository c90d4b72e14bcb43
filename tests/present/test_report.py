"""The summary, the report, the figures and saving."""

import json
import re
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from builders import summary

import maihda
from maihda.disclosure.protected import protect
from maihda.present.document import P_VALUE, PERCENT, Style, resolving
from maihda.present.formats import html
from maihda.present.reports import analysis_report
from maihda.simulation.example import example

STRATA = ["sex", "ethnicity", "age_group"]
FIGURES = ["distributions", "variance", "strata", "interactions", "shrinkage"]


@pytest.fixture(scope="module")
def survey():
    return example(4000)


@pytest.fixture(scope="module")
def result(survey):
    return maihda.fit(survey, outcome="hypertension", strata=STRATA, draws=400)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.ids, self.texts = [], [], [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href", "xlink:href")]
        self.ids += [value for name, value in attributes if name == "id"]

    def handle_data(self, data):
        self.texts.append(data)


def test_numbers_are_displayed_as_a_journal_would():
    assert PERCENT.text(0.6534, 0.6, 0.7) == "65.3% (60.0 to 70.0)"
    assert [P_VALUE.text(0.0004), P_VALUE.text(0.0312)] == ["<0.001", "0.031"]
    assert [Style(1).text(-0.01), Style(1, signed=True).text(-0.01)] == ["0.0", "-0.0"]
    assert [resolving(size, 3).text(size) for size in (12345.6, 0.00012345)] == ["12,346", "0.000123"]


def test_the_summary_fits_a_screen_and_gives_the_headline_numbers(result, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    text = summary(result, notes=False)
    assert len(text.splitlines()) <= 30
    assert max(map(len, text.splitlines())) <= 80
    flat = " ".join(text.split())
    for part in (f"{result.vpc.estimate:.1%}", f"{result.pcv.estimate:.1%}", "95% posterior intervals", "= Yes"):
        assert part in flat
    assert f"{result.strata()['estimate'].max():.1%}" in flat


def test_the_report_is_in_order_and_needs_nothing_else(result):
    text = html.written(analysis_report.describe(result))
    page = Page(text)
    parts = ["findings", "tables", "figures", "notes"]
    assert [name for name in page.ids if name in parts] == parts
    assert len(page.ids) == len(set(page.ids))
    assert page.tags.count("svg") == len(FIGURES)
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert "link" not in page.tags
    assert all(f"{estimate:.1%}" in page.texts for estimate in result.strata()["estimate"])
    assert text == html.written(analysis_report.describe(result))


def test_json_holds_every_table_unrounded(result, tmp_path):
    result.save(tmp_path / "results.json")
    saved = json.loads((tmp_path / "results.json").read_text(encoding="utf-8"), parse_constant=pytest.fail)
    assert saved["format"] == 1
    for name in ("sample", "sizes", "measures", "variances", "coefficients", "fits"):
        assert saved[name] == getattr(result, name)().to_dicts()
    for name in ("strata", "interactions"):
        assert saved[name] == getattr(result, name)().with_columns(suppressed=False).to_dicts()


@pytest.mark.parametrize(
    ("keywords", "phrase"),
    [
        ({"outcome": "blood_pressure", "covariates": ["bmi", "smoker"]}, "Restricted likelihoods"),
        ({"outcome": "visits", "exposure": "years", "family": "negative_binomial"}, ": rate ratios, variances"),
        ({"outcome": "health"}, "Expected score of health"),
        ({"outcome": "hypertension", "link": "probit", "intervals": "conventional"}, "95% conventional intervals"),
        ({"outcome": "hypertension", "draws": 0}, "Point estimates only"),
        ({"outcome": "blood_pressure", "effects": ["sex", "age_group", "sex:age_group"], "level": 0.9}, "90% post"),
    ],
)
def test_every_kind_of_analysis_has_a_report(survey, keywords, phrase):
    text = " ".join(
        Page(
            html.written(analysis_report.describe(maihda.fit(survey, strata=STRATA, **{"draws": 200} | keywords)))
        ).texts
    )
    assert phrase in text
    assert not re.search(r"\b(nan|inf|None(?! of))\b", text)


def test_no_variation_between_strata_leaves_the_pcv_undefined():
    rows = [(a, b, float(y)) for a in "pqr" for b in "stuv" for y in range(12)]
    result = maihda.fit(pl.DataFrame(rows, schema=["a", "b", "y"], orient="row"), outcome="y", strata=["a", "b"])
    assert "Undefined" in summary(result)
    assert "The lower bar" not in html.written(analysis_report.describe(result))


def test_labels_stay_text(survey):
    labels = ["$5k-$10k", "[bold]", "<b>&amp;", "日本 $\\x{$"]
    renamed = survey.with_columns(
        pl.col("ethnicity").to_physical().replace_strict(range(4), labels).alias("<i>$e$"),
        pl.col("blood_pressure").alias("$a^$ <u>"),
        pl.col("sex").alias("suppressed"),
        pl.col("age_group").alias("n"),
    )
    result = maihda.fit(renamed, outcome="$a^$ <u>", strata=["<i>$e$", "suppressed", "n"], draws=200)
    text = html.written(analysis_report.describe(result))
    assert not {"b", "i", "u"} & {*Page(text).tags, *Page(html.fragment(analysis_report.describe(result))).tags}
    figure = ElementTree.fromstring(re.findall(r"<svg.*?</svg>", text, re.DOTALL)[1])
    assert {*labels, "<i>$e$", "Female", "60+"} <= set(figure.itertext())
    assert "<i>$e$" in summary(result)


def test_a_fit_that_did_not_converge_says_so_everywhere(result):
    shown = protect(result)
    shown.overview = replace(shown.overview, converged=False)
    assert "did not converge" in summary(shown, notes=False)
    assert "did not converge" in html.fragment(analysis_report.describe(shown))
    assert all("did not converge" in part for part in html.written(analysis_report.describe(shown)).split("<figure"))
    assert all(
        "did not converge" in svg
        for svg in re.findall(r"<svg.*?</svg>", html.written(analysis_report.describe(shown)), re.DOTALL)
    )


@pytest.mark.parametrize("model", ["null", "adjusted"])
def test_the_ranked_figure_shows_each_stratum_above_its_identities(result, model):
    figure = result.plot("strata", model=model)
    _, matrix, _, points = figure.axes[0].lines
    table = result.strata(model=model).sort("estimate")
    np.testing.assert_allclose(points.get_ydata(), 100 * table["estimate"])
    label_at = {text.get_position()[1]: text.get_text() for text in figure.texts}
    drawn = [[label_at[y] for x, y in matrix.get_xydata()[::3] if x == place] for place in points.get_xdata()]
    assert drawn == [list(row) for row in table.select(STRATA).iter_rows()]


def test_thousands_of_strata_make_a_small_report():
    random = np.random.default_rng(0)
    columns = {
        name: random.integers(size, size=30_000).astype(str) for name, size in zip("abc", (6, 9, 50), strict=True)
    }
    data = pl.DataFrame(columns)
    data = data.select((pl.all() + "x"), y=random.normal(size=30_000) + data["a"].cast(int).to_numpy())
    text = html.written(analysis_report.describe(maihda.fit(data, outcome="y", strata=list("abc"), draws=100)))
    assert "Too many categories to show: c" in text
    assert "too many for a page" in text
    assert len(text) < 2_000_000


@pytest.mark.parametrize("name", FIGURES)
def test_figures_save_without_pyplot(result, name, tmp_path):
    figure = result.plot(name)
    assert figure.canvas.manager is None
    figure.savefig(tmp_path / "figure.png", dpi=50)
    assert figure.bbox_inches.padded(0.01).contains(*figure.get_tightbbox().min)
    assert figure.bbox_inches.padded(0.01).contains(*figure.get_tightbbox().max)


def test_unknown_figures_and_options_are_refused(result):
    with pytest.raises(maihda.MaihdaError, match="Did you mean 'strata'"):
        result.plot("stratta")
    with pytest.raises(maihda.MaihdaError, match="Did you mean 'model'"):
        result.plot("strata", modl="null")


def test_the_example_is_seeded_and_has_gaps():
    assert example(500, seed=1).equals(example(500, seed=1))
    assert not example(500, seed=1).equals(example(500, seed=2))
    assert 0 < example(2000)["bmi"].null_count() < 150
    with pytest.raises(maihda.MaihdaError, match="rows"):
        example(0)
