"""How far does Laplace's approximation bias a binary panel's variances, and does the default correct it?

Prints a Markdown table of the null growth model's mean estimates at baseline, ± their Monte Carlo standard errors. Both
methods fit the same studies. Stratum effects are scaled to their exact covariance, which removes most of the noise.
"""

import argparse

import numpy as np
import polars as pl
from scipy import special

import maihda

SHAPE = (3, 4, 4)
STRATUM = np.diag([0.5, 0.2])  # intercept and slope, with time running from 0 to 1
PERSON = np.diag([3.0, 1.0])
TRUE_VPC = STRATUM[0, 0] / (STRATUM[0, 0] + PERSON[0, 0] + np.pi**2 / 3)
METHODS = {"Laplace": {"quadrature": 1}, "default": {}}


def simulate(people, occasions, rng):
    count = np.prod(SHAPE)
    noise = rng.standard_normal((count, 2))
    strata = np.linalg.qr(noise - noise.mean(axis=0)).Q @ np.sqrt(count * STRATUM)
    person, wave = np.indices((people, occasions)).reshape(2, -1)
    stratum, time = person % count, wave / (occasions - 1)
    curves = strata[stratum] + rng.multivariate_normal([-1, 0.3], PERSON, people)[person]
    outcome = rng.binomial(1, special.expit(curves[:, 0] + curves[:, 1] * time))
    dimensions = dict(zip("abc", np.unravel_index(stratum, SHAPE), strict=True))
    return pl.DataFrame({**dimensions, "id": person, "time": time, "y": outcome})


def estimates(table, keywords):
    result = maihda.fit(table, outcome="y", strata=list("abc"), person="id", time="time", draws=0, **keywords)
    variances = {(level, term): value for level, term, value in
                 result.variances().filter(model="null")["level", "term", "estimate"].rows()}  # fmt: skip
    blocks = [variances[key] for key in (("stratum", "intercept"), ("person", "intercept"), ("person", "time"))]
    return [result.vpc.estimate, *blocks, result.fits().filter(model="null")["converged"].item()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=12, help="studies for each number of occasions")
    parser.add_argument("--people", type=int, default=1920)
    parser.add_argument("--occasions", type=int, nargs="+", default=[3, 4, 6])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    print(f"{options.replicates} studies of {options.people:,} people in {np.prod(SHAPE)} strata.\n")
    print("| Occasions | Method | VPC | Stratum variance | Person variance | Person slope variance | Not converged |")
    print("|---" * 7 + "|")
    print(f"| | truth | {TRUE_VPC:.4f} | {STRATUM[0, 0]:.3f} | {PERSON[0, 0]:.2f} | {PERSON[1, 1]:.2f} | |")
    for occasions in options.occasions:
        rng = np.random.default_rng([options.seed, occasions])
        tables = [simulate(options.people, occasions, rng) for _ in range(options.replicates)]
        for method, keywords in METHODS.items():
            *columns, converged = np.transpose([estimates(table, keywords) for table in tables])
            cells = [
                f"{values.mean():.{digits}f} ± {values.std(ddof=1) / np.sqrt(values.size):.{digits}f}"
                for values, digits in zip(columns, (4, 3, 2, 2), strict=True)
            ]
            print(f"| {occasions} | {method} |", " | ".join(cells), f"| {np.sum(converged == 0)} |", flush=True)


if __name__ == "__main__":
    main()
