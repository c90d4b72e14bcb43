"""One fitted model of a sample. Every fit and refit comes through here."""

import math
import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from maihda.arrays import Floats
from maihda.engine.design import Design
from maihda.engine.estimate import Fit, estimate
from maihda.engine.gaussian import CrossProducts
from maihda.errors import MaihdaError
from maihda.inference.conventional import conventional
from maihda.inference.draws import Draws
from maihda.inference.posterior import Checks, posterior
from maihda.inference.priors import Priors, fitting_sd
from maihda.model.cells import Cells
from maihda.model.collinearity import refuse_collinear
from maihda.model.effects import Effects, Name
from maihda.spec import Spec

STORED_EFFECTS = 40_000_000  # strata × draws
FEWEST_DRAWS = 1000  # to which that limit may cut the draws
INTERCEPT_SD = 10.0


@dataclass(frozen=True)
class Model:
    """Its coefficients are the effects' for each column of the stratum term in turn, then the covariates'."""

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
    def n_features(self) -> int:
        return len(self.effects.matrix) * len(self.cells.axes.of_stratum)

    def variance(self, draws: Draws, level: str, position: Floats) -> Floats:
        """Of a level's effects, at a position or in a direction."""
        z = position[self.cells.levels[level]]
        return np.asarray(np.maximum(draws.covariances[list(self.cells.levels).index(level)] @ z @ z, 0))

    def other_variance(self, draws: Draws, position: Floats) -> Floats:
        """Of the contexts and people together."""
        return sum(
            (self.variance(draws, level, position) for level in list(self.cells.levels)[1:]), np.zeros(len(draws))
        )

    def effects_at(self, coefficients: Floats, position: Floats) -> Floats:
        """(draws, the effects' columns): their coefficients at a position or in a direction."""
        axes = self.cells.axes
        blocks = coefficients[:, : self.n_features].reshape(len(coefficients), len(axes.of_stratum), -1)
        result: Floats = position[axes.of_stratum] @ blocks
        if axes.of_fixed:
            result[:, 0] += coefficients[:, -len(axes.of_fixed) :] @ position[axes.of_fixed]
        return result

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
        estimates = self.point.coefficients[0]
        large = {name: place for name, place in self.blocks.items() if estimates[place] @ estimates[place] > 4}
        sds = {name: fitting_sd(estimates[place], self.fit.covariance[place, place]) for name, place in large.items()}
        return {name: (large[name], sd) for name, sd in sds.items() if sd > 1}

    @cached_property
    def blocks(self) -> dict[str, slice]:
        """Each term's coefficients, but the intercept."""
        cells, axes, blocks = self.cells, self.cells.axes, {}

        def add(name: str, place: slice, start: int) -> None:
            blocks[name] = slice(start + place.start, start + place.stop)

        for column, entry in enumerate(axes.of_stratum):
            for name, place in ({"": slice(0, 1)} | self.effects.places).items():
                add(
                    ":".join(filter(None, [name, axes.names[entry] * bool(entry)])),
                    place,
                    column * len(self.effects.matrix),
                )
        for covariate, place in zip(cells.covariates, cells.places, strict=True):
            add(covariate.name, place, self.n_features)
        for column, entry in enumerate(axes.of_fixed, -len(axes.of_fixed)):
            add(axes.names[entry], slice(0, 1), self.n_features + len(cells.layout.covariates) + column)
        del blocks[""]
        return blocks

    def rng(self, purpose: str) -> np.random.Generator:
        """Each use of chance has its own stream, so that no result depends on what was asked for before it."""
        return np.random.Generator(np.random.SFC64([self.spec.seed, zlib.crc32(f"{self.name} {purpose}".encode())]))

    @cached_property
    def reported(self) -> tuple[list[Name], Floats]:
        """The coefficients in the user's coding: their names, and the matrix that gives them from the model's."""
        (plain, by_effects), axes = self.effects.reported, self.cells.axes
        along = [name for variable in axes.variables for name in variable.names]
        names = list(plain)
        for slope in (along[entry - 1] for entry in axes.of_stratum[1:]):
            names += [slope, *(Name(f"{name.term}:{slope.term}") for name in plain[1:])]
        others = [*self.cells.covariates, *(axes.variables[:1] if axes.of_fixed else ())]
        by_features = np.kron(axes.report[np.ix_(axes.of_stratum, axes.of_stratum)], by_effects)
        matrix = linalg.block_diag(by_features, *(covariate.report[1:] for covariate in others))
        matrix[0, len(by_features) :] = np.concatenate([[], *(covariate.report[0] for covariate in others)])
        return [*names, *(name for covariate in others for name in covariate.names)], matrix

    @cached_property
    def log_likelihood(self) -> float:
        return self.with_constants(self.fit.optimum.point.value)

    def with_constants(self, value: float) -> float:
        """A restricted likelihood depends on the coding, and is given for the reported one."""
        observations = self.cells.observations
        integrated = len(self.reported[1]) if self.restricted else 0
        if isinstance(observations, CrossProducts):
            value -= (observations.rows - integrated) * math.log(self.cells.response.scale)
        return value + (float(np.linalg.slogdet(self.reported[1])[1]) if integrated else 0.0)

    @property
    def n_parameters(self) -> int:
        design = self.design
        return design.n_theta + design.n_dense - design.n_random + isinstance(self.cells.observations, CrossProducts)

    @cached_property
    def _sampled(self) -> tuple[Draws | None, Checks | None]:
        if not self.spec.draws:
            return None, None
        if self.spec.intervals == "conventional":
            baseline = self.cells.axes.baseline[self.cells.axes.of_stratum]
            return self._in_units(
                conventional(self.fit, baseline, self.n_draws, self.spec.level, self.rng("draws"))
            ), None
        draws, checks = posterior(self.fit, self.cells.observations, self.priors, self.n_draws, self.rng("draws"))
        return self._in_units(draws), checks

    def _in_units(self, draws: Draws) -> Draws:
        return draws.rescaled(self.cells.response.centre, self.cells.response.scale)


def fit_model(name: str, spec: Spec, cells: Cells, effects: Effects) -> Model:
    width, features = len(cells.axes.of_stratum), effects.matrix[:, None]
    if width > 1:
        features = np.kron(np.eye(width)[:, :, None], features)
    design = Design(cells.layout, features)
    is_exact = isinstance(cells.observations, CrossProducts)
    restricted = spec.method == "reml" or (spec.method is None and is_exact)
    if len(cells.layout.covariates) or width > 1:
        refuse_collinear(design, cells)
    outcome, has_people = cells.sample.outcome.name, cells.sample.person is not None
    try:
        fit = estimate(design, cells.observations, restricted, spec.quadrature, has_people and not spec.quadrature)
    except np.linalg.LinAlgError:
        fit = None
    if is_exact and (fit is None or fit.solution.residual < 1e-10):
        raise MaihdaError(
            f"{outcome!r} does not vary within the {'people' if has_people else 'strata'}, or the other columns "
            "determine it, so there is no residual variation to partition. Use individual measurements, not means."
        )
    if fit is None:
        raise MaihdaError(
            f"The {name} model has no finite estimates: the groups and covariates predict {outcome!r} perfectly or "
            "nearly so. Merge categories, or use fewer covariates."
        )
    return Model(name, spec, cells, effects, restricted, fit)
