"""Posterior draws, as a NumPy archive."""

import io
from pathlib import Path

import numpy as np

from maihda.errors import MaihdaError
from maihda.present.document import Document

_SLASH = "\N{DIVISION SLASH}"  # ArviZ refuses a name with a true slash, which it takes for a path


def files(document: Document, path: Path) -> dict[Path, bytes]:
    if document.draws is None:
        raise MaihdaError("Only a single analysis has draws to save as .npz. Choose another format.")
    content = io.BytesIO()
    np.savez(content, **{name.replace("/", _SLASH): draws for name, draws in document.draws().items()})
    return {path: content.getvalue()}
