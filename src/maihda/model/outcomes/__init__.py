"""All that differs between families above the engine. Other code asks a `Response`, and never which one it is."""

from maihda.data.sample import Sample
from maihda.model.outcomes.binomial import Cases
from maihda.model.outcomes.continuous import Continuous, Logged
from maihda.model.outcomes.counts import Count, OverdispersedCount
from maihda.model.outcomes.ordered import Ordered
from maihda.model.outcomes.response import Response
from maihda.model.survey.weight_scaling import Weights

__all__ = ["Continuous", "Response", "respond"]

RESPONSES: dict[str, type[Response]] = {
    "gaussian": Continuous,
    "binomial": Cases,
    "poisson": Count,
    "negative_binomial": OverdispersedCount,
    "ordinal": Ordered,
}


def respond(sample: Sample, weights: Weights) -> Response:
    return (Logged if sample.outcome.transform else RESPONSES[sample.outcome.family])(sample, weights)
