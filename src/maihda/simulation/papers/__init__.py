"""The published simulations' designs, by name."""

from collections.abc import Callable

from maihda.simulation.papers.advantages import Advantages
from maihda.simulation.papers.binary_methods import Binary
from maihda.simulation.papers.cross_classified import CrossClassified
from maihda.simulation.papers.shrinkage import Shrinkage
from maihda.simulation.study_design import StudyDesign

DESIGNS: dict[str, Callable[..., StudyDesign]] = {
    "advantages": Advantages,
    "binary": Binary,
    "cross-classified": CrossClassified,
    "shrinkage": Shrinkage,
}
