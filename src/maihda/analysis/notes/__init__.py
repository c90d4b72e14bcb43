"""What was assumed or is doubtful, in plain words. No note gives a value for a stratum or a small category."""

from maihda.analysis.notes import on_coefficients, on_estimates, on_fitting, on_levels, on_strata
from maihda.analysis.sample import missingness, weighting
from maihda.model.pair import Pair


def notes(pair: Pair) -> list[str]:
    about_fits = [note for model in pair.models for note in on_fitting.of_model(model)]
    return [
        *about_fits,
        *pair.cells.sample.notes,
        *missingness.notes(pair.cells.sample, pair.spec.min_cell),
        *on_coefficients.extremes(pair),
        *on_coefficients.coding(pair),
        *on_strata.notes(pair),
        *on_fitting.intervals(pair),
        *on_estimates.notes(pair),
        *on_levels.notes(pair),
        *weighting.notes(pair),
    ]
