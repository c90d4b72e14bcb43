"""Which figures to save as files of their own, and how wide."""

from collections.abc import Sequence
from dataclasses import dataclass

from maihda.errors import MaihdaError

_MILLIMETRES = {"single": 89.0, "middle": 140.0, "double": 183.0}  # a journal's columns
_NARROWEST, _WIDEST = 70, 400


@dataclass(frozen=True)
class FigureFiles:
    figures: tuple[str, ...] = ()  # by name or number; all if empty
    inches: float | None = None  # None for the width in a report


def chosen(figures: str | int | Sequence[str | int] | None = None, width: str | float | None = None) -> FigureFiles:
    names = figures if isinstance(figures, list | tuple) else () if figures is None else (figures,)
    return FigureFiles(tuple(map(str, names)), None if width is None else _inches(width))


def _inches(width: str | float) -> float:
    text = str(width).removesuffix("mm").strip()
    millimetres = float(text) if text.replace(".", "", 1).isdecimal() else _MILLIMETRES.get(text, 0)
    if not _NARROWEST <= millimetres <= _WIDEST:
        raise MaihdaError(
            f"`width` must be {', '.join(_MILLIMETRES)} or {_NARROWEST} to {_WIDEST} millimetres, not {width!r}."
        )
    return millimetres / 25.4
