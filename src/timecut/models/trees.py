"""Gradient-boosted trees as plain arrays, and prediction from those arrays with NumPy alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from timecut.arrays import Floats, Ints, Mask

LEAF = NUMERIC = -1
MISSING_CODE = 255
"""The category code of a missing value. `Encoder` assigns only lower codes."""
BLOCK_ROW_COUNT = 32_768
"""The intermediate arrays of a block of this size stay in the CPU cache."""

type NodeOffsets = NDArray[np.uint8] | np.uint8


@dataclass(frozen=True)
class TreeEnsemble:
    """The nodes of all trees, concatenated. Each tree is in preorder, and has at most 256 nodes.

    Tree `i` adds to output `i % len(intercepts)`. A split's left child is the next node.
    """

    intercepts: Floats
    root_indices: Ints
    feature_indices: Ints
    """For each node, the column that it splits on, or `LEAF`."""
    right_child_indices: Ints
    thresholds: Floats
    """At a numeric split, a value above the threshold goes right."""
    missing_goes_right: Mask
    category_table_indices: Ints
    """For each node, its row in `category_tables`, or `NUMERIC`."""
    category_tables: Mask
    """For each categorical split, whether each code from 0 to `MISSING_CODE` goes right."""
    leaf_values: Floats

    def predict_raw(self, matrix: Floats) -> Floats:
        """Return the predictions before the link function, with shape (outputs, rows)."""
        return self._sum_trees(matrix, np.zeros((1, 1)))[:, 0]

    def predict_raw_by_stage(self, matrix: Floats, stage_count: int) -> Floats:
        """Return `predict_raw` of a single-output model, with shape (stages, rows).

        The model has one more feature than `matrix` has columns: the stage, from 0 to `stage_count - 1`.
        """
        sums: Floats = self._sum_trees(matrix, np.arange(stage_count, dtype=np.float64)[:, None])[0]
        return sums

    def _sum_trees(self, matrix: Floats, stages: Floats) -> Floats:
        output_count = len(self.intercepts)
        sums = np.empty((output_count, len(stages), len(matrix)))
        sums[...] = self.intercepts[:, None, None]
        for start in range(0, len(matrix), BLOCK_ROW_COUNT):
            rows = slice(start, start + BLOCK_ROW_COUNT)
            columns = [*np.asfortranarray(matrix[rows]).T, stages]
            codes = {index: _encode_categories(columns[index]) for index in self._categorical_feature_indices}
            for tree_index, root in enumerate(self.root_indices.tolist()):
                leaf_offsets = self._find_leaves(root, root, columns, codes)
                sums[tree_index % output_count, :, rows] += self.leaf_values[root:].take(leaf_offsets)
        return sums

    def _find_leaves(self, node: int, root: int, columns: Sequence[Floats], codes: dict[int, bytes]) -> NodeOffsets:
        """Return the offset from `root` of the leaf that each row would reach from `node`.

        Every split is evaluated for every row, with byte-wide vector operations. That is faster in NumPy than
        following each row's path, and independent of the number of features.
        """
        feature = self.feature_indices[node]
        if feature == LEAF:
            return np.uint8(node - root)
        if (table := self.category_table_indices[node]) != NUMERIC:
            goes_right = np.frombuffer(codes[feature].translate(self.category_tables[table].data), np.bool_)
        elif self.missing_goes_right[node]:
            goes_right = ~(columns[feature] <= self.thresholds[node])
        else:
            goes_right = columns[feature] > self.thresholds[node]
        left = self._find_leaves(node + 1, root, columns, codes)
        right = self._find_leaves(int(self.right_child_indices[node]), root, columns, codes)
        leaf_offsets: NodeOffsets = left + goes_right.view(np.uint8) * (right - left)
        return leaf_offsets

    @cached_property
    def _categorical_feature_indices(self) -> set[int]:
        return set(self.feature_indices[self.category_table_indices != NUMERIC].tolist())


def _encode_categories(column: Floats) -> bytes:
    """Return one byte for each row, since `bytes.translate` is the fastest table lookup available."""
    return np.fmin(column, MISSING_CODE).astype(np.uint8).tobytes()
