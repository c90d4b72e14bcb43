"""The two models side by side: how the variation divides, the coefficients and the fit."""

import polars as pl

from maihda.present import figures, wording
from maihda.present.document import COUNT, P_VALUE, PERCENT, Column, Figure, Finding, Section, Style, Table, resolving
from maihda.present.protection import Protected
from maihda.present.sections.columns import direction, side_by_side
from maihda.present.wording import MODELS, capital, fixed_part, intervals_are, latent_scale, measure, sentences, where

_RATIO, _AUC = Style(2), Style(3)
MEASURES = {
    "vpc": ("Variance partition coefficient (VPC)", PERCENT),
    "vpc_outcome": ("VPC on the outcome's own scale", PERCENT),
    "pcv": ("Proportional change in variance (PCV)", PERCENT),
    "auc": ("Area under the ROC curve (AUC)", _AUC),
    "auc_fixed": ("AUC of the fixed part alone", _AUC),
    "mor": ("Median odds ratio", _RATIO),
    "mrr": ("Median rate ratio", _RATIO),
}
_ORDINAL_ODDS = "Ratios above 1 favour higher categories. Thresholds are the baseline odds of being below them."
_OF_SLOPES = ("vpc_intercept", "vpc_slope", "pcv_slope", "slope_variance", "yardstick")  # they have their own tables


def partition(result: Protected) -> Section:
    overview, variances = result.overview, result.variances()
    measures = result.measures().filter(~pl.col("measure").is_in(_OF_SLOPES))
    keys = variances.select("level", "term").unique(maintain_order=True)
    labels = [_variance_label(result, level, term) for level, term in keys.iter_rows()]
    styles = [wording.variance_style(variances.filter(level=level, term=term)) for level, term in keys.iter_rows()]
    for name in dict.fromkeys([*MEASURES, *measures["measure"]]):
        if name in measures["measure"]:
            label, style = MEASURES.get(name, (name, _AUC))
            keys = keys.vstack(pl.DataFrame({"level": [None], "term": [name]}, keys.schema))
            labels.append(label)
            styles.append(style)
    rows = pl.concat([variances, measures.with_columns(term="measure")], how="diagonal_relaxed")
    table = Table(
        "measures",
        "Variation between and within strata",
        (Column("", pl.Series(labels)), *side_by_side(rows, keys, tuple(styles))),
        sentences(
            _models(result),
            "" if overview.family == "gaussian" else f"Variances and the VPC are on the {latent_scale(overview)}.",
            "Variances and the VPC are of the outcome's logarithm." if overview.transform else "",
            f"Baseline is {overview.time} = {overview.baseline}." if overview.time else "",
            f"The VPC, the PCV and any median ratio are{where(overview)}." if where(overview) else "",
            f"An intercept's variance is at {_origin(result)}." if overview.slopes else "",
            _time_unit(result),
            "Estimates are posterior medians; the PCV is from the two median variances." * result.spec.is_bayes,
            wording.mixed_intervals_are(overview),
        ),
    )
    several = wording.has_levels(overview)
    figure = Figure(
        "variance",
        f"How the variation divides{where(overview)}",
        sentences(
            "Each level's share of the null model's variance; that of the strata is the VPC."
            if several
            else "The strata's share of the null model's variance is the VPC.",
            "The lower bar divides that share again, by the adjusted model (the PCV)."
            if figures.splits_between(result)
            else "",
            intervals_are(overview, "Lines and brackets", of_variances=True),
        ),
        lambda: figures.variance(result),
    )
    return Section(tuple(filter(None, [_inequality(result)])), (table,), (figure,))


def further_measures(result: Protected) -> Section:
    findings = (_additivity(result), _discrimination(result), _median_ratio(result))
    return Section(tuple(filter(None, findings)))


def _variance_label(result: Protected, level: str, term: str) -> str:
    overview, among = result.overview, wording.level_name(result.overview, level)
    own = result.variances().filter(level=level)["term"].unique(maintain_order=True)
    if len(own) == 1:
        return f"Variance {among}"
    for first in own:  # a column's name may have a colon too
        if term.startswith(f"{first}:") and (second := term.removeprefix(f"{first}:")) in own:
            names = (wording.term_name(overview, each) for each in (first, second))
            return f"Covariance {among}: {' and '.join(names)}"
    return f"Variance {among}: {wording.term_name(overview, term)}"


def coefficients(result: Protected) -> Section:
    overview = result.overview
    ratio = {"logit": "odds ratios", "log": "rate ratios" if overview.unit == "rate" else "ratios of means"}
    if overview.transform:
        ratio["log"] = "ratios of geometric means"
    as_ratios = overview.link in ratio
    rows, is_bayes = result.coefficients(), result.spec.is_bayes
    steps = _steps(result, rows) if as_ratios else {}
    step = pl.col("term").replace_strict(steps, default=1.0) if steps else pl.lit(1.0)
    rows = rows.with_columns(pl.col("estimate", "conf_low", "conf_high", "std_error") * step)
    if as_ratios:
        rows = rows.with_columns(pl.col("estimate", "conf_low", "conf_high").clip(upper_bound=700).exp())
    # The adjusted model has every term, in the order to show.
    terms = rows.sort(pl.col("model") == "null", maintain_order=True).unique("term", keep="first", maintain_order=True)
    errors = dict(rows.select("term", "std_error").iter_rows())
    styles = tuple(resolving(errors[term], 1, at_least=2) for term in terms["term"])
    labels = [
        _term_label(result, term, variable, category) + (f" (per {steps[term]:g})" if term in steps else "")
        for term, variable, category in terms.select("term", "variable", "category").iter_rows()
    ]
    columns = (
        Column("", pl.Series(labels)),
        *side_by_side(rows, terms.select("term"), styles),
        *(direction(terms) or [Column("p-value", terms["p_value"], P_VALUE)]),
    )
    caption = "Fixed effects"
    if as_ratios:
        caption += f", as {ratio[overview.link]}"
    elif overview.link != "identity":
        caption += f", on the {overview.link} scale"
    note = sentences(
        _references(result, terms),
        "; ".join(f"{name}: {coding}" for name, coding in overview.covariates.items())
        + "." * bool(overview.covariates),
        f"The intercept and the dimensions' own terms are at {_origin(result)}." if where(overview) else "",
        _time_unit(result),
        "The intercept is a baseline, not a ratio." if as_ratios and "intercept" in terms["term"] else "",
        _ORDINAL_ODDS if as_ratios and overview.family == "ordinal" else "",
        "Terms that would reveal a small category are hidden." if rows["estimate"].has_nulls() else "",
        intervals_are(overview),
        f"Estimates are posterior means{', exponentiated' * as_ratios}. {wording.DIRECTION} It is the adjusted model's."
        if is_bayes
        else "The p-values are the adjusted model's, from t tests.",
        "In borderline cases they can disagree with the intervals."
        if overview.intervals in ("posterior", "bootstrap") and not is_bayes
        else "",
    )
    return Section(tables=(Table("coefficients", caption, columns, note),))


def _steps(result: Protected, rows: pl.DataFrame) -> dict[str, float]:
    """The terms in a numeric column whose unit is far too large for a ratio, and the amount to use instead."""
    numeric = rows.filter(pl.col("variable").is_not_null(), pl.col("category").is_null())["term"]
    steps = {term: wording.readable_step(rows.filter(term=term)) for term in numeric}
    for slope in wording.slope_terms(result.overview):
        own = [term for term in rows["term"] if term == slope or term.endswith(f":{slope}")]
        steps |= dict.fromkeys(own, wording.slope_step(result, slope))
    return {term: step for term, step in steps.items() if step != 1}


def fit(result: Protected) -> Section:
    if result.spec.is_bayes:
        return Section()
    fits = result.fits()
    words = {True: "yes", False: "no"}
    columns = (
        Column("", fits["model"].replace(MODELS)),
        Column("Log-likelihood", fits["log_likelihood"], Style(1)),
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


def _origin(result: Protected) -> str:
    """Where the user's coding puts the intercept, which may be far from the data."""
    overview = result.overview
    places = [f"{name} = {0 if name in overview.slope_terms else 'its reference'}" for name in overview.slopes]
    return " and ".join(["baseline"] * bool(overview.time) + places)


def _time_unit(result: Protected) -> str:
    overview = result.overview
    return f"Terms in {overview.time} are per {overview.time_unit}." if overview.time_unit else ""


def _term_label(result: Protected, term: str, variable: str | None, category: str | None) -> str:
    if category is not None:
        return f"{variable}: {category}"
    if variable is None and "=" in term:
        for slope in wording.slope_terms(result.overview):
            first, product, power = term.rpartition(f":{slope}")
            if product and (not power or power.startswith("^")):
                return f"{first.replace('=', ': ', 1)} × {wording.term_name(result.overview, slope)}{power}"
    return variable or (term if "=" in term or "^" in term else capital(term))


def _references(result: Protected, terms: pl.DataFrame) -> str:
    references = []
    for dimension in result.overview.dimensions:
        compared = set(terms.filter(pl.col("variable") == dimension.name)["category"])
        others = [label for label in dimension.labels if label not in compared]
        if compared and len(others) == 1:
            references.append(f"{dimension.name} = {others[0]}")
    return f"Reference categories: {', '.join(references)}." if references else ""


def _models(result: Protected) -> str:
    overview = result.overview
    covariates = "the covariates and " if overview.covariates else ""
    levels = ["stratum", *(name for name, _ in overview.contexts), *(["person"] if overview.time else [])]
    time = [overview.time] if overview.time and result.spec.stratum_slope else []
    varying = " and ".join([*time, *overview.slopes])
    slopes = f", with slopes on {varying} that differ by stratum" if varying else ""
    products = f" and their products with {varying}" if varying else ""
    return (
        f"The null model (Model 1) has {covariates}a random effect for each {' and each '.join(levels)}{slopes}; "
        f"the adjusted model (Model 2) adds the {fixed_part(result)} of the dimensions{products}."
    )


def _inequality(result: Protected) -> Finding | None:
    overview, vpc = result.overview, measure(result, "vpc", "null")
    if vpc is None:
        return None
    scale = "" if overview.link == "identity" else f", on the {latent_scale(overview)}"
    covariates = "Allowing for the covariates, " if overview.covariates else ""
    return Finding(
        "VPC",
        f"{covariates}{PERCENT.text(*vpc)} of the variation in {wording.named(overview, overview.outcome)}"
        f"{where(overview)} lies between strata{scale}.",
        ("" if wording.has_levels(overview) else "The rest is among people in the same stratum. ")
        + "A stratum is a social position, not a cause: "
        "these differences describe inequality and do not explain it.",
    )


def _additivity(result: Protected) -> Finding:
    pcv, terms = measure(result, "pcv", "adjusted"), fixed_part(result)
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


def _discrimination(result: Protected) -> Finding | None:
    auc = measure(result, "auc", "null")
    if auc is None:
        return None
    overview = result.overview
    known = "strata and covariates tell" if overview.covariates or where(overview) else "strata tell"
    return Finding(
        "AUC",
        f"{_AUC.text(*auc)}: how well {known} cases from non-cases (0.5 is chance, 1 perfect).",
        "Strata can differ widely on average and still say little about any one person.",
        in_summary=not where(result.overview),
    )


def _median_ratio(result: Protected) -> Finding | None:
    for name, what in (("mor", "odds"), ("mrr", "rate")):
        if ratio := measure(result, name, "null"):
            return Finding(
                name.upper(),
                f"{_RATIO.text(*ratio)} is the median {what} ratio between two strata picked at random"
                f"{where(result.overview)}.",
                "It compares the higher with the lower, so 1 would mean no inequality.",
                in_summary=not where(result.overview),
            )
    return None
