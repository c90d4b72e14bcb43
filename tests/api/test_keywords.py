"""The keywords as an editor, mypy and `help()` see them."""

import inspect
import pydoc
import runpy
import subprocess
import sys

import pytest
from builders import ROOT

import maihda
from maihda.present.further_analyses import SAVE_OPTIONS
from maihda.spec import DESCRIBING, OPTIONS

GOOD = """\
from datetime import date
from pathlib import Path
import numpy as np
import maihda
data = maihda.example(900)
first = maihda.fit(data, outcome="smoker", strata=["sex", "income"], event="Yes", covariates="age", draws=np.int64(0))
maihda.fit(data, outcome="visits", strata=("sex", "income"), event={0, 1}, missing=np.int64(-9), seed=None, where=None)
maihda.fit(data, outcome="bmi", strata=np.array(["sex", "age"]), bins={"age": 3}, effects=[("sex",), "age"])
maihda.fit(data, outcome="smoker", strata=["sex", "income"], method="bayes", priors=first, covariates=iter(["age"]))
panel = maihda.example(900, kind="panel")
day = date(2020, 1, 1)
maihda.fit(panel, outcome="wellbeing", strata=["sex", "income"], person="person", time="date", reference_time=day)
maihda.fit_groups(data, "sex", outcome="bmi", strata=["smoker", "income"], family="Gaussian", draws=0)
maihda.describe(data, "ethnicity", missing=[-9, {"max": -1}], min_cell=None)
first.save(Path("results.json"), include="depth", folds=None, figures=None)
"""
BAD = {
    'maihda.fit(data, outcome="y", strata="a", covariate="x")': 'Unexpected keyword argument "covariate"',
    'maihda.fit(data, outcome="y", strata="a", draws="many")': 'Argument "draws"',
    'maihda.fit(data, strata="a")': 'Missing named argument "outcome"',
    'maihda.fit_groups(data, "g", outcome="y", strata="a", sead=1)': 'Unexpected keyword argument "sead"',
    'maihda.describe(data, outcome="y")': 'Unexpected keyword argument "outcome"',
    'first.save("a.html", includes="depth")': 'Unexpected keyword argument "includes"',
}


def test_the_hints_are_those_of_the_declarations():
    script = runpy.run_path(str(ROOT / "scripts" / "write_keyword_hints.py"))
    assert script["PATH"].read_text(encoding="utf-8") == script["text"](), "Run scripts/write_keyword_hints.py."


def test_mypy_refuses_the_mistakes_and_nothing_else(tmp_path):
    (tmp_path / "program.py").write_text(GOOD + "\n".join(BAD))
    # Other libraries' types are many times the work, and only NumPy's bear on the keywords.
    skipped = ",".join(f"{name}.*" for name in ("polars", "matplotlib", "scipy", "rich", "docx", "jinja2", "PIL"))
    (tmp_path / "mypy.ini").write_text(
        f"[mypy]\nmypy_path = {ROOT / 'src'}\nfollow_imports = silent\n[mypy-{skipped}]\nfollow_imports = skip\n"
    )
    done = subprocess.run([sys.executable, "-m", "mypy", "program.py"], cwd=tmp_path, capture_output=True, text=True)
    errors = [line for line in done.stdout.splitlines() if ": error: " in line]
    assert len(errors) == len(BAD), done.stdout + done.stderr
    for line, (error, expected) in enumerate(zip(errors, BAD.values(), strict=True), GOOD.count("\n") + 1):
        assert error.startswith(f"program.py:{line}:") and expected in error


def test_what_mypy_accepts_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(GOOD, {})
    assert (tmp_path / "results.json").exists()


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (maihda.fit, OPTIONS),
        (maihda.fit_groups, OPTIONS),
        (maihda.describe, {name: OPTIONS[name] for name in DESCRIBING if name != "strata"}),
        (maihda.Analysis.save, SAVE_OPTIONS),
        (maihda.Groups.save, SAVE_OPTIONS),
    ],
)
def test_help_shows_each_keyword_with_its_meaning(function, options):
    shown = pydoc.render_doc(function)
    parameters = inspect.signature(function).parameters
    assert [name for name, each in parameters.items() if each.kind == each.KEYWORD_ONLY] == list(options)
    assert all(f"{name}: {option.python_help}" in shown for name, option in options.items())
    assert "--" not in shown
