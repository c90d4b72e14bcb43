"""Priors as users write them, such as {"sex=Male": "normal(0.2, 0.1)", "stratum": "half_normal(0.3)"}."""

import inspect
import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from maihda.arrays import Floats
from maihda.errors import MaihdaError
from maihda.inference.prior_densities import SD_DENSITIES, Priors, SdPrior

MOST_LISTED = 60  # terms in an error
_CALL = re.compile(r"\s*([\w\- ]+?)\s*\((.*)\)\s*")
_SIGNED = {"mean", "meanlog"}


class Terms(NamedTuple):
    """What a model lets a user put a prior on."""

    coefficients: dict[str, tuple[Floats, float]]  # each is row × β + offset
    sds: dict[str, tuple[tuple[int, int] | None, float]]  # its (term, column), None for the residual, and its unit


def for_model(stated: Mapping[str, object], model: str) -> dict[str, object]:
    """A prior for one model, such as "adjusted.stratum", overrides one for both."""
    shared = {name: prior for name, prior in stated.items() if not name.startswith(("null.", "adjusted."))}
    own = "null." if model == "null" else "adjusted."
    return shared | {name.removeprefix(own): prior for name, prior in stated.items() if name.startswith(own)}


def refuse_unknown(stated: Mapping[str, object], terms: Mapping[str, Terms]) -> None:
    names = {model: [*known.coefficients, *known.sds] for model, known in terms.items()}
    plain = list(dict.fromkeys(name for known in names.values() for name in known))
    for name in stated:
        model, _, rest = name.partition(".")
        valid = names.get(model, plain)
        if (rest if model in names else name) not in valid:
            listed = ", ".join(map(repr, valid[:MOST_LISTED])) + (", ..." if len(valid) > MOST_LISTED else "")
            raise MaihdaError(
                f"A prior names {name!r}, which is not in the model. The valid names are {listed}.", keyword="priors"
            )


def informed(priors: Priors, stated: Mapping[str, object], terms: Terms) -> Priors:
    rows, means, sds, priors = [], [], [], replace(priors, is_informed=True)
    for name, prior in stated.items():
        if name in terms.coefficients:
            (row, offset), (_, (mean, sd)) = terms.coefficients[name], _parse(name, prior, {"normal": ["mean", "sd"]})
            rows.append(row)
            means.append(mean - offset)
            sds.append(sd)
        elif name in terms.sds:
            families = {
                family: list(inspect.signature(density).parameters)[1:] for family, density in SD_DENSITIES.items()
            }
            place, unit = terms.sds[name]
            chosen = SdPrior(*_parse(name, prior, families), unit)
            priors = (
                replace(priors, residual=chosen) if place is None else replace(priors, sds=priors.sds | {place: chosen})
            )
    return priors.informed(np.array(rows), np.array(means), np.array(sds)) if rows else priors


def _parse(name: str, prior: object, families: dict[str, list[str]]) -> tuple[str, tuple[float, ...]]:
    """A prior's name and parameters, from "normal(0, 1)", ("normal", 0, 1) or, for a coefficient, (0, 1)."""
    parts = list(prior) if isinstance(prior, tuple | list) else []
    if isinstance(prior, str) and (call := _CALL.fullmatch(prior)):
        parts = [call[1], *call[2].split(",")]
    if parts and not isinstance(parts[0], str):
        parts.insert(0, "normal")
    family = re.sub(r"[\s_-]+", "_", parts[0].lower()) if parts else ""
    try:
        values = tuple(map(float, parts[1:]))
    except (TypeError, ValueError):
        values = ()
    if family not in families or len(values) != len(families[family]):
        forms = ", ".join(f"{known}({', '.join(arguments)})" for known, arguments in families.items())
        raise MaihdaError(f"{prior!r} is not a prior for {name!r}. The valid ones are {forms}.", keyword="priors")
    for argument, value in zip(families[family], values, strict=True):
        if not math.isfinite(value) or (value <= 0 and argument not in _SIGNED):
            need = "finite" if argument in _SIGNED else "positive and finite"
            raise MaihdaError(
                f"The prior {prior!r} for {name!r} is impossible: its {argument} must be {need}.", keyword="priors"
            )
    return family, values
