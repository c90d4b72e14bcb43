"""How often clean columns raise a question about codes for no answer, and how often planted codes are found.

    python validation/codes.py [REPLICATES] [FOLDER]

Each shape is drawn REPLICATES times (500 by default), at sizes from 100 to 100,000 rows. A FOLDER of real data adds its
CSV files, whose numeric columns should all be clean, and the NHANES transport files in its `raw` folder. The exit
status is 1 if more than 1 in 200 clean columns is questioned.
"""

import gzip
import io
import sys
from pathlib import Path

import numpy as np
import polars as pl

from maihda.data.cleaning.code_numbers import likely_codes


def rating(rng, n, low, high):
    """Bell-shaped about any point, so that either end may be sparse or empty."""
    centre, spread = rng.uniform(0.2, 0.8), rng.uniform(0.1, 0.35)
    return np.rint(low + (high - low) * rng.normal(centre, spread, n)).clip(low, high)


def used_scale(rng, n, low, high):
    """A rating whose every point is in use."""
    return rng.choice(np.arange(low, high + 1), n, p=rng.dirichlet(np.full(high - low + 1, 6))).astype(float)


def negative_binomial(rng, n):
    mean, shape = np.exp(rng.uniform(-1, 3.5)), np.exp(rng.uniform(-1.5, 1.5))
    return rng.negative_binomial(shape, shape / (shape + mean), n)


def heaped(rng, values):
    unit = rng.choice([1, 5, 10], len(values), p=rng.dirichlet([2, 2, 2]))
    return np.where(values > 7, np.rint(values / unit) * unit, np.rint(values))


def amounts(rng, n):
    return rng.lognormal(rng.uniform(1, 10), rng.uniform(0.3, 1.5), n).round(rng.choice([0, 0, 1, 2]))


def incomes(rng, n):
    return np.rint(rng.lognormal(10, 0.7, n))


def ages(rng, n, top):
    return np.rint(18 + rng.gamma(rng.uniform(3, 6), rng.uniform(5, 9), n)).clip(max=top)


def experience(rng, n):
    return np.floor(rng.gamma(rng.uniform(1, 3), rng.uniform(5, 10), n)) - 1


CLEAN = {
    "Poisson": lambda rng, n: rng.poisson(np.exp(rng.uniform(-1.5, 4.5)), n),
    "Poisson, small mean": lambda rng, n: rng.poisson(rng.uniform(0.5, 3), n),
    "negative binomial": negative_binomial,
    "negative binomial, top-coded at 99": lambda rng, n: negative_binomial(rng, n).clip(max=99),
    "zero-inflated counts": lambda rng, n: rng.poisson(rng.uniform(1, 8), n) * (rng.random(n) < rng.uniform(0.1, 0.7)),
    "Poisson-lognormal": lambda rng, n: rng.poisson(rng.lognormal(rng.uniform(-2, 2), rng.uniform(0.5, 1.5), n)),
    "household size": lambda rng, n: 1 + rng.poisson(rng.gamma(5, rng.uniform(0.2, 0.5), n)),
    "heaped counts": lambda rng, n: heaped(rng, rng.gamma(2, rng.uniform(3, 12), n)),
    "heaped hours, top-coded at 99": lambda rng, n: heaped(rng, rng.gamma(8, 5, n)).clip(max=99),
    "days of the week": lambda rng, n: rng.choice(8, n, p=rng.dirichlet([30, 8, 9, 9, 5, 7, 2, 15])),
    "ages top-coded at 80": lambda rng, n: ages(rng, n, 80),
    "ages top-coded at 99": lambda rng, n: ages(rng, n, 99),
    "ages": lambda rng, n: ages(rng, n, 115),
    "percentages": lambda rng, n: (100 * rng.beta(*rng.uniform(0.5, 8, 2), n)).round(rng.choice([0, 1])),
    "heaped percentages": lambda rng, n: heaped(rng, 100 * rng.beta(*rng.uniform(1, 6, 2), n)),
    "ratings 0 to 10": lambda rng, n: rating(rng, n, 0, 10),
    "ratings 1 to 7": lambda rng, n: rating(rng, n, 1, 7),
    "ratings 1 to 9": lambda rng, n: rating(rng, n, 1, 9),
    "ratings -3 to 3": lambda rng, n: rating(rng, n, -3, 3),
    "ratings -5 to 5": lambda rng, n: rating(rng, n, -5, 5),
    "-2 to 2 without 0": lambda rng, n: rng.choice([-2, -1, 1, 2], n, p=rng.dirichlet([4] * 4)),
    "changes in a count": lambda rng, n: rng.poisson(rng.uniform(1, 6), n) - rng.poisson(rng.uniform(1, 6), n),
    "rounded measurements": lambda rng, n: (rng.normal(rng.uniform(0, 5), 1, n) * 10 ** rng.uniform(0, 2)).round(),
    "standard scores": lambda rng, n: rng.normal(rng.uniform(0, 3), 1, n).round(rng.choice([1, 2])),
    "skewed amounts": amounts,
    "amounts with zeros": lambda rng, n: amounts(rng, n) * (rng.random(n) < 0.7),
    "incomes top-coded at 99,999": lambda rng, n: incomes(rng, n).clip(max=99_999),
    "incomes with losses": lambda rng, n: incomes(rng, n) * rng.choice([1, 0, -0.1], n, p=[0.88, 0.1, 0.02]) // 1,
    "experience from -1": experience,
    "even experience from -1": lambda rng, n: rng.integers(-1, 45, n),
    "age less schooling less 6": lambda rng, n: (rng.integers(18, 65, n) - rng.integers(8, 19, n) - 6).clip(-1),
    "rare counts with a heavy tail": lambda rng, n: np.floor(rng.pareto(rng.uniform(1, 3), n)),
    "days in a month": lambda rng, n: heaped(rng, rng.gamma(0.3, 15, n)).clip(max=30),
    "values of regions": lambda rng, n: rng.choice(rng.lognormal(3, 0.8, rng.integers(6, 40)).round(), n),
}
PLANTED = {
    "7, 9 beside 1 to 5": (lambda rng, n: used_scale(rng, n, 1, 5), [7, 9]),
    "8, 9 beside 1 to 4": (lambda rng, n: used_scale(rng, n, 1, 4), [8, 9]),
    "7, 9 beside 0 to 3": (lambda rng, n: rng.choice(4, n, p=[0.7, 0.18, 0.06, 0.06]), [7, 9]),
    "9 beside 1, 2": (lambda rng, n: used_scale(rng, n, 1, 2), [9]),
    "9 beside 1 to 7": (lambda rng, n: used_scale(rng, n, 1, 7), [9]),
    "77, 99 beside 0 to 10": (lambda rng, n: rating(rng, n, 0, 10), [77, 99]),
    "77, 88, 99 beside 1 to 30": (lambda rng, n: heaped(rng, rng.gamma(1, 9, n)).clip(1, 30), [77, 88, 99]),
    "97, 98, 99 beside counts": (lambda rng, n: rng.negative_binomial(1.5, 0.3, n), [97, 98, 99]),
    "98, 99 beside ages to 89": (lambda rng, n: ages(rng, n, 89), [98, 99]),
    "-1, -2 beside 1 to 4": (lambda rng, n: used_scale(rng, n, 1, 4), [-2, -1]),
    "-1 beside 0 to 10": (lambda rng, n: used_scale(rng, n, 0, 10), [-1]),
    "-1 beside counts": (lambda rng, n: rng.negative_binomial(0.8, 0.25, n), [-1]),
    "-1, -2 beside amounts with zeros": (lambda rng, n: incomes(rng, n) * (rng.random(n) < 0.8), [-2, -1]),
    "-9 to -1 beside 1 to 5": (lambda rng, n: used_scale(rng, n, 1, 5), list(range(-9, 0))),
    "-9, -8, -2, -1 beside 0 to 36": (lambda rng, n: rng.binomial(36, rng.beta(2, 5, n)), [-9, -8, -2, -1]),
    "-9 beside -3 to 3": (lambda rng, n: used_scale(rng, n, -3, 3), [-9]),
    "-99 beside standard scores": (lambda rng, n: rng.normal(size=n), [-99]),
    "-9 among gains and losses": (lambda rng, n: rng.normal(20_000, 20_000, n).round(), [-9]),
    "94, 97, 98 beside 1 to 5": (lambda rng, n: used_scale(rng, n, 1, 5), [94, 97, 98]),
    "95 beside 0 to 10": (lambda rng, n: used_scale(rng, n, 0, 10), [95]),
    "990 beside 1, 2": (lambda rng, n: used_scale(rng, n, 1, 2), [990]),
    "-92, -91, -99 beside 1 to 4": (lambda rng, n: used_scale(rng, n, 1, 4), [-99, -92, -91]),
    "-11, -9 beside 1 to 5": (lambda rng, n: used_scale(rng, n, 1, 5), [-11, -9]),
    "-100, 94 beside 1 to 7": (lambda rng, n: used_scale(rng, n, 1, 7), [-100, 94]),
    "990, 998 beside ages": (lambda rng, n: ages(rng, n, 80), [990, 998]),
    "666 beside ages": (lambda rng, n: ages(rng, n, 80), [666]),
    "888 beside blood pressures": (lambda rng, n: rng.normal(125, 18, n).round(), [888]),
    "999.9 beside weights": (lambda rng, n: rng.lognormal(4.3, 0.25, n).round(1), [999.9]),
    "99.9 beside body mass": (lambda rng, n: rng.lognormal(3.3, 0.2, n).round(1), [99.9]),
    "99999 among incomes": (incomes, [99_999]),
    "9999995 beside incomes": (incomes, [9_999_995]),
    "99999998, 99999999 beside incomes": (incomes, [99_999_998, 99_999_999]),
}


def size(rng, largest):
    return round(np.exp(rng.uniform(np.log(100), np.log(largest))))


def false_questions(name, replicates, largest=100_000):
    """How many clean columns of one shape are questioned."""
    rng = np.random.default_rng([0, *name.encode()])
    return sum(len(likely_codes(CLEAN[name](rng, size(rng, largest)))) > 0 for _ in range(replicates))


def detections(name, replicates, largest=100_000):
    """How many columns with codes in 0.5% to 10% of their rows are questioned, and how many get just those named."""
    rng = np.random.default_rng([1, *name.encode()])
    draw, codes = PLANTED[name]
    asked = exact = 0
    for _ in range(replicates):
        values = draw(rng, size(rng, largest)).astype(float)
        count = max(1, round(len(values) * np.exp(rng.uniform(np.log(0.005), np.log(0.1)))))
        planted = rng.choice(codes, count)
        values[rng.choice(len(values), count, replace=False)] = planted
        found = set(likely_codes(values))
        asked, exact = asked + bool(found), exact + (found == set(planted))
    return asked, exact


def real_columns(folder):
    """Each numeric column of the real files, with the values that are questioned."""
    import pyreadstat

    frames = {path.name: pl.read_csv(path, infer_schema_length=None) for path in sorted(folder.glob("*.csv"))}
    for path in sorted(folder.glob("raw/*.xpt.gz")):
        content = io.BytesIO(gzip.decompress(path.read_bytes()))
        frames[path.name] = pyreadstat.read_xport(content, output_format="polars")[0]
    for name, frame in frames.items():
        for column in frame:
            if column.dtype.is_numeric():
                yield name, column.name, likely_codes(column.drop_nulls().to_numpy()).tolist()


def main(replicates=500, folder=None):
    replicates, total = int(replicates), 0
    print("| clean column | questioned |\n|---|---|")
    for name in CLEAN:
        total += (count := false_questions(name, replicates))
        print(f"| {name} | {count / replicates:.1%} |", flush=True)
    rate = total / (replicates * len(CLEAN))
    print(f"| all {replicates * len(CLEAN):,} | {rate:.2%} |")
    print("\n| planted codes | questioned | named exactly |\n|---|---|---|")
    shares = []
    for name in PLANTED:
        shares.append(np.divide(detections(name, replicates), replicates))
        print(f"| {name} | {shares[-1][0]:.1%} | {shares[-1][1]:.1%} |", flush=True)
    print(f"| all {replicates * len(PLANTED):,} | {{:.1%}} | {{:.1%}} |".format(*np.mean(shares, axis=0)))
    if folder:
        columns = list(real_columns(Path(folder)))
        print(f"\nOf {len(columns)} real columns, these are questioned:")
        print("\n".join(f"{name} {column}: {codes}" for name, column, codes in columns if codes))
    return int(rate > 1 / 200)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
