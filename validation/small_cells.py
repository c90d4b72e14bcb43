"""What the protection of small cells costs: the people left out, the change in the VPC, and minorities lost.

Usage: python validation/small_cells.py [nhanes.csv]
"""

import json
import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

import maihda

DIMENSIONS = ["sex", "race", "age_group", "poverty", "education", "born_us"]
STUDIES = 200


def published(result):
    with tempfile.TemporaryDirectory() as folder:
        result.save(Path(folder) / "results.json")
        return json.loads((Path(folder) / "results.json").read_bytes())


def real(path):
    whole = pl.read_csv(path, null_values="NA")
    print("| people | dimensions | outcome | in small strata | left out | change in the VPC, in its SDs |")
    for rows, count in ((None, 4), (None, 5), (None, 6), (500, 4), (200, 3)):
        for outcome in ("sbp", "high_bp"):
            data = whole.sample(rows, seed=1) if rows else whole
            result = maihda.fit(data, outcome=outcome, strata=DIMENSIONS[:count])
            saved, (vpc, low, high) = published(result), result.vpc
            small, people = result.strata().filter(pl.col("n") < 5)["n"].sum(), saved["eligible_people"]
            moved = abs(saved["measures"][0]["estimate"] - vpc) / ((high - low) / 3.92)
            left_out = people - saved["overview"]["people"]
            print(f"| {people:,} | {count} | {outcome} | {small} | {left_out} | {moved:.2f} |")


def minorities():
    """One group of four has 1 to 4 people in each stratum, and the others 40."""
    print("| the minority's strata | outcome | its people left out | studies in which it has no coefficient |")
    for shape in ((2, 2, 3), (4, 3), (2, 3, 3), (2, 3, 4)):
        names = ["group", *"abc"[: len(shape)]]
        for outcome in ("continuous", "binary"):
            shares = []
            for seed in range(STUDIES):
                rng = np.random.default_rng(seed)
                strata = np.array(list(product(range(4), *map(range, shape))))
                sizes = np.where(strata[:, 0] == 3, rng.integers(1, 5, len(strata)), 40)
                data = pl.DataFrame(np.repeat(strata, sizes, axis=0), names)
                noise = rng.normal(size=len(data))
                data = data.with_columns(y=noise > 0.5 if outcome == "binary" else noise)
                saved = published(maihda.fit(data, outcome="y", strata=names, draws=0))
                shares.append((len(data) - saved["overview"]["people"]) / len(data.filter(group=3)))
            lost = np.mean(np.array(shares) == 1)
            print(f"| {' × '.join(map(str, shape))} | {outcome} | {np.mean(shares):.0%} | {lost:.0%} |")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        real(sys.argv[1])
    minorities()
