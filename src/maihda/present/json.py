"""Every table, unrounded, for other programs."""

import json
from dataclasses import asdict

from maihda.present.protection import protect
from maihda.present.report import describe
from maihda.present.result import Result

FORMAT = 1
_TABLES = ("sample", "sizes", "measures", "variances", "coefficients", "fits", "strata", "interactions")


def text(analysis: Result) -> str:
    result = protect(analysis)
    document = describe(result)
    about = {
        "format": FORMAT,
        "software": document.software,
        "overview": asdict(result.overview),
        "min_cell": result.min_cell,
        "notes": [note for note in (*document.warnings, document.small_cells, *document.notes) if note],
    }
    parts = {key: json.dumps(value, ensure_ascii=False) for key, value in about.items()}
    # Polars writes 50,000 rows far faster than the json module, and writes null for NaN and infinity.
    tables = {name: getattr(result, name) for name in _TABLES} | dict(document.data)
    parts |= {name: table().write_json() for name, table in tables.items()}
    return "{\n" + ",\n".join(f'"{key}": {value}' for key, value in parts.items()) + "\n}\n"
