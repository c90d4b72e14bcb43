"""Clusters that are numbered afresh in each country, or classes in each school, but were not declared so.

Their layout can be exactly that of a crossed design, so the outcome decides. If "cluster 7" is one thing everywhere,
its people in different countries resemble each other. If it is not, only those in the same country do.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from maihda.arrays import Floats, Ints, number_groups
from maihda.data.questions.question import Question, as_flag
from maihda.data.sample import Factor, Grouping, Sample
from maihda.errors import Answer
from maihda.spec import Spec

_FILLED = 0.7  # an outer level has this share of the numbers up to its highest, if it numbers its own
_CERTAIN = 4.5  # standard errors of the resemblance within cells, so that about 1 question in 10,000 is false
_EVIDENT = 3.0  # and for the resemblance across them, which shows a crossed design
_HINT = 2.0  # or only hints at one
_SHARED = 1 / 3  # crossed cells share at least this much of their resemblance
_LEAST_CORRELATION = 0.02  # less is within the reach of households, whose members share their dimensions too
# Clusters are never numbered within sex or income, so of the dimensions only those with such names are tried.
_SAMPLE_NAMES = r"c(ou)?ntry|nation|land|pais|pays|region|state|province|site|survey|study|cohort|wave|year"
_MOST_LEVELS = 400  # the first few hundred numbers, in so many rows, are evidence enough
_MOST_ROWS = 50_000
_ROUNDS = 50  # of backfitting, which converges slowly where strata are segregated by cluster


class _Evidence(NamedTuple):
    inner: str
    outer: str
    levels: int  # of the inner grouping
    correlation: float  # of two people who share both
    is_certain: bool
    hints_at_crossing: bool


def check_numbering(sample: Sample, spec: Spec, paths: dict[str, list[str]], notes: list[str]) -> None:
    """`paths` has each context's column and then the PSU's, each after those that it is declared to be within."""
    if not paths or "crossed" in spec.confirm or not (found := list(_evidence(sample, paths))):
        return
    # Each of two may seem to be within the other. Failing other signs, clusters outnumber countries, and come last.
    certain = [each for each in found if each.is_certain]
    best = max(certain, key=lambda each: (not each.hints_at_crossing, each.levels)) if certain else found[-1]
    parts = dict.fromkeys([*paths.get(best.outer, [best.outer]), *paths[best.inner]])
    path = "/".join(name for name in parts if name != spec.design_strata or name == best.outer)
    if best.is_certain:
        raise _question(best.inner, best.outer, path, spec)
    notes.append(
        f"The same values of {best.inner!r} recur in each {best.outer!r}, and were analysed as the same "
        f"{best.levels} levels everywhere. If they are numbered within it, write them as {path!r}."
    )


def _evidence(sample: Sample, paths: dict[str, list[str]]) -> Iterator[_Evidence]:
    contexts = [replace(each, name=name) for name, each in zip(paths, sample.contexts, strict=False)]
    inners = list(contexts)
    if sample.survey and sample.survey.psu and len(paths) > len(contexts):
        inners.append(sample.survey.psu)
    predictors = [each for each in (*sample.covariates, *sample.slopes) if isinstance(each, Factor)]
    samples = [each for each in sample.dimensions if re.search(_SAMPLE_NAMES, each.name, re.IGNORECASE)]
    predictors += [replace(each, codes=each.codes[sample.stratum]) for each in samples]
    outers = [*contexts, *(Grouping(each.name, each.codes, len(each.labels)) for each in predictors)]
    for inner, outer in product(inners, outers):
        if outer.name in paths[inner.name] or inner.name in paths.get(outer.name, ()):
            continue
        rows = _some_rows(sample, inner)
        pair = [replace(each, codes=each.codes[rows]) for each in (inner, outer)]
        evidence = _judge(sample, rows, *pair, rounds=1)
        if evidence and evidence.is_certain:  # it takes longer to be sure that segregated strata are not the cause
            evidence = _judge(sample, rows, *pair, rounds=_ROUNDS)
        if evidence and (outer.name in paths or (evidence.is_certain and evidence.correlation > _LEAST_CORRELATION)):
            yield evidence


def _some_rows(sample: Sample, inner: Grouping) -> Ints:
    """Rows of different people, in the first levels."""
    is_wanted = inner.codes < _MOST_LEVELS
    if sample.copy:
        is_wanted &= sample.copy.codes == 0
    rows = np.flatnonzero(is_wanted)
    if sample.person:
        rows = rows[np.unique(sample.person.codes[rows], return_index=True)[1]]
    if len(rows) > _MOST_ROWS:  # at random, since every tenth row could be in step with the file's order
        rows = rows[np.random.default_rng(0).choice(len(rows), _MOST_ROWS, replace=False)]
    return rows


def _judge(sample: Sample, rows: Ints, inner: Grouping, outer: Grouping, *, rounds: int) -> _Evidence | None:
    """The evidence in some rows that `inner` is numbered within `outer`, or None if it is not."""
    cell, example = number_groups([(outer.codes, outer.levels), (inner.codes, inner.levels)])
    levels = inner.codes[example]
    if not _starts_afresh(levels, outer.codes[example]):
        return None
    people, values = sample.repeats[rows], sample.outcome.values[rows] / sample.outcome.size[rows]
    residuals = _residuals(values, people, [sample.stratum[rows], outer.codes], inner.codes, rounds)
    if not (spread := math.sqrt(np.average(residuals**2, weights=people))):
        return None
    residuals = residuals / spread
    within, within_error = _resemblance(residuals, np.ones(len(cell)), people, cell)
    totals, sizes = np.bincount(cell, residuals * people), np.bincount(cell, people)
    across, across_error = _resemblance(totals, sizes, np.ones(len(sizes)), levels)
    if across > _EVIDENT * across_error:
        return None
    is_less_across = across < min(_SHARED * within, within - _EVIDENT * across_error)
    is_certain = within > _CERTAIN * within_error and is_less_across
    return _Evidence(inner.name, outer.name, inner.levels, within, is_certain, across > _HINT * across_error)


def _residuals(values: Floats, people: Floats, removed: Sequence[Ints], kept: Ints, rounds: int) -> Floats:
    """The values less the effects of some groupings. Further rounds of backfitting tell them from those of `kept`."""

    def means(values: Floats, groups: Ints) -> Floats:
        return np.take(np.bincount(groups, values * people) / np.bincount(groups, people).clip(1), groups)

    own = np.zeros(len(values))
    for _ in range(rounds):
        for groups in removed:
            values = values - means(values - own, groups)
        own = means(values, kept)
    return values


def _starts_afresh(inner: Ints, outer: Ints) -> bool:
    """Whether the outer levels have much the same first few inner ones. The pairs are distinct and in order."""
    counts = np.bincount(outer)
    counts = counts[counts > 0]
    if len(counts) == len(inner) or np.bincount(inner).max() == 1:
        return False
    highest = inner[counts.cumsum() - 1]
    return bool(np.mean(counts >= _FILLED * (highest + 1)) >= _FILLED)


def _resemblance(totals: Floats, sizes: Floats, repeats: Floats, groups: Ints) -> tuple[float, float]:
    """The covariance of two people in different units of a group, and its standard error.

    A unit has the total of its people's residuals, their number, and how often it is repeated. The standard error comes
    from the products themselves, so it holds for rare events and for skewed amounts.
    """

    def over_pairs(values: Floats) -> float:
        return float((np.bincount(groups, values * repeats) ** 2).sum() - values**2 @ repeats)

    products, pairs, variance = over_pairs(totals), over_pairs(sizes), 2 * over_pairs(totals**2)
    if pairs <= 0 or variance <= 0:
        return 0.0, math.inf
    return products / pairs, math.sqrt(variance) / pairs


def _question(inner: str, outer: str, path: str, spec: Spec) -> Question:
    def rewritten(names: Sequence[str]) -> list[str]:
        return [path if name == inner or name.split("/")[-1].strip() == inner else name for name in names]

    nested: dict[str, list[str] | str] = {}
    if (context := rewritten(spec.context)) != list(spec.context):
        nested["context"] = [name for name in context if name != outer]
    elif not spec.psu or rewritten([spec.psu]) != [path]:  # it is the outer part of another context
        nested["context"] = [*spec.context, path]
    if spec.psu and rewritten([spec.psu]) == [path]:
        nested["psu"] = path
    keywords = ", ".join(f"{keyword}={value!r}" for keyword, value in nested.items())
    flags = " ".join(
        as_flag(keyword, [value] if isinstance(value, str) else value) for keyword, value in nested.items()
    )
    return Question(
        f"{inner!r} seems to be numbered afresh in each {outer!r}: its values recur in each, but people with the same "
        f"value resemble each other only if they also share {outer!r}.\n"
        f"If it is nested, write {keywords} or {flags}\n"
        "If a value means the same everywhere, say that they are crossed with confirm='crossed' or --confirm crossed",
        keyword=next(iter(nested)),
        column=inner,
        answers=[
            Answer(f"{inner!r} is numbered within {outer!r}", nested),
            Answer("They are crossed", {"confirm": [*spec.confirm, "crossed"]}),
        ],
    )
