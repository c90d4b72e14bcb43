"""An earlier study's results as the priors of this one."""

import json
import math
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from scipy import special

from maihda.analysis.bayes.comparable import check_outcome, check_scales
from maihda.errors import MaihdaError
from maihda.model.pair import Pair


def read_results(path: str | PathLike[str]) -> dict[str, Any]:
    try:
        results = json.loads(Path(path).read_bytes()) | {"path": Path(path).resolve()}
        return {key: results[key] for key in ("overview", "coefficients", "variances", "characteristics", "path")}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise MaihdaError(
            f"Cannot take priors from {str(path)!r} ({error}). Give JSON results that maihda saved, or a prior for "
            "each term."
        ) from None


def priors_from(earlier: Mapping[str, Any], pair: Pair) -> dict[str, str]:
    """An earlier study's coefficients, but for the intercept, and its SDs of intercepts."""
    check_outcome(earlier, pair)
    about, priors, numeric = earlier["overview"], dict[str, str](), set[str]()
    reach = 2 * float(special.ndtri((1 + about["level"]) / 2))
    for model in pair.models:
        rows = [row for row in earlier["coefficients"] if row["model"] == model.name]
        # A term that is part of an interaction, in either study, is an effect at the other term's reference.
        products = [row["term"] for row in rows if not row["variable"]] + [
            n.term for n in model.reported[0] if not n.variable
        ]
        entangled = {row["variable"] for row in rows if any(f":{row['term']}:" in f":{term}:" for term in products)}
        rows = [row for row in rows if row["variable"] and row["variable"] not in entangled]
        for variable in {row["variable"] for row in rows} & {name.variable for name in model.reported[0]}:
            theirs = [row for row in rows if row["variable"] == variable]
            if {row["term"] for row in theirs} != {
                name.term for name in model.reported[0] if name.variable == variable
            }:
                raise MaihdaError(f"The earlier study has other categories or another reference for {variable!r}.")
            if not any(row["category"] for row in theirs):
                numeric.add(variable)
            stated = (row for row in theirs if row["estimate"] is not None and row["std_error"])
            priors |= {
                f"{model.name}.{row['term']}": f"normal({row['estimate']}, {row['std_error']})" for row in stated
            }
        for row in earlier["variances"]:
            is_plain = len(model.cells.levels.get(row["level"], ())) == 1 and row["term"] == "intercept"
            if row["model"] == model.name and is_plain and row["conf_high"]:
                low, high = math.sqrt(row["conf_low"]), math.sqrt(row["conf_high"])
                lognormal = low and f"lognormal({math.log(low * high) / 2}, {math.log(high / low) / reach})"
                priors[f"{model.name}.{row['level']}"] = (
                    lognormal or f"half_normal({high / special.ndtri((3 + about['level']) / 4)})"
                )
    check_scales(earlier, pair, sorted(numeric))
    if not priors:
        raise MaihdaError("The earlier study shares no coefficient or variance with this one.")
    return dict(sorted(priors.items()))
