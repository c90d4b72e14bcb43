"""Are the draws of method="bayes" the true posterior? Compares the adjusted model with long runs of PyMC.

A gap is the difference in the 2.5%, 50% or 97.5% point of an SD, covariance, coefficient or stratum mean. It is given
in the two samplers' combined Monte Carlo errors, which allow for their effective sizes, and in posterior SDs. PyMC's
answers are kept in posterior.json; `--refit` makes them again, with posterior_pymc.py. The exit status is 1 if a gap is
too large for chance.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
import polars as pl
from arviz_stats.base import array_stats
from scipy import special

import maihda

ANSWERS = Path(__file__).with_suffix(".json")
POINTS = (0.025, 0.5, 0.975)
LARGEST_GAP = 4.5  # Monte Carlo errors; chance passes it about once in 200 runs of all the comparisons
SHAPE = {"a": 2, "b": 3, "c": 3}
GROWTH = {"person": "id", "time": "wave"}
INFORMED = {"a=a1": "normal(0.8, 0.2)", "b=b2": "normal(-0.5, 0.3)", "stratum": "lognormal(-0.7, 0.4)"}
CASES = {  # the number of people, and the keywords
    "gaussian": (250, {"family": "gaussian", "covariates": ["x"]}),
    "sparse_binary": (220, {"family": "binomial"}),
    "count": (250, {"family": "negative_binomial", "exposure": "years"}),
    "crossed_binary": (500, {"family": "binomial", "context": ["school"]}),
    "gaussian_growth": (90, {"family": "gaussian", **GROWTH}),
    "informed_binary": (300, {"family": "binomial", "covariates": ["x"], "priors": INFORMED}),
    "binary_growth": (120, {"family": "binomial", **GROWTH}),
}


def keywords(name):
    return {"outcome": "y", "strata": list(SHAPE), **CASES[name][1]}


def simulate(name):
    rng, (size, call) = np.random.default_rng(zlib.crc32(name.encode())), CASES[name]
    shape = tuple(SHAPE.values())
    codes = tuple(rng.choice(count, size, p=rng.dirichlet([8] * count)) for count in shape)
    eta = rng.normal(sum(np.ix_(*(rng.normal(0, 0.3, count) for count in shape))), 0.4)[codes]
    table = pl.DataFrame({key: [f"{key}{code}" for code in column] for key, column in zip(SHAPE, codes, strict=True)})
    if "covariates" in call:
        table = table.with_columns(x=rng.integers(20, 40, size))
        eta += 0.06 * (table["x"].to_numpy() - 30)
    if "context" in call:
        table = table.with_columns(school=rng.integers(40, size=size))
        eta += rng.normal(0, 0.7, 40)[table["school"].to_numpy()]
    if "time" in call:
        starts, slopes = rng.normal(eta, 0.8), rng.normal(rng.normal(0, 0.15, shape)[codes], 0.25)
        people, waves = np.nonzero(rng.random((size, 4)) < 0.85)
        table, eta = table[people].with_columns(id=people, wave=waves), starts[people] + waves * slopes[people]
    if call["family"] == "gaussian":
        return table.with_columns(y=rng.normal(20 + 4 * eta, 4).round(2))
    if call["family"] == "negative_binomial":
        years = rng.integers(1, 6, size)
        return table.with_columns(years=years, y=rng.negative_binomial(2, 2 / (2 + years * np.exp(eta - 0.7))))
    if name == "sparse_binary":
        eta = np.where(codes[2] == 2, -np.inf, eta - 2.6)  # one category has no events
    return table.with_columns(y=rng.binomial(1, special.expit(eta)))


def checksum(table):
    return zlib.crc32(table.write_csv().encode())


def refit(name, python):
    table = simulate(name)
    with tempfile.TemporaryDirectory() as folder:
        data, answer = Path(folder, "data.csv"), Path(folder, "answer.json")
        table.write_csv(data)
        script = Path(__file__).with_name("posterior_pymc.py")
        subprocess.run([python, script, data, json.dumps(keywords(name)), answer], check=True)
        fresh = {name: {"checksum": checksum(table), **json.loads(answer.read_text())}}
    answers = (json.loads(ANSWERS.read_text()) if ANSWERS.exists() else {}) | fresh
    ANSWERS.write_text(json.dumps(answers).replace("]}, ", "]},\n").replace("]}}}, ", "]}}},\n") + "\n")


def our_draws(name, seed):
    result = maihda.fit(simulate(name), **keywords(name), method="bayes", seed=seed)
    draws = result.draws()
    labels = (" ".join(row) for row in result.strata().select(*SHAPE).iter_rows())
    return draws | {f"mean({label})": draws["stratum_mean"][..., index] for index, label in enumerate(labels)}


def gaps(name, seeds):
    """A row for each point of each quantity. The seeds' default runs are pooled as further chains."""
    answer = json.loads(ANSWERS.read_text())[name]
    if answer["checksum"] != checksum(simulate(name)):
        raise RuntimeError(f"PyMC's answers for {name} are for other data. Make them again with --refit.")
    runs, rows = [our_draws(name, seed) for seed in seeds], []
    for quantity, theirs in answer["quantities"].items():
        draws = np.concatenate([run[quantity] for run in runs])
        for point, value, error in zip(POINTS, theirs["points"], theirs["errors"], strict=True):
            gap = np.quantile(draws, point) - value
            own_error = float(array_stats.mcse(draws, method="quantile", prob=point))
            rows.append((quantity, point, gap / np.hypot(error, own_error), gap / theirs["sd"][0]))
    return pl.DataFrame(rows, ["quantity", "point", "errors", "sds"], orient="row")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(CASES), help=f"of {', '.join(CASES)}")
    parser.add_argument("--seeds", type=int, default=10, help="how many default runs of maihda to pool")
    parser.add_argument("--refit", metavar="PYTHON", help="a Python that has pymc and nutpie")
    options = parser.parse_args()
    print("| Model | Points | Root mean square gap, errors | Largest, errors | Where | Largest, posterior SDs |")
    print("|---" * 6 + "|")
    largest = 0
    for name in options.names:
        if options.refit:
            refit(name, options.refit)
        found = gaps(name, range(options.seeds)).with_columns(pl.col("errors", "sds").abs()).sort("errors")
        quantity, point, errors, _ = found.row(-1)
        largest, typical = max(largest, errors), (found["errors"] ** 2).mean() ** 0.5
        cells = f"{typical:.2f} | {errors:.1f} | `{quantity}`, {point:.1%} | {found['sds'].max():.2f}"
        print(f"| `{name}` | {found.height} | {cells} |", flush=True)
    return int(largest > LARGEST_GAP)


if __name__ == "__main__":
    sys.exit(main())
