"""Effective draws a second of the adjusted model's stratum SD, beside rstanarm. Prints a Markdown table.

Both make their default 4,000 draws on one thread, with their libraries loaded, and ArviZ finds the bulk effective size
of both. rstanarm is given aggregated cells, and its time includes warm-up. Ours is `fit` on the rows, which fits both
models, and the adjusted model's `draws`, best of three. The exit status is 1 if a median ratio is below the target.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from run import ONE_THREAD

os.environ.update(ONE_THREAD)  # before the numerical libraries load

import numpy as np
import polars as pl
from arviz_stats.base import array_stats
from workloads import WORKLOADS, simulate

import maihda

NAMES = ("small_binary", "survey_binary")
TARGET = 50


def ours(table, workload, seed):
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        draws = maihda.fit(table, **workload.call, method="bayes", seed=seed).draws()
        seconds.append(time.perf_counter() - start)
    return min(seconds), draws["sd(stratum)"]


def rstanarm(table, workload, seed, rscript):
    cells = table.group_by(workload.strata).agg(cases=pl.sum("y"), n=pl.len()).sort(workload.strata)
    formula = " + ".join(["cbind(cases, n - cases) ~ (1 | stratum)", *workload.strata])
    with tempfile.TemporaryDirectory() as folder:
        data, answer = Path(folder, "cells.csv"), Path(folder, "answer.json")
        cells.with_row_index("stratum").write_csv(data)
        subprocess.run([rscript, Path(__file__).with_suffix(".R"), data, formula, str(seed), answer], check=True)
        result = json.loads(answer.read_text())
    return result["seconds"], np.array(result["sd"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES, help=f"of {', '.join(NAMES)}")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--rscript", default="Rscript", help="the Rscript of an R with rstanarm and jsonlite")
    options = parser.parse_args()
    print(
        "| Workload | Seed | Program | Seconds | Effective draws | A second | Median SD | Ratio |\n" + "|---" * 8 + "|"
    )
    all_met = True
    for name in options.names:
        workload, ratios = WORKLOADS[name], []
        for seed in options.seeds:
            table = simulate(workload, seed)
            runs = {"rstanarm": rstanarm(table, workload, seed, options.rscript), "maihda": ours(table, workload, seed)}
            rates = {}
            for program, (seconds, sd) in runs.items():
                effective = float(array_stats.ess(sd, method="bulk"))
                rates[program] = effective / seconds
                ratio = rates[program] / rates["rstanarm"]
                cells = (
                    f"{seconds:.3g} | {effective:,.0f} | {rates[program]:,.0f} | {np.median(sd):.3f} | {ratio:,.0f}×"
                )
                print(f"| `{name}` | {seed} | {program} | {cells} |", flush=True)
            ratios.append(rates["maihda"] / rates["rstanarm"])
        all_met &= median(ratios) >= TARGET
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
