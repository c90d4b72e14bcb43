"""How covariates enter a model: centred and scaled for the fit, and in the user's coding for the report."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import special

from maihda.arrays import Floats, Ints
from maihda.data.sample import Factor, Numeric, Sample, Time
from maihda.errors import MaihdaError
from maihda.model.design.dimension_terms import Name, contrasts

STRAYS = 0.025  # the share at each end of a category's range that may be slips of the pen
GLANCE_ROWS, GLANCE_STRAYS = 1000, 0.15  # so few rows nearly always show an overlap, which spares sorting them all


@dataclass(frozen=True)
class Covariate:
    """The model's columns are a fixed linear function of the reported ones."""

    name: str
    names: list[Name]
    coding: str
    report: Floats  # (1 + columns, columns): the intercept's change and the reported coefficients, from the model's
    table: Floats | None = None  # (columns, categories), for a categorical covariate
    centres: Floats | None = None  # one, or one for each category of the dimension `within`
    sd: float = 1.0
    within: int | None = None
    powers: Floats | None = None  # (columns, 1 + degree), for a polynomial in the standardised value

    def columns(self, values: Floats | Ints, category: Ints | int = 0) -> Floats:
        """The model's (columns, values). `category` is each value's category of the dimension `within`."""
        if self.table is not None:
            return self.table.take(values, axis=1)
        assert self.centres is not None
        centred = values - self.centres[category]
        centred *= 1 / self.sd
        return np.asarray(centred[None] if self.powers is None else self.powers @ _powers(centred, len(self.powers)))


def categorical(column: Factor, codes: Ints, people: Floats | None) -> Covariate:
    shares = np.bincount(codes, people)
    table = contrasts(len(column.labels))
    table = table - (table @ shares / shares.sum())[:, None]
    others = [code for code in range(len(column.labels)) if code != column.reference]
    reference = table[:, column.reference]
    return Covariate(
        column.name,
        [Name(f"{column.name}={column.labels[code]}", column.name, column.labels[code]) for code in others],
        f"{len(column.labels)} categories, compared with {column.labels[column.reference]}",
        np.vstack([reference, table.T[others] - reference]),
        table=table,
    )


def polynomial(time: Time, values: Floats, people: Floats | None, degree: int) -> Covariate:
    """Fitted as orthonormal polynomials, so that time's unit and origin change nothing, and reported as powers."""
    weights = np.full(len(values), 1 / len(values)) if people is None else people / people.sum()
    centre = weights @ values
    sd = float(np.sqrt(weights @ (values - centre) ** 2))
    raw = _powers((values - centre) / sd, degree)
    powers = np.linalg.inv(np.linalg.cholesky(raw * weights @ raw.T))[1:]
    order, shift = np.arange(degree + 1), (time.reference - centre) / sd
    expansion = special.comb(order[:, None], order) * shift ** np.maximum(order[:, None] - order, 0) / sd**order
    names = [Name(f"{time.name}^{power}" if power > 1 else time.name, time.name) for power in range(1, degree + 1)]
    return Covariate(time.name, names, "time", (powers @ expansion).T, None, np.array([centre]), sd, None, powers)


def _powers(values: Floats, degree: int) -> Floats:
    return np.polynomial.polynomial.polyvander(values, degree).T


def numeric(column: Numeric, values: Floats, people: Floats | None, stratum: Ints, sample: Sample) -> Covariate:
    within = _splitting_dimension(values, people, stratum, sample)
    if within is None:
        centres = np.array([np.average(values, weights=people)])
        centred, coding = values - centres[0], "numeric, linear"
    else:
        dimension = sample.dimensions[within]
        category = dimension.codes[stratum]
        centres = np.bincount(category, values if people is None else values * people) / np.bincount(category, people)
        centred = values - centres[category]
        coding = f"numeric, linear, centred within the categories of {dimension.name}"
        if np.abs(centred).max() <= 1e-12 * np.abs(centres).max():
            raise MaihdaError(
                f"The covariate {column.name!r} repeats the dimension {dimension.name!r}: it has one value in each "
                "category. Remove it.",
                keyword="covariates",
                column=column.name,
            )
    sd = float(
        np.sqrt(centred @ centred / len(centred) if people is None else centred * people @ centred / people.sum())
    )
    report = np.array([[-centres[0] if within is None else 0.0], [1.0]]) / sd
    return Covariate(column.name, [Name(column.name, column.name)], coding, report, None, centres, sd, within)


def _splitting_dimension(values: Floats, people: Floats | None, stratum: Ints, sample: Sample) -> int | None:
    """The dimension, if any, across whose categories the covariate's ranges do not overlap, strays apart."""
    candidates = sorted(range(len(sample.dimensions)), key=lambda index: -len(sample.dimensions[index].labels))
    glance = [(len(values) // GLANCE_ROWS, GLANCE_STRAYS)] if len(values) > 4 * GLANCE_ROWS else []
    for step, strays in (*glance, (1, STRAYS)):
        order = step * np.argsort(values[::step])
        weights = np.ones(len(order)) if people is None else people[order]
        candidates = [
            index
            for index in candidates
            if _are_apart(values[order], weights, sample.dimensions[index].codes[stratum[order]], strays, step == 1)
        ]
        if not candidates:
            return None
    return candidates[0]


def _are_apart(ascending: Floats, weights: Floats, category: Ints, strays: float, strict: bool) -> bool:
    """Two ranges may share an end, as rounding makes them, unless one is a single value, as in a 0/1 column."""
    order, totals = np.argsort(category, kind="stable"), np.bincount(category, weights)
    totals = totals[totals > 0]
    limits = np.cumsum(totals)[:, None] - totals[:, None] * [1 - strays, strays]
    ranges = sorted(ascending[order][np.cumsum(weights[order]).searchsorted(limits)].tolist())
    return all(b < c or (b == c and (not strict or (a < b and c < d))) for (a, b), (c, d) in pairwise(ranges))
