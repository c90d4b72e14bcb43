"""What was done, in a paper's words. Each function yields one paragraph's sentences, some of them empty."""

from collections.abc import Collection, Iterable, Iterator
from importlib.metadata import version

from maihda.analysis.overview import Overview
from maihda.disclosure.protected import Protected
from maihda.present.sections.weighting_section import SCALINGS
from maihda.present.text import wording
from maihda.present.text.prose import listed
from maihda.present.text.scales import is_gaussian, is_ordinal, regression_name, scale_of_interaction, scale_of_vpc
from maihda.present.text.wording import fixed_part, named, where
from maihda.spec import Spec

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
    elif is_ordinal(overview):
        yield f"The outcome was {name}, in the order {listed(result.distribution()['category'])}."
    elif is_gaussian(overview):
        yield f"The outcome was {name}{', modelled as its logarithm' * bool(overview.transform)}."
    else:
        offset = f", with the logarithm of {named(overview, spec.exposure)} as an offset" if spec.exposure else ""
        yield f"The outcome was {name}, a count{offset}."
    if spec.frequency:
        yield f"Each row stood for the number of people given in {spec.frequency}."


def models(result: Protected, alone: bool) -> Iterator[str]:
    """A result that is not `alone` stands for several groups, so its own counts are left out."""
    overview, spec = result.overview, result.spec
    nesting = "occasions within people within strata" if overview.time else "people within strata"
    growth, source = (" growth", " (Bell et al. 2024)") if overview.time else ("", "")
    yield f"We fitted two multilevel {regression_name(overview)}{growth} models, of {nesting}{source}."
    contexts = [f"each group of {named(overview, name)}" for name, _ in overview.contexts]
    levels = ["each stratum", *contexts, *["each person"] * bool(overview.time)]
    yield f"The null model (Model 1) had a random intercept for {listed(levels)}."
    varying = [named(overview, name) for name in overview.slopes]
    if overview.time:
        time = named(overview, overview.time)
        curve = "linearly" if spec.degree == 1 else f"as a polynomial of degree {spec.degree}"
        whose = "person and by stratum" if spec.stratum_slope else "person but not by stratum"
        yield f"Time ({time}) was measured from {overview.baseline}, the baseline, and entered {curve};"
        yield f"its effect varied at random by {whose}, in correlation with the intercepts."
    if varying:
        yield f"The model had a fixed effect of {listed(varying)}, with correlated random slopes by stratum."
    varying[:0] = [named(overview, overview.time)] if overview.time and spec.stratum_slope else []
    terms = "each dimension as a categorical main effect"
    if spec.effects:
        terms = "fixed effects of " + listed(
            " × ".join(named(overview, name) for name in term) for term in spec.effects
        )
        terms += ", with any lower-order terms" * any(len(term) > 1 for term in spec.effects)
    products = f", and their products with {listed(varying)}" if varying else ""
    yield f"The adjusted model (Model 2) added {terms}{products}."
    if overview.covariates:
        codings = (
            f"{named(overview, name)} ({how.removeprefix('numeric, ')})" for name, how in overview.covariates.items()
        )
        yield f"Both models included {listed(codings)}."
        yield "We also fitted a crude null model, without covariates, to the same sample." * alone


def measures(result: Protected) -> Iterator[str]:
    overview, names = result.overview, set(result.measures()["measure"])
    yield (
        f"The variance partition coefficient (VPC) is the share of the total variance{where(overview)} that "
        "lies between strata."
    )
    yield scale_of_vpc(overview)
    yield (
        "The proportional change in variance (PCV) is the share of Model 1's variance between strata that the "
        f"{fixed_part(result)} account for."
    )
    if "auc" in names:
        yield "We measured discriminatory accuracy by the area under the receiver operating characteristic curve (AUC)."
    if "mor" in names:
        yield "We also expressed the variance between strata as a median odds ratio (Larsen and Merlo 2005)."
    yield "We also expressed the variance between strata as a median rate ratio." * ("mrr" in names)
    over = ["the whole sample's covariates"] * bool(overview.covariates)
    over += ["the contexts' effects"] * bool(overview.contexts) + ["the people's effects"] * bool(overview.time)
    averaged = f", averaged over {listed(over)}" if over else ""
    yield f"We predicted each stratum's {overview.unit}{where(overview)} from Model 2{averaged}."
    if overview.transform:
        yield "These are arithmetic means in the original units, by smearing (Duan 1983)."
    yield f"A stratum's interaction is that prediction minus the one from the {fixed_part(result)} alone."
    yield scale_of_interaction(overview)
    if overview.intervals:
        yield "We flagged strata whose interaction's interval excluded zero, with no correction for their number."


def estimation(result: Protected, alone: bool) -> Iterator[str]:
    overview, spec = result.overview, result.spec
    draws, level = f"up to {spec.draws:,} draws" if not overview.imputations else "draws", f"{overview.level * 100:g}%"
    if spec.is_bayes:
        yield "We fitted the models by Bayesian sampling, and report posterior means of coefficients and predictions,"
        yield f"posterior medians of other quantities, and {level} credible intervals."
    else:
        name, _, approximation = overview.estimation.partition(" ")
        method = "restricted maximum likelihood" if name == "REML" else "maximum likelihood"
        approximation = approximation.strip("()").replace("Laplace", "the Laplace approximation")
        yield f"We fitted the models by {method}{f', with {approximation}' if approximation else ''}."
    yield from _design(result, alone)
    if overview.intervals == "conventional":
        yield (
            f"Intervals ({level}) are from the profile likelihood for variances, from standard errors for "
            "coefficients, and from conditional standard deviations for strata; the last take the other "
            "parameters as known."
        )
    elif overview.intervals:
        if overview.intervals == "bootstrap":
            yield f"Intervals ({level}) for variances, and measures made from them, are from a parametric bootstrap."
        if not spec.is_bayes:
            which = "The other intervals" if overview.intervals == "bootstrap" else f"Intervals ({level})"
            yield f"{which} are quantiles of {draws} from the posterior distribution, extended where necessary to"
            yield "include the estimate" + (
                "."
                if overview.intervals == "bootstrap"
                else ", and to reach zero for a variance that a likelihood-ratio test could not tell from zero."
            )
        yield from _priors(result)
        yield "The intervals allow for the residual variance, which differed between strata." * (
            alone and overview.unequal_spread
        )
    else:
        yield "We computed no intervals."
    if overview.imputations:
        yield f"We fitted each of {overview.imputations} imputed data sets separately and pooled the results"
        yield (
            "by combining their draws."
            if spec.is_bayes
            else (
                "by Rubin's rules for tests (Barnard and Rubin 1999)"
                + ", and by combining their draws for intervals" * bool(overview.intervals)
                + "."
            )
        )


def _design(result: Protected, alone: bool) -> Iterator[str]:
    overview, design = result.overview, result.overview.sampling
    if design is None:
        return
    if design.scaling:
        whose = "each person's contribution to" if overview.time else "the"
        yield (
            f"Sampling weights ({design.weights}) entered {whose}{' the' * bool(overview.time)} pseudo-likelihood "
            f"(Rabe-Hesketh and Skrondal 2006), {SCALINGS[design.scaling]}; descriptive statistics used them as given."
        )
    within = f" in {design.design_strata[1]:,} design strata" if design.design_strata else ""
    within = within if alone else " within design strata" * bool(within)
    if overview.intervals == "conventional":
        yield "The intervals treated the scaled weights as counts."
    elif design.psu:
        yield (
            f"We allowed for {f'{design.psu[1]:,}' if alone else 'the'} primary sampling units{within}, taken as drawn "
            "with replacement"
            + f" ({design.freedom} degrees of freedom)" * alone
            + "; each stratum's design effect also lowered its weight in the estimates"
            * (design.scaling in (None, "effective"))
            + "."
        )
    else:
        yield f"People were taken to be sampled independently{within}, without clustering."


def _priors(result: Protected) -> Iterator[str]:
    overview, stated = result.overview, result.spec.priors
    has_slopes = bool(wording.slope_terms(overview))
    if stated:
        yield f"We set these priors: {'; '.join(f'{name}, {prior}' for name, prior in stated.items())}."
    scale = (
        "the outcome's standard deviation" if is_gaussian(overview) else "1"
    ) + ", per standard deviation of a slope's variable" * has_slopes
    priors = [f"half-t for the random effects' standard deviations (3 degrees of freedom; scale {scale})"]
    priors += ["LKJ for their correlations"] * has_slopes
    priors.append(
        "flat for coefficients"
        if is_gaussian(overview)
        else "standard normal for coefficients on standardised contrasts (nearly flat for the intercept, and "
        "widened for very large effects)"
    )
    yield f"{'The other priors' if stated else 'Priors'} were {listed(priors)}."


def further(result: Protected, done: Collection[str]) -> Iterator[str]:
    options = result.options
    words = {
        "depth": "To see how deep the interactions go, we added all those of each order in turn as fixed "
        "effects, until "
        "a restricted likelihood-ratio test at the 5% level found no variance left between strata (Bell et al. 2019).",
        "structured": "A structured model added to the main effects a random term for each pair of dimensions.",
        "random": "A random-effects model had random terms for the dimensions themselves and for their pairs.",
        "additive": "We also measured each stratum's departure from additivity in the outcome's own units.",
        "contributions": "We divided the PCV among the dimensions by their Shapley values.",
        "contrasts": "We computed differences and ratios between the predictions for sets of strata.",
        "diagnostics": "We checked the assumptions of Model 2.",
        "sensitivity": "We repeated the analysis under other priors for the variances.",
    }
    yield from (text for name, text in words.items() if name in done)
    if "compare" in done and (others := _learners(result.compare().drop_nulls("estimate")["method"])):
        yield f"We compared the strata's estimates with those from {others}."
    if "importance" in done:
        yield "We used tree-based methods to see which variables predict the outcome."
    if "cross_validate" in done:
        others = _learners(result.cross_validate()["method"])
        yield (
            f"We compared predictions{f' with those of {others}' * bool(others)} by {options.folds}-fold "
            "cross-validation."
        )


def _learners(methods: Iterable[str]) -> str:
    return listed(_LEARNERS[name] for name in dict.fromkeys(methods) if name in _LEARNERS)


def software(spec: Spec, hides: bool) -> Iterator[str]:
    if hides:
        yield (
            f"We do not show the own results of strata of fewer than {spec.min_cell} people, and kept such strata in "
            "the models only where their outcomes could not be worked out from the rest."
        )
    yield f"We used the Python package maihda, version {version('maihda')}, with random seed {spec.seed}."
