"""Finished replicates in a file, so that an interrupted run can go on.

The file is JSON Lines: a header that identifies the run, then a line for each replicate. It is only ever appended to,
and holds data alone, so reading it runs no code. In format 1 the header has a digest of the run. In format 2 it has
the run's settings and the edition of the statistical methods.
"""

import base64
import io
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from maihda.errors import MaihdaError
from maihda.runner.attempts import Attempt, Failure

FORMAT = 2
_OPENING = b'{"maihda_checkpoint": '


def release() -> str:
    from importlib.metadata import version

    return version("maihda")


@dataclass(frozen=True)
class Checkpoint:
    """A file of replicates, and everything but a replicate's own seed that its result depends on."""

    path: Path
    settings: Mapping[str, str] = field(default_factory=dict)
    defaults: Mapping[str, str] = field(default_factory=dict)  # of settings that an earlier version may have lacked
    edition: int = 1  # of the statistical methods
    digest: Callable[[], str] = str  # by which format 1 knew the run

    @contextmanager
    def resumed(self, seeds: Sequence[int]) -> Iterator[tuple[dict[int, Any], Callable[[Attempt], None]]]:
        """The results so far by seed, and a function that adds one."""
        try:
            file = self.path.expanduser().open("a+b")
        except OSError as error:
            raise self._unwritable(error, "Choose another path") from None

        def append(entry: object) -> None:
            try:
                file.write(json.dumps(entry, default=_encoded).encode() + b"\n")
                file.flush()
            except OSError as error:
                raise self._unwritable(error, "Mend that and rerun") from None

        def record(finished: Attempt) -> None:
            seed, result = finished
            append({"seed": seed} | ({"failure": result.reason} if isinstance(result, Failure) else {"result": result}))

        with file:
            if not file.tell():
                versions = {"maihda_checkpoint": FORMAT, "release": release(), "edition": self.edition}
                append(versions | {"settings": self.settings})
            yield self._read(file, seeds), record

    def made_by(self) -> str | None:
        """The version that made the file's replicates, in words, if its statistical methods are not this one's."""
        with self.path.expanduser().open("rb") as file:
            header = self._header(file)
        edition = header.get("edition", 1)
        if edition == self.edition:
            return None
        return f"{'an earlier' if edition < self.edition else 'a later'} version of maihda ({header['release']})"

    def _read(self, file: BinaryIO, seeds: Sequence[int]) -> dict[int, Any]:
        header = self._header(file)
        done, line = {}, b"\n"
        for line in file:
            with suppress(ValueError, KeyError, TypeError, EOFError):  # cut short by a kill: it is run again
                entry = json.loads(line, object_hook=_decoded)
                seed = entry["seed"]
                done[seed] = Failure(seed, entry["failure"]) if "failure" in entry else entry["result"]
        finished = next((count for count, seed in enumerate(seeds) if seed not in done), len(seeds))
        if finished < len(seeds) and header.get("edition", 1) != self.edition:
            raise MaihdaError(
                f"The checkpoint {self.path} is from maihda {header['release']}, whose statistical methods differ, so "
                f"no replicates can be added. Ask for the {finished:,} that it has finished, or choose another name.",
                keyword="checkpoint",
            )
        if not line.endswith(b"\n"):
            file.write(b"\n")
        return done

    def _header(self, file: BinaryIO) -> dict[str, Any]:
        """The file's first line, if it is of this run."""
        file.seek(0)
        header: dict[str, Any] = {}
        if file.read(len(_OPENING)) == _OPENING:  # any other file may have no line's end for gigabytes
            with suppress(ValueError):
                header = json.loads(_OPENING + file.readline())
        if not header:
            message = f"{self.path} exists and is not a checkpoint. Choose another name for `checkpoint`."
            raise MaihdaError(message, keyword="checkpoint")
        if header["maihda_checkpoint"] not in (1, FORMAT):
            raise self._foreign("another version of maihda")
        if header["maihda_checkpoint"] == 1:
            is_same = header.get("design") == self.digest()
        else:
            is_same = {**self.defaults, **header.get("settings", {})} == self.settings
        if not is_same:
            raise self._foreign("a different design, seed or list of methods")
        return header

    def _foreign(self, origin: str) -> MaihdaError:
        message = f"The checkpoint {self.path} is from {origin}. Choose another name, or delete it to start afresh."
        return MaihdaError(message, keyword="checkpoint")

    def _unwritable(self, error: OSError, remedy: str) -> MaihdaError:
        message = f"Cannot write the checkpoint {self.path}: {error.strerror}. {remedy}."
        return MaihdaError(message, keyword="checkpoint")


def _encoded(array: object) -> dict[str, str]:
    buffer = io.BytesIO()
    np.save(buffer, np.asarray(array), allow_pickle=False)
    return {"npy": base64.b64encode(buffer.getvalue()).decode()}


def _decoded(entry: dict[str, Any]) -> Any:
    if list(entry) != ["npy"]:
        return entry
    return np.lib.format.read_array(io.BytesIO(base64.b64decode(entry["npy"])), allow_pickle=False)
