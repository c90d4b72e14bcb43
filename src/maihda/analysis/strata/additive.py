"""Departures from adding risks, or rates or means, whatever the model's link."""

import numpy as np
import polars as pl

from maihda.analysis.intervals import summarise
from maihda.analysis.strata.estimates import departures, moments_of
from maihda.analysis.strata.predictor import Predictor, Targets
from maihda.arrays import Floats
from maihda.inference.draws import Draws
from maihda.model.model import Model


def additive(model: Model, targets: Targets, threshold: float, adjust: str | None) -> pl.DataFrame:
    """Each stratum's estimate less the least-squares fit of main effects to all the estimates, draw by draw."""
    features = model.cells.main_effects.matrix
    projection = np.linalg.solve(features @ features.T, features)

    def fitted(draws: Draws) -> tuple[Predictor, Floats]:
        predictor, coefficients = Predictor(model, draws), np.zeros((len(features), len(draws)))
        for chunk in targets.chunks(len(draws)):
            coefficients += projection[:, chunk.stratum] @ predictor.estimate(chunk)
        return predictor, coefficients

    fits, parts, moments = [fitted(draws) for draws in (model.point, model.draws) if draws], [], []
    for chunk in targets.chunks(model.n_draws):
        point, *drawn = (predictor.estimate(chunk) - features[:, chunk.stratum].T @ beta for predictor, beta in fits)
        parts.append(summarise(model, point, drawn[0] if drawn else None, np.mean))
        moments.append(moments_of(drawn[0] if drawn else point))
    return departures(model, np.concatenate(parts, axis=1), np.concatenate(moments, axis=1), threshold, adjust)
