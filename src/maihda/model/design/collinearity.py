"""Name the columns whose effects cannot be told apart."""

import numpy as np

from maihda.engine.design import Design
from maihda.engine.gaussian import CrossProducts
from maihda.engine.solver import Factorisation
from maihda.errors import MaihdaError
from maihda.model.design.cells import Cells
from maihda.model.design.dimension_terms import independent_columns


def refuse_collinear(design: Design, cells: Cells) -> None:
    observations, place, axes = cells.observations, design.of_coefficients, cells.axes
    quadratic = (
        observations.quadratic if isinstance(observations, CrossProducts) else cells.layout.quadratic(cells.people)
    )
    steady = np.eye(design.n_dense - design.n_random)
    gram = Factorisation.of(design, quadratic, np.zeros((1, design.n_theta)), steady).precision[0, place, place]
    kept = independent_columns(gram)
    if len(kept) == len(gram):
        return
    first = next(index for index in range(len(gram)) if index not in kept)
    each = (len(gram) - len(cells.layout.covariates)) // len(axes.of_stratum)
    owners = ["the dimensions' effects"] * each + [
        repr(axes.names[entry]) for entry in axes.of_stratum[1:] for _ in range(each)
    ]
    if each > 1 and first < len(owners):
        raise MaihdaError(
            f"The effect of {owners[first]} cannot be estimated in every category of the dimensions: in at least one "
            "it does not vary enough. Merge categories, or drop that slope.",
            keyword="slopes",
        )
    columns = [covariate.name for covariate in cells.covariates for _ in covariate.names]
    columns += [axes.names[entry] for entry in axes.of_fixed]
    column = dict(enumerate(columns, len(owners))).get(first)
    owners += map(repr, columns)
    weights = np.linalg.solve(gram[:first, :first], gram[:first, first])
    sources = dict.fromkeys(owners[index] for index in range(1, first) if abs(weights[index]) > 1e-6)
    sources.pop(owners[first], None)
    raise MaihdaError(
        f"The covariate {owners[first]} repeats {' and '.join(sources) or 'the intercept'}, wholly or in part, so "
        "their effects cannot be told apart. Remove one of them.",
        keyword="covariates",
        column=column,
    )
