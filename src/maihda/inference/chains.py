"""Metropolis chains that turn draws of the Gaussian stand-in into draws of the true posterior.

A chain's state is a point of theta's support and the effects' whitened deviations from their mean at that point. The
stand-in proposes, so only the remainder decides. One move renews theta and the effects outside the largest term.
Another renews that term's levels, each accepted on its own, so that thousands of levels do not lower the acceptance.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from maihda.arrays import Floats, Ints
from maihda.engine.solver import Effects, Factor, Whitened, flip, times
from maihda.inference.approximation import Approximation
from maihda.inference.draws import normals

CACHED_VALUES = 40_000  # chains × cells
SKEWED_BELOW = 0.95  # the share of proposals for single levels that is accepted


class Pool(NamedTuple):
    """The stand-in, solved at each point of theta's support."""

    factor: Factor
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
        self._aim(0.1)
        leaf = self.layout.leaf
        cells = len(leaf.codes)
        self.count = int(np.clip(CACHED_VALUES // cells, 8, 100))
        self.levels = None
        if not leaf.is_cells:
            self.levels = sparse.csr_array((np.ones(cells), (leaf.codes, np.arange(cells))), (leaf.levels, cells))
        self.persistence = 0.0  # how much of the old deviations a cautious proposal keeps
        self.is_skewed = False  # whether some levels' effects are far from normal

        self.point, self.deviations = self._propose_point(), self._noise(0)
        self.effects, self.eta = self._locate(self.point, self.deviations)
        self.by_level, self.rest = self._remainder(self.eta, self.effects)

    def warm_up(self) -> None:
        """Where plain proposals are often refused, add moves that are more cautious and moves that reach further."""
        rates = [(self._renew_shared(self._propose_point(), 0.0), self._renew_levels(1.0)) for _ in range(6)][2:]
        shared, by_level = np.mean(rates, axis=0)
        self.is_skewed = bool(by_level < SKEWED_BELOW)
        if shared > 0.7 and not self.is_skewed:
            return
        self._aim(0.4)
        turn = 0.7
        for _ in range(40):
            self.persistence = float(np.cos(turn)) if shared < 0.4 else 0.0
            turn = float(np.clip(turn * np.exp(0.5 * (self._sweep(True) - 0.35)), 0.05, 1.3))

    def run(self, sweeps: int, thinning: int) -> Iterator[Sweep]:
        for sweep in range(sweeps * thinning):
            self._sweep(self.layout.chain[0] == 0 or sweep % 3 == 0)
            if (sweep + 1) % thinning == 0:
                yield Sweep(self.point, self.effects.dense, self.effects.strata)

    def _aim(self, flatter_share: float) -> None:
        proposal = (1 - flatter_share) * self.pool.mass + flatter_share * self.pool.flatter
        self.cumulative, self.log_ratio = np.cumsum(proposal), np.log(self.pool.mass / proposal)

    def _sweep(self, with_levels: bool) -> float:
        if self.persistence:
            self._renew_shared(self._propose_point(), 1.0)
            accepted = self._renew_shared(self.point, self.persistence)
        else:
            accepted = self._renew_shared(self._propose_point(), 0.0)
        if with_levels:
            self._renew_levels(1.0)
            if self.is_skewed:
                self._renew_levels(self.rng.uniform(2, 5))
        return accepted

    def _renew_shared(self, point: Ints, persistence: float) -> float:
        old, fresh, share = self.deviations, self._noise(1), np.sqrt(1 - persistence**2)
        chain = [persistence * kept + share * new for kept, new in zip(old.chain[1:], fresh.chain, strict=True)]
        deviations = Whitened([old.chain[0], *chain], persistence * old.dense + share * fresh.dense)
        effects, eta = self._locate(point, deviations)
        by_level, rest = self._remainder(eta, effects)
        gain = (by_level - self.by_level).sum(axis=1) + rest - self.rest
        gain += self.log_ratio[point] - self.log_ratio[self.point]
        refused = np.flatnonzero(~(gain > -self.rng.standard_exponential(self.count)))
        point = point.copy()
        pairs = [(point, self.point), (eta, self.eta), (by_level, self.by_level), (rest, self.rest)]
        pairs += [(effects.dense, self.effects.dense), (effects.strata, self.effects.strata)]
        for new, kept in (*pairs, (deviations.dense, old.dense), *zip(chain, old.chain[1:], strict=True)):
            new[refused] = kept[refused]
        self.point, self.deviations, self.effects, self.eta = point, deviations, effects, eta
        self.by_level, self.rest = by_level, rest
        return 1 - len(refused) / self.count

    def _renew_levels(self, width: float) -> float:
        """Propose from the stand-in, made `width` times as wide. Returns the rate of acceptance."""
        deviations, root = self.deviations.chain[0], self.pool.factor.stages[0].root[self.point]
        proposed = normals(self.rng, deviations.shape)
        correction: Floats | float = 0.0
        if width != 1:
            proposed *= width
            correction = (deviations**2 - proposed**2).sum(axis=(1, 2)) * (1 - width**-2) / 2
        change = proposed - deviations
        shift = times(change, flip(root))[:, 0]
        by_level, _ = self._remainder(self.eta + self.layout.leaf.predictor(shift), self.effects)
        gain = by_level - self.by_level
        chance = np.exp(np.add(gain, correction, dtype=np.float32))
        accepted = (self.rng.random(gain.shape, np.float32) < chance).astype(float)
        deviations += change * accepted[:, None, None]
        shift *= accepted[:, None]
        self.eta += self.layout.leaf.predictor(shift)
        self.by_level += gain * accepted
        if self.layout.chain[0] == 0:
            self.effects = self.effects._replace(strata=self.effects.strata + shift)
        return float(accepted.mean())

    def _locate(self, point: Ints, deviations: Whitened) -> tuple[Effects, Floats]:
        mean = self.pool.mean
        chain = [centre[point] + deviation for centre, deviation in zip(mean.chain, deviations.chain, strict=True)]
        effects = self.pool.factor.take(point).colour(Whitened(chain, mean.dense[point] + deviations.dense))
        return effects, self.layout.predictor(effects.terms, effects.dense[:, self.design.of_covariates])

    def _remainder(self, eta: Floats, effects: Effects) -> tuple[Floats, Floats]:
        by_cell, rest = self.approximation.remainder(eta, effects.dense[:, self.design.of_shape], self.natural)
        return by_cell if self.levels is None else (self.levels @ by_cell.T).T, np.zeros(self.count) + rest

    def _propose_point(self) -> Ints:
        return np.minimum(self.cumulative.searchsorted(self.rng.random(self.count)), len(self.cumulative) - 1)

    def _noise(self, skip: int) -> Whitened:
        mean = self.pool.mean
        chain = [normals(self.rng, (self.count, *part.shape[1:])) for part in mean.chain[skip:]]
        return Whitened(chain, self.rng.standard_normal((self.count, mean.dense.shape[1])))


def effective_size(series: Floats) -> Floats:
    """For (sweeps, chains, quantities), from the autocorrelation over all chains, summed while it is positive."""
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
