"""Hidden strata that are given away because an outcome has a lowest or a highest value.

If the hidden strata have one case between them, the margins show its category in every dimension, and so its stratum.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from maihda.analysis.comparison.inputs import values_of
from maihda.arrays import Bools, Floats, Ints
from maihda.data.sample import Sample
from maihda.disclosure.equations import Equations, indicators
from maihda.disclosure.ledger import NOWHERE
from maihda.model.design.cells import unfolded

PLENTY = 10  # strata with a case; in a category that has this many, the margins do not say which they are
MINORITY_SHARE = 0.1
MOST_NODES = 200  # of the solver's search, which then gives up, to the safe side


def pinned(equations: Equations) -> int | None:
    """A hidden stratum of which the margins show that it has a case, if there is one."""
    hidden = np.flatnonzero(equations.is_hidden)
    if not len(hidden):
        return None
    cases, room = (totals[hidden] for totals in _distances(equations))
    margins = indicators(equations.sample, equations.terms)[hidden].T.tocsr()
    with_cases, strata = margins @ (cases > 0), margins.sum(axis=1)
    is_doubtful = (cases > 0) & (margins.T @ ((with_cases < PLENTY) & (with_cases < strata)) > 0)
    while is_doubtful.any():
        first = np.arange(len(hidden)) == is_doubtful.argmax()
        for fewest_in in (is_doubtful, first):  # one table usually clears many strata at once
            if (has_moved := is_doubtful & ~np.isclose(_other_table(margins, cases, room, fewest_in), cases)).any():
                break
        else:
            return int(hidden[first][0])
        is_doubtful &= ~has_moved
    return None


def unpinned(equations: Equations, stratum: int) -> Equations:
    """Put a pinned stratum's case out of reach. To leave out cases alone would bias what is published.

    A minority with many in small strata must survive, so those people are dealt afresh among them. Otherwise the
    hidden strata of the stratum's smallest category are left out, or all of them if that one has most of the cases.
    """
    sample, is_hidden, cases = equations.sample, equations.is_hidden, _distances(equations)[0]
    categories = [factor.codes == factor.codes[stratum] for factor in sample.dimensions]
    minorities = [members for members in categories if _is_scattered_minority(equations, members)]
    if minorities and not (sample.person or sample.copy):
        smallest = min(minorities, key=lambda members: equations.sizes @ members)
        return replace(equations, deck=np.where(smallest & is_hidden, equations.deck.max() + 1, equations.deck))
    leaving = is_hidden & min(categories, key=lambda members: equations.sizes @ (members & is_hidden))
    if 2 * cases[leaving].sum() > cases[is_hidden].sum():
        leaving = is_hidden
    return equations.without(equations.rows_of(leaving))


def _is_scattered_minority(equations: Equations, strata: Bools) -> bool:
    """Shuffling weakens the other dimensions' effects, so a category that could survive without it must be small."""
    people, in_large = equations.sizes @ strata, equations.sizes @ (strata & equations.is_large)
    return bool(in_large == 0 or (in_large < 0.75 * people and people <= MINORITY_SHARE * equations.sizes.sum()))


def shuffled(sample: Sample, deck: Ints) -> Sample:
    """Deal the people of each deck's strata among those strata, in a way that owes nothing to where they were."""
    sample, strata = unfolded(sample), deck != NOWHERE
    rows = np.repeat(
        np.arange(len(sample.stratum)), np.where(strata[sample.stratum], sample.repeats, 1).astype(np.intp)
    )
    sample = sample.take(rows)
    moving, outcome, stratum = strata[sample.stratum], sample.outcome, sample.stratum.copy()
    keys = [outcome.values, outcome.size, *map(values_of, (*sample.covariates, *sample.slopes))]
    if sample.survey and sample.survey.weights is not None:
        keys.append(sample.survey.weights)
    for number in range(deck.max() + 1):
        rows = np.flatnonzero(deck[sample.stratum] == number)
        order = rows[np.lexsort([key[rows] for key in keys])]
        stratum[order] = np.random.default_rng(0).permutation(np.sort(stratum[rows]))
    return replace(sample, stratum=stratum, frequency=np.where(moving, 1.0, sample.repeats))


def _distances(equations: Equations) -> tuple[Floats, Floats]:
    """Each stratum's distance from having everybody at the nearer end of the outcome's range, and from the other."""
    sample, outcome = equations.sample, equations.sample.outcome
    repeats = sample.repeats * (equations.people > 0)
    lowest, highest = (outcome.values.min(), outcome.values.max()) if outcome.trials is None else (0, outcome.trials)
    above, below = (
        np.bincount(sample.stratum, repeats * gap) for gap in (outcome.values - lowest, highest - outcome.values)
    )
    hidden = equations.is_hidden
    return (above, below) if above[hidden].sum() <= below[hidden].sum() else (below, above)


def _other_table(margins: sparse.csr_array, cases: Floats, room: Floats, fewest_in: Bools) -> Floats:
    """The cases in each stratum of a table with the same margins, and as few as possible in some strata."""
    from scipy import optimize

    totals = margins @ cases
    found = optimize.milp(
        fewest_in.astype(float),
        constraints=optimize.LinearConstraint(margins, totals, totals),
        integrality=int((cases % 1 == 0).all()),
        bounds=optimize.Bounds(0, cases + room),
        options={"node_limit": MOST_NODES},
    )
    return cases if found.x is None else np.asarray(found.x)
