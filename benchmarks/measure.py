"""Time one program on one Parquet file, in a process of its own: measure.py maihda|glmm WORKLOAD FILE [RUNS].

Prints one JSON object a line, as it goes, so that a run that is cut short keeps what it had finished.
"""

import json
import re
import sys
import time
import warnings
from pathlib import Path

import polars as pl
from workloads import EVERY_WORKLOAD, simulate


def report(**values):
    print(json.dumps(values), flush=True)


def repeat(job, runs):
    """So many runs, or as many as fit in half a second."""
    report(started=time.time())
    seconds = []
    while len(seconds) < runs or sum(seconds) < 0.5:
        start = time.perf_counter()
        job()
        seconds.append(time.perf_counter() - start)
        report(seconds=seconds[-1])


def resident_megabytes(field):
    """From Linux's account of this process; getrusage would include the parent's peak."""
    return int(re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6


def measure_maihda(workload, path, runs):
    import maihda

    def analyse(table):
        if not workload.intervals:
            return maihda.fit(table, **workload.call, draws=0)
        result = maihda.fit(table, **workload.call)
        tables = (result.measures, result.variances, result.coefficients, result.fits, result.interactions)
        return [make() for make in tables] + [result.strata(model=model) for model in ("null", "adjusted")]

    small = EVERY_WORKLOAD["small_binary"]
    maihda.fit(simulate(small, 0), **small.call, draws=0)  # loads the libraries that are imported late
    libraries = resident_megabytes("VmRSS")
    table = pl.read_parquet(path)
    repeat(lambda: analyse(table), runs)
    peak = resident_megabytes("VmHWM")
    report(megabytes=peak - libraries, peak=peak)


def measure_glmm(workload, path, runs):
    """The peer at its best: its grouping columns are built beforehand and its optional tests are off."""
    import glmm

    groups = [pl.concat_str(workload.strata).alias("stratum"), pl.col("^(id|school)$").cast(pl.String)]
    table = pl.read_parquet(path).with_columns(group.cast(pl.Categorical) for group in groups).to_pandas()
    options = {"family": workload.family.replace("_", ""), "satterthwaite": False, "anova_test": "Wald"}
    warnings.simplefilter("ignore")
    repeat(lambda: [glmm.fit(table, formula, **options) for formula in workload.formulas], runs)


if __name__ == "__main__":
    program, name, path, *runs = sys.argv[1:]
    {"maihda": measure_maihda, "glmm": measure_glmm}[program](EVERY_WORKLOAD[name], path, int(runs[0]) if runs else 3)
