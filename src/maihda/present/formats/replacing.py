"""Writes a set of files whole or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Mapping
from pathlib import Path

from maihda.errors import MaihdaError

_REMEDIES = {
    errno.ENOSPC: "Free some space or choose another disk.",
    errno.EDQUOT: "Free some space or choose another disk.",
    errno.EACCES: "If it is open in Word, Excel or another program, close it. Otherwise choose another place.",
}


def replace_all(contents: Mapping[Path, bytes]) -> None:
    """No file is replaced until all are complete on the disk and all the old ones can be opened for writing."""
    drafts: dict[Path, Path] = {}
    replaced = 0
    try:
        for path, content in contents.items():
            draft = path.resolve().with_name(f".maihda-{secrets.token_hex(6)}.tmp")
            with draft.open("xb") as file:
                drafts[path] = draft
                if path.exists():
                    path.open("r+b").close()  # Windows refuses this while Word or Excel has the file
                    shutil.copymode(path, draft)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())  # a network drive may not admit until now that it is full
        for path, draft in drafts.items():
            draft.replace(path.resolve())
            replaced += 1
    except OSError as error:
        state = (
            f"It is unchanged, but {replaced} of the other files are new." if replaced else "Every file is unchanged."
        )
        remedy = _REMEDIES.get(error.errno or 0, "Mend that or choose another place.")
        raise MaihdaError(f"Cannot write {path}: {error.strerror}. {state} {remedy}") from error
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
