"""Notes on estimates that are easily misread."""

from collections.abc import Iterator

import numpy as np

from maihda.analysis.checks.pointwise import Observed, predictors
from maihda.analysis.variance import vpc_pcv
from maihda.analysis.variance.auc import auc
from maihda.model.model import Model
from maihda.model.pair import Pair


def notes(pair: Pair) -> Iterator[str]:
    response, pcv = pair.cells.response, vpc_pcv.pcv(pair, pair.cells.axes.baseline)[0]
    if np.isnan(pcv):
        yield "The null model's stratum variance is estimated at zero or next to it, so there is no PCV."
    elif pair.adjusted.fit.ranks[0] == 0:
        yield (
            "The adjusted model's stratum variance is estimated at zero, so its stratum estimates are the additive "
            "ones. That is a valid result, but no proof that there are no interactions: see the PCV's lower limit."
        )
    elif pcv < 0:
        yield "The PCV is negative: the additive effects explain less of the stratum variance than chance alone would."
    if not response.has_residual and max(np.abs(model.fit.theta).max() for model in pair.models) > 5:
        yield (
            "A standard deviation exceeds 5 on the link's scale: the groups all but determine the outcome. The "
            "variances and the measures made from them are then unreliable."
        )
    if response.has_cases and pair.adjusted.source.is_joint:
        estimate, _, high = auc(pair.null)
        if high == estimate:
            yield (
                "The AUC is measured on the same people as the model, which with strata this small makes it "
                "optimistic. Its interval is for new people, and has been stretched upward to hold the estimate."
            )
    if response.if_overdispersed and (ratio := _dispersion(pair.adjusted.copies[0])) > 1.3:
        yield (
            f"The counts vary {ratio:.1f} times as much as a Poisson model allows, so the VPC is too high, the "
            f"intervals are too narrow and flags are unreliable. Use family={response.if_overdispersed!r}."
        )
    yield from response.notes(pair.adjusted.point)


def _dispersion(model: Model) -> float:
    """Pearson's ratio, or 1 if chance could explain it."""
    observed = Observed.of(model.cells)
    mean = observed.size * np.exp(predictors(model, model.point, observed.cell)[:, 0])
    excess = observed.count @ (((observed.y - mean) ** 2 - observed.y) / np.maximum(mean, 1e-9)) / observed.count.sum()
    return float(1 + excess) if excess > 4 * np.sqrt(2 / observed.count.sum()) else 1.0
