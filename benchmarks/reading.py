"""How quickly, and in how little memory, are files read? Prints a Markdown table. Needs Linux and 2 GB of disk.

A clean CSV file of 2 million rows, checks included, may take twice as long as Polars alone. `maihda run` on 50 million
rows of categories, in Parquet and in CSV, must stay under 1 GB. The exit status is 1 if a limit is passed.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import pyreadstat

from maihda.data.files.read import read
from maihda.data.prepare import prepare, request_for
from maihda.spec import Spec

GREATEST_RATIO = 2
GREATEST_PEAK = 1_000  # megabytes
DIMENSIONS = {
    "sex": ["Male", "Female"],
    "race": ["White", "Black", "Hispanic", "Asian"],
    "education": [1, 2, 3, 4],
    "age": ["18-29", "30-44", "45-59", "60+"],
}


def people(rows, seed):
    rng = np.random.default_rng(seed)
    columns = {
        name: pl.Series(labels).gather(rng.integers(len(labels), size=rows)) for name, labels in DIMENSIONS.items()
    }
    return pl.DataFrame({**columns, "bmi": rng.normal(27, 5, rows).round(3), "ill": rng.binomial(1, 0.3, rows)})


def best_seconds(*jobs, runs=9):
    """The jobs take turns, so that a busy moment does not fall on one alone."""
    seconds = np.empty((runs, len(jobs)))
    for run, position in np.ndindex(seconds.shape):
        start = time.perf_counter()
        jobs[position]()
        seconds[run, position] = time.perf_counter() - start
    return seconds.min(axis=0)


def against_polars(path, outcome):
    spec = Spec(outcome=outcome, strata=list(DIMENSIONS))
    return best_seconds(lambda: pl.read_csv(path), lambda: read(path, request_for(spec)), lambda: prepare(path, spec))


def clean_csv(folder):
    for quoting, name in [("necessary", "CSV"), ("non_numeric", "CSV with quoted text")]:
        people(2_000_000, 0).write_csv(folder / "clean.csv", quote_style=quoting)
        for outcome, kind in [("bmi", "continuous"), ("ill", "binary")]:
            bare, checked, coded = against_polars(folder / "clean.csv", outcome)
            result = f"{checked:.2f} s, {checked / bare:.1f}× Polars ({coded / bare:.1f}× once cleaned and coded)"
            yield f"{name}, 2 million rows, {kind} outcome", result, checked / bare <= GREATEST_RATIO


def wide_stata(folder):
    path = folder / "wide.dta"
    codes = np.random.default_rng(0).integers(1, 5, (50_000, 500), dtype=np.int32)
    pl.DataFrame(codes).to_pandas().to_stata(path, write_index=False, version=118)
    request = request_for(Spec(outcome="column_400", strata=["column_1", "column_2", "column_3"]))
    used, whole = best_seconds(
        lambda: read(path, request), lambda: pyreadstat.read_dta(path, output_format="polars"), runs=2
    )
    yield "Stata, 50,000 rows, 4 of 500 columns", f"{used:.2f} s ({whole:.1f} s for all columns)", True


def write_long(path):
    rows = pl.concat([people(1_000_000, 0).drop("bmi").lazy()] * 50)
    (rows.sink_csv if path.suffix == ".csv" else rows.sink_parquet)(path)


def long_files(folder):
    for name in ("Parquet", "CSV"):
        path = folder / f"long.{name.lower()}"
        writer = multiprocessing.get_context("spawn").Process(target=write_long, args=(path,))
        writer.start()  # apart, because a child's peak starts from its parent's
        writer.join()
        command = [sys.executable, "-m", "maihda", "run", path, "--outcome", "ill", "--strata", *DIMENSIONS]
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds, peak = time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6
        result = "failed" if status else f"{seconds:.1f} s, peak {peak:.0f} MB"
        yield f"`maihda run`, {name}, 50 million rows", result, not status and peak < GREATEST_PEAK
        path.unlink()


def main():
    cases = {"long": long_files, "csv": clean_csv, "stata": wide_stata}  # memory first, while this process is small
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=cases)
    only = parser.parse_args().only
    print("| file | result | within its limit |\n|---|---|---|")
    passed = True
    with tempfile.TemporaryDirectory() as folder:
        for case in [cases[only]] if only else cases.values():
            for name, result, is_within in case(Path(folder)):
                print(f"| {name} | {result} | {'yes' if is_within else 'no'} |", flush=True)
                passed &= is_within
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
