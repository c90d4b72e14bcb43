"""How a checkpoint knows its run, in this version and in any other."""

import hashlib
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any

import numpy as np

from maihda.runner.checkpoint import Checkpoint
from maihda.simulation.described import Described
from maihda.simulation.drawn import Drawn
from maihda.simulation.papers import DESIGNS
from maihda.simulation.study_design import Replicate
from maihda.simulation.trial import Trial
from maihda.spec import Spec

# The edition of the statistical methods. Raise it when the same design and seed give other results than before, so
# that no checkpoint mixes the two. Version 0.1.0 had edition 1.
EDITION = 1

# Format 1 kept only a digest of these records' reprs, as they were in version 0.1.0. Never change this table.
_FIELDS_IN_FORMAT_1 = {
    "Advantages": "rows vpc pcv cv categories",
    "Binary": "rows outcome inputs coefficients truth",
    "CrossClassified": "rows coding course_sd",
    "Shrinkage": "rows scenario",
    "Described": "dimensions vpc pcv rows family mean sd level interactions",
    "Spec": "outcome strata family link event order trials exposure frequency covariates context slopes person time "
    "degree stratum_slope reference_time categorical reference effects where recode bins missing labels transform "
    "weights weight_scaling psu design_strata imputation sheet encoding decimal date_format method quadrature priors "
    "intervals min_cell draws level seed",
}


def checkpoint_for(path: Path, trial: Trial, first: Replicate, spec: Spec) -> Checkpoint:
    """The checkpoint of a run, given its first study and that study's keywords.

    Our own designs are known by what was asked for, and never by a result, which a later edition may change.
    """
    design: Any = trial.design
    settings = {"design": type(design).__name__, "methods": trial.methods, "draws": spec.draws, "seed": spec.seed}
    defaults = {}
    if isinstance(design, Drawn):
        settings |= {"rows": design.rows, "data": _digest(design.data.write_csv()), "fit": _sorted(design.model.spec)}
    elif _is_ours(design):
        settings |= {field.name: getattr(design, field.name) for field in fields(design)}
        defaults = {field.name: repr(field.default) for field in fields(design) if field.default is not MISSING}
    else:  # the first sample guards against a repr that leaves something out
        settings |= {"design": design, "sample": _sample_digest(first), "fit": _sorted(spec)}

    def digest() -> str:
        return _digest(f"({_released_design(design)}, {trial.methods}, {_released(spec)}, {_sample_digest(first)!r})")

    return Checkpoint(path, {name: repr(value) for name, value in settings.items()}, defaults, EDITION, digest)


def _is_ours(design: object) -> bool:
    return type(design) in (Described, *DESIGNS.values())


def _sorted(spec: Spec) -> list[tuple[str, Any]]:
    return sorted(spec.to_keywords().items())


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _sample_digest(study: Replicate) -> str:
    return _digest(study.table.write_csv(float_precision=5))


def _released_design(design: object) -> str:
    if not isinstance(design, Drawn):
        return _released(design) if _is_ours(design) else repr(design)
    point = design.point
    numbers = np.concatenate([point.coefficients[0], *map(np.ravel, point.covariances), design.model.cells.sizes])
    fingerprint = _digest(f"({_released(design.model.spec)}, {[f'{number:.8g}' for number in numbers]})")
    return f"Drawn(fingerprint={fingerprint[:16]!r}, rows={design.rows!r})"


def _released(record: object) -> str:
    """A record's repr in version 0.1.0."""
    kind = type(record).__name__
    names = _FIELDS_IN_FORMAT_1.get(kind, "").split()
    return f"{kind}({', '.join(f'{name}={getattr(record, name)!r}' for name in names)})"
