"""Rounding, where the last digits of a number would tell more than its size does.

A hidden stratum's weight in a model depends on its size and its identities. From sixteen digits of one equation, a
search could therefore recover several whole numbers. Digits far below a standard error have no other use.
"""

import polars as pl

from maihda.analysis.tables import INTERVAL

DIGITS = 4  # significant ones, of a number that has no interval
STEPS_IN_INTERVAL = 40  # at least, which makes a step about a tenth of a standard error or less
_INTERVALS = (INTERVAL, *((name, f"{name}_low", f"{name}_high") for name in ("expected", "interaction")))
_DEVIANCES = ("log_likelihood", "aic", "bic", "dic", "waic", "looic")  # only their differences mean anything
_EXACT = ("observed", "observed_low", "observed_high", "time", "at")  # they owe nothing to a hidden stratum


def rounded(table: pl.DataFrame, *, to_intervals: bool) -> pl.DataFrame:
    """Locations, such as means and coefficients, are rounded `to_intervals`, and all else to a few digits."""
    floats = [name for name, kind in table.schema.items() if kind.is_float() and name not in _EXACT]
    columns = {
        name: pl.col(name).round(2) if name in _DEVIANCES else pl.col(name).round_sig_figs(DIGITS) for name in floats
    }
    for estimate, low, high in _INTERVALS:
        if to_intervals and low in floats:
            # Without intervals, a coefficient has its standard error, and strata have their range.
            rough = 4 * pl.col("std_error") if "std_error" in floats else (pl.max(estimate) - pl.min(estimate)) / 4
            width = pl.coalesce(pl.col(high) - pl.col(low), None if "measure" in table.columns else rough)
            if "measure" in table.columns:  # a ratio's interval may be far wider than the ratio is large
                width = pl.when(measure="ratio").then(pl.min_horizontal(width, estimate)).otherwise(width)
            power = 10.0 ** -(width / STEPS_IN_INTERVAL).log10().floor()
            for name in (estimate, low, high):
                by_width = ((pl.col(name) * power).round() / power).round_sig_figs(12)
                columns[name] = pl.when(power.is_finite() & (power > 0)).then(by_width).otherwise(columns[name])
    return table.with_columns(**columns)


def to_one_person(table: pl.DataFrame, is_needed: bool, spread: float) -> pl.DataFrame:
    """Round Table 1's means until the sum behind each is uncertain by the outcome's `spread` among people.

    A simple mean weighs small strata otherwise than the models do, and the difference would tell them apart.
    The step is 1, 2 or 5 times a power of ten, and `decimals` is the number of places that it has.
    """
    least = spread / pl.col("observations")
    power = 10.0 ** least.log10().floor()
    step = pl.when(is_needed).then(
        pl.coalesce(pl.when(size * power >= least).then(size * power) for size in (1, 2, 5, 10))
    )
    coarse = (
        pl.coalesce(((pl.col(name) / step).round() * step).round_sig_figs(12), name).alias(name)
        for name in ("outcome", "outcome_sd")
    )
    return table.with_columns(*coarse, decimals=(-(step * 1.01).log10().floor()).cast(pl.Int64))
