"""Run a design many times, and measure how each method does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from maihda import runner
from maihda.analysis import tables
from maihda.arrays import Floats
from maihda.errors import MaihdaError, unknown
from maihda.simulation.identity import checkpoint_for
from maihda.simulation.study_design import StudyDesign, check_whole, free_name
from maihda.simulation.trial import ALL_METHODS, Record, Trial, keys_of
from maihda.spec.report_options import CONVENTIONAL, SIMULATED_METHODS

MEASURES = (
    *("bias", "variance", "absolute_error", "relative_error", "mse"),
    *("coverage", "half_width", "false_flags", "power"),
)
MOST_REPLICATES = 1_000_000
PILOTS = 5  # replicates that may be tried for one that shows which methods apply

_OURS = ("method", "measure", "n", "estimate", "mc_error")


class AllFailed(MaihdaError):
    """No replicate could be analysed."""


@dataclass(frozen=True, eq=False)
class ReplicateResults:
    """Every measure is a mean over replicates, so its Monte Carlo error is the standard error of that mean."""

    design: StudyDesign
    methods: tuple[str, ...]
    draws: int
    level: float
    seed: int
    labels: pl.DataFrame  # of the strata
    records: list[Record | runner.Failure]
    made_by: str | None  # the version that a checkpoint's records are from, if its methods differ

    def summary(self) -> pl.DataFrame:
        rows = []
        for method in self.methods:
            rows += [(method, name, *_measured(name, _mean(values.T))) for name, values in self.measures(method)]
            converged = np.array([status is None for status in self._statuses(method)], float)
            rows.append((method, "convergence", *mean_and_error(converged)))
        return _estimates(rows, "measure")

    def strata(self) -> pl.DataFrame:
        fine = [record for record in self.records if not isinstance(record, runner.Failure)]
        about = {name: self.labels[name] for name in self.labels.columns} | {
            "n": np.mean([record["n"] for record in fine], axis=0),
            "truth": np.mean([record["truth"] for record in fine], axis=0),
        }
        parts = [
            {"method": [method] * len(self.labels), **about, "measure": [name] * len(self.labels)}
            | dict(zip(("estimate", "mc_error"), _measured(name, values), strict=True))
            for method in self.methods
            for name, values in self.measures(method)
        ]
        return pl.concat(map(tables.table, parts)) if parts else _estimates([], "measure")

    def means(self) -> pl.DataFrame:
        record = next(record for record in self.records if not isinstance(record, runner.Failure))
        about = {name: self.labels[name] for name in self.labels.columns} | {"n": record["n"], "truth": record["truth"]}
        return pl.concat(
            tables.table({"method": [method] * len(self.labels), **about, "estimate": estimates["values"][0]})
            for method, estimates in record["methods"].items()
        )

    def splits(self) -> pl.DataFrame:
        uses: dict[tuple[str, str], list[bool]] = {}
        for method in self.methods:
            for _, record in self._converged(method):
                for variable, is_used in record["methods"][method]["splits"].items():
                    uses.setdefault((method, variable), []).append(is_used)
        rows = [(*key, *mean_and_error(np.array(used, float))) for key, used in uses.items()]
        return _estimates(rows, "variable").rename({"estimate": "share"})

    def replicates(self) -> pl.DataFrame:
        count, parts = len(self.records), []
        for method in self.methods:
            columns = {name: np.full(count, np.nan) for name in MEASURES}
            for name, values in self.measures(method):
                columns[name][[index for index, _ in self._converged(method)]] = _mean(values.T)
            del columns["variance"]  # which one replicate does not have
            keys = {"replicate": np.arange(1, count + 1), "method": [method] * count}
            parts.append(tables.table(keys | columns | {"status": pl.Series(self._statuses(method), dtype=pl.String)}))
        return pl.concat(parts).sort("replicate", maintain_order=True)

    def failures(self) -> pl.DataFrame:
        rows = [(method, status) for method in self.methods for status in self._statuses(method) if status is not None]
        failed = pl.DataFrame(rows, {"method": pl.String, "reason": pl.String}, orient="row")
        return failed.group_by("method", "reason", maintain_order=True).agg(replicates=pl.len().cast(pl.Int64))

    def measures(self, method: str) -> Iterator[tuple[str, Floats]]:
        """Each measure that applies, as (converged replicates, strata) values; NaN for an empty stratum.

        A method that flags strata has both false flags and power, even if the design leaves one of them no strata.
        """
        records = [record for _, record in self._converged(method)]
        if not records:
            return
        values = np.full((4, len(records), len(self.labels)), np.nan)
        for index, record in enumerate(records):
            given = record["methods"][method]["values"]
            values[: len(given), index] = given
        estimate, low, high, flagged = values
        truth, interacts, means = (np.array([each[key] for each in records]) for key in ("truth", "interacts", "mean"))
        error = estimate - truth
        counts = np.isfinite(error).sum(axis=0)
        measured = (
            error,
            (error - _mean(error)) ** 2 * counts / np.where(counts > 1, counts - 1, np.nan),
            np.abs(error),
            np.abs(error) / means[:, None] if truth.min() > 0 and means.min() > 0 else None,
            error**2,
            np.where(np.isnan(low + high), np.nan, (low <= truth) & (truth <= high)),
            (high - low) / 2,
            np.where(interacts, np.nan, flagged),
            np.where(interacts, flagged, np.nan),
        )
        for name, each in zip(MEASURES, measured, strict=True):
            if each is not None and not np.isnan(flagged if name in ("false_flags", "power") else each).all():
                yield name, each

    def _statuses(self, method: str) -> list[str | None]:
        return [
            record.reason if isinstance(record, runner.Failure) else record["methods"][method]["status"]
            for record in self.records
        ]

    def _converged(self, method: str) -> list[tuple[int, Record]]:
        return [
            (index, record)
            for index, record in enumerate(self.records)
            if not isinstance(record, runner.Failure) and record["methods"][method]["status"] is None
        ]


def run(
    design: StudyDesign,
    methods: str | Sequence[str] | None,
    replicates: int,
    draws: int,
    seed: int,
    jobs: int | None = None,
    scheduler: str | None = None,
    checkpoint: Path | None = None,
) -> ReplicateResults:
    seeds = seeds_for(seed, replicates)
    first = design.simulate(np.random.default_rng(seeds[0]))
    trial = Trial(design, (), draws, keys_of(first))
    spec = trial.spec(first, seed)
    trial = replace(trial, methods=_chosen(trial, methods, seeds[:PILOTS]))
    kept = checkpoint_for(checkpoint, trial, first, spec) if checkpoint else None
    records = runner.replicate(trial, seeds, label="Simulating", jobs=jobs, scheduler=scheduler, checkpoint=kept)
    if len(failures := [record for record in records if isinstance(record, runner.Failure)]) == len(records):
        raise AllFailed(f"Every replicate failed, so change the design, perhaps to more `rows`. {failures[0].reason}")
    labels = labels_for(first.truth.select(pl.col(spec.strata)), _OURS)
    made_by = kept.made_by() if kept else None
    return ReplicateResults(design, trial.methods, spec.draws, spec.level, spec.seed, labels, records, made_by)


def seeds_for(seed: int, replicates: int) -> list[int]:
    """A longer run begins with a shorter one's seeds, so that it can go on from its checkpoint."""
    check_whole("seed", seed, 0, 2**63 - 1)
    check_whole("replicates", replicates, 1, MOST_REPLICATES)
    return [int(state) >> 1 for state in np.random.SeedSequence(seed).generate_state(replicates, np.uint64)]


def labels_for(dimensions: pl.DataFrame, ours: Sequence[str]) -> pl.DataFrame:
    """The dimensions as text, and under names that none of our columns has."""
    taken = dimensions.columns
    return dimensions.cast(pl.String).rename({n: free_name(f"{n}_dimension", taken) for n in taken if n in ours})


def mean_and_error(values: Floats) -> tuple[Floats, Floats]:
    """The mean over the first axis and its standard error, without the NaNs."""
    mean, count = _mean(values), (~np.isnan(values)).sum(axis=0)
    return mean, np.sqrt(_mean((values - mean) ** 2) / np.where(count > 1, count - 1, np.nan))


def _measured(measure: str, values: Floats) -> tuple[Floats, Floats]:
    """Two replicates lie equally far from their mean, so it takes three to show a variance's error."""
    mean, error = mean_and_error(values)
    return mean, np.where((~np.isnan(values)).sum(axis=0) > 2, error, np.nan) if measure == "variance" else error


def _mean(values: Floats) -> Floats:
    count = (~np.isnan(values)).sum(axis=0)
    return np.asarray(np.nansum(values, axis=0) / np.where(count > 0, count, np.nan))


def _estimates(rows: Sequence[tuple[str, str, Floats, Floats]], key: str) -> pl.DataFrame:
    schema = {"method": pl.String, key: pl.String, "estimate": pl.Float64, "mc_error": pl.Float64}
    numbers = [(method, name, float(mean), float(error)) for method, name, mean, error in rows]
    return pl.DataFrame(numbers, schema, orient="row").fill_nan(None)


def _chosen(trial: Trial, methods: str | Sequence[str] | None, seeds: list[int]) -> tuple[str, ...]:
    """A method that cannot apply is refused now, not counted as a failure in every replicate."""
    named = SIMULATED_METHODS if methods is None else [methods] if np.isscalar(methods) else methods
    named = tuple(dict.fromkeys(map(str, named)))
    for method in named:
        if method not in (*ALL_METHODS, "all"):
            raise unknown("method called", method, ALL_METHODS)
    if not named:
        raise MaihdaError(f"Name at least one of the methods {', '.join(ALL_METHODS)}.")
    for seed in seeds:
        try:
            comparison = trial.comparison(trial.design.simulate(np.random.default_rng(seed)), seed)
        except (MaihdaError, np.linalg.LinAlgError):
            continue
        if "all" in named:
            named = tuple(dict.fromkeys((*comparison.chosen(None), *(each for each in named if each != "all"))))
        if "regression" in named and not comparison.interactions:
            raise MaihdaError(
                "The method 'regression' fits a design's named interactions, and this has none. Leave it out."
            )
        comparison.chosen([CONVENTIONAL.get(method, method) for method in named])
        if comparison.pair.spec.is_bayes and set(named) & set(CONVENTIONAL):
            raise MaihdaError("A Bayesian fit has no conventional intervals. Leave those methods out.")
        break
    return SIMULATED_METHODS if "all" in named else named
