"""Newton's method, for likelihoods that come with their gradient and a good idea of their curvature."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import lapack

from maihda.arrays import Floats

TOLERANCE = 1e-7  # the squared distance from the optimum, in standard errors, that counts as arrival
MAX_EVALUATIONS = 400
MAX_STEP = 2.0  # parameters are standardised, so a longer step is a leap in the dark


@dataclass(frozen=True)
class Point:
    at: Floats
    value: float
    gradient: Floats
    curvature: Floats  # minus the Hessian
    exact: bool  # if not, the steps taken so far correct the curvature
    state: Any = None  # whatever the likelihood wants back
    noise: float = 0.0  # in the value, beyond its own rounding
    is_lost: bool = False  # so far out that the likelihood has no maximum to return to


@dataclass(frozen=True)
class Optimum:
    point: Point
    iterations: int
    converged: bool


Objective = Callable[[Floats], Point]


def rounding(total: float) -> float:
    """The error of a long sum."""
    return 1e-14 * abs(total)


def maximise(objective: Objective, point: Point, free: Floats | None = None) -> Optimum:
    """Climb from `point`, only in the span of the columns of `free`."""
    history: list[tuple[Floats, Floats]] = []
    iteration = evaluations = 0
    while evaluations < MAX_EVALUATIONS and not point.is_lost:
        step = newton_step(point, history, free)
        gain = float(step @ point.gradient)
        if gain < TOLERANCE:
            return Optimum(point, iteration, True)
        length = min(1.0, MAX_STEP * max(1.0, 0.5 * float(np.abs(point.at).max())) / float(np.abs(step).max()))
        noise = 1e-8 + rounding(point.value) + point.noise
        for _ in range(12):
            trial = attempt(objective, point.at + length * step)
            evaluations += 1 if trial else 10  # a failure takes far longer
            if trial and trial.value >= point.value + 1e-4 * length * gain - noise:
                break
            length *= 0.3
        else:
            if not history:
                return Optimum(point, iteration, gain < 1e-4)
            history.clear()
            continue
        iteration += 1
        if gain < 1e-5 and trial.value <= point.value + 1e-3 * gain and iteration > 10:  # rounding error rules
            return Optimum(trial, iteration, True)
        if not trial.exact:
            moved = trial.at - point.at  # the secant gives the curvature half way, so carry it on to the new point
            change = point.gradient - trial.gradient + (trial.curvature - point.curvature) @ moved / 2
            history = [*history[max(len(history) - min(len(step), 9) + 1, 0) :], (moved, change)]
        point = trial
    return Optimum(point, iteration, False)


def newton_step(point: Point, history: list[tuple[Floats, Floats]], free: Floats | None = None) -> Floats:
    curvature = point.curvature
    for moved, change in history:
        expected = curvature @ moved
        modelled, observed = moved @ expected, moved @ change
        if modelled > 0 and observed > 0.05 * modelled:  # the BFGS update
            curvature = curvature + change[:, None] * (change / observed) - expected[:, None] * (expected / modelled)
    if free is None:
        return _uphill(curvature, point.gradient)
    return free @ _uphill(free.T @ curvature @ free, point.gradient @ free) if free.size else np.zeros(len(free))


def invert(curvature: Floats) -> Floats:
    """The inverse, with any direction of negative or no curvature made positive."""
    scale = 1 / np.sqrt(np.maximum(np.abs(curvature.diagonal()), 1e-12))
    values, vectors = np.linalg.eigh(curvature * scale * scale[:, None])
    vectors = vectors * scale[:, None]
    return np.asarray(vectors / np.maximum(np.abs(values), 1e-12) @ vectors.T)


def _uphill(curvature: Floats, gradient: Floats) -> Floats:
    _, step, failed = lapack.dposv(curvature, gradient)
    return invert(curvature) @ gradient if failed else np.asarray(step)


def attempt(objective: Objective, at: Floats) -> Point | None:
    try:
        point = objective(at)
    except np.linalg.LinAlgError:  # a step so wild that the weights underflow
        return None
    return point if np.isfinite(point.value + point.gradient.sum() + point.curvature.sum()) else None
