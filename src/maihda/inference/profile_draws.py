"""The literature's intervals, as draws whose quantiles are those intervals.

Strata get their conditional SDs at known coefficients and variances. Single variances get the profile likelihood, and
covariance matrices the normal approximation for their Cholesky factors.
"""

from dataclasses import replace

import numpy as np
from scipy import special

from maihda.arrays import Floats
from maihda.engine.estimate import Fit
from maihda.engine.gaussian import GaussianLikelihood
from maihda.engine.optimise import Objective, Point, attempt, invert, maximise
from maihda.inference.draws import Draws


def conventional(fit: Fit, baseline: Floats, count: int, level: float, rng: np.random.Generator) -> Draws:
    design, point, likelihood = fit.design, Draws.at(fit), fit.likelihood
    limit = float(special.ndtri((1 + level) / 2))
    normal = special.ndtri(np.clip(np.linspace(0, 1, count), 0.2 / count, 1 - 0.2 / count))
    objective: Objective = likelihood
    best, residual = fit.optimum.point, np.ones(count)
    if isinstance(likelihood, GaussianLikelihood):
        sd, objective = np.sqrt(fit.solution.residual), likelihood.unprofiled
        best = objective(np.append(fit.theta * sd, np.log(sd)))
        residual = np.exp(2 * _profile(objective, best, design.n_theta, rng.permutation(normal), limit, False))

    spread = np.linalg.cholesky(invert(best.curvature)[: design.n_theta, : design.n_theta])
    theta = best.at[: design.n_theta] + rng.standard_normal((count, design.n_theta)) @ spread.T
    for width, (place, _, _) in zip(design.widths, design.triangles, strict=True):
        if width == 1:
            theta[:, place.start] = _profile(objective, best, place.start, rng.permutation(normal), limit, True)

    relative = point.covariances[0][0] / fit.solution.residual
    conditional = relative - relative @ np.moveaxis(fit.information[0], -1, 0) @ relative
    values, vectors = np.linalg.eigh(conditional * fit.solution.residual)
    roots = vectors * np.sqrt(np.maximum(values, 0))[:, None]
    roots = roots @ np.linalg.qr((baseline @ roots)[:, :, None], "complete")[0]  # at the baseline, exact quantiles
    deviations = rng.permuted(np.broadcast_to(normal.astype(np.float32), (*values.shape, count)), axis=-1)
    strata = np.moveaxis(roots.astype(np.float32) @ deviations, 0, 1)
    strata += point.strata
    covariances = [root @ root.mT for root in design.roots(theta)]
    return replace(
        replace(point, others=[]).take(np.zeros(count, np.intp)),
        covariances=covariances,
        residual=residual,
        strata=strata,
    )


def _profile(objective: Objective, best: Point, index: int, normal: Floats, limit: float, is_sd: bool) -> Floats:
    """The parameter's values at which the signed root of the likelihood ratio equals `normal`."""
    free, sign = np.arange(len(best.at)) != index, np.copysign(1, best.at[index]) if is_sd else 1
    estimate = sign * best.at[index]
    roots, values = [0.0], [estimate]
    for side in (-1, 1):
        at, reached = best.at, 0.0
        distance = min(1 / np.sqrt(abs(best.curvature[index, index]) + 1e-9), 0.5)
        for target in (limit / 2, limit, limit + 1.5):
            last = 0.0, 0.0
            for _ in range(12):
                value = max(estimate + side * distance, 0) if is_sd else estimate + side * distance
                start = attempt(objective, np.where(free, at, sign * value))
                if start is None or start.is_lost:  # the likelihood sets no limit on this side
                    break
                point = maximise(objective, start, np.eye(len(free))[:, free]).point
                at, reached = point.at, float(np.sqrt(2 * max(best.value - point.value, 0)))
                roots.append(side * reached)
                values.append(value)
                if abs(reached - target) < (1e-4 if target == limit else 0.2) or (value == 0 and reached < target):
                    break
                distance = abs(value - estimate)
                slope = max((reached - last[1]) / (distance - last[0] + 1e-300), 1e-9)
                last = distance, reached
                distance = min(max(distance + (target - reached) / slope, distance / 3), 4 * distance, distance + 8)
    order = np.argsort(values, kind="stable")
    return np.asarray(np.interp(normal, np.maximum.accumulate(np.array(roots)[order]), np.array(values)[order]))
