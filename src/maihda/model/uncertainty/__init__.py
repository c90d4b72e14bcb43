"""Where a model's draws come from. Measures use them through `Source`, and never ask which kind they have."""

from maihda.model.design.cells import Cells
from maihda.model.uncertainty.across_copies import AcrossCopies
from maihda.model.uncertainty.bootstrap import Bootstrap
from maihda.model.uncertainty.conventional import Conventional
from maihda.model.uncertainty.design_based import DesignBased
from maihda.model.uncertainty.posterior import Posterior
from maihda.model.uncertainty.source import Source
from maihda.spec import Spec


def source_for(spec: Spec, cells: Cells) -> Source:
    if cells.copies:
        return AcrossCopies.of(source_for(spec, cells.copies[0]))
    if not spec.draws:
        return Source()
    if spec.intervals == "conventional":
        return Conventional()
    if spec.intervals == "bootstrap":
        return Bootstrap()
    kind = DesignBased if cells.design_variance else Posterior
    return kind(gives_estimates=spec.is_bayes, tests_zero=not spec.is_bayes)
