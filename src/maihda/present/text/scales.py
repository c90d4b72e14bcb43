"""How a report speaks of each family, link and unit. Each has one entry here, and no other module names any of them."""

from typing import NamedTuple

from maihda.analysis.overview import Overview


class FamilyWords(NamedTuple):
    """The words for a family of outcomes."""

    title: str  # as the keywords have it, with the {link}
    regression: str  # as a paper has it, with the {link}'s own word
    vpc: str  # a paper's sentence on the VPC's scale, with the link's {level_one} variance
    outcome: str = ""  # what a paper adds to the outcome's name, which may list its {categories}
    has_categories: bool = False
    has_scaled_priors: bool = False  # whether the SDs' priors follow the outcome's SD, and the coefficients' are flat
    ratios: str = ""  # how to read the coefficients when they are ratios


class LinkWords(NamedTuple):
    """The words for the scale on which effects add, which a transformed outcome sets too."""

    regression: str
    no_interaction: str  # what an interaction departs from, with the {plural} of the unit
    ratio: str = ""  # what an exponentiated coefficient is, if it means anything, with the unit's {ratio_of}
    level_one: str = ""  # the variance of the latent residual, if there is one
    conditional: str = ""  # the caution, if any, that ratios hold only {within} a person or a context


class UnitWords(NamedTuple):
    """The words for what a stratum's estimate is."""

    observed: str
    plural: str
    ratio_of: str = "mean"
    values: str = "{outcome}"  # what people's own values are
    is_probability: bool = False  # then it is shown in percent, and its differences in percentage points


_LATENT = "It is on the latent scale, with a level-1 variance of {level_one} (Goldstein et al. 2002)."
_LOG_NORMAL = (
    "It is on the log scale, with the log-normal approximation to the level-1 variance (Nakagawa et al. 2017)."
)

FAMILY_WORDS = {
    "gaussian": FamilyWords("Gaussian", "linear", vpc="", has_scaled_priors=True),
    "binomial": FamilyWords("Binomial {link}", "{link}", _LATENT, has_categories=True),
    "poisson": FamilyWords("Poisson {link}", "Poisson", _LOG_NORMAL, outcome=", a count"),
    "negative_binomial": FamilyWords("Negative binomial {link}", "negative binomial", _LOG_NORMAL, outcome=", a count"),
    "ordinal": FamilyWords(
        "Ordinal {link}",
        "ordinal {link}",
        _LATENT,
        outcome=", in the order {categories}",
        has_categories=True,
        ratios="Ratios above 1 favour higher categories. Thresholds are the baseline odds of being below them.",
    ),
}
LINK_WORDS = {
    "identity": LinkWords("linear", "adding effects in the outcome's units"),
    "log": LinkWords("log-linear", "multiplying {plural}, not from adding them", ratio="{ratio_of} ratio"),
    "logit": LinkWords(
        "logistic",
        "multiplying odds, not from adding risks",
        ratio="odds ratio",
        level_one="π²/3",
        conditional="Odds ratios are within {within}, not population averages.",
    ),
    "probit": LinkWords("probit", "adding effects on the probit scale", level_one="1"),
    "cloglog": LinkWords("complementary log-log", "adding effects on the cloglog scale", level_one="π²/6"),
}
UNIT_WORDS = {
    "mean": UnitWords("mean", "means"),
    "probability": UnitWords("prevalence", "risks", is_probability=True),
    "rate": UnitWords("rate", "rates", ratio_of="rate", values="Rate of {outcome}"),
    "expected score": UnitWords("mean score", "expected scores"),
}


def is_linear(overview: Overview) -> bool:
    """Whether effects add in the outcome's own units, which they do not if it was transformed."""
    return overview.link == "identity"


def is_probability(overview: Overview) -> bool:
    return UNIT_WORDS[overview.unit].is_probability


def points(overview: Overview) -> str:
    """What follows a difference between estimates: " percentage points", or nothing."""
    return " percentage points" if is_probability(overview) else ""


def difference_unit(overview: Overview) -> str:
    return "percentage points" if is_probability(overview) else f"difference in {overview.unit}"


def units(overview: Overview, scale: str, percent: str) -> tuple[int, str]:
    """What to multiply a figure's values by, and their unit."""
    if scale == "link" and not is_linear(overview):
        return 1, f"{overview.link} scale"
    return (100, percent) if is_probability(overview) else (1, "")


def link_unit(overview: Overview) -> str:
    return f"units of {overview.outcome}" if is_linear(overview) else f"{overview.link} scale"


def on_link(overview: Overview) -> str:
    """A phrase to append, " on the logit scale", or nothing for the outcome's own units."""
    return "" if is_linear(overview) else f" on the {overview.link} scale"


def on_latent(overview: Overview, lead: str = " ") -> str:
    """The scale of the variances, as a phrase to append: " on the latent logit scale"."""
    latent = "latent " if LINK_WORDS[overview.link].level_one else ""
    return "" if is_linear(overview) else f"{lead}on the {latent}{overview.link} scale"


def are_latent(overview: Overview, subject: str) -> str:
    return "" if is_linear(overview) else f"{subject} are{on_latent(overview)}."


def ratio_name(overview: Overview) -> str:
    """What an exponentiated coefficient is, or nothing if it has no meaning."""
    return LINK_WORDS[overview.link].ratio.format(ratio_of=UNIT_WORDS[overview.unit].ratio_of)


def coefficients_are(overview: Overview) -> str:
    if (ratio := ratio_name(overview)) == "mean ratio":
        return "ratios of geometric means" if overview.transform else "ratios of means"
    return f"{ratio}s" if ratio else f"coefficients{on_link(overview)}"


def scale_of_interaction(overview: Overview) -> str:
    departure = LINK_WORDS[overview.link].no_interaction.format(plural=UNIT_WORDS[overview.unit].plural)
    return f"An interaction depends on the scale: here it is a departure from {departure}."
