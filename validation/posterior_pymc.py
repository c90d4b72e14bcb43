"""The adjusted model's posterior by PyMC, following docs/methods.md and using nothing of maihda's.

posterior.py runs it as `python posterior_pymc.py DATA.csv KEYWORDS_JSON ANSWER.json`. It needs pymc 5 and nutpie.
"""

import json
import sys
from pathlib import Path

import arviz as az
import numpy as np
import nutpie
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from scipy import linalg, special

POINTS = (0.025, 0.5, 0.975)
CHAINS, DRAWS = 4, 10_000


def sd_prior(name, scale, stated):
    if name not in stated:
        return pm.HalfStudentT(name, nu=3, sigma=scale)
    family, numbers = parse(stated[name])
    return {"lognormal": pm.LogNormal, "half_normal": pm.HalfNormal, "gamma": pm.Gamma}[family](name, *numbers)


def parse(prior):
    family, numbers = prior.rstrip(")").split("(")
    return family, [float(number) for number in numbers.split(",")]


def fixed_part(table, call):
    """The columns in reference coding, and their coefficients from those on which the default prior is N(0, 1)."""
    columns, blocks = {}, []
    for name in call["strata"]:
        labels = sorted(table[name].unique())
        columns |= {f"{name}={label}": (table[name] == label).astype(float) for label in labels[1:]}
        basis = linalg.null_space(np.ones((1, len(labels))))
        blocks.append((basis[0], basis[1:] - basis[0]))  # the reference's effect, and the others' differences from it
    if time := call.get("time"):
        columns |= {time: table[time]} | {f"{name}:{time}": column * table[time] for name, column in columns.items()}
    coding = linalg.block_diag(1.0, *(differences for _, differences in blocks))
    coding[0, 1:] = np.concatenate([reference for reference, _ in blocks])
    if time:
        coding = np.kron(from_standard(table[time]), coding)
    for name in call.get("covariates", []):
        columns[name] = table[name]
        coding = linalg.block_diag(coding, 1.0)
        coding[[0, -1], -1] = from_standard(table[name])[:, 1]
    return pd.DataFrame({"intercept": 1.0} | columns), coding


def from_standard(column):
    """The level at 0 and the slope per unit, from the level at the mean and the slope per SD."""
    return np.array([[1, -column.mean() / column.std(ddof=0)], [0, 1 / column.std(ddof=0)]])


def coefficients(table, call, design, coding):
    if call["family"] == "gaussian":  # flat in any coding, so the one that samples best
        root = np.linalg.qr(design.to_numpy(), mode="r") / np.sqrt(len(design))
        return np.linalg.inv(root) @ pm.Flat("rotated", shape=len(coding))
    rate = table.y.sum() / (table[call["exposure"]].sum() if "exposure" in call else len(table))
    centre, sds = np.zeros(len(coding)), np.ones(len(coding))
    centre[0], sds[0] = special.logit(rate) if call["family"] == "binomial" else np.log(rate), 10
    beta = coding @ pm.Normal("contrasts", centre, sds)
    stated = {design.columns.get_loc(name): prior for name, prior in call.get("priors", {}).items() if name in design}
    if stated:  # their default marginal prior gives way to the stated one
        rows = list(stated)
        default = pm.MvNormal.dist(coding[rows] @ centre, coding[rows] * sds**2 @ coding[rows].T)
        informed = pm.Normal.dist(*np.array([parse(prior)[1] for prior in stated.values()]).T)
        pm.Potential("informed", pm.logp(informed, beta[rows]).sum() - pm.logp(default, beta[rows]))
    return beta


def random_part(level, codes, table, call, scale):
    """Each row's effect. The SDs and the strata's effects at the baseline are recorded."""
    stated, time, count = call.get("priors", {}), call.get("time"), len(set(codes))
    sd, z = sd_prior(level, scale, stated), pm.Normal(f"z_{level}", shape=count)
    if not time:
        pm.Deterministic(f"sd({level})", sd)
        return pm.Deterministic(f"u_{level}", sd * z)[codes]
    slope_sd, rho = sd_prior(f"{level}_slope", scale, {}), pm.Uniform(f"rho_{level}", -1, 1)
    slope = slope_sd * (rho * z + pt.sqrt(1 - rho**2) * pm.Normal(f"w_{level}", shape=count))
    shift, unit = from_standard(table[time])[:, 1]
    pm.Deterministic(f"sd({level})", pt.sqrt(sd**2 + 2 * shift * rho * sd * slope_sd + (shift * slope_sd) ** 2))
    pm.Deterministic(f"sd({level}:{time})", unit * slope_sd)
    pm.Deterministic(f"cov({level}:intercept, {time})", unit * slope_sd * (rho * sd + shift * slope_sd))
    return pm.Deterministic(f"u_{level}", sd * z + shift * slope)[codes] + unit * slope[codes] * table[time].to_numpy()


def sample(table, call, design, coding, groups):
    scale, y = table.y.std(ddof=0) if call["family"] == "gaussian" else 1.0, table.y.to_numpy()
    with pm.Model() as model:
        eta = design.to_numpy() @ pm.Deterministic("beta", coefficients(table, call, design, coding))
        eta += sum(random_part(level, codes, table, call, scale) for level, codes in groups.items())
        if call["family"] == "gaussian":
            pm.Normal("y", eta, pm.HalfStudentT("sd(residual)", nu=3, sigma=scale), observed=y)
        elif call["family"] == "binomial":
            pm.Potential("y", (y * eta - pt.softplus(eta)).sum())
        else:
            theta = pm.HalfStudentT("dispersion", nu=3, sigma=1) ** -2
            pm.NegativeBinomial("y", mu=pt.exp(eta) * table[call["exposure"]].to_numpy(), alpha=theta, observed=y)
    options = {"chains": CHAINS, "cores": 1, "seed": 1, "target_accept": 0.95, "progress_bar": False}
    return nutpie.sample(nutpie.compile_pymc_model(model), draws=DRAWS, tune=1000, save_warmup=False, **options)


def stratum_means(posterior, table, call, design, groups):
    """At the baseline, averaged over the sample's covariates and over the normal effects of contexts and people."""
    beta, covariates = posterior["beta"], call.get("covariates", [])
    inverse = {"gaussian": lambda eta: eta, "binomial": special.expit, "negative_binomial": np.exp}[call["family"]]
    strata = design.groupby(groups["stratum"]).first()
    strata[[name for name in design if name in covariates or name.split(":")[-1] == call.get("time")]] = 0
    eta = beta @ strata.to_numpy().T + posterior["u_stratum"]
    others = np.sqrt(sum(posterior[f"sd({level})"][..., None] ** 2 for level in groups if level != "stratum"))
    nodes, weights = special.roots_hermitenorm(41 if len(groups) > 1 else 1)
    places = [design.columns.get_loc(name) for name in covariates]
    patterns, counts = np.unique(table[covariates].to_numpy(float), axis=0, return_counts=True)
    return sum(
        count / len(table) * weight / weights.sum() * inverse(eta + beta[..., places] @ row[:, None] + others * node)
        for row, count in zip(patterns, counts, strict=True)
        for node, weight in zip(nodes, weights, strict=True)
    )


def summary(draws):
    errors = [az.mcse(draws, method="quantile", prob=point) for point in POINTS]
    numbers = {"points": np.quantile(draws, POINTS), "errors": errors, "sd": [draws.std()]}
    return {name: [float(f"{float(value):.6g}") for value in values] for name, values in numbers.items()}


def main(data, keywords, answer):
    table, call = pd.read_csv(data), json.loads(keywords)
    stratum, labels = pd.factorize(table[call["strata"]].agg(" ".join, axis=1))
    groups = {"stratum": stratum} | {name: pd.factorize(table[name])[0] for name in call.get("context", [])}
    if "person" in call:
        groups["person"] = pd.factorize(table[call["person"]])[0]
    design, coding = fixed_part(table, call)
    trace = sample(table, call, design, coding, groups)
    posterior = {name: values.to_numpy() for name, values in trace.posterior.items()}
    draws = {name: values for name, values in posterior.items() if name.startswith(("sd(", "cov(")) and name[-1] == ")"}
    draws |= {name: posterior["beta"][..., index] for index, name in enumerate(design)}
    means = stratum_means(posterior, table, call, design, groups)
    draws |= {f"mean({label})": means[..., index] for index, label in enumerate(labels)}
    result = {
        "program": f"PyMC {pm.__version__}, nutpie {nutpie.__version__}",
        "draws": CHAINS * DRAWS,
        "divergences": int(trace.sample_stats.diverging.sum()),
        "largest_rhat": round(max(float(az.rhat(values)) for values in draws.values()), 4),
        "smallest_ess": round(min(float(az.ess(values)) for values in draws.values())),
        "quantities": {name: summary(values) for name, values in draws.items()},
    }
    Path(answer).write_text(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
