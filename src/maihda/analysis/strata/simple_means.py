"""Each stratum's simple mean, which owes nothing to the other strata."""

import numpy as np
from scipy import special

from maihda.arrays import Floats
from maihda.model.design.cells import Cells


def simple_means(cells: Cells, level: float | None, scale: str = "outcome") -> Floats:
    """(3, strata): the mean and its limits."""
    response = cells.response
    is_as_fitted = scale == "link" and response.is_logged
    interval = _of_one(cells, None if cells.copies else level, is_as_fitted)
    if cells.copies and level is not None:
        copies = np.array([_of_one(copy, level, is_as_fitted) for copy in cells.copies])
        present = np.array([copy.headcounts > 0.5 for copy in cells.copies])  # a copy may have nobody in a stratum
        count, means = present.sum(axis=0), copies[:, 0]
        squares = ((means - means.mean(axis=0, where=present)) ** 2).sum(axis=0, where=present)
        between = (1 + 1 / count) * squares / np.where(count > 1, count - 1, np.nan)
        within = ((copies[:, 1:] - copies[:, :1]) ** 2).mean(axis=0, where=present[:, None])
        reach = np.sqrt(within + between * special.ndtri((1 + level) / 2) ** 2)
        interval[1:] = interval[0] - reach[0], interval[0] + reach[1]
        interval = interval.clip(*response.bounds)
    return response.on_link(interval) if scale == "link" and not is_as_fitted else interval


def _of_one(cells: Cells, level: float | None, is_as_fitted: bool) -> Floats:
    response, stratum = cells.response, cells.sample.stratum
    scores = response.outcome.values if is_as_fitted else response.scores
    base = np.bincount(stratum, response.base).astype(float)
    mean = np.bincount(stratum, response.weighted(scores)) / base
    if level is None or cells.sample.person:  # one person's occasions are not independent
        return np.stack([mean, mean + np.nan, mean + np.nan])
    exposure = response.outcome.exposure
    deviations = scores - mean[stratum] * (1 if exposure is None else exposure)
    squares, sizes = np.bincount(stratum, response.weighted(deviations**2)), cells.effective_sizes
    worth = sizes / cells.represented
    return np.vstack([mean, response.simple_limits(mean, base * worth, squares * worth, sizes, level)])
