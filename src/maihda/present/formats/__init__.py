"""The formats that a document can be saved in. A new one is a module here and an entry of FORMATS."""

from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path

from maihda.present.document import Document

# Each module has `files(document, path)`, and is imported on first use.
FORMATS = {
    ".html": "html",
    ".docx": "word",
    ".xlsx": "excel",
    ".json": "json",
    ".csv": "csv",
    ".tex": "latex",
    ".md": "markdown",
    ".png": "images",
    ".svg": "images",
    ".pdf": "images",
    ".tiff": "images",
    ".tif": "images",
    ".npz": "npz",
}


def files(document: Document, path: Path) -> Mapping[Path, bytes]:
    """The contents of each file that the path stands for."""
    module = import_module(f"{__name__}.{FORMATS[path.suffix.lower()]}")
    writer: Callable[[Document, Path], Mapping[Path, bytes]] = module.files
    return writer(document, path)
