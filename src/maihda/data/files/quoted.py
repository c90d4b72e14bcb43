"""Words such as NA in a text file: bare, they are gaps, but in quotation marks they are values.

R quotes text and leaves a missing value bare, so "NA" is Namibia or North America. Some programs quote every cell,
though. They give themselves away by a quoted NA among numbers, and then quotation marks mean nothing.
"""

from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from maihda.data.cleaning import numerals
from maihda.data.cleaning.labels import ALL_GAPS
from maihda.data.files.raw_table import RawColumn
from maihda.data.files.text import Text, blocks

_WORDS = sorted(ALL_GAPS - {""})
# CSV readers do not say which cells were quoted, so a character that Unicode reserves for such uses is put in them.
_MARK = "\ufdd0"
_MARKED = [word + _MARK for word in _WORDS]


def quoted_gap_words(text: Text, columns: Iterable[pl.Series]) -> list[str]:
    """The gap words that are in these columns and, somewhere in the file, in quotation marks."""
    present = pl.collect_all(
        pl.LazyFrame({"cell": cells}).filter(pl.col("cell").is_in(_WORDS)).unique() for cells in columns
    )
    words = {word for found in present for word in found["cell"]}
    return [word for word in sorted(words) if _occurs(f'"{word}"'.encode(), text)]


def marked(text: Text, words: Iterable[str]) -> Text:
    """A copy in which each of these words is followed by a mark wherever it is quoted."""
    content = text.whole()
    for word in words:
        content = content.replace(f'"{word}"'.encode(), f'"{word}{_MARK}"'.encode())
    return Text(text.name, content)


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


def _occurs(cell: bytes, text: Text) -> bool:
    """Polars searches many times faster than Python does."""
    with text.open() as file:
        return any(b'"' in block and pl.Series([block]).bin.contains(cell).item() for block in blocks(file))
