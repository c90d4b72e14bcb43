"""Time everything that a user can call, on a small input and on ten times as much. Prints Markdown tables. Needs Linux.

Each case in cases.py has a process to itself, and each library one thread. Times are CPU seconds, and memory is the
whole process's peak.

A "fit" runs from a CSV file to every standard table with intervals; a "read" stops at point estimates; a
"method", "plot" or "save" starts from a fit with its draws; a "command" is the whole process. The cases are ranked by
their time on the large input over that of a bare read of the same file, which for a command includes starting Python
and Polars. The exit status is 1 if a case fails or grows more than twelvefold, or a check of start-up is missed.
"""

import argparse
import contextlib
import json
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from cases import CASES, call_of, table_of, write
from run import HERE, MeasurementError, compile_libraries, measure

GREATEST_GROWTH, GREATEST_START = 12, 3
NUMERICAL = {"numpy", "scipy", "polars", "pandas", "pyarrow", "matplotlib", "sklearn"}
MAIHDA = [sys.executable, "-m", "maihda"]
NHANES = "--outcome high_bp --strata sex race age_group poverty --out report.html --out results.json"
IMPORTS = "import numpy, scipy.optimize, polars, matplotlib.figure"


class Row(NamedTuple):
    distance: float
    cells: list[str]
    is_sound: bool


def whole_process(command, options):
    return measure([sys.executable, HERE / "whole_process.py", str(options.cap), *command], None, options.memory_cap)


def write_inputs(case, scale, seed):
    """The data, and an analysis file that names them. Returns the number of rows."""
    table, strata = table_of(case, scale, seed), case.workload.strata
    write(table, Path(f"data{case.suffix}"))
    settings = {"data": f"data{case.suffix}", "outcome": call_of(case)["outcome"], "strata": [strata, strata[1:]]}
    Path("analysis.toml").write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()))
    return table.height


def time_case(name, scale, options):
    case = CASES[name]
    if isinstance(case.job, str):
        strata = " ".join(case.workload.strata) if case.workload else ""
        words = case.job.format(data=f"data{case.suffix}", strata=strata, scale=scale, seed=options.seed).split()
        return whole_process([*MAIHDA, *words], options)
    command = [sys.executable, HERE / "cases.py", name, str(scale), str(options.seed)]
    timing = measure(command, options.cap, options.memory_cap)
    if not timing.finished:
        raise MeasurementError(f"over {options.cap:g} s")
    return timing


def time_reading(case, options):
    """Of a wide file, the command describes every column, while a fit reads only its own."""
    is_command = isinstance(case.job, str)
    columns = [] if is_command or not case.spare_columns else ["y", *case.workload.strata]
    command = [sys.executable, HERE / "bare_read.py", f"data{case.suffix}", "1" if is_command else "3", *columns]
    return (whole_process(command, options) if is_command else measure(command)).seconds


def row_of(name, options):
    case, timings, rows = CASES[name], [], ""
    try:
        for scale in (1, 10) if case.has_large_input else (1,):
            rows = f"{write_inputs(case, scale, options.seed):,}" if case.workload else ""
            timings.append(time_case(name, scale, options))
    except MeasurementError as error:
        seconds = ", ".join([*(f"{timing.seconds:.2f}" for timing in timings), f"**{error}**"])
        return Row(float("inf"), [name, rows, seconds, "", "", ""], is_sound=False)
    small, large = timings[0], timings[-1]
    growth = large.seconds / small.seconds
    is_sound = max(growth, large.peak / small.peak) <= GREATEST_GROWTH
    distance = large.seconds / time_reading(case, options) if case.workload else 0
    cells = [
        ", ".join(f"{timing.seconds:.2f}" for timing in timings),
        ", ".join(f"{timing.peak:,.0f}" for timing in timings),
        f"{growth:.1f}×{'' if is_sound else ' **too steep**'}" if case.has_large_input else "",
        f"{distance:,.{int(distance < 10)}f}×" if distance else "",
    ]
    return Row(distance, [name, rows, *cells], is_sound)


def start_up(options):
    """Each check, its result, and whether it is met."""
    command = [sys.executable, "-X", "importtime", *MAIHDA[1:], "--help"]
    lines = subprocess.run(command, capture_output=True, check=True, text=True).stderr.splitlines()
    loaded = sorted(NUMERICAL & {line.rpartition("|")[2].strip() for line in lines})
    seconds = whole_process([*MAIHDA, "--help"], options).seconds
    yield "`maihda --help`", f"{seconds:.2f} s, importing {', '.join(loaded) or 'no numerical library'}", not loaded
    if options.nhanes:
        commands = [*MAIHDA, "run", options.nhanes, *NHANES.split()], [sys.executable, "-c", IMPORTS]
        turns = [[whole_process(command, options).seconds for command in commands] for _ in range(3)]
        ours, imports = map(min, zip(*turns, strict=True))
        result = f"{ours:.2f} s, {ours / imports:.1f}× the imports' {imports:.2f} s (limit {GREATEST_START}×)"
        yield "NHANES with its report", result, ours <= GREATEST_START * imports


def print_table(headings, rows):
    print(f"| {' | '.join(headings)} |", "|---" * len(headings) + "|", sep="\n")
    print(*(f"| {' | '.join(cells)} |" for cells in rows), "", sep="\n", flush=True)


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="*", default=[""], help="parts of names, such as save, binary or start-up")
    parser.add_argument("--nhanes", type=lambda text: Path(text).resolve(), help="nhanes.csv, to time its command")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="by default, a fresh one")
    parser.add_argument("--cap", type=float, default=40, help="seconds for each process")
    parser.add_argument("--memory-cap", type=int, default=6, help="gigabytes for each process")
    options = parser.parse_args()
    options.names = [name for name in (*CASES, "start-up") if any(part in name for part in options.filters)]
    if not options.names:
        parser.error(f"no name has any of those parts. The names are: {'; '.join(CASES)}; start-up")
    return options


def main():
    options, rows = parse_options(), []
    print(f"Seed {options.seed}.\n")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        compile_libraries(folder)
        for name in filter(CASES.__contains__, options.names):
            rows.append(row_of(name, options))
            print(*rows[-1].cells, sep=" | ", file=sys.stderr, flush=True)
        checks = list(start_up(options)) if "start-up" in options.names else []
    if rows:
        headings = ("Case", "Rows, large", "CPU s: small, large", "Peak MB", "Growth", "Against reading")
        print_table(headings, [row.cells for row in sorted(rows, key=lambda row: -row.distance)])
    if checks:
        print_table(("Check", "Result", "Met"), [(*cells, "yes" if is_met else "**no**") for *cells, is_met in checks])
    return 0 if all(row.is_sound for row in rows) and all(is_met for *_, is_met in checks) else 1


if __name__ == "__main__":
    sys.exit(main())
