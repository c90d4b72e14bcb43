"""What only a Bayesian report has: the priors, the sensitivity to them, and its own criteria of fit."""

import polars as pl

from maihda.disclosure.protected import Protected
from maihda.present.document import COUNT, PERCENT, Column, Finding, Section, Style, Table
from maihda.present.sections.shared_columns import interval
from maihda.present.text import wording
from maihda.present.text.estimation_words import intervals_are
from maihda.present.text.number_styles import variance_style
from maihda.present.text.prose import sentences
from maihda.present.text.scales import FAMILY_WORDS
from maihda.present.text.wording import MODELS


def fit(result: Protected) -> Section:
    fits = result.fits()
    headings = {"dic": "DIC", "p_dic": "pD", "waic": "WAIC", "looic": "LOOIC", "looic_se": "SE of LOOIC"}
    columns = (
        Column("", fits["model"].replace(MODELS)),
        *(Column(heading, fits[name], Style(1)) for name, heading in headings.items()),
        Column("High Pareto k", fits["high_pareto_k"], PERCENT),
        Column("Effective draws", fits["effective_draws"], COUNT),
        Column("Sampler's checks", fits["converged"].replace_strict({True: "passed", False: "failed"})),
    )
    note = (
        "DIC is the deviance information criterion, with pD effective parameters; WAIC is the widely applicable one; "
        "LOOIC is from leaving out one observation at a time (PSIS-LOO). Lower is better. High Pareto k is the share "
        "of observations for which LOOIC is unreliable."
    )
    return Section((_priors(result),), (Table("fits", "Model fit", columns, note),))


def _priors(result: Protected) -> Finding:
    overview, stated = result.overview, len(result.spec.priors)
    has_slopes = bool(wording.slope_terms(overview))
    scale = "the outcome's SD" if FAMILY_WORDS[overview.family].has_scaled_priors else "1"
    defaults = sentences(
        f"By default each SD has a half-t prior with 3 degrees of freedom and a scale of "
        f"{scale}{' (for a slope, per SD of its column)' if has_slopes else ''}.",
        "Correlations have an LKJ prior." if has_slopes else "",
        "Coefficients have flat priors."
        if FAMILY_WORDS[overview.family].has_scaled_priors
        else "Coefficients have normal(0, 1) priors on standardised contrasts; the intercept's is nearly flat.",
    )
    text = f"{stated} stated (see the notes), and otherwise weak defaults." if stated else "Weak defaults."
    return Finding("Priors", text, defaults)


def sensitivity(result: Protected) -> Section:
    overview, table = result.overview, result.prior_sensitivity()
    vpc, pcv, variance, shift = (
        table.filter(measure=name) for name in ("vpc", "pcv", "adjusted_variance", "largest_shift")
    )
    ranges = [
        f"the {name} runs from {PERCENT.text(ends[0])} to {PERCENT.text(ends[-1])}"
        for name, rows in (("VPC", vpc), ("PCV", pcv))
        if len(ends := rows["estimate"].drop_nulls().sort())
    ]
    largest = Style(2).text(shift.select(pl.col("estimate").max()).item())
    finding = Finding(
        "Sensitivity",
        f"Under {len(vpc)} sets of priors, {' and '.join(ranges)}. "
        f"No stratum's estimate moves by more than {largest} posterior SDs.",
        "A result that moves much with the prior is one about which the data say little.",
    )
    columns = (
        Column("Priors", vpc["prior"]),
        interval("VPC", vpc, PERCENT),
        interval("PCV", pcv, PERCENT),
        interval("Stratum variance, adjusted", variance, variance_style(variance)),
        Column("Largest shift", shift["estimate"], Style(2)),
    )
    note = sentences(
        "The widths are those of the SDs' priors, against the default; the inverse gamma is on the variances.",
        "The largest shift is that of any stratum's estimate from the first row's, in posterior SDs.",
        "Small shifts can be Monte Carlo error alone.",
        intervals_are(overview),
    )
    sensitive = Table("sensitivity", "Sensitivity to the priors", columns, note)
    return Section((finding,), (sensitive,), data={"prior_sensitivity": result.prior_sensitivity})
