"""Whether Polars can be trusted with a text file: it lets short, long and blank rows through in silence.

To keep up with it, each kind of character is marked with one bit for each byte, and 64 bytes are checked at once.
"""

from itertools import islice

import numpy as np
from numpy.typing import NDArray

from maihda.arrays import Bools
from maihda.data.files.text import Text, blocks

Bits = NDArray[np.uint64]
_QUOTE, _NEWLINE, _RETURN = b'"\n\r'
_LONGEST_ROW = 2**21  # bytes


def count_if_regular(text: Text, separator: str, skip: int, width: int) -> int:
    """The number of rows after `skip` lines if all have `width` cells and none is blank, else 0."""
    with text.open() as file:
        if any(b"\r" in line.rstrip(b"\r\n") for line in islice(file, skip)):
            return 0
        total, held = 0, b""
        pieces = blocks(file)
        for block in pieces:
            lines = held + block
            if not lines.endswith(b"\n") or lines.endswith((b"\n\n", b"\n\r\n")):
                if any(rest.strip(b"\r\n") for rest in pieces):
                    return 0
                lines = lines.rstrip(b"\r\n") + b"\n"  # blank lines at the very end are harmless
            rows = _count_block(lines, ord(separator), width)
            if rows == 0 or len(held) > _LONGEST_ROW:
                return 0
            total, held = (total, lines) if rows is None else (total + rows, b"")
        return 0 if held else total


def _count_block(block: bytes, separator: int, width: int) -> int | None:
    """The number of rows in some whole lines if they are regular, 0 if not, or None if they end inside quotes."""
    octets = np.frombuffer(block, np.uint8)
    is_newline = octets == _NEWLINE
    ends = np.flatnonzero(is_newline)
    separators, newlines = _pack(octets == separator), _pack(is_newline)
    returns = _pack(octets == _RETURN) if _RETURN in block else np.zeros_like(newlines)
    if (_after(returns) & ~newlines).any():  # a line ending that Polars lacks
        return 0
    if _QUOTE in block:
        quotes = _pack(octets == _QUOTE)
        quoted, edges = _between(quotes), separators | newlines | returns | quotes
        if quoted[-1] >> 63:
            return None
        if (quotes & quoted & _after(~edges)).any() or (_after(quotes & ~quoted) & ~edges).any():  # within a cell
            return 0
        separators &= ~quoted
        if (newlines & quoted).any():
            ends = np.flatnonzero(np.unpackbits((newlines & ~quoted).view(np.uint8), bitorder="little"))
    words = ends >> 6
    later_in_word = np.bitwise_count(separators.take(words) >> (ends & 63).view(np.uint64))
    before = np.bitwise_count(separators).cumsum(dtype=np.int64).take(words) - later_in_word
    if (before != np.arange(1, len(ends) + 1) * (width - 1)).any():
        return 0
    lengths = np.diff(ends, prepend=-1)
    is_blank = lengths.min() <= width + 1 and (lengths - (octets.take(ends - 1) == _RETURN)).min() <= width
    return 0 if is_blank else len(ends)


def _pack(marks: Bools) -> Bits:
    words = np.zeros(len(marks) // 64 + 1, np.uint64)
    packed = np.packbits(marks, bitorder="little")
    words.view(np.uint8)[: len(packed)] = packed
    return words


def _after(marks: Bits) -> Bits:
    """Marks the byte that follows each marked one."""
    moved = marks << np.uint64(1)
    moved[1:] |= marks[:-1] >> 63
    return moved


def _between(marks: Bits) -> Bits:
    """Marks the bytes from each odd mark up to the next: a running parity, within words and then across them."""
    parity = marks.copy()
    for step in (1, 2, 4, 8, 16, 32):
        parity ^= parity << step
    parity[1:] ^= -np.bitwise_xor.accumulate(parity[:-1] >> 63)
    return parity
