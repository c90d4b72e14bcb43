"""A text file as UTF-8, and as records of cells."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from maihda.data.blame import without
from maihda.data.files.kinds import damaged, kind_of_content
from maihda.errors import MaihdaError

BLOCK = 2**18  # bytes checked at a time, few enough to stay in the processor's cache
# Left to itself, the detector takes a few Western accents for one of many rarer code pages.
_ENCODINGS = ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "cp1251", "cp932", "gb18030", "cp949", "cp950"]
_BEYOND_ASCII = re.compile(rb"[\x80-\xff][^,;\t\r\n]*")  # to the end of its cell
_TWO_LETTERS = re.compile(rb"[\x81-\x90\x98-\x9f\xa1-\xff][\x80-\xff]")  # not after a Western dash, quote or space
_CELLS_SHOWN = 10_000  # to the detector, which needs only a few words
_END = "\0end"  # a line that follows the file's last, and is swallowed if a quote is still open


@dataclass(frozen=True)
class Text:
    """A text file: on disk, or in memory if it had to be unpacked or decoded."""

    name: str
    content: Path | bytes

    def open(self) -> BinaryIO:
        return self.content.open("rb") if isinstance(self.content, Path) else io.BytesIO(self.content)

    def whole(self) -> bytes:
        return self.content.read_bytes() if isinstance(self.content, Path) else self.content

    def ends_with_newline(self) -> bool:
        with self.open() as file:
            file.seek(-1, io.SEEK_END)
            return file.read() in b"\r\n"

    def records(self, separator: str, skip: int = 0) -> Iterator[tuple[int, list[str]]]:
        """Each record after the first `skip` lines, with the line that it starts on."""
        with io.TextIOWrapper(self.open(), "utf-8-sig", newline="") as lines:
            reader = csv.reader(chain(islice(lines, skip, None), [_END]), delimiter=separator, skipinitialspace=True)
            line = skip + 1
            try:
                for cells in reader:
                    if cells == [_END]:
                        return
                    if cells and cells[-1].endswith(_END):
                        raise csv.Error
                    yield line, cells
                    line = skip + reader.line_num + 1
            except csv.Error:
                raise MaihdaError(
                    f"{self.name} has a quotation mark in line {line} that is never closed. "
                    "The file may be cut off: correct that line, or save the file again."
                ) from None


def blocks(file: BinaryIO) -> Iterator[bytes]:
    """The rest of a file in pieces that end with a line."""
    while block := file.read(BLOCK):
        yield block + file.readline()


def unpack(path: Path) -> Text:
    try:
        content = gzip.decompress(path.read_bytes())
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise damaged(path, error) from error
    if kind := kind_of_content(content):
        raise MaihdaError(f"{path.name} holds {kind.name}, but only text can be read while gzipped. Unpack it first.")
    return Text(path.name, content)


def decode(text: Text, encoding: str | None, notes: list[str]) -> Text:
    """The text as UTF-8. A file that is UTF-8 already stays on the disk, to be streamed."""
    if not encoding and _is_utf8(text):
        return text
    content = text.whole()
    used = encoding or _guess_encoding(content)
    try:
        decoded = content.decode(used or "utf-8")
    except UnicodeError:
        if encoding:
            raise wrong_encoding(text.name, encoding) from None
        raise MaihdaError(
            f"{text.name} does not look like text in a common encoding. Save it again as CSV, or set `encoding`.",
            keyword="encoding",
        ) from None
    if used and not encoding and not used.startswith("utf"):
        notes.append(guess_note(text.name, used))
    return Text(text.name, decoded.encode())


def wrong_encoding(source: str, encoding: str) -> MaihdaError:
    message = f"{source} is not in {encoding}. Correct `encoding`, or leave it out."
    return MaihdaError(message, keyword="encoding", answers=[without("encoding")])


def guess_note(source: str, encoding: str) -> str:
    return f"{source} was read as {encoding} text. If letters look wrong, set `encoding`."


def _guess_encoding(content: bytes) -> str | None:
    """The detector is made for prose, so it is shown a table's words in other scripts and not its digits.

    A lone £ or é among them would pass for a letter of any alphabet. If there is nothing else, the text is Western.
    """
    import chardet

    if b"\0" not in content[:BLOCK]:  # UTF-16 and UTF-32 show in the zeros between their characters
        cells = dict.fromkeys(match[0] for match in islice(_BEYOND_ASCII.finditer(content), _CELLS_SHOWN))
        content = b" ".join(filter(_TWO_LETTERS.search, cells))
    guess = chardet.detect(content, include_encodings=_ENCODINGS, empty_input_encoding="cp1252", compat_names=False)
    return guess["encoding"]


def _is_utf8(text: Text) -> bool:
    with text.open() as file:
        if b"\0" in file.read(4):  # UTF-16 or UTF-32
            return False
        file.seek(0)
        try:
            for block in blocks(file):
                if not block.isascii():
                    block.decode()
        except UnicodeDecodeError:
            return False
    return True
