"""How often does depth() pick the true order? Prints a Markdown table; the exit status is 1 if it is under 90%.

Each study has 20,000 rows in unequal strata. Every term of the true order, and of those below it, has an independent
normal effect for each combination of its dimensions, of SD 0.06 residual SDs for the true order, and 0.15 below.
"""

import argparse
import sys
from itertools import combinations

import numpy as np
import polars as pl

import maihda

ROWS = 20_000
RESIDUAL_SD = {"gaussian": 1.0, "binomial": np.pi / np.sqrt(3)}


def study(family, shape, order, rng):
    codes = [rng.choice(size, ROWS, p=rng.dirichlet([8] * size)) for size in shape]
    eta = np.zeros(ROWS)
    for size in range(1, order + 1):
        for term in combinations(range(len(shape)), size):
            effects = rng.normal(0, 0.06 if size == order else 0.15, [shape[index] for index in term])
            eta += RESIDUAL_SD[family] * effects[tuple(codes[index] for index in term)]
    y = eta + rng.normal(size=ROWS) if family == "gaussian" else eta + rng.logistic(size=ROWS) > 0.5
    table = pl.DataFrame(dict(zip("abcde", codes, strict=False)))
    ladder = maihda.fit(table.with_columns(y=y), outcome="y", strata=table.columns, draws=0).depth()
    return ladder.filter("selected")["order"].item()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=100)
    count, passed = parser.parse_args().replicates, True
    print("| Family | Strata | True order | Right, % | Too low, % | Too high, % |\n" + "|---" * 6 + "|")
    for family in RESIDUAL_SD:
        for shape in ((2, 3, 4, 4), (2, 3, 4, 4, 4)):
            for order in range(4):
                picks = np.array(
                    [study(family, shape, order, np.random.default_rng([order, seed])) for seed in range(count)]
                )
                right, low, high = (100 * np.mean(share) for share in (picks == order, picks < order, picks > order))
                error = np.sqrt(right * (100 - right) / count)
                passed &= right + 2 * error >= 90
                print(
                    f"| {family} | {np.prod(shape)} | {order} | {right:.0f} ± {error:.0f} | {low:.0f} | {high:.0f} |",
                    flush=True,
                )
    sys.exit(not passed)
