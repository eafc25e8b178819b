from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seq_nodes.tracker.association.assignment import assign
from seq_nodes.tracker.geometry import median_joint, robust_centre


@given(st.integers(0, 4), st.integers(0, 4), st.integers(0, 999))
def test_the_assignment_is_the_cheapest_with_a_price_for_staying_single(rows, columns, seed):
    costs = np.random.default_rng(seed).uniform(-1, 3, (rows, columns))

    def total(choice):
        return sum(1.5 if column < 0 else costs[row, column] for row, column in enumerate(choice))

    found = assign(costs, 1.5)
    assert len(set(found[found >= 0])) == (found >= 0).sum()
    best = min(map(total, permutations(range(-rows, columns), rows)))
    assert total(found) == pytest.approx(best)


@given(st.integers(0, 999))
def test_the_quick_median_is_numpys(seed):
    rng = np.random.default_rng(seed)
    joints = rng.normal(size=(3, 13, 6))
    joints[:, 1:][:, rng.random((12, 6)) < rng.random()] = np.nan
    assert median_joint(joints) == pytest.approx(np.nanmedian(joints, axis=1))


def test_the_robust_centre_ignores_a_wild_joint():
    joints = np.ones((3, 13, 1))
    joints[:, 0], joints[:, 1] = 5, np.nan
    assert robust_centre(joints)[:, 0] == pytest.approx([1, 1], abs=1e-3)
