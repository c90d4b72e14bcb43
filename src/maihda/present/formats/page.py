"""The report as one HTML page."""

from pathlib import Path

from maihda.present import html
from maihda.present.document import Document


def files(document: Document, path: Path) -> dict[Path, bytes]:
    return {path: html.written(document).encode()}
