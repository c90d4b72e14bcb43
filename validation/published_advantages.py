"""Leckie, Bell, Merlo, Subramanian and Evans: their printed figures, and their closed forms against fitted models.

Prints Markdown tables.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

import maihda
from maihda.simulation.papers.advantages import Advantages

SETTING = {"vpc": 0.15, "pcv": 0.9}
MEASURES = ("variance", "correlation", "mse")
FIGURES = {3: "variance", 4: "correlation", 5: "stratum_bias", 6: "stratum_variance", 7: "stratum_mse"}

# Table 1
MEAN, BETWEEN, LEFT, WITHIN = 478.3, 1698.3, 144.4, 9011.7
INTERCEPT, MALE, IMMIGRANT, MIDDLE_TO_HIGH, HIGH = 468.4, -25.6, -42.5, 53.1, 62.6
# Table 2. By stratum: its effects, size and simple mean; then the null model's reliability and mean, and the adjusted
# model's reliability, implied mean and mean.
TABLE_2 = {
    15: (IMMIGRANT + MIDDLE_TO_HIGH, 9, 446, (0.63, 459, 0.13, 479, 475)),
    17: (HIGH, 8, 536, (0.60, 512, 0.11, 531, 532)),
    19: (IMMIGRANT + HIGH, 3, 412, (0.36, 456, 0.05, 489, 485)),
    35: (MALE + IMMIGRANT + MIDDLE_TO_HIGH, 11, 471, (0.67, 473, 0.15, 453, 456)),
    37: (MALE + HIGH, 14, 463, (0.73, 468, 0.18, 505, 497)),
    39: (MALE + IMMIGRANT + HIGH, 3, 362, (0.36, 438, 0.05, 463, 458)),
}


def table_2(stratum):
    effects, n, simple, _ = TABLE_2[stratum]
    implied, sd = INTERCEPT + effects, np.sqrt(BETWEEN + WITHIN)
    position = {"additive": (implied - MEAN) / sd, "interaction": (simple - implied) / sd}
    table = maihda.stratum_accuracy(vpc=BETWEEN / sd**2, pcv=1 - LEFT / BETWEEN, n=n, **position)
    reliability, mean = table["reliability"], MEAN + sd * table["estimate"]
    return reliability[1], mean[1], reliability[2], implied, mean[2]


def in_the_text():
    """(what, published, ours) for a stratum of 10 people."""
    simple, null, adjusted = maihda.stratum_accuracy(**SETTING, n=10, interaction=-0.7).to_dicts()
    return [
        ("Reliability, null", 0.64, null["reliability"]),
        ("Reliability, adjusted", 0.15, adjusted["reliability"]),
        ("Slope of the bias, null", -0.36, null["bias"] / -0.7),
        ("Slope of the bias, adjusted", -0.85, adjusted["bias"] / -0.7),
        ("Variance over the simple mean's, null", 0.38, null["variance"] / simple["variance"]),
        ("Variance over the simple mean's, adjusted", 0.0225, adjusted["variance"] / simple["variance"]),
        ("MSE at a true mean of −0.7, simple", 0.085, simple["mse"]),
        ("MSE at a true mean of −0.7, null", 0.099, null["mse"]),
    ]


def simulated(design, replicates):
    """A (replicate, method, measure) array, from fitted models."""
    results = []
    for seed in range(replicates):
        study = design.simulate(np.random.default_rng([design.rows, seed]))
        dimensions = study.keywords["strata"]
        table = maihda.fit(study.table, **study.keywords, draws=0).compare(["simple", "null", "adjusted"])
        table = table.with_columns(pl.col(dimensions).cast(pl.Int64)).join(study.truth, dimensions)
        pairs = [
            table.filter(method=method)["estimate", "truth"].to_numpy().T for method in ("simple", "null", "adjusted")
        ]
        results.append([[a.var(ddof=1), correlation(a, b), np.mean((a - b) ** 2)] for a, b in pairs])
    return np.array(results)


def correlation(estimates, truth):
    """Estimates that are all alike say nothing of the truth."""
    return np.corrcoef(estimates, truth)[0, 1] if np.ptp(estimates) > 1e-9 else 0.0


def main(replicates, figures):
    print(
        "| Stratum | n | Null: reliability | mean | Adjusted: reliability | implied mean | mean |\n" + "|---" * 7 + "|"
    )
    for stratum, (_, n, _, published) in TABLE_2.items():
        pairs = zip(published, table_2(stratum), strict=True)
        cells = " | ".join(f"{a:.2f} / {b:.3f}" if a < 1 else f"{a} / {b:.1f}" for a, b in pairs)
        print(f"| {stratum} | {n} | {cells} |")
    print("\n| At n = 10, VPC 0.15, PCV 0.90 | Published | Ours |\n|---|---|---|")
    for what, published, ours in in_the_text():
        print(f"| {what} | {published} | {ours:.4f} |")
    print("\n| Strata | CV of sizes | Method | Variance | Correlation | MSE |\n" + "|---" * 6 + "|")
    for categories in ((2, 2, 2, 5), (10, 10, 10)):
        for cv in (0, 1):
            count = int(np.prod(categories))
            design = Advantages(10 * count, **SETTING, cv=cv, categories=categories)
            results = simulated(design, replicates)
            means, errors = results.mean(axis=0), results.std(axis=0, ddof=1) / np.sqrt(replicates)
            closed = maihda.accuracy(**SETTING, sizes=design.sizes()).to_dicts()
            for row, mean, error in zip(closed, means, errors, strict=True):
                cells = (
                    f"{row[name]:.4f} / {a:.4f} ± {b:.4f}" for name, a, b in zip(MEASURES, mean, error, strict=True)
                )
                print(f"| {count:,} | {cv} | {row['method']} | {' | '.join(cells)} |", flush=True)
    if figures:
        figures.mkdir(parents=True, exist_ok=True)
        for number, name in FIGURES.items():
            maihda.plot_accuracy(name, **SETTING).savefig(figures / f"figure_{number}.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=200)
    parser.add_argument("--figures", type=Path, help="a folder for Figures 3 to 7")
    main(**vars(parser.parse_args()))
