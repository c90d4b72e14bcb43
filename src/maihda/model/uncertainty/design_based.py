"""Posterior draws that allow for sampling weights and clusters."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from maihda.inference.draws import Draws
from maihda.inference.posterior_sampler import Checks
from maihda.model.uncertainty.posterior import Posterior

if TYPE_CHECKING:
    from maihda.model.model import Model


@dataclass(frozen=True)
class DesignBased(Posterior):
    """Each stratum's weights are divided by its design effect, and the design's errors are added to the draws."""

    def sample(self, model: "Model") -> tuple[Draws, Checks]:
        variance = model.cells.design_variance
        assert variance is not None
        draws, checks = super().sample(model.deflated or model)
        return draws.disturbed(variance.errors_in(model.design), model.rng("design")), checks
