"""Long, accented and non-Latin labels in figures."""

import io

import numpy as np
import polars as pl
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import maihda
from maihda.present.figures import fonts

LONG = "Native Hawaiian or Other Pacific Islander, not Hispanic or Latino"


def fitted(labels):
    random = np.random.default_rng(0)
    a, b = random.integers(len(labels), size=600), random.integers(3, size=600)
    data = pl.DataFrame({"a": np.array(labels)[a], "b": np.array(list("pqr"))[b], "y": random.normal(a + b)})
    return maihda.fit(data, outcome="y", strata=["a", "b"], draws=50)


def needs_fonts(text):
    if fonts.covering(fonts.lacking(text))[1]:
        pytest.skip(f"no installed font has {text}")


@pytest.mark.parametrize("label", ["日本語", "हिन्दी"])
def test_other_scripts_get_a_font_that_has_them(label):
    needs_fonts(label)
    figure = fitted([label, "Côte d’Ivoire"]).plot("strata")
    for ending in ("png", "pdf", "tiff"):
        figure.savefig(io.BytesIO(), format=ending, dpi=40)
    families = {text.get_text(): text.get_fontfamily() for text in figure.texts}
    assert families["Côte d’Ivoire"] == ["sans-serif"]
    plain = Figure()  # warns of any character that these families lack, which fails the test
    plain.text(0, 0, label, family=families[label])
    plain.savefig(io.BytesIO(), dpi=40)


def test_a_character_that_no_font_has_is_named():
    with pytest.warns(UserWarning, match=r"No installed font has . \(U\+10FFFD\)"):
        fitted(["a\U0010fffd", "b"]).plot("strata").savefig(io.BytesIO(), dpi=40)


@pytest.mark.parametrize("name", ["strata", "contrasts"])
def test_wide_labels_stay_on_the_page_and_apart(name):
    needs_fonts("漢")
    figure = fitted([LONG, "W" * 90, "漢" * 60, "Ñandú"]).plot(name)
    FigureCanvasAgg(figure).draw()
    texts = figure.texts or figure.axes[0].get_yticklabels()
    boxes = [text.get_window_extent() for text in texts]
    assert all(box.x0 >= 0 and box.y0 >= 0 for box in boxes)
    assert all(box.padded(-2).count_overlaps(boxes) == 1 for box in boxes)
    assert any(LONG in text.get_text().replace("\n", " ") for text in texts)
