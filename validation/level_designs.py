"""Simulated studies with contexts, slopes or growth, whose truths are known. Nothing here uses maihda's own code.

Each stratum has an intercept and, where the model has one, a slope. Their main effects are scaled so that their
covariance over the strata is exactly PCV × S, and their interactions are drawn from N(0, (1 − PCV) × S).
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from designs import Design, Study

TIMES = [0.0, 1.0, 2.0, 3.0]
ATTENDANCE = 0.85
MEAN_SLOPE = 0.1
SLOPE_RATIO, SLOPE_CORRELATION = 0.4, 0.3  # of a stratum's slope SD to its intercept SD, and between the two
PERSON_COVARIANCE = np.array([[0.6, -0.03], [-0.03, 0.04]])
CONTEXT_VARIANCE = 0.2
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(40)


@dataclass(frozen=True)
class LevelStudy(Study):
    slopes: pl.DataFrame | None  # dimensions, `term` and `truth`, on the link scale
    trajectories: pl.DataFrame | None  # dimensions, `time` and `truth`
    vpcs: pl.DataFrame | None  # `time` and `truth`


@dataclass(frozen=True)
class LevelDesign(Design):
    """`feature` is "slope", "growth" or empty."""

    contexts: tuple[int, ...] = ()  # each one's number of levels; they are crossed

    @property
    def name(self):
        return super().name + (f", context of {' by '.join(map(str, self.contexts))}" if self.contexts else "")

    @property
    def stratum_root(self):
        covariance = SLOPE_RATIO * SLOPE_CORRELATION
        root = np.linalg.cholesky(self.variance * np.array([[1, covariance], [covariance, SLOPE_RATIO**2]]))
        return root * [[1], [bool(self.feature)]]

    def curves(self, rng):
        """Each stratum's intercept and slope."""
        main = np.column_stack([self.main_effects(rng), self.main_effects(rng)])
        main = np.linalg.solve(np.linalg.cholesky(np.cov(main.T)), (main - main.mean(axis=0)).T).T
        standard = np.sqrt(self.pcv) * main + np.sqrt(1 - self.pcv) * rng.standard_normal(main.shape)
        return standard @ self.stratum_root.T + [self.intercept, MEAN_SLOPE]

    def simulate(self, rng):
        strata, curves, members = self.labels, self.curves(rng), self.members(rng)
        table, own = strata[members], curves[members]
        call = {"outcome": "y", "strata": strata.columns, "family": self.family, "link": self.link}
        for name, levels in zip(("school", "area"), self.contexts, strict=False):
            places = rng.integers(levels, size=members.size)
            own[:, 0] += rng.normal(0, np.sqrt(CONTEXT_VARIANCE), levels)[places]
            table = table.with_columns(pl.Series(name, places))
            call["context"] = [*call.get("context", []), name]
        x = np.zeros(members.size)
        if self.feature == "slope":
            x = rng.standard_normal(members.size)
            x -= x.mean()
            table, call = table.with_columns(x=x + 5), call | {"slopes": ["x"]}
        if is_growth := self.feature == "growth":
            own += rng.multivariate_normal([0, 0], PERSON_COVARIANCE, members.size)
            seen = rng.random((members.size, len(TIMES))) < ATTENDANCE
            seen[:, 0] = True
            people, occasions = np.nonzero(seen)
            x, own = np.take(TIMES, occasions), own[people]
            table, call = table[people].with_columns(id=people, x=x), call | {"person": "id", "time": "x"}

        means = [strata.with_columns(time=time, truth=self.means_at(curves, time)) for time in TIMES]
        vpcs = [self.vpc_at(time) for time in TIMES]
        return LevelStudy(
            table=table.with_columns(y=self.draw(own[:, 0] + own[:, 1] * x, rng)),
            call=call,
            means=means[0].drop("time"),
            vpc=vpcs[0],
            pcv=self.pcv,
            slopes=strata.with_columns(term=pl.lit("x"), truth=curves[:, 1]) if self.feature else None,
            trajectories=pl.concat(means) if is_growth else None,
            vpcs=pl.DataFrame({"time": TIMES, "truth": vpcs}) if is_growth else None,
        )

    def other_variance(self, time):
        """Of contexts and people."""
        person = [1, time] @ PERSON_COVARIANCE @ [1, time] if self.feature == "growth" else 0
        return person + CONTEXT_VARIANCE * len(self.contexts)

    def means_at(self, curves, time):
        eta = (curves @ [1, time])[:, None] + np.sqrt(self.other_variance(time)) * NODES
        return self.mean(eta) @ WEIGHTS / WEIGHTS.sum()

    def vpc_at(self, time):
        stratum = np.sum(([1, time] @ self.stratum_root) ** 2)
        random = stratum + self.other_variance(time)
        multiplier = np.exp(MEAN_SLOPE * time + (random - self.variance) / 2)
        return stratum / (random + self.level_1_variance(multiplier))


LEVEL_DESIGNS = [
    LevelDesign("gaussian", "identity", 12, 0.8, variance=0.1, contexts=(10,)),
    LevelDesign("gaussian", "identity", 96, 0.5, variance=0.1, size=20, contexts=(40, 15)),
    LevelDesign("binomial", "logit", 24, 0.5, intercept=-1, contexts=(30,)),
    LevelDesign("ordinal", "logit", 12, 0.5, contexts=(20,)),
    LevelDesign("gaussian", "identity", 24, 0.5, feature="slope", size=40),
    LevelDesign("binomial", "logit", 24, 0.8, intercept=-1, feature="slope"),
    LevelDesign("poisson", "log", 12, 0.5, variance=0.15, feature="slope"),
    LevelDesign("gaussian", "identity", 12, 0.8, feature="growth", size=30),
    LevelDesign("gaussian", "identity", 96, 0.5, feature="growth", size=6),
    LevelDesign("gaussian", "identity", 24, 1, feature="growth", size=12, contexts=(15,)),
    LevelDesign("binomial", "logit", 24, 0.5, intercept=-0.5, feature="growth", size=12),
    LevelDesign("poisson", "log", 12, 0.8, variance=0.15, feature="growth", size=15),
    LevelDesign("ordinal", "logit", 12, 0.5, feature="growth", size=15),
]
