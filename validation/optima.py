"""Do slope and growth fits reach the optimum? Compares both models with the better of lme4 and glmmTMB.

The data sets are small and have few strata, so that fits on the boundary are common. R's log-likelihoods are kept in
optima.json; `--refit` makes them again, with optima.R. The exit status is 1 if any of ours is more than 0.01 below.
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
from scipy import special

import maihda

ANSWERS = Path(__file__).with_suffix(".json")
SEEDS = range(200)
TOLERANCE = 0.01
SHAPES = ((2, 3), (2, 2, 2), (3, 3), (2, 2, 3), (2, 2, 3))
CLOCKS = {"wave": (0, 1), "year": (2004, 2), "day": (14_000, 365)}  # the first occasion, and the step
SLOPE_SDS = (0, 0, 0.05, 0.15, 0.4, 1)


def random_curves(rng, count, columns, intercept_sd):
    """Intercepts and slopes, with any correlation up to a perfect one."""
    correlation = rng.choice([-1, -0.6, 0, 0.6, 1])
    normal = rng.standard_normal((count, 1 + columns))
    slopes = correlation * normal[:, :1] + np.sqrt(1 - correlation**2) * normal[:, 1:]
    return np.column_stack([intercept_sd * normal[:, 0], rng.choice(SLOPE_SDS, columns) * slopes])


def growth_rows(rng, seed, members, family):
    """Each row's member, the table's columns, the standardised columns with slopes, and the keywords."""
    name = list(CLOCKS)[seed % 3]
    degree = 2 if family == "gaussian" and rng.random() < 0.15 else 1
    occasions = rng.integers(3, 6) + degree
    person, wave = np.nonzero(rng.random((members, occasions)) < rng.choice([0.7, 0.85, 1]))
    if name != "wave" and rng.random() < 0.6:
        wave = wave + rng.uniform(-0.4, 0.4, wave.size)
    start, step = CLOCKS[name]
    columns = {"id": person, name: np.round(start + step * wave, 2 if name == "year" else 0)}
    powers = (2 * wave[:, None] / occasions) ** np.arange(1, degree + 1) / np.arange(1, degree + 1) ** 2
    return person, columns, powers, {"person": "id", "time": name, "degree": degree}


def slope_rows(rng, members):
    kind = rng.choice(["number", "number", "two groups", "three groups"])
    if kind == "number":
        standard = rng.standard_normal((members, 1))
        centre, spread = rng.choice([(0, 1), (27, 5), (40_000, 12_000)])
        values = np.round(centre + spread * standard[:, 0], 2)
    else:
        count = 2 if kind == "two groups" else 3
        codes = rng.integers(count, size=members)
        standard, values = np.eye(count)[codes, 1:], np.array(["p", "q", "r"])[codes]
    return np.arange(members), {"x": values}, standard, {"slopes": ["x"]}


def simulate(seed):
    """A table, and the keywords of maihda.fit."""
    rng = np.random.default_rng(seed)
    family = {7: "binomial", 15: "poisson"}.get(seed % 16, "gaussian")
    is_growth = seed % 5 < 3
    shape = SHAPES[rng.integers(len(SHAPES) if family == "gaussian" else 2)]
    strata = int(np.prod(shape))
    least, average = (3, 7 if family == "gaussian" else 12) if is_growth else (14, 36)
    stratum = np.repeat(
        np.arange(strata), least + rng.multinomial((average - least) * strata, rng.dirichlet([3] * strata))
    )
    member, columns, varying, keywords = (
        growth_rows(rng, seed, stratum.size, family) if is_growth else slope_rows(rng, stratum.size)
    )
    codes = np.unravel_index(stratum, shape)
    width = varying.shape[1]
    curves = random_curves(rng, strata, width, rng.choice([0, 0.2, 0.5, 1]))[stratum]
    for count, code in zip(shape, codes, strict=True):
        curves += 0.4 * random_curves(rng, count, width, 0.7)[code]
    if is_growth:
        curves += random_curves(rng, stratum.size, width, rng.choice([0.3, 0.8]))
    eta = curves[member, 0] + np.vecdot(curves[member, 1:] + 0.1, varying)
    match family:
        case "gaussian":
            outcome = np.round(50 + 10 * rng.normal(eta), 2)
        case "binomial":
            outcome = rng.binomial(1, special.expit(0.7 * eta))
        case "poisson":
            outcome = rng.poisson(np.exp(0.5 + 0.5 * eta))
    dimensions = {name: np.char.add(name, code[member].astype(str)) for name, code in zip("abc", codes, strict=False)}
    call = {"outcome": "y", "strata": list(dimensions), "family": family, **keywords}
    if family != "gaussian":
        call["quadrature"] = 1
    return pl.DataFrame({**dimensions, **columns, "y": outcome}), call


def checksum(table):
    return zlib.crc32((100 * table["y"].to_numpy()).round().astype("<i8").tobytes())


def refit_in_r(rscript):
    with tempfile.TemporaryDirectory() as folder:
        cases = {}
        for seed in SEEDS:
            table, call = simulate(seed)
            table.write_csv(Path(folder, f"{seed}.csv"))
            cases[seed] = {"call": call, "checksum": checksum(table)}
        Path(folder, "cases.json").write_text(json.dumps(cases), encoding="utf-8")
        subprocess.run([rscript, ANSWERS.with_suffix(".R"), folder, ANSWERS], check=True)


def margins(seed, answer):
    """By model, how far our log-likelihood lies above the better of R's, and our row of `fits()`."""
    table, call = simulate(seed)
    if checksum(table) != answer["checksum"]:
        raise ValueError("these are not the data that R fitted; run with --refit")
    return [
        fit | {"margin": fit["log_likelihood"] - max(filter(None, answer[fit["model"]].values()))}
        for fit in maihda.fit(table, **call, draws=0).fits().to_dicts()
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=SEEDS)
    parser.add_argument("--refit", action="store_true", help="fit every data set in R first")
    parser.add_argument("--rscript", default="Rscript", help="the Rscript of an R with lme4, glmmTMB and jsonlite")
    options = parser.parse_args()
    if options.refit:
        refit_in_r(options.rscript)
    answers = json.loads(ANSWERS.read_text(encoding="utf-8"))

    fits, problems = [], []
    for seed in options.seeds:
        answer = answers[str(seed)]
        try:
            pair = margins(seed, answer)
        except Exception as error:  # shown, so that one failure does not cost the whole run
            problems.append(f"Seed {seed}: {type(error).__name__}: {error}")
            continue
        for fit in pair:
            theirs = answer[fit["model"]]
            best = max(fit["log_likelihood"], *filter(None, theirs.values()))
            fits.append(fit | {name: value is None or value < best - TOLERANCE for name, value in theirs.items()})
            if not (fit["margin"] >= -TOLERANCE and fit["converged"]):
                state = "converged" if fit["converged"] else "not converged"
                problems.append(f"Seed {seed}, {fit['model']}: {fit['margin']:+.3f}, {state}; {simulate(seed)[1]}")
    print(*problems, sep="\n")
    if fits:
        table = pl.DataFrame(fits, infer_schema_length=None)
        margin = table["margin"]
        short = {"maihda": margin < -TOLERANCE, "lme4": table["lme4"], "glmmTMB": table["glmmTMB"]}
        print(f"{table.height} fits, {table['singular'].sum()} on the boundary.")
        print(f"Our margin over the better of R's runs from {margin.min():+.4f} to {margin.max():+.4f}.")
        print(f"Failed, or more than {TOLERANCE} below the best of the three:")
        print(", ".join(f"{name} {flags.sum()}" for name, flags in short.items()))
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
