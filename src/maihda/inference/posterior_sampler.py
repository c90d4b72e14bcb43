"""Draws from a model's posterior: the variances first, then all effects given them."""

from dataclasses import dataclass

import numpy as np

from maihda.arrays import Floats, Ints
from maihda.engine.design import Design
from maihda.engine.estimate import Fit, Observations
from maihda.engine.families import Family
from maihda.engine.gaussian import CrossProducts
from maihda.engine.solver import Factorisation, Stage, Whitened
from maihda.inference.approximation import Approximation
from maihda.inference.chains import CACHED_VALUES, Chains, Pool, Sweep, effective_size
from maihda.inference.draws import Draws, normals
from maihda.inference.prior_densities import Priors
from maihda.inference.surrogate import Surrogate
from maihda.inference.variance_sampler import MIN_EFFECTIVE, Sampler, Support, resample
from maihda.runner import progress

POOL_VALUES = 10_000_000  # held for theta's support while the chains run
THINNINGS = (1, 4, 16)  # the chains run this much longer until they pass their check
ENOUGH = 0.15  # effective draws for each draw
CROWDED = 0.04  # of the draws on one point
PLENTY = 600  # effective draws
MAX_CELL_VISITS = 2e8  # by the longer runs


@dataclass(frozen=True)
class Checks:
    effective_draws: float  # the least for any variance or coefficient
    pareto_k: float  # of the weights of theta's support
    worked_harder: bool
    passed: bool
    chains: int = 1  # the draws take turns among them


def posterior(
    fit: Fit, observations: Observations, priors: Priors, count: int, rng: np.random.Generator, whole: bool = False
) -> tuple[Draws, Checks]:
    """The effects of contexts and people are kept only if `whole`."""
    others = [np.empty((count, term.width, term.levels), np.float32) for term in fit.design.layout.terms[1:] if whole]
    if isinstance(observations, CrossProducts):
        return _independent(fit, observations, priors, count, rng, others)
    return _corrected(fit, observations, priors, count, rng, others)


def _independent(
    fit: Fit, products: CrossProducts, priors: Priors, count: int, rng: np.random.Generator, others: list[Floats]
) -> tuple[Draws, Checks]:
    design = fit.design
    exact = Surrogate(design, products.quadratic, products.linear, priors, products.squares, products.rows)
    sampler = Sampler(fit, priors, products.rows, rng)
    sampler.adapt(exact.log_likelihood, exact.affordable)
    support = sampler.support(exact.log_likelihood, count, exact.affordable)
    used, point = np.unique(resample(support.weights, count, rng), return_inverse=True)
    chain = design.layout.chain
    skip = 0 if others else chain.index(0) if 0 in chain else len(chain)
    dense, strata = np.empty((count, design.n_dense)), np.empty((count, *design.features.shape[1:]), np.float32)
    noise, places = [], rng.permutation(count)  # so that any run of draws is a fair sample
    step = max(8, CACHED_VALUES // max(strata[0].size, design.n_dense**2))
    for part, factor, mean in exact.batches(support.theta[used], support.residual_sd[used]):
        noise.append(exact.noise(factor) * support.residual_sd[used[part], None, None] ** 2)
        first, last = point.searchsorted([part.start, part.stop])
        for start in range(first, last, step):
            run = slice(start, min(start + step, last))
            members, sd = point[run] - part.start, support.residual_sd[used[point[run]]]
            whitened = [centre[members] for centre in (*mean.chain[skip:], mean.dense)]
            for values in whitened:
                values += (normals(rng, values.shape).T * sd).T
            effects = factor.take(members, skip).colour(Whitened(whitened[:-1], whitened[-1]))
            dense[places[run]], strata[places[run]] = effects.dense, effects.strata
            for kept, drawn in zip(others, effects.terms[1:], strict=False):
                kept[places[run]] = drawn
    point = point[np.argsort(places)]
    draws = _assemble(design, support, used[point], dense, strata, np.concatenate(noise)[point], others)
    return draws, Checks(min(support.effective, count), support.pareto_k, False, support.effective >= MIN_EFFECTIVE)


def _corrected(
    fit: Fit, family: Family, priors: Priors, count: int, rng: np.random.Generator, others: list[Floats]
) -> tuple[Draws, Checks]:
    design, sampler = fit.design, Sampler(fit, priors, None, rng)
    approximation = Approximation(
        design, family, priors, sampler.centre(), fit.solution.effects.dense[0, design.of_shape]
    )
    for _ in range(2):  # the stand-in is best at one theta, and theta's posterior depends on the stand-in
        approximation.refine(sampler.centre())
        surrogate = approximation.surrogate()
        sampler.adapt(surrogate.log_likelihood, surrogate.affordable)
    # The chains cost more than the support does, and their tails are only as fine as its points.
    support = sampler.support(surrogate.log_likelihood, count, 4 * surrogate.affordable)
    size = len(support.theta)
    for thinning in THINNINGS:
        support, chains, noise = _start(approximation, surrogate, support, rng)
        chains.warm_up(is_hard=thinning > 1)
        run = _run(chains, count, thinning, others)
        watched = np.concatenate([support.theta[run.point], run.dense[:, :, design.n_random :]], axis=2)
        effective = float(effective_size(watched).min())
        # Chains that crowd on a few points have met the support's edge.
        is_crowded = np.bincount(run.point.ravel()).max() > CROWDED * run.point.size + 20
        is_enough = effective > min(ENOUGH * run.point.size, PLENTY) and not is_crowded
        is_costly = 4 * thinning * run.point.size * chains.eta.shape[1] > MAX_CELL_VISITS
        if is_enough or is_costly or thinning == THINNINGS[-1]:
            break
        # Running on would not do: slow mixing means that the support lacks the true posterior's tails.
        del chains
        theta = support.theta[run.point.ravel()]
        approximation.refine(
            theta[np.argsort(np.abs(theta).sum(axis=1))[len(theta) // 2]] if is_crowded else sampler.centre()
        )
        surrogate = approximation.surrogate()
        support = sampler.follow(theta, surrogate.log_likelihood, size)
    kept = Sweep(*(array.reshape(-1, *array.shape[2:])[:count] for array in run))
    passed = effective > min(ENOUGH * count, PLENTY) / 2 and not is_crowded
    if sampler.dimensions > 1 and thinning == 1:
        effective = min(effective, support.effective, len(support.theta))
    checks = Checks(min(effective, count), support.pareto_k, thinning > 1, passed, run.point.shape[1])
    return _assemble(design, support, *kept, noise[kept.point], others), checks


def _run(chains: Chains, count: int, thinning: int, others: list[Floats]) -> Sweep:
    """Each array has the sweeps and then the chains as its first axes. Fills in `others`."""
    design, shape = chains.design, (max(-(-count // chains.count), 10), chains.count)
    strata = np.empty((*shape, *design.features.shape[1:]), np.float32)
    run = Sweep(np.empty(shape, np.intp), np.empty((*shape, design.n_dense)), strata)
    for index, sweep in enumerate(progress(chains.run(shape[0], thinning), "Drawing", shape[0])):
        run.point[index], run.dense[index], run.strata[index] = sweep
        for stored, drawn in zip(others, chains.others() if others else (), strict=True):
            part = stored[index * chains.count : (index + 1) * chains.count]
            part[:] = drawn[: len(part)]
    return run


def _start(
    approximation: Approximation, surrogate: Surrogate, support: Support, rng: np.random.Generator
) -> tuple[Support, Chains, Floats]:
    """Chains on the stand-in, solved at as much of the support as fits in memory."""
    design = surrogate.design
    mass, flatter = support.weights, support.flatter
    size = design.n_dense**2 + sum(term.levels * term.width * (term.width + 1) for term in design.layout.terms)
    size += sum(
        design.n_dense * design.widths[index] * design.layout.terms[index].levels for index in design.layout.chain[1:]
    )
    room = int(np.clip(POOL_VALUES // size, 100, max(2 * support.effective, 2000)))
    if len(mass) > room:
        chance = 0.6 * mass + 0.4 * flatter
        kept, copies = np.unique(resample(chance, room, rng), return_counts=True)
        mass, flatter = (weights[kept] / chance[kept] * copies / room for weights in (mass, flatter))
        support = support._replace(theta=support.theta[kept], residual_sd=support.residual_sd[kept])
    stacks, noise, depth = list[Floats](), [], len(design.layout.chain)
    for part, factor, mean in surrogate.batches(support.theta, support.residual_sd):
        first, *later = factor.stages
        arrays = [factor.root, mean.dense, *mean.chain, *(stage.root for stage in factor.stages)]
        arrays += [stage.coupling for stage in later]  # the first stage's is the same at every point
        stacks = stacks or [np.empty((len(mass), *array.shape[1:])) for array in arrays]
        for stack, array in zip(stacks, arrays, strict=True):
            stack[part] = array
        noise.append(surrogate.noise(factor))
    root, dense, *rest = stacks
    couplings, unused = [first.coupling, *rest[2 * depth :]], np.empty(0)
    stages = [Stage(unused, *parts) for parts in zip(couplings, rest[depth : 2 * depth], strict=True)]
    factor, mean = Factorisation(design, stages, unused, root, unused), Whitened(rest[:depth], dense)
    pool = Pool(support.theta, factor, mean, mass / mass.sum(), flatter / flatter.sum())
    return support, Chains(approximation, pool, rng), np.concatenate(noise)


def _assemble(
    design: Design, support: Support, point: Ints, dense: Floats, strata: Floats, noise: Floats, others: list[Floats]
) -> Draws:
    sd = support.residual_sd[point]
    return Draws(
        [root @ root.mT for root in design.roots(support.theta[point] * sd[:, None])],
        sd**2,
        dense[:, design.layout.n_indicators : design.n_random].copy(),
        dense[:, design.of_coefficients].copy(),
        dense[:, design.of_shape].copy(),
        np.moveaxis(strata, 0, -1),
        noise,
        others,
    )
