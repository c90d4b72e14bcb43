"""Columns that identify people or contexts. They follow the rules for categories, but may have millions of values."""

import numpy as np
import polars as pl

from maihda.arrays import Bools, Floats, Ints, either, number_groups, number_values
from maihda.data.cleaning.columns import CellReader, Measured
from maihda.data.cleaning.labels import key, listing
from maihda.data.files.raw_table import RawColumn

_PLAIN = r"^[0-9A-Za-z_/:#-]+(?: [0-9A-Za-z_/:#-]+)*$"  # text whose key, unless it is a number, is its lower case
_DECIMAL = r"^-?(?:0|[1-9][0-9]*)\.[0-9]*[1-9]$"  # a number that is its own key
_EXACT = 2**52  # whole numbers below this keep their value in any arithmetic


def read_identifiers(raw: RawColumn, reader: CellReader) -> Measured:
    """A number for each cell, which is the same for the same identifier, whatever the format and the rows' order."""
    series, dtype = raw.series.alias(""), raw.series.dtype
    is_wide = isinstance(dtype, (pl.Decimal, pl.Int128, pl.UInt128))  # as floats, they would lose digits
    if is_wide or dtype.is_temporal():
        series = series.cast(pl.String)
    if isinstance(series.dtype, pl.String):
        series = series.cast(pl.Categorical(pl.Categories.random()))
    if not isinstance(series.dtype, (pl.Categorical, pl.Enum)):
        return reader.measured(raw)
    if series.null_count() == len(series):
        return Measured(reader.name, np.zeros(len(series)), np.ones(len(series), bool))
    nulls = series.is_null().to_numpy() if series.null_count() else None
    if nulls is not None:
        series = series.fill_null(strategy="forward").fill_null(strategy="backward")
    spelling, example = number_groups([as_codes(series.to_physical().to_numpy())])
    numbers, is_gap = _identify(series.gather(example).cast(pl.String), raw, reader)
    return Measured(reader.name, numbers.take(spelling), either(nulls, is_gap.take(spelling) if is_gap.any() else None))


def as_codes(values: Floats) -> tuple[Ints, int]:
    """Finite numbers as (codes, an upper limit), for `number_groups`. Whole numbers need no sort."""
    low, high = values.min().item(), values.max().item()
    if max(-low, high) < _EXACT and (values.dtype.kind != "f" or (values == np.rint(values)).all()):
        return np.subtract(values, int(low), dtype=np.intp, casting="unsafe"), int(high) - int(low) + 1
    return number_values(values)


def unchecked_codes(column: Measured, rows: Ints) -> tuple[Ints, int]:
    """The identifiers in some rows as (codes, an upper limit). Those that are unknown share the last code."""
    is_known = column.is_number()[rows]
    codes, limit = as_codes(np.where(is_known, column.values[rows], 0))
    return np.where(is_known, codes, limit), limit + 1


def _identify(texts: pl.Series, raw: RawColumn, reader: CellReader) -> tuple[Ints, Bools]:
    """The number of each distinct text, and whether it is a gap."""
    keys = keys_of(texts)
    stripped = texts.str.strip_chars()
    listed = ["", *reader.listed_keys, *map(key, reader.listed_labels(raw))]
    is_gap = stripped.is_in(list(reader.gap_words(raw))) | keys.is_in(listed)
    for each in reader.ranges:
        is_gap |= pl.Series(each.holds(keys.cast(pl.Float64, strict=False).to_numpy()))
    reader.note_gaps(stripped.filter(is_gap).to_list())
    present = np.flatnonzero(~is_gap.to_numpy())
    keys = keys.gather(present)
    whole = keys.cast(pl.Int64, strict=False)
    numbers = np.zeros(len(texts), np.int64)
    numbers[present] = (keys.rank("dense") if whole.null_count() else whole).to_numpy()
    ascending = np.sort(numbers[present])
    if len(shared := ascending[1:][ascending[1:] == ascending[:-1]]):
        spellings = sorted(texts.gather(present[numbers[present] == shared[0]]))
        others = len(np.unique(shared)) - 1
        reader.notes.append(
            f"In {reader.name!r}, {listing(spellings)} were read as one identifier"
            + (f", and so were the spellings of {others:,} more." if others else ".")
        )
    return numbers, is_gap.to_numpy()


def keys_of(texts: pl.Series) -> pl.Series:
    """Each text's `key`. Only unusual ones are looked at one by one."""
    whole = texts.cast(pl.Int64, strict=False)
    keys = whole.cast(pl.String).zip_with(whole.is_not_null(), texts.str.to_lowercase())
    unusual = (~texts.str.contains(f"{_PLAIN}|{_DECIMAL}")).arg_true()
    return keys.scatter(unusual, [key(text) for text in texts.gather(unusual)]) if len(unusual) else keys
