"""How often the intervals for differences between two groups cover the truth.

    python validation/groups.py [studies]

A group's true VPC and PCV come from its fixed additive effects and the variance from which its interactions are drawn.
"""

import itertools
import sys
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import special

import maihda


class Design(NamedTuple):
    family: str
    shape: tuple[int, ...]
    size: int  # of a stratum
    vpcs: tuple[float, float]
    pcvs: tuple[float, float]
    recurring: bool  # the groups have the same interactions, up to their scale


DESIGNS = [
    Design(*design, recurring)
    for design in (
        ("gaussian", (2, 3, 4), 60, (0.05, 0.15), (0.5, 0.8)),
        ("gaussian", (2, 4, 3, 4), 40, (0.1, 0.1), (0.8, 0.8)),
        ("gaussian", (2, 4, 3, 4), 40, (0.05, 0.15), (0.3, 0.95)),
        ("binomial", (2, 4, 3, 2), 120, (0.1, 0.2), (0.7, 1.0)),
    )
    for recurring in (False, True)
]


def study(design: Design, rng: np.random.Generator) -> pl.DataFrame:
    codes = np.array(list(itertools.product(*map(range, design.shape))))
    additive = codes @ (1 / np.array(design.shape))
    additive = (additive - additive.mean()) / additive.std(ddof=1)
    within, parts = 1 if design.family == "gaussian" else np.pi**2 / 3, []
    noise = rng.normal(size=(2, len(codes)))
    for group, (vpc, pcv) in enumerate(zip(design.vpcs, design.pcvs, strict=True)):
        means = np.sqrt(pcv) * additive + np.sqrt(1 - pcv) * noise[0 if design.recurring else group]
        eta = np.repeat(means * np.sqrt(within * vpc / (1 - vpc)), design.size)
        y = rng.normal(eta) if design.family == "gaussian" else rng.binomial(1, special.expit(eta - 1)).astype(float)
        parts.append(pl.DataFrame(np.repeat(codes, design.size, axis=0), orient="row").with_columns(y=y, group=group))
    return pl.concat(parts)


def main(studies: int) -> None:
    print("| Design | Interactions | VPC covers | VPC excludes 0 | PCV covers | PCV excludes 0 |\n" + "|---" * 6 + "|")
    for number, design in enumerate(DESIGNS):
        rng, tables = np.random.default_rng(number), []
        for seed in range(studies):
            data = study(design, rng)
            groups = maihda.fit_groups(data, "group", outcome="y", strata=data.columns[:-2], draws=1000, seed=seed)
            tables.append(groups.differences())
        cells = []
        for measure, (first, second) in (("vpc", design.vpcs), ("pcv", design.pcvs)):
            own = pl.concat(tables).filter(measure=measure)
            low, high = own["conf_low"].to_numpy(), own["conf_high"].to_numpy()  # an undefined interval misses
            cells += [np.mean((low <= second - first) & (second - first <= high)), np.mean((low > 0) | (high < 0))]
        name = f"{design.family}, {np.prod(design.shape)} strata of {design.size}, "
        name += "VPC {} and {}, PCV {} and {}".format(*design.vpcs, *design.pcvs)
        shares = " | ".join(f"{100 * cell:.1f}" for cell in cells)
        print(f"| {name} | {'the same' if design.recurring else 'independent'} | {shares} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
