"""Are the structured model's stratum estimates better than the adjusted model's? Prints Markdown tables.

The designs are those of Mahendran, Lizotte and Bauer (2022), at fixed coefficients: 192 strata of six dimensions, with
two-way and three-way interactions. Errors are mean absolute errors over the observed strata, in percentage points. The
exit status is 1 if an aim is missed.
"""

import argparse
import sys
import timeit
from functools import partial

import numpy as np
import polars as pl
from scipy import special

import maihda

MODELS = ("adjusted", "structured", "random")
SHAPE = (4, 2, 2, 2, 2, 3)
STRATA = [f"x{index}" for index in range(1, 7)]
X1, X2, X3, X4, X5, _ = CODES = np.indices(SHAPE).reshape(6, -1)
SHARES = np.where(X2, 0.2, 0.8) * np.where(X5, 0.25, 0.75) * np.array([[0.6, 0.4], [0.3, 0.7]])[X3, X4] / 24


def predictor(intercept, by_x1, others, with_x2, triple):
    main = intercept + np.array([0, *by_x1])[X1] + others @ CODES[1:5]
    return main + np.array([0, 0, *with_x2])[X1] * X2 + triple * X3 * X4 * X5


OTHERS = np.array([0.2673, -0.5798, -0.8820, -0.5379])
RISKS = {
    "common": np.exp(predictor(-1.5, (0.4963, 0.3327, 0.3925), OTHERS, (-0.6366, -0.9816), 0.2180)),
    "rare": np.exp(predictor(-3, (0.4963, 0.3327, 0.5825), OTHERS, (-0.6366, -0.9816), 0.5180)),
    "50%, logistic": special.expit(
        predictor(-1.5, (0.52, 0.82, 1.5), np.array([1, 0.23, 0.31, 0.42]), (1.37, 1.57), 2)
    ),
    "additive": special.expit(predictor(-1.2, (0.4963, 0.3327, 0.3925), OTHERS, (0, 0), 0)),
}
AIMS = {("common", 2000): 1.0, ("common", 50_000): 0.5, ("additive", 2000): 1.1, ("additive", 50_000): 1.1}


def simulate(risks, rows, rng):
    sizes = rng.multinomial(rows, SHARES)
    table = pl.DataFrame(dict(zip(STRATA, CODES, strict=True)) | {"y": rng.binomial(sizes, risks), "size": sizes})
    return table.filter(sizes > 0), risks[sizes > 0]


def study(risks, rows, seed, with_intervals):
    table, truth = simulate(risks, rows, np.random.default_rng([rows, seed]))
    result = maihda.fit(table, outcome="y", strata=STRATA, trials="size", draws=1000 * with_intervals, seed=seed)
    tables = [result.strata(model) for model in MODELS[: 2 if with_intervals else 3]]
    if with_intervals:
        return [np.mean((t["conf_low"].to_numpy() <= truth) & (truth <= t["conf_high"].to_numpy())) for t in tables]
    return [np.abs(t["estimate"].to_numpy() - truth).mean() for t in tables]


def accuracy(replicates):
    print(
        "| Design | Rows | Adjusted | Structured | Ratio | Aim | Random main effects | Coverage: adjusted | "
        "Coverage: structured |"
    )
    print("|---" * 9 + "|")
    met = True
    for name, risks in RISKS.items():
        for rows in (2000, 50_000):
            errors = 100 * np.array([study(risks, rows, seed, False) for seed in range(replicates)])
            covered = 100 * np.array([study(risks, rows, seed, True) for seed in range(replicates // 4)])
            mean, aim = errors.mean(axis=0), AIMS.get((name, rows))
            ratio, noise = mean[1] / mean[0], covered.std(axis=0, ddof=1) / np.sqrt(len(covered))
            error = np.std(errors[:, 1] - ratio * errors[:, 0], ddof=1) / np.sqrt(replicates) / mean[0]
            met &= (aim is None or ratio - 2 * error <= aim) and covered[:, 1].mean() + 2 * noise[1] >= 93
            coverage = " | ".join(f"{m:.1f} ± {e:.1f}" for m, e in zip(covered.mean(axis=0), noise, strict=True))
            print(
                f"| {name} | {rows:,} | {mean[0]:.2f} | {mean[1]:.2f} | {ratio:.2f} ± {error:.2f} | {aim or ''} | "
                f"{mean[2]:.2f} | {coverage} |",
                flush=True,
            )
    return met


def speed():
    table, _ = simulate(RISKS["common"], 50_000, np.random.default_rng(0))
    ratios = []

    def strata(model, draws):
        return maihda.fit(table, outcome="y", strata=STRATA, trials="size", draws=draws).strata(model)

    for draws in (0, 4000):
        plain, both = (min(timeit.repeat(partial(strata, model, draws), number=1, repeat=3)) for model in MODELS[:2])
        ratios.append(both / plain)
        print(
            f"\nWith {draws:,} draws, the structured strata take {both:.3f} s, {ratios[-1]:.0f} times the adjusted "
            "model's."
        )
    return max(ratios) <= 30


def cross_validation(path, outcome, strata, folds=10):
    """Squared errors of held-out people."""
    data = pl.read_csv(path).drop_nulls([outcome, *strata])
    fold, errors = np.random.default_rng(0).permutation(data.height) % folds, np.empty((2, data.height))
    for held in range(folds):
        result = maihda.fit(data.filter(fold != held), outcome=outcome, strata=strata, draws=0)
        for row, model in enumerate(("adjusted", "structured")):
            test = data.filter(fold == held)
            errors[row, fold == held] = (result.predict(test, model)["estimate"] - test[outcome]) ** 2
    change = (errors[1] - errors[0]) / errors[0].mean() * 100
    print(
        f"\n{outcome}: the mean squared error of held-out people is {errors[0].mean():.5g} (adjusted) and "
        f"{errors[1].mean():.5g} (structured), a change of {change.mean():+.3f}% ± "
        f"{change.std() / np.sqrt(len(change)):.3f}."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=60, help="a quarter of them also get intervals")
    parser.add_argument("--nhanes", help="a CSV file to cross-validate on")
    arguments = parser.parse_args()
    passed = accuracy(arguments.replicates) & speed()
    for name in ("high_bp", "bmi") if arguments.nhanes else ():
        cross_validation(arguments.nhanes, name, ["sex", "race", "age_group", "poverty"])
    sys.exit(not passed)
