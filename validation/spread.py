"""Do stratum intervals cover when the outcome's spread differs between strata? Prints a Markdown table.

"One spread" is the same model's posterior, as method="bayes" gives it. The exit status is 1 if the default intervals
cover the most varied third of the strata less than 93% of the time, by more than two Monte Carlo standard errors.
"""

import argparse
import sys

import numpy as np
import polars as pl

import maihda

CODES = np.indices((2, 3, 4, 4)).reshape(4, -1)
SPREADS = {
    "equal": lambda rng: np.ones(96),
    "twice as large for one sex": lambda rng: 1.0 + CODES[0],
    "lognormal, SD 0.35": lambda rng: rng.lognormal(0, 0.35, 96),
}


def study(spread, size, seed):
    rng = np.random.default_rng([size, seed])
    sds, means = spread(rng), sum(rng.normal(0, 0.3, 4)[code] for code in CODES) + rng.normal(0, 0.25, 96)
    stratum = np.repeat(np.arange(96), 2 + rng.multinomial(96 * (size - 2), rng.dirichlet([3] * 96)))
    table = pl.DataFrame(
        dict(zip("abcd", CODES[:, stratum], strict=True)) | {"y": rng.normal(means[stratum], sds[stratum])}
    )
    order, shares = np.argsort(sds + 1e-9 * rng.random(96)), []
    for method in (None, "bayes"):
        strata = maihda.fit(table, outcome="y", strata=list("abcd"), method=method, draws=1000, seed=seed).strata()
        covered = ((strata["conf_low"].to_numpy() <= means) & (means <= strata["conf_high"].to_numpy()))[order]
        shares += [covered[-32:].mean(), covered[:32].mean()]
    return shares


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=100)
    count, passed = parser.parse_args().replicates, True
    print(
        "| Residual SD | People a stratum | Most varied third | Least varied third | One spread: most | One spread: "
        "least |"
    )
    print("|---" * 6 + "|")
    for name, spread in SPREADS.items():
        for size in (15, 100):
            shares = 100 * np.array([study(spread, size, seed) for seed in range(count)])
            means, errors = shares.mean(axis=0), shares.std(axis=0, ddof=1) / np.sqrt(count)
            passed &= means[0] + 2 * errors[0] >= 93
            print(
                f"| {name} | {size} | "
                + " | ".join(f"{m:.1f} ± {e:.1f}" for m, e in zip(means, errors, strict=True))
                + " |",
                flush=True,
            )
    sys.exit(not passed)
