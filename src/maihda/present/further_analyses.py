"""The further analyses that `include` and --with can name. A new one is an entry of FURTHER, and its section.

The command line reads this for its help, so it imports no numerical library: sections and figures load on first use.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, NamedTuple

from maihda.present.text.prose import listed
from maihda.spec import Spec
from maihda.spec.report_options import REPORT_OPTIONS

if TYPE_CHECKING:
    from maihda.disclosure.protected import Protected


class FurtherAnalysis(NamedTuple):
    """Everything that the reports, the drafts, `plot` and the front ends know of one further analysis."""

    label: str  # of the finding that says why it is not available
    help: str
    section: str  # "module:function" in sections/
    methods: "str | Callable[[Protected], str]"  # its sentence in a draft's Methods
    results: "Callable[[Protected], str] | None" = None  # its sentence in the Results, if not its findings
    figures: Mapping[str, str] = {}  # "module:function" in figures/, by the name that `plot` takes
    options: tuple[str, ...] = ()  # the keywords of `save` that it takes
    implied_by: tuple[str, ...] = ()  # those of them that ask for it
    obstacles: tuple[Callable[[Spec], str], ...] = ()  # each says why it does not apply, or nothing
    # The errors that become a finding. Any other is a mistake in the request, and stops the report.
    excused: Literal["all", "small cells", "none"] = "all"

    def obstacle(self, spec: Spec) -> str:
        """Why it does not apply, as words to follow its name, or nothing if it does."""
        return next(filter(None, (reason(spec) for reason in self.obstacles)), "")


_LEARNERS = {
    "cart": "a classification or regression tree (Breiman et al. 1984)",
    "ctree": "a conditional inference tree (Hothorn et al. 2006)",
    "chaid": "a CHAID tree (Kass 1980)",
    "forest": "a random forest (Breiman 2001)",
    "simple": "simple means",
    "main_effects": "a main-effects regression",
    "main_effects_logistic": "a main-effects logistic regression",
    "saturated": "a saturated regression",
    "regression": "a regression with chosen interactions",
    "structured": "the structured model",
}


def _learners(methods: Iterable[str]) -> str:
    return listed(_LEARNERS[name] for name in dict.fromkeys(methods) if name in _LEARNERS)


def _compared(result: "Protected") -> str:
    others = _learners(result.compare().drop_nulls("estimate")["method"])
    return f"We compared the strata's estimates with those from {others}." if others else ""


def _cross_validated(result: "Protected") -> str:
    others = _learners(result.cross_validate()["method"])
    compared = f"predictions with those of {others}" if others else "predictions"
    return f"We compared {compared} by {result.options.folds}-fold cross-validation."


def _flagged_checks(result: "Protected") -> str:
    flagged = [check.removesuffix(" check") for check in result.diagnostics().filter("flagged")["check"]]
    which = f"these were flagged: {listed(flagged)}" if flagged else "none was flagged"
    return f"Of {len(result.diagnostics())} checks of Model 2, {which}."


def _needs_bayes(spec: Spec) -> str:
    return "" if spec.is_bayes else "tries other priors, so it needs --method bayes (method='bayes')."


def _needs_one_occasion(spec: Spec) -> str:
    return "is for outcomes measured once for each person. Leave it out." if spec.person else ""


def _needs_plain_sample(spec: Spec) -> str:
    return f"cannot allow for `{spec.beyond_plain_sample}`. Leave one of them out." if spec.beyond_plain_sample else ""


def _needs_three_dimensions(spec: Spec) -> str:
    reason = "needs three or more dimensions: with two, their pair is the strata themselves. Leave it out."
    return reason if len(spec.strata) < 3 else ""


FURTHER = {  # in the order of a report
    "depth": FurtherAnalysis(
        label="Depth",
        help="how deep the interactions go",
        section="depth_section:depth",
        methods="To see how deep the interactions go, we added all those of each order in turn as fixed effects, until "
        "a restricted likelihood-ratio test at the 5% level found no variance left between strata (Bell et al. 2019).",
        figures={"depth": "structure_figures:depth"},
    ),
    "structured": FurtherAnalysis(
        label="Structured",
        help="which pairs of dimensions interact",
        section="structured_section:structured",
        methods="A structured model added to the main effects a random term for each pair of dimensions.",
        figures={"pairs": "structure_figures:pairs"},
        obstacles=(_needs_three_dimensions,),
    ),
    "random": FurtherAnalysis(
        label="Random",
        help="main effects as random terms",
        section="structured_section:random",
        methods="A random-effects model had random terms for the dimensions themselves and for their pairs.",
    ),
    "additive": FurtherAnalysis(
        label="Additive",
        help="interactions in the outcome's own units",
        section="additive_section:additive",
        methods="We also measured each stratum's departure from additivity in the outcome's own units.",
    ),
    "contributions": FurtherAnalysis(
        label="Contributions",
        help="each dimension's share of the PCV",
        section="contributions_section:contributions",
        methods="We divided the PCV among the dimensions by their Shapley values.",
        figures={"contributions": "structure_figures:contributions"},
    ),
    "contrasts": FurtherAnalysis(
        label="Contrasts",
        help="differences and ratios between strata",
        section="contrasts_section:contrasts",
        methods="We computed differences and ratios between the predictions for sets of strata.",
        figures={"contrasts": "overall_figures:contrasts"},
        options=("versus", "group"),
        implied_by=("versus", "group"),
        excused="none",
    ),
    "diagnostics": FurtherAnalysis(
        label="Diagnostics",
        help="checks of the model's assumptions",
        section="diagnostics_section:diagnostics",
        methods="We checked the assumptions of Model 2.",
        results=_flagged_checks,
    ),
    "sensitivity": FurtherAnalysis(
        label="Sensitivity",
        help="the results under other priors",
        section="bayes_section:sensitivity",
        methods="We repeated the analysis under other priors for the variances.",
        obstacles=(_needs_bayes,),
    ),
    "compare": FurtherAnalysis(
        label="Methods",
        help="the strata by regressions, trees and a forest",
        section="compare_section:compare",
        methods=_compared,
        figures={"compare": "method_figures:compare"},
        options=("methods", "interactions"),
        obstacles=(_needs_plain_sample,),
        excused="small cells",
    ),
    "importance": FurtherAnalysis(
        label="Importance",
        help="which variables the trees and the forest use",
        section="importance_section:importance",
        methods="We used tree-based methods to see which variables predict the outcome.",
        figures={"importance": "method_figures:importance", "tree": "tree_figure:tree"},
        options=("permutations",),
        implied_by=("permutations",),
        obstacles=(_needs_plain_sample, _needs_one_occasion),
    ),
    "cross_validate": FurtherAnalysis(
        label="Prediction",
        help="which method predicts held-out people best",
        section="cross_validation_section:cross_validate",
        methods=_cross_validated,
        figures={"cross_validate": "method_figures:cross_validate"},
        options=("methods", "interactions", "folds"),
        implied_by=("folds",),
        obstacles=(_needs_plain_sample, _needs_one_occasion),
    ),
}

_INCLUDE = REPORT_OPTIONS["include"]
_HELP = f"{_INCLUDE.help} " + " ".join(f"{name}: {analysis.help}." for name, analysis in FURTHER.items())
# The options of `save`, with these analyses as the choices of `include`.
SAVE_OPTIONS = REPORT_OPTIONS | {"include": replace(_INCLUDE, choices=(*FURTHER, "all"), help=_HELP, python_help=_HELP)}
