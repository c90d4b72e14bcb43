"""The analysis file that repeats a command."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import tomli_w

from maihda.api.analysis_files.entry import FORMAT, Entry
from maihda.errors import MaihdaError
from maihda.spec import OPTIONS

_PINNED = ("draws", "level", "seed", "min_cell")  # written even at their defaults, which a later version may change


def text(entry: Entry, out: Sequence[Path], path: Path) -> str:
    folder = path.parent.resolve()
    keywords = {name: OPTIONS[name].default for name in _PINNED} | {
        name: _from(folder, value) if isinstance(value, Path) else value for name, value in entry.keywords.items()
    }
    keywords = {name: keywords[name] for name in OPTIONS if name in keywords}  # in the manual's order
    settings = {"format": FORMAT, "data": _from(folder, entry.data), **keywords, **entry.options}
    rest = {"by": entry.by, "out": [_from(folder, each) for each in out]}
    return tomli_w.dumps(settings | {key: value for key, value in rest.items() if value})


def check_destination(path: Path, inputs: Iterable[object]) -> None:
    if path.is_dir() or not path.parent.is_dir():
        raise MaihdaError(f"Cannot write {path}: name a file in a folder that exists.")
    if path.exists() and any(isinstance(each, Path) and each.exists() and path.samefile(each) for each in inputs):
        raise MaihdaError(f"Cannot write {path}: the analysis reads that file. Choose another name.")


def _from(folder: Path, file: Path) -> str:
    """A file's path from the folder, so that both can be moved or shared. A link keeps its own name."""
    file = file.expanduser().parent.resolve() / file.name
    with suppress(ValueError):  # on another drive
        file = Path(os.path.relpath(file, folder))
    return file.as_posix()
