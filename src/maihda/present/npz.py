"""Both models' posterior draws, as a NumPy archive."""

import io
from typing import Any

import numpy as np

from maihda.present import wording
from maihda.present.protection import Protected, protect
from maihda.present.result import Result


def archive(analysis: Result | Protected) -> bytes:
    """Draws are under "MODEL.NAME". "strata.DIMENSION" labels the last axis of each model's "stratum_mean"."""
    result, content = protect(analysis), io.BytesIO()
    overview, strata = result.overview, result.drawn_strata()
    arrays: dict[str, Any] = {
        f"{model}.{name}": values for model in wording.MODELS for name, values in result.draws(model=model).items()
    }
    arrays |= {f"strata.{each.name}": np.array(strata[each.column].to_list(), str) for each in overview.dimensions}
    arrays["notes"] = np.array([wording.failure(overview)] * (not overview.converged) + result.notes, str)
    np.savez(content, **arrays)
    return content.getvalue()
