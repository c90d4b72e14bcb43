"""The command line."""

import dataclasses
import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from builders import SHARED_DATA

import maihda
from maihda.cli import main
from maihda.simulation.example import example
from maihda.spec import Spec

NHANES = SHARED_DATA / "nhanes.csv"
PLAIN = "run survey.csv --outcome hypertension --strata sex ethnicity age_group --draws 200"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    example(3000).write_csv(tmp_path / "survey.csv")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def results():
    return json.loads(Path("results.json").read_text(encoding="utf-8"))


def refused(command, capsys):
    with pytest.raises(SystemExit) as stop:
        main(command.split())
    out, error = capsys.readouterr()
    assert (stop.value.code, out, error.count("\n")) == (2, "", 1)
    return error


def test_labels_name_the_columns_and_reach_the_analysis_file(capsys):
    main([*PLAIN.split(), "--labels", "hypertension=high blood pressure", "--out", "again.toml"])
    first = capsys.readouterr().out
    assert "MAIHDA of high blood pressure in" in first
    main(["run", "again.toml"])
    assert capsys.readouterr().out.splitlines()[0] == first.splitlines()[0]


def test_run_prints_the_summary_and_writes_each_file(capsys):
    main(f"{PLAIN} --out report.html --out results.json".split())
    out, error = capsys.readouterr()
    assert "VPC" in out
    assert "Note:" not in out
    assert "Wrote report.html, results.json" in error
    assert Path("report.html").read_text(encoding="utf-8").startswith("<!doctype html>")
    assert len(results()["strata"]) == 24


def test_flags_mean_what_keywords_do():
    command = (
        "run survey.csv --outcome blood_pressure --strata sex age bmi --bins age=40,60 bmi=3groups --method ml "
        "--reference sex=Male --covariates smoker --effects sex age bmi sex:age --missing blood_pressure=-9,120 "
        "--level 0.9 --seed 4 --draws 200 --min-cell 0 --out results.json"
    )
    main(command.split())
    expected = maihda.fit(
        "survey.csv",
        outcome="blood_pressure",
        strata=["sex", "age", "bmi"],
        bins={"age": [40, 60], "bmi": 3},
        method="ml",
        reference={"sex": "Male"},
        covariates=["smoker"],
        effects=["sex", "age", "bmi", ("sex", "age")],
        missing={"blood_pressure": [-9, 120]},
        level=0.9,
        seed=4,
        draws=200,
    )
    assert results()["coefficients"] == expected.coefficients().to_dicts()


def test_a_lone_number_is_a_cut_point_and_codes_may_be_negative():
    command = "run survey.csv --outcome visits --event 0 1 --strata ethnicity age --bins age=65 --missing -9 -8"
    main([*command.split(), "--draws", "0", "--out", "results.json"])
    assert len(results()["strata"]) == 8


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run survey.csv --outcome hypertention --strata sex ethnicity", "'hypertension'"),
        ("run absent.csv --outcome y --strata a b", "absent.csv"),
        ("run survey.csv --outcome hypertension", "`strata` is required"),
        (f"{PLAIN} --covariate bmi", "--covariates"),
        (f"{PLAIN} --seed x", "--seed"),
        (f"{PLAIN} --reference Male", "sex=Male"),
        (f"{PLAIN} --reference sex=Male sex=Female", "twice"),
        (f"{PLAIN} --bins age_group=old", "age=40,60"),
    ],
)
def test_a_mistake_is_one_line_and_touches_no_file(command, message, capsys):
    Path("report.html").write_text("old")
    assert message in refused(f"{command} --out report.html", capsys)
    assert Path("report.html").read_text() == "old"


@pytest.mark.parametrize(
    ("out", "message"),
    [("report.txt", "must end in"), ("absent/report.html", "no folder"), (".", "a folder"), ("survey.csv", "data")],
)
def test_a_bad_destination_is_refused_before_the_data_are_read(out, message, capsys):
    assert message in refused(f"run survey.csv --outcome absent --strata a b --out {out}", capsys)


def test_the_data_are_not_overwritten_under_another_name(capsys):
    os.link("survey.csv", "results.json")
    assert "it is the data file" in refused(f"{PLAIN} --out results.json", capsys)


def test_the_demo_says_that_it_is_simulated(capsys):
    main(["demo"])
    assert "simulated" in capsys.readouterr().out.splitlines()[0]
    assert "simulated survey (no real people)</h1>" in Path("maihda-demo.html").read_text(encoding="utf-8")


def python(*arguments, **environment):
    command = [sys.executable, *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=True, env=os.environ | environment)


def test_help_lists_every_keyword_and_imports_no_numerical_library():
    done = python("-X", "importtime", "-m", "maihda", "run", "--help", PYTHONIOENCODING="utf-8")
    assert all(f"--{field.name.replace('_', '-')} " in done.stdout for field in dataclasses.fields(Spec))
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "cyclopts" in imported
    assert not imported & {"numpy", "scipy", "polars", "matplotlib"}


def test_an_ascii_terminal_gets_the_summary():
    assert "VPC" in python("-m", "maihda", *PLAIN.split(), PYTHONIOENCODING="ascii").stdout


@pytest.mark.skipif(not NHANES.exists(), reason="the published data sets are not in ../shared/data")
def test_the_published_nhanes_prevalences():
    flags = "--outcome high_bp --strata sex race age_group poverty --out results.json"
    main(["run", str(NHANES), *flags.split()])
    found = {
        (row["sex"], row["race"], row["age_group"], row["poverty"]): row["estimate"] for row in results()["strata"]
    }
    assert found["Male", "Black", "60+", "Above"] == pytest.approx(0.653, abs=0.0005)
    assert found["Female", "Hispanic", "60+", "Below"] == pytest.approx(0.603, abs=0.0005)


def test_two_sets_of_strata_are_compared(capsys):
    main(f"{PLAIN} --group ethnicity=Black ethnicity=Asian --versus ethnicity=White --out results.json".split())
    result = maihda.fit("survey.csv", outcome="hypertension", strata=["sex", "ethnicity", "age_group"], draws=200)
    expected = result.contrasts(group={"ethnicity": ["Black", "Asian"]}, versus={"ethnicity": "White"})
    assert [row["estimate"] for row in results()["contrasts"] if row["contrast"] == "sets"] == list(
        expected["estimate"]
    )
    assert f"{expected['estimate'][1]:.2f}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "message"),
    [("--with contrast", "'contrasts'"), ("--versus sx=Male", "'sex'"), ("--versus Male", "like sex=Male")],
)
def test_a_bad_further_analysis_is_refused_before_the_data_are_read(flags, message, capsys):
    assert message in refused(f"{PLAIN.replace('survey', 'absent')} {flags}", capsys)


def test_strata_can_be_held_to_one_rate_of_change(capsys):
    example(1500, kind="panel").write_csv("panel.csv")
    command = "run panel.csv --outcome wellbeing --strata sex income --person person --time date --draws 0"
    main(f"{command} --no-stratum-slope --out results.json".split())
    assert {row["term"] for row in results()["variances"] if row["level"] == "stratum"} == {"intercept"}


def started(*arguments, **options):
    return subprocess.run([sys.executable, "-m", "maihda", *arguments], stderr=subprocess.PIPE, check=False, **options)


def test_redirected_output_is_utf8_whatever_the_code_page():
    Path("signs.csv").write_text("age,sex\n" + "≥65,F\n<65,M\n" * 9, encoding="utf-8")
    done = started("describe", "signs.csv", stdout=subprocess.PIPE, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "≥65" in done.stdout.decode("utf-8")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("command", [PLAIN, "--help"])
def test_a_full_standard_output_is_one_message(command):
    with Path("/dev/full").open("w") as full:
        done = started(*command.split(), stdout=full)
    assert (done.returncode, done.stderr.count(b"\n")) == (2, 1)
    assert b"No space left" in done.stderr


@pytest.mark.parametrize("code", [errno.EPIPE, errno.EINVAL])
def test_files_are_written_after_a_pipe_has_closed(monkeypatch, code):
    def closed(text):
        raise OSError(code, os.strerror(code))

    with Path("pipe").open("w") as pipe:
        monkeypatch.setattr(pipe, "write", closed)
        monkeypatch.setattr(sys, "stdout", pipe)
        main([*PLAIN.split(), "--out", "kept.json"])
    assert "overview" in json.loads(Path("kept.json").read_bytes())


def test_running_out_of_memory_is_one_message(monkeypatch, capsys):
    monkeypatch.setattr("maihda.api.fitting.fit_pair", lambda *arguments: bytearray(2**60))
    assert "ran out of memory" in refused(PLAIN, capsys)


@pytest.mark.parametrize("codes", ["-9..-1", "-2,-1"])
def test_negative_codes_are_not_taken_for_flags(codes, tmp_path, capsys):
    data = maihda.example(600).with_columns(activity=pl.when(pl.int_range(pl.len()) < 9).then(-2).otherwise("activity"))
    data.write_csv(tmp_path / "codes.csv")
    flags = ["--outcome", "activity", "--strata", "sex", "smoker", "--draws", "0", "--missing", codes]
    main(["run", str(tmp_path / "codes.csv"), *flags])
    assert "missing activity: 9" in " ".join(capsys.readouterr().out.split())
