"""Intersectional analysis of inequality (MAIHDA). Names load on first use, so that the command line starts quickly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from maihda.errors import Cancelled, MaihdaError

if TYPE_CHECKING:
    from maihda.api.analysis_files.running import Analyses, run
    from maihda.api.describing import Description, describe
    from maihda.api.fitting import Analysis, fit
    from maihda.api.grouping import Groups, fit_groups
    from maihda.api.simulating import Plan, Simulation, plan, simulate
    from maihda.present.figures.accuracy_figures import plot_accuracy, plot_means
    from maihda.runner.watching import Progress, watch
    from maihda.simulation.accuracy import accuracy, stratum_accuracy
    from maihda.simulation.example import example

__version__ = "0.1.0"
__all__ = [
    "Analyses",
    "Analysis",
    "Cancelled",
    "Description",
    "Groups",
    "MaihdaError",
    "Plan",
    "Progress",
    "Simulation",
    "accuracy",
    "describe",
    "example",
    "fit",
    "fit_groups",
    "plan",
    "plot_accuracy",
    "plot_means",
    "run",
    "simulate",
    "stratum_accuracy",
    "watch",
]

_HOMES = {
    name: home
    for home, names in {
        "api.fitting": ("fit", "Analysis"),
        "api.grouping": ("fit_groups", "Groups"),
        "api.analysis_files.running": ("run", "Analyses"),
        "api.describing": ("describe", "Description"),
        "api.simulating": ("simulate", "Simulation", "plan", "Plan"),
        "runner.watching": ("watch", "Progress"),
        "simulation.accuracy": ("accuracy", "stratum_accuracy"),
        "simulation.example": ("example",),
        "present.figures.accuracy_figures": ("plot_accuracy", "plot_means"),
    }.items()
    for name in names
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'maihda' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"maihda.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
