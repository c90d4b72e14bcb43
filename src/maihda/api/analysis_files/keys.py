"""The keys of an analysis file, and the forms that their values may take."""

from typing import Any

from maihda.errors import MaihdaError, unknown
from maihda.present.further_analyses import FURTHER, SAVE_OPTIONS
from maihda.spec.record import BY, OPTIONS
from maihda.spec.values import is_name

KEYS = OPTIONS | SAVE_OPTIONS | {BY.name: BY}
SHARED = (*KEYS, "data")
OF_FILE = ("format", "title", "out", "analysis")
OF_ANALYSIS = ("label", "out")

_MISPLACED = {
    **dict.fromkeys(OF_FILE, "It belongs at the top of the file, above the first [[analysis]]."),
    "label": "It belongs under [[analysis]]. To name the whole report, use `title`.",
    "with": "The flag --with is `include` here.",
}


def check_keys(table: dict[str, Any], own: tuple[str, ...]) -> None:
    for key, value in table.items():
        if key in _MISPLACED and key not in own:
            raise MaihdaError(f"`{key}` has no meaning here. {_MISPLACED[key]}", keyword=key)
        if key not in (*SHARED, *own):
            raise unknown("key", key, (*SHARED, *own), keyword=key)
        if key in ("data", "title", "label") and not _is_text(value):
            raise MaihdaError(f"`{key}` must be text in quotes, not {value!r}.", keyword=key)
        if key in ("out", "methods", "by") and not all(map(_is_text, listed(value))):
            raise MaihdaError(f"`{key}` must be a name in quotes, or a list of them, not {value!r}.", keyword=key)
        if key == "labels" and value != [] and not _is_labelling(value):
            raise MaihdaError(
                '`labels` must give each column its text, like labels = { sbp = "Blood pressure" }.', keyword=key
            )


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def options_in(settings: dict[str, Any]) -> dict[str, Any]:
    """The keywords of `save`. A table of further analyses holds `true` or the options for each."""
    options = {key: settings[key] for key in SAVE_OPTIONS if key in settings}
    if not isinstance(table := options.get("include"), dict):
        return options
    options["include"] = [name for name, own in table.items() if own is not False]
    for name, own in table.items():
        if not isinstance(own, bool | dict):
            raise MaihdaError(
                f"`include.{name}` must be true, false or a table of options, not {own!r}.", keyword="include"
            )
        if isinstance(own, bool):
            continue
        for key, value in own.items():
            if key not in (valid := FURTHER[name].options if name in FURTHER else ()):
                takes = f"only {', '.join(valid)}" if valid else "no options"
                raise MaihdaError(f"`include.{name}` has `{key}`, but takes {takes}.", keyword=key)
            if options.setdefault(key, value) != value:
                raise MaihdaError(
                    f"`{key}` has one value in `include.{name}` and another elsewhere. Choose one.", keyword=key
                )
        check_keys(own, ())
    return options


def _is_text(value: Any) -> bool:
    return is_name(value) and "\0" not in value


def _is_labelling(value: Any) -> bool:
    return isinstance(value, dict) and all(text == [] or _is_text(text) for text in value.values())
