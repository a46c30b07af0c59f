"""Export of fitted scikit-learn trees to plain arrays, so that no built-in model stores an estimator.

Histogram gradient boosting has no public representation of its trees. This module alone reads its private attributes,
and `verify_export` compares each export with the estimator's public `predict` directly after fitting.
"""

from importlib.metadata import version
from typing import Any

import numpy as np

from timecut.arrays import Floats, Ints, Mask
from timecut.errors import TimecutError
from timecut.models.trees import LEAF, MISSING_CODE, NUMERIC, TreeEnsemble

VERIFIED_ROW_COUNT = 500


def export_trees(estimator: Any) -> TreeEnsemble:
    """Return the trees of a fitted `HistGradientBoostingClassifier` or `HistGradientBoostingRegressor`.

    Only attributes are read, so `estimator` may also be the stored state of one.
    """
    trees = [tree for iteration in estimator._predictors for tree in iteration]
    node_counts = [len(tree.nodes) for tree in trees]
    root_indices = np.cumsum([0, *node_counts[:-1]])
    nodes = np.concatenate([tree.nodes for tree in trees])
    is_leaf = nodes["is_leaf"] == 1
    is_categorical = (nodes["is_categorical"] == 1) & ~is_leaf
    category_tables = [
        _build_category_table(estimator, node, tree.raw_left_cat_bitsets[node["bitset_idx"]])
        for tree in trees
        for node in tree.nodes[(tree.nodes["is_categorical"] == 1) & (tree.nodes["is_leaf"] == 0)]
    ]
    return TreeEnsemble(
        intercepts=np.ravel(estimator._baseline_prediction).astype(np.float64),
        root_indices=root_indices,
        feature_indices=np.where(is_leaf, LEAF, _get_column_order(estimator)[nodes["feature_idx"]]),
        right_child_indices=nodes["right"] + np.repeat(root_indices, node_counts),
        thresholds=nodes["num_threshold"].astype(np.float64),
        missing_goes_right=nodes["missing_go_to_left"] == 0,
        category_table_indices=np.where(is_categorical, np.cumsum(is_categorical) - 1, NUMERIC),
        category_tables=np.array(category_tables, np.bool_).reshape(-1, MISSING_CODE + 1),
        leaf_values=nodes["value"].astype(np.float64),
    )


def sample_rows(matrix: Floats) -> Floats:
    """Return rows on which to verify an export: training rows, and copies with missing values and unseen codes."""
    rows = matrix[:: max(len(matrix) // VERIFIED_ROW_COUNT, 1)]
    is_replaced = np.add.outer(np.arange(len(rows)), np.arange(rows.shape[1])) % 3 == 0
    return np.vstack([rows, np.where(is_replaced, np.nan, rows), np.where(is_replaced, MISSING_CODE - 1, rows)])


def verify_export(actual: Floats, expected: Floats) -> None:
    """Raise `TimecutError` unless the export's predictions, `actual`, equal the estimator's, `expected`."""
    if not np.allclose(actual, expected, rtol=1e-9, atol=1e-12):
        raise TimecutError(
            f"The trees exported from scikit-learn {version('scikit-learn')} differ from its predictions by up to "
            f"{np.abs(actual - expected).max():.3g}. Install the scikit-learn version in constraints.txt."
        )


def _get_column_order(estimator: Any) -> Ints:
    """Return the input column of each internal feature: scikit-learn moves the categorical columns to the front."""
    if estimator.is_categorical_ is None:
        return np.arange(estimator.n_features_in_)
    return np.argsort(~np.asarray(estimator.is_categorical_), kind="stable")


def _build_category_table(estimator: Any, node: Any, left_bitset: Ints) -> Mask:
    """Return whether each code goes right. A code that training never showed is treated as missing."""
    _, ordinal_encoder, _ = estimator._preprocessor.transformers_[0]
    categories = ordinal_encoder.categories_[node["feature_idx"]]
    codes = categories[~np.isnan(categories)].astype(np.int64)
    ordinals = np.arange(len(codes))
    goes_right = np.full(MISSING_CODE + 1, not node["missing_go_to_left"])
    goes_right[codes] = (left_bitset[ordinals // 32] >> ordinals % 32 & 1) == 0
    return goes_right
