"""The groupings beside the strata: schools, neighbourhoods and the like."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from maihda.arrays import Bools, Ints, number_groups
from maihda.data.cleaning.columns import Measured, Rows
from maihda.data.cleaning.identifiers import as_codes
from maihda.data.sample import Grouping, Sample
from maihda.errors import MaihdaError
from maihda.spec import Spec, nested_names

_OUR_LEVELS = ("stratum", "person", "residual")


@dataclass(frozen=True)
class Nesting:
    """The columns that identify a level of each grouping: its own, last, and those that it is within."""

    contexts: dict[str, list[str]]
    psu: list[str]

    @property
    def paths(self) -> dict[str, list[str]]:
        """Each context's columns, and then the PSU's if it is not one of them."""
        return self.contexts | {self.psu[-1]: self.psu} if self.psu else self.contexts

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for path in self.paths.values() for name in path))


def nesting(spec: Spec, found: Container[str]) -> Nesting:
    """A dimension or covariate may be the outer part of a name such as country/cluster, but is then no context."""
    within: dict[str, list[str]] = {}
    contexts, psu = [], None
    predictors = (*spec.strata, *spec.covariates, *spec.slopes)
    taken = (*spec.modelled, spec.weights, spec.imputation)
    for written in spec.nestable:
        # A group of `fit_groups` lacks the columns of `by`, which are constant in it.
        path = [written] if written in found else [name for name in nested_names(written) if name in found]
        for depth, name in enumerate(path):
            is_outer_predictor = name in predictors and name != path[-1]
            if name in taken and not is_outer_predictor and name not in (*spec.nestable, spec.design_strata):
                raise MaihdaError(
                    f"Column {name!r} is part of {written!r} and is also used elsewhere. "
                    "A column has one role: name it once, or make one column that identifies the grouping.",
                    column=name,
                )
            within.setdefault(name, []).extend(path[:depth])
            if written in spec.context and not is_outer_predictor:
                contexts.append(name)
        if path and written == spec.psu:
            psu = path[-1]
    for outer in within:  # a/b and b/c put c within a
        for name in within:
            if outer in within[name]:
                within[name] = within[outer] + within[name]
    if spec.design_strata and psu:  # a PSU means the same as a context as it does in the design
        for name, around in within.items():
            if psu in (name, *around) and spec.design_strata not in (name, *around):
                around.insert(0, spec.design_strata)
    paths = {name: [*dict.fromkeys(outer), name] for name, outer in within.items()}
    return Nesting({name: paths[name] for name in contexts}, paths[psu] if psu else [])


def make_grouping(columns: Sequence[Measured], rows: Rows) -> Grouping:
    """The levels of the last column within the others."""
    for each in columns:
        each.span(rows)
    level, example = number_groups(as_codes(column.values) for column in columns)
    return Grouping(columns[-1].name, level, len(example))


def make_contexts(
    paths: Mapping[str, Sequence[Measured]],
    sample: Sample,
    person: Grouping | None,
    copies: int,
    rows: Rows,
) -> tuple[Grouping, ...]:
    stratum, dimensions = sample.stratum, sample.dimensions
    observations = (len(stratum) if rows.weights is None else rows.weights.sum()) / copies
    others = [Grouping("the strata", stratum, sample.n_strata)]
    if person:
        others.append(replace(person, name=f"the people in {person.name!r}"))
    contexts = []
    for name, columns in paths.items():
        context = make_grouping(columns, rows)
        _check_levels(context, observations)
        alike = [dimension for dimension in dimensions if len(dimension.labels) == context.levels]
        for other in others + [Grouping(f"the dimension {d.name!r}", d.codes[stratum], context.levels) for d in alike]:
            if other.levels == context.levels and not departures(other.codes, context).any():
                raise MaihdaError(
                    f"The context {name!r} groups the rows exactly as {other.name}, so the two cannot be told apart. "
                    "Remove it from `context`.",
                    keyword="context",
                    column=name,
                )
        others.append(replace(context, name=f"the context {name!r}"))
        contexts.append(context)
    return tuple([replace(context, name=_level_name(context.name, paths)) for context in contexts])


def departures(values: Ints, grouping: Grouping) -> Bools:
    """Which rows differ from one row of their level. None do if the values are constant within levels."""
    example = np.empty(grouping.levels, values.dtype)
    example[grouping.codes] = values
    return np.asarray(example.take(grouping.codes) != values)


def _check_levels(context: Grouping, observations: float) -> None:
    if context.levels == 1:
        raise MaihdaError(
            f"The context {context.name!r} has one level in the analysed rows, so it has no variance. "
            "Remove it from `context`.",
            keyword="context",
            column=context.name,
        )
    if context.levels == observations:
        raise MaihdaError(
            f"The context {context.name!r} has one row for each of its {context.levels:,} levels, so its variance "
            "cannot be told from that between rows. Name a column whose values are shared, such as a school.",
            keyword="context",
            column=context.name,
        )


def _level_name(name: str, taken: Container[str]) -> str:
    if name in _OUR_LEVELS:
        while name in taken:
            name += "_context"
    return name
