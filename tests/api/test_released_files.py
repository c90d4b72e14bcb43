"""The files that version 0.1.0 wrote must go on opening, and so must checkpoints of this version in later ones."""

import dataclasses
import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from builders import RELEASED
from polars.testing import assert_frame_equal

import maihda
from maihda import MaihdaError
from maihda.simulation import identity
from maihda.simulation.papers import DESIGNS

DESCRIBED = {"dimensions": {"a": 3, "b": [0.7, 0.3], "c": 2}, "vpc": 0.1, "pcv": 0.7, "rows": 600}
FIT = {"outcome": "blood_pressure", "strata": ["sex", "income", "age"], "bins": {"age": [50]}}
NAMES = ["published", "described", "drawn"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def design_of(name, data="people.csv"):
    if name == "drawn":
        return maihda.fit(data, **FIT, where={"age": {"min": 20}})
    return {"published": "advantages", "described": DESCRIBED}[name]


def simulated(design, replicates, **changes):
    return maihda.simulate(
        design, ["simple", "adjusted"], replicates, **{"draws": 100, "seed": 5} | changes
    ).replicates()


def forbid_new_replicates(monkeypatch):
    monkeypatch.setattr("maihda.runner.replicates.on_this_machine", lambda *_: pytest.fail("A replicate was run."))


def test_the_analysis_file_gives_the_numbers_that_it_gave():
    before = json.loads((RELEASED / "command.json").read_bytes())
    Path("command.json").unlink()
    maihda.run("command.toml")
    after = json.loads(Path("command.json").read_bytes())
    for table in ("sample", "measures", "variances", "coefficients", "strata", "interactions", "depth", "contrasts"):
        old, new = (pl.DataFrame(each[table], infer_schema_length=None) for each in (before, after))
        assert_frame_equal(new.select(old.columns), old, rel_tol=1e-6)


def test_the_results_serve_as_priors():
    keywords = FIT | {"covariates": "smoker", "reference": {"sex": "Male"}, "method": "bayes", "draws": 400}
    few = maihda.example(150, seed=9)

    def width(**priors):
        table = maihda.fit(few, **keywords, **priors).coefficients().filter(model="adjusted")
        return (table["conf_high"] - table["conf_low"]).mean()

    assert width(priors="command.json") < 0.8 * width()  # they are from over five times as many people


@pytest.mark.parametrize("name", NAMES)
def test_a_released_checkpoint_is_shown_and_added_to(name, monkeypatch):
    """If the numbers here differ, the methods have changed, and `identity.EDITION` must be raised.

    After that, a released checkpoint can only be shown, which the next test covers.
    """
    design, path = design_of(name), Path(f"{name}.progress")
    before, afresh = path.read_bytes(), simulated(design, 5)
    with monkeypatch.context() as patch:
        forbid_new_replicates(patch)
        assert_frame_equal(simulated(design, 3, checkpoint=path), afresh.filter(pl.col("replicate") <= 3), rel_tol=1e-6)
    assert_frame_equal(simulated(design, 5, checkpoint=path), afresh, rel_tol=1e-6)
    assert path.read_bytes().startswith(before) and path.read_bytes().count(b"\n") == 1 + 5


@pytest.mark.parametrize("is_released", [True, False])
@pytest.mark.parametrize("name", NAMES)
def test_other_methods_show_a_checkpoint_but_add_nothing(name, is_released, monkeypatch):
    design, path = design_of(name), Path(f"{name}.progress" if is_released else "new.progress")
    finished, before = simulated(design, 3, checkpoint=path), path.read_bytes()
    monkeypatch.setattr(identity, "EDITION", identity.EDITION + 1)
    forbid_new_replicates(monkeypatch)
    assert simulated(design, 3, checkpoint=path).equals(finished)
    with pytest.raises(MaihdaError, match=r"methods differ.* the 3 that it has finished") as caught:
        simulated(design, 4, checkpoint=path)
    assert caught.value.keyword == "checkpoint"
    for change in ({"seed": 6}, {"rows": 500}, {"draws": 200}):
        with pytest.raises(MaihdaError, match="different design"):
            simulated(design, 3, checkpoint=path, **change)
    assert path.read_bytes() == before


@pytest.mark.parametrize("path", ["published.progress", "new.progress"])
def test_a_report_says_that_an_earlier_version_made_its_replicates(path, monkeypatch):
    def summary():
        run = maihda.simulate(design_of("published"), ["simple", "adjusted"], 3, draws=100, seed=5, checkpoint=path)
        return " ".join(str(run).split())

    assert "were made by" not in summary()
    monkeypatch.setattr(identity, "EDITION", identity.EDITION + 1)
    assert "WARNING: These replicates were made by an earlier version of maihda (0." in summary()


def test_a_later_version_with_a_new_setting_goes_on_from_a_checkpoint(monkeypatch):
    simulated("advantages", 2, checkpoint="new.progress")
    extended = dataclasses.make_dataclass(
        "Advantages", [("extra", int, 0)], bases=(DESIGNS["advantages"],), frozen=True
    )
    monkeypatch.setitem(DESIGNS, "advantages", extended)
    monkeypatch.setattr("maihda.runner.checkpoint.release", lambda: "9.0")
    for path in ("new.progress", "published.progress"):
        assert simulated("advantages", 4, checkpoint=path)["replicate"].max() == 4
    with pytest.raises(MaihdaError, match="different design"):
        simulated("advantages", 4, checkpoint="new.progress", extra=1)


def test_a_fit_is_known_by_its_data_and_not_by_its_estimates(monkeypatch):
    design = design_of("drawn")
    finished = simulated(design, 2, checkpoint="new.progress")
    forbid_new_replicates(monkeypatch)
    design.pair.adjusted.point.coefficients[0] += 0.01  # as other methods might give
    assert simulated(design, 2, checkpoint="new.progress").equals(finished)
    other = pl.read_csv("people.csv").with_columns(pl.col("blood_pressure").reverse())
    with pytest.raises(MaihdaError, match="different design"):
        simulated(design_of("drawn", other), 2, checkpoint="new.progress")


def test_the_header_of_format_2_stays_as_it_is():
    simulated("shrinkage", 1, checkpoint="new.progress")
    header = json.loads(Path("new.progress").read_text().splitlines()[0])
    assert header["maihda_checkpoint"] == 2
    asked = {"design": "'Shrinkage'", "methods": "('simple', 'adjusted')", "draws": "100", "seed": "5"}
    assert header["settings"].items() >= (asked | {"rows": "10000", "scenario": "1"}).items()
