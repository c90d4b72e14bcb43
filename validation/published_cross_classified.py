"""Van Dusen and others' comparison of fixed effects with cross-classified MAIHDA. Prints Markdown tables.

A cell such as "5.5 / 5.47 ± 0.04" is the published figure, ours, and our Monte Carlo standard error.
"""

import argparse
from itertools import product

import numpy as np
import polars as pl
from scipy import stats

import maihda
from maihda.simulation.papers.cross_classified import COURSE_SIZE, ROWS, STUDENT_SD, CrossClassified, population

PUBLISHED_REPLICATES, DRAWS = 1000, 500
FIXED, BAYES, REML, CATEGORIES = METHODS = ("fixed effects", "MAIHDA, Bayes", "MAIHDA, REML", "REML, five races")
PAPERS_METHODS = (FIXED, BAYES)
STRATA = population().with_columns(stratum=pl.concat_str("generation", "race", "gender", separator=" "))
CG_WHITE_MEN = {"generation": "CG", "hispanic": "no", "white": "yes", "gender": "men"}

TABLE_2 = {
    "null": {"residual": 399.9, "course": 109.7, "stratum": 45.7, "course VPC, %": 20, "stratum VPC, %": 9},
    "adjusted": {"residual": 399.6, "course": 109.6, "stratum": 6.5, "course VPC, %": 21, "stratum VPC, %": 2},
    "both": {"PCV, %": 79.6},
}
DEBTS = (2, 12, 8, 20, 12, 21, 9, 17, 0, 14, 5, 12, 12, 17, 13, 19, 9, 14, 1, 11)  # Table 3
TABLE_4 = {  # mean absolute errors: fixed effects, then MAIHDA, at each sample size
    "CG Asian men": (4.0, 3.4, 2.8, 2.5, 1.2, 1.2),
    "CG Asian women": (4.7, 3.6, 3.5, 2.6, 1.5, 1.3),
    "CG Black men": (5.4, 4.2, 3.8, 3.0, 1.7, 1.6),
    "CG Black women": (6.8, 4.3, 4.8, 3.0, 2.2, 1.6),
    "CG Hispanic men": (5.0, 3.7, 3.6, 2.7, 1.5, 1.3),
    "CG Hispanic women": (6.2, 3.5, 4.7, 2.8, 1.9, 1.4),
    "CG White Hispanic men": (4.7, 3.5, 3.1, 2.5, 1.4, 1.2),
    "CG White Hispanic women": (5.5, 3.9, 3.9, 2.8, 1.7, 1.4),
    "CG White men": (2.9, 2.9, 2.1, 2.1, 0.9, 0.9),
    "CG White women": (3.1, 3.1, 2.2, 2.4, 1.0, 1.1),
    "FG Asian men": (4.8, 3.7, 3.4, 2.7, 1.6, 1.4),
    "FG Asian women": (5.7, 3.7, 4.3, 2.8, 2.0, 1.5),
    "FG Black men": (7.3, 4.6, 4.7, 3.5, 2.1, 2.0),
    "FG Black women": (9.3, 4.9, 6.6, 3.4, 2.8, 2.1),
    "FG Hispanic men": (6.1, 3.9, 4.5, 3.3, 1.9, 1.7),
    "FG Hispanic women": (8.7, 4.0, 5.6, 2.9, 2.4, 1.7),
    "FG White Hispanic men": (5.7, 3.6, 3.8, 2.6, 1.7, 1.3),
    "FG White Hispanic women": (7.3, 5.2, 4.9, 4.1, 2.3, 2.7),
    "FG White men": (3.2, 3.0, 2.3, 2.2, 1.0, 1.0),
    "FG White women": (3.5, 3.1, 2.6, 2.3, 1.2, 1.1),
    "Total": (5.5, 3.8, 3.9, 2.8, 1.7, 1.5),
}
TABLE_5 = {  # by stratum size: the mean absolute and the mean error, of fixed effects then MAIHDA, at 500 then 1,000
    1: (15.68, -0.68, 5.29, -2.93, 13.17, 2.73, 5.56, -3.58),
    2: (11.16, 0.59, 4.70, -1.77, 11.26, 2.69, 2.31, -0.53),
    3: (9.54, -0.41, 4.82, -1.35, 8.22, -1.63, 3.09, -1.42),
    4: (8.59, -0.16, 4.62, -1.08, 8.69, 0.28, 3.59, -2.34),
    5: (7.55, -0.05, 4.41, -0.73, 8.27, 1.50, 3.75, -1.34),
    6: (7.03, -0.43, 4.24, -0.70, 6.16, -0.26, 3.40, -1.88),
    7: (6.24, -0.16, 4.07, -0.37, 6.27, -0.29, 3.50, -1.70),
    8: (6.16, -0.25, 4.16, -0.43, 5.98, -0.01, 3.28, -1.03),
    9: (5.87, -0.14, 4.01, -0.26, 5.43, 0.11, 3.36, -1.06),
    10: (5.46, -0.05, 3.84, -0.18, 5.13, -0.10, 3.33, -0.49),
    11: (5.51, -0.35, 3.93, -0.51, 5.33, 0.67, 3.56, -0.23),
    12: (5.34, 0.02, 3.84, -0.03, 5.07, 0.04, 3.44, -0.18),
    13: (4.75, 0.24, 3.60, 0.17, 4.81, -0.21, 3.33, -0.34),
    14: (4.82, -0.25, 3.63, -0.16, 4.58, -0.05, 3.19, 0.02),
    15: (4.73, -0.38, 3.62, -0.14, 4.56, -0.34, 3.08, -0.06),
    16: (4.85, -0.21, 3.66, -0.06, 4.36, -0.09, 2.99, -0.08),
    17: (4.94, -0.25, 3.73, -0.06, 4.21, 0.16, 3.02, 0.42),
    18: (4.76, 0.06, 3.66, 0.14, 4.10, 0.67, 2.88, 0.49),
    19: (5.04, 0.48, 3.93, 0.59, 4.21, 0.47, 2.91, -0.09),
    20: (4.39, -0.19, 3.40, -0.01, 4.14, 0.31, 2.80, 0.15),
}
COLUMNS_4 = list(product(ROWS, PAPERS_METHODS))
COLUMNS_5 = list(product(ROWS[:2], PAPERS_METHODS, ("absolute", "error")))


def labelled(table):
    """Name each row's stratum and add its truth, in either coding of race."""
    return table.join(STRATA, on=[name for name in STRATA.columns if name in table.columns])


def variance_measures(summary, null, adjusted):
    """Table 2's figures, averaged over whatever draws the two models' variances come in."""
    values = {("both", "PCV, %"): 100 * (1 - np.mean(adjusted["stratum"]) / np.mean(null["stratum"]))}
    for model, variances in (("null", null), ("adjusted", adjusted)):
        values |= {(model, level): variance for level, variance in variances.items()}
        for level in ("course", "stratum"):
            values[model, f"{level} VPC, %"] = 100 * variances[level] / sum(variances.values())
    return [
        {"summary": summary, "model": model, "measure": measure, "value": float(np.mean(value))}
        for (model, measure), value in values.items()
    ]


def variances_of(reml, bayes):
    levels, models = ("residual", "course", "stratum"), ("null", "adjusted")
    fitted = {(model, level): value for model, level, value in reml.variances()["model", "level", "estimate"].rows()}
    sds = [{level: draws[f"sd({level})"] for level in levels} for draws in map(bayes.draws, models)]
    summaries = {
        "REML": [{level: fitted[model, level] for level in levels} for model in models],
        "posterior mean SD, squared": [{level: sd.mean() ** 2 for level, sd in each.items()} for each in sds],
        "posterior mean": [{level: sd**2 for level, sd in each.items()} for each in sds],
    }
    return pl.DataFrame([row for name, pair in summaries.items() for row in variance_measures(name, *pair)])


def study(rows, seed):
    """One replicate's tables, or None if a stratum is empty: the paper discards those."""
    data, recoded = (
        CrossClassified(rows, coding).simulate(np.random.default_rng([rows, seed]))
        for coding in ("indicators", "categories")
    )
    if data.table.n_unique(data.keywords["strata"]) < len(STRATA):
        return None
    reml = maihda.fit(data.table, **data.keywords, draws=0)
    bayes = maihda.fit(data.table, **data.keywords, method="bayes", draws=DRAWS, seed=seed)
    estimates = {
        FIXED: reml.compare(["saturated"]),
        BAYES: bayes.strata(),
        REML: reml.strata(),
        CATEGORIES: maihda.fit(recoded.table, **recoded.keywords, draws=0).strata(),
    }
    errors = pl.concat(
        labelled(table).select("stratum", "n", method=pl.lit(method), error=pl.col("estimate") - pl.col("truth"))
        for method, table in estimates.items()
    )
    if errors["error"].has_nulls():
        raise RuntimeError(f"A method failed at {rows} rows with seed {seed}.")
    tables = {"errors": errors.with_columns(absolute=pl.col("error").abs()), "variances": variances_of(reml, bayes)}
    if rows == ROWS[-1]:
        gaps = maihda.fit(data.table, **data.keywords, draws=DRAWS, seed=seed).contrasts(versus=CG_WHITE_MEN)
        gaps = labelled(gaps.filter(measure="difference"))
        tables["debts"] = gaps.select(
            "stratum", debt=-pl.col("estimate"), low=-pl.col("conf_high"), high=-pl.col("conf_low")
        )
    return {name: table.with_columns(rows=rows, seed=seed) for name, table in tables.items()}


def measure(replicates):
    studies = [each for rows in ROWS for seed in range(replicates) if (each := study(rows, seed))]
    return {name: pl.concat(each[name] for each in studies if name in each) for name in studies[-1]}


def mean(table, column):
    """With its Monte Carlo error. The strata of one replicate share its courses, so they are summed first."""
    if table["seed"].n_unique() < 2:
        return np.nan, np.nan
    _, _, totals, counts = table.group_by("rows", "seed").agg(pl.col(column).sum(), pl.len()).to_numpy().T
    estimate = totals.sum() / counts.sum()
    return estimate, np.std(totals - estimate * counts, ddof=1) * np.sqrt(len(counts)) / counts.sum()


def table_4(errors):
    """For each stratum, a (published, measured, Monte Carlo error) for each of its columns."""
    errors = pl.concat([errors, errors.with_columns(stratum=pl.lit("Total"))])
    return {
        stratum: [
            (value, *mean(errors.filter(stratum=stratum, rows=rows, method=method), "absolute"))
            for value, (rows, method) in zip(published, COLUMNS_4, strict=True)
        ]
        for stratum, published in TABLE_4.items()
    }


def table_5(errors):
    return {
        n: [
            (value, *mean(errors.filter(n=n, rows=rows, method=method), column))
            for value, (rows, method, column) in zip(published, COLUMNS_5, strict=True)
        ]
        for n, published in TABLE_5.items()
    }


def distances(cells, replicates, rounding):
    """Measured less published, in standard errors that count both simulations and the published rounding."""
    published, measured, error = np.moveaxis(np.array(cells), -1, 0)
    return (measured - published) / np.sqrt(error**2 * (1 + replicates / PUBLISHED_REPLICATES) + rounding**2 / 12)


def ours(estimate, error):
    return "too few" if np.isnan(estimate) else f"{estimate:.2f} ± {error:.2f}"


def show(title, header, rows):
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")


def show_beside(title, header, table):
    rows = [[key, *(f"{published} / {ours(*rest)}" for published, *rest in cells)] for key, cells in table.items()]
    show(title, header, rows)


def show_variances(variances):
    columns = list(product(variances["summary"].unique(maintain_order=True), (ROWS[-1:], ROWS)))
    parts = [variances.filter(pl.col("rows").is_in(sizes), summary=summary) for summary, sizes in columns]
    show(
        "Table 2",
        [
            "model",
            "measure",
            "published",
            *(f"{name}; {'all' if sizes == ROWS else sizes[0]}" for name, sizes in columns),
        ],
        [
            [model, name, value, *(ours(*mean(part.filter(model=model, measure=name), "value")) for part in parts)]
            for model, published in TABLE_2.items()
            for name, value in published.items()
        ],
    )


def show_errors(errors, replicates):
    fourth, fifth = table_4(errors), table_5(errors)
    show_beside("Table 4", ["stratum", *(f"{method}, {rows}" for rows, method in COLUMNS_4)], fourth)
    show_beside("Table 5", ["n", *(f"{method}, {rows}, {name}" for rows, method, name in COLUMNS_5)], fifth)
    agreement = []
    for name, cells, columns, rounding in (
        ("Table 4", list(fourth.values())[:-1], COLUMNS_4, 0.1),
        ("Table 5", list(fifth.values()), COLUMNS_5, 0.01),
    ):
        for method in PAPERS_METHODS:
            z = np.abs(distances(cells, replicates, rounding)[:, [column[1] == method for column in columns]])
            agreement.append([name, method, np.isfinite(z).sum(), (z < 2).sum(), (z < 3).sum(), f"{np.nanmax(z):.1f}"])
    show("Agreement", ["table", "method", "cells", "within 2 standard errors", "within 3", "largest"], agreement)
    show(
        "Mean absolute error by method",
        ["students", "discarded", *METHODS],
        [
            [
                rows,
                replicates - part["seed"].n_unique(),
                *(ours(*mean(part.filter(method=m), "absolute")) for m in METHODS),
            ]
            for (rows,), part in errors.group_by("rows", maintain_order=True)
        ],
    )


def expected_error(rows, share):
    """The fixed-effects model's mean absolute error in theory: that of a stratum's mean and of the courses' mean."""
    n = np.arange(1, rows + 1)
    chance = stats.binom.pmf(n, rows, share)
    of_student, of_course = STUDENT_SD**2, CrossClassified.course_sd**2
    # Estimating each course's effect from its 50 students adds a little to the variance of each score.
    adjusting = 1 / (COURSE_SIZE / of_student + 1 / of_course) * (1 / n - 1 / rows)
    variance = of_student / n + of_course * COURSE_SIZE / rows + adjusting
    return np.average(np.sqrt(2 / np.pi * variance), weights=chance)


def show_theory(errors, replicates):
    """Where the two simulations differ, theory says how far each has strayed."""
    published, measured, error = np.array(list(table_4(errors).values()))[:-1, ::2].T
    theory = np.array([[expected_error(rows, share) for share in STRATA["share"]] for rows in ROWS])
    their_error = np.sqrt(error**2 * replicates / PUBLISHED_REPLICATES + 0.1**2 / 12)
    lines = [["theory", *(f"{each:.2f}" for each in theory.mean(axis=1)), "", ""]]
    for name, values, sd in (("published", published, their_error), ("measured", measured, error)):
        z = np.abs(values - theory) / sd
        lines.append([name, *(f"{each:.2f}" for each in values.mean(axis=1)), (z < 2).sum(), f"{z.max():.1f}"])
    show("Table 4's fixed effects against theory", ["", *ROWS, "of 60 within 2 standard errors", "largest"], lines)


def show_figures(errors):
    bands = [(1, 5), (6, 20), (21, 100), (101, ROWS[-1])]
    show(
        "Figure 5: mean absolute error by stratum size",
        ["students", "stratum size", *METHODS],
        [
            [rows, f"{low} to {high}", *(ours(*mean(part.filter(method=m), "absolute")) for m in METHODS)]
            for rows, (low, high) in product(ROWS, bands)
            if len(part := errors.filter(pl.col("n").is_between(low, high), rows=rows)) > len(METHODS)
        ],
    )
    fourth, fifth = table_4(errors), table_5(errors)
    measured = {stratum: np.array(cells)[:, 1].reshape(-1, 2).T for stratum, cells in fourth.items()}
    gain = {stratum: 100 * (1 - bayes / fixed) for stratum, (fixed, bayes) in measured.items()}
    line = fifth[20][0][1:]
    above = [n for n, cells in fifth.items() if cells[2][1] >= line[0]]
    show(
        "What the text reads from Table 4 and Figures 5 and 6",
        ["claim", "published", "measured"],
        [
            ["MAIHDA is closer, of 60 cases", 56, sum((gain[name] > 0).sum() for name in STRATA["stratum"])],
            ["% less error at 500 and 5,000", "31, 13", "{:.0f}, {:.0f}".format(*gain["Total"][::2])],
            ["the same for FG Black women", "47, 25", "{:.0f}, {:.0f}".format(*gain["FG Black women"][::2])],
            ["Figure 6's line: fixed effects for 20 of 500", 4.4, ours(*line)],
            ["largest stratum in which MAIHDA reaches that line", 5, max(above, default="none")],
        ],
    )


def show_debts(debts):
    rows = []
    for stratum, published in zip(STRATA["stratum"], DEBTS, strict=True):
        if published:
            part = debts.filter(stratum=stratum).with_columns(covered=pl.lit(published).is_between("low", "high"))
            rows.append([stratum, published, ours(*mean(part, "debt")), ours(*mean(part, "covered"))])
    show("Educational debts at 5,000 students", ["stratum", "published (true)", "mean estimate", "coverage"], rows)


def report(measured, replicates):
    print(f"{replicates:,} replicates of each size.")
    show_variances(measured["variances"])
    show_errors(measured["errors"], replicates)
    show_theory(measured["errors"], replicates)
    show_figures(measured["errors"])
    show_debts(measured["debts"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=PUBLISHED_REPLICATES)
    count = parser.parse_args().replicates
    report(measure(count), count)
