"""The keywords for editors and mypy. Written by scripts/write_keyword_hints.py: do not edit."""

# fmt: off
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from os import PathLike
from typing import Any, Required, SupportsFloat, SupportsIndex, TypedDict

import numpy as np

from maihda.api.fitting import Analysis

class FitKeywords(TypedDict, total=False):
    outcome: Required[str]
    """The column to explain."""
    strata: Required[str | Iterable[str]]
    """The identity columns, whose combinations are the strata."""
    family: str | None
    """gaussian, binomial, poisson, negative_binomial or ordinal. By default, chosen from the outcome."""
    link: str | None
    """logit, probit or cloglog."""
    event: str | float | np.generic | Iterable[str | float | np.generic] | None
    """The values that count as a case."""
    trials: str | None
    """The column of people at risk, if the outcome is a number of cases."""
    exposure: str | None
    """The column of time at risk, for rates."""
    order: str | float | np.generic | Iterable[str | float | np.generic] | None
    """An ordinal outcome's values, from low to high."""
    frequency: str | None
    """The column that says how many people a row stands for."""
    covariates: str | Iterable[str] | None
    """Columns to adjust both models for."""
    context: str | Iterable[str] | None
    """Further groupings, such as schools. Write classes numbered within schools as school/class."""
    slopes: str | Iterable[str] | None
    """Columns whose effect may differ by stratum."""
    person: str | None
    """The column that identifies people who are seen repeatedly."""
    time: str | None
    """The column of occasions, as numbers or dates. Needs `person`."""
    degree: SupportsIndex | None
    """The growth curve's degree, from 1 (a line) to 4. By default, 1."""
    stratum_slope: bool | None
    """Whether strata differ in their change. By default, True."""
    reference_time: str | SupportsFloat | date | np.datetime64[Any] | None
    """The baseline, as a number or a date. By default, the earliest time."""
    categorical: str | Iterable[str] | None
    """Numeric covariates that are categories."""
    reference: Mapping[str, str | float | np.generic] | None
    """Reference categories: `{'sex': 'Male'}`."""
    effects: str | Iterable[str | Iterable[str]] | None
    """The adjusted model's terms, if not all main effects: `['income', 'age', 'income:age']`."""
    where: Mapping[str, Any] | None
    """Keep rows by value or range: `{'country': ['UK', 'FR'], 'age': {'min': 18}, 'pregnant': {'not': 'Yes'}}`."""
    recode: Mapping[str, Any] | None
    """Merge or rename categories: `{'race': {'Hispanic': ['Mexican', 'Other Hispanic']}, 'sex': {1: 'Male'}}`."""
    bins: Mapping[str, Any] | None
    """Cut a column at points, `{'age': [40, 60]}`, or into equal groups, `{'income': 4}`."""
    missing: str | float | np.generic | Iterable[Any] | Mapping[str, Any] | None
    """Codes for no answer in all columns, `[-9, 999]`, or by column: `{'bmi': [-9, 999], 'y': {'max': -1}}`. For none,
    `{'y': []}`."""
    confirm: str | Iterable[str] | None
    """Answer a question about the layout: crossed (contexts), identical (people) or unstacked (rows)."""
    labels: Mapping[str, str] | None
    """What reports call the columns: `{'high_bp': 'high blood pressure'}`."""
    transform: str | None
    """log, to model the outcome's logarithm and report means in its own units."""
    weights: str | None
    """The column of sampling weights."""
    weight_scaling: str | None
    """What a stratum's weights sum to: effective (its effective size), size, overall or none. By default,
    'effective'."""
    psu: str | None
    """The column of primary sampling units, or country/cluster if they are numbered within countries."""
    design_strata: str | None
    """The column of the sampling design's strata."""
    imputation: str | None
    """The column that numbers imputed copies. Copy 0 is the original, and is not analysed."""
    sheet: str | SupportsIndex | None
    """A workbook's sheet, by name or by number from 1."""
    encoding: str | None
    """A text file's encoding, if it is ambiguous."""
    decimal: str | None
    """A text file's decimal mark, if it is ambiguous."""
    date_format: str | None
    """How dates are written, if it is ambiguous: %d/%m/%Y."""
    method: str | None
    """reml, ml or bayes. By default, REML for Gaussian outcomes and ML for others."""
    quadrature: SupportsIndex | None
    """Quadrature nodes; 1 is the Laplace approximation."""
    priors: Mapping[str, Any] | str | PathLike[str] | Analysis | None
    """With `method='bayes'`: `{'sex=Male': 'normal(0.2, 0.1)', 'stratum': 'half_normal(0.5)'}`, or an earlier study's
    analysis or .json file."""
    intervals: str | None
    """posterior, conventional or bootstrap. The bootstrap is for the variances and their measures. By default,
    'posterior'."""
    min_cell: SupportsIndex | None
    """Hide the results of strata with fewer people; 0 shows all. By default, 5."""
    draws: SupportsIndex | None
    """Draws behind the intervals; 0 gives point estimates alone. By default, 4000."""
    level: float | None
    """The intervals' level. By default, 0.95."""
    seed: SupportsIndex | None
    """The seed of the draws. By default, 0."""

class DescribeKeywords(TypedDict, total=False):
    frequency: str | None
    """The column that says how many people a row stands for."""
    person: str | None
    """The column that identifies people who are seen repeatedly."""
    categorical: str | Iterable[str] | None
    """Numeric covariates that are categories."""
    where: Mapping[str, Any] | None
    """Keep rows by value or range: `{'country': ['UK', 'FR'], 'age': {'min': 18}, 'pregnant': {'not': 'Yes'}}`."""
    recode: Mapping[str, Any] | None
    """Merge or rename categories: `{'race': {'Hispanic': ['Mexican', 'Other Hispanic']}, 'sex': {1: 'Male'}}`."""
    bins: Mapping[str, Any] | None
    """Cut a column at points, `{'age': [40, 60]}`, or into equal groups, `{'income': 4}`."""
    missing: str | float | np.generic | Iterable[Any] | Mapping[str, Any] | None
    """Codes for no answer in all columns, `[-9, 999]`, or by column: `{'bmi': [-9, 999], 'y': {'max': -1}}`. For none,
    `{'y': []}`."""
    sheet: str | SupportsIndex | None
    """A workbook's sheet, by name or by number from 1."""
    encoding: str | None
    """A text file's encoding, if it is ambiguous."""
    decimal: str | None
    """A text file's decimal mark, if it is ambiguous."""
    date_format: str | None
    """How dates are written, if it is ambiguous: %d/%m/%Y."""
    min_cell: SupportsIndex | None
    """Hide the results of strata with fewer people; 0 shows all. By default, 5."""

class SaveKeywords(TypedDict, total=False):
    include: str | Iterable[str] | None
    """Further analyses to add, or all that apply: all. depth: how deep the interactions go. structured: which pairs of
    dimensions interact. random: main effects as random terms. additive: interactions in the outcome's own units.
    contributions: each dimension's share of the PCV. contrasts: differences and ratios between strata. diagnostics:
    checks of the model's assumptions. sensitivity: the results under other priors. compare: the strata by regressions,
    trees and a forest. importance: which variables the trees and the forest use. cross_validate: which method predicts
    held-out people best."""
    versus: Mapping[str, Any] | None
    """Compare every stratum with these: `{'sex': 'Male', 'race': 'White'}`."""
    group: Mapping[str, Any] | None
    """Compare just these strata with `versus`: `{'race': ['Black', 'Asian']}`."""
    methods: str | Iterable[str] | None
    """The methods to compare or cross-validate, if not all that apply: simple, null, adjusted, structured,
    main_effects, main_effects_logistic, saturated, regression, cart, ctree, chaid or forest."""
    interactions: str | Iterable[str | Iterable[str]] | None
    """Add a regression with these: `['sex:race', 'age:income']`."""
    folds: SupportsIndex | None
    """The folds of the cross-validation. By default, 10."""
    permutations: SupportsIndex | None
    """The shuffles behind the forest's p-values. By default, 100."""
    figures: str | int | Sequence[str | int] | None
    """The figures to save as .png, .svg, .pdf, .tiff or .tif, by name or number, if not all: `['strata', 3]`."""
    width: str | float | None
    """Those files' width: single, middle or double (the default), or millimetres."""
