"""A draft of a paper's methods and results, which states only what this analysis did and found."""

from collections.abc import Iterable, Mapping

from maihda.disclosure.protected import Protected
from maihda.disclosure.protected_groups import ProtectedGroups
from maihda.present.document import Finding, Passage
from maihda.present.text import draft_methods, draft_references, draft_results
from maihda.present.text.group_words import by_names, group_name
from maihda.present.text.prose import listed, sentences


def of_analysis(result: Protected, further: Mapping[str, tuple[Finding, ...]]) -> tuple[Passage, ...]:
    """`further` has the findings of each further analysis that was asked for."""
    done = {name: own for name, own in further.items() if not (own and own[0].text.startswith("Not available"))}
    how = (
        draft_methods.strata(result, result.overview),
        draft_methods.models(result, alone=True),
        draft_methods.measures(result),
        draft_methods.estimation(result, alone=True),
        draft_methods.further(result, done),
        draft_methods.software([result], result.spec),
    )
    found = (
        draft_results.doubts(result),
        draft_results.sample(result),
        draft_results.variation(result),
        draft_results.change(result),
        draft_results.strata(result),
        *(draft_results.further(result, name, own) for name, own in done.items()),
    )
    return _passages(how, found)


def of_groups(shown: ProtectedGroups) -> tuple[Passage, ...]:
    first, overview = next(iter(shown.results.values())), shown.overview
    separately = [f"We analysed each group of {listed(by_names(shown))} separately."]
    if overview.intervals:
        separately.append("Intervals for differences between groups combine the groups' own (Zou and Donner 2008).")
    how = (
        [*draft_methods.strata(first, overview), *separately],
        draft_methods.models(first, alone=False),
        draft_methods.measures(first),
        draft_methods.estimation(first, alone=False),
        draft_methods.software(shown.results.values(), shown.spec),
    )
    doubts = (
        f"In {group_name(shown, label)}, {text}"
        for label, own in shown.results.items()
        for text in (*draft_results.doubts(own), *draft_results.boundaries(own))
    )
    return _passages(how, (draft_results.groups(shown), doubts))


def text(passages: Iterable[Passage]) -> str:
    return "\n\n".join(block for passage in passages for block in (passage.heading, *passage.paragraphs))


def _passages(*parts: Iterable[Iterable[str]]) -> tuple[Passage, ...]:
    how, found = (tuple(filter(None, (sentences(*each) for each in part))) for part in parts)
    return Passage("Methods", how), Passage("Results", found), Passage("References", draft_references.cited_in(how))
