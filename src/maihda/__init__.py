"""Intersectional analysis of inequality (MAIHDA). Names load on first use, so that the command line starts quickly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from maihda.errors import MaihdaError

if TYPE_CHECKING:
    from maihda.api import Analysis, fit
    from maihda.batch.running import Analyses, run
    from maihda.describing import Description, describe
    from maihda.groups import Groups, fit_groups
    from maihda.present.figures.accuracy import plot_accuracy, plot_means
    from maihda.studies import Plan, Simulation, plan, simulate
    from maihda.study.accuracy import accuracy, stratum_accuracy
    from maihda.study.example import example

__version__ = "0.1.0"
__all__ = [
    "Analyses",
    "Analysis",
    "Description",
    "Groups",
    "MaihdaError",
    "Plan",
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
]

_HOMES = {
    "accuracy": "study.accuracy",
    "stratum_accuracy": "study.accuracy",
    "plot_accuracy": "present.figures.accuracy",
    "plot_means": "present.figures.accuracy",
    "Analysis": "api",
    "fit": "api",
    "Analyses": "batch.running",
    "run": "batch.running",
    "Description": "describing",
    "describe": "describing",
    "Groups": "groups",
    "fit_groups": "groups",
    "example": "study.example",
}
_HOMES |= dict.fromkeys(("Plan", "Simulation", "plan", "simulate"), "studies")


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'maihda' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"maihda.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
