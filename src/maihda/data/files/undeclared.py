"""The text of a Stata, SPSS or SAS file that declares no encoding, or does not keep to the one that it declares.

ReadStat stops at the first wrong byte, even in a column that nobody uses. So it is told that the file is Latin-1, which
has a character for every byte, and the text that is used is decoded here.
"""

from collections.abc import Iterable

import polars as pl

AS_BYTES = "latin1"
WESTERN = "cp1252"  # what these programs wrote on most computers before they took up UTF-8


def encoding_of(texts: Iterable[str]) -> str:
    """UTF-8 if any letter is well formed, which Western text never is. A label cut to length may end within one."""
    decoded = "\n".join(texts).encode(AS_BYTES).decode(errors="replace")
    broken = decoded.count("\ufffd")
    beyond_ascii = len(decoded) - len(decoded.encode("ascii", "ignore"))
    return WESTERN if 0 < broken == beyond_ascii else "utf-8"


def decoded(text: str, encoding: str) -> str:
    """A wrong byte is spelled out, so that different categories stay different."""
    return text.encode(AS_BYTES).decode(encoding, "backslashreplace")


def is_valid(text: str, encoding: str) -> bool:
    return decoded(text, encoding) == text.encode(AS_BYTES).decode(encoding, "ignore")


def beyond_ascii(cells: pl.Series) -> list[str]:
    """The distinct cells that need decoding."""
    return cells.filter(cells.str.len_bytes() != cells.str.len_chars()).unique().to_list()
