"""How a report speaks of each way of estimating and of making intervals. No other module asks which was used."""

from typing import NamedTuple

from maihda.analysis.coefficients import BAYES
from maihda.analysis.overview import Overview


class EstimationWords(NamedTuple):
    """The words that depend on the estimation. The defaults are those of a fit by likelihood."""

    intervals: str  # the kind, as in "95% posterior intervals"
    variance_intervals: str  # the kind for variances and the measures made from them
    intervals_from: str  # a paper's sentences, with the {level} and the number of {draws}
    uses_priors: bool = True  # for the intervals, at least
    allows_for_design: bool = True  # if not, the intervals treat the scaled weights as counts
    is_sampled: bool = False  # then there are criteria and probabilities of direction, and no likelihoods or p-values
    fitted: str = "We fitted the models by {likelihood}."
    pooled: str = "by Rubin's rules for tests (Barnard and Rubin 1999), and by combining their draws for intervals"
    failed: str = "did not converge"
    warning: str = "A model did not converge, so these results should not be relied on."
    estimates: str = ""  # which summary of the draws an estimate is
    tests: str = (
        "The p-values are the adjusted model's, from t tests."  # under coefficients that may be {exponentiated}
    )
    ladder: str = "Every step is by restricted likelihood, so the first two can differ from the main models."


DIRECTION_IS = "The probability of direction is the posterior probability of the more likely sign."
_QUANTILES = (
    "are quantiles of {draws} from the posterior distribution, extended where necessary to include the estimate"
)
_TESTS_BESIDE_DRAWS = (
    "The p-values are the adjusted model's, from t tests. In borderline cases they can disagree with the intervals."
)

ESTIMATION_WORDS = {  # by the kind of interval, unless the estimates themselves are sampled
    None: EstimationWords(
        intervals="",
        variance_intervals="",
        intervals_from="We computed no intervals.",
        uses_priors=False,
        pooled="by Rubin's rules for tests (Barnard and Rubin 1999)",
    ),
    "posterior": EstimationWords(
        intervals="posterior",
        variance_intervals="posterior",
        intervals_from="Intervals ({level}) " + _QUANTILES + ", and to reach zero for a variance that a "
        "likelihood-ratio test could not tell from zero.",
        tests=_TESTS_BESIDE_DRAWS,
    ),
    "bootstrap": EstimationWords(
        intervals="posterior",
        variance_intervals="parametric bootstrap",
        intervals_from="Intervals ({level}) for variances, and measures made from them, are from a parametric "
        "bootstrap. The other intervals " + _QUANTILES + ".",
        tests=_TESTS_BESIDE_DRAWS,
    ),
    "conventional": EstimationWords(
        intervals="conventional",
        variance_intervals="conventional",
        intervals_from="Intervals ({level}) are from the profile likelihood for variances, from standard errors for "
        "coefficients, and from conditional standard deviations for strata; the last take the other parameters as "
        "known.",
        uses_priors=False,
        allows_for_design=False,
    ),
    BAYES: EstimationWords(
        intervals="credible",
        variance_intervals="credible",
        intervals_from="",
        is_sampled=True,
        fitted="We fitted the models by Bayesian sampling, and report posterior means of coefficients and "
        "predictions, posterior medians of other quantities, and {level} credible intervals.",
        pooled="by combining their draws",
        failed="failed the sampler's checks",
        warning="The sampler failed its checks, so these results should not be relied on.",
        estimates="Estimates are posterior means for coefficients and strata, and otherwise medians.",
        tests="Coefficients are posterior means{exponentiated}, and the rest posterior medians; the PCV is from the "
        "two median variances. " + DIRECTION_IS + " It is the adjusted model's.",
        ladder="Variances are posterior medians under the default priors.",
    ),
}


def estimated(overview: Overview) -> EstimationWords:
    return ESTIMATION_WORDS[BAYES if overview.estimation == BAYES else overview.intervals]


def level(overview: Overview) -> str:
    """The intervals' level, such as "95%"."""
    return f"{overview.level * 100:g}%"


def interval_name(overview: Overview, *, of_variances: bool = False) -> str:
    kind = estimated(overview).variance_intervals if of_variances else estimated(overview).intervals
    return f"{level(overview)} {kind} intervals" if kind else ""


def intervals_are(overview: Overview, shown_as: str = "Brackets", *, of_variances: bool = False) -> str:
    return f"{shown_as} show {interval_name(overview, of_variances=of_variances)}." if overview.intervals else ""


def mixed_intervals_are(overview: Overview) -> str:
    """What the brackets show where variances stand among other results."""
    words = estimated(overview)
    if words.variance_intervals == words.intervals:
        return intervals_are(overview)
    return (
        f"Brackets show {interval_name(overview, of_variances=True)} for variances and the measures made from them, "
        f"and {words.intervals} intervals for the rest."
    )


def with_intervals(overview: Overview, text: str, *, of_variances: bool = False) -> str:
    return f"{text}, with {interval_name(overview, of_variances=of_variances)}" if overview.intervals else text


def likelihood_name(overview: Overview) -> str:
    name = "log pseudo-likelihood" if overview.sampling else "log-likelihood"
    return f"Mean {name}" if overview.imputations else name.capitalize()
