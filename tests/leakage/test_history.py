import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from timecut.leakage.history import in_force
from timecut.timerules import Moments


def days(numbers):
    return Moments(np.array(numbers, np.int64).view("datetime64[D]"))


@given(
    st.lists(st.integers(0, 9), min_size=4, max_size=4),
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 9)), unique=True, max_size=30),
)
def test_each_case_gets_its_last_entry_by_its_opening_in_any_row_order(opened, entries):
    force = in_force(np.array([case for case, _ in entries], np.int64), days([day for _, day in entries]), days(opened))
    for case, opening in enumerate(opened):
        visible = [(day, at) for at, (whose, day) in enumerate(entries) if whose == case and day <= opening]
        assert force.entries[case] == (max(visible)[1] if visible else -1)
    assert not len(force.tied)
