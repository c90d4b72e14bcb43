"""The analyses' columns, read before any is fitted and from each file once."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from maihda.api.analysis_files import keys
from maihda.api.analysis_files.entry import Entry, located
from maihda.data.files.raw_table import RawTable, Request
from maihda.data.files.read import read
from maihda.data.questions.unmatched_missing import can_match
from maihda.errors import MaihdaError
from maihda.spec.record import WITH_ROLES
from maihda.spec.schema import names_in


def load(entries: Sequence[Entry], requests: Mapping[str, Request]) -> dict[str, RawTable]:
    """Each analysis's table, by its label."""
    together: dict[object, list[Entry]] = {}
    for entry in entries:
        together.setdefault((entry.data, replace(requests[entry.label], names=(), nested=())), []).append(entry)
    tables = {}
    for sharing in together.values():
        own = [requests[entry.label] for entry in sharing]
        names = tuple(dict.fromkeys(chain.from_iterable(each.names for each in own)))
        whole = replace(own[0], names=names, nested=tuple(chain.from_iterable(each.nested for each in own)))
        table = None
        with suppress(MaihdaError):  # reading for each alone finds the one at fault, or the sheet of each
            table = read(sharing[0].data, whole) if len(sharing) > 1 else None
        for entry, request in zip(sharing, own, strict=True):
            tables[entry.label] = _read(entry, table, request)
    for entry in entries:
        _drop_others_codes(entry, entries, tables)
    return tables


def _drop_others_codes(entry: Entry, entries: Sequence[Entry], tables: Mapping[str, RawTable]) -> None:
    """Text in a shared `missing` list is no mistake if it matches in any of the file's analyses."""
    codes = entry.keywords.get("missing")
    if not isinstance(codes, list | str):
        return
    everywhere = [raw for other in entries for raw in tables[other.label].columns.values()]
    own = tables[entry.label].columns.values()
    entry.keywords["missing"] = [
        code for code in keys.listed(codes) if can_match(code, own) or not can_match(code, everywhere)
    ]


def _read(entry: Entry, table: RawTable | None, request: Request) -> RawTable:
    try:
        return read(table or entry.data, request)
    except MaihdaError as error:
        settings = entry.keywords | {"by": entry.by}
        naming = (option.name for option in WITH_ROLES if error.column in names_in(option, settings))
        error.keyword = error.keyword or next(naming, "data")
        with located(f"{entry.place}, key `{error.keyword}`"):
            raise
