"""Everything that a user can call, with its data. everything.py runs each as: cases.py NAME SCALE SEED."""

import io
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import polars as pl
from measure import report, resident_megabytes
from workloads import Workload, simulate

import maihda

SURVEY = Workload("gaussian", 10_000, 4, target=None)
TWELVE = replace(SURVEY, dimensions=2, categories=(3, 4))
MANY = replace(SURVEY, rows=20_000, categories=(10, 10, 10, 2))
SCHOOLS = replace(SURVEY, rows=5_000, schools=100)
PANEL = replace(SURVEY, rows=500, waves=6)
FILE = replace(SURVEY, rows=100_000)
TWENTY = [f"x{number}" for number in range(20)]
BINARY = {"outcome": "ill"}


@dataclass(frozen=True)
class Case:
    job: Callable | str  # a function of the Inputs, or a command's arguments
    workload: Workload | None = SURVEY  # the small one
    keywords: dict = field(default_factory=dict)  # of `fit`
    is_fitted: bool = False  # the fit and its draws are made before the clock starts
    suffix: str = ".csv"
    spare_columns: int = 0
    has_large_input: bool = True
    grows_trees: bool = False


@dataclass
class Inputs:
    path: Path
    call: dict
    scale: int
    seed: int
    result: object = None

    def fit(self):
        return maihda.fit(self.path, **self.call)


def enlarged(workload, scale):
    """More people, and as many times more schools and areas. Only MANY gains strata."""
    categories = (*MANY.categories[:-1], 2 * scale) if workload is MANY else workload.categories
    counts = {name: scale * getattr(workload, name) for name in ("rows", "schools", "areas")}
    return replace(workload, categories=categories, **counts)


def call_of(case):
    return {key: value for key, value in case.workload.call.items() if key != "family"} | case.keywords


def table_of(case, scale, seed):
    """The columns that the case names. Every outcome is made from the workload's continuous one."""
    table, rng = simulate(enlarged(case.workload, scale), seed), np.random.default_rng([seed, 1])
    size, call = table.height, call_of(case)
    y, covariates = table["y"].to_numpy(), rng.standard_normal((len(call.get("covariates", ())), size)).round(3)
    y = y + covariates.sum(axis=0)
    risk, years, psu = np.exp((y - 50) / 20), rng.uniform(0.5, 2, size).round(2), rng.integers(60, size=size)
    made = dict(zip(call.get("covariates", ()), covariates, strict=True)) | {
        "y": y.round(3),
        "income_now": risk.round(4),
        "ill": (y > np.quantile(y, 0.75)).astype(int),
        "rare": (y > np.quantile(y, 0.99)).astype(int),
        "score": np.searchsorted(np.quantile(y, np.arange(1, 10) / 10), y),
        "visits": rng.poisson(risk * years),
        "cases": rng.binomial(20, risk / (1 + risk)),
        "people": np.full(size, 20),
        "years": years,
        "weight": rng.lognormal(0, 0.5, size).round(3),
        "psu": psu,
        "district": psu // 4,
        "country": psu % 5,
    }
    named = {name for value in call.values() for name in (value if isinstance(value, list | dict) else [value])}
    table = table.with_columns(**{name: values for name, values in made.items() if name in named})
    table = table.select(name for name in table.columns if name in named)
    if "imputation" in call:
        noises = rng.normal(0, 3, (5, size)).round(3) * rng.binomial(1, 0.2, size)
        table = pl.concat(table.with_columns(y=y + noise, copy=copy) for copy, noise in enumerate(noises, 1))
    spare = rng.integers(1, 6, (case.spare_columns, size), dtype=np.int8)
    return table.with_columns(pl.Series(f"q{number}", values) for number, values in enumerate(spare))


def write(table, path):
    import pyreadstat

    plain = table.with_columns(pl.col(pl.Categorical).cast(pl.String))
    writers = {
        ".csv": plain.write_csv,
        ".parquet": plain.write_parquet,
        ".arrow": plain.write_ipc,
        ".xlsx": plain.write_excel,
        ".dta": lambda path: table.to_pandas().to_stata(path, write_index=False, version=118),
        ".sav": lambda path: pyreadstat.write_sav(plain.to_pandas(), path),
        ".xpt": lambda path: pyreadstat.write_xport(plain.to_pandas(), path),
    }
    writers[path.suffix](path)


def calls(result, names):
    return [member() if callable(member := getattr(result, name)) else member for name in names.split()]


def analysed(workload=SURVEY, **keywords):
    """From the file to every standard table, with intervals."""
    tables = "vpc pcv measures variances coefficients fits strata interactions notes"
    return Case(lambda given: calls(given.fit(), tables), workload, keywords)


def methods(names, workload=SURVEY, **keywords):
    return Case(lambda given: calls(given.result, names), workload, keywords or BINARY, is_fitted=True)


def after_fit(job, workload=SURVEY, **keywords):
    return Case(lambda given: job(given.result), workload, keywords or BINARY, is_fitted=True)


def saved(suffixes, workload=SURVEY):
    return after_fit(lambda result: result.save(*(f"out{suffix}" for suffix in suffixes.split())), workload)


def plotted(names, workload=SURVEY, **keywords):
    def draw(result):
        return [result.plot(name).savefig(io.BytesIO(), format="svg") for name in names.split()]

    return after_fit(draw, workload, **keywords)


def read(suffix, workload, spare_columns=0):
    return Case(Inputs.fit, workload, {"draws": 0}, suffix=suffix, spare_columns=spare_columns)


def groups(given):
    result = maihda.fit_groups(given.path, **given.call)
    calls(result, "groups sample sizes measures variances fits coefficients strata interactions differences notes plot")
    result.table("shares")
    result.save("out.html")


def analysis_file(given):
    result = maihda.run("analysis.toml")
    result.overview()
    result.save("out.json")


def simulation(given):
    result = maihda.simulate("binary", replicates=5 * given.scale, seed=given.seed, jobs=1)
    calls(result, "summary strata means splits replicates failures plot")
    result.save("out.html")


def planning(given):
    population = {"dimensions": {"sex": 2, "race": 3, "age": 2 * given.scale}, "vpc": 0.05, "pcv": 0.9}
    result = maihda.plan(**population, half_width=0.1, replicates=100, seed=given.seed, jobs=1)
    calls(result, "summary strata curve plot")
    result.save("out.html")


def closed_forms(given):
    maihda.example()
    population = {"vpc": 0.05, "pcv": 0.9, "n": list(range(1, 100 * given.scale))}
    maihda.accuracy(**population)
    maihda.plot_accuracy(**population)
    maihda.stratum_accuracy(**population)
    maihda.plot_means(given.result)


RUN = "run {data} --outcome ill --strata {strata}"
CASES = {
    "fit: Gaussian": analysed(),
    "fit: binary": analysed(**BINARY),
    "fit: 1% outcome, cloglog": analysed(outcome="rare", link="cloglog"),
    "fit: cases of trials, probit": analysed(outcome="cases", trials="people", link="probit"),
    "fit: Poisson rates": analysed(outcome="visits", exposure="years", family="poisson"),
    "fit: negative binomial": analysed(outcome="visits", family="negative_binomial"),
    "fit: ten-level ordinal": analysed(outcome="score", family="ordinal"),
    "fit: 12 strata, binary": analysed(TWELVE, **BINARY),
    "fit: 2,000 and 20,000 strata, binary": analysed(MANY, **BINARY),
    "fit: 20 covariates, Gaussian": analysed(covariates=TWENTY),
    "fit: 20 covariates, binary": analysed(covariates=TWENTY, **BINARY),
    "fit: weights, Gaussian": analysed(FILE, weights="weight"),
    "fit: weights and clusters, binary": analysed(
        FILE, weights="weight", psu="psu", design_strata="district", **BINARY
    ),
    "fit: 5 imputed copies": analysed(imputation="copy"),
    "fit: where, recode, bins, log, frequency": analysed(
        outcome="income_now",
        transform="log",
        frequency="people",
        strata=["sex", "race", "years"],
        bins={"years": [1, 1.5]},
        where={"psu": {"min": 5}},
        recode={"race": {"other": ["race1", "race2"]}},
    ),
    "fit: schools, binary": analysed(SCHOOLS, quadrature=None, **BINARY),
    "fit: crossed contexts, Gaussian": analysed(replace(SCHOOLS, areas=20)),
    "fit: slopes, binary": analysed(covariates=["x"], slopes=["x"], **BINARY),
    "fit: growth, Gaussian": analysed(PANEL),
    "fit: growth, binary": analysed(PANEL, **BINARY),
    "fit: Bayes, binary": analysed(method="bayes", **BINARY),
    "fit: conventional intervals": analysed(intervals="conventional", **BINARY),
    "fit: 200 bootstrap refits": analysed(intervals="bootstrap", draws=200, **BINARY),
    "method: tables of the sample, crude, weighting": methods(
        "overview sample missingness sizes characteristics distribution crude weighting",
        covariates=["x"],
        weights="weight",
    ),
    "method: print, notebook, draft": methods("__repr__ _repr_html_ draft"),
    "method: depth, depth_verdict": methods("depth depth_verdict"),
    "method: contributions, diagnostics, shares": methods("contributions diagnostics shares"),
    "method: pairs, pair_effects": methods("pairs pair_effects"),
    "method: random main effects": after_fit(lambda result: result.strata("random")),
    "method: contrasts, predict, additive": after_fit(
        lambda result: (calls(result, "contrasts predict"), result.interactions("additive")), covariates=["x"], **BINARY
    ),
    "method: probabilities": methods("probabilities", outcome="score", family="ordinal"),
    "method: compare, compare_coefficients": replace(methods("compare compare_coefficients"), grows_trees=True),
    "method: tree, splits, importance": replace(methods("tree splits importance"), grows_trees=True),
    "method: cross_validate": replace(methods("cross_validate"), grows_trees=True),
    "method: prior_sensitivity, draws": methods("prior_sensitivity draws", method="bayes", **BINARY),
    "method: slopes, along": methods("slopes along", covariates=["x"], slopes=["x"]),
    "method: tables of growth": methods("over_time trajectories structures yardstick", PANEL, outcome="y"),
    "plot: six standard figures": plotted("distributions variance strata interactions shrinkage means"),
    "plot: three of growth": plotted("over_time trajectories slopes", PANEL, outcome="y"),
    "save: html": saved(".html"),
    "save: html, 2,000 and 20,000 strata": saved(".html", MANY),
    "save: docx": saved(".docx"),
    "save: xlsx, csv, json, npz": saved(".xlsx .csv .json .npz"),
    "save: md, tex": saved(".md .tex"),
    "save: svg, pdf": saved(".svg .pdf"),
    "save: png, tiff": saved(".png .tiff"),
    "read: CSV": read(".csv", FILE),
    "read: Parquet": read(".parquet", FILE),
    "read: Arrow": read(".arrow", FILE),
    "read: Excel": read(".xlsx", SCHOOLS),
    "read: Stata, 500 columns": read(".dta", SURVEY, spare_columns=495),
    "read: SPSS": read(".sav", SURVEY),
    "read: SAS transport": read(".xpt", SURVEY),
    "function: describe": Case(
        lambda given: calls(maihda.describe(given.path, given.call["strata"]), "columns categories strata __repr__"),
        FILE,
    ),
    "function: fit_groups, 5 groups": Case(groups, keywords={"by": "country", **BINARY}),
    "function: run, 2 analyses": Case(analysis_file, keywords=BINARY),
    "function: simulate, 5 and 50 studies": Case(simulation, None),
    "function: plan, 12 and 120 strata": Case(planning, None),
    "function: example, accuracy, their plots": Case(closed_forms, is_fitted=True),
    "command: run": Case(RUN, FILE, BINARY),
    "command: run --out html": Case(f"{RUN} --out out.html", FILE, BINARY),
    "command: run --with all --out html": Case(f"{RUN} --with all --out out.html", keywords=BINARY),
    "command: run analysis.toml": Case("run analysis.toml --out out.html", keywords=BINARY),
    "command: describe, 500 Stata columns": Case("describe {data}", SCHOOLS, suffix=".dta", spare_columns=494),
    "command: demo": Case("demo", None, has_large_input=False),
    "command: simulate, 10 and 100 studies": Case(
        "simulate shrinkage --replicates {scale}0 --seed {seed} --jobs 1", None
    ),
    "command: plan": Case(
        "plan --dimensions sex=2 race=3 age=4 --vpc 0.05 --pcv 0.9 --half-width 0.1 --jobs 1",
        None,
        has_large_input=False,
    ),
    "command: accuracy": Case("accuracy --vpc 0.05 --pcv 0.9 --n 5 20 100", None, has_large_input=False),
}


def cpu_seconds(job, *arguments):
    start = time.process_time()
    job(*arguments)
    return time.process_time() - start


def main(name, scale, seed):
    case = CASES[name]
    given = Inputs(Path(f"data{case.suffix}"), call_of(case) if case.workload else {}, int(scale), int(seed))
    report(started=time.time())
    if name.startswith(("plot", "save", "function")):
        import matplotlib.figure  # noqa: F401  imports are timed with the commands
    if case.grows_trees:
        import sklearn.tree  # noqa: F401
    maihda.fit(simulate(replace(TWELVE, rows=200), 0), **TWELVE.call, draws=0)
    total = 0
    while total < 0.2:  # a quick job is run again, to lose the noise, unless it needs a fresh fit each time
        if case.is_fitted:
            given.result = given.fit()
            calls(given.result, "measures strata")
        total += (seconds := cpu_seconds(case.job, given))
        report(seconds=seconds, peak=resident_megabytes("VmHWM"))
        if case.is_fitted:
            break


if __name__ == "__main__":
    main(*sys.argv[1:])
