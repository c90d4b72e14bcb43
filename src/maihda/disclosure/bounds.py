"""Hidden strata that are given away because an outcome has a lowest or a highest value.

If the hidden strata have one case between them, the margins show its category in every dimension, and so its stratum.
"""

import numpy as np
from scipy import sparse

from maihda.arrays import Bools, Floats
from maihda.disclosure.equations import Equations, indicators

PLENTY = 10  # strata with a case; in a category that has this many, the margins do not say which they are
MOST_NODES = 200  # of the solver's search, which then gives up, to the safe side


def pinned(equations: Equations) -> Bools:
    """(strata,): the hidden strata to leave out, because the margins show that one of them has a case.

    To leave out cases alone would bias what is published. So those of its smallest category go, with and without
    cases, or all of them if that category has most of the cases.
    """
    sample, hidden = equations.sample, np.flatnonzero(equations.is_hidden)
    result = np.zeros(sample.n_strata, bool)
    if not len(hidden):
        return result
    cases, room = (totals[hidden] for totals in _distances(equations))
    margins = indicators(sample, equations.terms)[hidden].T.tocsr()
    with_cases, strata = margins @ (cases > 0), margins.sum(axis=1)
    is_doubtful = (cases > 0) & (margins.T @ ((with_cases < PLENTY) & (with_cases < strata)) > 0)
    people = margins @ equations.sizes[hidden]
    while is_doubtful.any():
        other = _other_table(margins, cases, room, is_doubtful)
        if not (has_moved := is_doubtful & ~np.isclose(other, cases)).any():  # then try one alone
            first = np.arange(len(hidden)) == is_doubtful.argmax()
            other = _other_table(margins, cases, room, first)
            if not (has_moved := is_doubtful & ~np.isclose(other, cases)).any():
                leaving = margins[[np.where(margins @ first > 0, people, np.inf).argmin()]].indices
                result[hidden if 2 * cases[leaving].sum() > cases.sum() else hidden[leaving]] = True
                break
        is_doubtful &= ~has_moved
    return result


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
