"""Table 2 of Bell, Holman and Jones (2019): how often is a stratum wrongly significant? Prints Markdown tables."""

import argparse

import numpy as np
import polars as pl

import maihda
from maihda.simulation.papers.shrinkage import Shrinkage

SIZES = (1_000, 10_000, 100_000)
PUBLISHED = {
    1: (0, 0, 0),
    2: (0.052, 0.049, 0.050),
    3: (0.012, 0.036, 0.021),
    4: (0.001, 0.022, 0.038),
    5: (0, 0, 0),
    6: (0.00005, 0.004, 0.018),
}
EFFECTS = {5: ["income"], 6: ["income", "age"]}  # the paper's fixed terms; its other multilevel models have none
CENTRED = {3: ["income"], 4: ["income"], 6: ["income", "age"]}  # it takes these groups' means from the residuals
DRAWS = 1000


def studies(scenario, rows, replicates):
    design = Shrinkage(rows, scenario)
    return ((seed, design.simulate(np.random.default_rng([scenario, rows, seed]))) for seed in range(replicates))


def excluding(table, value):
    return table.select(((pl.col("conf_low") > value) | (pl.col("conf_high") < value)).mean()).item()


def significant(residuals, scenario):
    """The paper's measure."""
    return excluding(residuals, pl.col("estimate").mean().over(CENTRED[scenario]) if scenario in CENTRED else 0)


def papers_model(scenario, rows, replicates, intervals="posterior"):
    """Each study's share of wrongly significant strata, under the model that the paper fits."""
    shares = []
    for seed, study in studies(scenario, rows, replicates):
        keywords = study.keywords | {"effects": EFFECTS.get(scenario), "intervals": intervals}
        result = maihda.fit(study.table, **keywords, draws=DRAWS, seed=seed)
        if scenario == 2:
            shares.append(excluding(result.compare(["simple"]), study.table["y"].mean()))
        else:
            residuals = result.interactions(model="adjusted" if scenario in EFFECTS else "null")
            shares.append(significant(residuals, scenario))
    return np.array(shares)


def our_model(scenario, rows, replicates, model, **keywords):
    """With all four main effects: the shares flagged, wrong by the paper's measure, and missing the true departure."""
    shares = []
    for seed, study in studies(scenario, rows, replicates):
        truth, dimensions = pl.col("truth"), study.keywords["strata"]
        additive = truth.mean() + sum(truth.mean().over(name) - truth.mean() for name in dimensions)
        departures = study.truth.select(pl.col(dimensions).cast(pl.String), departure=truth - additive)
        table = maihda.fit(study.table, **study.keywords, **keywords, seed=seed).interactions(model=model)
        table = table.with_columns(pl.col(dimensions).cast(pl.String)).join(departures, dimensions)
        shares.append([table["flagged"].mean(), significant(table, scenario), excluding(table, pl.col("departure"))])
    return np.array(shares).T


def shown(shares):
    return f"{shares.mean():.4f} ± {shares.std(ddof=1) / np.sqrt(len(shares)):.4f}" if shares.any() else "0"


def main(replicates, structured):
    print("| Scenario | Rows | Published | Posterior intervals | Conventional intervals |\n" + "|---" * 5 + "|")
    for scenario, figures in PUBLISHED.items():
        for rows, figure in zip(SIZES, figures, strict=True):
            ours = shown(papers_model(scenario, rows, replicates))
            usual = "" if scenario == 2 else shown(papers_model(scenario, rows, replicates, "conventional"))
            published = np.format_float_positional(figure, trim="-")
            print(f"| {scenario} | {rows:,} | {published} | {ours} | {usual} |", flush=True)
    print("\n| Scenario | Rows | Model | Studies | Flagged | The paper's measure | Interval misses the truth |")
    print("|---" * 7 + "|")
    for scenario in (5, 6):  # to a model with all main effects, scenarios 1 to 5 are alike
        for rows in SIZES:
            for model, count, keywords in (("adjusted", replicates, {}), ("structured", structured, {"draws": DRAWS})):
                cells = " | ".join(map(shown, our_model(scenario, rows, count, model, **keywords)))
                print(f"| {scenario} | {rows:,} | {model} | {count} | {cells} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=100, help="the paper has 100")
    parser.add_argument("--structured", type=int, default=100, help="replicates for the structured model")
    main(**vars(parser.parse_args()))
