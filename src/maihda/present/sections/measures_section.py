"""What the two models say about how the variation divides, and how they fit."""

from collections.abc import Iterator

from maihda.disclosure.protected import Protected
from maihda.present.document import COUNT, PERCENT, Column, Figure, Finding, Section, Style, Table
from maihda.present.figures import overall_figures
from maihda.present.text import wording
from maihda.present.text.estimation_words import intervals_are, likelihood_name
from maihda.present.text.measure_names import MEASURES, median_ratios
from maihda.present.text.prose import sentences
from maihda.present.text.scales import on_latent
from maihda.present.text.wording import MODELS, fixed_part, where


def partition(result: Protected) -> Section:
    overview = result.overview
    several = wording.has_levels(overview)
    figure = Figure(
        "variance",
        f"How the variation divides{where(overview)}",
        sentences(
            "Each level's share of the null model's variance; that of the strata is the VPC."
            if several
            else "The strata's share of the null model's variance is the VPC.",
            "The lower bar divides that share again, by the adjusted model (the PCV)."
            if overall_figures.splits_between(result)
            else "",
            intervals_are(overview, "Lines and brackets", of_variances=True),
        ),
        lambda: overall_figures.variance(result),
    )
    return Section(tuple(_inequality(result)), figures=(figure,))


def further_measures(result: Protected) -> Section:
    return Section((_additivity(result), *_discrimination(result), *_median_ratio(result)))


def fit(result: Protected) -> Section:
    fits = result.fits()
    words = {True: "yes", False: "no"}
    columns = (
        Column("", fits["model"].replace(MODELS)),
        Column(likelihood_name(result.overview), fits["log_likelihood"], Style(1)),
        Column("AIC", fits["aic"], Style(1)),
        Column("BIC", fits["bic"], Style(1)),
        Column("Parameters", fits["parameters"], COUNT),
        Column("Converged", fits["converged"].replace_strict(words)),
        Column("On the boundary", fits["boundary"].fill_null("no")),
    )
    restricted = "REML" in result.overview.estimation
    note = sentences(
        f"Estimated by {result.overview.estimation}.",
        "A level is on the boundary if a variance is zero or a correlation is ±1." if fits["singular"].any() else "",
        "Restricted likelihoods, and their AIC and BIC, cannot be compared between the models." if restricted else "",
    )
    return Section(tables=(Table("fits", "Model fit", columns, note),))


def _inequality(result: Protected) -> Iterator[Finding]:
    overview = result.overview
    covariates = "Allowing for the covariates, " if overview.covariates else ""
    if vpc := result.measure("vpc", "null"):
        yield Finding(
            "VPC",
            f"{covariates}{PERCENT.text(*vpc)} of the variation in {wording.named(overview, overview.outcome)}"
            f"{where(overview)} lies between strata{on_latent(overview, ', ')}.",
            sentences(
                "" if wording.has_levels(overview) else "The rest is among people in the same stratum.",
                "A stratum is a social position, not a cause: these differences describe inequality and do not "
                "explain it.",
            ),
        )


def _additivity(result: Protected) -> Finding:
    pcv, terms = result.measure("pcv", "adjusted"), fixed_part(result)
    between = f"variation between strata{where(result.overview)}"
    if pcv is None:
        return Finding(
            "PCV",
            f"Undefined: there is next to no {between} for the {terms} to account for.",
        )
    if pcv[0] < 0:
        return Finding(
            "PCV",
            f"{PERCENT.text(*pcv)}: adding the {terms} does not reduce the {between}.",
            "A negative value can arise by chance when the dimensions account for little.",
        )
    meaning = "A main effect is the difference that goes with one identity, whatever the others are."
    rest = "The rest is particular to combinations of identities: interaction."
    if result.spec.effects:
        meaning, rest = "", "The rest comes from interactions, and from any main effects that were left out."
    if pcv[0] > 0.9995:
        rest = "No variance is left for interactions at the best estimate, which does not show that there are none."
    source = f"follows from the {terms}" if result.spec.effects else "is additive: the sum of main effects"
    return Finding(
        "PCV",
        f"{PERCENT.text(*pcv)} of the {between} {source}.",
        sentences(meaning, rest),
    )


def _discrimination(result: Protected) -> Iterator[Finding]:
    known = "strata and covariates tell" if result.overview.covariates or where(result.overview) else "strata tell"
    if auc := result.measure("auc", "null"):
        yield Finding(
            "AUC",
            f"{MEASURES['auc'].style.text(*auc)}: how well {known} cases from non-cases (0.5 is chance, 1 perfect).",
            "Strata can differ widely on average and still say little about any one person.",
            in_summary=not where(result.overview),
        )


def _median_ratio(result: Protected) -> Iterator[Finding]:
    for label, name, value in median_ratios(result):
        yield Finding(
            label,
            f"{value} is the {name} between two strata picked at random{where(result.overview)}.",
            "It compares the higher with the lower, so 1 would mean no inequality.",
            in_summary=not where(result.overview),
        )
