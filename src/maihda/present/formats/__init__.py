"""The formats that a document can be saved in. A new one is a module here and an entry of FORMATS."""

from collections.abc import Callable, Mapping
from pathlib import Path

from maihda.present import html
from maihda.present.document import Document
from maihda.present.formats import json, npz

Writer = Callable[[Document, Path], Mapping[Path, bytes]]  # the contents of each file that a path stands for


def _one_file(written: Callable[[Document], str | bytes]) -> Writer:
    def files(document: Document, path: Path) -> dict[Path, bytes]:
        content = written(document)
        return {path: content.encode() if isinstance(content, str) else content}

    return files


FORMATS: dict[str, Writer] = {
    ".html": _one_file(html.written),
    ".json": _one_file(json.written),
    ".npz": _one_file(npz.written),
}
