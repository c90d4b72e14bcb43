"""Who was dropped for missing data, and whether the loss fell evenly."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.special import rel_entr

from maihda.arrays import Floats, Ints
from maihda.data.sample import Loss, Sample
from maihda.model.design.cells import Cells

ALPHA = 0.05  # the most that chance alone can warn, for all the categories and strata together
PRACTICAL = 0.05  # the least difference in the share dropped that is worth a warning
_FEWEST_NAMED = 30  # a note gives no figure for a category with fewer people analysed
_SCHEMA = {
    "dimension": pl.String,
    "category": pl.String,
    "people": pl.Int64,
    "rows": pl.Int64,
    "dropped": pl.Int64,
}


def table(cells: Cells) -> pl.DataFrame:
    sample = cells.sample
    loss = sample.loss or _no_loss(sample, cells.headcounts)
    lines = []
    for factor, names, places in zip(sample.dimensions, loss.labels, loss.codes, strict=True):
        counts = [np.bincount(places, values, len(names) + 1) for values in (loss.people, loss.rows, loss.dropped)]
        lines += [(factor.name, name, *map(round, own)) for name, *own in zip((*names, None), *counts, strict=True)]
    found = pl.DataFrame(lines, _SCHEMA, orient="row").filter(pl.col("rows") > 0)
    return found.with_columns(share=pl.col("dropped") / pl.col("rows"))


def _no_loss(sample: Sample, people: Floats) -> Loss:
    rows = np.bincount(sample.stratum, sample.observations)
    labels, codes = zip(*((factor.labels, factor.codes) for factor in sample.dimensions), strict=True)
    return Loss(labels, codes, rows, np.zeros(len(rows)), people, np.zeros(len(rows)))


def notes(sample: Sample, min_cell: int) -> Iterator[str]:
    """Warn if some category or stratum lost more or fewer than the others, beyond chance and by enough to matter."""
    if (loss := sample.loss) is None:
        return
    known = [codes < len(labels) for labels, codes in zip(loss.labels, loss.codes, strict=True)]
    placed = np.all(known, axis=0)
    parts = [_Split(loss, mask, codes[mask]) for mask, codes in zip(known, loss.codes, strict=True)]
    strata = _Split(loss, placed, np.arange(placed.sum()))
    # Half of the error rate goes to the categories and half to the strata, of which there are many more.
    uneven = [part.uneven(ALPHA / 2 / sum(len(each.people) for each in parts)) for part in parts]
    names = [factor.name for factor, found in zip(sample.dimensions, uneven, strict=True) if found.any()]
    if not names and not strata.uneven(ALPHA / 2 / len(strata.people)).any():
        return
    examples = [
        (
            abs(part.share[code] - part.elsewhere[code]),
            f"{part.share[code]:.0%} where {factor.name!r} is {labels[code]!r}, against {part.elsewhere[code]:.0%} in "
            "its other categories",
        )
        for factor, labels, part, found in zip(sample.dimensions, loss.labels, parts, uneven, strict=True)
        for code in np.flatnonzero(found & part.can_be_named(max(min_cell, _FEWEST_NAMED)))
    ]
    detail = f", but {max(examples, key=lambda example: round(example[0], 9))[1]}" if examples else ""
    yield (
        f"Missing data fall unevenly on the strata{', by ' if names else ''}{' and '.join(map(repr, names))}: "
        f"{loss.dropped.sum() / loss.rows.sum():.1%} of rows were dropped in all{detail}. If those dropped differ "
        "from those kept, comparisons between strata are biased. Consider multiple imputation (`imputation`)."
    )


class _Split:
    """The loss in each of some groups, beside that in the others."""

    def __init__(self, loss: Loss, among: Ints, codes: Ints) -> None:
        self.people = np.bincount(codes, loss.people[among])
        self.dropped = np.bincount(codes, loss.people_dropped[among])
        self.share = self.dropped / self.people.clip(1e-9)
        self.elsewhere = (self.dropped.sum() - self.dropped) / (self.people.sum() - self.people).clip(1e-9)

    def uneven(self, alpha: float) -> Ints:
        """Each group against the rest, by the lesser of two upper bounds on the p-value of Fisher's exact test.

        Unlike a chi-squared test, it holds in tiny strata. People are the units, so a panel's dropout is counted once.
        """
        people, dropped, everyone = self.people, self.dropped, self.people.sum()
        lost = dropped.sum()
        p_values = np.minimum(
            tail_bound(dropped, people, lost / everyone), tail_bound(dropped, lost, people / everyone)
        )
        return np.asarray((p_values < alpha) & (np.abs(self.share - self.elsewhere) >= PRACTICAL))

    def can_be_named(self, fewest: int) -> Ints:
        kept = self.people - self.dropped
        return np.asarray((self.people >= fewest) & ((kept >= fewest) | (kept < 1e-9)))


def tail_bound(count: Floats, trials: Floats | float, chance: Floats | float) -> Floats:
    """Twice Hoeffding's bound on a binomial count's tail. It also holds for draws without replacement."""
    expected = trials * chance
    divergence = rel_entr(count, expected) + rel_entr(np.maximum(trials - count, 0), np.maximum(trials - expected, 0))
    return np.asarray(2 * np.exp(-divergence))
