"""The marginal posterior of the variance parameters, as weighted points, by adaptive importance sampling.

Points are placed on a lattice, which for one parameter is a plain grid.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from maihda.arrays import Floats, Ints
from maihda.engine.design import Design
from maihda.engine.estimate import Fit
from maihda.engine.optimise import invert
from maihda.inference.prior_densities import Priors
from maihda.inference.psis import pareto_k

PILOT_ROUNDS = 12
MIN_EFFECTIVE = 150

LogLikelihood = Callable[[Floats, Floats], Floats]  # of theta and the residual SD


class Support(NamedTuple):
    theta: Floats  # relative to the residual SD
    residual_sd: Floats
    weights: Floats
    flatter: Floats  # weights with heavier tails, for when the likelihood is only a stand-in
    effective: float
    pareto_k: float


class Proposal(NamedTuple):
    mean: Floats
    root: Floats

    def sample(self, size: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Points and their log density. The tails are heavier than normal, less so in many dimensions."""
        dimensions = len(self.mean)
        normal = special.ndtri(_lattice(size, dimensions, rng))
        heavy = 0.6 / dimensions**0.25
        log_density = -(normal**2 / 2 + np.log(np.cosh(heavy * normal))).sum(axis=1)
        return self.mean + np.sinh(heavy * normal) / heavy @ self.root.T, log_density


@dataclass(frozen=True)
class Coordinates:
    """Coordinates in which the posterior is nearly normal, whether or not a variance is near zero.

    Each SD is turn × sinh²(u): like a square root near zero and like a logarithm above `turn`. Each canonical partial
    correlation is tanh(u). A Gaussian outcome's log residual SD comes last.
    """

    design: Design
    turns: list[Floats]
    has_residual: bool

    def decode(self, points: Floats, priors: Priors) -> tuple[Floats, Floats, Floats]:
        """Theta, the residual SD, and the log prior density of the points."""
        residual_sd = np.exp(points[:, -1]) if self.has_residual else np.ones(len(points))
        log_prior = priors.residual.log_density(residual_sd) + np.log(residual_sd)
        theta = np.empty((len(points), self.design.n_theta))
        for term, (place, _, _) in enumerate(self.design.triangles):
            width, at = self.design.widths[term], place.start
            for row in range(width):
                u = np.clip(points[:, at + row], 1e-12, 8)
                left = self.turns[term][row] * np.sinh(u) ** 2
                log_prior += priors.sd(term, row).log_density(left) + np.log(np.sinh(2 * u))
                log_prior[u != points[:, at + row]] = -np.inf
                for column in range(row):
                    stretch = np.cosh(np.clip(points[:, at + column], -15, 15))
                    log_prior -= (width - column) * np.log(stretch)  # uniform over correlation matrices
                    theta[:, at + column] = left * np.tanh(points[:, at + column])
                    left = left / stretch
                theta[:, at + row] = left
                at += row + 1
        return theta / residual_sd[:, None], residual_sd, log_prior

    def encode(self, theta: Floats, residual_sd: Floats) -> Floats:
        columns = []
        for root, turn in zip(self.design.roots(theta * residual_sd[:, None]), self.turns, strict=True):
            root = root * np.copysign(1, root.diagonal(0, 1, 2))[:, None]
            for row in range(len(turn)):
                left = np.sqrt(np.cumsum(root[:, row, ::-1] ** 2, axis=1))[:, ::-1] + 1e-300
                columns += list(np.arctanh(np.clip(root[:, row, :row] / left[:, :row], -0.95, 0.95)).T)
                columns.append(np.arcsinh(np.sqrt(left[:, 0] / turn[row])))
        return np.column_stack([*columns, np.log(residual_sd)] if self.has_residual else columns)


class Sampler:
    """Starts from the likelihood's curvature, and moves its proposal to the posterior."""

    def __init__(self, fit: Fit, priors: Priors, residual_freedom: float | None, rng: np.random.Generator) -> None:
        self.priors, self.rng = priors, rng
        design, sd = fit.design, np.sqrt(fit.solution.residual)
        turns = [1 / np.sqrt(np.einsum("aal->a", blocks) / blocks.shape[-1] + 0.05) for blocks in fit.information]
        self.coordinates = Coordinates(design, [sd * turn for turn in turns], residual_freedom is not None)
        self.dimensions = design.n_theta + self.coordinates.has_residual
        bounds = np.concatenate([turn[rows] for turn, (_, rows, _) in zip(turns, design.triangles, strict=True)])
        curvature = np.linalg.inv(
            invert(fit.optimum.point.curvature[: design.n_theta, : design.n_theta] + np.diag(2 / bounds**2))
        )
        size = 100 + 20 * self.dimensions
        theta = fit.theta + 1.3 * rng.standard_normal((size, design.n_theta)) @ np.linalg.inv(
            np.linalg.cholesky(curvature)
        )
        sds = sd * np.exp(rng.standard_normal(size) / np.sqrt(residual_freedom or np.inf))
        self.proposal = _moments(self.coordinates.encode(theta, sds), np.full(size, 1 / size))

    def centre(self) -> Floats:
        return np.asarray(self.coordinates.decode(self.proposal.mean[None], self.priors)[0][0])

    def adapt(self, log_likelihood: LogLikelihood, affordable: int) -> None:
        size = max(16 + 12 * self.dimensions, min(affordable // 4, 32 * self.dimensions + 4 * self.dimensions**2))
        best = 0.0
        if self.priors.is_informed:
            self._scan(log_likelihood)
            size *= 8
        for _ in range(PILOT_ROUNDS):
            points, log_weights, _ = self._weigh(log_likelihood, size)
            effective = _effective(weights := _normalise(log_weights))
            while _effective(weights) < min(4 + 3 * self.dimensions, np.isfinite(log_weights).sum() / 2):
                weights = _normalise(log_weights := 0.7 * log_weights)  # too few points count: move only part way
            self.proposal = _moments(points, weights)
            if effective > 0.5 * size or 0.15 * size < effective < 1.15 * best:
                return
            best = max(best, effective)

    def _scan(self, log_likelihood: LogLikelihood) -> None:
        """A prior at odds with the data can make a second mode far away, such as a huge SD that excuses a mean."""
        mean, root = self.proposal[0].copy(), self.proposal[1].copy()
        for axis in range(len(mean)):
            sd = float(np.linalg.norm(root[axis]))
            line = np.tile(mean, (60, 1))
            line[:, axis] += np.linspace(-2, 4, 60)
            line[0] = mean
            theta, residual_sd, log_density = self.coordinates.decode(line, self.priors)
            valid = np.isfinite(log_density) & (np.abs(theta).max(axis=1) < 1e4)
            log_density = log_density[valid] + log_likelihood(theta[valid], residual_sd[valid])
            reached = line[valid, axis][log_density > log_density.max() - 7]
            if np.abs(reached - mean[axis]).max() > 5 * sd:
                mean[axis], width = (reached.min() + reached.max()) / 2, max(float(np.ptp(reached)) / 3, sd, 0.05)
                root[axis] *= width / sd
        self.proposal = Proposal(mean, root)

    def follow(self, theta: Floats, log_likelihood: LogLikelihood, size: int) -> Support:
        """A new support around these draws of the true posterior, and wider, whatever the likelihood makes of it."""
        mean, root = _moments(self.coordinates.encode(theta, np.ones(len(theta))), np.full(len(theta), 1 / len(theta)))
        self.proposal = Proposal(mean, 1.15 * root)
        points, log_weights, _ = self._weigh(log_likelihood, size)
        kept = np.isfinite(log_weights)
        weights = np.maximum(_normalise(log_weights[kept]), 1e-300)
        theta, residual_sd, _ = self.coordinates.decode(points[kept], self.priors)
        return Support(
            theta, residual_sd, weights, np.full(len(theta), 1 / len(theta)), _effective(weights), pareto_k(log_weights)
        )

    def support(self, log_likelihood: LogLikelihood, draws: int, affordable: int) -> Support:
        """If the weights fail their checks, the proposal is fitted again and more points are weighed."""
        wanted, steady = draws * min(self.dimensions**3, 24) // 16, min(MIN_EFFECTIVE * self.dimensions, 4 * affordable)
        size = max(min(wanted, max(affordable, steady)), 2 * MIN_EFFECTIVE)
        for _ in range(3):
            points, log_weights, log_density = self._weigh(log_likelihood, size)
            weights, tail = _normalise(log_weights), pareto_k(log_weights)
            effective = _effective(weights)
            if effective > size / 3 or (effective > max(MIN_EFFECTIVE, size / 20) and tail < 0.7):
                break
            self.proposal = _moments(points, _normalise(0.8 * log_weights))
            size *= 2
        kept = weights > 1e-100
        theta, residual_sd, _ = self.coordinates.decode(points[kept], self.priors)
        lowness = np.minimum(log_density.max() - log_density[kept], 30)
        flatter = weights[kept] * np.exp(0.7 / self.dimensions**0.25 * lowness)
        return Support(theta, residual_sd, weights[kept], flatter / flatter.sum(), effective, tail)

    def _weigh(self, log_likelihood: LogLikelihood, size: int) -> tuple[Floats, Floats, Floats]:
        points, log_proposal = self.proposal.sample(size, self.rng)
        theta, residual_sd, log_density = self.coordinates.decode(points, self.priors)
        log_density[np.abs(theta).max(axis=1) > 1e3 * (1 + np.abs(self.centre()).max())] = -np.inf
        valid = np.isfinite(log_density)
        log_density[valid] += log_likelihood(theta[valid], residual_sd[valid])
        if not np.isfinite(log_density.max()):
            raise np.linalg.LinAlgError("The posterior could not be evaluated.")
        return points, log_density - log_proposal, log_density


def resample(weights: Floats, size: int, rng: np.random.Generator) -> Ints:
    """Systematic resampling: sorted indices, each within one of its expected count."""
    return np.minimum(np.cumsum(weights).searchsorted((np.arange(size) + rng.random()) / size), len(weights) - 1)


def _lattice(size: int, dimensions: int, rng: np.random.Generator) -> Floats:
    """Evenly spread points in the unit cube: a grid in one coordinate, irrational rotations in the others."""
    primes = [n for n in range(2, 10 + 8 * dimensions) if all(n % k for k in range(2, int(n**0.5) + 1))]
    steps = np.arange(size)[:, None]
    rotations = (steps * np.sqrt(primes[: dimensions - 1]) + rng.random(dimensions - 1)) % 1
    return np.asarray(np.clip(np.hstack([(steps + 0.5) / size, rotations]), 1e-9, 1 - 1e-9))


def _moments(points: Floats, weights: Floats) -> Proposal:
    mean = weights @ points
    covariance = (points - mean).T * weights @ (points - mean)
    doubt = len(mean) / (len(mean) + _effective(weights))  # correlations from few points are mostly noise
    covariance = (1 - doubt) * covariance + np.diag(doubt * covariance.diagonal() + 1e-16)
    return Proposal(mean, np.linalg.cholesky(covariance))


def _normalise(log_weights: Floats) -> Floats:
    weights: Floats = np.exp(log_weights - log_weights.max())
    return np.asarray(weights / weights.sum())


def _effective(weights: Floats) -> float:
    return float(1 / (weights @ weights))
