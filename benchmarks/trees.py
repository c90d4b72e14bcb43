"""Seconds to grow a conditional inference tree, beside partykit. Prints a Markdown table.

Both are given one row for each person of the common binary outcome's designs, on one thread with their libraries
loaded, best of three. The exit status is 1 if ours is slower or the leaves differ in size.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

from run import ONE_THREAD

os.environ.update(ONE_THREAD)  # before the numerical libraries load

import numpy as np
import polars as pl

from maihda.analysis.comparison.trees.learn import learn
from maihda.data.sample import Factor, Numeric
from maihda.simulation.papers.binary_methods import NAMES, Binary


def people(inputs, rows):
    table = Binary(rows=rows, inputs=inputs).simulate(np.random.default_rng(0)).table
    if "people" in table.columns:
        table = table.with_columns(person=pl.int_ranges("people")).explode("person")
        table = table.select(pl.col(NAMES).cast(int), y=(pl.col("person") < pl.col("y")).cast(int))
    return table.sample(fraction=1, shuffle=True, seed=0)


def ours(table):
    inputs = [
        Numeric(name, x) if x.dtype == float else Factor(name, tuple(map(str, range(x.max() + 1))), x)
        for name, x in ((name, table[name].to_numpy()) for name in NAMES)
    ]

    def grow():
        return learn("ctree", inputs, table["y"].to_numpy(), None, True, 0)

    leaves = grow().nodes().filter(pl.col("variable").is_null())
    return min(timeit.repeat(grow, number=1, repeat=3)), sorted(leaves["n"])


def partykit(table, rscript):
    with tempfile.TemporaryDirectory() as folder:
        rows, answer = Path(folder, "rows.csv"), Path(folder, "answer.json")
        table.write_csv(rows)
        subprocess.run([rscript, Path(__file__).with_suffix(".R"), rows, answer], check=True)
        result = json.loads(answer.read_text())
    return result["seconds"][0], result["leaves"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[5000, 200_000])
    parser.add_argument("--rscript", default="Rscript", help="the Rscript of an R with partykit and jsonlite")
    options = parser.parse_args()
    print("| Inputs | Rows | partykit (s) | maihda (s) | Ratio | Leaves | Same sizes |\n" + "|---" * 7 + "|")
    all_met = True
    for inputs in ("categorical", "mixed"):
        for rows in options.rows:
            table = people(inputs, rows)
            (theirs, their_leaves), (seconds, leaves) = partykit(table, options.rscript), ours(table)
            same = leaves == their_leaves
            cells = (
                f"{theirs:.3g} | {seconds:.2g} | {theirs / seconds:.0f}× | {len(leaves)} | {'yes' if same else 'no'}"
            )
            print(f"| {inputs} | {rows:,} | {cells} |", flush=True)
            all_met &= same and seconds <= theirs
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
