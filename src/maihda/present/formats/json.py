"""Every table, unrounded, for other programs."""

import json
from pathlib import Path

from maihda.present.document import Document

FORMAT = 1


def files(document: Document, path: Path) -> dict[Path, bytes]:
    return {path: written(document).encode()}


def written(document: Document) -> str:
    about = {
        "format": FORMAT,
        "software": document.software,
        **document.settings,
        "notes": [note for note in (*document.warnings, document.small_cells, *document.notes) if note],
    }
    members = {key: json.dumps(value, ensure_ascii=False) for key, value in about.items()}
    # Polars writes 50,000 rows far faster than the json module, and writes null for NaN and infinity.
    members |= {name: table().write_json() for name, table in document.data.items()}
    if document.parts:
        members["analyses"] = f"[\n{','.join(map(written, document.parts))}]"
    return "{\n" + ",\n".join(f"{json.dumps(key)}: {value}" for key, value in members.items()) + "\n}\n"
