"""Coverage of population stratum means in weighted, clustered and imputed samples. Prints a Markdown table.

The exit status is 1 if coverage is under 93%, or over 5% of studies without interactions flag one.
"""

import argparse
import itertools
import sys

import numpy as np
import polars as pl
from scipy import special

import maihda
from maihda.runner import Failure, replicate

DIMENSIONS = {"sex": [0.5, 0.5], "race": [0.55, 0.2, 0.15, 0.1], "age": [0.4, 0.35, 0.25], "income": [0.7, 0.3]}
CODES = np.array(list(itertools.product(*(range(len(shares)) for shares in DIMENSIONS.values()))))
SHARES = np.prod([np.array(shares)[codes] for shares, codes in zip(DIMENSIONS.values(), CODES.T, strict=True)], axis=0)
CLUSTER_SD, BY_DIMENSION_SD = 0.25, 0.15
NODES, MASSES = np.polynomial.hermite_e.hermegauss(40)


def effects(rng, sd):
    """One for each category of each dimension, summed for each stratum."""
    return sum(rng.normal(0, sd, codes.max() + 1)[codes] for codes in CODES.T)


def population_mean(eta, sd, family):
    if family == "gaussian":
        return eta
    inverse = special.expit if family in ("binomial", "ordinal") else np.exp
    cuts = (0, 1) if family == "ordinal" else (0,)
    return sum(inverse(eta[:, None] - cut + sd * NODES) @ MASSES / MASSES.sum() for cut in cuts)


def outcome(rng, eta, family):
    """The outcome, and the standardised part of it that selection depends on."""
    if family == "gaussian":
        noise = rng.standard_normal(eta.shape)
        return eta + noise, noise
    if family == "poisson":
        y = rng.poisson(np.exp(eta))
        return y, np.clip(y - 1, -1, 2)
    latent = eta + rng.logistic(size=eta.shape)
    y = (latent > 0).astype(int) + (family == "ordinal") * (latent > 1)
    return y, 2.0 * (y > 0) - 1


def frame(stratum, **columns):
    return pl.DataFrame(dict(zip(DIMENSIONS, CODES[stratum].T, strict=True)) | columns)


def two_stage(rng, means, family, design_strata=15, psus=2, people=250, clustered=True):
    """Clusters differ in who lives there. Minorities, low outcomes and low clusters are the likeliest to be drawn."""
    parts, spread = [], float(clustered)
    for region, psu in itertools.product(range(design_strata), range(psus)):
        level = rng.normal(-0.3 * CLUSTER_SD * spread, CLUSTER_SD * spread)  # drawn in proportion to exp(-0.3 z)
        shares = SHARES * np.exp(effects(rng, 0.4 * spread))
        stratum = rng.choice(len(CODES), rng.poisson(4 * people * shares.sum()), p=shares / shares.sum())
        y, telling = outcome(rng, (means + level + effects(rng, BY_DIMENSION_SD * spread))[stratum], family)
        chance = np.minimum(
            0.14 * np.exp(-0.4 * telling + rng.normal(0, 0.3, len(y))) * (1 + (CODES[stratum, 1] > 0)), 1
        )
        weight = np.exp(0.3 * level / CLUSTER_SD) / chance
        parts.append(frame(stratum, y=y, weight=weight, region=region, psu=psu).filter(rng.random(len(y)) < chance))
    sd = spread * np.sqrt(CLUSTER_SD**2 + len(DIMENSIONS) * BY_DIMENSION_SD**2)
    design = {"psu": "psu", "design_strata": "region"} if clustered else {}
    return pl.concat(parts), {"weights": "weight", **design}, population_mean(means, sd, family)


def panel(rng, means, family, people=6000, waves=4):
    """People with low levels and falling slopes are the likeliest to be drawn. The truth is at the first wave."""
    stratum = rng.choice(len(CODES), people, p=SHARES)
    level, slope = rng.standard_normal((2, people))
    chance = np.minimum(0.25 * np.exp(-0.5 * level - 0.2 * slope) * (1 + (CODES[stratum, 1] > 0)), 1)
    person = np.repeat(np.flatnonzero(rng.random(people) < chance), waves)
    wave = np.arange(len(person)) % waves
    rates = (0.1 + effects(rng, 0.03))[stratum] + 0.2 * slope
    y, _ = outcome(rng, (means[stratum] + level)[person] + rates[person] * wave, family)
    table = frame(stratum[person], y=y, weight=1 / chance[person], person=person, wave=wave)
    return table, {"weights": "weight", "person": "person", "time": "wave"}, population_mean(means, 1.0, family)


def imputed(rng, means, family, people=4000, copies=5):
    """30% of outcomes are missing, given the dimensions and a covariate; a Gibbs sampler of the true model imputes."""
    stratum, x = rng.choice(len(CODES), people, p=SHARES), rng.standard_normal(people)
    y = means[stratum] + 0.5 * (x - x.mean()) + rng.standard_normal(people)
    seen = rng.random(people) > special.expit(-1.35 + 0.8 * x + 0.6 * CODES[stratum, 0])
    dummies = [CODES[stratum, d] == code for d in range(len(DIMENSIONS)) for code in range(1, CODES[:, d].max() + 1)]
    fixed = np.column_stack([np.ones(people), x, *dummies])
    columns, count, parts = np.hstack([fixed, np.eye(len(CODES))[stratum]]), len(CODES), []
    gram, products, between, within = columns[seen].T @ columns[seen], y[seen] @ columns[seen], 0.05, 1.0
    grid = np.linspace(0.002, 1, 500)  # a flat prior on the strata's SD
    for step in range(100 + 40 * copies):
        root = np.linalg.cholesky(gram / within + np.diag([0] * fixed.shape[1] + [1 / between] * count))
        beta = np.linalg.solve(root.T, np.linalg.solve(root, products / within) + rng.standard_normal(len(gram)))
        within = (y[seen] @ y[seen] - 2 * beta @ products + beta @ gram @ beta) / rng.chisquare(seen.sum())
        logs = -count * np.log(grid) - beta[-count:] @ beta[-count:] / (2 * grid**2)
        between = rng.choice(grid, p=special.softmax(logs)) ** 2
        if step >= 100 and step % 40 == 0:
            filled = np.where(seen, y, rng.normal(columns @ beta, np.sqrt(within)))
            parts.append(frame(stratum, y=filled, x=x, copy=len(parts) + 1))
    return pl.concat(parts), {"imputation": "copy", "covariates": "x"}, means


DESIGNS = {
    "two-stage, 30 PSUs": (two_stage, {}, ("gaussian", "binomial", "poisson", "ordinal")),
    "two-stage, 120 PSUs": (two_stage, {"design_strata": 20, "psus": 6, "people": 60}, ("gaussian", "binomial")),
    "weights alone": (two_stage, {"clustered": False}, ("gaussian", "binomial")),
    "weighted panel": (panel, {}, ("gaussian", "binomial")),
    "5 imputed copies": (imputed, {}, ("gaussian",)),
}


class Study:
    def __init__(self, design, family, interaction):
        self.design, self.family, self.interaction = design, family, interaction

    def __call__(self, seed):
        """The shares covered by the intervals and by those that ignore the design, and whether any was flagged."""
        rng, (draw, options, _) = np.random.default_rng(seed), DESIGNS[self.design]
        means = effects(rng, 0.25) + rng.normal(0, self.interaction, len(CODES)) - 0.5 * (self.family != "gaussian")
        table, keywords, truth = draw(rng, means, self.family, **options)
        truth = frame(np.arange(len(CODES)), truth=truth).cast(dict.fromkeys(DIMENSIONS, str))
        plain = {key: value for key, value in keywords.items() if key in ("person", "time", "covariates")}
        first = table.filter(copy=1) if "imputation" in keywords else table
        common = {"outcome": "y", "strata": list(DIMENSIONS), "family": self.family, "draws": 1000, "seed": seed}
        results = maihda.fit(table, **common, **keywords), maihda.fit(first, **common, **plain)
        inside = pl.col("truth").is_between("conf_low", "conf_high").mean()
        covered = [result.strata().join(truth, list(DIMENSIONS)).select(inside).item() for result in results]
        return [*covered, results[0].interactions()["flagged"].any()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200, help="a tenth as many for the binary panel")
    parser.add_argument("--only", default="", help="designs whose names hold this text")
    parser.add_argument("--jobs", type=int)
    options, passed = parser.parse_args(), True
    print(
        "| Design | Family | Interaction SD | Studies | Covered, % | Ignoring the design | Any flag, % |\n"
        + "|---" * 7
        + "|"
    )
    for name, (_, _, families) in DESIGNS.items():
        for family, interaction in itertools.product(families if options.only in name else (), (0, 0.2)):
            count = options.studies // (10 if (name, family) == ("weighted panel", "binomial") else 1)
            results = replicate(Study(name, family, interaction), range(count), label=name, jobs=options.jobs)
            if failures := [result.reason for result in results if isinstance(result, Failure)]:
                sys.exit(f"{name}, {family}: {failures[0]}")
            (covered, ignoring, flagged), error = 100 * np.mean(results, axis=0), 100 * np.std(results, axis=0)[0]
            passed &= covered >= 93 and (interaction > 0 or flagged <= 5)
            figures = f"{covered:.1f} ± {error / np.sqrt(count):.1f} | {ignoring:.1f} | {flagged:.1f}"
            print(f"| {name} | {family} | {interaction} | {count} | {figures} |", flush=True)
    return not passed


if __name__ == "__main__":
    sys.exit(int(main()))
