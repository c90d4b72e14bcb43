"""Simulated data in the shapes that MAIHDA studies have, and the speed that each should reach."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

DIMENSIONS = (("sex", 2), ("race", 3), ("education", 4), ("income", 4), ("age_band", 4), ("region", 6))


@dataclass(frozen=True)
class Workload:
    family: str
    rows: int  # people, in a panel
    dimensions: int
    target: float | None  # how many times faster than the peer; None to time maihda alone
    peer: str = "glmm"
    covariate: bool = False
    schools: int = 0
    areas: int = 0  # a second context, crossed with the schools
    waves: int = 0
    intervals: bool = False  # maihda makes every table with its intervals, while the peer still only fits
    laplace: bool = True  # for models with several terms, as the peers use; if not, maihda's default
    categories: tuple[int, ...] = ()  # of each dimension, if not those of DIMENSIONS

    @property
    def strata(self):
        return [name for name, _ in DIMENSIONS[: self.dimensions]]

    @property
    def contexts(self):
        return {name: levels for name, levels in (("school", self.schools), ("area", self.areas)) if levels}

    @property
    def call(self):
        keywords = {"outcome": "y", "strata": self.strata, "family": self.family}
        if self.covariate:
            keywords["covariates"] = ["x"]
        if self.contexts:
            keywords["context"] = list(self.contexts)
        if self.waves:
            keywords |= {"person": "id", "time": "wave"}
        if self.laplace and (self.contexts or self.waves) and self.family != "gaussian":
            keywords["quadrature"] = 1
        return keywords

    @property
    def formulas(self):
        """The null and the adjusted model, in lme4's notation."""
        varying = "1 + wave" if self.waves else "1"
        groups = ["stratum", *self.contexts, *["id"] * bool(self.waves)]
        null = " + ".join([f"y ~ {varying}", *["x"] * self.covariate, *(f"({varying} | {name})" for name in groups)])
        slopes = [f"{name}:wave" for name in self.strata if self.waves]
        return null, " + ".join([null, *self.strata, *slopes])


WORKLOADS = {
    "small_gaussian": Workload("gaussian", 3_000, 3, target=20, peer="lme4"),
    "small_binary": Workload("binomial", 3_000, 3, target=3),
    "survey_gaussian": Workload("gaussian", 33_000, 5, target=2),
    "survey_binary": Workload("binomial", 33_000, 5, target=15),
    "survey_binary_intervals": Workload("binomial", 33_000, 5, target=1, intervals=True),
    "survey_count": Workload("negative_binomial", 33_000, 5, target=20),
    "survey_ordinal": Workload("ordinal", 33_000, 5, target=1_000, peer="clmm"),
    "covariate_binary": Workload("binomial", 100_000, 5, target=2, covariate=True),
    "registry_gaussian": Workload("gaussian", 2_000_000, 6, target=10, covariate=True),
    "registry_binary_quarter": Workload("binomial", 500_000, 6, target=100),
    "registry_binary": Workload("binomial", 2_000_000, 6, target=None),
    "schools_gaussian": Workload("gaussian", 100_000, 4, target=2, schools=2_000),
    "schools_binary": Workload("binomial", 100_000, 4, target=3, schools=2_000),
    "panel_gaussian_quarter": Workload("gaussian", 5_000, 4, target=10, waves=6),
    "panel_gaussian": Workload("gaussian", 20_000, 4, target=None, waves=6),
    "panel_binary": Workload("binomial", 5_000, 4, target=5, waves=6),
    "panel_binary_default": Workload("binomial", 5_000, 4, target=None, waves=6, laplace=False),
}

# The larger of each pair has ten times the people, and ten times the schools.
TENFOLD = {name: f"{name}_tenfold" for name in ("schools_gaussian", "schools_binary", "panel_gaussian", "panel_binary")}
LARGE = {
    larger: replace(WORKLOADS[name], rows=10 * WORKLOADS[name].rows, schools=10 * WORKLOADS[name].schools, target=None)
    for name, larger in TENFOLD.items()
}
CROSSED = {
    f"crossed_{name}{'_intervals' * intervals}": Workload(
        family, 500_000, 4, target=None, schools=5_000, areas=500, intervals=intervals
    )
    for name, family in (("gaussian", "gaussian"), ("binary", "binomial"))
    for intervals in (False, True)
}
EVERY_WORKLOAD = WORKLOADS | LARGE | CROSSED


def simulate(workload, seed):
    """Strata of unequal sizes whose differences are mostly additive."""
    rng = np.random.default_rng(seed)
    size = workload.rows
    shape = workload.categories or [count for _, count in DIMENSIONS[: workload.dimensions]]
    codes = tuple(rng.choice(count, size, p=rng.dirichlet([4] * count)) for count in shape)
    main_effects = sum(np.ix_(*(rng.normal(0, 0.2, count) for count in shape)))
    predictor = rng.normal(main_effects, 0.15)[codes]
    table = pl.DataFrame(dict(zip(workload.strata, codes, strict=True))).select(
        pl.concat_str(pl.lit(name), name).cast(pl.Categorical).alias(name) for name in workload.strata
    )
    if workload.covariate:
        table = table.with_columns(x=rng.standard_normal(size))
        predictor += 0.3 * table["x"].to_numpy()
    for name, levels in workload.contexts.items():
        table = table.with_columns(pl.Series(name, rng.choice(levels, size)))
        predictor += rng.normal(0, 0.4, levels)[table[name].to_numpy()]
    if workload.waves:
        starts, slopes = rng.normal(predictor, 0.8), rng.normal(rng.normal(0, 0.08, shape)[codes], 0.12)
        people, waves = np.argwhere(rng.binomial(1, 0.85, (size, workload.waves))).T
        table = table[people].with_columns(id=people, wave=waves)
        predictor = starts[people] + waves * slopes[people]
    return table.with_columns(y=draw_outcome(workload.family, predictor, rng))


def draw_outcome(family, predictor, rng):
    match family:
        case "gaussian":
            return rng.normal(50 + 10 * predictor, 10)
        case "negative_binomial":
            return rng.negative_binomial(2, 2 / (2 + np.exp(predictor + 0.5)))
        case "binomial":
            return np.searchsorted([1.5], rng.logistic(predictor))
        case "ordinal":
            return np.searchsorted([-1.5, -0.3, 0.6, 1.8], rng.logistic(predictor))
