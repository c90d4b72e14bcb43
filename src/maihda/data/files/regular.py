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
    separators, newlines = _pack(octets == separator), _pack(octets == _NEWLINE)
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
        newlines &= ~quoted
    return 0 if _has_blank_row(separators | returns, newlines) else _count_rows(separators, newlines, width)


def _has_blank_row(fillers: Bits, newlines: Bits) -> bool:
    """Adding a bit at a row's start carries it along the fillers, and in a blank row as far as the newline."""
    carried = _after(newlines)
    carried[0] |= 1
    while carried.any():
        total = fillers + carried
        if (total & newlines).any():
            return True
        carried = np.concatenate([[False], total[:-1] < fillers[:-1]]).astype(np.uint64)  # into the next word
    return False


def _count_rows(separators: Bits, newlines: Bits, width: int) -> int:
    """The number of rows if the nth newline always follows n * (width - 1) separators, else 0."""
    rows, counts = np.bitwise_count(newlines), np.bitwise_count(separators)
    # How many separators each word must have before its first newline.
    due = (rows.cumsum(dtype=np.int32) - rows + 1) * (width - 1) - (counts.cumsum(dtype=np.int32) - counts)
    while newlines.any():  # each pass takes the first remaining newline of every word
        earlier = newlines - np.uint64(1)
        if ((np.bitwise_count(separators & earlier & ~newlines) != due) & (newlines != 0)).any():
            return 0
        newlines = newlines & earlier
        due += width - 1
    return int(rows.sum())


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
