"""`simulate` and `plan`, and what they return."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from maihda.api.fitting import Analysis
from maihda.errors import MaihdaError, unknown
from maihda.runner import show_progress
from maihda.simulation import choosing, planning, replicating
from maihda.simulation.described import Described
from maihda.simulation.study_design import StudyDesign
from maihda.threads import numerical

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from maihda.present.document import Document


@numerical
def simulate(
    design: str | PathLike[str] | Mapping[str, Any] | StudyDesign | Analysis,
    methods: str | Sequence[str] | None = None,
    replicates: int = 200,
    *,
    draws: int = 1000,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    checkpoint: str | PathLike[str] | None = None,
    **options: Any,
) -> "Simulation":
    """Draw many studies from a design, and measure how well each method recovers the true stratum means.

    `design` is a published design's name, a dict or TOML file that describes one, or the result of `fit`. `options`,
    such as `rows`, change it. `methods` are those of `Analysis.compare`, "null_conventional" and
    "adjusted_conventional", or "all". With `draws=0` there are no intervals, which is much quicker. The work runs on
    `jobs` cores or on a Dask `scheduler`'s cluster, and goes on from its `checkpoint` file if it was interrupted.
    """
    chosen = choosing.choose(design.pair.adjusted if isinstance(design, Analysis) else design, options)
    if not isinstance(checkpoint, str | PathLike | None):
        raise MaihdaError(f'`checkpoint` must be a file\'s name, such as "run.progress", not {checkpoint!r}.')
    path = None if checkpoint is None else Path(checkpoint)
    inputs = design.inputs if isinstance(design, Analysis) else {}
    with show_progress():
        return Simulation(replicating.run(chosen, methods, replicates, draws, seed, jobs, scheduler, path), inputs)


@numerical
def plan(design: str | PathLike[str] | Mapping[str, Any] | None = None, **keywords: Any) -> "Plan":
    """The sample size for a wanted precision or power, or the precision or power at a sample size.

    Describe the population with `dimensions`, `vpc` and `pcv`, and if need be `family`, `mean` and `sd`. Then give
    `half_width` or `rmse` for the precision that is wanted in the smallest strata, or `interaction` for the size to be
    detected, with the wanted `power` (0.8 by default). With `rows` instead, the plan says what so many people give.
    `stratum` names other strata than the smallest. `level`, `replicates`, `seed` and `jobs` are optional. A dict or
    TOML file as `design` may hold any of these keywords.
    """
    with show_progress():
        return Plan(planning.plan({**choosing.description({} if design is None else design), **keywords}))


class _Presented(ABC):
    @abstractmethod
    def _document(self) -> "Document":
        """The report, in no particular format."""

    def plot(self, name: str | None = None) -> "Figure":
        """One of the report's figures, by default its first, as a matplotlib figure."""
        figures = {figure.name: figure for figure in self._document().figures}
        name = next(iter(figures), "error") if name is None else name
        if name not in figures:
            raise unknown("figure of this result called", name, figures)
        return figures[name].draw()

    def save(
        self, *paths: str | PathLike[str], figures: str | Sequence[str] | None = None, width: str | float | None = None
    ) -> None:
        """Write the results, in the format that each path's ending names."""
        from maihda.present.reports.further import read_options
        from maihda.present.save import check_destinations, save_document

        options = read_options({"figures": figures, "width": width})
        check_destinations(paths, None)
        save_document(replace(self._document(), options=options), *paths)

    def __repr__(self) -> str:
        from maihda.present.formats.terminal import written

        return written(self._document())


class Simulation(_Presented):
    """How each method did. Errors are in the outcome's units, over the strata that have people in a replicate."""

    def __init__(self, results: replicating.ReplicateResults, inputs: Mapping[str, Path]) -> None:
        self._results, self._inputs = results, inputs
        self.design, self.methods, self.n_replicates = results.design, results.methods, len(results.records)
        self.draws, self.level, self.seed = results.draws, results.level, results.seed
        self.dimensions = tuple(results.labels.columns)

    def summary(self) -> pl.DataFrame:
        """`method`, `measure`, `estimate` and `mc_error`. A measure that does not apply has no row.

        The measures are bias, variance, absolute_error, relative_error, mse, coverage, half_width, false_flags, power
        and convergence. False flags are null if every stratum interacts, and power is null if none does.
        """
        return self._results.summary()

    def strata(self) -> pl.DataFrame:
        """The same for each stratum, with its dimensions and its mean size `n` and mean `truth`."""
        return self._results.strata()

    def means(self) -> pl.DataFrame:
        """One replicate as an example: `method`, the dimensions, and each stratum's `n`, `truth` and `estimate`."""
        return self._results.means()

    def splits(self) -> pl.DataFrame:
        """`method`, `variable`, `share` and `mc_error`: how often each tree splits on each variable."""
        return self._results.splits()

    def replicates(self) -> pl.DataFrame:
        """`replicate`, `method`, a column for each measure, and the `status` of one that failed."""
        return self._results.replicates()

    def failures(self) -> pl.DataFrame:
        """`method`, `reason`, and the number of `replicates` that failed for it."""
        return self._results.failures()

    def _document(self) -> "Document":
        from maihda.present.reports.simulation_report import describe

        return replace(describe(self._results), inputs=self._inputs)


class Plan(_Presented):
    """With `rows` people, the adjusted model is expected to give the target strata this `estimate` of the `measure`."""

    def __init__(self, planned: planning.Planned) -> None:
        self._planned = planned
        self.design: Described = planned.design  # with the planned rows, and any interaction; `simulate` takes it
        self.rows: int = planned.design.rows
        self.measure: str = planned.goal.measure  # "half_width", "rmse" or "power"
        self.wanted: float | None = planned.goal.wanted  # None if `rows` was given
        self.interaction: float | None = planned.goal.interaction  # its size, if the measure is power
        self.estimate: float = planned.estimate
        self.mc_error: float = planned.mc_error
        self.level: float = planned.design.level
        self.seed: int = planned.goal.seed
        self.notes: list[str] = planned.notes
        self.dimensions = tuple(planned.labels.columns)

    def summary(self) -> pl.DataFrame:
        """`measure`, `estimate` and `mc_error` in the target strata: half_width, rmse and, if it applies, power."""
        return self._planned.summary()

    def strata(self) -> pl.DataFrame:
        """The dimensions, and each stratum's `share`, expected `n`, `half_width`, `rmse` and if it is a `target`."""
        return self._planned.strata()

    @numerical
    def curve(self) -> pl.DataFrame:
        """`rows`, `estimate` and `mc_error`: the measure at smaller and larger samples."""
        with show_progress():
            return self._planned.curve()

    def _document(self) -> "Document":
        from maihda.present.reports.plan_report import describe

        return describe(self._planned, self.curve)
