"""Words such as NA in a text file: bare, they are gaps, but in quotation marks they are values.

R quotes text and leaves a missing value bare, so "NA" is Namibia or North America. Some programs quote every cell,
though. They give themselves away by a quoted NA among numbers, and then quotation marks mean nothing.
"""

from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from maihda.data import numerals
from maihda.data.files.text import Text, blocks
from maihda.data.labels import GAPS, OTHER_GAPS
from maihda.data.table import RawColumn

_WORDS = sorted((GAPS | OTHER_GAPS) - {""})
_QUOTED = '"(' + "|".join(map(pl.escape_regex, _WORDS)) + ')"'
# CSV readers do not say which cells were quoted, so a character that Unicode reserves for such uses is put in them.
_MARK = "\ufdd0"
_MARKED = [word + _MARK for word in _WORDS]


def has_quoted_gap_word(text: Text) -> bool:
    with text.open() as file:
        return any(b'"' in block and _as_series(block).str.contains(_QUOTED).item() for block in blocks(file))


def has_gap_word(cells: pl.Series) -> bool:
    return cells.is_in(_WORDS).any()


def marked(text: Text) -> Text:
    """A copy in which each quoted gap word is followed by a mark."""
    with text.open() as file:
        pieces = [_as_series(block).str.replace_all(_QUOTED, f'"${{1}}{_MARK}"').item() for block in blocks(file)]
    return Text(text.name, b"".join(piece.encode() for piece in pieces))


def quotes_its_gaps(marked_columns: Iterable[pl.Series]) -> bool:
    """Whether a quoted gap word stands among numbers, where it can only be a gap."""
    for cells in marked_columns:
        if cells.is_in(_MARKED).any():
            rest = cells.filter(~cells.is_in([*_MARKED, *_WORDS, ""])).unique()
            if len(rest) and not numerals.parse(rest, None, ".").has_nulls():
                return True
    return False


def unmarked(raw: RawColumn) -> RawColumn:
    """A column of the marked copy. If it has a quoted gap word, the bare ones become null and the rest is literal."""
    cells, is_literal = raw.series, raw.series.is_in(_MARKED).any()
    if is_literal:
        cells = cells.set(cells.str.strip_chars().is_in(_WORDS).fill_null(False), None)
    return replace(raw, series=cells.str.replace_all(_MARK, "", literal=True), is_literal=is_literal)


def _as_series(block: bytes) -> pl.Series:
    """Polars searches text many times faster than the `re` module does."""
    return pl.Series([block]).cast(pl.String)
