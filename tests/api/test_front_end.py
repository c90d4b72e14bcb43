"""What a front end needs: errors that say what is at fault, and work that can be watched and cancelled."""

import threading

import polars as pl
import pytest

import maihda
from maihda import Cancelled, MaihdaError
from maihda.runner import progress
from maihda.runner.together import together

FIT = {"outcome": "blood_pressure", "strata": ["sex", "income"], "draws": 100}
FILE = 'data = "survey.csv"\noutcome = ["blood_pressure", "bmi"]\nstrata = ["sex", "income"]\ndraws = 100\n'


@pytest.fixture
def file(tmp_path):
    maihda.example(900).write_csv(tmp_path / "survey.csv")
    (tmp_path / "plan.toml").write_text(FILE)
    return tmp_path / "plan.toml"


@pytest.mark.parametrize(
    ("line", "keyword", "column"),
    [
        ('covariates = ["age", "wealth"]', "covariates", "wealth"),
        ('by = "land"', "by", "land"),
        ("where = { wave = 1 }", "where", "wave"),
        ("bins = { age = 3 }", "bins", "age"),
        ("level = 95", "level", None),
        ("levle = 0.9", "levle", None),
    ],
)
def test_an_error_in_an_analysis_file_keeps_its_keyword_and_column(file, line, keyword, column):
    file.write_text(FILE + line)
    with pytest.raises(MaihdaError, match=r"In plan\.toml") as caught:
        maihda.run(file)
    assert (caught.value.keyword, caught.value.column) == (keyword, column)


def test_a_question_in_an_analysis_file_keeps_its_answers(file):
    coded = pl.when(pl.int_range(pl.len()) < 40).then(-999).otherwise("blood_pressure").alias("blood_pressure")
    maihda.example(900).with_columns(coded).write_csv(file.parent / "survey.csv")
    file.write_text(FILE.replace(', "bmi"', ""))
    with pytest.raises(MaihdaError) as direct:
        maihda.fit(file.parent / "survey.csv", **FIT)
    with pytest.raises(MaihdaError, match=r"In plan\.toml") as located:
        maihda.run(file)
    assert located.value.answers == direct.value.answers != ()
    assert (located.value.keyword, located.value.column) == ("missing", "blood_pressure")


def test_a_listener_hears_each_stage_start_advance_and_end():
    heard = []
    with maihda.watch(lambda stage: heard.append((stage.label, stage.done, stage.total, stage.is_over))):
        maihda.simulate("advantages", "simple", 2, draws=0, jobs=1)
    steps = [(0, 2, False), (1, 2, False), (2, 2, False), (2, 2, True)]
    assert [rest for label, *rest in heard if label == "Simulating"] == list(map(list, steps))
    heard.clear()
    maihda.simulate("advantages", "simple", 2, draws=0, jobs=1)
    assert not heard


@pytest.mark.parametrize("outer", ["Fitting the groups", "Running the analyses"])
def test_cancelling_is_not_taken_for_one_part_that_failed(outer, file):
    stages = []

    def cancel_once_inside(stage):
        stages.append(stage)
        if len(stages) > 1 and stages[-2].label == outer and stage.label != outer:
            raise Cancelled

    with pytest.raises(Cancelled), maihda.watch(cancel_once_inside):
        maihda.run(file) if "analyses" in outer else maihda.fit_groups(maihda.example(900), "smoker", **FIT)
    assert stages[-1].is_over and all(stage.done == 0 for stage in stages if stage.label == outer)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_cancelled_simulation_keeps_its_finished_replicates(jobs, tmp_path):
    def cancel(stage):
        if stage.label == "Simulating" and stage.done == 3:
            raise Cancelled

    with pytest.raises(Cancelled), maihda.watch(cancel):
        maihda.simulate("advantages", "simple", 500, draws=0, jobs=jobs, checkpoint=tmp_path / "run")
    assert (tmp_path / "run").read_text().count("\n") == 1 + 3


@pytest.mark.parametrize("steps", [0, 3], ids=["while waiting", "while working"])
def test_cancelling_ends_the_job_on_the_other_core(steps):
    threads, last = set(), []

    def cancel(stage):
        threads.add(threading.current_thread())
        if stage.done:
            raise Cancelled

    def endless():
        for step in progress(range(10**8), "Counting"):
            last[:] = [step]

    with pytest.raises(Cancelled), maihda.watch(cancel):
        together(lambda: list(progress(range(steps), "Working")), endless)
    assert last < [10**7] and threads == {threading.current_thread()}
