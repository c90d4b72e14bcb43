"""How often do 95% intervals cover the truth? Prints a Markdown table, with the conventional intervals beside ours.

Stratum means (adjusted model) must be covered 93% of the time, and at most 97% where an interaction is clear and the
outcome common; the VPC (null model) and the PCV, 90%. A design fails, and the exit status is 1, if it misses a bound by
more than two Monte Carlo standard errors, or if any fit fails. A missing interval counts as a miss, unless the measure
itself is reported as undefined; the table counts those.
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

import maihda

FLOORS = {"means": 0.93, "VPC": 0.90, "PCV": 0.90}
CEILING = 0.97
ALLOWANCE = 2  # standard errors
COLUMNS = ("means", "conventional means", "VPC", "conventional VPC", "PCV")


def covers(interval, truth):
    if interval.conf_low is None or interval.conf_high is None:
        return None if interval.estimate is None else 0.0
    return float(interval.conf_low <= truth <= interval.conf_high)


def share_of_means_covered(result, study):
    table = study.means.join(result.strata().cast(dict.fromkeys(study.call["strata"], pl.String)), study.call["strata"])
    return table.select(pl.col("truth").is_between("conf_low", "conf_high").sum()).item() / study.means.height


def replicate(design, number, seed):
    """One study's coverage by column, or the reason why it failed."""
    study = design.simulate(np.random.default_rng([seed, zlib.crc32(design.name.encode()), number]))
    try:
        ours = maihda.fit(study.table, **study.call, seed=number)
        conventional = maihda.fit(study.table, **study.call, intervals="conventional")
        return {
            "means": share_of_means_covered(ours, study),
            "conventional means": share_of_means_covered(conventional, study),
            "VPC": covers(ours.vpc, study.vpc),
            "conventional VPC": covers(conventional.vpc, study.vpc),
            "PCV": covers(ours.pcv, study.pcv),
        }
    except Exception as error:  # counted and shown, so that one failure does not cost the whole run
        return f"{type(error).__name__}: {error}"


def summarise(values):
    """The coverage and its standard error. The study is the unit, as the strata of one study are not independent."""
    return (np.mean(values), np.std(values, ddof=1) / np.sqrt(len(values))) if len(values) > 1 else (np.nan, np.nan)


def shortfalls(design, covered):
    for column, floor in FLOORS.items():
        coverage, error = summarise(covered[column])
        if not coverage + ALLOWANCE * error >= floor:
            yield f"{column} under {floor:.0%}"
        if column == "means" and design.clear_interaction and coverage - ALLOWANCE * error > CEILING:
            yield f"{column} over {CEILING:.0%}"


def report(design, outcomes):
    """Print a design's row, and return whether it passed."""
    failures = Counter(outcome for outcome in outcomes if isinstance(outcome, str))
    fitted = [outcome for outcome in outcomes if isinstance(outcome, dict)]
    covered = {column: [outcome[column] for outcome in fitted if outcome[column] is not None] for column in COLUMNS}
    cells = []
    for values in covered.values():
        coverage, error = summarise(values)
        undefined = len(fitted) - len(values)
        cells.append(f"{100 * coverage:.1f} ± {100 * error:.1f}" + (f" ({undefined} undefined)" if undefined else ""))
    problems = [*shortfalls(design, covered), *(f"{count} × {reason}" for reason, count in failures.items())]
    print(
        "|", " | ".join([design.name, *cells, "FAIL: " + "; ".join(problems) if problems else "pass"]), "|", flush=True
    )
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
    designs = [design for design in DESIGNS if any(text in design.name for text in options.designs)]
    if not designs or options.replicates < 2:
        parser.error("choose at least one design and two replicates")

    print(f"Coverage in percent, ± its Monte Carlo standard error, from {options.replicates} studies a design.\n")
    headings = ["Design", *(column[0].upper() + column[1:] for column in COLUMNS), "Verdict"]
    print("|", " | ".join(headings), "|\n" + "|---" * len(headings) + "|")
    os.environ["POLARS_MAX_THREADS"] = "1"  # the workers inherit it
    passed = 0
    with parallel_config("loky", inner_max_num_threads=1), Parallel(options.jobs) as parallel:
        for design in designs:
            studies = (delayed(replicate)(design, number, options.seed) for number in range(options.replicates))
            passed += report(design, parallel(studies))
    print(f"\n{passed} of {len(designs)} designs passed.")
    return 0 if passed == len(designs) else 1


if __name__ == "__main__":
    sys.exit(main())
