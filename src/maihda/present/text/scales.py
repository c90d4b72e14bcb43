"""What a family, link or unit means for the words of a report. No other module here asks which one it is."""

from typing import NamedTuple

from maihda.analysis.overview import Overview


class _Link(NamedTuple):
    regression: str  # what a model with it is called
    level_one: str | None = None  # the variance of its latent residual


_LINKS = {
    "identity": _Link("linear"),
    "log": _Link("log-linear"),
    "logit": _Link("logistic", "π²/3"),
    "probit": _Link("probit", "1"),
    "cloglog": _Link("complementary log-log", "π²/6"),
}
_REGRESSIONS = {  # by family; any other goes by its link
    "gaussian": "linear",
    "poisson": "Poisson",
    "negative_binomial": "negative binomial",
    "ordinal": "ordinal {link}",
}


def is_gaussian(overview: Overview) -> bool:
    return overview.family == "gaussian"


def is_ordinal(overview: Overview) -> bool:
    return overview.family == "ordinal"


def has_categories(overview: Overview) -> bool:
    return overview.family in ("binomial", "ordinal")


def is_linear(overview: Overview) -> bool:
    """Whether effects add in the outcome's own units, which they do not if it was transformed."""
    return overview.link == "identity"


def has_odds(overview: Overview) -> bool:
    return overview.link == "logit"


def is_rate(overview: Overview) -> bool:
    return overview.unit == "rate"


def is_probability(overview: Overview) -> bool:
    return overview.unit == "probability"


def observed_unit(overview: Overview) -> str:
    return {"probability": "prevalence", "expected score": "mean score"}.get(overview.unit, overview.unit)


def difference_unit(overview: Overview) -> str:
    return "percentage points" if is_probability(overview) else f"difference in {overview.unit}"


def units(overview: Overview, scale: str, percent: str) -> tuple[int, str]:
    """What to multiply a figure's values by, and their unit."""
    if scale == "link" and not is_linear(overview):
        return 1, f"{overview.link} scale"
    return (100, percent) if is_probability(overview) else (1, "")


def link_unit(overview: Overview) -> str:
    return f"units of {overview.outcome}" if is_linear(overview) else f"{overview.link} scale"


def plural_unit(overview: Overview) -> str:
    return {"probability": "risks", "rate": "rates", "expected score": "expected scores"}.get(overview.unit, "means")


def on_link(overview: Overview) -> str:
    """A phrase to append, " on the logit scale", or nothing for the outcome's own units."""
    return "" if is_linear(overview) else f" on the {overview.link} scale"


def on_latent(overview: Overview, lead: str = " ") -> str:
    """The same for variances: " on the latent logit scale"."""
    latent = "latent " * bool(_LINKS[overview.link].level_one)
    return "" if is_linear(overview) else f"{lead}on the {latent}{overview.link} scale"


def are_latent(overview: Overview, subject: str) -> str:
    return "" if is_linear(overview) else f"{subject} are{on_latent(overview)}."


def ratio_name(overview: Overview) -> str | None:
    """What an exponentiated coefficient is, if it means anything."""
    return {"logit": "odds ratio", "log": "rate ratio" if is_rate(overview) else "mean ratio"}.get(overview.link)


def coefficients_are(overview: Overview) -> str:
    if (ratio := ratio_name(overview)) == "mean ratio":
        return "ratios of geometric means" if overview.transform else "ratios of means"
    return f"{ratio}s" if ratio else f"coefficients{on_link(overview)}"


def scale_of_interaction(overview: Overview) -> str:
    departure = {
        "identity": "adding effects in the outcome's units",
        "logit": "multiplying odds, not from adding risks",
        "log": f"multiplying {plural_unit(overview)}, not from adding them",
    }.get(overview.link, f"adding effects{on_link(overview)}")
    return f"An interaction depends on the scale: here it is a departure from {departure}."


def scale_of_vpc(overview: Overview) -> str:
    """For a paper's methods."""
    if variance := _LINKS[overview.link].level_one:
        return f"It is on the latent scale, with a level-1 variance of {variance} (Goldstein et al. 2002)."
    if is_gaussian(overview):
        return ""
    return "It is on the log scale, with the log-normal approximation to the level-1 variance (Nakagawa et al. 2017)."


def regression_name(overview: Overview) -> str:
    """As a paper has it: "logistic"."""
    return _REGRESSIONS.get(overview.family, "{link}").format(link=_LINKS[overview.link].regression)


def models_name(overview: Overview) -> str:
    """As the keywords have it: "Binomial logit models"."""
    link = "" if is_gaussian(overview) else f" {overview.link}"
    return f"{overview.family.replace('_', ' ').capitalize()}{link}{' growth' * bool(overview.time)} models"
