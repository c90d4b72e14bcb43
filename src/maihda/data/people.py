"""Whom the rows stand for. Everything that counts people asks a `Census`.

A *row* is one place in a sample's arrays. It may stand for several identical rows of the user's.
An *observation* is one measurement of the outcome, so a row has as many as its frequency times its trials.
A *person* has one observation, except in a panel, which observes them at several times, and in imputed data, which
hold them once in each copy.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from maihda.arrays import Floats, Ints, number_groups, or_ones, product

if TYPE_CHECKING:
    from maihda.data.sample import Grouping


@dataclass(frozen=True)
class Census:
    """The observations and the people behind some rows. Each array has one entry a row, and None stands for ones."""

    frequency: Floats | None
    person: "Grouping | None" = None
    trials: Floats | None = None
    copies: int = 1  # the imputed copies among these rows, unless `person` already joins a person's copies

    @property
    def observations(self) -> Floats | None:
        return product(self.trials, self.frequency)

    def headcount(self, n_rows: int) -> Floats:
        """The distinct people whom each row stands for in its copy. A panel's person is shared among their rows."""
        if self.person:
            return or_ones(self.frequency, n_rows) / np.bincount(self.person.codes)[self.person.codes]
        return or_ones(self.observations, n_rows)

    def count(self, groups: Ints, size: int) -> Ints:
        """The people in each of `size` groups of rows. Somebody who is in several counts in each."""
        if self.person and len(groups):
            groups = groups[number_groups([(self.person.codes, self.person.levels), (groups, size)])[1]]
            return np.bincount(groups, minlength=size)
        return np.ceil(np.bincount(groups, self.observations, size) / self.copies).astype(np.int64)

    def total(self, n_rows: int) -> int:
        """The people in all the rows."""
        return int(self.count(np.zeros(n_rows, np.intp), 1)[0])

    def take(self, rows: Ints) -> "Census":
        frequency, trials = (None if each is None else each[rows] for each in (self.frequency, self.trials))
        person = self.person and replace(self.person, codes=self.person.codes[rows])
        return Census(frequency, person, trials, self.copies)
