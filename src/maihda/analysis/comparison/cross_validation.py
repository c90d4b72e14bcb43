"""Which method predicts held-out people best."""

from dataclasses import replace
from numbers import Integral

import numpy as np
import polars as pl

from maihda.analysis.comparison.method_tables import Methods
from maihda.analysis.comparison.methods import Comparison, People
from maihda.analysis.strata.new_rows import targets_for
from maihda.arrays import Bools, Floats, Ints
from maihda.data.sample import Factor, Numeric
from maihda.errors import MaihdaError
from maihda.model.pair import fit_pair
from maihda.model.subset import renumbered
from maihda.runner import progress

MAX_FOLDS = 100


def cross_validate(comparison: Comparison, methods: Methods, folds: int) -> pl.DataFrame:
    """People are dealt to the folds at random. The small strata are those of at most the median size."""
    if not comparison.is_plain:
        raise MaihdaError("Cross-validation is for binary and continuous outcomes measured once for each person.")
    if not isinstance(folds, Integral) or not 2 <= folds <= MAX_FOLDS:
        raise MaihdaError(f"`folds` must be a whole number from 2 to {MAX_FOLDS}, not {folds!r}.")
    chosen, cells = comparison.chosen(methods), comparison.pair.cells
    rows, y, counts = comparison.inputs.individuals()
    dealt = comparison.pair.null.rng("folds").multinomial(counts.astype(np.int64), np.full(folds, 1 / folds)).T
    is_small = (cells.sizes <= np.median(cells.sizes))[cells.sample.stratum]
    statuses, parts = dict[str, str](), []
    for held in progress(dealt, "Cross-validating", folds):
        training, people, is_known = _split(comparison, rows, y, counts - held, held > 0)
        test = np.flatnonzero(held)[is_known]
        errors = np.full((len(chosen), len(test)), np.nan)
        for index, method in enumerate(chosen):
            fitted = training.fitted(method) if method not in statuses else None
            if fitted and fitted.predict:
                errors[index] = (fitted.predict(people) - y[test]) ** 2 if len(test) else 0
            elif fitted:
                statuses[method] = f"In one fold: {fitted.status}"
        parts.append(np.vstack([held[test], is_small[rows[test]], errors]))
    weights, small, *by_method = np.concatenate(parts, axis=1)
    usable = [index for index, method in enumerate(chosen) if method not in statuses]
    weights = weights * np.isfinite(np.array(by_method)[usable]).all(axis=0)  # everyone counts for all methods or none
    subsets = {"all": weights, "small strata": weights * small}
    return pl.concat(
        _table(chosen, statuses, np.nan_to_num(by_method), name, each)
        for name, each in subsets.items()
        if each.sum() > 1
    )


def _table(methods: list[str], statuses: dict[str, str], errors: Floats, subset: str, weights: Floats) -> pl.DataFrame:
    def mean_and_error(values: Floats) -> tuple[Floats, Floats]:
        mean = values @ weights / weights.sum()
        return mean, np.sqrt((values - mean[:, None]) ** 2 @ weights / (weights.sum() * (weights.sum() - 1)))

    errors = np.where([[method in statuses] for method in methods], np.nan, errors)
    best = int(np.nan_to_num(errors @ weights, nan=np.inf).argmin())
    numbers = (*mean_and_error(errors), *mean_and_error(errors - errors[best]))
    return pl.DataFrame(
        {"method": methods, "subset": subset, "n": int(weights.sum())}
        | dict(zip(("error", "std_error", "difference", "difference_error"), numbers, strict=True))
        | {"best": [index == best and method not in statuses for index, method in enumerate(methods)]}
        | {"status": pl.Series([statuses.get(method) for method in methods], dtype=pl.String)},
        nan_to_null=True,
    ).cast({"n": pl.Int64})


def _split(
    whole: Comparison, rows: Ints, y: Floats, counts: Floats, is_held: Bools
) -> tuple[Comparison, People, Bools]:
    """The methods on the training people, the held-out rows whose categories those have, and which rows those are."""
    sample, train, test = whole.inputs.sample, rows[counts > 0], rows[is_held]
    training = renumbered(sample.take(train))
    outcome = replace(training.outcome, values=y[counts > 0], trials=None)
    training = replace(training, outcome=outcome, frequency=counts[counts > 0])
    is_known = np.ones(len(test), bool)

    def recoded(column: Factor | Numeric, trained: Factor | Numeric, asked: Ints) -> Ints | Floats:
        if isinstance(column, Numeric):
            return column.values[asked]
        assert isinstance(trained, Factor)
        places = {label: code for code, label in enumerate(trained.labels)}
        codes = np.array([places.get(label, -1) for label in column.labels])[column.codes[asked]]
        is_known[codes < 0] = False
        return codes

    def held_out(field: str, asked: Ints) -> dict[str, Ints | Floats]:
        pairs = zip(getattr(sample, field), getattr(training, field), strict=True)
        return {column.name: recoded(column, trained, asked) for column, trained in pairs}

    coded = (
        held_out("dimensions", sample.stratum[test]),
        held_out("covariates", test) | held_out("slopes", test),
        held_out("unbinned", test),
    )
    spec = whole.pair.spec
    pair = fit_pair(training, spec if spec.is_bayes else replace(spec, draws=0))
    codes, others, unbinned = ({name: values[is_known] for name, values in each.items()} for each in coded)
    names = [[spec.strata[index] for index in term] for term in whole.interactions]
    people = People(targets_for(pair.null, list(codes.values()), others), list(others.values()), unbinned)
    return Comparison(pair, names, whole.inputs.continuous), people, is_known
