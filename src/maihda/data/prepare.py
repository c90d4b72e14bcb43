"""From a user's data to the one sample that every model uses. `prepare_table` lists the steps."""

from dataclasses import replace

from maihda.arrays import product
from maihda.data.blame import naming_keywords
from maihda.data.building.loss import count_loss
from maihda.data.building.selection import Selection, count_copies, measured, select
from maihda.data.building.whole_design import WholeDesign, placed
from maihda.data.cleaning import times
from maihda.data.cleaning.labels import tidy
from maihda.data.files.raw_table import RawTable, Request
from maihda.data.files.read import read
from maihda.data.people import Census
from maihda.data.questions.cell_means import check_frequencies
from maihda.data.questions.likely_codes import Missing, ask_about_codes
from maihda.data.questions.numbered_within import check_numbering
from maihda.data.questions.stacked_copies import RequestWithCopies, check_stacking
from maihda.data.questions.unmatched_missing import check_listed
from maihda.data.roles import copies, panel
from maihda.data.roles.contexts import make_contexts
from maihda.data.roles.outcome import counts, exposures, make_outcome
from maihda.data.roles.predictors import make_covariate, make_slopes, make_strata
from maihda.data.roles.survey import make_survey
from maihda.data.sample import Numeric, Sample, Survey
from maihda.spec import Spec


def prepare(data: object, spec: Spec) -> Sample:
    with naming_keywords(spec):
        table = read(data, request_for(spec))
        check_whole(table, spec)
        return prepare_table(table, spec)


def prepare_simulated(data: object, spec: Spec) -> Sample:
    """The sample, without the questions about codes and layouts, which simulated data raise only by chance."""
    return prepare_table(read(data, request_for(spec)), spec, ask=False)


def request_for(spec: Spec) -> Request:
    # A panel's identical rows are mistakes, which collapsing would hide.
    return RequestWithCopies(
        spec.columns, encoding=spec.encoding, sheet=spec.sheet, collapse=not spec.person, nested=spec.nestable
    )


def check_whole(table: RawTable, spec: Spec) -> None:
    """Check what must hold of a whole table, though not of each of its groups."""
    check_listed(table, spec)
    count_copies(table, spec, is_whole=True)


def prepare_table(
    table: RawTable,
    spec: Spec,
    *,
    ask: bool = True,
    design: WholeDesign | None = None,
    other_missing: Missing | None = None,
) -> Sample:
    """Choose the complete rows of the used columns, and only then check and code them.

    Unless `ask` is off, data that seem not to mean what they say raise a question. If the table was cut from a larger
    one, `design` is that one's, and `other_missing` is what `missing` says of its other columns.
    """
    chosen = select(table, spec)
    if ask:
        check_stacking(table, spec, chosen.kept)
        ask_about_codes(chosen, other_missing or {})
    sample = _outcome_and_predictors(chosen)
    sample = replace(sample, survey=_survey(chosen, design))
    sample = _with_copies_and_panel(sample, chosen)
    sample = _with_contexts_and_slopes(sample, chosen)
    if ask:
        check_frequencies(sample, chosen)
        check_numbering(sample, spec, chosen.nesting.paths, chosen.rows.notes)
    return replace(sample, loss=count_loss(sample, chosen), notes=tuple(dict.fromkeys(chosen.rows.notes)))


def _outcome_and_predictors(chosen: Selection) -> Sample:
    """The sample as far as every analysis has it."""
    table, spec, columns, rows = chosen.table, chosen.spec, chosen.columns, chosen.rows
    stated, trials = (counts(measured(columns[name]), rows) if name else None for name in (spec.frequency, spec.trials))
    exposure = exposures(measured(columns[spec.exposure]), rows) if spec.exposure else None
    frequency = product(stated, chosen.repeats)
    rows.weights = Census(frequency, trials=trials).observations  # from here on, for every step
    outcome = make_outcome(columns[spec.outcome], spec, rows, trials, exposure)
    stratum, dimensions = make_strata([columns[name] for name in spec.strata], spec, rows)
    used = (*spec.columns, *chosen.nesting.columns)
    return Sample(
        outcome,
        frequency,
        stratum,
        dimensions,
        covariates=tuple([make_covariate(columns[name], spec, rows) for name in spec.covariates]),
        unbinned=tuple([Numeric(cut.name, measured(columns[cut.name]).floats()) for cut in dimensions if cut.edges]),
        rows_read=table.rows_in_source(),
        exclusions=chosen.choice.exclusions,
        notes=(),
        source=table.source,
        paths=(table.path, *table.other_paths) if table.path else (),
        source_rows=table.source_rows(chosen.kept),
        labels={name: text for name, raw in table.columns.items() if name in used and (text := tidy(raw.label or ""))},
    )


def _survey(chosen: Selection, design: WholeDesign | None) -> Survey | None:
    spec, psu = chosen.spec, chosen.nesting.psu
    weights = measured(chosen.columns[spec.weights]) if spec.weights else None
    strata = chosen.levels[spec.design_strata] if spec.design_strata else None
    survey = make_survey(weights, [chosen.levels[name] for name in psu], strata, chosen.rows)
    return placed(survey, chosen, design) if survey and survey.psu else survey


def _with_copies_and_panel(sample: Sample, chosen: Selection) -> Sample:
    spec, columns, person = chosen.spec, chosen.columns, chosen.person
    if spec.imputation:
        sample = replace(sample, copy=copies.make_copy(measured(columns[spec.imputation]), chosen.copies))
    if person and spec.time:
        is_date = times.holds_dates(chosen.table.columns[spec.time])
        time = times.make_time(measured(columns[spec.time]), is_date, spec, chosen.rows)
        people = panel.Panel(copies.within(sample.copy, person) if sample.copy else person, chosen.who, chosen.rows)
        people.check_strata(sample.stratum, sample.dimensions)
        people.check_occasions(time, spec.degree, chosen.copies)
        if sample.survey:
            people.check_design(sample.survey, spec.weights)
        sample = replace(sample, person=people.person, time=time)
    return sample


def _with_contexts_and_slopes(sample: Sample, chosen: Selection) -> Sample:
    spec, rows = chosen.spec, chosen.rows
    if chosen.nesting.contexts:
        paths = {name: [chosen.levels[part] for part in path] for name, path in chosen.nesting.contexts.items()}
        sample = replace(sample, contexts=make_contexts(paths, sample, chosen.person, chosen.copies, rows))
    if spec.slopes:
        sample = replace(sample, slopes=make_slopes([chosen.columns[name] for name in spec.slopes], sample, spec, rows))
    return sample
