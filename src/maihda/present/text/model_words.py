"""The description that opens a report: who was analysed, and by which models."""

from collections.abc import Collection

from maihda.analysis.overview import Overview
from maihda.disclosure.protected import Protected
from maihda.disclosure.protected_groups import ProtectedGroups
from maihda.present.text import wording
from maihda.present.text.estimation_words import estimated, mixed_intervals_are
from maihda.present.text.prose import counted, sentences
from maihda.present.text.scales import FAMILY_WORDS


def of_analysis(result: Protected) -> str:
    overview = result.overview
    possible = f" (of {overview.possible_strata:,} possible)" if overview.possible_strata > overview.strata else ""
    return _description(overview, [result], f"{overview.strata:,} strata{possible}", "")


def of_groups(shown: ProtectedGroups) -> str:
    of = f" (of {len(shown.labels)})" if shown.reasons else ""
    groups = f"{counted(len(shown.results), 'group', 'groups')}{of}. Strata"
    return _description(shown.overview, shown.results.values(), groups, ", fitted to each group separately")


def _description(overview: Overview, results: Collection[Protected], divided_into: str, fitted: str) -> str:
    """`overview` is what the results have in common, and their counts are added up."""
    spec = next(iter(results)).spec
    people = sum(result.overview.people for result in results)
    eligible = sum(result.eligible for result in results)
    of_eligible = f" (of {eligible:,} eligible)" if any(result.left_out for result in results) else ""
    dimensions = " × ".join(wording.introduced(overview, each.name) for each in overview.dimensions)
    read, dropped, reasons = wording.exclusions(overview, results)
    observations = sum(result.overview.observations for result in results)
    covariates = "; ".join(wording.covariate(results, name) for name in overview.covariates)
    family = FAMILY_WORDS[overview.family].title.format(link=overview.link)
    return sentences(
        f"{people:,} people{of_eligible} in {divided_into}: {dimensions}.",
        f"Dropped {dropped:,} of {read:,} rows ({reasons})." if reasons else "",
        f"{observations:,} observations; baseline is {overview.time} = {overview.baseline}." if overview.time else "",
        f"Covariates: {covariates}." if covariates else "",
        "Strata are assumed to change at one rate." if overview.time and not spec.stratum_slope else "",
        f"{family} {'growth models' if overview.time else 'models'}, by {overview.estimation}{fitted}.",
        "The models are of the outcome's logarithm." if overview.transform else "",
        f"Weighted by {spec.weights}." if spec.weights else "",
        f"Clustered by {spec.psu}." if spec.psu else "",
        f"Pooled over {overview.imputations} imputed copies." if overview.imputations else "",
        estimated(overview).estimates,
        mixed_intervals_are(overview) or "Point estimates only.",
    )
