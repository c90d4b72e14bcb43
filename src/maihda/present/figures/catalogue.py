"""The figures that `plot` can name."""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from maihda.disclosure.release import Releasable
from maihda.errors import MaihdaError, unknown
from maihda.present.figures import accuracy, curves, distributions, methods, overall, ranked, structure, trees
from maihda.present.options import OPTIONS_OF, Options
from maihda.present.protection import protect

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FIGURES: dict[str, Callable[..., "Figure"]] = {
    "distributions": distributions.distributions,
    "variance": overall.variance,
    "strata": ranked.strata,
    "interactions": ranked.interactions,
    "shrinkage": overall.shrinkage,
    "means": accuracy.plot_means,
    "over_time": curves.over_time,
    "trajectories": curves.trajectories,
    "slopes": ranked.slopes,
    "along": curves.along,
    "contrasts": overall.contrasts,
    "depth": structure.depth,
    "contributions": structure.contributions,
    "pairs": structure.pairs,
    "compare": methods.compare,
    "cross_validate": methods.cross_validate,
    "importance": methods.importance,
    "tree": trees.tree,
}


def plot(result: Releasable, name: str, *, min_cell: int | None = None, **options: Any) -> "Figure":
    """Draw the named figure. Figures get saved, so small strata are hidden unless `min_cell=0`."""
    if name not in _FIGURES:
        raise unknown("figure", name, _FIGURES)
    own = list(inspect.signature(_FIGURES[name]).parameters)[1:]
    shared = () if own else OPTIONS_OF.get(name, ())  # it takes those of its section of the report
    valid = [*own, *shared, "min_cell"]
    for option in options:
        if option not in valid:
            raise unknown(f"option of the {name} figure called", option, valid)
    if min_cell is not None and (not isinstance(min_cell, int) or min_cell < 0):
        raise MaihdaError(f"min_cell must be a whole number, 0 or more, not {min_cell!r}.")
    chosen = Options(**{option: options.pop(option) for option in shared if option in options})
    return _FIGURES[name](protect(result, min_cell, chosen), **options)
