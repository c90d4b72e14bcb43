"""The two models side by side: how the variation divides, the coefficients and the fit."""

import polars as pl

from maihda.present import figures
from maihda.present.document import COUNT, P_VALUE, PERCENT, Column, Figure, Finding, Section, Style, Table, resolving
from maihda.present.protection import Protected
from maihda.present.wording import MODELS, capital, fixed_part, intervals_are, measure, sentences

_RATIO, _AUC = Style(2), Style(3)
_MEASURES = {
    "vpc": ("Variance partition coefficient (VPC)", PERCENT),
    "vpc_outcome": ("VPC on the outcome's own scale", PERCENT),
    "pcv": ("Proportional change in variance (PCV)", PERCENT),
    "auc": ("Area under the ROC curve (AUC)", _AUC),
    "auc_fixed": ("AUC of the fixed part alone", _AUC),
    "mor": ("Median odds ratio", _RATIO),
    "mrr": ("Median rate ratio", _RATIO),
}
_ORDINAL_ODDS = "Ratios above 1 favour higher categories. Thresholds are the baseline odds of being below them."
_VARIANCES = {"stratum": "Variance between strata", "residual": "Variance within strata"}


def partition(result: Protected) -> Section:
    overview = result.overview
    findings = (_inequality(result), _additivity(result), _discrimination(result), _median_ratio(result))
    variances = result.variances()
    largest = variances.group_by("level").agg(pl.max_horizontal("estimate", "conf_high").max())
    styles = {f"{level} variance": resolving(size, 4) for level, size in largest.iter_rows()}
    labels = {f"{level} variance": _VARIANCES.get(level, f"Variance: {level}") for level in variances["level"]}
    labels |= {name: label for name, (label, _) in _MEASURES.items()}
    styles |= {name: style for name, (_, style) in _MEASURES.items()}
    rows = pl.concat(
        [variances.with_columns(measure=pl.col("level") + " variance"), result.measures()], how="diagonal_relaxed"
    )
    present = rows["measure"].unique(maintain_order=True)
    names = pl.Series("measure", [name for name in dict.fromkeys([*labels, *present]) if name in present])
    columns = _side_by_side(rows, names, tuple(styles.get(name, _AUC) for name in names))
    scale = "" if overview.family == "gaussian" else f"Variances and the VPC are on the {_scale(result)}."
    table = Table(
        "measures",
        "Variation between and within strata",
        (Column("", names.replace(labels)), *columns),
        sentences(_models(result), scale, intervals_are(overview)),
    )
    split = figures.splits_between(result)
    figure = Figure(
        "variance",
        "How the variation divides",
        sentences(
            "The upper bar divides the null model's variance (the VPC)." if split else "The null model's VPC.",
            "The lower bar divides its dark part again, by the adjusted model (the PCV)." if split else "",
            intervals_are(overview, "Lines and brackets"),
        ),
        lambda: figures.variance(result),
    )
    return Section(tuple(finding for finding in findings if finding), (table,), (figure,))


def coefficients(result: Protected) -> Section:
    overview = result.overview
    ratio = {"logit": "odds ratios", "log": "rate ratios" if overview.unit == "rate" else "ratios of means"}
    as_ratios = overview.link in ratio
    rows = result.coefficients(exponentiate=as_ratios)
    # The adjusted model has every term, in the order to show.
    terms = rows.sort(pl.col("model") == "null", maintain_order=True).unique("term", keep="first", maintain_order=True)
    errors = dict(result.coefficients().select("term", "std_error").iter_rows())
    styles = tuple(resolving(errors[term], 1, at_least=2) for term in terms["term"])
    labels = [
        f"{variable}: {category}" if category is not None else variable or (term if "=" in term else capital(term))
        for term, variable, category in terms.select("term", "variable", "category").iter_rows()
    ]
    columns = (
        Column("", pl.Series(labels)),
        *_side_by_side(rows, terms["term"], styles),
        Column("p-value", terms["p_value"], P_VALUE),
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
        "The intercept is a baseline, not a ratio." if as_ratios and "intercept" in terms["term"] else "",
        _ORDINAL_ODDS if as_ratios and overview.family == "ordinal" else "",
        "Terms that would reveal a small category are hidden." if rows["estimate"].has_nulls() else "",
        intervals_are(overview),
        "The p-values are the adjusted model's, from t tests.",
        "In borderline cases they can disagree with the intervals." if overview.intervals == "posterior" else "",
    )
    return Section(tables=(Table("coefficients", caption, columns, note),))


def fit(result: Protected) -> Section:
    fits = result.fits()
    words = {True: "yes", False: "no"}
    columns = (
        Column("", fits["model"].replace(MODELS)),
        Column("Log-likelihood", fits["log_likelihood"], Style(1)),
        Column("AIC", fits["aic"], Style(1)),
        Column("BIC", fits["bic"], Style(1)),
        Column("Parameters", fits["parameters"], COUNT),
        Column("Converged", fits["converged"].replace_strict(words)),
        Column("A variance is zero", fits["singular"].replace_strict(words)),
    )
    restricted = "REML" in result.overview.estimation
    note = sentences(
        f"Estimated by {result.overview.estimation}.",
        "Restricted likelihoods, and their AIC and BIC, cannot be compared between the models." if restricted else "",
    )
    return Section(tables=(Table("fits", "Model fit", columns, note),))


def _side_by_side(rows: pl.DataFrame, keys: pl.Series, styles: tuple[Style, ...]) -> list[Column]:
    columns = []
    for model, heading in MODELS.items():
        own = keys.to_frame().join(rows.filter(model=model), on=keys.name, how="left", maintain_order="left")
        columns.append(Column(heading, own["estimate"], styles, (own["conf_low"], own["conf_high"])))
    return columns


def _references(result: Protected, terms: pl.DataFrame) -> str:
    references = []
    for dimension in result.overview.dimensions:
        compared = set(terms.filter(pl.col("variable") == dimension.name)["category"])
        others = [label for label in dimension.labels if label not in compared]
        if compared and len(others) == 1:
            references.append(f"{dimension.name} = {others[0]}")
    return f"Reference categories: {', '.join(references)}." if references else ""


def _models(result: Protected) -> str:
    covariates = "the covariates and " if result.overview.covariates else ""
    return (
        f"The null model (Model 1) has {covariates}a random effect for each stratum; "
        f"the adjusted model (Model 2) adds the {fixed_part(result)} of the dimensions."
    )


def _scale(result: Protected) -> str:
    link = result.overview.link
    return "log scale" if link == "log" else f"latent {link} scale"


def _inequality(result: Protected) -> Finding | None:
    overview, vpc = result.overview, measure(result, "vpc", "null")
    if vpc is None:
        return None
    scale = "" if overview.link == "identity" else f", on the {_scale(result)}"
    covariates = "Allowing for the covariates, " if overview.covariates else ""
    return Finding(
        "VPC",
        f"{covariates}{PERCENT.text(*vpc)} of the variation in {overview.outcome} lies between strata{scale}.",
        "The rest is among people in the same stratum. A stratum is a social position, not a cause: "
        "these differences describe inequality and do not explain it.",
    )


def _additivity(result: Protected) -> Finding:
    pcv, terms = measure(result, "pcv", "adjusted"), fixed_part(result)
    if pcv is None:
        return Finding(
            "PCV", f"Undefined: there is next to no variation between strata for the {terms} to account for."
        )
    if pcv[0] < 0:
        return Finding(
            "PCV",
            f"{PERCENT.text(*pcv)}: adding the {terms} does not reduce the variation between strata.",
            "A negative value can arise by chance when the dimensions account for little.",
        )
    meaning = "A main effect is the difference that goes with one identity, whatever the others are."
    rest = "The rest is particular to combinations of identities: interaction."
    if result.spec.effects:
        meaning, rest = "", "The rest comes from interactions, and from any main effects that were left out."
    if pcv[0] > 0.9995:
        rest = "No variance is left for interactions at the best estimate, which does not show that there are none."
    source = f"follows from the {terms}" if result.spec.effects else "is additive: the sum of main effects"
    return Finding("PCV", f"{PERCENT.text(*pcv)} of the variation between strata {source}.", sentences(meaning, rest))


def _discrimination(result: Protected) -> Finding | None:
    auc = measure(result, "auc", "null")
    if auc is None:
        return None
    known = "strata and covariates tell" if result.overview.covariates else "strata tell"
    return Finding(
        "AUC",
        f"{_AUC.text(*auc)}: how well {known} cases from non-cases (0.5 is chance, 1 perfect).",
        "Strata can differ widely on average and still say little about any one person.",
    )


def _median_ratio(result: Protected) -> Finding | None:
    for name, what in (("mor", "odds"), ("mrr", "rate")):
        if ratio := measure(result, name, "null"):
            return Finding(
                name.upper(),
                f"{_RATIO.text(*ratio)} is the median {what} ratio between two strata picked at random.",
                "It compares the higher with the lower, so 1 would mean no inequality.",
            )
    return None
