"""Simulations and plans as text, figures and files."""

from os import PathLike
from typing import TYPE_CHECKING, cast

from maihda.errors import unknown
from maihda.present import html, json, plans, simulations, terminal
from maihda.present.document import Document
from maihda.present.save import check_destinations, write

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def describe(result: object) -> Document:
    if hasattr(result, "curve"):
        return plans.describe(cast("plans.Plan", result))
    return simulations.describe(cast("simulations.Simulation", result))


def summary(result: object) -> str:
    return terminal.written(describe(result))


def plot(result: object, name: str | None = None) -> "Figure":
    """One of the report's figures, by default its first."""
    figures = {figure.name: figure for figure in describe(result).figures}
    name = next(iter(figures), "error") if name is None else name
    if name not in figures:
        raise unknown("figure of this result called", name, figures)
    return figures[name].draw()


def save(result: object, *paths: str | PathLike[str]) -> None:
    check_destinations(paths, None)
    writers = {".html": lambda each: html.written(each).encode(), ".json": lambda each: json.written(each).encode()}
    write(paths, describe(result), writers)
