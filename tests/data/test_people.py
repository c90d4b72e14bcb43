"""Rows, observations and people."""

import numpy as np

from maihda.data.people import Census
from maihda.data.sample import Grouping

GROUPS = np.array([0, 0, 1, 1])


def test_a_row_has_its_frequency_times_its_trials():
    census = Census(np.array([1.0, 2, 3, 4]), trials=np.array([5.0, 5, 1, 1]))
    assert census.headcount(4).tolist() == census.observations.tolist() == [5, 10, 3, 4]
    assert census.count(GROUPS, 3).tolist() == [15, 7, 0]
    assert census.take(np.array([1, 3])).total(2) == 14


def test_a_panels_person_is_shared_among_their_rows():
    census = Census(None, Grouping("id", np.array([0, 0, 0, 1]), 2))
    assert census.headcount(4).tolist() == [1 / 3, 1 / 3, 1 / 3, 1]
    assert census.count(GROUPS, 2).tolist() == [1, 2]
    assert census.total(4) == 2


def test_imputed_copies_count_once():
    assert Census(None, copies=3).total(300) == 100
