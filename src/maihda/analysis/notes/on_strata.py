"""Notes on the number and sizes of the strata."""

from collections.abc import Iterator

from maihda.analysis.sample.accounting import possible_strata
from maihda.model.pair import Pair

FEW_STRATA = 20
SMALL_STRATUM = 10
FEW_CASES = 5  # for each stratum


def notes(pair: Pair) -> Iterator[str]:
    cells, spec = pair.cells, pair.spec
    strata, response = cells.sample.n_strata, cells.response
    if strata < FEW_STRATA:
        yield (
            f"With only {strata} strata, the stratum variances, and so the VPC and PCV, are imprecise. Report them "
            "with their intervals."
            + (
                " Maximum likelihood also overstates the PCV here; method='reml' does so less."
                if not pair.null.restricted and not spec.is_bayes
                else ""
            )
        )
    if (small := int((cells.sizes < SMALL_STRATUM).sum())) > strata / 5:
        yield (
            f"{small:,} of the {strata:,} strata have fewer than {SMALL_STRATUM} people. Their estimates rest mostly "
            "on the additive effects, and an interaction in one of them would rarely be detected."
        )
    if empty := possible_strata(cells.sample) - strata:
        yield f"{empty:,} of the {strata + empty:,} combinations of the dimensions have nobody in the models."
    if response.has_cases:
        cases = response.outcome.values @ cells.sample.repeats
        if min(cases, cells.n_observations - cases) < FEW_CASES * strata:
            yield (
                f"On average a stratum has fewer than {FEW_CASES} people with the rarer outcome. The data then say "
                "little about interactions."
            )
    if response.outcome.exposure is not None:
        yield (
            "The VPC of a rate is that of a row with the average exposure, so it grows when rows are pooled; the "
            "median rate ratio does not. Each row counts as one person, also for `min_cell`."
        )
