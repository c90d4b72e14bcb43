"""One fitted model of a sample. Every fit and refit comes through here."""

import math
import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, special

from maihda.arrays import Floats
from maihda.engine.design import Design
from maihda.engine.estimate import Fit, estimate
from maihda.engine.gaussian import CrossProducts
from maihda.engine.solver import Factor
from maihda.errors import MaihdaError
from maihda.inference.conventional import conventional
from maihda.inference.draws import Draws
from maihda.inference.posterior import Checks, posterior
from maihda.inference.priors import Priors, fitting_sd
from maihda.model.cells import Cells
from maihda.model.effects import Effects, Name, independent_columns
from maihda.spec import Spec

STORED_EFFECTS = 40_000_000  # strata × draws
FEWEST_DRAWS = 1000  # to which that limit may cut the draws
INTERCEPT_SD = 10.0


@dataclass(frozen=True)
class Model:
    name: str
    spec: Spec
    cells: Cells
    effects: Effects
    restricted: bool
    fit: Fit

    @property
    def design(self) -> Design:
        return self.fit.design

    @cached_property
    def point(self) -> Draws:
        return self._in_units(Draws.at(self.fit))

    @property
    def n_draws(self) -> int:
        return min(self.spec.draws, max(STORED_EFFECTS // self.design.features[0].size, FEWEST_DRAWS))

    @property
    def draws(self) -> Draws | None:
        return self._sampled[0]

    @property
    def checks(self) -> Checks | None:
        return self._sampled[1]

    @cached_property
    def priors(self) -> Priors:
        size, observations = self.design.of_shape.start - self.design.n_random, self.cells.observations
        precision, pull = np.zeros((size, size)), np.zeros(size)
        if not isinstance(observations, CrossProducts):
            sds = np.ones(size)
            sds[0] = INTERCEPT_SD
            for place, sd in self.widened.values():
                sds[place] = sd
            precision = np.diag(sds**-2)
            pull[0] = observations.start()[0] / INTERCEPT_SD**2
        return Priors(precision, pull)

    @cached_property
    def widened(self) -> dict[str, tuple[slice, float]]:
        """The terms whose effects are too large for the default prior, which would pull them in, and their prior SD."""
        if isinstance(self.cells.observations, CrossProducts):
            return {}
        estimates, start = self.point.coefficients[0], len(self.effects.matrix)
        blocks = self.effects.places | {
            covariate.name: slice(start + place.start, start + place.stop)
            for covariate, place in zip(self.cells.covariates, self.cells.places, strict=True)
        }
        large = {name: place for name, place in blocks.items() if estimates[place] @ estimates[place] > 4}
        sds = {name: fitting_sd(estimates[place], self.fit.covariance[place, place]) for name, place in large.items()}
        return {name: (large[name], sd) for name, sd in sds.items() if sd > 1}

    def rng(self, purpose: str) -> np.random.Generator:
        """Each use of chance has its own stream, so that no result depends on what was asked for before it."""
        return np.random.Generator(np.random.SFC64([self.spec.seed, zlib.crc32(f"{self.name} {purpose}".encode())]))

    def may_vanish(self, term: int) -> bool:
        """Whether the interval of a term's variance must reach zero: a likelihood-ratio test does not reject it."""
        return self.spec.intervals == "posterior" and self._may_vanish[term]

    @cached_property
    def reported(self) -> tuple[list[Name], Floats]:
        """The coefficients in the user's coding: their names, and the matrix that gives them from the model's."""
        names, by_effects = self.effects.reported
        blocks = [covariate.report for covariate in self.cells.covariates]
        matrix = linalg.block_diag(by_effects, *(block[1:] for block in blocks))
        matrix[0, len(by_effects) :] = np.concatenate([[], *(block[0] for block in blocks)])
        return [*names, *(name for covariate in self.cells.covariates for name in covariate.names)], matrix

    @cached_property
    def log_likelihood(self) -> float:
        """With every constant. A restricted likelihood depends on the coding, and is given for the reported one."""
        value, observations = self.fit.optimum.point.value, self.cells.observations
        integrated = len(self.reported[1]) if self.restricted else 0
        if isinstance(observations, CrossProducts):
            value -= (observations.rows - integrated) * math.log(self.cells.response.scale)
        return value + (float(np.linalg.slogdet(self.reported[1])[1]) if integrated else 0.0)

    @cached_property
    def _may_vanish(self) -> list[bool]:
        point, critical = self.fit.optimum.point, special.ndtri(self.spec.level) ** 2
        answers = []
        for term, (place, _, _) in enumerate(self.design.triangles):
            is_clear = point.at[place] @ point.curvature[place, place] @ point.at[place] > 40 * critical
            answers.append(not is_clear and self.fit.gain_from(term) < critical)
        return answers

    @cached_property
    def _sampled(self) -> tuple[Draws | None, Checks | None]:
        if not self.spec.draws:
            return None, None
        if self.spec.intervals == "conventional":
            return self._in_units(conventional(self.fit, self.n_draws, self.spec.level, self.rng("draws"))), None
        draws, checks = posterior(self.fit, self.cells.observations, self.priors, self.n_draws, self.rng("draws"))
        return self._in_units(draws), checks

    def _in_units(self, draws: Draws) -> Draws:
        return draws.rescaled(self.cells.response.centre, self.cells.response.scale)


def fit_model(name: str, spec: Spec, cells: Cells, effects: Effects) -> Model:
    design = Design(cells.layout, effects.matrix[:, None])
    is_exact = isinstance(cells.observations, CrossProducts)
    restricted = spec.method == "reml" or (spec.method is None and is_exact)
    if cells.covariates:
        _refuse_collinear(design, cells)
    outcome = cells.sample.outcome.name
    try:
        fit = estimate(design, cells.observations, restricted, spec.quadrature)
    except np.linalg.LinAlgError:
        fit = None
    if is_exact and (fit is None or fit.solution.residual < 1e-10):
        raise MaihdaError(
            f"{outcome!r} does not vary within the strata, or the covariates determine it, so there is no variation "
            "among people to partition. Use one row for each person, and an outcome that differs among them."
        )
    if fit is None:
        raise MaihdaError(
            f"The {name} model has no finite estimates: the strata and covariates predict {outcome!r} perfectly or "
            "nearly so. Merge categories, or use fewer covariates."
        )
    return Model(name, spec, cells, effects, restricted, fit)


def _refuse_collinear(design: Design, cells: Cells) -> None:
    observations, place = cells.observations, design.of_coefficients
    quadratic = (
        observations.quadratic if isinstance(observations, CrossProducts) else cells.layout.quadratic(cells.people)
    )
    steady = np.eye(design.n_dense - design.n_random)
    gram = Factor.of(design, quadratic, np.zeros((1, design.n_theta)), steady).precision[0, place, place]
    kept = independent_columns(gram)
    if len(kept) == len(gram):
        return
    first = next(index for index in range(len(gram)) if index not in kept)
    owners = [repr(covariate.name) for covariate in cells.covariates for _ in covariate.names]
    owners = ["the dimensions' effects"] * (len(gram) - len(owners)) + owners
    weights = np.linalg.solve(gram[:first, :first], gram[:first, first])
    sources = dict.fromkeys(owners[index] for index in range(1, first) if abs(weights[index]) > 1e-6)
    sources.pop(owners[first], None)
    raise MaihdaError(
        f"The covariate {owners[first]} repeats {' and '.join(sources) or 'the intercept'}, wholly or in part, so "
        "their effects cannot be told apart. Remove it from `covariates`."
    )
