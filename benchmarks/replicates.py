"""The speed of simulations on the published binary design. Prints Markdown tables; exits with 1 if a target is missed.

A replicate of ours draws the sample as counts, fits the null and the adjusted model and estimates the strata. lme4 fits
only the adjusted model, to one sample's rows, already in memory. Each has one thread. The time on two cores includes
starting the processes.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from run import ONE_THREAD

os.environ.update(ONE_THREAD)  # before the numerical libraries load

import numpy as np
import polars as pl

import maihda
from maihda.simulation.papers import DESIGNS

ROWS = (5000, 200_000)
OVER_LME4, ON_TWO_CORES = 100, 1.7


def ours(rows, replicates, jobs):
    start = time.perf_counter()
    simulation = maihda.simulate("binary", "adjusted", replicates, draws=0, jobs=jobs, rows=rows)
    return time.perf_counter() - start, simulation


def lme4(rows, rscript, limit):
    """Seconds, or None if it was stopped at the limit."""
    study = DESIGNS["binary"](rows=rows).simulate(np.random.default_rng(0))
    cells = study.table.with_row_index("stratum")
    people = cells[np.repeat(np.arange(len(cells)), cells["people"])]
    people = people.with_columns(y=(pl.int_range(pl.len()).over("stratum") < pl.col("y")).cast(int))
    formula = " + ".join(["y ~ (1 | stratum)", *study.keywords["strata"]])
    with tempfile.TemporaryDirectory() as folder:
        people.write_csv(path := Path(folder, "rows.csv"))
        command = [rscript, Path(__file__).with_suffix(".R"), path, formula]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            process.stdout.readline()  # the data are loaded
            try:
                process.wait(limit)
            except subprocess.TimeoutExpired:
                process.kill()
                return None
            return float(process.stdout.read())


def beside_lme4(options):
    print("| Rows | maihda, ms | lme4, s | Ratio | Target |\n" + "|---" * 5 + "|")
    all_met = True
    for rows in ROWS:
        seconds, peer = ours(rows, 300, 1)[0] / 300, lme4(rows, options.rscript, options.limit)
        over, peer = "" if peer else "over ", peer or options.limit
        all_met &= peer / seconds >= OVER_LME4
        print(f"| {rows:,} | {1000 * seconds:.2g} | {over}{peer:.3g} | {over}{peer / seconds:,.0f}× | {OVER_LME4}× |")
    return all_met


def on_cores(options):
    (one, alone), (two, shared) = (ours(ROWS[0], options.replicates, jobs) for jobs in (1, 2))
    is_same = alone.replicates().equals(shared.replicates())
    print("| Replicates | One core, s | Two cores, s | Ratio | Target | Same numbers |\n" + "|---" * 6 + "|")
    print(f"| {options.replicates:,} | {one:.1f} | {two:.1f} | {one / two:.2f}× | {ON_TWO_CORES}× | {is_same} |")
    return is_same and one / two >= ON_TWO_CORES


def main():
    parts = {"lme4": beside_lme4, "cores": on_cores}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--rscript", default="Rscript", help="the Rscript of an R with lme4")
    parser.add_argument("--limit", type=float, default=60, help="seconds after which lme4 is stopped")
    parser.add_argument("--replicates", type=int, default=10_000, help="on one core and on two")
    options, all_met = parser.parse_args(), True
    ours(ROWS[0], 2, 1)  # loads the libraries
    for name in [options.only] if options.only else parts:
        all_met &= parts[name](options)
        print(flush=True)
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
