"""The Pareto tail of importance weights (Vehtari, Simpson, Gelman, Yao and Gabry 2024)."""

import numpy as np

from maihda.arrays import Floats


def tail_length(draws: int) -> int:
    return int(np.ceil(min(draws / 5, 3 * np.sqrt(draws))))


def pareto_k(log_weights: Floats) -> float:
    """Above 0.7, a few weights dominate, and estimates made with them are unreliable."""
    top = np.exp(np.sort(log_weights)[-tail_length(len(log_weights)) - 1 :] - log_weights.max())
    return float(fit_pareto((top[1:] - top[0])[None])[0][0])


def fit_pareto(excess: Floats) -> tuple[Floats, Floats]:
    """The generalised Pareto shape and scale of each sorted row, by Zhang and Stephens' (2009) method."""
    size = excess.shape[1]
    excess = excess + 1e-100
    steps = 30 + int(np.sqrt(size))
    quartile = excess[:, int(size / 4 + 0.5) - 1, None]
    rates = 1 / excess[:, -1:] + (1 - np.sqrt(steps / (np.arange(steps) + 0.5))) / (3 * quartile)
    shapes = np.log1p(-rates[:, :, None] * excess[:, None]).mean(axis=2)
    profile = size * (np.log(-rates / shapes) - shapes - 1)
    weights = np.exp(profile - profile.max(axis=1, keepdims=True))
    rate = (rates * weights).sum(axis=1) / weights.sum(axis=1)
    shape = np.log1p(-rate[:, None] * excess).mean(axis=1)
    return (size * shape + 5) / (size + 10), -shape / rate


def leave_one_out(log_likelihood: Floats) -> tuple[Floats, Floats]:
    """Each row's log predictive density were it left out, by Pareto-smoothed importance sampling, and its k."""
    size = tail_length(log_likelihood.shape[1])
    ordered = np.sort(log_likelihood)
    weights = np.exp(ordered[:, :1] - ordered)  # descending, from 1
    cutoff = weights[:, size, None]
    shape, scale = fit_pareto(weights[:, size - 1 :: -1] - cutoff)
    logs = np.log((np.arange(size) + 0.5) / size)
    smoothed = np.minimum(cutoff + scale[:, None] * np.expm1(-shape[:, None] * logs) / shape[:, None], 1)
    weights[:, :size] = np.where(np.isfinite(smoothed), smoothed, weights[:, :size])
    density = np.vecdot(weights, np.exp(ordered - ordered[:, -1:])) / weights.sum(axis=1)
    return np.log(density + 1e-300) + ordered[:, -1], np.nan_to_num(shape)
