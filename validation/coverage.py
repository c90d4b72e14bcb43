"""How often do 95% intervals cover the truth? Prints two Markdown tables: the plain model, with the conventional
intervals beside ours, and models with contexts, slopes and growth.

Stratum means, contrasts, trajectories and slopes (adjusted model) must be covered 93% of the time, and at most 97%
where an interaction is clear and the outcome common; the gap between the extreme strata, 93%; the VPC and VPC(t) (null
model) and the PCV, 90%. A design fails, and the exit status is 1, if it misses a bound by more than two Monte Carlo
standard errors, or if any fit fails. A missing interval counts as a miss, unless the measure itself is reported as
undefined; the table counts those.
"""

import argparse
import os
import sys
import zlib
from collections import Counter

import numpy as np
import polars as pl
from designs import DESIGNS
from joblib import Parallel, delayed, parallel_config
from level_designs import LEVEL_DESIGNS, TIMES

import maihda

BY_STRATUM = ("means", "contrasts", "trajectories", "slopes")
FLOORS = dict.fromkeys((*BY_STRATUM, "gap"), 0.93) | dict.fromkeys(("VPC", "VPC(t)", "PCV"), 0.90)
CEILING = 0.97
ALLOWANCE = 2  # standard errors


def covers(interval, truth):
    if interval.conf_low is None or interval.conf_high is None:
        return None if interval.estimate is None else 0.0
    return float(interval.conf_low <= truth <= interval.conf_high)


def share_covered(table, truths):
    """The rows of `table` are matched to `truths` by all its other columns."""
    keys = truths.drop("truth").schema
    matched = truths.join(table.cast(dict(keys)), list(keys), validate="1:1")
    return matched.select(pl.col("truth").is_between("conf_low", "conf_high").sum()).item() / truths.height


def plain_coverage(study, seed):
    ours = maihda.fit(study.table, **study.call, seed=seed)
    conventional = maihda.fit(study.table, **study.call, intervals="conventional")
    return {
        "means": share_covered(ours.strata(), study.means),
        "conventional means": share_covered(conventional.strata(), study.means),
        "VPC": covers(ours.vpc, study.vpc),
        "conventional VPC": covers(conventional.vpc, study.vpc),
        "PCV": covers(ours.pcv, study.pcv),
    }


def level_coverage(study, seed):
    """Contrasts are differences: of each stratum from the first, and between the highest and the lowest."""
    result = maihda.fit(study.table, **study.call, seed=seed)
    versus, truth = study.means.drop("truth").row(0, named=True), pl.col("truth")
    differences = result.contrasts(versus=versus).filter(measure="difference")
    gap = result.contrasts().filter(contrast="gap", measure="difference")
    covered = {
        "means": share_covered(result.strata(), study.means),
        "contrasts": share_covered(differences, study.means.with_columns(truth - truth.first())[1:]),
        "gap": share_covered(gap, study.means.select(truth.max() - truth.min(), contrast=pl.lit("gap"))),
        "VPC": covers(result.vpc, study.vpc),
        "PCV": covers(result.pcv, study.pcv),
    }
    if study.slopes is not None:
        covered["slopes"] = share_covered(result.slopes(), study.slopes)
    if study.trajectories is not None:
        covered["trajectories"] = share_covered(result.trajectories(times=TIMES), study.trajectories)
        covered["VPC(t)"] = share_covered(result.over_time(TIMES).filter(measure="vpc", model="null"), study.vpcs)
    return covered


TABLES = (
    (DESIGNS, plain_coverage, ("means", "conventional means", "VPC", "conventional VPC", "PCV")),
    (LEVEL_DESIGNS, level_coverage, (*BY_STRATUM, "gap", "VPC", "VPC(t)", "PCV")),
)


def replicate(design, coverage_of, number, seed):
    """One study's coverage by column, or the reason why it failed."""
    study = design.simulate(np.random.default_rng([seed, zlib.crc32(design.name.encode()), number]))
    try:
        return coverage_of(study, number)
    except Exception as error:  # counted and shown, so that one failure does not cost the whole run
        return f"{type(error).__name__}: {error}"


def summarise(values):
    """The coverage and its standard error. The study is the unit, as the strata of one study are not independent."""
    return (np.mean(values), np.std(values, ddof=1) / np.sqrt(len(values))) if len(values) > 1 else (np.nan, np.nan)


def shortfalls(design, covered):
    for column in filter(FLOORS.get, covered):
        floor, (coverage, error) = FLOORS[column], summarise(covered[column])
        if not coverage + ALLOWANCE * error >= floor:
            yield f"{column} under {floor:.0%}"
        if column in BY_STRATUM and design.clear_interaction and coverage - ALLOWANCE * error > CEILING:
            yield f"{column} over {CEILING:.0%}"


def report(design, columns, outcomes):
    """Print a design's row, and return whether it passed."""
    failures = Counter(outcome for outcome in outcomes if isinstance(outcome, str))
    fitted = [outcome for outcome in outcomes if isinstance(outcome, dict)]
    measured = fitted[0] if fitted else ()
    covered = {column: [outcome[column] for outcome in fitted if outcome[column] is not None] for column in measured}
    cells = dict.fromkeys(columns, "")
    for column, values in covered.items():
        coverage, error = summarise(values)
        undefined = len(fitted) - len(values)
        cells[column] = f"{100 * coverage:.1f} ± {100 * error:.1f}" + f" ({undefined} undefined)" * (undefined > 0)
    problems = [*shortfalls(design, covered), *(f"{count} × {reason}" for reason, count in failures.items())]
    verdict = "FAIL: " + "; ".join(problems) if problems else "pass"
    print("|", " | ".join([design.name, *cells.values(), verdict]), "|", flush=True)
    return not problems


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=100, help="studies for each design")
    parser.add_argument(
        "--designs", nargs="+", default=[""], metavar="TEXT", help="those whose names hold any of these"
    )
    parser.add_argument("--jobs", type=int, default=-1, help="processes, of one thread each; all cores by default")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chosen = [design for design in DESIGNS + LEVEL_DESIGNS if any(text in design.name for text in options.designs)]
    if not chosen or options.replicates < 2:
        parser.error("choose at least one design and two replicates")

    print(f"Coverage in percent, ± its Monte Carlo standard error, from {options.replicates} studies a design.")
    os.environ["POLARS_MAX_THREADS"] = "1"  # the workers inherit it
    passed, numbers = 0, range(options.replicates)
    with parallel_config("loky", inner_max_num_threads=1), Parallel(options.jobs) as parallel:
        for listed, coverage_of, columns in TABLES:
            if designs := [design for design in listed if design in chosen]:
                headings = ["Design", *(column[0].upper() + column[1:] for column in columns), "Verdict"]
                print("\n|", " | ".join(headings), "|\n" + "|---" * len(headings) + "|")
            for design in designs:
                studies = (delayed(replicate)(design, coverage_of, number, options.seed) for number in numbers)
                passed += report(design, columns, parallel(studies))
    print(f"\n{passed} of {len(chosen)} designs passed.")
    return 0 if passed == len(chosen) else 1


if __name__ == "__main__":
    sys.exit(main())
