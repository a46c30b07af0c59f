"""Texts as TF-IDF weights of words and pairs of words.

The terms and weights are those of scikit-learn's `TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)`, which
takes over four times as long to count them. Here a text is split once, in Arrow, and its counts serve every fit.
"""

import re
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
lazy from scipy.sparse import csr_array

from timecut.arrays import Floats, Ints

type Sparse = csr_array[Any, tuple[int, int]]

_WORD = re.compile(r"\w\w+")
_PAIR = 1 << 32
"""A term's key is its word's position, plus this times one more than the position of the word before, if any."""


@dataclass(frozen=True)
class Counts:
    """How often each term occurs in each text."""

    words: pd.Index[str]
    keys: Ints
    matrix: Sparse


def count_terms(texts: pa.Array) -> Counts:

    words, word, text = _split(texts)
    paired = text[1:] == text[:-1]
    pair, pair_keys = pd.factorize((word[:-1][paired].astype(np.int64) + 1) * _PAIR + word[1:][paired])
    rows = np.concatenate([text, text[1:][paired]])
    terms = np.concatenate([word, pair.astype(np.int32) + np.int32(len(words))])
    keys = np.concatenate([np.arange(len(words)), pair_keys])
    matrix = csr_array((np.ones(len(rows), np.float32), (rows, terms)), shape=(len(texts), len(keys)))
    return Counts(words, keys, matrix)


def as_documents(counts: Counts, sizes: Ints) -> tuple[Counts, Ints]:
    """Each case's texts as one. `sizes`, given and returned, says how many texts each case has."""

    starts = counts.matrix.indptr[np.append(0, sizes[sizes > 0].cumsum())]
    shape = len(starts) - 1, counts.matrix.shape[1]
    matrix: Sparse = csr_array((counts.matrix.data, counts.matrix.indices, starts), shape=shape, copy=True)
    matrix.sum_duplicates()
    return replace(counts, matrix=matrix), np.minimum(sizes, 1)


def _split(texts: pa.Array) -> tuple[pd.Index[str], Any, Any]:
    """The distinct words in alphabetical order; and for each word of each text, its position there and its text's."""
    # Few distinct runs of characters lie between spaces, so the slow pattern is applied to each of them once.
    spaced = pc.ascii_split_whitespace(texts.fill_null(""))
    runs = spaced.flatten().dictionary_encode()
    found = [_WORD.findall(run.lower()) for run in runs.dictionary.to_pylist()]
    positions, words = pd.factorize(pd.Index(list(chain.from_iterable(found)), dtype="str"), sort=True)
    offsets = np.cumsum([0, *map(len, found)])
    in_runs = pa.LargeListArray.from_arrays(offsets, positions.astype(np.int32)).take(runs.indices)
    text_of_run = np.repeat(np.arange(len(texts), dtype=np.int32), spaced.value_lengths().to_numpy())
    return words, in_runs.flatten().to_numpy(), np.repeat(text_of_run, in_runs.value_lengths().to_numpy())


@dataclass(frozen=True)
class Vocabulary:
    words: str
    """Joined by spaces."""
    keys: Ints
    idf: Floats

    @classmethod
    def fit(cls, counts: Counts, *, most: int, least_texts: int) -> Vocabulary:
        """The `most` commonest terms among those in `least_texts` texts or more. Ties go by the alphabet."""
        matrix = counts.matrix
        texts = np.bincount(matrix.indices, minlength=len(counts.keys))
        total = np.bincount(matrix.indices, matrix.data, minlength=len(counts.keys))
        kept = np.flatnonzero(texts >= least_texts)
        kept = kept[np.lexsort((counts.keys[kept], -total[kept]))[:most]]
        before, word = np.divmod(counts.keys[kept], _PAIR)
        used = np.union1d(word, before[before > 0] - 1)
        keys = np.where(before > 0, np.searchsorted(used, before - 1) + 1, 0) * _PAIR + np.searchsorted(used, word)
        return cls(" ".join(counts.words[used]), keys, np.log((1 + matrix.shape[0]) / (1 + texts[kept])) + 1)

    def weigh(self, counts: Counts) -> Sparse:
        """A row of length one for each text, or of zeros if it has no known term."""

        theirs = counts.words.get_indexer(pd.Index(self.words.split(), dtype="str"))
        before, word = np.divmod(self.keys, _PAIR)
        first = np.where(before > 0, theirs[before - 1] + 1, 0)
        seen = (theirs[word] >= 0) & ((before == 0) | (first > 0))
        column = pd.Index(counts.keys).get_indexer(pd.Index(np.where(seen, first * _PAIR + theirs[word], -1)))
        ours = np.flatnonzero(column >= 0)
        chosen = counts.matrix[:, column[ours]]
        terms = ours.astype(chosen.indices.dtype)[chosen.indices]
        weights = (1 + np.log(chosen.data, dtype=np.float64)) * self.idf[terms]
        matrix = csr_array((weights, terms, chosen.indptr), shape=(chosen.shape[0], len(self.keys)))
        # In the vocabulary's order, or a sum's last bit would depend on which other texts were counted.
        matrix.sort_indices()
        row_lengths = np.diff(matrix.indptr)
        row_starts = matrix.indptr[:-1][row_lengths > 0]
        matrix.data /= np.repeat(np.sqrt(np.add.reduceat(matrix.data**2, row_starts)), row_lengths[row_lengths > 0])
        return matrix
