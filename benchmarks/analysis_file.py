"""An analysis file of 21 analyses of the NHANES extract, beside lme4's 42 fits. Prints a Markdown table.

Ours is the whole command: starting Python, reading, fitting, intervals, and the HTML and JSON reports. lme4's is its
fits alone, without starting R or reading the data. Ours runs twice, and must give the same JSON. The exit status is 1
if it does not, if the two programs disagree, or if lme4 is quicker.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import combinations, product
from math import isclose
from pathlib import Path

import tomli_w
from run import compile_libraries

import maihda

CORE = ["sex", "race", "age_group", "poverty"]
STRATA = [*map(list, combinations(CORE, 3)), CORE, [*CORE[:3], "education"], [*CORE, "education"]]
MIXES = {"mixed": ["sbp", "bmi", "high_bp"], "gaussian": ["sbp", "bmi", "hba1c"]}
BINARY = {"high_bp"}


def ours(folder):
    start, before = time.perf_counter(), os.times()
    subprocess.run([sys.executable, "-m", "maihda", "run", folder / "analysis.toml"], check=True, capture_output=True)
    wall, after = time.perf_counter() - start, os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return wall, cpu, (folder / "results.json").read_bytes()


def lme4(folder, data, outcomes, rscript):
    analyses = [{"outcome": y, "strata": strata, "binary": y in BINARY} for y, strata in product(outcomes, STRATA)]
    (folder / "analyses.json").write_text(json.dumps(analyses))
    command = [rscript, Path(__file__).with_suffix(".R"), data, folder / "analyses.json"]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def agree(analyses, nulls):
    """On the people and, to 0.2%, the null model's stratum variance. The JSON would lack those in small cells."""
    return all(
        analysis.overview.people == null["n"]
        and isclose(analysis.variances()["estimate"][0], null["variance"], rel_tol=0.002)
        for analysis, null in zip(analyses, nulls, strict=True)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="nhanes.csv")
    parser.add_argument("mixes", nargs="*", default=list(MIXES), help=f"of {', '.join(MIXES)}")
    parser.add_argument("--rscript", default="Rscript", help="the Rscript of an R with lme4 and jsonlite")
    options = parser.parse_args()
    print("| Outcomes | Our two runs, s | CPU s | lme4's fits, s | CPU s | Identical | Agree |\n" + "|---" * 7 + "|")
    all_met = True
    for mix in options.mixes:
        with tempfile.TemporaryDirectory() as name:
            folder, data = Path(name), options.data.resolve()
            compile_libraries(folder)
            settings = {"data": str(data), "outcome": MIXES[mix], "strata": STRATA}
            text = tomli_w.dumps(settings | {"out": ["report.html", "results.json"]})
            (folder / "analysis.toml").write_text(text, encoding="utf-8")
            first, peer, second = ours(folder), lme4(folder, data, MIXES[mix], options.rscript), ours(folder)
            agreed = agree(maihda.run(folder / "analysis.toml").values(), peer["nulls"])
        identical = first[2] == second[2]
        times = [f"{first[i]:.1f}, {second[i]:.1f}" for i in (0, 1)] + [f"{peer[key]:.1f}" for key in ("wall", "cpu")]
        print(f"| {', '.join(MIXES[mix])} | {' | '.join(times)} | {identical} | {agreed} |", flush=True)
        all_met &= identical and agreed and max(first[0], second[0]) < peer["wall"]
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
