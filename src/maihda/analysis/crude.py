"""The same rows, analysed without the covariates."""

from dataclasses import replace

from maihda.errors import MaihdaError
from maihda.model.pair import Pair, fit_pair


def crude(pair: Pair) -> Pair:
    spec = pair.spec
    if not spec.covariates:
        raise MaihdaError("This analysis has no `covariates`, so it is crude already.")
    terms = {name.term for covariate in pair.cells.covariates for name in covariate.names}
    by_column = {
        keyword: {name: value for name, value in getattr(spec, keyword).items() if name not in spec.covariates}
        for keyword in ("reference", "recode", "bins", "missing", "labels")
        if not isinstance(getattr(spec, keyword), tuple)
    }
    priors = {
        name: prior
        for name, prior in spec.priors.items()
        if name.removeprefix("null.").removeprefix("adjusted.") not in terms
    }
    categorical = tuple(name for name in spec.categorical if name not in spec.covariates)
    spec = replace(spec, covariates=(), categorical=categorical, priors=priors, **by_column)  # type: ignore[arg-type]
    return fit_pair(replace(pair.sample, covariates=()), spec)
