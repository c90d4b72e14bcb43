"""Numbers written as text, with either decimal mark and with or without thousands separators."""

import polars as pl

_GROUPING = {".": ",", ",": "."}
AMBIGUOUS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"  # 1,234 is about one, or about a thousand


def parse(text: pl.Series, decimal: str | None, likely: str | None) -> pl.Series:
    """Numbers, with null for other text and for an ambiguous number that nothing settles.

    Unless `decimal` is given, the column's other numbers settle it, or else the source's `likely` mark.
    """
    text = text.str.normalize("NFKC").str.replace("−", "-", literal=True)
    if decimal:
        return _read(text, decimal)
    readings = {mark: _read(text, mark) for mark in _GROUPING}
    shown = _marks_shown(readings)
    either = readings["."].fill_null(readings[","])
    if len(shown) == 1:
        return readings[shown[0]].fill_null(either)
    unsettled = text.str.contains(AMBIGUOUS)
    if likely and not shown:
        either = readings[likely].fill_null(either)
        unsettled &= ~text.str.contains(likely, literal=True)
    return either.set(unsettled.fill_null(False), None)


def marks_in(cells: pl.Series) -> list[str]:
    """The decimal marks that some cells prove to be in use."""
    return _marks_shown({mark: _read(cells, mark) for mark in _GROUPING})


def _marks_shown(readings: dict[str, pl.Series]) -> list[str]:
    return [
        mark for mark, other in _GROUPING.items() if (readings[mark].is_not_null() & readings[other].is_null()).any()
    ]


def _read(text: pl.Series, decimal: str) -> pl.Series:
    separator = f"[{_GROUPING[decimal]}'’\\s]"
    grouped = text.str.contains(f"^[+-]?[1-9][0-9]{{0,2}}(?:{separator}[0-9]{{3}})+(?:[{decimal}][0-9]*)?$")
    if grouped.any():
        text = text.str.replace_all(separator, "").zip_with(grouped.fill_null(False), text)
    if decimal == ",":
        text = text.str.replace_many([".", ","], [" . ", "."])  # a point that is left spoils the number
    return text.cast(pl.Float64, strict=False)
