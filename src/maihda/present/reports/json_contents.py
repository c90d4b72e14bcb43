"""What an analysis gives to other programs: its unrounded tables, its settings and its draws."""

from dataclasses import asdict
from typing import Any

import numpy as np

from maihda.disclosure.protected import Protected
from maihda.present.text import wording
from maihda.present.text.estimation_words import estimated

TABLES = ("sample", "sizes", "measures", "variances", "coefficients", "fits", "strata", "interactions")


def settings(result: Protected) -> dict[str, object]:
    return {"overview": asdict(result.overview), "min_cell": result.min_cell, "eligible_people": result.eligible}


def draws(result: Protected) -> dict[str, Any]:
    """Draws are under "MODEL.NAME". "strata.DIMENSION" labels the last axis of each model's "stratum_mean"."""
    overview, strata = result.overview, result.drawn_strata()
    arrays: dict[str, Any] = {
        f"{model}.{name}": values for model in wording.MODELS for name, values in result.draws(model=model).items()
    }
    arrays |= {f"strata.{each.name}": np.array(strata[each.column].to_list(), str) for each in overview.dimensions}
    failure = "" if overview.converged else estimated(overview).warning
    arrays["notes"] = np.array([note for note in (failure, wording.small_cells([result]), *result.notes) if note], str)
    return arrays
