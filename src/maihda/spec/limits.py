"""What can be asked for: the families with their links, and the limits on size."""

LINKS = {  # each family's default comes first
    "gaussian": ("identity",),
    "binomial": ("logit", "probit", "cloglog"),
    "poisson": ("log",),
    "negative_binomial": ("log",),
    "ordinal": ("logit", "probit"),
}
MAX_STRATA = 200_000
MAX_CATEGORIES = 500
MAX_ORDINAL_CATEGORIES = 50
MAX_DRAWS = 1_000_000
FEWEST_BAYES_DRAWS = 50
MAX_DEGREE = 4
MAX_STRATUM_EFFECTS = 6
