"""A text file as UTF-8, and as records of cells."""

import csv
import gzip
import io
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from maihda.data.files.kinds import damaged, kind_of_content
from maihda.errors import MaihdaError

BLOCK = 2**18  # bytes checked at a time, few enough to stay in the processor's cache
# Left to itself, the detector takes a few Western accents for one of many rarer code pages.
_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "cp1251", "cp932", "gb18030", "cp949", "cp950"]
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
    if encoding:
        try:
            return Text(text.name, text.whole().decode(encoding).encode())
        except UnicodeError:
            raise MaihdaError(f"{text.name} is not in {encoding}. Correct `encoding`, or leave it out.") from None
    if _is_utf8(text):  # streamed as it is; the detector would take labels such as £0-£9 for Korean
        return text
    import charset_normalizer

    match = charset_normalizer.from_bytes(text.whole(), cp_isolation=_ENCODINGS).best()
    if match is None:
        raise MaihdaError(f"{text.name} does not look like text. Save it again as CSV, or set `encoding`.")
    if not match.encoding.startswith("utf"):
        notes.append(f"{text.name} was read as {match.encoding} text. If letters look wrong, set `encoding`.")
    return Text(text.name, str(match).encode())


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
