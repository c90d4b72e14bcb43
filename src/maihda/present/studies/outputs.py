"""Simulations and plans as text, figures and files."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, cast

from maihda.errors import unknown
from maihda.present import terminal
from maihda.present.document import Document
from maihda.present.figure_files import FigureFiles
from maihda.present.save import check_destinations, save_document
from maihda.present.studies import plans, simulations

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


def save(
    result: object, inputs: Mapping[str, Path], figure_files: FigureFiles, *paths: str | PathLike[str]
) -> list[Path]:
    check_destinations(paths, None)
    return save_document(replace(describe(result), inputs=inputs, figure_files=figure_files), *paths)
