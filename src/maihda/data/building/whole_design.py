"""The survey's design as it was drawn, before `where`, groups or gaps choose the rows to analyse.

A sampling unit in which nobody is analysed was drawn all the same, and counts towards the sampling variance.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from maihda.arrays import Floats, Ints, number_groups
from maihda.data.building.selection import Selection
from maihda.data.cleaning.columns import Measured
from maihda.data.cleaning.identifiers import as_codes
from maihda.data.sample import Survey
from maihda.spec import Spec


@dataclass(frozen=True)
class WholeDesign:
    """How many sampling units each design stratum has. Without `design_strata` there is one, numbered zero."""

    strata: Floats  # the identifier of each design stratum, ascending
    units_drawn: Ints  # for each of them
    stratum_of_row: Floats  # the identifier in each row of the table

    @classmethod
    def of(cls, columns: Mapping[str, Measured], psu: Sequence[str], spec: Spec, rows: Ints) -> "WholeDesign":
        """The design that some `rows` show. `psu` names the columns that identify a unit, the design strata too.

        Nothing is refused: a row whose design is unknown, or whose weight is not above zero, belongs to no unit.
        """
        for name in psu:
            rows = rows[columns[name].is_number()[rows]]
        if spec.weights:
            rows = rows[columns[spec.weights].is_positive()[rows]]
        _, one_of_each = number_groups(as_codes(columns[name].values[rows]) for name in psu)
        stratum = columns[spec.design_strata].values if spec.design_strata else np.zeros(len(columns[psu[0]].values))
        return cls(*np.unique(stratum[rows[one_of_each]], return_counts=True), stratum)

    def take(self, rows: Ints) -> "WholeDesign":
        """The same design, for a table of some of the rows."""
        return replace(self, stratum_of_row=self.stratum_of_row[rows])


def placed(survey: Survey, chosen: Selection, design: WholeDesign | None) -> Survey:
    """The analysed rows' survey with its place in the whole `design`, which by default is that of their own table."""
    assert survey.psu is not None
    example = survey.psu.examples()
    in_table = example if chosen.kept is None else chosen.kept[example]
    if design is None:  # one row of each analysed unit is enough, which spares a second pass over them all
        rows = np.append(in_table, chosen.choice.dropped)
        design = WholeDesign.of(chosen.design_cells, chosen.nesting.psu, chosen.spec, rows)
    codes = survey.design_strata.codes[example] if survey.design_strata else np.zeros(len(example))
    identifiers = design.stratum_of_row[in_table[np.unique(codes, return_index=True)[1]]]
    return replace(survey, units_drawn=design.units_drawn, whole_stratum=design.strata.searchsorted(identifiers))
