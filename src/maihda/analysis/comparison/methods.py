"""The methods that can estimate each stratum's mean, behind one interface."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from maihda.analysis.comparison.inputs import Inputs, values_of
from maihda.analysis.comparison.regressions import Regression, Terms, regression
from maihda.analysis.strata.predictor import Predictor, Targets, summarised
from maihda.analysis.strata.simple_means import simple_means
from maihda.arrays import Floats, Ints
from maihda.data.sample import Factor
from maihda.errors import MaihdaError, unknown
from maihda.model import variants
from maihda.model.design.dimension_terms import with_margins
from maihda.model.pair import Pair
from maihda.spec import terms_of
from maihda.spec.report_options import METHODS

if TYPE_CHECKING:
    from maihda.analysis.comparison.trees.learn import Learner

MULTILEVEL = ("null", "adjusted", "structured")
REGRESSIONS = ("main_effects", "main_effects_logistic", "saturated", "regression")
TREES = ("cart", "ctree", "chaid")
IMPOSSIBLE_RISK = 10.0  # a log link may pass 1, but only coefficients on their way to infinity take it this far

Interactions = Sequence[str | Sequence[str]]


@dataclass(frozen=True)
class People:
    """Rows to predict for, in the coding of the fitted sample."""

    targets: Targets
    others: list[Ints | Floats]  # covariates and slope columns
    unbinned: dict[str, Floats]

    def columns(self, inputs: Inputs) -> list[Ints | Floats]:
        pairs = zip(inputs.columns, self.targets.codes, strict=False)
        return [
            *(codes if isinstance(column, Factor) else self.unbinned[column.name] for column, codes in pairs),
            *self.others,
        ]


@dataclass(frozen=True)
class Fitted:
    interval: Floats  # (3, strata), NaN where absent
    predict: Callable[[People], Floats] | None = None
    status: str | None = None  # why there are no estimates
    learner: "Learner | None" = None
    regression: Regression | None = None


class Comparison:
    def __init__(self, pair: Pair, interactions: Interactions | None = (), continuous: bool = True) -> None:
        sample, self.pair = pair.cells.sample, pair
        if used := pair.spec.beyond_plain_sample:
            raise MaihdaError(f"The other methods cannot allow for `{used}`. Fit without it to compare them.")
        self.inputs = Inputs(sample, continuous)
        self.is_binary = pair.cells.response.has_cases
        self.is_plain = (self.is_binary or pair.cells.response.has_residual) and sample.person is None
        named = terms_of("interactions", interactions, pair.spec.strata) if interactions else None
        self.interactions = [tuple(pair.spec.strata.index(name) for name in term) for term in named or ()]
        self._fitted: dict[str, Fitted] = {}

    def chosen(self, methods: str | Sequence[str] | None) -> list[str]:
        """The methods that were named, or by default all that apply."""
        if methods is None:
            return [method for method in METHODS if not self._objection(method)]
        methods = list(
            dict.fromkeys(methods if isinstance(methods, Iterable) and not isinstance(methods, str) else [methods])
        )
        if not methods:
            raise MaihdaError(f"Name at least one of the methods {', '.join(METHODS)}.")
        for method in methods:
            if method not in METHODS:
                raise unknown("method called", method, METHODS)
            if objection := self._objection(method):
                raise MaihdaError(objection)
        return [*methods, "regression"] if self.interactions and "regression" not in methods else methods

    def fitted(self, method: str) -> Fitted:
        """A method that fails has a status and no estimates."""
        if method not in self._fitted:
            self.chosen(method)
            try:
                self._fitted[method] = self._fit(method)
            except (MaihdaError, np.linalg.LinAlgError) as error:
                status = str(error) if isinstance(error, MaihdaError) else "It did not converge."
                self._fitted[method] = Fitted(np.full((3, self.inputs.sample.n_strata), np.nan), status=status)
        return self._fitted[method]

    def inputs_of(self, method: str) -> Inputs:
        """CHAID takes only categories."""
        return Inputs(self.inputs.sample, False) if method == "chaid" else self.inputs

    def _objection(self, method: str) -> str | None:
        if method not in ("simple", *MULTILEVEL) and not self.is_plain:
            return f"The method {method!r} is for binary and continuous outcomes measured once for each person."
        if method in ("chaid", "main_effects_logistic") and not self.is_binary:
            return f"The method {method!r} is for binary outcomes."
        if method == "regression" and not self.interactions:
            return "The method 'regression' needs `interactions`, such as [('sex', 'race')]."
        return None

    def _fit(self, method: str) -> Fitted:
        sample = self.inputs.sample
        is_bare = len(self.inputs.columns) == len(sample.dimensions) and not sample.contexts
        if method == "simple" or (
            method == "saturated" and is_bare and not (sample.unbinned and self.inputs.continuous)
        ):
            return self._simple()  # which is all that a saturated regression then is
        if method in MULTILEVEL:
            return self._multilevel(method)
        return self._regression(method) if method in REGRESSIONS else self._tree(method)

    def _simple(self) -> Fitted:
        cells, spec = self.pair.cells, self.pair.spec
        interval = simple_means(cells, spec.level if spec.draws else None)
        means = np.append(interval[0], np.average(interval[0], weights=cells.sizes))  # the last is for unseen strata
        return Fitted(interval, lambda people: means[people.targets.stratum])

    def _multilevel(self, method: str) -> Fitted:
        model = variants.named(self.pair, method)
        if not model.fit.optimum.converged:
            raise MaihdaError("It did not converge.")
        interval = summarised(model, Predictor.estimate, Targets.observed(model))
        return Fitted(interval, lambda people: Predictor(model, model.point).estimate(people.targets)[:, 0])

    def _regression(self, method: str) -> Fitted:
        count, spec = len(self.inputs.sample.dimensions), self.pair.spec
        terms: Terms = variants.terms_up_to(min(count, 10) if method == "saturated" else 1, count)
        if method == "regression":
            terms = with_margins([*terms, *self.interactions])
        link = "logit" if method == "main_effects_logistic" else "log" if self.is_binary else "identity"
        fit = regression(self.inputs, terms, link)
        if not fit.converged:
            raise MaihdaError("It did not converge.")
        interval = fit.strata(self.inputs, spec.level)
        if self.is_binary and not interval[0].max() < IMPOSSIBLE_RISK:
            raise MaihdaError("It has no finite estimates: some terms have too few cases.")
        interval[1:] = interval[1:] if spec.draws else np.nan
        return Fitted(interval, lambda people: fit.predict(people.columns(self.inputs)), regression=fit)

    def _tree(self, method: str) -> Fitted:
        from maihda.analysis.comparison.trees.learn import learn

        inputs = self.inputs_of(method)
        rows, y, counts = inputs.individuals()
        columns = [
            replace(column, codes=values_of(column)[rows])
            if isinstance(column, Factor)
            else replace(column, values=column.values[rows])
            for column in inputs.columns
        ]
        learner = learn(method, columns, y, counts, self.is_binary, self.pair.spec.seed)
        estimates = inputs.by_stratum(learner.predict(inputs.grid))
        interval = np.stack([estimates, estimates + np.nan, estimates + np.nan])
        return Fitted(interval, lambda people: learner.predict(people.columns(inputs)), learner=learner)
