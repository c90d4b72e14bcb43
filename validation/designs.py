"""Simulated studies whose true stratum means, VPC and PCV are known.

Main effects are scaled so that their variance over the strata, A, is exact; interactions are drawn from N(0, s2). So
the PCV is A / (A + s2), and the VPC is (A + s2) / (A + s2 + the level-1 variance). Nothing here uses maihda's own code.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import special

SHAPES = {12: (2, 2, 3), 24: (2, 3, 4), 96: (2, 3, 4, 4), 384: (2, 3, 4, 4, 4)}
INVERSE_LINKS = {
    "identity": lambda eta: eta,
    "log": np.exp,
    "logit": special.expit,
    "probit": special.ndtr,
    "cloglog": lambda eta: -np.expm1(-np.exp(eta)),
}
LATENT_VARIANCES = {"identity": 1.0, "logit": np.pi**2 / 3, "probit": 1.0, "cloglog": np.pi**2 / 6}
THRESHOLDS = np.array([-1.0, 0.0, 1.2])
DISPERSION = 2.0  # of the negative binomial
COVARIATE_EFFECT = 0.5


@dataclass(frozen=True)
class Study:
    table: pl.DataFrame
    call: dict  # the keywords of maihda.fit
    means: pl.DataFrame  # each stratum's dimensions and `truth`
    vpc: float
    pcv: float


@dataclass(frozen=True)
class Design:
    family: str
    link: str
    strata: int
    pcv: float
    size: int = 60  # of the average stratum
    variance: float = 0.3  # A + s2
    intercept: float = 0.0
    feature: str = ""  # "rare", "large effects", "covariate" or "exposure"

    @property
    def name(self):
        model = self.family if self.link in ("identity", "log") else f"{self.family} {self.link}"
        parts = [model, self.feature, f"{self.strata} strata of {self.size}", f"PCV {self.pcv:g}"]
        return ", ".join(filter(None, parts))

    @property
    def clear_interaction(self):
        """Whether intervals can also be too wide: the interaction is a fair share, and the outcome is common."""
        return self.pcv <= 0.8 and self.feature != "rare"

    @property
    def dimensions(self):
        """For each dimension, its number of categories and each stratum's category."""
        shape = SHAPES[self.strata]
        return list(zip(shape, np.indices(shape).reshape(len(shape), -1), strict=True))

    @property
    def labels(self):
        return pl.DataFrame([code for _, code in self.dimensions], list("abcde"[: len(self.dimensions)])).cast(
            pl.String
        )

    def main_effects(self, rng):
        return sum(rng.standard_normal(count)[code] for count, code in self.dimensions)

    def members(self, rng):
        """Each person's stratum. Sizes are unequal, and no stratum is empty."""
        shares = np.prod([rng.dirichlet([4] * count)[code] for count, code in self.dimensions], axis=0)
        return np.repeat(np.arange(self.strata), 1 + rng.multinomial((self.size - 1) * self.strata, shares))

    def simulate(self, rng):
        strata, main = self.labels, self.main_effects(rng)
        main = (main - main.mean()) / main.std(ddof=1) * np.sqrt(self.pcv * self.variance)
        eta = rng.normal(self.intercept + main, np.sqrt((1 - self.pcv) * self.variance))

        members = self.members(rng)
        table = strata[members]
        call = {"outcome": "y", "strata": strata.columns, "family": self.family, "link": self.link}
        shifts, exposure = np.zeros(1), np.ones(1)
        if self.feature == "covariate":
            table, call = table.with_columns(x=rng.standard_normal(members.size)), call | {"covariates": ["x"]}
            shifts = COVARIATE_EFFECT * table["x"].to_numpy()
        if self.feature == "exposure":
            exposure = rng.choice([0.5, 1.0, 4.0], members.size)
            table, call = table.with_columns(years=exposure), call | {"exposure": "years"}

        return Study(
            table=table.with_columns(y=self.draw(eta[members] + shifts + np.log(exposure), rng)),
            call=call,
            means=strata.with_columns(truth=self.mean(eta[:, None] + shifts).mean(axis=1)),
            vpc=self.variance / (self.variance + self.level_1_variance(np.mean(exposure * np.exp(shifts)))),
            pcv=self.pcv,
        )

    def exceedances(self, eta):
        return INVERSE_LINKS[self.link](eta[..., None] - THRESHOLDS)

    def mean(self, eta):
        return 1 + self.exceedances(eta).sum(axis=-1) if self.family == "ordinal" else INVERSE_LINKS[self.link](eta)

    def draw(self, eta, rng):
        match self.family:
            case "gaussian":
                return rng.normal(eta)
            case "binomial":
                return rng.binomial(1, self.mean(eta))
            case "poisson":
                return rng.poisson(self.mean(eta))
            case "negative_binomial":
                return rng.negative_binomial(DISPERSION, DISPERSION / (DISPERSION + self.mean(eta)))
            case "ordinal":
                return 1 + (rng.random((eta.size, 1)) < self.exceedances(eta)).sum(axis=1)

    def level_1_variance(self, mean_multiplier):
        if self.link != "log":
            return LATENT_VARIANCES[self.link]
        mean_count = mean_multiplier * np.exp(self.intercept + self.variance / 2)
        return np.log(1 + 1 / mean_count + (self.family == "negative_binomial") / DISPERSION)


# A covering set rather than the full factorial: each family meets few and many strata, and low and high PCVs.
DESIGNS = [
    Design("gaussian", "identity", 12, 0.1, variance=0.1),
    Design("gaussian", "identity", 12, 0.8, variance=0.1, size=250),
    Design("gaussian", "identity", 12, 1, variance=0.1),
    Design("gaussian", "identity", 24, 0.5, variance=0.1, feature="covariate"),
    Design("gaussian", "identity", 96, 0.95, variance=0.1),
    Design("gaussian", "identity", 384, 0.1, variance=0.1, size=20),
    Design("gaussian", "identity", 384, 0.8, variance=0.1),
    Design("binomial", "logit", 12, 0.5, intercept=-1, size=250),
    Design("binomial", "logit", 12, 0.95, intercept=-1),
    Design("binomial", "logit", 24, 0.1, intercept=-1),
    Design("binomial", "logit", 24, 0.8, intercept=-1, feature="covariate"),
    Design("binomial", "logit", 96, 1, intercept=-1),
    Design("binomial", "logit", 384, 0.5, intercept=-1, size=20),
    Design("binomial", "logit", 384, 0.9, intercept=-1),
    Design("binomial", "logit", 12, 0.8, intercept=-4, size=150, feature="rare"),
    Design("binomial", "logit", 96, 0.5, intercept=-4, feature="rare"),
    Design("binomial", "logit", 384, 0.9, intercept=-4, size=20, feature="rare"),
    Design("binomial", "logit", 24, 0.98, intercept=-1, variance=6, feature="large effects"),
    Design("binomial", "probit", 12, 0.3, intercept=-0.5, variance=0.1),
    Design("binomial", "probit", 96, 0.8, intercept=-0.5, variance=0.1),
    Design("binomial", "cloglog", 24, 1, intercept=-1),
    Design("binomial", "cloglog", 96, 0.3, intercept=-1),
    Design("poisson", "log", 12, 0.5, variance=0.15),
    Design("poisson", "log", 96, 0.9, intercept=-2, feature="exposure"),
    Design("poisson", "log", 384, 0.1, variance=0.15, size=10),
    Design("negative_binomial", "log", 12, 1, intercept=0.5, variance=0.15),
    Design("negative_binomial", "log", 96, 0.5, intercept=0.5, variance=0.15, size=30),
    Design("ordinal", "logit", 12, 0.1),
    Design("ordinal", "logit", 384, 0.8, size=30),
    Design("ordinal", "probit", 24, 0.9, variance=0.1),
]
