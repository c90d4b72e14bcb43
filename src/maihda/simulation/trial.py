"""One replicate of a simulation: draw a study, apply each method, and set the estimates beside the truth."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypedDict

import numpy as np

from maihda.analysis.comparison.methods import TREES, Comparison
from maihda.analysis.strata.predictor import Predictor, Targets, summarised
from maihda.arrays import Bools, Floats, Ints
from maihda.data.prepare import prepare_simulated
from maihda.errors import MaihdaError
from maihda.model import variants
from maihda.model.pair import Pair, fit_pair
from maihda.simulation.study_design import Replicate, StudyDesign
from maihda.spec import Spec
from maihda.spec.report_options import CONVENTIONAL, METHODS
from maihda.threads import numerical

ALL_METHODS = (*METHODS, *CONVENTIONAL)

Key = tuple[str, ...]


class Estimates(TypedDict):
    status: str | None  # why there are none
    values: Floats  # (1 to 4, strata): the estimate, its limits if any, and any flag; NaN for an empty stratum
    splits: dict[str, bool]  # whether a tree splits on each variable


class Record(TypedDict):
    """Plain data, so that a checkpoint can hold it."""

    truth: Floats
    interacts: Bools
    n: Ints
    mean: float  # of the sample's outcome
    methods: dict[str, Estimates]


def keys_of(study: Replicate) -> list[Key]:
    columns = (study.truth[name].cast(str).to_list() for name in study.keywords["strata"])
    return list(zip(*columns, strict=True))


@dataclass(frozen=True)
class Trial:
    design: StudyDesign
    methods: tuple[str, ...]
    draws: int
    strata: list[Key]  # the order of every record's arrays

    @numerical
    def __call__(self, seed: int) -> Record:
        study = self.design.simulate(np.random.default_rng(seed))
        comparison = self.comparison(study, seed)
        cells = comparison.pair.cells
        order = np.argsort(self._places(keys_of(study)))
        if len(order) != len(self.strata):
            raise MaihdaError("The design's `truth` must list the same strata in every replicate.")
        labels = ([factor.labels[code] for code in factor.codes.tolist()] for factor in cells.sample.dimensions)
        places = self._places(list(zip(*labels, strict=True)))

        def placed(values: Floats, absent: float) -> Floats:
            result = np.full((*values.shape[:-1], len(order)), absent)
            result[..., places] = values
            return result

        methods = {method: _estimates(comparison, method) for method in self.methods}
        for estimates in methods.values():
            estimates["values"] = placed(estimates["values"], np.nan)
        response = cells.response
        base = len(response.scores) if response.base is None else response.base.sum()
        return Record(
            truth=study.truth["truth"].to_numpy()[order],
            interacts=study.truth["interacts"].to_numpy()[order],
            n=placed(cells.sizes, 0),
            mean=float(np.sum(response.scores * cells.sample.repeats) / base),
            methods=methods,
        )

    def spec(self, study: Replicate, seed: int) -> Spec:
        return Spec.from_keywords(**{**study.keywords, "draws": self.draws, "seed": seed})

    def comparison(self, study: Replicate, seed: int) -> Comparison:
        spec = self.spec(study, seed)
        return Comparison(fit_pair(prepare_simulated(study.table, spec), spec), study.interactions)

    @cached_property
    def _index(self) -> dict[Key, int]:
        return {key: place for place, key in enumerate(self.strata)}

    def _places(self, keys: list[Key]) -> list[int]:
        try:
            return [self._index[key] for key in keys]
        except KeyError as error:
            raise MaihdaError(f"The design's `truth` lacks the stratum {error.args[0]}.") from None


def _estimates(comparison: Comparison, method: str) -> Estimates:
    if method in CONVENTIONAL:
        pair = comparison.pair.under(replace(comparison.pair.spec, intervals="conventional"))
        return _estimates(Comparison(pair), CONVENTIONAL[method])
    if method in ("adjusted", "structured") and comparison.pair.spec.draws:
        try:
            return Estimates(status=None, values=_with_flags(comparison.pair, method), splits={})
        except (MaihdaError, np.linalg.LinAlgError) as error:
            return Estimates(
                status=str(error), values=np.full((1, len(comparison.pair.cells.sizes)), np.nan), splits={}
            )
    fitted, splits = comparison.fitted(method), {}
    if method in TREES and fitted.learner:
        used = fitted.learner.splits()
        splits = {column.name: column.name in used for column in comparison.inputs.columns}
    values = fitted.interval[:1] if np.isnan(fitted.interval[1]).all() else fitted.interval
    return Estimates(status=fitted.status, values=values, splits=splits)


def _with_flags(pair: Pair, method: str) -> Floats:
    """One pass over the draws gives the strata's intervals and their interactions'."""
    model = variants.named(pair, method)
    if not model.fit.optimum.converged:
        raise MaihdaError("It did not converge.")

    def both(predictor: Predictor, chunk: Targets) -> Floats:
        return np.stack(predictor.with_departure(chunk)[::2], axis=1)

    estimate, departure = np.moveaxis(summarised(model, both, Targets.observed(model)), -1, 0)
    return np.vstack([estimate, (departure[1] > 0) | (departure[2] < 0)])
