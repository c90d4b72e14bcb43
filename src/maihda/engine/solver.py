"""The Gaussian distribution of all effects given the variances, by block elimination.

Every function takes a batch of variance parameters on the first axis. An array whose first axis has length one is
shared by the batch. Random effects are scaled by the Cholesky factor of their covariance, never by its inverse, so a
variance of zero needs no special case. Effects are on the scale of the link. Precisions and covariances are in the
units of the cells' weights, which for a Gaussian outcome is the residual variance.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import lapack

from maihda.arrays import Floats, Ints
from maihda.engine.design import Design
from maihda.engine.layout import Linear, Quadratic


class Stage(NamedTuple):
    """One term of the chain, at the moment of its elimination."""

    own: Floats  # (batch, width, width, levels): the data's precision for each level's effect
    coupling: Floats  # (batch, later chain columns + dense columns, width, levels)
    root: Floats  # (batch, width, width, levels): root'root is the effect's covariance given all later effects


class Whitened(NamedTuple):
    """A point in the coordinates in which the effects are independent and standard normal."""

    chain: list[Floats]  # (batch, 1, width, levels) for each stage
    dense: Floats  # (batch, dense)


class SolvedEffects(NamedTuple):
    """The value of every effect, on the scale of the link."""

    terms: list[Floats]  # (batch, width, levels) for each term of the layout; the strata's include their features
    dense: Floats  # (batch, dense)
    strata: Floats  # (batch, width, strata): the strata's random effects alone


@dataclass(frozen=True)
class Factorisation:
    """The precision of all effects given theta, factorised by eliminating the chain and then the dense unknowns."""

    design: Design
    stages: list[Stage]
    precision: Floats  # (batch, dense, dense): the data's, once the chain is eliminated
    root: Floats  # root'root is the dense unknowns' covariance; its first k rows give that with the rest held fixed
    log_pivots: Floats  # (batch, 1 + dense): the chain's log determinant, then each dense unknown's

    @classmethod
    def of(cls, design: Design, quadratic: Quadratic, theta: Floats, prior: Floats | None = None) -> Self:
        """Factorise for each row of the (batch, n_theta) `theta`.

        `prior` is the square precision matrix of the coefficients and the shape, if it is not flat.
        """
        layout = design.layout
        roots = design.roots(theta)
        local, dense = quadratic.local[None], quadratic.dense[None]
        stages = []
        log_pivots = np.zeros((len(theta), 1 + design.n_dense))
        for stage, index in enumerate(layout.chain):
            width = design.widths[index]
            later = local.shape[2] - width
            own, coupling = local[:, :width, :width], local[:, width:, :width]
            if index == 0:
                if stage or design.featured[0] is not quadratic:  # at the first stage it is the same for every theta
                    design.featured[:] = None if stage else quadratic, _add_features(design, own, coupling, dense)
                coupling, dense = design.featured[1]
            root = _conditional_root(own, roots[index], log_pivots[:, 0], layout.terms[index].weights)
            stages.append(Stage(own, coupling, root))
            scaled = times(coupling, root)
            flat = _flat(scaled[:, later:])
            dense = dense - flat @ flat.mT
            if later:
                removed = layout.to_parents(stage, times(scaled, scaled[:, :later]))
                local = layout.to_parents(stage, local[:, width:, width:]) - removed
        if 0 not in layout.chain:
            dense = design.lift.T @ dense @ design.lift

        scaled = dense.copy()
        for index, place in design.dense_terms.items():
            _scale(scaled, place, roots[index])
            _scale(scaled.mT, place, roots[index])
        if design.n_random:
            np.einsum("kii->ki", scaled)[:, : design.n_random] += 1
        if prior is not None:
            scaled[:, design.n_random :, design.n_random :] += prior
        root = _inverse_cholesky(scaled)
        log_pivots[:, 1:] = -2 * np.log(root.diagonal(0, 1, 2))
        for index, place in design.dense_terms.items():
            _scale(root, place, roots[index].mT)
        return cls(design, stages, dense, root, log_pivots)

    def log_determinant(self, unknowns: int) -> Floats:
        """The (batch,) log determinant of the precision of the chain and the first dense `unknowns`."""
        return np.asarray(self.log_pivots[:, : 1 + unknowns].sum(axis=1))

    def take(self, batch: Ints, skip: int = 0) -> Self:
        """Some of the batch, for `colour` only. The first `skip` terms of the chain are left out."""
        stages = [
            Stage(own, coupling[batch] if len(coupling) > 1 else coupling, root[batch])
            for own, coupling, root in self.stages[skip:]
        ]
        return type(self)(self.design, stages, self.precision, self.root[batch], self.log_pivots)

    def whiten(self, linear: Linear, unknowns: int | None = None, pull: Floats | None = None) -> Whitened:
        """The effects' mean given the data's `linear` term, in whitened coordinates.

        Dense unknowns after the first `unknowns` are held at zero. `pull` is a prior's precision times its mean, with
        an entry for each dense unknown.
        """
        design, layout = self.design, self.design.layout
        local, dense = linear.local[None, None], linear.dense[None]
        chain = []
        for stage, (index, (_, coupling, root)) in enumerate(zip(layout.chain, self.stages, strict=True)):
            width = design.widths[index]
            later = local.shape[2] - width
            own = local[:, :, :width]
            if index == 0:
                dense = dense @ design.lift
                dense[:, design.of_features] += _flat(own)[:, 0] @ design.flat_features.T
            chain.append(times(own, root))
            effect = times(chain[-1], flip(root))
            dense = dense - _each(_flat(effect), _flat(coupling[:, later:]).mT)
            if later:
                local = layout.to_parents(stage, local[:, :, width:] - times(effect, coupling[:, :later]))
        if 0 not in layout.chain:
            dense = dense @ design.lift
        dense = np.matvec(self.root, dense if pull is None else dense + pull)
        if unknowns is not None:
            dense[:, unknowns:] = 0
        return Whitened(chain, dense)

    def colour(self, point: Whitened) -> SolvedEffects:
        """The effects at a whitened point. The whitened mean plus standard normal noise gives a draw."""
        design, layout = self.design, self.design.layout
        dense = np.vecmat(point.dense, self.root)
        columns = dense @ design.lift.T
        terms = {
            index: columns[:, place].reshape(len(dense), design.widths[index], -1)
            for index, place in layout.dense_terms.items()
        }
        if 0 in terms:
            strata = dense[:, layout.dense_terms[0]].reshape(terms[0].shape)
        later = np.empty((len(dense), 1, 0, 0))
        for stage in range(-1, -1 - len(self.stages), -1):
            index, (_, coupling, root) = layout.chain[stage], self.stages[stage]
            width = later.shape[2]
            pull = _each((columns if index else dense)[:, None], _flat(coupling[:, width:]))
            pull = pull.reshape(len(dense), 1, *root.shape[2:])
            if width:
                later = layout.to_children(stage + 1, later)
                pull += times(later, flip(coupling[:, :width]))
            effect = times(point.chain[stage] - times(pull, root), flip(root))
            if index == 0:
                strata = effect[:, 0]
                effect = effect + design.stratum_means(dense)[:, None]
            terms[index] = effect[:, 0]
            later = np.concatenate([effect, later], axis=2) if width else effect
        return SolvedEffects([terms[index] for index in sorted(terms)], dense, strata)


def square(point: Whitened) -> Floats:
    """The squared length of each point in the batch."""
    total: Floats = np.vecdot(point.dense, point.dense)
    for part in point.chain:
        flat = part.reshape(len(part), -1)
        total += np.vecdot(flat, flat)
    return total


def times(left: Floats, right: Floats) -> Floats:
    """left × right' for the small matrices of every level: (k, a, q, l) and (k, b, q, l) give (k, a, b, l)."""
    product = left[:, :, None, 0] * right[:, None, :, 0]
    for position in range(1, left.shape[2]):
        product += left[:, :, None, position] * right[:, None, :, position]
    return product


def flip(matrices: Floats) -> Floats:
    """The transpose of every level's small matrix: (k, a, b, l) gives (k, b, a, l)."""
    return matrices.swapaxes(1, 2)


def _flat(matrices: Floats) -> Floats:
    """The levels side by side: (batch, rows, width, levels) gives (batch, rows, width × levels)."""
    batch, rows, width, levels = matrices.shape
    return matrices.reshape(batch, rows, width * levels)


def _each(rows: Floats, matrices: Floats) -> Floats:
    """Each (1, n) row times its matrix, as one large product where the matrix is shared."""
    return rows[:, 0] @ matrices[0] if len(matrices) == 1 else (rows @ matrices)[:, 0]


def _add_features(design: Design, own: Floats, coupling: Floats, dense: Floats) -> tuple[Floats, Floats]:
    """Rewrite the strata's coupling and the dense precision in terms of the dense unknowns."""
    place, lift, featured = design.of_features, design.lift, times(design.features[None], own)
    if not len(lift):
        return featured, design.flat_features @ _flat(featured).mT
    lifted = lift.T @ _flat(coupling)
    cross = design.flat_features @ lifted.mT
    lifted[:, place] = _flat(featured)
    dense = lift.T @ dense @ lift
    dense[:, :, place] += cross.mT
    dense[:, place] += design.flat_features @ lifted.mT
    return lifted.reshape(len(lifted), -1, *own.shape[2:]), dense


def _conditional_root(own: Floats, scale: Floats, log_determinant: Floats, weights: Floats | None) -> Floats:
    """chol(I + scale' own scale)⁻¹ scale' for every level. Adds the log determinants to `log_determinant`.

    `own` and the result are (batch, width, width, levels), and `scale` is the (batch, width, width) Cholesky factor. A
    level's weight multiplies its data, its prior's precision and its log determinant alike.
    """
    rest = flip(scale[..., None])
    inner = times(rest, times(rest, own if weights is None else own / weights))
    root = np.empty(inner.shape)
    for position in range(own.shape[1]):
        pivot = np.sqrt(inner[:, :1, 0] + 1)
        log_determinant += 2 * (np.log(pivot[:, 0]).sum(axis=1) if weights is None else np.log(pivot[:, 0]) @ weights)
        root[:, position] = rest[:, 0] / pivot
        if position + 1 < own.shape[1]:
            column = inner[:, 1:, 0] / pivot
            rest = rest[:, 1:] - column[:, :, None] * root[:, None, position]
            inner = inner[:, 1:, 1:] - column[:, :, None] * column[:, None]
    return root if weights is None else root / np.sqrt(weights)


def _scale(matrices: Floats, place: slice, root: Floats) -> None:
    """Multiply, in place, a term's columns of (batch, dense, dense) matrices by its Cholesky factor."""
    columns = matrices[:, :, place].reshape(*matrices.shape[:2], root.shape[1], -1)
    matrices[:, :, place] = _flat(times(columns, flip(root[..., None])))


def _inverse_cholesky(matrices: Floats) -> Floats:
    """The inverses of the lower Cholesky factors, in place. LAPACK reads each transposed matrix without a copy."""
    for matrix in matrices:
        _, failed = lapack.dpotrf(matrix.T, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("The precision matrix is not positive definite.")
        lapack.dtrtri(matrix.T, overwrite_c=True)
    return matrices
