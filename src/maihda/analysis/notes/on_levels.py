"""Notes for models with contexts, slopes or growth."""

from collections.abc import Iterator

import numpy as np

from maihda.analysis.growth import over_time
from maihda.analysis.variance.boundary import on_boundary
from maihda.data.cleaning.times import to_series
from maihda.model.model import Model
from maihda.model.pair import Pair

FEW_LEVELS = 10


def notes(pair: Pair) -> Iterator[str]:
    sample = pair.cells.sample
    for context in sample.contexts:
        if context.levels < FEW_LEVELS:
            yield (
                f"With only {context.levels} levels, the variance of {context.name} is imprecise. If those levels are "
                "all there are, consider making it a categorical covariate."
            )
    null, adjusted = (list(_boundaries(model)) for model in pair.models)
    for text in dict.fromkeys(null + adjusted):
        where = (
            "both models"
            if text in null and text in adjusted
            else f"the {'null' if text in null else 'adjusted'} model"
        )
        yield f"In {where} {text}"
    if sample.slopes:
        names = " and ".join(column.name for column in sample.slopes)
        yield (
            f"The VPC, PCV and stratum estimates are at the mean of {names}, and change along it. The intercept's "
            "variance is at zero or the reference category. A slope is an association, not an effect of intervening."
        )
        if not pair.cells.response.has_residual:
            yield (
                f"An estimate at the mean of {names} is not the average over its values, which strata(at=...) gives "
                "one by one."
            )
    if sample.time:
        yield from _growth(pair)


def _boundaries(model: Model) -> Iterator[str]:
    for level in on_boundary(model):
        if level == "person":
            yield (
                "the person block is on the boundary (a variance of 0, or a correlation of "
                "1 or -1). The variance between strata is still well estimated; the trajectory VPCs may not be."
            )
        elif level != "stratum":
            yield f"the variance of {level} is estimated at zero. The other results stand."
        elif model.design.widths[0] > 1:
            yield _stratum_block(model)


def _stratum_block(model: Model) -> str:
    axes, rank = model.cells.axes, model.fit.ranks[0]
    opening = f"the stratum block is on the boundary, with rank {rank} of {len(axes.of_stratum)}"
    weak = "With few strata that is weak evidence that their slopes do not differ."
    if axes.time and axes.stratum_slope and over_time.slope_is_identified(model):
        return (
            f"{opening}. The level and the rate of change are still identified, but the other terms' variances are not."
        )
    if axes.time is None or not axes.stratum_slope:
        return (
            f"{opening}. The slope's variance is not separately identified, so trust its PCV's interval, not its "
            f"estimate. {weak}"
        )
    valid = (
        "The slope's variance is not separately identified, so there is no slope PCV; the baseline PCV and the VPC "
        "over time stand"
    )
    return f"{opening}. {valid}{_vanishing(model)}. {weak}"


def _vanishing(model: Model) -> str:
    """When a straight-line block of rank one has no variance."""
    axes, time = model.cells.axes, model.cells.sample.time
    if time is None or model.fit.ranks[0] != 1 or len(axes.of_stratum) != 2:
        return ""
    covariance = axes.report @ model.point.covariances[0][0] @ axes.report.T
    moment = time.reference - covariance[0, 1] / covariance[1, 1]
    if not abs(moment - time.reference) < 100 * np.ptp(time.values):
        return ""
    when = (
        to_series(np.array([moment]), time)[0]
        if time.is_date
        else f"{moment:.{max(2 - int(np.log10(np.ptp(time.values))), 0)}f}"
    )
    return f", except near {time.name} = {when}, where its variance vanishes"


def _growth(pair: Pair) -> Iterator[str]:
    axes, null = pair.cells.axes, pair.null
    if not axes.stratum_slope:
        yield (
            "The strata are constrained to differ in level only: that they do not diverge is assumed, not estimated. "
            "If they do, the VPC at later times is too low, and the PCV takes in part of the divergence."
        )
        return
    assert axes.time is not None
    slope = null.variance(null.point, "stratum", axes.directions()[axes.time.name])[0]
    noise = over_time.mean_yardstick(null)
    comparison = f"The sampling variance of one stratum's slope ({noise:.2g}) is"
    if noise > over_time.YARDSTICK_SWAMPS * slope:
        yield (
            f"{comparison} not clearly below the variance of the strata's slopes ({slope:.2g}), so these data do not "
            "support a decomposition of the slope. More strata, people or occasions would."
        )
    elif noise > over_time.YARDSTICK_BIASES * slope:
        yield (
            f"{comparison} over a third of the variance of the strata's slopes ({slope:.2g}), so the slope PCV tends "
            "to be too low."
        )
    if pair.spec.quadrature == 1:
        yield (
            "With few occasions a person, Laplace's approximation understates the person variances. The default does "
            "not."
        )
