"""Which method predicts held-out people best."""

from functools import partial

import polars as pl

from maihda.present import methods, wording
from maihda.present.document import Column, Figure, Finding, Section, Table, resolving
from maihda.present.protection import Protected
from maihda.present.sections.compare import failures
from maihda.present.wording import METHODS, sentences

_CAPTION = "How well each method predicts held-out people"


def cross_validate(result: Protected) -> Section:
    table = result.cross_validate()
    order = table.filter(subset="all").sort("error", nulls_last=True, maintain_order=True)["method"]
    ranked = table.sort(pl.col("method").cast(pl.Enum(order)), maintain_order=True)
    style = resolving(table.select(pl.col("error").min()).item(), 4)
    columns, verdicts = [Column("Method", wording.method_names(order))], []
    for subset, name in methods.SUBSETS.items():
        if len(own := ranked.filter(subset=subset)):
            columns += [
                Column(f"{name}: error", own["error"], style),
                Column("SE", own["std_error"], style),
                Column("Above the best", own["difference"], style),
                Column("SE", own["difference_error"], style),
            ]
            verdicts += [_verdict(own, name.lower())] if own["best"].any() else []
    meaning = (
        f"The error is the mean squared error in {result.options.folds}-fold cross-validation. Small strata are those "
        "of at most the median size."
    )
    paired = "Every method predicts the same people, so judge a difference by its own standard error (SE)."
    detail = "Most of the error is variation within strata, which no method can predict, so differences are small."
    key = sentences(meaning, "The diamond is the best method. Lines show two standard errors of the difference.")
    return Section(
        (*(Finding("Prediction", sentences(*verdicts), detail),) * bool(verdicts), *failures(table)),
        (Table("cross-validate", _CAPTION, tuple(columns), sentences(meaning, paired)),),
        (Figure("cross-validate", _CAPTION, key, partial(methods.cross_validate, result)),),
        {"cross_validate": result.cross_validate},
    )


def _verdict(table: pl.DataFrame, subset: str) -> str:
    others = table.filter(~pl.col("best")).drop_nulls("error")
    close = [METHODS[name] for name in others.filter(pl.col("difference") <= 2 * pl.col("difference_error"))["method"]]
    text = f"In {subset} the lowest error for held-out people is from {METHODS[table.filter('best')['method'][0]]}"
    if not close:
        return text + ", by more than two standard errors" * bool(len(others)) + "."
    rivals = " and ".join(close) if len(close) < 3 else f"{len(close)} of the {len(others)} other methods"
    return f"{text}, with {rivals} within two standard errors."
