"""The commands that simulate and plan, and their reports."""

import json
from pathlib import Path

import polars as pl
import pytest

import maihda
from maihda.cli import main

DESIGN = "vpc = 0.1\npcv = 1.0\nrows = 600\n[dimensions]\na = [0.1, 0.9]\nb = 4\n"
QUICK = "--replicates 4 --draws 100 --jobs 1"
POPULATION = "--dimensions a=x:0.3,y:0.7 b=3 c=0.5,0.5 --vpc 0.1 --pcv 0.8"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("design.toml").write_text(DESIGN)


def saved():
    return json.loads(Path("r.json").read_text("utf-8"))


def test_simulate_saves_what_the_function_gives(capsys):
    main(f"simulate design.toml --set vpc=0.2 --methods simple adjusted {QUICK} --out r.json --out r.html".split())
    result = maihda.simulate("design.toml", ["simple", "adjusted"], 4, draws=100, jobs=1, vpc=0.2)
    assert [row["estimate"] for row in saved()["summary"]] == pytest.approx(result.summary()["estimate"].to_list())
    assert "a VPC of 20%" in " ".join(capsys.readouterr().out.split())
    page = Path("r.html").read_text("utf-8")
    assert all(f'id="figure-{name}"' in page for name in ("error", "coverage", "false_flags"))
    drawn = [line.get_xdata()[0] for line in result.plot().axes[0].lines if len(line.get_xdata()) == 1]
    assert drawn == pytest.approx(result.summary().filter(measure="absolute_error")["estimate"].to_list())


def test_a_simulation_from_data_hides_its_small_strata():
    data = maihda.example(1500)
    data.write_csv("survey.csv")
    strata = ["sex", "ethnicity", "age_group"]
    flags = f"--outcome hypertension --strata {' '.join(strata)} --min-cell 20"
    main(f"simulate survey.csv {flags} {QUICK} --out r.json".split())
    sizes = data.drop_nulls(["hypertension", *strata]).group_by(strata).len()
    hidden = [row for row in saved()["strata"] if row["suppressed"]]
    assert {tuple(row[name] for name in strata) for row in hidden} == set(
        sizes.filter(pl.col("len") < 20)[strata].rows()
    )
    hidden += [row for row in saved()["means"] if row["suppressed"] or (row["n"] or 0) < 20]
    assert {row[name] for row in hidden for name in ("n", "truth", "estimate")} == {None}


def test_plan_reads_each_form_of_shares(capsys):
    main(f"plan {POPULATION} --rows 1000 --replicates 100 --jobs 1".split())
    text = " ".join(capsys.readouterr().out.split())
    assert "1,000 people in 12 strata" in text
    assert "6 strata, such as a = x, b = 1, c = 1, with about 50 people each" in text


def test_a_checkpoint_resumes_its_own_design_and_no_other(capsys):
    command, path = "simulate design.toml --draws 100 --out r.json --replicates", Path("run.progress")
    main(f"{command} 5".split())
    expected = saved()
    main(f"{command} 3 --checkpoint {path}".split())
    begun = path.read_bytes()
    main(f"{command} 5 --checkpoint {path}".split())
    finished = path.read_bytes()
    assert saved() == expected
    assert finished.startswith(begun) and finished.count(b"\n") == begun.count(b"\n") + 2
    with pytest.raises(SystemExit):
        main(f"{command} 5 --checkpoint {path} --set vpc=0.2".split())
    assert "different design" in capsys.readouterr().err and path.read_bytes() == finished


def test_a_scheduler_runs_the_replicates_and_gives_the_same_numbers():
    distributed = pytest.importorskip("distributed")
    command = "simulate design.toml --replicates 4 --draws 100 --out r.json"
    main(f"{command} --jobs 1".split())
    expected = saved()
    loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, local_directory=".", **loopback) as cluster:
        main(f"{command} --scheduler {cluster.scheduler_address}".split())
        assert cluster.scheduler.n_tasks == 4
    assert saved() == expected


def test_what_cannot_be_measured_is_null(capsys):
    main(
        [
            "simulate",
            "design.toml",
            "--set",
            "pcv=0.5",
            "--methods",
            "adjusted",
            "--replicates",
            "2",
            "--draws",
            "100",
            "--out",
            "r.json",
        ]
    )
    summary = {row["measure"]: row for row in saved()["summary"]}
    assert summary["false_flags"]["estimate"] is None and summary["power"]["estimate"] is not None
    assert "every stratum of this design" in " ".join("".join(capsys.readouterr()).split())
    for row in (summary["variance"], *(row for row in saved()["strata"] if row["measure"] == "variance")):
        assert row["estimate"] > 0 and row["mc_error"] is None


def test_the_means_figure_shows_the_first_replicate():
    result = maihda.simulate("design.toml", ["simple", "adjusted"], 2, draws=0)
    truth, estimate = result.plot("means").axes[1].lines[0].get_data()
    first = result.replicates().filter(replicate=1, method="adjusted")
    assert abs(estimate - truth).mean() == pytest.approx(first["absolute_error"].item())


def test_a_fit_draws_its_means_by_name():
    result = maihda.fit(maihda.example(800), outcome="blood_pressure", strata=["sex", "age_group"], draws=0)
    (simple,) = (line.get_ydata() for line in result.plot("means").axes[0].lines if line.get_label() == "Simple mean")
    assert sorted(simple) == pytest.approx(sorted(result.strata()["observed"]))


def test_all_methods_can_be_joined_by_a_conventional_one():
    methods = maihda.simulate("design.toml", ["all", "null_conventional"], 1, draws=0).methods
    assert {"simple", "ctree", "null_conventional"} <= set(methods)


def test_a_plan_does_not_stop_far_past_its_aim():
    dimensions = {"sex": 2, "race": [0.7, 0.2, 0.1], "age": 3}
    outcome = {"family": "binomial", "mean": 0.2, "interaction": 0.15}
    plan = maihda.plan(dimensions=dimensions, vpc=0.05, pcv=0.9, replicates=100, jobs=1, **outcome)
    assert 0.8 <= plan.estimate < 0.9 and plan.seed == 0


def test_a_plan_gives_the_range_of_unequal_targets(capsys):
    main(f"plan {POPULATION} --rows 1000 --stratum b=1 --replicates 100 --jobs 1".split())
    assert "about 50 to 117 people each" in " ".join(capsys.readouterr().out.split())


def test_accuracy_prints_the_closed_forms(capsys):
    main(["accuracy", "--vpc", "0.2", "--pcv", "0.5", "--n", "10"])
    simple = next(line for line in capsys.readouterr().out.splitlines() if "Simple" in line)
    assert [float(word) for word in simple.split()[-3:]] == pytest.approx([0.28, (0.2 / 0.28) ** 0.5, 0.08], abs=1e-3)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("simulate binery", "binary"),
        ("simulate binary --outcome rare", "--set"),
        ("simulate binary --set seed=1", "seed"),
        ("simulate binary --set rows=100 --rows 3000", "Remove one"),
        ("simulate design.toml --methods regression", "named interactions"),
        ("simulate binary --out r.npz", "only of a single analysis"),
        ("simulate binary --checkpoint r.json --out r.json", "same file"),
        ("simulate binary --rws 5", "maihda simulate --help"),
        ("simulate survey.csv", "outcome"),
        ("plan --dimensions a=0.5,0.6 b=2 --vpc 0.1 --pcv 0.5 --rows 100", "sum to 1.1"),
        ("plan --dimensions a=White:0.9,NA:0.1 b=2 --vpc 0.1 --pcv 0.5 --rows 100", "missing value"),
        ("simulate design.toml --set interactions=5", "`where`"),
        ("simulate design.toml --set family=binomial mean=1.2", "risk"),
        ("simulate design.toml --scheduler nowhere", "HOST:PORT"),
        ("plan --dimensions a=x:1,y b=2", "--dimensions cannot read"),
        ("plan --dimensions a=2 b=2 --vpc 5 --pcv 0.5 --rows 100", "`vpc`"),
    ],
)
def test_a_mistake_is_one_line(command, message, capsys):
    with pytest.raises(SystemExit) as stop:
        main(command.split())
    out, error = capsys.readouterr()
    assert (stop.value.code, out, error.count("\n")) == (2, "", 1)
    assert message in error
