"""The solver run backwards: what the likelihood's gradient and the effects' variances need of one factorisation."""

from typing import NamedTuple

import numpy as np

from maihda.arrays import Floats
from maihda.engine.design import Design
from maihda.engine.layout import Linear, Quadratic
from maihda.engine.solver import Factorisation, SolvedEffects, flip, times


class Sensitivity(NamedTuple):
    """How much the data say about each level's effects, in theta's units."""

    information: list[Floats]  # for each term, the (width, width, levels) diagonal blocks of Z'V⁻¹Z
    isolated: list[Floats]  # the same if later terms were known, which the curvature needs
    covariance: Quadratic | None  # of the effects, wherever a cell has both


def sensitivity(factor: Factorisation, unknowns: int, covariances: bool = False) -> Sensitivity:
    """The sensitivity of a batch of one, with the first dense `unknowns` integrated out and the rest held fixed."""
    design, layout = factor.design, factor.design.layout
    root, precision = factor.root[0, :unknowns], factor.precision[0]
    information, isolated = {}, {}
    for index, place in design.dense_terms.items():
        width = design.widths[index]
        explained = (root @ precision[:, place]).reshape(unknowns, width, -1)
        blocks = precision[place, place].reshape(width, -1, *explained.shape[1:])
        information[index] = isolated[index] = np.einsum("albl->abl", blocks) - _outer(explained, explained)[0]

    covariance = root.T @ root
    lifted = design.lift @ covariance @ design.lift.T if layout.n_dense else covariance[:0, :0]
    known = np.empty((0, 0, 0))  # the covariances of the later chain terms, laid out as a Quadratic's `local`
    for stage in reversed(range(len(layout.chain))):
        index, (own, coupling, own_root) = layout.chain[stage], factor.stages[stage]
        later, coupling = known.shape[1], coupling[0]
        spread = _dense_times(lifted if index else covariance, coupling[later:])
        if later:
            known = layout.to_children(stage, known)
            spread = np.concatenate(
                [_outer(known, coupling)[0], spread + times(known[None, later:], flip(coupling[None, :later]))[0]]
            )
        conditional = times(flip(own_root), flip(own_root))
        kept = np.eye(own.shape[1])[:, :, None] - times(own, conditional)
        shared = _outer(coupling, spread)
        alone, lost = times(kept, own)[0], times(kept, times(kept, shared))[0]
        weights = layout.terms[index].weights
        isolated[index], information[index] = (
            (alone, alone - lost) if weights is None else (alone / weights, alone - lost / weights)
        )
        if covariances or stage:
            between = -times(spread[None], conditional)[0]
            inner = times(conditional, times(conditional, shared))
            inner += conditional if weights is None else conditional * weights  # a weight makes no effect more certain
            if index == 0:
                features, place = design.features, design.of_features
                by_features = _dense_times(covariance[:, place], features)
                mixed = _outer(features, between[place])
                inner += mixed + flip(mixed) + _outer(features, by_features[place])
                between = _dense_times(design.lift, between + by_features)
            column = np.concatenate([inner[0], between])
            if later:
                column = np.concatenate([column, np.concatenate([between[:later].swapaxes(0, 1), known])], axis=1)
            known = column
    terms = range(len(information))
    return Sensitivity(
        [information[t] for t in terms], [isolated[t] for t in terms], Quadratic(known, lifted) if covariances else None
    )


def residual(design: Design, quadratic: Quadratic, linear: Linear, effects: SolvedEffects) -> Linear:
    """Z'(y − W eta), without a pass over the cells."""
    layout = design.layout
    chain = effects.terms[layout.chain[-1]][0]
    for stage in reversed(range(len(layout.chain) - 1)):
        chain = np.concatenate([effects.terms[layout.chain[stage]][0], layout.to_children(stage, chain)])
    local = linear.local - (quadratic.local[: len(chain)] * chain).sum(axis=1)
    if not layout.n_dense:
        return Linear(local, linear.dense)
    dense, coupling = design.lift @ effects.dense[0], quadratic.local[len(chain) :].reshape(layout.n_dense, -1)
    return Linear(
        local - (dense @ coupling).reshape(local.shape),
        linear.dense - quadratic.dense @ dense - coupling @ chain.ravel(),
    )


def by_term(design: Design, linear: Linear) -> tuple[list[Floats], Floats]:
    """Each term's (width, levels) part of Z'r, and the dense unknowns' (dense,) part."""
    layout, local, parts = design.layout, linear.local, {}
    dense = linear.dense @ design.lift
    for stage, index in enumerate(layout.chain):
        parts[index], local = local[: design.widths[index]], local[design.widths[index] :]
        if len(local):
            local = layout.to_parents(stage, local)
    if layout.leaf.weights is not None:  # so that the scores' products are weighted once
        parts[layout.chain[0]] = parts[layout.chain[0]] / np.sqrt(layout.leaf.weights)
    if 0 in parts:
        dense[design.of_features] += design.flat_features @ parts[0].ravel()
    for index, place in design.dense_terms.items():
        parts[index] = dense[place].reshape(design.widths[index], -1)
    return [parts[index] for index in range(len(parts))], dense


def _outer(left: Floats, right: Floats) -> Floats:
    """left' × right for every level: (c, a, l) and (c, b, l) give (1, a, b, l)."""
    return np.asarray(np.einsum("cal,cbl->abl", left, right))[None]


def _dense_times(matrix: Floats, blocks: Floats) -> Floats:
    """A matrix times every level's block: (r, c) and (c, width, levels) give (r, width, levels)."""
    _, width, levels = blocks.shape
    return (matrix @ blocks.reshape(-1, width * levels)).reshape(-1, width, levels)
