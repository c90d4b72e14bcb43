"""What the tests share: where things are, and small makers of results."""

import json
import runpy
import tempfile
from pathlib import Path

from maihda.data.prepare import prepare
from maihda.disclosure.protected import protect
from maihda.present.formats import terminal
from maihda.present.reports.analysis_report import describe
from maihda.present.reports.further import requested
from maihda.spec import Spec

ROOT = Path(__file__).resolve().parents[1]
FIXTURES, ORACLES = ROOT / "tests" / "fixtures", ROOT / "tests" / "oracles"
RELEASED = FIXTURES / "released"
SHARED_DATA = ROOT.parent / "shared" / "data"  # real and published data sets, which are not ours to distribute


def validation_script(name):
    """The names that a script in validation/ defines."""
    return runpy.run_path(str(ROOT / "validation" / f"{name}.py"))


def spec(**keywords):
    """An analysis of y by a and b, unless the keywords say otherwise."""
    return Spec.from_keywords(**{"outcome": "y", "strata": ["a", "b"]} | keywords)


def sample_of(data, **keywords):
    return prepare(data, spec(**keywords))


def shown(result, *include, **options):
    """A result as a report sees it."""
    return protect(result, options=requested(result.spec, include=include, **options))


def summary(result, notes=True):
    """The text for the screen, of a result that may be protected already."""
    return terminal.written(describe(result, brief=True), notes=notes)


def estimates(table):
    return table["estimate"].to_numpy()


def saved_json(result, **options):
    """A result as its JSON file has it."""
    with tempfile.TemporaryDirectory() as folder:
        result.save(Path(folder) / "results.json", **options)
        return json.loads((Path(folder) / "results.json").read_bytes())


def known(row):
    """The names of a saved row's values that are not hidden or undefined."""
    return {name for name, value in row.items() if value is not None}
