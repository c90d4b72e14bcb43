"""`fit`, and the analysis that it returns."""

from collections.abc import Mapping
from dataclasses import asdict
from os import PathLike
from typing import TYPE_CHECKING, Any, Unpack

from maihda.analysis.bayes.priors_from_study import priors_from, read_results
from maihda.api.signatures import takes
from maihda.data.prepare import prepare
from maihda.data.sample import Sample
from maihda.disclosure.release import Releasable
from maihda.errors import MaihdaError
from maihda.model.pair import fit_pair
from maihda.present.further_analyses import SAVE_OPTIONS
from maihda.spec import OPTIONS, Spec
from maihda.threads import numerical

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from maihda.api.keyword_hints import FitKeywords, SaveKeywords


@takes(OPTIONS.values())
@numerical
def fit(data: object, **keywords: "Unpack[FitKeywords]") -> "Analysis":
    """Fit the null and the adjusted model to a file, or to a Polars, pandas or Arrow table.

    `outcome` and `strata` are required. None gives any other keyword its default. Intervals are made when first needed.
    """
    spec, earlier = read_keywords(keywords)
    return analyse(prepare(data, spec), spec, earlier)


def read_keywords(keywords: Mapping[str, Any]) -> tuple[Spec, Mapping[str, Any] | None]:
    """The specification, and the earlier study's results if `priors` names one."""
    earlier = keywords.get("priors")
    if not isinstance(earlier, Analysis | str | PathLike):
        return Spec.from_keywords(**keywords), None
    spec = Spec.from_keywords(**{**keywords, "priors": None})
    if not spec.is_bayes:
        raise MaihdaError("`priors` need method='bayes'.", keyword="priors")
    return spec, earlier._as_prior() if isinstance(earlier, Analysis) else read_results(earlier)


@numerical
def analyse(sample: Sample, spec: Spec, earlier: Mapping[str, Any] | None = None) -> "Analysis":
    """All that `fit` does once the data are prepared. Each of `fit_groups`' groups comes through here too."""
    pair = fit_pair(sample, spec)
    priors = spec.priors if earlier is None else priors_from(earlier, pair)
    analysis = Analysis(pair.with_priors(priors) if priors else pair)
    if earlier and "path" in earlier:
        analysis.inputs["priors"] = earlier["path"]
    return analysis


class Analysis(Releasable):
    """A fitted MAIHDA. Tables are Polars DataFrames, and are complete: small cells are hidden only in saved files."""

    def plot(self, name: str = "strata", **options: Any) -> "Figure":
        """A matplotlib figure, such as "distributions", "strata", "interactions", "variance", "shrinkage" or "means".

        "contrasts", "depth", "contributions", "pairs", "compare", "cross_validate", "tree" and "importance" draw the
        further analyses of those names. Growth models add "over_time", "trajectories" and "slopes"; models with slopes
        add "slopes" and "along".
        """
        from maihda.present.figures.catalogue import plot

        return plot(self, name, **options)

    @takes(SAVE_OPTIONS.values())
    def save(self, *paths: str | PathLike[str], **options: "Unpack[SaveKeywords]") -> None:
        """Write the results, in the format that each path's ending names.

        The ending chooses between the report, its tables, its figures and the draws. `include` adds further analyses,
        and the other options go to the analyses or figures that take them.
        """
        from maihda.present.save import save

        save(self, *paths, **options)

    def draft(self, **options: "Unpack[SaveKeywords]") -> str:
        """Methods, results and references for a paper, as plain text. The options are those of `save`."""
        from maihda.present.reports.analysis_report import draft_text

        return draft_text(self, **options)

    def __repr__(self) -> str:
        from maihda.present.formats.terminal import written
        from maihda.present.reports.analysis_report import describe

        return written(describe(self, brief=True))

    def _repr_html_(self) -> str:
        from maihda.present.formats.html import fragment
        from maihda.present.reports.analysis_report import describe

        return fragment(describe(self))

    def _as_prior(self) -> dict[str, Any]:
        tables = {name: getattr(self, name)() for name in ("coefficients", "variances", "characteristics")}
        return {"overview": asdict(self.overview)} | {name: table.to_dicts() for name, table in tables.items()}
