"""A file for each of the JSON's tables, unrounded and with nothing but a header above the rows."""

from pathlib import Path

import polars as pl
import polars.selectors as cs

from maihda.present.document import Document
from maihda.present.formats import outline

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+\-]?(\d+\.?\d*|\.\d+)$"


def files(document: Document, path: Path) -> dict[Path, bytes]:
    """results.csv stands for results-TABLE.csv, and is itself a copy of the main table."""
    contents: dict[Path, bytes] = {}
    for prefix, member in outline.members(document):
        notes = [member.title, member.description, *member.warnings, *outline.notes(member)]
        tables = {name: table() for name, table in member.data.items()} | {"notes": pl.DataFrame({"note": notes})}
        contents |= {outline.beside(path, prefix + name): _written(table) for name, table in tables.items()}
    main = document.main_data or next(iter(document.data), "notes")
    return {path: contents[outline.beside(path, main)], **contents}


def _written(table: pl.DataFrame) -> bytes:
    texts = (cs.string(include_categorical=True) | cs.enum()).cast(pl.String)
    body = table.with_columns(_as_text(texts), cs.float().fill_nan(None))
    header = pl.select(_as_text(pl.lit(pl.Series(table.columns)))).transpose()
    text = header.write_csv(include_header=False) + body.write_csv(include_header=False)
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")  # without the mark, Excel garbles accents


def _as_text(text: pl.Expr) -> pl.Expr:
    """An apostrophe before whatever a spreadsheet would calculate."""
    calculated = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    return pl.when(calculated).then(text.str.replace("^", "'")).otherwise(text)
