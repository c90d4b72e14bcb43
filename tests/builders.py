"""What the tests share: where things are, and small makers of results."""

import json
import runpy
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FIXTURES, ORACLES = ROOT / "tests" / "fixtures", ROOT / "tests" / "oracles"
RELEASED = FIXTURES / "released"
SHARED_DATA = ROOT.parent / "shared" / "data"  # real and published data sets, which are not ours to distribute


def validation_script(name):
    """The names that a script in validation/ defines."""
    return runpy.run_path(str(ROOT / "validation" / f"{name}.py"))


def saved_json(result, **options):
    """A result as its JSON file has it."""
    with tempfile.TemporaryDirectory() as folder:
        result.save(Path(folder) / "results.json", **options)
        return json.loads((Path(folder) / "results.json").read_bytes())


def known(row):
    """The names of a saved row's values that are not hidden or undefined."""
    return {name for name, value in row.items() if value is not None}
