import io
import pickletools

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from timecut.external.worker import read_message, write_message

ROWS = st.tuples(
    st.floats(),
    st.none() | st.text(max_size=3),
    st.none() | st.datetimes(),
    st.lists(st.text(max_size=3), max_size=2),
    st.booleans(),
)


def serialize_message(message):
    write_message(stream := io.BytesIO(), message)
    return stream.getvalue()


@given(st.lists(ROWS, min_size=1, max_size=5))
def test_frame_round_trips_without_pickling_any_class(rows):
    numbers, labels, dates, passages, flags = zip(*rows, strict=True)
    frame = pd.DataFrame(
        {
            "number": numbers,
            "label": pd.Categorical([*labels, "other"])[:-1],
            "date": np.array(dates, "datetime64[s]"),
            "passages": pd.Series(passages, dtype=object),
            0: flags,
        }
    )
    content = serialize_message(frame)
    pd.testing.assert_frame_equal(read_message(io.BytesIO(content)), frame)
    assert not [opcode for opcode, _, _ in pickletools.genops(content) if "GLOBAL" in opcode.name]


def test_matrix_keeps_its_values_in_either_memory_order():
    matrix = np.arange(6.0).reshape(2, 3)
    for message in (matrix, np.asfortranarray(matrix)):
        np.testing.assert_array_equal(read_message(io.BytesIO(serialize_message(message))), matrix)
