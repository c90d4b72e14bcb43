"""Makes the manual's figures, printed output and table of keywords at each build, so that none goes stale.

Run as a script, it remakes the README's picture of the report, which needs Chromium.
"""

import subprocess
import tempfile
from pathlib import Path

from PIL import Image

import maihda
from maihda.api.signatures import HEADING
from maihda.present.further_analyses import SAVE_OPTIONS
from maihda.spec import OPTIONS
from maihda.spec.report_options import ENDINGS_HELP

HERE = Path(__file__).parent
STRATA = ["sex", "ethnicity", "age_group", "income"]


def figures(survey, first):
    for name in ("strata", "interactions", "shrinkage", "variance", "contributions"):
        yield name, first.plot(name)
    yield "contrasts", maihda.fit(survey, outcome="hypertension", strata=STRATA).plot("contrasts")
    yield "compare", first.plot("compare", methods=["simple", "adjusted", "main_effects", "ctree"])
    yield "contexts", maihda.fit(survey, outcome="activity", strata=STRATA, context="neighbourhood").plot("variance")
    yield "slopes", maihda.fit(survey, outcome="activity", strata=STRATA, slopes="programme").plot("slopes")
    three = ["sex", "ethnicity", "income"]
    panel = maihda.example(4000, kind="panel")
    growth = maihda.fit(panel, outcome="wellbeing", strata=three, person="person", time="wave")
    yield "trajectories", growth.plot("trajectories", by="category")
    yield "groups", maihda.fit_groups(survey, "region", outcome="hypertension", strata=three).plot("measures")
    yield "accuracy", maihda.plot_accuracy("mse", vpc=0.15, pcv=0.9)


def keyword_table(options):
    yield "| keyword | default | meaning |\n|---|---|---|"
    for option in options:
        default = f"`{option.shown_default}`" if option.shown_default else ""
        yield f"| `{option.name}` | {default} | {option.python_help} |"


def keywords():
    """The keywords of `fit` under their headings, and then those of `save`."""
    for group in dict.fromkeys(option.group for option in OPTIONS.values()):
        yield f"\n### {group}\n"
        yield from keyword_table(option for option in OPTIONS.values() if option.group == group)
    yield f"\n## The keywords of `save`\n\nA file's ending says what it holds. {ENDINGS_HELP}\n"
    yield from keyword_table(SAVE_OPTIONS.values())


def drop_keywords(_app, _what, _name, _object, _options, lines):
    """The tables have the keywords that `help()` lists at the end of a docstring."""
    if HEADING in lines:
        del lines[lines.index(HEADING) :]


def generate(_app):
    folder = HERE / "_generated"
    folder.mkdir(exist_ok=True)
    survey = maihda.example()
    survey.write_csv(folder / "survey.csv")  # the first pages read a file, whose categories are in another order
    first = maihda.fit(folder / "survey.csv", outcome="hypertension", strata=STRATA)
    for name, figure in figures(survey, first):
        figure.savefig(folder / f"{name}.png", dpi=170)
    (folder / "summary.txt").write_text(str(first), encoding="utf-8")
    (folder / "keywords.md").write_text("\n".join(keywords()), encoding="utf-8")


def setup(app):
    app.connect("builder-inited", generate)
    app.connect("autodoc-process-docstring", drop_keywords)


def photograph_report():
    from maihda.cli import main

    with tempfile.TemporaryDirectory() as folder:
        page, picture = Path(folder, "report.html"), Path(folder, "report.png")
        main(["demo", "--out", str(page)])
        flags = ["--headless", "--no-sandbox", "--hide-scrollbars", "--window-size=1100,900"]
        subprocess.run(["chromium", *flags, f"--screenshot={picture}", page.as_uri()], check=True)
        Image.open(picture).convert("RGB").quantize(64).save(HERE / "report.png", optimize=True)


if __name__ == "__main__":
    photograph_report()
