"""Every table, unrounded, for other programs."""

import json
from collections.abc import Callable
from dataclasses import asdict, replace

import polars as pl

from maihda.present.document import Document
from maihda.present.protection import Protected, protect
from maihda.present.report import describe
from maihda.present.result import Result

FORMAT = 1
_TABLES = ("sample", "sizes", "measures", "variances", "coefficients", "fits", "strata", "interactions")


def text(analysis: Result | Protected) -> str:
    result = protect(analysis)
    document = describe(result)
    whole = replace(document, data=tables(result, document))
    return written(whole, overview=asdict(result.overview), min_cell=result.min_cell)


def tables(result: Protected, document: Document) -> dict[str, Callable[[], pl.DataFrame]]:
    return {name: getattr(result, name) for name in _TABLES} | dict(document.data)


def written(document: Document, **settings: object) -> str:
    about = {
        "format": FORMAT,
        "software": document.software,
        **settings,
        "notes": [note for note in (*document.warnings, document.small_cells, *document.notes) if note],
    }
    parts = {key: json.dumps(value, ensure_ascii=False) for key, value in about.items()}
    # Polars writes 50,000 rows far faster than the json module, and writes null for NaN and infinity.
    parts |= {name: table().write_json() for name, table in document.data.items()}
    return "{\n" + ",\n".join(f'"{key}": {value}' for key, value in parts.items()) + "\n}\n"
