"""Writes files whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from maihda.errors import MaihdaError
from maihda.present import html, json, npz
from maihda.present.protection import protect
from maihda.present.report import requested
from maihda.present.result import Result
from maihda.spec import Spec

_WRITERS: dict[str, Callable[[Result], bytes]] = {
    ".html": lambda result: html.page(result).encode(),
    ".json": lambda result: json.text(result).encode(),
    ".npz": npz.archive,
}


def save(result: Result, *paths: str | os.PathLike[str], **options: Any) -> None:
    """Save in the format that each path's ending names. No file is replaced until all are complete."""
    if not paths:
        raise MaihdaError('Name a file to save, such as "report.html".')
    check_destinations(paths, result.spec)
    shown = protect(result, options=requested(result.spec, **options))
    contents = {path: _WRITERS[path.suffix.lower()](shown) for path in (Path(each).expanduser() for each in paths)}
    drafts = {path: path.resolve().with_name(f".maihda-{secrets.token_hex(6)}.tmp") for path in contents}
    try:
        for path, draft in drafts.items():
            draft.touch(exist_ok=False)
            if path.exists():
                shutil.copymode(path, draft)
            draft.write_bytes(contents[path])
        for path, draft in drafts.items():
            draft.replace(path.resolve())
    except OSError as error:
        raise MaihdaError(
            f"Cannot write {path}: {error.strerror}. It is unchanged; mend that or choose another place."
        ) from error
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def check_destinations(paths: Iterable[str | os.PathLike[str]], spec: Spec, **inputs: object) -> None:
    """Refuse what `save` could not write, or what would replace one of the `inputs`, before any work is spent on it."""
    for path in (Path(each).expanduser() for each in paths):
        try:
            problem = _problem(path, spec, inputs)
        except OSError as error:
            problem = f"{error.strerror}. Choose another name"
        if problem:
            raise MaihdaError(f"Cannot write {path}: {problem}.")


def _problem(path: Path, spec: Spec, inputs: dict[str, object]) -> str | None:
    folder = path.resolve().parent
    for role, source in inputs.items():
        if isinstance(source, Path) and path.exists() and source.exists() and path.samefile(source):
            return f"it is the {role} file. Choose another name"
    if path.is_dir():
        return f"it is a folder. Name a file, such as {path / 'report.html'}"
    if path.suffix.lower() not in _WRITERS:
        return f"the name must end in {' or '.join(_WRITERS)}"
    if path.suffix.lower() == ".npz" and (spec.intervals != "posterior" or not spec.draws):
        return "there are draws to save only with posterior intervals and `draws` above zero"
    if not folder.is_dir():
        return f"there is no folder {path.parent}. Create it or choose another"
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        return "you do not have permission. Choose another place"
    return None
