"""A simulation's design, in words."""

from dataclasses import fields, is_dataclass

from maihda.present.text.prose import sentences
from maihda.simulation.described import Described
from maihda.simulation.drawn import Drawn
from maihda.simulation.papers import DESIGNS


def in_words(design: object) -> str:
    if isinstance(design, Described):
        outcome = f"A continuous outcome with mean {design.mean:g} and SD {design.sd or 0:g}"
        if design.is_binary:
            outcome = f"A binary outcome with a risk of {100 * (design.mean or 0):g}%"
        named = (
            f"An interaction of {each['size']:g} where {', '.join(map(' = '.join, each['where'].items()))}."
            for each in design.interactions
        )
        return sentences(
            f"{design.rows:,} people in {len(design.shares):,} strata: {' × '.join(design.dimensions)}.",
            f"{outcome}, a VPC of {100 * design.vpc:g}% and a PCV of {100 * design.pcv:g}%.",
            *named,
        )
    if isinstance(design, Drawn):
        spec = design.model.spec
        people = "the sample's own people" if design.rows is None else f"{design.rows:,} people like the sample's"
        return f"Drawn from the adjusted model of {spec.outcome} by {' × '.join(spec.strata)}, for {people}."
    name = next((name for name, maker in DESIGNS.items() if maker is type(design)), None)
    if name is None or not is_dataclass(design):
        return f"The design is {design!r}."
    settings = ((field.name, getattr(design, field.name)) for field in fields(design) if field.repr)
    listed = ", ".join(f"{key} = {value}" for key, value in settings if value is not None)
    return f"The published design {name!r}, with {listed}."
