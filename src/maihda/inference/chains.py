"""Metropolis chains that turn draws of the Gaussian stand-in into draws of the true posterior.

A chain's state is a point of theta's support and the effects' whitened deviations from their mean at that point. The
stand-in proposes, so only the remainder decides. One move renews theta and the dense effects. Others renew the levels
of the eliminated terms, each accepted on its own, so that thousands of levels do not lower the acceptance.

Weighted people move under their own unweighted likelihood, and count with their weight in the other moves. That has the
pseudo-likelihood's gradient on average, and its variance too when the weights sum to their effective size.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from maihda.arrays import Floats, Ints
from maihda.engine.solver import Factorisation, SolvedEffects, Whitened, flip, times
from maihda.inference.approximation import Approximation
from maihda.inference.draws import normals

CACHED_VALUES = 40_000  # chains × cells
ADAPTED_AFTER = (50, 120, 300)  # sweeps; so few changes of the proposal leave no bias to speak of
SKEWED_BELOW = 0.95  # the share of proposals for single levels that is accepted
MANY_LEVELS = 1000  # with so many, their variance is well known, and the tails of single levels do not matter


class Pool(NamedTuple):
    """The stand-in, solved at each point of theta's support."""

    theta: Floats
    factor: Factorisation
    mean: Whitened
    mass: Floats  # each point's posterior probability under the stand-in
    flatter: Floats  # the same with heavier tails, which the true posterior may have


class Sweep(NamedTuple):
    point: Ints
    dense: Floats
    strata: Floats


class Chains:
    def __init__(self, approximation: Approximation, pool: Pool, rng: np.random.Generator) -> None:
        self.approximation, self.pool, self.rng = approximation, pool, rng
        self.design, self.layout = approximation.design, approximation.layout
        self.natural = approximation.sites.natural()
        self._aim(0.9 * pool.mass + 0.1 * pool.flatter)
        leaf = self.layout.leaf
        cells = len(leaf.codes)
        self.count = int(np.clip(CACHED_VALUES // cells, 4, 100))
        self.places = None if leaf.is_cells else (leaf.codes + leaf.levels * np.arange(self.count)[:, None]).ravel()
        self.persistence = 0.0  # how much of the old deviations a cautious proposal keeps
        self.is_skewed = False  # whether some levels' effects are far from normal
        self.turns: Iterator[bool] = itertools.repeat(True)  # whether each sweep renews the eliminated levels

        self.point, self.deviations = self._propose_point(), self._noise()
        self.effects, self.eta = self._locate(self.point, self.deviations)
        self.by_level, self.rest = self._remainder(self.eta, self.effects)

    def warm_up(self, is_hard: bool) -> None:
        """Where plain proposals are often refused, add moves that are more cautious and moves that reach further."""
        rates = [(self._renew_shared(self._propose_point(), 0.0), self._renew_chain()) for _ in range(6)][2:]
        shared, by_level = np.mean(rates, axis=0)
        self.is_skewed = bool(by_level < SKEWED_BELOW and self.layout.leaf.levels < MANY_LEVELS)
        if shared > 0.7 and not self.is_skewed and not is_hard:
            if 0 not in self.layout.chain:  # the strata are then renewed anyway, and the other levels hardly matter
                self.turns = itertools.cycle([True, False, False, False])
            return
        flatter_share = 0.8 if is_hard else 0.5
        self._aim((1 - flatter_share) * self.pool.mass + flatter_share * self.pool.flatter)
        turn = 0.9
        for _ in range(30):
            self.persistence = float(np.cos(turn)) if shared < 0.3 else 0.0
            turn = float(np.clip(turn * np.exp(0.5 * (self._sweep() - 0.35)), 0.05, 1.3))

    def run(self, sweeps: int, thinning: int) -> Iterator[Sweep]:
        visited = []
        for done in range(1, sweeps + 1):
            for _ in range(thinning):
                self._sweep()
            visited.append(self.point)
            if done in ADAPTED_AFTER:
                self._follow(np.concatenate(visited))
            yield Sweep(self.point, self.effects.dense, self.effects.strata)

    def others(self) -> list[Floats]:
        """The present effects of the terms after the strata."""
        return self._locate(self.point, self.deviations)[0].terms[1:]

    def _follow(self, visited: Ints) -> None:
        """Tilt the proposals of theta from the stand-in's mean and covariance to those of the chains so far."""
        pool = self.pool
        centred = pool.theta - pool.mass @ pool.theta
        values, vectors = np.linalg.eigh(centred.T * pool.mass @ centred)
        standard = centred @ vectors / np.sqrt(values + 1e-12)
        apart = standard - standard[visited].mean(axis=0)
        values, vectors = np.linalg.eigh(apart[visited].T @ apart[visited] / len(visited))
        tilt = ((standard**2).sum(axis=1) - (apart @ vectors) ** 2 @ (1 / (1.15 * np.maximum(values, 1)))) / 2
        tilted = pool.mass * np.exp(np.minimum(tilt, 8))
        self._aim(0.7 * tilted / tilted.sum() + 0.3 * pool.flatter)

    def _aim(self, proposal: Floats) -> None:
        self.cumulative, self.log_ratio = np.cumsum(proposal), np.log(self.pool.mass / proposal)

    def _sweep(self) -> float:
        if self.persistence:
            self._renew_shared(self._propose_point(), 1.0)
        accepted = self._renew_shared(self.point if self.persistence else self._propose_point(), self.persistence)
        if next(self.turns):
            self._renew_chain()
        if self.is_skewed:
            self._renew_levels(self.rng.uniform(2, 5))
        return accepted

    def _renew_chain(self) -> float:
        for stage in range(len(self.layout.chain) - 1, 0, -1):
            self._renew_parents(stage)
        return self._renew_levels(1.0)

    def _renew_shared(self, point: Ints, persistence: float) -> float:
        old = self.deviations
        dense = persistence * old.dense + np.sqrt(1 - persistence**2) * self.rng.standard_normal(old.dense.shape)
        effects, eta = self._locate(point, Whitened(old.chain, dense))
        by_level, rest = self._remainder(eta, effects)
        gain = (
            (by_level - self.by_level).sum(axis=1)
            + rest
            - self.rest
            + self.log_ratio[point]
            - self.log_ratio[self.point]
        )
        refused = np.flatnonzero(~(gain > -self.rng.standard_exponential(self.count)))
        point = point.copy()
        pairs = [(point, self.point), (eta, self.eta), (by_level, self.by_level), (rest, self.rest), (dense, old.dense)]
        for new, kept in (*pairs, (effects.dense, self.effects.dense), (effects.strata, self.effects.strata)):
            new[refused] = kept[refused]
        self.point, self.deviations, self.effects, self.eta = point, Whitened(old.chain, dense), effects, eta
        self.by_level, self.rest = by_level, rest
        return 1 - len(refused) / self.count

    def _renew_parents(self, stage: int) -> None:
        """Each level of a later term in the chain, which carries the levels within it along."""
        layout, chain = self.layout, list(self.deviations.chain)
        chain[stage] = normals(self.rng, chain[stage].shape)
        effects, eta = self._locate(self.point, Whitened(chain, self.deviations.dense))
        gain = by_leaf = self._remainder(eta, effects)[0] - self.by_level
        for below in range(stage):
            gain = layout.to_parents(below, gain)
        accepted = gain > -self.rng.standard_exponential(gain.shape)
        np.copyto(self.deviations.chain[stage], chain[stage], where=accepted[:, None, None])
        if layout.chain[stage] == 0:
            self.effects = self.effects._replace(
                strata=np.where(accepted[:, None], effects.strata, self.effects.strata)
            )
        for below in reversed(range(stage)):
            accepted = layout.to_children(below, accepted)
        self.by_level += by_leaf * accepted
        np.copyto(self.eta, eta, where=accepted.take(layout.leaf.codes, axis=1))

    def _renew_levels(self, width: float) -> float:
        """Propose from the stand-in, made `width` times as wide. Returns the rate of acceptance."""
        deviations, root = self.deviations.chain[0], self.pool.factor.stages[0].root[self.point]
        proposed = normals(self.rng, deviations.shape)
        correction: Floats | float = 0.0
        weights = self.layout.leaf.weights
        if weights is not None:
            proposed *= np.sqrt(weights)
        if width != 1:
            proposed *= width
            correction = (deviations**2 - proposed**2).sum(axis=(1, 2)) * (1 - width**-2) / 2
        change = proposed - deviations
        shift = times(change, flip(root))[:, 0]
        by_level, _ = self._remainder(self.eta + self.layout.leaf.predictor(shift), self.effects)
        gain = by_level - self.by_level
        chance = np.add(gain, correction, dtype=np.float32)
        chance = np.exp(chance if weights is None else chance / weights)
        accepted = (self.rng.random(gain.shape, np.float32) < chance).astype(float)
        deviations += change * accepted[:, None, None]
        shift *= accepted[:, None]
        self.eta += self.layout.leaf.predictor(shift)
        self.by_level += gain * accepted
        if self.layout.chain[0] == 0:
            self.effects = self.effects._replace(strata=self.effects.strata + shift)
        return float(accepted.mean())

    def _locate(self, point: Ints, deviations: Whitened) -> tuple[SolvedEffects, Floats]:
        mean = self.pool.mean
        chain = [centre[point] + deviation for centre, deviation in zip(mean.chain, deviations.chain, strict=True)]
        effects = self.pool.factor.take(point).colour(Whitened(chain, mean.dense[point] + deviations.dense))
        return effects, self.layout.predictor(effects.terms, effects.dense[:, self.design.of_covariates])

    def _remainder(self, eta: Floats, effects: SolvedEffects) -> tuple[Floats, Floats]:
        by_cell, rest = self.approximation.remainder(eta, effects.dense[:, self.design.of_shape], self.natural)
        by_level = by_cell if self.places is None else np.bincount(self.places, by_cell.ravel()).reshape(self.count, -1)
        return by_level, np.zeros(self.count) + rest

    def _propose_point(self) -> Ints:
        return np.minimum(self.cumulative.searchsorted(self.rng.random(self.count)), len(self.cumulative) - 1)

    def _noise(self) -> Whitened:
        *chain, dense = (
            normals(self.rng, (self.count, *part.shape[1:])) for part in (*self.pool.mean.chain, self.pool.mean.dense)
        )
        if self.layout.leaf.weights is not None:
            chain[0] *= np.sqrt(self.layout.leaf.weights)
        return Whitened(chain, dense)


def effective_size(series: Floats) -> Floats:
    """The effective sizes of (sweeps, chains, quantities) draws. The autocorrelation is summed while it is positive."""
    sweeps, chains, _ = series.shape
    centred = series - series.mean(axis=(0, 1))
    variance = (centred**2).mean(axis=(0, 1)) + 1e-300
    time, live = np.ones(len(variance)), np.arange(len(variance))
    for lag in range(1, sweeps):
        correlation = np.einsum("sck,sck->k", centred[lag:], centred[:-lag]) / (sweeps * chains * variance[live])
        time[live] += 2 * np.maximum(correlation, 0)
        live, centred = live[correlation > 0.02], centred[:, :, correlation > 0.02]
        if not len(live):
            break
    return np.asarray(sweeps * chains / time)
