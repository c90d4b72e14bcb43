"""What each of a model's coefficients stands for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from maihda.arrays import Floats
from maihda.model.design.cells import Cells
from maihda.model.design.dimension_terms import DimensionTerms, Name


@dataclass(frozen=True, eq=False)
class Coding:
    """The coefficients are the effects' for each column of the stratum term in turn, then the covariates'."""

    cells: Cells
    effects: DimensionTerms

    @cached_property
    def n_features(self) -> int:
        return len(self.effects.matrix) * len(self.cells.axes.of_stratum)

    def effects_at(self, coefficients: Floats, position: Floats) -> Floats:
        """(draws, the effects' columns): their coefficients at a position or in a direction."""
        axes = self.cells.axes
        blocks = coefficients[:, : self.n_features].reshape(len(coefficients), len(axes.of_stratum), -1)
        result: Floats = position[axes.of_stratum] @ blocks
        if axes.of_fixed:
            result[:, 0] += coefficients[:, -len(axes.of_fixed) :] @ position[axes.of_fixed]
        return result

    @cached_property
    def blocks(self) -> dict[str, slice]:
        """Each term's coefficients, but the intercept."""
        cells, axes, blocks = self.cells, self.cells.axes, {}

        def add(name: str, place: slice, start: int) -> None:
            blocks[name] = slice(start + place.start, start + place.stop)

        for column, entry in enumerate(axes.of_stratum):
            for name, place in ({"": slice(0, 1)} | self.effects.places).items():
                term = ":".join(filter(None, [name, axes.names[entry]])) if entry else name
                add(term, place, column * len(self.effects.matrix))
        for covariate, place in zip(cells.covariates, cells.places, strict=True):
            add(covariate.name, place, self.n_features)
        for column, entry in enumerate(axes.of_fixed, -len(axes.of_fixed)):
            add(axes.names[entry], slice(0, 1), self.n_features + len(cells.layout.covariates) + column)
        del blocks[""]
        return blocks

    @cached_property
    def reported(self) -> tuple[list[Name], Floats]:
        """The coefficients in the user's coding: their names, and the matrix that gives them from the model's."""
        (plain, by_effects), axes = self.effects.reported, self.cells.axes
        along = [name for variable in axes.variables for name in variable.names]
        names = list(plain)
        for slope in (along[entry - 1] for entry in axes.of_stratum[1:]):
            names += [slope, *(Name(f"{name.term}:{slope.term}") for name in plain[1:])]
        others = [*self.cells.covariates, *(axes.variables[:1] if axes.of_fixed else ())]
        by_features = np.kron(axes.report[np.ix_(axes.of_stratum, axes.of_stratum)], by_effects)
        matrix = linalg.block_diag(by_features, *(covariate.report[1:] for covariate in others))
        matrix[0, len(by_features) :] = np.concatenate([[], *(covariate.report[0] for covariate in others)])
        return [*names, *(name for covariate in others for name in covariate.names)], matrix
