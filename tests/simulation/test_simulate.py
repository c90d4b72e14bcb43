from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import pytest
from scipy import special

import maihda
from maihda import MaihdaError
from maihda.simulation.described import Described
from maihda.simulation.papers import DESIGNS

DIMENSIONS = {"sex": {"Female": 0.5, "Male": 0.5}, "race": [0.5, 0.3, 0.2], "age": 4}
DESIGN = {"dimensions": DIMENSIONS, "vpc": 0.2, "pcv": 0.7, "rows": 1200, "mean": 50, "sd": 10}
BINARY = {"dimensions": DIMENSIONS, "vpc": 0.1, "pcv": 0.7, "rows": 3000, "family": "binomial", "mean": 0.2}
WHERE = {"sex": "Female", "race": 3}


def measured(simulation, method):
    return {row[1]: row[2:] for row in simulation.summary().filter(method=method).rows()}


@dataclass(frozen=True)
class Altered:
    """A user's own design object."""

    share_constant: float = 0.0

    def simulate(self, rng):
        study = Described(**DESIGN).simulate(rng)
        table = study.table.with_columns(outcome=1.0) if rng.random() < self.share_constant else study.table
        return replace(study, table=table, truth=study.truth.sample(fraction=1, shuffle=True, seed=rng.integers(99)))


def test_simple_means_behave_as_theory_says():
    simulation = maihda.simulate(DESIGN, "simple", 200, draws=100)
    strata = simulation.strata().filter(measure="mse")
    shares = np.kron([0.5, 0.5], np.kron([0.5, 0.3, 0.2], [0.25] * 4))
    assert strata["n"].to_numpy() == pytest.approx(1200 * shares, rel=0.05)
    variance = 80 / (1200 * shares - 1)  # E(1/n) for a binomial n, very nearly
    assert np.abs((strata["estimate"] - variance) / strata["mc_error"]).to_numpy().max() < 4
    absolute = np.sqrt(2 * variance / np.pi).mean()
    expected = {"bias": 0, "variance": variance.mean(), "mse": variance.mean(), "coverage": 0.95}
    expected |= {"absolute_error": absolute, "relative_error": absolute / 50}
    summary = measured(simulation, "simple")
    for name, value in expected.items():
        assert summary[name][0] == pytest.approx(value, abs=3.5 * summary[name][1]), name
    assert summary["bias"][1] == pytest.approx(np.sqrt(variance.mean() / 24 / 200), rel=0.15)
    assert summary["convergence"] == (1, 0)


@pytest.mark.parametrize("settings", [DESIGN, BINARY])
def test_a_described_population_has_the_mean_vpc_and_pcv_that_were_asked_for(settings):
    design, rng = Described(**settings), np.random.default_rng(0)
    truths = np.array([design.simulate(rng).truth["truth"] for _ in range(600)])
    assert truths @ design.shares == pytest.approx(settings["mean"])
    eta, main = special.logit(truths) if design.is_binary else truths, design.labels.to_dummies().to_numpy()
    between, left = eta.var(axis=1, ddof=1).mean(), ((eta - eta @ main @ np.linalg.pinv(main)) ** 2).sum(1).mean() / 17
    assert between / (between + np.pi**2 / 3 if design.is_binary else 100) == pytest.approx(settings["vpc"], rel=0.03)
    assert 1 - left / between == pytest.approx(0.7, abs=0.015)


def test_a_named_interaction_has_its_size_and_is_found():
    named = DESIGN | {"vpc": 0, "interactions": [{"where": WHERE | {"age": 2}, "size": 20}]}
    truth = Described(**named).simulate(np.random.default_rng(0)).truth
    assert truth.filter("interacts").select("sex", "race", "age").rows() == [("Female", "3", "2")]
    assert (truth.filter("interacts")["truth"][0] - truth.filter(~pl.col("interacts"))["truth"]).to_numpy() == (
        pytest.approx(20)
    )
    summary = measured(maihda.simulate(named, "adjusted", 10, draws=300), "adjusted")
    assert summary["power"][0] == 1 and summary["false_flags"][0] < 0.2


def test_conventional_intervals_have_the_same_points_and_cover_less():
    simulation = maihda.simulate(DESIGN, ["adjusted", "adjusted_conventional", "null_conventional"], 25, pcv=1)
    ours, theirs = (measured(simulation, method) for method in simulation.methods[:2])
    assert ours["mse"] == pytest.approx(theirs["mse"])
    assert theirs["coverage"][0] < 0.7 and ours["coverage"][0] > 0.93
    assert ours["false_flags"][0] < 0.01 and ours["power"] == (None, None)
    assert "false_flags" not in measured(simulation, "null_conventional")


def test_without_draws_there_are_the_same_points_and_no_intervals():
    quick, full = (measured(maihda.simulate(BINARY, "adjusted", 4, draws=draws), "adjusted") for draws in (0, 200))
    assert set(full) - set(quick) == {"coverage", "half_width", "false_flags", "power"}
    assert quick["mse"] == pytest.approx(full["mse"])


def test_trees_report_their_splits_and_all_means_all_that_apply():
    named = {"vpc": 0, "interactions": [{"where": WHERE, "size": 15}]}
    simulation = maihda.simulate(DESIGN | named, ["ctree", "regression"], 10, draws=0)
    shares = dict(simulation.splits().select("variable", "share").rows())
    assert shares["sex"] == shares["race"] == 1 and shares["age"] < 0.5
    methods = maihda.simulate(DESIGN, "all", 1, draws=0).methods
    assert "ctree" in methods and not {"chaid", "regression"} & set(methods)


def test_truth_is_matched_by_label_and_failed_replicates_are_counted():
    def errors(simulation):
        return simulation.replicates()["mse"].to_numpy()

    plain, failing = (maihda.simulate(design, "simple", 20, draws=0) for design in (DESIGN, Altered(0.4)))
    (_, reason, count), fine = failing.failures().row(0), np.isfinite(errors(failing))
    assert "'outcome'" in reason and 0 < count == (~fine).sum() == failing.replicates()["status"].count()
    assert errors(failing)[fine] == pytest.approx(errors(plain)[fine])
    assert measured(failing, "simple")["convergence"][0] == pytest.approx(1 - count / 20)
    with pytest.raises(MaihdaError, match="Every replicate failed"):
        maihda.simulate(Altered(), "simple", 3, share_constant=1)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "ordinal"])
def test_a_design_drawn_from_a_fit_is_recovered_by_a_large_sample(family):
    rng, n = np.random.default_rng(1), 1500
    a, b, site, x = rng.integers(4, size=n), rng.integers(3, size=n), rng.integers(30, size=n), rng.integers(9, size=n)
    eta = 0.3 * a - 0.4 * b + rng.normal(0, 0.5, (4, 3))[a, b] + rng.normal(0, 0.2, 30)[site] + 0.1 * x
    latent, time = eta + rng.logistic(size=n), rng.integers(1, 4, size=n)
    y, keywords = {
        "gaussian": (latent, {"context": "site"}),
        "binomial": (latent > 0.5, {}),
        "poisson": (rng.poisson(time * np.exp(eta)), {"exposure": "time"}),
        "ordinal": (np.digitize(latent, [-0.5, 1, 2]) * 2 + 1, {}),
    }[family]
    table = pl.DataFrame({"n": a, "b": b, "site": site, "x": x, "time": time, "y": y})
    result = maihda.fit(table, outcome="y", strata=["n", "b"], covariates="x", family=family, draws=0, **keywords)
    own, large = (maihda.simulate(result, "adjusted", 6, draws=0, rows=rows) for rows in (None, 60_000))
    assert own.dimensions == ("n_dimension", "b")
    assert own.strata().filter(measure="mse")["n"].to_list() == result.strata()["n"].to_list()
    small_error, large_error = (measured(each, "adjusted")["absolute_error"][0] for each in (own, large))
    assert large_error < small_error / 3
    assert own.strata()["truth"].mean() == pytest.approx(result.strata()["estimate"].mean(), rel=0.25)


@pytest.mark.parametrize("name", DESIGNS)
def test_every_published_design_runs_by_name(name):
    simulation = maihda.simulate(name, replicates=2, draws=0, rows=4000)
    assert simulation.failures().is_empty()
    assert simulation.strata().filter(method="simple", measure="bias")["n"].sum() == pytest.approx(4000, rel=0.05)


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_a_toml_file_gives_the_numbers_of_a_dict(tmp_path, start, newline):
    path = tmp_path / "design.toml"
    text = "vpc = 0.2\npcv = 0.7\nrows = 9\nmean = 50\nsd = 10\n[dimensions]\nsex = {Female = 0.5, Male = 0.5}\n"
    path.write_text(start + text + "race = [0.5, 0.3, 0.2]\nage = 4\n", "utf-8", newline=newline)
    from_file, from_dict = (maihda.simulate(each, replicates=2, draws=0, rows=1200) for each in (str(path), DESIGN))
    assert from_file.summary().equals(from_dict.summary())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"dimensions": DIMENSIONS | {"race": [0.5, 0.3, 0.3]}}, "shares of 'race' sum to 1.1"),
        ({"dimensions": DIMENSIONS | {"race": [1.2, -0.2]}}, "share of 2 in 'race'"),
        ({"dimensions": DIMENSIONS | {"race": ["White", "Black"]}}, "'race' must be a fraction"),
        ({"dimensions": {"sex": 2}}, "two or more dimensions"),
        ({"vpc": 5}, "`vpc`"),
        ({"vpc": float("nan")}, "`vpc`"),
        ({"pcv": 90}, "`pcv`"),
        ({"mean": 20}, "`mean`, its risk"),
        ({"sd": 1}, "Remove `sd`"),
        ({"interactions": [{"where": WHERE, "size": 0.9}]}, "risk from 0.2 to 1.1"),
        ({"interactions": [{"where": {"sex": "Femal", "age": 1}, "size": 0.1}]}, "Did you mean 'Female'"),
        ({"interactions": [("sex", "race")]}, "`where`"),
        ({"rows": 0}, "`rows`"),
        ({"row": 10}, "Did you mean 'rows'"),
        ({"replicates": 0}, "`replicates`"),
        ({"draws": -1}, "`draws`"),
        ({"methods": "ajusted"}, "Did you mean 'adjusted'"),
        ({"methods": "chaid", "family": "gaussian"}, "binary outcomes"),
        ({"design": "binery"}, "Did you mean 'binary'"),
        ({"design": "absent.toml"}, "Cannot read"),
        ({"design": {"dimensions": DIMENSIONS}}, "needs `vpc`"),
    ],
)
def test_bad_input_is_refused_by_name(change, message):
    with pytest.raises(MaihdaError, match=message):
        maihda.simulate(**{"design": BINARY} | change)
