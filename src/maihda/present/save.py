"""Saves any document in any format, and never over what it was made from."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from maihda.disclosure.protected import Protected, protect
from maihda.disclosure.release import Releasable
from maihda.errors import MaihdaError
from maihda.present.document import Document
from maihda.present.formats import FORMATS, files
from maihda.present.formats.replacing import replace_all
from maihda.present.reports.analysis_report import describe
from maihda.present.reports.further import requested
from maihda.runner import stage
from maihda.spec import Spec

Destination = str | os.PathLike[str]


def save(result: Releasable | Protected, *paths: Destination, **options: Any) -> list[Path]:
    check_destinations(paths, result.spec)
    return save_document(describe(protect(result, options=requested(result.spec, **options))), *paths)


def save_document(document: Document, *paths: Destination) -> list[Path]:
    """Save in the format that each path's ending names, and return the files written, side files included."""
    if not paths:
        raise MaihdaError('Name a file to save, such as "report.html".')
    named = [Path(each).expanduser() for each in paths]
    inputs = [source for each in (document, *document.parts) for source in each.inputs.items()]
    _check(named, inputs)
    contents: dict[Path, bytes] = {}
    for path in named:
        with stage(f"Writing {path.name}"):
            contents |= files(document, path)
    _check(contents, inputs)
    replace_all(contents)
    return list(contents)


def check_destinations(paths: Iterable[Destination], spec: Spec | None, **inputs: object) -> None:
    """Refuse what could not be saved, or what would replace one of the `inputs`, before any work is spent on it.

    Only a single analysis has a `spec`, and draws to save.
    """
    named = [Path(each).expanduser() for each in paths]
    _check(named, [(role, source) for role, source in inputs.items() if isinstance(source, Path)])
    for path in named:
        if path.suffix.lower() == ".npz" and not (spec and spec.intervals == "posterior" and spec.draws):
            raise MaihdaError(
                f"Cannot write {path}: there are draws to save only with posterior intervals and `draws` above zero, "
                "and only of a single analysis."
            )


def _check(paths: Iterable[Path], inputs: list[tuple[str, Path]]) -> None:
    for path in paths:
        try:
            problem = _problem(path, inputs)
        except OSError as error:
            problem = f"{error.strerror}. Choose another name"
        if problem:
            raise MaihdaError(f"Cannot write {path}: {problem}.")


def _problem(path: Path, inputs: list[tuple[str, Path]]) -> str | None:
    folder = path.resolve().parent
    for role, source in inputs:
        if path.exists() and source.exists() and path.samefile(source):
            return f"it is the {role} file. Choose another name"
    if path.is_dir():
        return f"it is a folder. Name a file, such as {path / 'report.html'}"
    if path.suffix.lower() not in FORMATS:
        return f"the name must end in one of {', '.join(FORMATS)}"
    if not folder.is_dir():
        return f"there is no folder {path.parent}. Create it or choose another"
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        return "you do not have permission. Choose another place"
    return None
