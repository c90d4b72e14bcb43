"""The further models and summaries of an analysis, each made when first asked for and then kept."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from maihda.analysis.comparison.methods import Comparison, Interactions
from maihda.analysis.strata import new_rows
from maihda.analysis.strata.estimates import Strata
from maihda.analysis.variance import depth
from maihda.model import variants
from maihda.model.model import Model
from maihda.model.pair import Pair


class Store:
    def __init__(self, pair: Pair) -> None:
        self.pair, self._models = pair, dict[str, Model]()
        self._comparisons: dict[tuple[str, bool], Comparison] = {}
        self._strata: dict[tuple[str, str, str], Strata] = {}

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_comparisons": {}}  # they hold functions, which cannot be pickled

    @cached_property
    def drawn(self) -> Pair:
        """The pair, for a table that needs its draws."""
        self.pair.draw()
        return self.pair

    @property
    def further(self) -> list[Model]:
        """Those fitted so far, beyond the null and the adjusted model."""
        return list(self._models.values())

    def of_order(self, order: int) -> Model:
        """The model at one step of `depth`."""
        if (name := f"order {order}") not in self._models:
            self._models[name] = replace(depth.step(self.pair, order, self.pair.spec), name=name)
        return self._models[name]

    def model(self, name: str) -> Model:
        if name in ("null", "adjusted"):
            return variants.named(self.drawn, name)
        if name not in self._models:
            self._models[name] = variants.named(self.pair, name)
        return self._models[name]

    def strata(self, model: str, scale: str, at: Mapping[str, object] | None) -> Strata:
        key, chosen = (model, scale, repr(at)), self.model(model)
        if key not in self._strata:
            self._strata[key] = Strata(chosen, scale, new_rows.observed_at(chosen, at), with_departures=model != "null")
        return self._strata[key]

    def comparison(self, interactions: Interactions | None, continuous: bool) -> Comparison:
        key = repr(interactions or None), continuous
        if key not in self._comparisons:
            self._comparisons[key] = Comparison(self.pair, interactions, continuous)
        return self._comparisons[key]
