"""Whether the text that `missing` lists is in the data. A misspelt label would otherwise drop nothing, in silence."""

from collections.abc import Iterable

import polars as pl

from maihda.data.cleaning.identifiers import keys_of
from maihda.data.cleaning.labels import ALL_GAPS, key, tidy
from maihda.data.cleaning.times import holds_dates
from maihda.data.files.raw_table import RawColumn, RawTable
from maihda.errors import MaihdaError, unknown
from maihda.spec import MAX_CATEGORIES, Code, Spec


def check_listed(table: RawTable, spec: Spec) -> None:
    """Text for one column must match in that column, and text for all columns in one of them."""
    if isinstance(spec.missing, tuple):
        _check(spec.missing, [raw for name, raw in table.columns.items() if spec.missing_codes(name)], None)
    else:
        for name in [name for name in spec.missing if name in table.columns]:
            _check(spec.missing[name], [table.columns[name]], name)


def can_match(code: Code, columns: Iterable[RawColumn]) -> bool:
    """A number need not occur, since a codebook lists codes that nobody gave. Nor need a declared label."""
    if not isinstance(code, str) or tidy(code) in ALL_GAPS or _is_number(code):
        return True
    return any(key(code) in keys_of(_texts(raw)) or _holds_number(raw, key(code)) for raw in columns)


def _check(codes: Iterable[Code], columns: list[RawColumn], name: str | None) -> None:
    if code := next((code for code in codes if not can_match(code, columns)), None):
        place = repr(name) if name else "the columns that it applies to"
        texts = [text for raw in columns for text in _texts(raw).head(MAX_CATEGORIES) if not _is_number(text)]
        hint = unknown("value", code, texts) if texts else "List numbers one by one, or as {'min': -9, 'max': -1}."
        raise MaihdaError(
            f"`missing` lists {code!r}, which matches no value or label in {place}. {hint}",
            keyword="missing",
            column=name,
        )


def _texts(raw: RawColumn) -> pl.Series:
    """A column's distinct cells and labels, other than numbers."""
    series, dtype = raw.series.alias(""), raw.series.dtype
    declared = [*raw.value_labels.values(), *raw.text_codes, *raw.text_codes.values()]
    if isinstance(dtype, pl.Enum):
        declared += dtype.categories.to_list()
    texts = pl.Series(declared, dtype=pl.String)
    if dtype.is_numeric() or raw.is_opaque:
        return texts
    cells = series.drop_nulls().unique(maintain_order=True)
    if holds_dates(raw):
        texts.append(cells.dt.date().cast(pl.String))
    return texts.append(cells.cast(pl.String))


def _holds_number(raw: RawColumn, text: str) -> bool:
    """Text such as 99,9 is a number with a decimal comma, if the column has that number."""
    return raw.series.dtype.is_numeric() and _is_number(text) and bool((raw.series.to_numpy() == float(text)).any())


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
