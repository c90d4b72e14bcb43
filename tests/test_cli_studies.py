"""The commands that simulate and plan, and their reports."""

import json
import re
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
    assert {row[name] for row in hidden for name in ("n", "truth", "estimate")} == {None}


def test_plan_reads_each_form_of_shares(capsys):
    main(f"plan {POPULATION} --rows 1000 --replicates 100 --jobs 1".split())
    text = " ".join(capsys.readouterr().out.split())
    assert "1,000 people in 12 strata" in text
    assert "6 strata, such as a = x, b = 1, c = 1, with about 50 people each" in text


def test_the_manual_runs():
    page = (Path(__file__).parents[1] / "docs" / "comparing.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert {"methods.html", "tree.pdf", "simulation.json"} <= {path.name for path in Path().iterdir()}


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
        ("simulate binary --out r.npz", ".html or .json"),
        ("simulate binary --checkpoint r.json --out r.json", "same file"),
        ("simulate binary --rws 5", "maihda simulate --help"),
        ("simulate survey.csv", "outcome"),
        ("plan --dimensions a=0.5,0.6 b=2 --vpc 0.1 --pcv 0.5 --rows 100", "sum to 1.1"),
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
