"""The groupings beside the strata: schools, neighbourhoods and the like."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np

from maihda.arrays import Ints, number_groups
from maihda.data import codes
from maihda.data.columns import Measured, Rows
from maihda.data.identifiers import as_codes
from maihda.data.sample import Factor, Grouping
from maihda.errors import MaihdaError
from maihda.spec import Spec, nested_names

_OUR_LEVELS = ("stratum", "person", "residual")
_MOST_WITHIN = 100  # a column with more values than this is unlikely to start again in each level of another


def nesting(spec: Spec, found: Container[str]) -> dict[str, list[str]]:
    """Each context's column, with the columns that identify a level of it: itself, last, and those it is within."""
    within: dict[str, list[str]] = {}
    taken = (*spec.modelled, spec.weights, spec.imputation)
    for written in spec.context:
        path = (written,) if written in found else nested_names(written)
        for depth, name in enumerate(path):
            if name not in (*spec.context, spec.psu, spec.design_strata) and name in taken:
                raise MaihdaError(
                    f"Column {name!r} is part of the context {written!r} and is also used elsewhere. "
                    "A column has one role: name it once, or make one column that identifies the context."
                )
            within.setdefault(name, []).extend(path[:depth])
    for outer in within:  # a/b and b/c put c within a
        for name in within:
            if outer in within[name]:
                within[name] = list(dict.fromkeys(within[outer] + within[name]))
    if spec.design_strata and spec.psu in within:  # a PSU means the same as a context as it does in the design
        for name, around in within.items():
            if spec.psu in (name, *around) and spec.design_strata not in (name, *around):
                around.insert(0, spec.design_strata)
    return {name: [*outer, name] for name, outer in within.items()}


def make_grouping(columns: Sequence[Measured], rows: Rows) -> Grouping:
    """The levels of the last column within the others."""
    column = columns[-1]
    codes.note_numbers(column, *column.span(rows), rows.notes)
    level, example = number_groups(as_codes(column.values) for column in columns)
    return Grouping(column.name, level, len(example))


def make_contexts(
    paths: Mapping[str, Sequence[Measured]],
    stratum: Ints,
    dimensions: Sequence[Factor],
    person: Grouping | None,
    copies: int,
    rows: Rows,
) -> tuple[Grouping, ...]:
    people = (len(stratum) if rows.weights is None else rows.weights.sum()) / copies
    others = [Grouping("the strata", stratum, len(dimensions[0].codes))]
    if person:
        others.append(replace(person, name=f"the people in {person.name!r}"))
    contexts = []
    for name, columns in paths.items():
        context = make_grouping(columns, rows)
        _check_levels(context, people)
        alike = [dimension for dimension in dimensions if len(dimension.labels) == context.levels]
        for other in others + [Grouping(f"the dimension {d.name!r}", d.codes[stratum], context.levels) for d in alike]:
            if other.levels == context.levels and not departures(other.codes, context).any():
                raise MaihdaError(
                    f"The context {name!r} groups the rows exactly as {other.name}, so the two cannot be told apart. "
                    "Remove it from `context`."
                )
        others.append(replace(context, name=f"the context {name!r}"))
        contexts.append(context)
    for outer, inner in permutations(contexts, 2):
        if len(paths[inner.name]) == 1 and _looks_numbered_within(inner, outer):
            rows.notes.append(
                f"The same values of {inner.name!r} recur in each {outer.name!r}, and were analysed as the same "
                f"{inner.levels} levels everywhere. If they are numbered within it, write the context as "
                f"{outer.name + '/' + inner.name!r}."
            )
    return tuple([replace(context, name=_level_name(context.name, paths)) for context in contexts])


def departures(values: Ints, grouping: Grouping) -> Ints:
    """Which rows differ from one row of their level. None do if the values are constant within levels."""
    example = np.empty(grouping.levels, values.dtype)
    example[grouping.codes] = values
    differs: Ints = example.take(grouping.codes) != values
    return differs


def _check_levels(context: Grouping, people: float) -> None:
    if context.levels == 1:
        raise MaihdaError(
            f"The context {context.name!r} has one level in the analysed rows, so it has no variance. "
            "Remove it from `context`."
        )
    if context.levels == people:
        raise MaihdaError(
            f"The context {context.name!r} has one row for each of its {context.levels:,} levels, so its variance "
            "cannot be told from that between rows. Name a column whose values are shared, such as a school."
        )


def _looks_numbered_within(inner: Grouping, outer: Grouping) -> bool:
    """Whether most outer levels have the first few inner ones and no others: classes 1, 2, 3 in every school."""
    if inner.levels > _MOST_WITHIN:
        return False
    _, pairs = number_groups([(outer.codes, outer.levels), (inner.codes, inner.levels)])
    if len(pairs) == outer.levels or (len(pairs) == outer.levels * inner.levels and inner.levels > outer.levels):
        return False
    counts = np.bincount(outer.codes[pairs])
    highest = inner.codes[pairs[counts.cumsum() - 1]]
    return bool(np.mean(highest == counts - 1) >= 0.75)


def _level_name(name: str, taken: Container[str]) -> str:
    if name in _OUR_LEVELS:
        while name in taken:
            name += "_context"
    return name
