"""The figures that `plot` can name."""

import inspect
from collections.abc import Callable
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from maihda.disclosure.protected import protect
from maihda.disclosure.release import Releasable
from maihda.errors import unknown
from maihda.present.figures import (
    accuracy_figures,
    curve_figures,
    distribution_figure,
    overall_figures,
    ranked_figures,
)
from maihda.present.further_analyses import FURTHER
from maihda.present.reports.further import read_options
from maihda.spec import OPTIONS
from maihda.spec.schema import check_known

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FIGURES: dict[str, Callable[..., "Figure"]] = {
    "distributions": distribution_figure.distributions,
    "variance": overall_figures.variance,
    "strata": ranked_figures.strata,
    "interactions": ranked_figures.interactions,
    "shrinkage": overall_figures.shrinkage,
    "means": accuracy_figures.plot_means,
    "over_time": curve_figures.over_time,
    "trajectories": curve_figures.trajectories,
    "slopes": ranked_figures.slopes,
    "along": curve_figures.along,
    **{
        name: resolve_name(f"maihda.present.figures.{where}")
        for analysis in FURTHER.values()
        for name, where in analysis.figures.items()
    },
}


def plot(result: Releasable, name: str, *, min_cell: int | None = None, **options: Any) -> "Figure":
    """Draw the named figure. Figures get saved, so small strata are hidden unless `min_cell=0`."""
    if name not in _FIGURES:
        raise unknown("figure", name, _FIGURES)
    own = list(inspect.signature(_FIGURES[name]).parameters)[1:]
    shared = FURTHER[name].options if name in FURTHER and not own else ()  # it takes those of its section of the report
    check_known(f"option of the {name} figure called", options, [*own, *shared, "min_cell"])
    if min_cell is not None:
        min_cell = OPTIONS["min_cell"].read(min_cell)
    chosen = read_options({option: options.pop(option, None) for option in shared}, result.spec.strata)
    return _FIGURES[name](protect(result, min_cell, chosen), **options)
