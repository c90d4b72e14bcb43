"""Analysis files, against the commands and the calls of `fit` that they stand for."""

import json
import os
import shlex
import shutil
import tomllib
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from builders import RELEASED

import maihda
from maihda.api.analysis_files import keys, running
from maihda.cli import main
from maihda.data.files import kinds, read

EXAMPLE = RELEASED / "format_1.toml"
STRATA = ["sex", "ethnicity", "age_group"]
TOP = f'data = "survey.csv"\ndraws = 100\nstrata = {json.dumps(STRATA)}\n'
ONE = TOP + 'outcome = "hypertension"\n'
TWO = ONE + '[[analysis]]\n[[analysis]]\nlabel = "Second"\n'


@pytest.fixture(autouse=True)
def survey(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random, table = np.random.default_rng(0), maihda.example(2000)
    table = table.with_columns(
        weight=random.uniform(1, 3, 2000),
        cluster=random.integers(0, 30, 2000),
        few=random.integers(1, 4, 2000),
        three=3,
    ).with_columns(zone=pl.col("cluster") // 3)
    table.write_csv("survey.csv")
    return table


def written(text, name="analysis.toml"):
    Path(name).write_text(text, encoding="utf-8")
    return name


def loaded(name="results.json"):
    return json.loads(Path(name).read_text(encoding="utf-8"))


def status(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(["run", *arguments])
    return stop.value.code


def test_the_simplest_file_gives_what_its_command_does(capsys):
    main(["run", "survey.csv", "--outcome", "hypertension", "--strata", *STRATA, "--out", "command.json"])
    summary = capsys.readouterr().out
    main(["run", written(ONE.replace("draws = 100\n", "")), "--out", "results.json"])
    assert capsys.readouterr().out == summary
    assert loaded() == loaded("command.json")


def test_format_1_still_runs_from_any_folder_and_gives_the_same_twice(tmp_path, monkeypatch):
    shutil.copy(EXAMPLE, "analysis.toml")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    results = maihda.run("../analysis.toml")
    monkeypatch.chdir(tmp_path)
    crossed = [
        f"{outcome}, {name}" for outcome in ("Hypertension", "Blood pressure") for name in ("core", "with income")
    ]
    assert list(results) == [*crossed, "Women", "By sex"] == [each["label"] for each in loaded()["analyses"]]

    shared = {"draws": 200, "seed": 3, "where": {"age": {"min": 25}}}
    first = maihda.fit("survey.csv", outcome="hypertension", strata=STRATA, reference={"sex": "Male"}, **shared)
    assert results[crossed[0]].coefficients().equals(first.coefficients())
    row = loaded()["overview"][0]
    # A few people lack an income, and would be given away by the difference between the two sets of strata.
    assert first.overview.people * 0.99 < row["n"] < first.overview.people
    assert (row["strata"], row["vpc"]) == (24, pytest.approx(first.vpc.estimate, abs=0.005))

    complete = pl.read_csv("survey.csv").drop_nulls(["blood_pressure", "ethnicity", "age_group", "sex"])
    women, by_sex = loaded()["analyses"][-2:]
    assert women["eligible_people"] == len(complete.filter(pl.col("age") >= 25, sex="Female"))
    assert by_sex["eligible_people"]["Female"] == len(complete.filter(sex="Female"))
    assert {"depth", "contrasts"} <= loaded("women.json").keys()
    assert "Health by social position" in Path("report.html").read_text(encoding="utf-8")

    main(["run", "analysis.toml", "--out", "again.json"])
    assert Path("again.json").read_bytes() == Path("results.json").read_bytes()


BASE = "survey.csv --strata sex ethnicity --draws 60"
COMMANDS = [
    "survey.csv --outcome blood_pressure --strata sex age bmi --bins age=40,60 bmi=3groups --method ml --transform log "
    "--reference sex=Male --covariates few --categorical few --effects sex age bmi sex:age --level 0.9 --seed 4 "
    "--missing blood_pressure=-9,120 --min-cell 0 --draws 60 --where 'age>=20' 'ethnicity!=Asian' --encoding cp1252 "
    "--decimal . --recode 'sex:Female=\"Wömen\"' --with depth --versus sex=Male --group sex=Wömen",
    f"{BASE} --outcome visits --event 0 1 --link probit --quadrature 3 --intervals conventional --frequency few "
    "--missing -9 --methods simple regression forest --interactions sex:ethnicity --folds 2 --permutations 2",
    f"{BASE} --outcome few --trials three --figures strata 1 --width 170",
    f"{BASE} --outcome few --order 3 2 1",
    f"{BASE} --outcome visits --family negative_binomial --exposure weight --by age_group --labels age_group=Age",
    f"{BASE} --outcome bmi --weights weight --weight-scaling size --psu cluster --design-strata zone "
    "--labels weight=Weight 'bmi=Body mass' --missing weight=-9",
    f"{BASE} --outcome blood_pressure --context zone/cluster --slopes bmi --confirm crossed "
    "--missing blood_pressure=..90 'blood_pressure!=120' bmi=",
    f"{BASE} --outcome bmi --method bayes --priors 'stratum~half_normal(0.5)'",
    f"{BASE} --outcome bmi --method bayes --priors earlier.json",
    "copies.xlsx --sheet Data --strata sex ethnicity --draws 60 --outcome bmi --imputation copy",
    "panel.csv --outcome wellbeing --strata sex income --person person --time date --degree 2 --no-stratum-slope "
    "--reference-time 2020-01-01 --date-format %Y-%m-%d --draws 60",
]


def test_the_round_trips_cover_every_flag():
    flags = {word.removeprefix("--").removeprefix("no-") for command in COMMANDS for word in shlex.split(command)}
    assert {key.replace("_", "-") for key in keys.KEYS} - flags == {"include"}  # --with


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_writes_a_file_that_repeats_it(command, survey):
    if "earlier" in command:
        maihda.fit("survey.csv", outcome="bmi", strata=["sex", "ethnicity"], draws=60).save("earlier.json")
    if "copies" in command:
        copies = [survey.head(400).with_columns(pl.col("bmi") + copy / 10, copy=copy) for copy in (1, 2)]
        pl.concat(copies).write_excel("copies.xlsx", "Data")
    if "panel" in command:
        maihda.example(300, kind="panel").write_csv("panel.csv")
    Path("kept").mkdir()
    main(["run", *shlex.split(command), "--out", "results.json", "--out", "kept/analysis.toml"])
    Path("results.json").rename("first.json")
    record = tomllib.loads(Path("kept/analysis.toml").read_text(encoding="utf-8"))
    assert (record["format"], record["data"]) == (1, f"../{command.split()[0]}")
    main(["run", "kept/analysis.toml"])
    assert loaded() == loaded("first.json")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (TWO + 'outcome = "bmii"', ["analysis 2 (Second), key `outcome`", "'bmi'"]),
        (TWO + "where = { agee = 3 }", ["analysis 2", "key `where`", "'age'"]),
        (TWO + 'by = "incom"', ["analysis 2", "key `by`", "'income'"]),
        (TWO + 'context = "zone/clustr"', ["analysis 2", "key `context`", "'cluster'"]),
        (TWO + 'data = "absent.csv"', ["analysis 2", "key `data`", "absent.csv"]),
        (TWO + 'covariate = "bmi"', ["analysis 2", "'covariates'"]),
        (TWO + "level = 95", ["analysis 2", "`level`"]),
        (TWO + 'include = ["dept"]', ["analysis 2", "'depth'"]),
        (TWO + "include = { depth = { folds = 3 } }", ["analysis 2", "`include.depth`"]),
        (TWO + "folds = 4\ninclude.cross_validate.folds = 3", ["analysis 2", "`folds`"]),
        (TWO + 'title = "x"', ["analysis 2", "top of the file"]),
        (TWO + 'reference = { income = "Low" }', ["analysis 2", "`reference`", "'income'"]),
        (TWO + 'out = "absent/own.html"', ["analysis 2", "key `out`"]),
        (TWO + 'out = "own.html"\noutcome = ["bmi", "age"]', ["analysis 2", "one `out`"]),
        (TWO + 'out = "report.html"', ["named twice"]),
        (TWO + 'out = "survey.csv"', ["the data file"]),
        (TWO + 'out = "analysis.toml"', ["the analysis file"]),
        (TWO + 'method = "bayes"\npriors = "absent.json"', ["analysis 2", "absent.json"]),
        ('labels = { sx = "Sex" }\n' + TWO, ["`labels`", "'sx'"]),
        ("format = 2\nnovelty = 1\n" + ONE, ["`format` is 2", "--upgrade"]),
        (ONE + "[analysis]", ["[[analysis]]"]),
        (ONE + "seed = ", ["not valid TOML"]),
        (TOP, ["`outcome` is required"]),
    ],
)
def test_a_mistake_is_placed_before_anything_is_fitted(text, words, capsys, monkeypatch):
    fitted = []
    monkeypatch.setattr(running, "analyse", lambda *arguments: fitted.append(arguments))
    assert status(written(text), "--out", "report.html") == 2
    error = capsys.readouterr().err
    assert all(word in error for word in ("analysis.toml", *words)), error
    assert not fitted
    assert not Path("report.html").exists()


@pytest.mark.parametrize("value", ["1.5", "true", '""', "[[1]]", "[{ a = 1 }]", "{ sex = { a = [[]] } }", "2020-01-01"])
def test_no_value_of_any_key_gives_a_traceback(value, monkeypatch):
    def stop(*_):
        raise maihda.MaihdaError("checked")

    monkeypatch.setattr(running, "load", stop)
    for key in (*keys.SHARED, *keys.OF_FILE):
        lines = [line for line in ONE.splitlines() if not line.startswith(f"{key} =")]
        with pytest.raises(maihda.MaihdaError):
            maihda.run(written("\n".join([*lines, f"{key} = {value}"])))


@pytest.mark.parametrize("flags", ["--seed 0", "--strata a b", "--with depth", "--by sex", "--out other.toml"])
def test_other_flags_are_refused_even_at_their_defaults(flags, capsys):
    assert status(written(ONE), *flags.split()) == 2
    assert flags.split()[0] in capsys.readouterr().err


def test_a_failed_analysis_leaves_the_others_whole(capsys):
    assert status(written(TWO + 'outcome = "three"\nout = "own.html"'), "--out", "results.json") == 1
    reason = loaded()["overview"][1]["status"]
    assert "'three'" in reason
    assert reason in " ".join(capsys.readouterr().out.split())
    assert loaded()["overview"][1]["vpc"] is None
    assert not Path("own.html").exists()
    maihda.run(written(ONE), out="alone.json")
    (part,) = loaded()["analyses"]
    assert part == loaded("alone.json") | {"label": "hypertension by sex × ethnicity × age_group"}


def test_a_file_is_read_once(monkeypatch):
    reads, reader = [], read.READERS[kinds.TEXT]
    monkeypatch.setitem(read.READERS, kinds.TEXT, lambda *given: reads.append(given) or reader(*given))
    text = (
        'data = "survey.csv"\ndraws = 0\noutcome = ["bmi", "age"]\nstrata = [["sex", "income"], ["sex", "ethnicity"]]'
    )
    assert (len(maihda.run(written(text))), len(reads)) == (4, 1)


def test_a_long_file_read_for_several_gives_each_its_own_numbers():
    maihda.example(150_000).write_csv("survey.csv")
    results = maihda.run(written(TOP + 'outcome = ["hypertension", "visits"]'))
    for result in results.values():
        alone = maihda.fit("survey.csv", outcome=result.spec.outcome, strata=STRATA, draws=100)
        assert result.sample().equals(alone.sample())
        assert tuple(result.vpc) == pytest.approx(tuple(alone.vpc), rel=1e-6)


def test_a_byte_order_mark_and_windows_line_endings_change_nothing():
    text = TWO + 'labels = { sex = "Género" }\n'
    maihda.run(written(text), "plain.json")
    Path("analysis.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    maihda.run("analysis.toml", "results.json")
    assert loaded() == loaded("plain.json")
    assert loaded()["analyses"][1]["overview"]["labels"] == {"sex": "Género"}


def test_small_cells_are_hidden_in_each_part_and_a_small_group_in_the_overview(survey):
    survey.with_columns(
        site=pl.when(pl.int_range(2000) < 100).then(pl.lit("small")).otherwise(pl.lit("large"))
    ).write_csv("survey.csv")
    text = TOP.replace("draws", "min_cell = 110\ndraws") + 'outcome = "bmi"\n[[analysis]]\n[[analysis]]\nby = "site"'
    results = maihda.run(written(text), "results.json")
    large = (next(iter(results.values())).strata()["n"] >= 110).sum()
    rows = loaded()["analyses"][0]["strata"]
    hidden = [row for row in rows if row["suppressed"]]
    assert len(rows) > len(rows) - len(hidden) == large
    assert all(row["n"] is None and row["estimate"] is None for row in hidden)
    (row,) = [row for row in loaded()["overview"] if row["group"] == "small"]
    assert (row["n"], row["vpc"]) == (None, None)


def test_inputs_are_not_overwritten_under_other_names(capsys):
    results = maihda.run(written(TWO))
    os.link("analysis.toml", "link.json")
    with pytest.raises(maihda.MaihdaError, match="the analysis file"):
        results.save("link.json")
    os.link("survey.csv", "link.toml")
    assert status("survey.csv", "--outcome", "bmi", "--strata", *STRATA, "--out", "link.toml") == 2
    assert "reads that file" in capsys.readouterr().err
