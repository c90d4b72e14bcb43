"""Which method predicts held-out people best."""

from functools import partial

import polars as pl

from maihda.disclosure.protected import Protected
from maihda.present.document import Column, Figure, Finding, Section, Table, resolving
from maihda.present.figures import method_figures
from maihda.present.sections.compare_section import failures
from maihda.present.text import wording
from maihda.present.text.prose import sentences
from maihda.present.text.wording import METHODS

_CAPTION = "How well each method predicts held-out people"


def cross_validate(result: Protected) -> Section:
    table, tables, verdicts = result.cross_validate(), [], []
    style = resolving(table.select(pl.col("error").min()).item(), 5)
    meaning = (
        f"The error is the mean squared error in {result.options.folds}-fold cross-validation. Small strata are those "
        "of at most the median size."
    )
    paired = "Every method predicts the same people, so judge a difference by its own standard error (SE)."
    ranked = table.sort("subset", "error", nulls_last=True, maintain_order=True)
    for own in ranked.partition_by("subset", maintain_order=True):
        subset = method_figures.SUBSETS[own["subset"][0]].lower()
        columns = (
            Column("Method", wording.method_names(own["method"])),
            Column("Error", own["error"], style),
            Column("Its SE", own["std_error"], style),
            Column("Above the best", own["difference"], style),
            Column("Its SE", own["difference_error"], style),
        )
        caption = f"{_CAPTION} in {subset} ({own['n'][0]:,} people)"
        tables.append(Table(f"cross-validate-{subset.split()[0]}", caption, columns, sentences(meaning, paired)))
        verdicts += [_verdict(own, subset)] if own["best"].any() else []
    detail = "Most of the error is variation within strata, which no method can predict, so differences are small."
    key = sentences(meaning, "The diamond is the best method. Lines show two standard errors of the difference.")
    return Section(
        (*((Finding("Prediction", sentences(*verdicts), detail),) if verdicts else ()), *failures(table)),
        tuple(tables),
        (Figure("cross-validate", _CAPTION, key, partial(method_figures.cross_validate, result)),),
        {"cross_validate": result.cross_validate},
    )


def _verdict(table: pl.DataFrame, subset: str) -> str:
    others = table.filter(~pl.col("best")).drop_nulls("error")
    close = [METHODS[name] for name in others.filter(pl.col("difference") <= 2 * pl.col("difference_error"))["method"]]
    text = f"In {subset} the lowest error for held-out people is from {METHODS[table.filter('best')['method'][0]]}"
    if not close:
        return text + (", by more than two standard errors" if len(others) else "") + "."
    rivals = " and ".join(close) if len(close) < 3 else f"{len(close)} of the {len(others)} other methods"
    return f"{text}, with {rivals} within two standard errors."
