"""Writes files whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from maihda.errors import MaihdaError
from maihda.present import html, json, npz
from maihda.present.protection import Protected, protect
from maihda.present.report import requested
from maihda.present.result import Result
from maihda.spec import Spec

_Subject = TypeVar("_Subject")
_WRITERS: dict[str, Callable[[Protected], bytes]] = {
    ".html": lambda result: html.page(result).encode(),
    ".json": lambda result: json.text(result).encode(),
    ".npz": npz.archive,
}


def save(result: Result | Protected, *paths: str | os.PathLike[str], **options: Any) -> None:
    """Save in the format that each path's ending names. No file is replaced until all are complete."""
    check_destinations(paths, result.spec)
    shown = protect(result, options=requested(result.spec, **options))
    write(paths, shown, _WRITERS)


def write(
    paths: Sequence[str | os.PathLike[str]], subject: _Subject, writers: Mapping[str, Callable[[_Subject], bytes]]
) -> None:
    if not paths:
        raise MaihdaError('Name a file to save, such as "report.html".')
    contents = {path: writers[path.suffix.lower()](subject) for path in (Path(each).expanduser() for each in paths)}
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


def check_destinations(paths: Iterable[str | os.PathLike[str]], spec: Spec | None, **inputs: object) -> None:
    """Refuse what `save` could not write, or what would replace one of the `inputs`, before any work is spent on it.

    A simulation or a plan has no `spec`, and no draws to save.
    """
    for path in (Path(each).expanduser() for each in paths):
        try:
            problem = _problem(path, spec, inputs)
        except OSError as error:
            problem = f"{error.strerror}. Choose another name"
        if problem:
            raise MaihdaError(f"Cannot write {path}: {problem}.")


def _problem(path: Path, spec: Spec | None, inputs: dict[str, object]) -> str | None:
    folder = path.resolve().parent
    for role, source in inputs.items():
        if isinstance(source, Path) and path.exists() and source.exists() and path.samefile(source):
            return f"it is the {role} file. Choose another name"
    if path.is_dir():
        return f"it is a folder. Name a file, such as {path / 'report.html'}"
    endings = [ending for ending in _WRITERS if spec or ending != ".npz"]
    if path.suffix.lower() not in endings:
        return f"the name must end in {' or '.join(endings)}"
    if spec and path.suffix.lower() == ".npz" and (spec.intervals != "posterior" or not spec.draws):
        return "there are draws to save only with posterior intervals and `draws` above zero"
    if not folder.is_dir():
        return f"there is no folder {path.parent}. Create it or choose another"
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        return "you do not have permission. Choose another place"
    return None
