"""The grammar of sentences that are put together from parts."""

from collections.abc import Iterable, Sequence


def sentences(*parts: str) -> str:
    return " ".join(part for part in parts if part)


def listed(items: Iterable[str]) -> str:
    *most, last = list(items) or [""]
    return f"{', '.join(most)} and {last}" if most else last


def counted(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def span(ordered: Sequence[str]) -> str:
    """The range from the first to the last, or the only one."""
    return f"from {ordered[0]} to {ordered[-1]}" if len(ordered) > 1 else "".join(ordered)
