"""Newton's method, for likelihoods that come with their gradient and a good idea of their curvature."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from maihda.arrays import Floats


class Tuning(NamedTuple):
    """The optimiser's constants. A gain is the squared distance to the optimum in standard errors, by Newton's step."""

    arrival: float = 1e-7  # a smaller gain is convergence
    close: float = 1e-5  # a smaller gain changes no printed estimate
    near: float = 1e-4  # and a smaller one still counts as convergence if no step can realise it
    evaluations: int = 400  # several times what the hardest fits need
    cost_of_failure: int = 10  # in evaluations: a search for a mode that fails takes far longer than one that ends
    longest_step: float = 2.0  # parameters are standardised, so a longer step is a leap in the dark
    shortening: float = 0.3  # of a step that did not climb,
    tries: int = 12  # so often, which leaves about a millionth of it
    sufficient: float = 1e-4  # the share of the promised rise that a step must give (Armijo's usual constant)
    noise: float = 1e-8  # the least error that any log-likelihood is taken to have
    patience: int = 10  # after so many iterations, a step that is `close`
    stalled: float = 1e-3  # and gives no more than this share of its gain shows that rounding error rules
    memory: int = 9  # the most past steps that correct the curvature; older ones were taken too far away
    flattest: float = 0.05  # a step that finds less than this share of the expected curvature is not believed


TUNING = Tuning()
_TINY = 1e-12  # the least curvature, relative to a unit diagonal, that keeps an inverse finite


@dataclass(frozen=True)
class Point:
    """A log-likelihood and its derivatives at one value of the parameters."""

    at: Floats  # (parameters,)
    value: float
    gradient: Floats  # (parameters,)
    curvature: Floats  # (parameters, parameters): minus the Hessian
    exact: bool  # if not, the steps taken so far correct the curvature
    state: Any = None  # whatever the likelihood wants back
    noise: float = 0.0  # in the value, beyond its own rounding
    is_lost: bool = False  # so far out that the likelihood has no maximum to return to


@dataclass(frozen=True)
class Optimum:
    """Where a climb ended."""

    point: Point
    iterations: int
    converged: bool


Objective = Callable[[Floats], Point]


def rounding(total: float) -> float:
    """The error of a long sum, which is some fifty times that of one addition."""
    return 1e-14 * abs(total)


def maximise(objective: Objective, point: Point, free: Floats | None = None) -> Optimum:
    """Climb from `point`, only in the span of the columns of the (parameters, directions) matrix `free`."""
    history: list[tuple[Floats, Floats]] = []
    iteration = evaluations = 0
    while evaluations < TUNING.evaluations and not point.is_lost:
        step = newton_step(point, history, free)
        gain = float(step @ point.gradient)
        if gain < TUNING.arrival:
            return Optimum(point, iteration, True)
        reach = TUNING.longest_step * max(1.0, float(np.abs(point.at).max()) / 2)  # far out, a parameter may double
        length = min(1.0, reach / float(np.abs(step).max()))
        noise = TUNING.noise + rounding(point.value) + point.noise
        for _ in range(TUNING.tries):
            trial = attempt(objective, point.at + length * step)
            evaluations += 1 if trial else TUNING.cost_of_failure
            if trial and trial.value >= point.value + TUNING.sufficient * length * gain - noise:
                break
            length *= TUNING.shortening
        else:
            if not history:
                return Optimum(point, iteration, gain < TUNING.near)
            history.clear()
            continue
        iteration += 1
        if gain < TUNING.close and trial.value <= point.value + TUNING.stalled * gain and iteration > TUNING.patience:
            return Optimum(trial, iteration, True)
        if not trial.exact:
            moved = trial.at - point.at  # the secant gives the curvature half way, so carry it on to the new point
            change = point.gradient - trial.gradient + (trial.curvature - point.curvature) @ moved / 2
            history = [*history, (moved, change)][-min(len(step), TUNING.memory) :]
        point = trial
    return Optimum(point, iteration, False)


def newton_step(point: Point, history: list[tuple[Floats, Floats]], free: Floats | None = None) -> Floats:
    """The (parameters,) step to the top of the local quadratic.

    `history` has the latest steps, each with the fall in the gradient over it, which correct the curvature.
    """
    curvature = point.curvature
    for moved, change in history:
        expected = curvature @ moved
        modelled, observed = moved @ expected, moved @ change
        if modelled > 0 and observed > TUNING.flattest * modelled:  # the BFGS update
            curvature = curvature + change[:, None] * (change / observed) - expected[:, None] * (expected / modelled)
    if free is None:
        return _uphill(curvature, point.gradient)
    return free @ _uphill(free.T @ curvature @ free, point.gradient @ free) if free.size else np.zeros(len(free))


def invert(curvature: Floats) -> Floats:
    """The inverse, with any direction of negative or no curvature made positive."""
    scale = 1 / np.sqrt(np.maximum(np.abs(curvature.diagonal()), _TINY))
    values, vectors = np.linalg.eigh(curvature * scale * scale[:, None])
    vectors = vectors * scale[:, None]
    return np.asarray(vectors / np.maximum(np.abs(values), _TINY) @ vectors.T)


def _uphill(curvature: Floats, gradient: Floats) -> Floats:
    _, step, failed = lapack.dposv(curvature, gradient)
    return invert(curvature) @ gradient if failed else np.asarray(step)


def attempt(objective: Objective, at: Floats) -> Point | None:
    """The objective at a point, or None if it cannot be computed there."""
    try:
        point = objective(at)
    except np.linalg.LinAlgError:  # a step so wild that the weights underflow
        return None
    return point if np.isfinite(point.value + point.gradient.sum() + point.curvature.sum()) else None
