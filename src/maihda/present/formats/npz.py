"""Posterior draws, as a NumPy archive."""

import io
from pathlib import Path

import numpy as np

from maihda.errors import MaihdaError
from maihda.present.document import Document


def files(document: Document, path: Path) -> dict[Path, bytes]:
    if document.draws is None:
        raise MaihdaError("Only a single analysis has draws to save as .npz. Choose another format.")
    content = io.BytesIO()
    np.savez(content, **document.draws())
    return {path: content.getvalue()}
