"""A draft of a paper's methods and results, which states only what this analysis did and found."""

from collections.abc import Iterable, Mapping

from maihda.present.document import Finding, Passage
from maihda.present.drafting import methods, references, results
from maihda.present.prose import listed, sentences
from maihda.present.protection import Protected
from maihda.present.protection.groups import Shown


def of_analysis(result: Protected, further: Mapping[str, tuple[Finding, ...]]) -> tuple[Passage, ...]:
    """`further` has the findings of each further analysis that was asked for."""
    done = {name: own for name, own in further.items() if not (own and own[0].text.startswith("Not available"))}
    how = (
        methods.strata(result, result.overview),
        methods.models(result, alone=True),
        methods.measures(result),
        methods.estimation(result, alone=True),
        methods.further(result, done),
        methods.software(result.spec, hides=bool(result.hidden)),
    )
    found = (
        results.doubts(result),
        results.sample(result),
        results.variation(result),
        results.change(result),
        results.strata(result),
        *(results.further(result, name, own) for name, own in done.items()),
    )
    return _passages(how, found)


def of_groups(shown: Shown) -> tuple[Passage, ...]:
    first, overview = next(iter(shown.results.values())), shown.overview
    separately = [f"We analysed each group of {listed(shown.by_names)} separately."]
    if overview.intervals:
        separately.append("Intervals for differences between groups combine the groups' own (Zou and Donner 2008).")
    how = (
        [*methods.strata(first, overview), *separately],
        methods.models(first, alone=False),
        methods.measures(first),
        methods.estimation(first, alone=False),
        methods.software(shown.spec, hides=any(result.hidden for result in shown.results.values())),
    )
    doubts = (
        f"In {shown.named(label)}, {text}"
        for label, own in shown.results.items()
        for text in (*results.doubts(own), *results.boundaries(own))
    )
    return _passages(how, (results.groups(shown), doubts))


def text(passages: Iterable[Passage]) -> str:
    return "\n\n".join(block for passage in passages for block in (passage.heading, *passage.paragraphs))


def _passages(*parts: Iterable[Iterable[str]]) -> tuple[Passage, ...]:
    how, found = (tuple(filter(None, (sentences(*each) for each in part))) for part in parts)
    return Passage("Methods", how), Passage("Results", found), Passage("References", references.cited_in(how))
