"""Finished replicates in a file, so that an interrupted run can go on.

The file is JSON Lines: a header that identifies the design, then a line for each replicate. It is only ever appended
to, and holds data alone, so reading it runs no code.
"""

import base64
import hashlib
import io
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from maihda.errors import MaihdaError
from maihda.runner.attempts import Attempt, Failure

FORMAT = 1
_OPENING = b'{"maihda_checkpoint": '


def release() -> str:
    from importlib.metadata import version

    return version("maihda")


@contextmanager
def resumed(path: Path, identity: str) -> Iterator[tuple[dict[int, Any], Callable[[Attempt], None]]]:
    """The results so far by seed, and a function that adds one."""
    header = {
        "maihda_checkpoint": FORMAT,
        "release": release(),
        "design": hashlib.sha256(identity.encode()).hexdigest(),
    }
    try:
        file = Path(path).expanduser().open("a+b")
    except OSError as error:
        raise MaihdaError(f"Cannot write the checkpoint {path}: {error.strerror}. Choose another path.") from None

    def append(entry: object) -> None:
        try:
            file.write(json.dumps(entry, default=_encoded).encode() + b"\n")
            file.flush()
        except OSError as error:
            raise MaihdaError(f"Cannot write the checkpoint {path}: {error.strerror}. Mend that and rerun.") from None

    def record(finished: Attempt) -> None:
        seed, result = finished
        append({"seed": seed} | ({"failure": result.reason} if isinstance(result, Failure) else {"result": result}))

    with file:
        if file.tell():
            done = _read(file, header, path)
        else:
            done = {}
            append(header)
        yield done, record


def _read(file: BinaryIO, header: dict[str, object], path: Path) -> dict[int, Any]:
    file.seek(0)
    first = file.readline(1000).rstrip()
    if not first.startswith(_OPENING):
        raise MaihdaError(f"{path} exists and is not a checkpoint. Choose another name for `checkpoint`.")
    if first != json.dumps(header).encode():
        is_ours = first.startswith(json.dumps(header | {"design": ""}).encode()[:-2])
        cause = "a different design, seed or list of methods" if is_ours else "another version of maihda"
        raise MaihdaError(f"The checkpoint {path} is from {cause}. Choose another name, or delete it to start afresh.")
    done, line = {}, b""
    for line in file:
        try:
            entry = json.loads(line, object_hook=_decoded)
            done[entry["seed"]] = Failure(entry["seed"], entry["failure"]) if "failure" in entry else entry["result"]
        except (ValueError, KeyError, TypeError, EOFError):
            continue  # cut short by a kill: that replicate is run again
    if not line.endswith(b"\n"):
        file.write(b"\n")
    return done


def _encoded(array: object) -> dict[str, str]:
    buffer = io.BytesIO()
    np.save(buffer, np.asarray(array), allow_pickle=False)
    return {"npy": base64.b64encode(buffer.getvalue()).decode()}


def _decoded(entry: dict[str, Any]) -> Any:
    if list(entry) != ["npy"]:
        return entry
    return np.lib.format.read_array(io.BytesIO(base64.b64decode(entry["npy"])), allow_pickle=False)
