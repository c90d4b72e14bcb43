"""From an analysis file to its analyses, each with all of its settings."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from maihda.api.analysis_files import keys
from maihda.api.analysis_files.entry import FORMAT, AnalysisFile, Entry, located
from maihda.errors import MaihdaError
from maihda.spec import OPTIONS, is_range
from maihda.spec.option_kinds import CODES
from maihda.spec.record import BY_COLUMN, is_about_columns, only_about, scope
from maihda.spec.schema import Option
from maihda.spec.toml import read_toml

Settings = dict[str, Any]


def read_file(path: Path) -> AnalysisFile:
    top = read_toml(path, "path")
    with located(path.name):
        _check_format(top.get("format", FORMAT))
        keys.check_keys(top, keys.OF_FILE)
        tables = top.get("analysis", [{}])
        if not (isinstance(tables, list) and tables and all(isinstance(table, dict) for table in tables)):
            raise MaihdaError("Begin each `analysis` with a line [[analysis]], in double brackets.")
    shared = {key: value for key, value in top.items() if key in keys.SHARED}
    entries: list[Entry] = []
    everything: list[Settings] = []
    for number, own in enumerate(tables, 1):
        place = path.name + (f", analysis {number}" if "analysis" in top else "")
        with located(place):
            keys.check_keys(own, keys.OF_ANALYSIS)
            crossed = list(_crossed(_overridden(shared, own)))
            if len(crossed) > 1 and own.get("out"):
                raise MaihdaError(f"Its {len(crossed)} analyses cannot share one `out`. Move that to the top.")
            _refuse_idle(own, [settings for _, settings in crossed])
            for name, settings in crossed:
                label = f"{own['label']}: {name}" if "label" in own and len(crossed) > 1 else own.get("label", name)
                at = f"{place} ({label})" if len(tables) * len(crossed) > 1 else place
                entries.append(_entry(_applicable(settings), path.parent, label, at))
                everything.append(settings)
    with located(path.name):
        _refuse_idle(shared, everything)
    title = top.get("title", tables[0].get("label") if len(entries) == 1 else None)
    return AnalysisFile(path, title, tuple(_distinguished(entries)), _paths(top.get("out", []), path.parent))


def _check_format(given: Any) -> None:
    if type(given) is not int or given < 1:
        raise MaihdaError(f"`format` must be the number {FORMAT}, not {given!r}.")
    if given > FORMAT:
        raise MaihdaError(
            f"`format` is {given}, but this version of maihda reads only up to {FORMAT}. Upgrade it with: "
            "pip install --upgrade maihda"
        )


def _overridden(shared: Settings, own: Settings) -> Settings:
    """TOML has no null, so an empty list stands for it."""
    settings = shared | own
    for key in BY_COLUMN:  # an analysis adds its columns to those that are shared
        if isinstance(shared.get(key), dict) and isinstance(own.get(key), dict):
            merged = shared[key] | own[key]
            if key == "missing":  # to unset a column's shared codes says that they are real, and leaves NA a gap
                merged |= {name: {"not": []} for name in shared[key] if own[key].get(name) == [] != shared[key][name]}
                settings[key] = merged
                continue
            settings[key] = {name: value for name, value in merged.items() if value != [] or name not in shared[key]}
    return {key: value for key, value in settings.items() if value != []}


def _crossed(settings: Settings) -> Iterator[tuple[str, Settings]]:
    """Each outcome with each set of strata, and a name for the pair."""
    for key, meaning in (("data", "data file"), ("outcome", "column to explain"), ("strata", "identity columns")):
        if not settings.get(key):
            raise MaihdaError(f"`{key}` is required: name the {meaning}.", keyword=key)

    def shown(column: object) -> str:
        return str(settings.get("labels", {}).get(str(column)) or column)

    strata = settings["strata"]
    if isinstance(strata, dict):
        sets = list(strata.items())
    else:
        several = isinstance(strata, list) and all(isinstance(each, list) for each in strata)
        sets = [(" × ".join(map(shown, keys.listed(each))), each) for each in (strata if several else [strata])]
    for outcome, (name, dimensions) in product(keys.listed(settings["outcome"]), sets):
        label = f"{shown(outcome)}, {name}" if isinstance(strata, dict) else f"{shown(outcome)} by {name}"
        yield label, settings | {"outcome": outcome, "strata": dimensions}


def _about_columns(settings: Settings) -> Iterator[tuple[Option, Any]]:
    """The settings that say something about single columns."""
    for key, option in OPTIONS.items():
        given: Any = settings.get(key)
        if is_about_columns(option, given) and not (option.kind is CODES and is_range(given, ())):
            yield option, given


def _applicable(settings: Settings) -> Settings:
    """The settings without what they say of columns that only other analyses use."""
    return settings | {
        option.name: only_about(option, given, scope(option, settings)) for option, given in _about_columns(settings)
    }


def _refuse_idle(table: Settings, analyses: list[Settings]) -> None:
    for option, given in _about_columns(table):
        columns = list(dict.fromkeys(name for settings in analyses for name in scope(option, settings)))
        for name in given:
            if name not in columns and not (isinstance(given, dict) and given[name] == []):
                listed = ", ".join(map(repr, columns))
                message = f"`{option.name}` names {name!r}, but can only apply to these columns: {listed}."
                raise MaihdaError(message, keyword=option.name, column=str(name))


def _entry(settings: Settings, folder: Path, label: str, place: str) -> Entry:
    keywords = {key: settings[key] for key in OPTIONS if key in settings}
    if isinstance(keywords.get("priors"), str):
        (keywords["priors"],) = _paths(keywords["priors"], folder)
    return Entry(
        data=_paths(settings["data"], folder)[0],
        keywords=keywords,
        options=keys.options_in(settings),
        by=settings.get("by"),
        label=label,
        place=place,
        out=_paths(settings.get("out", []), folder),
    )


def _paths(given: str | list[str], folder: Path) -> tuple[Path, ...]:
    return tuple(folder / Path(name).expanduser() for name in keys.listed(given))


def _distinguished(entries: list[Entry]) -> Iterator[Entry]:
    """Analyses that would share a name also get their place in the report."""
    counts = Counter(entry.label for entry in entries)
    for number, entry in enumerate(entries, 1):
        label = entry.label
        while counts[entry.label] > 1 and label in counts:
            label += f" ({number})"
        yield replace(entry, label=label)
