"""How do time and memory grow? Prints two Markdown tables. Needs Linux.

Ten times the people and schools may cost twelve times the time and the memory, both measured as in run.py. Two crossed
contexts of 5,000 and 500 levels on 500,000 rows are run once, and the whole process must stay under 2 GB. The exit
status is 1 if a limit is passed.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from run import MeasurementError, command_for, measure
from workloads import CROSSED, EVERY_WORKLOAD, TENFOLD, simulate

GREATEST_RATIO = 12
GREATEST_PEAK = 2_000  # megabytes


def timing(name, seed, runs):
    with tempfile.TemporaryDirectory() as folder:
        command = command_for("maihda", name, simulate(EVERY_WORKLOAD[name], seed), Path(folder), rscript=None)
        return measure([*command, str(runs)])


def tenfold(name, seed):
    """The cells of a row, and whether it is within the limits."""
    small, large = timing(name, seed, 3), timing(TENFOLD[name], seed, 3)
    ratios = large.seconds / small.seconds, large.megabytes / small.megabytes
    seconds, megabytes = (
        f"{small.seconds:.3g} to {large.seconds:.3g}",
        f"{small.megabytes:.0f} to {large.megabytes:.0f}",
    )
    return [seconds, f"{ratios[0]:.1f}×", megabytes, f"{ratios[1]:.1f}×"], max(ratios) <= GREATEST_RATIO


def crossed(name, seed):
    run = timing(name, seed, 1)
    return [f"{run.seconds:.3g}", f"{run.peak:.0f}"], run.peak < GREATEST_PEAK


TABLES = (
    (TENFOLD, tenfold, ("Seconds", "Ratio", "Memory, MB", "Ratio")),
    (CROSSED, crossed, ("Seconds", "Whole process, MB")),
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    known = [*TENFOLD, *CROSSED]
    parser.add_argument("names", nargs="*", default=known, help=f"of {', '.join(known)}")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if unknown := set(options.names) - set(known):
        parser.error(f"unknown workloads: {', '.join(sorted(unknown))}")

    all_met = True
    for listed, benchmark, headings in TABLES:
        if names := [name for name in listed if name in options.names]:
            print("\n| Workload |", " | ".join(headings), "| Verdict |\n" + "|---" * (len(headings) + 2) + "|")
        for name in names:
            try:
                cells, met = benchmark(name, options.seed)
                verdict = "met" if met else "missed"
            except MeasurementError as error:
                cells, verdict = [""] * len(headings), f"failed: {error}"
            all_met &= verdict == "met"
            print(f"| `{name}` |", " | ".join([*cells, verdict]), "|", flush=True)
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
