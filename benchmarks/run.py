"""Time both models of a MAIHDA beside the fastest peer, and print a Markdown table. Needs Linux.

Each program has a process and one thread to itself. A time is the best of at least three runs, or of those that a peer
finished before its cap; the table gives medians over seeds. Memory is the peak above the libraries' own, data included.
The exit status is 1 if a target is missed or could not be shown.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from statistics import median

from workloads import WORKLOADS, simulate

HERE = Path(__file__).parent
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "RAYON")} | {"POLARS_MAX_THREADS": "1"}
HEADINGS = ("Workload", "Rows", "maihda, s", "Peer, s", "Ratio (range)", "Target", "Memory, MB", "Limit, MB", "Verdict")


class MeasurementError(Exception):
    pass


@dataclass(frozen=True)
class Timing:
    seconds: float
    finished: bool = True  # if not, `seconds` is a lower bound
    megabytes: float | None = None  # above the libraries' own
    peak: float | None = None  # megabytes of the whole process


def measure(command, seconds_cap=None, gigabytes_cap=None):
    def limit_memory():
        if gigabytes_cap:
            resource.setrlimit(resource.RLIMIT_DATA, (gigabytes_cap * 2**30,) * 2)

    options = {"env": os.environ | ONE_THREAD, "timeout": seconds_cap, "preexec_fn": limit_memory}
    try:
        output = subprocess.run(command, capture_output=True, check=True, **options).stdout
    except subprocess.TimeoutExpired as capped:
        output = capped.stdout or b""
    except subprocess.CalledProcessError as failed:
        raise MeasurementError(" ".join(failed.stderr.decode().splitlines()[-1:]) or str(failed)) from failed
    except FileNotFoundError as absent:
        raise MeasurementError(f"{command[0]} is not installed") from absent
    reports = [json.loads(line) for line in output.splitlines() if line.startswith(b"{")]
    if not reports:
        raise MeasurementError("the time cap ran out while the data were loading")
    if seconds := [report["seconds"] for report in reports if "seconds" in report]:
        return Timing(min(seconds), megabytes=reports[-1].get("megabytes"), peak=reports[-1].get("peak"))
    return Timing(time.time() - reports[0]["started"], finished=False)


def compile_libraries(folder):
    """As installing with pip does. Without bytecode, which uv and some shells do not keep, imports take far longer."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(Path(folder, "bytecode"))
    imports = "import docx, fastexcel, joblib, pyreadstat, scipy.optimize, scipy.sparse, sklearn.tree, xlsxwriter"
    for arguments in (["-c", imports], ["-m", "maihda", "demo", "--out", "demo.html", "--out", "demo.pdf"]):
        subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, check=True)
    package = Path(find_spec("maihda").origin).parent
    subprocess.run([sys.executable, "-m", "compileall", "-q", package], check=True)


def command_for(program, name, table, folder, rscript):
    if program in ("maihda", "glmm"):
        table.write_parquet(folder / "data.parquet")
        return [sys.executable, HERE / "measure.py", program, name, folder / "data.parquet"]
    table.write_csv(folder / "data.csv")
    return [rscript, HERE / "measure.R", program, folder / "data.csv", *WORKLOADS[name].formulas]


def benchmark(name, options, folder):
    """The cells of a workload's row, by heading."""
    workload = WORKLOADS[name]
    ours, theirs = [], []
    for seed in options.seeds:
        table = simulate(workload, seed)
        ours.append(measure(command_for("maihda", name, table, folder, options.rscript)))
        if workload.target and not options.no_peers:
            command = command_for(workload.peer, name, table, folder, options.rscript)
            theirs.append(measure(command, options.cap, options.memory_cap))

    memory, limit = max(timing.megabytes for timing in ours), 200 + 3 * table.estimated_size() / 1e6
    missed = ["memory"] * (memory > limit)
    cells = {
        "Rows": f"{table.height:,}",
        "maihda, s": f"{median(timing.seconds for timing in ours):.3g}",
        "Memory, MB": f"{memory:.0f}",
        "Limit, MB": f"{limit:.0f}",
    }
    if theirs:
        ratios = [peer.seconds / own.seconds for own, peer in zip(ours, theirs, strict=True)]
        over = "" if all(timing.finished for timing in theirs) else "over "
        missed += ["speed"] * (median(ratios) < workload.target)
        cells |= {
            "Peer, s": f"{workload.peer} {over}{median(timing.seconds for timing in theirs):.3g}",
            "Ratio (range)": f"{over}{median(ratios):,.1f}× ({min(ratios):,.1f} to {max(ratios):,.1f})",
            "Target": f"{workload.target:,}×",
        }
    return cells | {"Verdict": f"missed: {', '.join(missed)}" if missed else "met" if theirs else "met (memory only)"}


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(WORKLOADS), help=f"of {', '.join(WORKLOADS)}")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--no-peers", action="store_true", help="time maihda alone")
    parser.add_argument("--cap", type=float, default=120, help="seconds for all a peer's runs on one data set")
    parser.add_argument("--memory-cap", type=int, default=16, help="gigabytes for a peer")
    parser.add_argument("--rscript", default="Rscript", help="the Rscript of an R with lme4 and ordinal")
    options = parser.parse_args()
    if unknown := set(options.names) - set(WORKLOADS):
        parser.error(f"unknown workloads: {', '.join(sorted(unknown))}")
    return options


def main():
    options = parse_options()
    print("|", " | ".join(HEADINGS), "|\n" + "|---" * len(HEADINGS) + "|")
    all_met = True
    with tempfile.TemporaryDirectory() as folder:
        for name in options.names:
            try:
                cells = benchmark(name, options, Path(folder))
            except MeasurementError as error:
                cells = {"Verdict": f"failed: {error}"}
            all_met &= cells["Verdict"].startswith("met")
            print(f"| `{name}` |", " | ".join(cells.get(heading, "") for heading in HEADINGS[1:]), "|", flush=True)
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
