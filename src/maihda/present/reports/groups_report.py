"""Groups as text, figures and files. Each group's own report supplies its tables."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from maihda.analysis import across_groups as across
from maihda.disclosure.protected import LEFT_OUT, Protected
from maihda.disclosure.protected_groups import GroupResults, ProtectedGroups
from maihda.errors import MaihdaError, unknown
from maihda.present.document import COUNT, PERCENT, Column, Document, Figure, Finding, Table
from maihda.present.figures import group_figures, ranked_figures
from maihda.present.formats import terminal
from maihda.present.reports import analysis_report
from maihda.present.reports.further import requested
from maihda.present.save import check_destinations, save_document
from maihda.present.sections.shared_columns import interval
from maihda.present.text import draft, model_words, wording
from maihda.present.text.estimation_words import intervals_are
from maihda.present.text.group_words import POINTS, absence, by_names, compared, group_gap, lowest_first
from maihda.present.text.measure_names import range_finding
from maihda.present.text.number_styles import outcome_style
from maihda.present.text.prose import capital, sentences
from maihda.present.text.scales import on_latent
from maihda.runner import progress
from maihda.spec.report_options import ReportOptions

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Drawing

_ALL_PAIRS = 5  # with more groups than this, the page compares each with the first
_SIDE_BY_SIDE = 6  # with more, the strata's estimates are shown without their intervals
_FIGURES = {"measures": group_figures.measures, "strata": group_figures.strata}


def summary(groups: GroupResults) -> str:
    return terminal.written(describe(ProtectedGroups(groups), brief=True))


def plot(groups: GroupResults, name: str) -> "Drawing":
    if name not in _FIGURES:
        raise unknown("figure of groups called", name, _FIGURES)
    return _FIGURES[name](ProtectedGroups(groups))


def save(groups: GroupResults, *paths: str | PathLike[str], **options: Any) -> list[Path]:
    check_destinations(paths, None)
    return save_document(describe(ProtectedGroups(groups, requested(groups.spec, **options))), *paths)


def describe(shown: ProtectedGroups, *, brief: bool = False) -> Document:
    overview, results = shown.overview, shown.results
    own = _own_reports(results, brief)
    unsound = [f"{label}: {warning}" for label, document in own.items() for warning in document.warnings]
    warnings = (*unsound, *(f"{label}: {shown.reasons[label]}" for label in shown.failed))
    small = [f"{label}: {shown.reasons[label]}" for label in shown.small if label not in shown.failed]
    tables = (_measures(shown), _differences(shown), _sample(shown), _strata(shown))
    source = f", in {overview.source}" if overview.source else ""
    return Document(
        title=f"MAIHDA of {wording.outcome_name(overview)} by {' and '.join(by_names(shown))}{source}",
        description=model_words.of_groups(shown),
        warnings=warnings,
        findings=tuple(_findings(shown)),
        tables=(*(replace(each, note=sentences(*unsound, each.note)) for each in tables), *_supplement(own)),
        figures=tuple(replace(each, note=sentences(each.note, *unsound, *_absent(shown))) for each in _figures(shown)),
        data=_data(shown, own),
        small_cells=sentences(*small, wording.small_cells(list(results.values()))),
        notes=(*shown.notes, *_cautions(shown), *across.merged({label: each.notes for label, each in own.items()})),
        software=wording.software(shown.spec.seed),
        draft=partial(draft.of_groups, shown),
        options=_first(shown).options,
        main_data="strata",
        settings={
            "by": shown.by,
            "overview": {label: asdict(result.overview) for label, result in results.items()},
            "min_cell": shown.spec.min_cell,
            "eligible_people": {label: result.eligible for label, result in results.items()},
        },
        inputs=_first(shown).inputs,
    )


def _own_reports(results: Mapping[str, Protected], brief: bool) -> dict[str, Document]:
    """A further analysis may name a category that only some groups have."""
    documents, refusals = {}, []
    for label, result in progress(results.items(), "Describing the groups", len(results)):
        try:
            documents[label] = analysis_report.describe(result, brief=brief)
        except MaihdaError as error:
            refusals.append(error)
            result.options = ReportOptions(figures=result.options.figures, width=result.options.width)
            plain = analysis_report.describe(result, brief=brief)
            documents[label] = replace(plain, notes=(f"The further analyses are not available. {error}", *plain.notes))
    if len(refusals) == len(results):
        raise refusals[0]
    return documents


def _findings(shown: ProtectedGroups) -> Iterator[Finding]:
    for name in across.COMPARED:
        if ends := [f"{PERCENT.text(value[0])} in {group}" for group, value in lowest_first(shown, name)]:
            yield range_finding(name, wording.fixed_part(_first(shown)), ends)
    pairs = {name: own for name in across.COMPARED if len(own := compared(shown, name))}
    counts = [f"{own['is_clear'].sum():,} of {len(own):,} for the {name.upper()}" for name, own in pairs.items()]
    caution = "An interval that includes zero does not show that two groups are alike."
    if len(shown.results) == 2 and counts:
        yield Finding(
            "Differences",
            sentences(*(group_gap(shown, row) for own in pairs.values() for row in own.to_dicts())),
            caution,
        )
    elif counts:
        yield Finding(
            "Differences",
            f"Pairs of groups whose difference has an interval that excludes zero: {' and '.join(counts)}.",
            f"There is no allowance for the number of pairs. {caution}",
        )


def _measures(shown: ProtectedGroups) -> Table:
    overview = shown.overview
    strata = [shown.results[label].overview.strata if label in shown.results else None for label in shown.labels]
    fates = [absence(shown, label) if label in shown.reasons else "" for label in shown.labels]
    columns = (
        Column(", ".join(by_names(shown)), pl.Series(shown.labels)),
        Column("People", shown.groups()["n"], COUNT),
        Column("Strata", pl.Series(strata, dtype=pl.Int64), COUNT),
        *(interval(name.upper(), shown.measure(name), PERCENT) for name in across.COMPARED),
        *([Column("", pl.Series(fates))] if shown.reasons else []),
    )
    note = sentences(
        f"The VPC is the null model's{wording.where(overview)}{on_latent(overview, ', ')}.",
        intervals_are(overview, of_variances=True),
        *_absent(shown),
    )
    return Table("groups", "The groups", columns, note, in_summary=True)


def _differences(shown: ProtectedGroups) -> Table:
    few = len(shown.labels) <= _ALL_PAIRS
    pairs = across.pairs(shown.labels, None if few else next(iter(shown.results)))
    table = shown.differences(pairs)
    columns = (
        Column("Group", pl.Series([group for group, _ in pairs])),
        Column("Minus", pl.Series([versus for _, versus in pairs])),
        *(interval(name.upper(), table.filter(measure=name), POINTS) for name in across.COMPARED),
    )
    note = sentences(
        "Each interval combines the two groups' own (Zou and Donner's MOVER method)."
        if shown.overview.intervals
        else "",
        "" if few else "Save the results as a .json file for every pair.",
        *_absent(shown),
    )
    return Table("differences", "Differences between groups, in percentage points", columns, note, len(pairs) <= 6)


def _sample(shown: ProtectedGroups) -> Table:
    counts = {label: dict(result.sample().iter_rows()) for label, result in shown.results.items()}
    excluded = dict.fromkeys(reason for result in shown.results.values() for reason in wording.excluded(result))
    columns = [Column(", ".join(by_names(shown)), pl.Series(shown.labels))]
    protecting = [LEFT_OUT] if any(LEFT_OUT in own for own in counts.values()) else []
    for item in ("rows read", *excluded, "rows analysed", *protecting):
        values = [counts[label].get(item, 0) if label in counts else None for label in shown.labels]
        columns.append(
            Column(capital(wording.exclusion(shown.overview, item)), pl.Series(values, dtype=pl.Int64), COUNT)
        )
    return Table("sample", "The sample in each group", tuple(columns), sentences(*_absent(shown)))


def _strata(shown: ProtectedGroups) -> Table:
    overview, (keys, tables) = shown.overview, shown.strata()
    style, few = outcome_style(_first(shown)), len(tables) <= _SIDE_BY_SIDE
    columns = (
        *(
            Column(wording.heading(overview, each.name), keys[each.column], is_dimension=True)
            for each in overview.dimensions
        ),
        *(interval(name, own, style) if few else Column(name, own["estimate"], style) for name, own in tables.items()),
    )
    note = sentences(
        f"The {wording.quantity(overview)}{wording.where(overview)}, from each group's adjusted model.",
        intervals_are(overview) if few else "",
        f"A dash marks a stratum that {_lacking(shown)}.",
        *_absent(shown),
    )
    return Table("strata", "Every stratum in every group", columns, note, supplement=True)


def _figures(shown: ProtectedGroups) -> Iterator[Figure]:
    overview = shown.overview
    note = intervals_are(overview, "Lines", of_variances=True)
    yield Figure("measures", "The VPC and PCV in each group", note, partial(group_figures.measures, shown))
    note = sentences(
        "Estimates from each group's adjusted model, with the strata in the order of their average.",
        "" if group_figures.is_heat_map(shown) else intervals_are(overview, "Lines"),
        f"Nothing is drawn for a stratum that {_lacking(shown)}.",
        ranked_figures.matrix_key(_first(shown)),
    )
    caption = f"{capital(wording.quantity(overview))}{wording.where(overview)} in every stratum and group"
    yield Figure("strata", caption, note, partial(group_figures.strata, shown))


def _supplement(own: Mapping[str, Document]) -> Iterator[Table]:
    for place, (label, document) in enumerate(own.items(), 1):
        findings = (
            Column("", pl.Series([each.label for each in document.findings])),
            Column("Finding", pl.Series([sentences(each.text, each.detail) for each in document.findings])),
        )
        for table in (Table("findings", "Findings", findings, document.description), *document.tables):
            name, caption = f"{place}-{table.name}", f"{label}: {table.caption}"
            yield replace(table, name=name, caption=caption, in_summary=False, supplement=True)


def _data(shown: ProtectedGroups, own: Mapping[str, Document]) -> dict[str, Callable[[], pl.DataFrame]]:
    tables = {label: document.data for label, document in own.items()}

    def of_group(name: str, label: str) -> pl.DataFrame | str:
        if name not in tables.get(label, ()):
            return shown.reasons.get(label, "Not available in this group: see its findings and the notes.")
        table = tables[label][name]()
        return across.with_references(table, shown.results[label].spec.reference) if name == "coefficients" else table

    def stacked(name: str) -> pl.DataFrame:
        return across.stack({label: of_group(name, label) for label in shown.labels})

    return {
        "groups": shown.groups,
        "differences": partial(shown.differences, across.pairs(shown.labels)),
        **{name: partial(stacked, name) for names in tables.values() for name in names},
    }


def _cautions(shown: ProtectedGroups) -> Iterator[str]:
    overview, spec = shown.overview, shown.spec
    keys, _ = shown.strata()
    if any(result.overview.strata < len(keys) for result in shown.results.values()):
        yield "The groups do not all have the same strata, and each one's VPC and PCV are about those that it has."
    if averaged := [*overview.covariates, *overview.slopes]:
        yield (
            f"Each group's results are for its own mix of {', '.join(averaged)}, so differences between groups are not "
            "adjusted for that."
        )
    if units := [name for name in (spec.person, spec.psu, *spec.context) if name]:
        yield (
            "The differences' intervals take the groups to be independent samples. That is not so if the same units of "
            f"{' or '.join(map(repr, units))} are in several groups."
        )


def _absent(shown: ProtectedGroups) -> list[str]:
    return [f"{label}: {shown.reasons[label]}" for label in shown.labels if label in shown.reasons]


def _lacking(shown: ProtectedGroups) -> str:
    hiding = [result for result in shown.results.values() if result.hidden]
    if not hiding:
        return "a group lacks"
    most_shrunk = max(hiding, key=lambda result: result.shrunk)  # its words are true of the others too
    return f"a group lacks, or in which it has {wording.too_few(most_shrunk)}"


def _first(shown: ProtectedGroups) -> Protected:
    return next(iter(shown.results.values()))
