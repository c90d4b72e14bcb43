"""Mahendran, Lizotte and Bauer (2022), on binary outcomes: published beside measured figures, as Markdown tables."""

import argparse
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

import maihda
from maihda.simulation.papers.binary_methods import Binary

SIZES = (2_000, 5_000, 50_000, 200_000)
DESIGNS = tuple(product(("rare", "common"), ("categorical", "mixed")))
FOUR = ("main_effects", "adjusted", "regression", "simple")
TREES = ("ctree", "chaid", "cart")
PERMUTATIONS = 20  # the fewest that can give p < 0.05
NHANES = Path(__file__).resolve().parents[2] / "shared" / "data" / "nhanes.csv"

REPLICATES = {  # at each size; the paper has 1,000 throughout, and 200 for Table 5
    ("quick methods", "categorical"): (1000, 1000, 1000, 1000),
    ("quick methods", "mixed"): (30, 30, 6, 3),
    ("saturated", "categorical"): (1000, 1000, 1000, 1000),
    ("saturated", "mixed"): (5, 5, 0, 0),
    ("forest", "categorical"): (5, 5, 5, 5),
    ("forest", "mixed"): (3, 0, 0, 0),
    ("importance", "categorical"): (4, 0, 4, 0),
    ("importance", "mixed"): (2, 0, 0, 0),
    ("figure 3", "categorical"): (1000, 1000),
    ("figure 3", "mixed"): (15, 15),
    ("table 7", "categorical"): (1000, 1000),
}

TABLE_2 = {
    ("rare", "categorical"): (48.0, 85.5, 100, 100),
    ("rare", "mixed"): (98.9, 99.8, 100, 100),
    ("common", "categorical"): (16.7, 83.0, 100, 100),
    ("common", "mixed"): (99.8, 100, 100, 100),
}
TABLE_3 = {  # X1 to X6 at each size, as in the next two tables
    ("cart", "rare", "categorical"): "0 0 0 0 0 0, 0 0 0 0 0 0, 0 0 0 0 0 0, 0 0 0 0 0 0",
    ("cart", "rare", "mixed"): "0.1 0 0.1 0.1 0 0.1, 0 0 0 0 0 0, 0 0 0 0 0 0, 0 0 0 0 0 0",
    ("cart", "common", "categorical"): "0.7 0.7 0.5 0.6 0.2 0, 0.4 0.4 0.2 0.2 0.2 0, 0 0 0 0 0 0, 0 0 0 0 0 0",
    ("cart", "common", "mixed"): "2 0.5 0.6 1 0.4 0.7, 0.4 0.1 0.1 0.2 0.1 0, 0 0 0 0 0 0, 0 0 0 0 0 0",
    ("ctree", "rare", "categorical"): "8 5 56 63 27 2, 22 11 78 83 65 4, 99 72 100 100 100 20, 100 99 100 100 100 45",
    ("ctree", "rare", "mixed"): "50 10 49 52 19 3, 79 22 73 75 47 5, 100 94 100 100 98 23, 100 100 100 100 100 50",
    ("ctree", "common", "categorical"): (
        "51 24 83 86 73 7, 84 52 95 94 88 12, 100 98 100 100 100 49, 100 100 100 100 100 77"
    ),
    ("ctree", "common", "mixed"): "83 38 76 80 62 6, 94 64 90 91 84 13, 100 99 100 100 100 42, 100 100 100 100 100 64",
    ("chaid", "rare", "categorical"): (
        "19 21 73 76 53 12, 37 32 90 92 80 18, 99 90 100 100 100 47, 100 100 100 100 100 67"
    ),
    ("chaid", "common", "categorical"): (
        "65 50 92 93 85 23, 90 76 98 97 95 35, 100 100 100 100 100 68, 100 100 100 100 100 84"
    ),
}
TABLE_4 = {  # impurity
    ("rare", "categorical"): "4 2 2 2 2 3, 4 2 3 3 2 3, 9 4 19 21 10 4, 25 10 77 82 39 4",
    ("rare", "mixed"): "33 1 1 1 1 32, 74 3 3 3 2 70, 376 10 15 16 11 352, 793 21 54 58 32 712",
    ("common", "categorical"): "18 8 16 17 11 12, 26 12 35 38 21 14, 124 51 308 338 166 17, 442 170 1294 1361 645 17",
    ("common", "mixed"): "112 8 12 13 9 101, 226 14 26 27 17 204, 938 61 211 223 124 782, 1902 184 822 879 435 1392",
}
TABLE_5 = {  # per cent with p < 0.05
    ("rare", "categorical"): (
        "19 13.5 20.5 25 26.5 14.5, 48 33 73 76.5 65.5 16.5, 100 99 100 100 100 44, 100 100 100 100 100 42"
    ),
    ("rare", "mixed"): "20.5 7.5 8.5 7.5 8 2, 26 11 7 12 14 3.5, 79 51 55 57 70.5 0.5, 100 90 82 81 95.5 0.5",
    ("common", "categorical"): (
        "56.5 36 69.5 65 63 7.5, 96 81 89.5 89.5 85 12, 100 100 100 100 100 46.5, 100 100 100 100 100 45"
    ),
    ("common", "mixed"): (
        "61.5 30.5 55.5 60 49 1.5, 83.5 59 73 73 74 2.5, 99.5 98.5 91 94 95 1, 100 99.5 95 96.5 100 0"
    ),
}
TABLE_6 = {  # whether CART, CTree and CHAID split on it; the forest's impurity, permutation and p-value
    "age_group": (True, True, True, 509.9, 0.0552, 0.010),
    "sex": (False, True, True, 44.3, 0.0052, 0.010),
    "race": (True, True, True, 39.2, 0.0032, 0.010),
    "poverty": (False, False, True, 8.8, 0.0004, 0.337),
}
TABLE_7 = {  # the strata's median, least and greatest: bias at 2,000 and 5,000 rows, then variance
    ("rare", "regression"): "0.02 -0.1 0.3, -0.005 -0.1 0.1, 3.06 0.3 29.1, 1.09 0.1 11.0",
    ("rare", "simple"): "0.009 -0.7 1.1, -0.002 -0.5 0.6, 44.01 3.1 362.2, 15.92 1.2 165.8",
    ("rare", "adjusted"): "0.04 -2.8 2.8, 0.06 -2.8 2.7, 1.42 0.2 11.7, 0.56 0.1 4.1",
    ("rare", "main_effects"): "0.08 -2.7 3.0, 0.07 -2.8 2.9, 1.39 0.2 10.9, 0.54 0.1 4.0",
    ("common", "regression"): "-0.01 -0.2 0.4, -0.03 -0.3 0.2, 10.37 1.2 93.6, 3.78 0.5 36.0",
    ("common", "simple"): "0.01 -2.4 2.5, -0.01 -2.0 1.1, 170.72 13.9 1053.9, 58.75 5.3 591.0",
    ("common", "adjusted"): "-0.19 -12.4 11.1, -0.26 -11.7 10.5, 5.66 0.5 30.2, 2.24 0.2 14.8",
    ("common", "main_effects"): "-0.16 -11.6 11.8, -0.20 -11.4 11.7, 4.73 0.5 40.9, 1.76 0.2 14.7",
    ("half", "regression"): "-0.59 -28.9 72.6, -0.47 -28.7 73.0, 28.53 4.4 121.7, 10.60 1.6 49.2",
    ("half", "simple"): "-0.03 -2.4 2.2, -0.007 -1.3 1.3, 260.6, 96.58 3.5 1065.0",
    ("half", "adjusted"): "1.24 -22.4 19.7, 0.19 -12.5 17.5, 21.94 0.5 36.3, 20.98 0.2 43.5",
    ("half", "main_effects"): "2.74 -36.4 55.8, 2.74 -36.2 56.5, 16.42 2.6 74.3, 6.33 1.0 28.7",
}
EXAMPLE = {  # per cent by main effects and by MAIHDA
    ("Male", "Black", "60+", "Above"): (76.5, 65.3),
    ("Female", "Hispanic", "60+", "Below"): (50.5, 60.3),
}


def published(line, index):
    return [float(number) for number in line.split(",")[index].split()]


def count(options, work, design):
    return options.replicates or REPLICATES[work, design.inputs][SIZES.index(design.rows)]


def cells(options, designs=DESIGNS, sizes=SIZES):
    """Each chosen design, with its place among the sizes and the start of its row in a table."""
    for (outcome, inputs), rows in product(designs, sizes):
        if rows in options.rows and inputs in options.inputs:
            yield Binary(rows, outcome, inputs), SIZES.index(rows), [f"{outcome}, {inputs}", f"{rows:,}"]


@cache
def simulated(design, methods, replicates):
    """The seed varies with the size, so that one unusual run of effects does not tilt a whole table."""
    return maihda.simulate(design, methods=methods, replicates=replicates, seed=design.rows, draws=0, jobs=1)


def runs(options, design, works=("quick methods", "saturated", "forest")):
    """The simulation that holds each method. Slow methods get the first few of the quick ones' samples."""
    quick = (*FOUR, *TREES, "saturated")
    apart = ("chaid", "saturated") if design.inputs == "mixed" else ()  # the paper has no CHAID there
    groups = {
        "quick methods": tuple(method for method in quick if method not in apart),
        "saturated": ("saturated",) if apart else quick,
        "forest": ("forest",),
    }
    found = {}
    for work in works:
        if replicates := count(options, work, design):
            found |= dict.fromkeys(groups[work], simulated(design, groups[work], replicates))
    return found


def median_error(simulation, method):
    """The median of the paper's measure, as in its box plots, and a bootstrap standard error."""
    errors = simulation.replicates().filter(method=method)["relative_error"].drop_nulls().to_numpy()
    if not len(errors):
        return np.nan, np.nan
    return np.median(errors), np.median(np.random.default_rng(0).choice(errors, (500, len(errors))), axis=1).std()


def shares(simulation, method):
    """The percentage of trees that split on each input, and its error."""
    splits = simulation.splits().filter(method=method).sort("variable")
    return 100 * splits["share"].to_numpy(), 100 * splits["mc_error"].to_numpy()


def standardised(ours, replicates, theirs):
    """The difference of two percentages over its standard error, which takes in the paper's 1,000 replicates."""
    pooled = (ours * replicates + theirs * 1000 + 100) / (replicates + 1002)
    return (ours - theirs) / np.sqrt(pooled * (100 - pooled) * (1 / replicates + 1 / 1000))


def spread(simulation, method, measure):
    """The median, least and greatest stratum's value in percentage points, and those strata's errors."""
    strata = simulation.strata().filter(method=method, measure=measure).drop_nulls("estimate").sort("estimate")
    values = strata.select("estimate", "mc_error").to_numpy() * (100 if measure == "bias" else 100**2)
    return values[[len(values) // 2, 0, -1]].T


@cache
def importances(design, replicates):
    """(replicates, inputs, 2): impurity, and whether p < 0.05."""
    found = []
    for seed in range(replicates):
        study = design.simulate(np.random.default_rng([design.rows, seed]))
        table = maihda.fit(study.table, **study.keywords, draws=0, seed=seed).importance(PERMUTATIONS)
        found.append(table.sort("variable").select("impurity", pl.col("p_value") < 0.05).to_numpy())
    return np.array(found, float)


def shown(value, error, digits=3):
    """A saturated regression can extrapolate to enormous risks."""
    return " ± ".join("over 10,000" if each > 10_000 else f"{each:.{digits}f}" for each in (value, error))


def listed(values, pattern="g"):
    return " ".join(format(value, pattern) for value in values)


def figure_1(options):
    methods = (*FOUR, *TREES, "saturated", "forest")
    yield ["Design", "Rows", "Replicates (saturated, forest)", *methods]
    for design, _, start in cells(options):
        found = runs(options, design)
        counts = (count(options, work, design) for work in ("quick methods", "saturated", "forest"))
        errors = (shown(*median_error(found[method], method)) if method in found else "" for method in methods)
        yield [*start, "{} ({}, {})".format(*counts), *errors]


def stratum_means(options):
    """Figure 1's mixed designs, scored against each stratum's mean risk."""
    methods = (*FOUR, "ctree")
    yield ["Design", "Rows", "Replicates", *methods]
    for design, _, start in cells(options, DESIGNS[1::2], SIZES[-1:]):
        replicates = count(options, "quick methods", design)
        found = simulated(Binary(design.rows, design.outcome, "mixed", truth="mean"), methods, replicates)
        yield [*start, replicates, *(shown(*median_error(found, method)) for method in methods)]


def figure_3(options):
    yield ["Design", "Rows", "Replicates", *FOUR]
    for design, _, start in cells(options, product(("half", "half-interacting"), ("categorical", "mixed")), SIZES[:2]):
        replicates = count(options, "figure 3", design)
        found = simulated(design, FOUR, replicates)
        yield [*start, replicates, *(shown(*median_error(found, method)) for method in FOUR)]


def table_2(options):
    yield ["Design", "Rows", "Replicates", "Published", "Measured"]
    for design, size, start in cells(options):
        if not count(options, "saturated", design):
            continue
        summary = runs(options, design, ["saturated"])["saturated"].summary()
        share, error = summary.filter(method="saturated", measure="convergence").select("estimate", "mc_error").row(0)
        theirs = TABLE_2[design.outcome, design.inputs][size]
        yield [*start, count(options, "saturated", design), theirs, shown(100 * share, 100 * error, 1)]


def table_3(options):
    yield ["Design", "Rows", "Tree", "Published, X1 to X6", "Measured", "Largest error", "Largest z"]
    for design, size, start in cells(options):
        found = runs(options, design, ["quick methods"])
        for method in (method for method in TREES if method in found):
            theirs = np.array(published(TABLE_3[method, design.outcome, design.inputs], size))
            ours, errors = shares(found[method], method)
            z = standardised(ours, count(options, "quick methods", design), theirs)
            yield [*start, method, listed(theirs), listed(ours, ".0f"), f"{errors.max():.1f}", f"{abs(z).max():.1f}"]


def importance_table(options, table, column, scale):
    yield ["Design", "Rows", "Replicates", "Published, X1 to X6", "Measured", "Monte Carlo errors"]
    for design, size, start in cells(options):
        if replicates := count(options, "importance", design):
            values = scale * importances(design, replicates)[..., column]
            errors = values.std(axis=0, ddof=1) / np.sqrt(replicates)
            theirs = published(table[design.outcome, design.inputs], size)
            ours = listed(values.mean(axis=0), ".0f" if column else ".1f")
            yield [*start, replicates, listed(theirs), ours, listed(errors, ".0f" if column else ".1f")]


def table_7(options):
    yield ["Outcome", "Rows", "Method", "Published bias", "Measured", "Published variance", "Measured"]
    for outcome, (size, rows) in product(("rare", "common", "half"), enumerate(SIZES[:2])):
        if rows not in options.rows:
            continue
        design = Binary(rows, outcome, coefficients="fixed")
        found = simulated(design, FOUR, count(options, "table 7", design))
        for method in FOUR:
            row = [outcome, f"{rows:,}", method]
            for measure, index in (("bias", size), ("variance", 2 + size)):
                median, *ends = published(TABLE_7[outcome, method], index)
                ours, errors = spread(found, method, measure)
                row += [f"{median:g} ({listed(ends)})".removesuffix(" ()")]
                row += [f"{shown(ours[0], errors[0], 2)} ({listed(ours[1:], '.1f')})"]
            yield row


@cache
def nhanes(path):
    return maihda.fit(path, outcome="high_bp", strata=["sex", "race", "age_group", "poverty"], draws=0)


def example(options):
    methods = ["main_effects", "adjusted", "main_effects_logistic"]
    yield ["Stratum", "Main effects, published", "Measured", "MAIHDA, published", "Measured", "Logistic main effects"]
    table = nhanes(options.nhanes).compare(methods)
    for (sex, race, age, poverty), theirs in EXAMPLE.items():
        stratum = table.filter(sex=sex, race=race, age_group=age, poverty=poverty)
        ours = [f"{100 * stratum.filter(method=method)['estimate'].item():.1f}" for method in methods]
        yield [f"{sex}, {race}, {age}, {poverty.lower()} the poverty line", theirs[0], ours[0], theirs[1], *ours[1:]]


def table_6(options):
    yield ["Published / measured", "CART", "CTree", "CHAID", "Impurity", "Permutation", "p-value"]
    result = nhanes(options.nhanes)
    splits, importance = result.splits(), result.importance(100)
    for variable, theirs in TABLE_6.items():
        used = [splits.filter(method=method, variable=variable)["used"].item() for method in ("cart", "ctree", "chaid")]
        numbers = importance.filter(variable=variable).select("impurity", "permutation", "p_value").row(0)
        yield [
            variable,
            *(" / ".join("yes" if each else "no" for each in pair) for pair in zip(theirs, used, strict=False)),
            *(f"{a:.{n}f} / {b:.{n}f}" for a, b, n in zip(theirs[3:], numbers, (1, 4, 3), strict=True)),
        ]


PARTS = {
    "nhanes": ("NHANES: per cent with high blood pressure", example),
    "table6": ("Table 6: which variables matter in NHANES", table_6),
    "table7": ("Table 7: the median (least, greatest) stratum, in percentage points", table_7),
    "figure3": ("Figure 3: median of the absolute error over the prevalence", figure_3),
    "figure1": ("Figure 1: median of the absolute error over the prevalence", figure_1),
    "means": ("Figure 1 against each stratum's mean risk", stratum_means),
    "table2": ("Table 2: per cent of saturated regressions that converge", table_2),
    "table3": ("Table 3: per cent of trees that split on each input", table_3),
    "table4": ("Table 4: importance by impurity", lambda options: importance_table(options, TABLE_4, 0, 1)),
    "table5": ("Table 5: per cent with p < 0.05", lambda options: importance_table(options, TABLE_5, 1, 100)),
}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--replicates", type=int, help="for every cell, even those left out by default")
    parser.add_argument("--rows", nargs="+", type=int, choices=SIZES, default=SIZES)
    parser.add_argument("--inputs", nargs="+", choices=("categorical", "mixed"), default=("categorical", "mixed"))
    parser.add_argument("--nhanes", type=Path, default=NHANES)
    options = parser.parse_args(arguments)
    if options.replicates is not None and options.replicates < 2:
        parser.error("a Monte Carlo error needs at least 2 replicates")
    if {"nhanes", "table6"} & set(options.parts) and not options.nhanes.is_file():
        parser.error(f"there is no {options.nhanes}: give --nhanes, or choose other --parts")
    for title, part in map(PARTS.get, options.parts):
        print(f"\n### {title}\n")
        for index, row in enumerate(part(options)):
            print("| " + " | ".join(map(str, row)) + " |", flush=True)
            if not index:
                print("|---" * len(row) + "|")


if __name__ == "__main__":
    main()
