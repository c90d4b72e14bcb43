"""Do planned studies reach their precision or power? Prints a Markdown table; the exit status is 1 if one does not.

Each plan's design is simulated again from other seeds, and analysed with `fit` at its defaults, as a user would. A plan
fails if the result falls short of its goal, or differs from what it stated, by over three Monte Carlo errors.
"""

import argparse
import sys

import numpy as np

import maihda

SMALL = {"dimensions": {"sex": 2, "race": [0.6, 0.2, 0.12, 0.08], "age": 3}, "vpc": 0.05, "pcv": 0.8}
LARGE = {"dimensions": SMALL["dimensions"] | {"income": [0.4, 0.3, 0.2, 0.1]}, "vpc": 0.1, "pcv": 0.9}
PLANS = {
    "Gaussian, 24 strata, ±0.15 SD": SMALL | {"half_width": 0.15},
    "Gaussian, 96 strata, RMSE 0.1 SD": LARGE | {"rmse": 0.1},
    "Gaussian, 24 strata, interaction of 0.6 SD": SMALL | {"interaction": 0.6, "pcv": 0.95},
    "Risk 3%, 24 strata, ±1.5 points": SMALL | {"family": "binomial", "mean": 0.03, "half_width": 0.015},
    "Risk 20%, 24 strata, RMSE 2 points": SMALL | {"family": "binomial", "mean": 0.2, "rmse": 0.02},
    "Risk 20%, 24 strata, interaction of 15 points": SMALL | {"family": "binomial", "mean": 0.2, "interaction": 0.15},
}


def achieved(plan, targets, rng):
    """In one study's target strata: the mean half-width or squared error, or the share that is flagged."""
    study, names = plan.design.simulate(rng), list(plan.dimensions)
    result = maihda.fit(study.table, **study.keywords, seed=int(rng.integers(2**32)))
    if plan.measure == "power":
        return result.interactions().join(targets, names)["flagged"].sum() / len(targets)
    strata = result.strata().join(targets, names).join(study.truth.cast(dict.fromkeys(names, str)), names)
    if plan.measure == "rmse":
        return ((strata["estimate"] - strata["truth"]) ** 2).mean()
    return (strata["conf_high"] - strata["conf_low"]).mean() / 2


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=300, help="for each plan, and again for its check")
    count, passed = parser.parse_args().replicates, True
    print("| Study | Measure | Wanted | Planned rows | Stated | Simulated | Verdict |\n" + "|---" * 7 + "|")
    for index, (name, keywords) in enumerate(PLANS.items()):
        plan, rng = maihda.plan(**keywords, replicates=count), np.random.default_rng([1, index])
        targets = plan.strata().filter("target").select(plan.dimensions)
        values = np.array([achieved(plan, targets, rng) for _ in range(count)])
        mean, error = values.mean(), values.std(ddof=1) / np.sqrt(count)
        if plan.measure == "rmse":
            mean, error = np.sqrt(mean), error / np.sqrt(mean) / 2
        shortfall = plan.wanted - mean if plan.measure == "power" else mean - plan.wanted
        is_met = shortfall < 3 * error and abs(mean - plan.estimate) < 3 * np.hypot(error, plan.mc_error)
        passed &= is_met
        digits = 2 if plan.measure == "power" else 4
        stated, found = (f"{a:.{digits}f} ± {b:.{digits}f}" for a, b in ((plan.estimate, plan.mc_error), (mean, error)))
        cells = (name, f"`{plan.measure}`", plan.wanted, f"{plan.rows:,}", stated, found, "met" if is_met else "missed")
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    return not passed


if __name__ == "__main__":
    sys.exit(int(main()))
