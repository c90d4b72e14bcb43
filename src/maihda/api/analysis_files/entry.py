"""What an analysis file asks for, once its shared keys and crossings are spelt out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from maihda.errors import MaihdaError

FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One analysis."""

    data: Path
    keywords: dict[str, Any]  # of `fit`
    options: dict[str, Any]  # of `save`
    by: Any = None  # as `fit_groups` takes it
    label: str = ""
    place: str = ""  # where it was asked for, for messages
    out: tuple[Path, ...] = ()  # for its own report


@dataclass(frozen=True)
class AnalysisFile:
    path: Path
    title: str | None
    entries: tuple[Entry, ...]
    out: tuple[Path, ...]

    @property
    def inputs(self) -> dict[str, Path]:
        """The files that no output may replace, by role."""
        inputs = {"analysis": self.path}
        for entry in self.entries:
            for role, source in (("data", entry.data), ("priors", entry.keywords.get("priors"))):
                if isinstance(source, Path) and source not in inputs.values():
                    inputs[f"{entry.label!r} {role}" if role in inputs else role] = source
        return inputs


@contextmanager
def located(place: str) -> Iterator[None]:
    """Say where in the file a mistake is."""
    try:
        yield
    except MaihdaError as error:
        raise error.reworded(f"In {place}: {error}") from None
