"""What was done, in a paper's words. Each function yields one paragraph's sentences, some of them empty."""

from collections.abc import Collection, Iterable, Iterator
from importlib.metadata import version

from maihda.analysis.overview import Overview
from maihda.disclosure.protected import Protected
from maihda.present.further_analyses import FURTHER
from maihda.present.sections.weighting_section import SCALINGS
from maihda.present.text import wording
from maihda.present.text.estimation_words import estimated, level
from maihda.present.text.prose import counted, listed
from maihda.present.text.scales import FAMILY_WORDS, LINK_WORDS, scale_of_interaction
from maihda.present.text.wording import fixed_part, named, where
from maihda.spec import Spec

_MOST_CATEGORIES = 8  # to list


def strata(result: Protected, overview: Overview) -> Iterator[str]:
    dimensions = [
        f"{named(overview, each.name)} "
        f"({'; '.join(each.labels) if len(each.labels) <= _MOST_CATEGORIES else f'{len(each.labels)} categories'})"
        for each in overview.dimensions
    ]
    yield (
        "We used multilevel analysis of individual heterogeneity and discriminatory accuracy (MAIHDA; Evans et al. "
        "2018; Merlo 2018; Evans et al. 2024)."
    )
    yield f"Intersectional strata were the combinations of {listed(dimensions)}."
    yield (
        "We treat a stratum as a social position, not a cause: the analysis describes inequality and does "
        "not explain it."
    )
    name, spec = named(overview, overview.outcome), result.spec
    if spec.trials:
        yield f"The outcome was {name}, as cases out of {named(overview, spec.trials)}."
    elif overview.event is not None and wording.outcome_name(overview) == name:
        yield f"The outcome was {name} (yes or no)."
    elif overview.event is not None:
        yield f"The outcome was binary, with {name} = {overview.event} counted as a case."
    else:
        family = FAMILY_WORDS[overview.family]
        kind = family.outcome.format(
            categories=listed(result.distribution()["category"]) if family.has_categories else ""
        )
        offset = f", with the logarithm of {named(overview, spec.exposure)} as an offset" if spec.exposure else ""
        yield f"The outcome was {name}{kind}{', modelled as its logarithm' if overview.transform else ''}{offset}."
    if spec.frequency:
        yield f"Each row stood for the number of people given in {spec.frequency}."


def models(result: Protected, alone: bool) -> Iterator[str]:
    """A result that is not `alone` stands for several groups, so its own counts are left out."""
    overview, spec = result.overview, result.spec
    nesting = "occasions within people within strata" if overview.time else "people within strata"
    growth, source = (" growth", " (Bell et al. 2024)") if overview.time else ("", "")
    regression = FAMILY_WORDS[overview.family].regression.format(link=LINK_WORDS[overview.link].regression)
    yield f"We fitted two multilevel {regression}{growth} models, of {nesting}{source}."
    contexts = [f"each group of {named(overview, name)}" for name, _ in overview.contexts]
    levels = ["each stratum", *contexts, *(["each person"] if overview.time else [])]
    yield f"The null model (Model 1) had a random intercept for {listed(levels)}."
    if overview.time:
        time = named(overview, overview.time)
        curve = "linearly" if spec.degree == 1 else f"as a polynomial of degree {spec.degree}"
        whose = "person and by stratum" if spec.stratum_slope else "person but not by stratum"
        yield f"Time ({time}) was measured from {overview.baseline}, the baseline, and entered {curve};"
        yield f"its effect varied at random by {whose}, in correlation with the intercepts."
    if slopes := listed(named(overview, name) for name in overview.slopes):
        yield f"The model had a fixed effect of {slopes}, with correlated random slopes by stratum."
    varying = listed(named(overview, name) for name in wording.stratum_slopes(result))
    terms = "each dimension as a categorical main effect"
    if spec.effects:
        terms = "fixed effects of " + listed(
            " × ".join(named(overview, name) for name in term) for term in spec.effects
        )
        if any(len(term) > 1 for term in spec.effects):
            terms += ", with any lower-order terms"
    products = f", and their products with {varying}" if varying else ""
    yield f"The adjusted model (Model 2) added {terms}{products}."
    if overview.covariates:
        codings = (
            f"{named(overview, name)} ({how.removeprefix('numeric, ')})" for name, how in overview.covariates.items()
        )
        yield f"Both models included {listed(codings)}."
        if alone:
            yield "We also fitted a crude null model, without covariates, to the same sample."


def measures(result: Protected) -> Iterator[str]:
    overview, names = result.overview, set(result.measures()["measure"])
    yield (
        f"The variance partition coefficient (VPC) is the share of the total variance{where(overview)} that "
        "lies between strata."
    )
    yield FAMILY_WORDS[overview.family].vpc.format(level_one=LINK_WORDS[overview.link].level_one)
    yield (
        "The proportional change in variance (PCV) is the share of Model 1's variance between strata that the "
        f"{fixed_part(result)} account for."
    )
    if "auc" in names:
        yield "We measured discriminatory accuracy by the area under the receiver operating characteristic curve (AUC)."
    if "mor" in names:
        yield "We also expressed the variance between strata as a median odds ratio (Larsen and Merlo 2005)."
    if "mrr" in names:
        yield "We also expressed the variance between strata as a median rate ratio."
    others = {
        "the whole sample's covariates": overview.covariates,
        "the contexts' effects": overview.contexts,
        "the people's effects": overview.time,
    }
    averaged = f", averaged over {over}" if (over := listed(name for name, has in others.items() if has)) else ""
    yield f"We predicted each stratum's {overview.unit}{where(overview)} from Model 2{averaged}."
    if overview.transform:
        yield "These are arithmetic means in the original units, by smearing (Duan 1983)."
    yield f"A stratum's interaction is that prediction minus the one from the {fixed_part(result)} alone."
    yield scale_of_interaction(overview)
    if overview.intervals:
        yield "We flagged strata whose interaction's interval excluded zero, with no correction for their number."


def estimation(result: Protected, alone: bool) -> Iterator[str]:
    overview, words = result.overview, estimated(result.overview)
    yield words.fitted.format(likelihood=_likelihood(overview), level=level(overview))
    yield from _design(overview, alone)
    draws = "draws" if overview.imputations else f"up to {result.spec.draws:,} draws"
    yield words.intervals_from.format(level=level(overview), draws=draws)
    if words.uses_priors:
        yield from _priors(result)
        if alone and overview.unequal_spread:
            yield "The intervals allow for the residual variance, which differed between strata."
    if copies := overview.imputations:
        yield f"We fitted each of {copies} imputed data sets separately and pooled the results {words.pooled}."


def _likelihood(overview: Overview) -> str:
    """A name such as "ML (Laplace)", spelt out."""
    name, _, approximation = overview.estimation.partition(" ")
    method = "restricted maximum likelihood" if name == "REML" else "maximum likelihood"
    approximation = approximation.strip("()").replace("Laplace", "the Laplace approximation")
    return f"{method}, with {approximation}" if approximation else method


def _design(overview: Overview, alone: bool) -> Iterator[str]:
    design = overview.sampling
    if design is None:
        return
    if design.scaling:
        whose = "each person's contribution to the" if overview.time else "the"
        yield (
            f"Sampling weights ({design.weights}) entered {whose} pseudo-likelihood "
            f"(Rabe-Hesketh and Skrondal 2006), {SCALINGS[design.scaling]}; descriptive statistics used them as given."
        )
    within = f" in {design.design_strata[1]:,} design strata" if design.design_strata else ""
    within = " within design strata" if within and not alone else within
    if not estimated(overview).allows_for_design:
        yield "The intervals treated the scaled weights as counts."
    elif design.psu:
        number, freedom = (f"{design.psu[1]:,}", f" ({design.freedom} degrees of freedom)") if alone else ("the", "")
        lowered = "; each stratum's design effect also lowered its weight in the estimates"
        yield (
            f"We allowed for {number} primary sampling units{within}, taken as drawn with replacement{freedom}"
            f"{lowered if design.scaling in (None, 'effective') else ''}."
        )
    else:
        yield f"People were taken to be sampled independently{within}, without clustering."


def _priors(result: Protected) -> Iterator[str]:
    overview, stated = result.overview, result.spec.priors
    has_slopes = bool(wording.slope_terms(overview))
    if stated:
        yield f"We set these priors: {'; '.join(f'{name}, {prior}' for name, prior in stated.items())}."
    is_scaled = FAMILY_WORDS[overview.family].has_scaled_priors
    scale = "the outcome's standard deviation" if is_scaled else "1"
    per = ", per standard deviation of a slope's variable" if has_slopes else ""
    spreads = f"half-t for the random effects' standard deviations (3 degrees of freedom; scale {scale}{per})"
    coefficients = (
        "flat for coefficients"
        if is_scaled
        else "standard normal for coefficients on standardised contrasts (nearly flat for the intercept, and "
        "widened for very large effects)"
    )
    priors = (spreads, "LKJ for their correlations", coefficients) if has_slopes else (spreads, coefficients)
    yield f"{'The other priors' if stated else 'Priors'} were {listed(priors)}."


def further(result: Protected, done: Iterable[str]) -> Iterator[str]:
    for name in done:
        sentence = FURTHER[name].methods
        yield sentence if isinstance(sentence, str) else sentence(result)


def software(results: Collection[Protected], spec: Spec) -> Iterator[str]:
    if any(result.hidden for result in results):
        yield (
            f"We do not show the own results of strata of fewer than {spec.min_cell} people, and kept such strata in "
            "the models only where their outcomes could not be worked out from the rest."
        )
    if shrunk := sum(result.shrunk for result in results if result.has_strata):
        yield (
            f"Nor do we show those of {counted(shrunk, 'stratum', 'strata')} that fell below that size when people "
            "were left out for the same reason."
        )
    if shuffled := sum(result.shuffled for result in results):
        yield (
            f"So that no case could be placed, we reassigned {shuffled:,} people of a minority with few cases at "
            "random among that minority's own small strata, which left its totals unchanged."
        )
    yield f"We used the Python package maihda, version {version('maihda')}, with random seed {spec.seed}."
