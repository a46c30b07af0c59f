import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from timecut.leakage.hashing import id_hashes, row_hashes
from timecut.leakage.rules import repeated_ids

IDS = st.lists(st.text("ab1é漢", max_size=20), min_size=1, max_size=20)


@given(IDS, IDS)
def test_an_id_s_hash_depends_on_the_id_alone(ids, others):
    both = pd.concat([pd.Series(others, dtype="str"), pd.Series(ids, dtype="str")])
    hashes = id_hashes(pd.Series(ids, dtype="str"))
    assert id_hashes(both[1:]).tolist()[len(others) - 1 :] == hashes.tolist()
    assert len(set(hashes)) == len(set(ids))


def test_serial_ids_are_spread_evenly():
    for ids in (pd.Series(np.arange(100_000) * 64), "case-" + pd.Series(range(100_000)).astype(str)):
        assert np.ptp(np.bincount((id_hashes(ids) >> np.uint64(32)).astype(np.int64) % 16)) < 500


def test_long_ids_that_share_a_hash_are_not_taken_for_repeats():
    ids = pd.Series(["x" * 300 + end for end in "abca"])
    assert repeated_ids(ids[:3]) is None
    assert repeated_ids(ids).examples == (0, 3)


def test_rows_are_equal_whatever_the_sign_of_a_zero_or_a_gap():
    hashes = row_hashes([pd.Series([0.0, -0.0, np.nan, -np.nan, 1]), pd.Series(list("aabba"), dtype="category")], 5)
    assert pd.factorize(hashes)[0].tolist() == [0, 0, 1, 1, 2]
