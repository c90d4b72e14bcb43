"""What was assumed or is doubtful, in plain words. No note gives a value for a stratum or a small category."""

from maihda.analysis import missingness, sampling
from maihda.analysis.notes import fitting, results, strata, structure, terms
from maihda.model.pair import Pair


def notes(pair: Pair) -> list[str]:
    about_fits = [note for model in pair.models for note in fitting.of_model(model)]
    return [
        *about_fits,
        *pair.cells.sample.notes,
        *missingness.notes(pair.cells.sample, pair.spec.min_cell),
        *terms.extremes(pair),
        *terms.coding(pair),
        *strata.notes(pair),
        *fitting.intervals(pair),
        *results.notes(pair),
        *structure.notes(pair),
        *sampling.notes(pair),
    ]
