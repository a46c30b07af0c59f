"""Quick 64-bit hashes of millions of ids or rows. pandas' own turn each text into a Python object first."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from timecut.leakage.matching import Column, is_labels

Hashes = NDArray[np.uint64]
MAX_ID_BYTES = 256
"""Ids that differ only after so many bytes get one hash."""
_CHUNK = 1 << 15
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)


def id_hashes(ids: Column) -> Hashes:
    """An id has the same hash in any table."""
    if ids.dtype.kind in "iu":
        hashes = ids.to_numpy(np.int64, copy=True).view(np.uint64)
        for part in np.array_split(hashes, len(hashes) // _CHUNK + 1):  # So that the temporaries stay in the cache.
            part[:] = _mixed(np.zeros_like(part), part)
        return hashes
    texts = pa.table([pa.array(ids.astype("str"), pa.large_string())], ["id"])["id"]
    parts = (part.slice(start, _CHUNK) for part in texts.chunks for start in range(0, len(part), _CHUNK))
    return np.concatenate([np.zeros(0, np.uint64), *map(_text_hashes, parts)])


def _text_hashes(texts: Any) -> Hashes:
    _, offset_buffer, content = texts.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    padded = bytes(memoryview(content or b"")[offsets[0] : offsets[-1]]) + bytes(MAX_ID_BYTES + 8)
    # The eight bytes that begin at each position.
    words: Hashes = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
    starts, lengths = offsets[:-1] - offsets[0], np.diff(offsets)
    hashes = np.zeros(len(texts), np.uint64)
    for at in range(0, min(lengths.max(), MAX_ID_BYTES), 8):
        word = words[starts + at] & _FIRST_BYTES[np.clip(lengths - at, 0, 8)]
        hashes = np.where(lengths > at, _mixed(hashes, word), hashes)
    return hashes


def row_hashes(columns: Iterable[Column], size: int) -> Hashes:
    """Equal rows of one table have equal hashes."""
    hashes = np.zeros(size, np.uint64)
    for column in columns:
        if column.dtype.kind == "f":
            values = column.to_numpy(np.float64)
        else:
            values = column.cat.codes.to_numpy() if is_labels(column) else pd.factorize(column)[0]
        for start in range(0, size, _CHUNK):
            # Adding zero makes -0.0 the same as 0.0.
            rows, part = slice(start, start + _CHUNK), values[start : start + _CHUNK] + 0.0
            part[np.isnan(part)] = np.nan
            hashes[rows] = _mixed(hashes[rows], part.view(np.uint64))
    return hashes


def _mixed(hashes: Hashes, words: Hashes) -> Hashes:
    mixed = hashes ^ words
    mixed ^= mixed >> np.uint64(32)
    mixed *= _MULTIPLIER
    mixed ^= mixed >> np.uint64(29)
    return mixed
