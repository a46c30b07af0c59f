"""An ordered probit with nested random effects: the arithmetic of partial pooling.

Each case has a hidden score: its terms, plus its group's effect, plus standard normal noise. Its outcome says between
which two thresholds that score fell, and for an open case only that it fell above one. A group's effect is its
parent's plus a normal step, whose variance at each depth is learned (penalised quasi-likelihood; Breslow and
Clayton 1993).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr
lazy from scipy.sparse import csr_array

from timecut.arrays import Floats, Ints
from timecut.errors import CannotFit
from timecut.models.matrices import RIDGE

MAX_STEPS = 20
BLOCK = 4096
SETTLED = 0.005
FAR = 1000.0
"""Stands for an infinite threshold, and keeps infinity times zero out of the sums."""
PRIOR_VARIANCE, PRIOR_GROUPS, MAX_VARIANCE = 0.04, 0.5, 100.0
"""A faint prior, so that a few groups that happen to agree do not make every other group certain."""


@dataclass(frozen=True)
class Nested:
    thresholds: Floats
    coefficients: Floats
    variances: Floats
    """Of the step from parent to group, at each depth."""
    effects: tuple[Floats, ...]
    doubts: tuple[Floats, ...]
    """For each depth, each group's effect and the variance that is left in it."""

    def effect_of(self, groups: Sequence[Ints]) -> tuple[Floats, Floats]:
        """Each case's effect and its variance. An unseen group has its parent's effect, and a whole step of doubt."""
        effect, doubt = np.zeros(len(groups[0])), np.zeros(len(groups[0]))
        for group, effects, doubts, variance in zip(groups[1:], self.effects, self.doubts, self.variances, strict=True):
            effect = np.where(group < 0, effect, effects[group])
            doubt = np.where(group < 0, doubt + variance, doubts[group])
        return effect, doubt


def fit_nested(x: Floats, above: Ints, below: Ints, start: Floats, leaf: Ints, parents: Sequence[Ints]) -> Nested:
    """Each case fell between the thresholds `above` and `below`, counted from 0 for minus infinity.

    `start` is a first guess at the finite thresholds. `leaf` is each case's deepest group, and `parents` has each
    group's parent at each depth. Newton's method moves everything at once; the effects are solved out along the
    tree, so that a step costs no more for thousands of groups.
    """

    count, size, leaves = len(start), len(start) + 2, int(leaf.max()) + 1
    # A row for each case: its leaf, and its two thresholds. Each step fills in their weights.
    members: Any = csr_array((np.ones(len(x)), leaf, np.arange(len(x) + 1)), shape=(len(x), leaves))
    ends: Any = csr_array(
        (np.ones(2 * len(x)), np.column_stack([above, below]).ravel(), 2 * np.arange(len(x) + 1)), shape=(len(x), size)
    )
    x = np.ascontiguousarray(x)
    fixed, effect = np.append(start, np.zeros(x.shape[1])), np.zeros(leaves)
    variances = np.full(len(parents), PRIOR_VARIANCE)
    for _ in range(MAX_STEPS):
        limits, score = np.concatenate([[-FAR], fixed[:count], [FAR]]), x @ fixed[count:] + effect[leaf]
        a, b, aa, bb, ab = _slopes(limits[above] - score, limits[below] - score)
        pull, weight = a - b, np.maximum(aa + bb + 2 * ab, 0)
        members.data, ends.data = weight, -np.column_stack([aa + ab, bb + ab]).ravel()
        among = np.bincount(above * size + below, ab, size * size).reshape(size, size)
        among = (among + among.T + np.diag(np.bincount(above, aa, size) + np.bincount(below, bb, size)))[1:-1, 1:-1]
        across = (ends.T @ x)[1:-1]
        information = np.block([[among, across], [across.T, _gram(x, weight) + RIDGE * np.eye(x.shape[1])]])
        gradient = np.append(
            (np.bincount(below, b, size) - np.bincount(above, a, size))[1:-1], pull @ x - RIDGE * fixed[count:]
        )
        by_leaf = np.bincount(np.repeat(leaf * size, 2) + ends.indices, ends.data, leaves * size).reshape(leaves, size)
        shared = np.column_stack([by_leaf[:, 1:-1], members.T @ x])
        precision = np.bincount(leaf, weight).astype(np.float64)
        evidence = np.bincount(leaf, pull) + precision * effect
        old = variances
        for _ in range(5):
            variances = _spread(parents, variances, precision, evidence[:, None]).variances
        solved = _spread(parents, variances, precision, np.column_stack([evidence, shared]))
        wanted, follows = solved.effects[-1][:, 0], solved.effects[-1][:, 1:]
        step = np.linalg.lstsq(information - shared.T @ follows, gradient - shared.T @ (wanted - effect))[0]
        moved = wanted - follows @ step - effect
        # No step may close more than nine tenths of the gap between two thresholds.
        part = 1 / max(1, (-np.diff(step[:count]) / np.diff(fixed[:count])).max(initial=0) / 0.9)
        fixed, effect = fixed + part * step, effect + part * moved
        if not np.isfinite(fixed).all():
            raise CannotFit("the pooled model did not converge")
        change = np.concatenate([step, moved, np.sqrt(variances) - np.sqrt(old)])
        if np.abs(change).max() < SETTLED:
            break
    effects = tuple(depth[:, 0] - depth[:, 1:] @ step for depth in solved.effects[1:])
    return Nested(fixed[:count], fixed[count:], variances, effects, solved.doubts[1:])


def _gram(x: Floats, weight: Floats) -> Floats:
    """x' diag(weight) x, in blocks of rows, so that no second matrix of x's size is held."""
    total, root = np.zeros((x.shape[1], x.shape[1])), np.sqrt(weight)[:, None]
    for start in range(0, len(x), BLOCK):
        scaled = x[start : start + BLOCK] * root[start : start + BLOCK]
        total += scaled.T @ scaled
    return total


def _slopes(low: Floats, high: Floats) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """Of minus the log of the chance of falling between two limits: the size of each slope, and the curvatures."""
    flip = np.where(low > 0, -1, 1)
    chance = np.maximum(np.abs(ndtr(flip * high) - ndtr(flip * low)), 1e-300) * np.sqrt(2 * np.pi)
    a, b = np.exp(-(low**2) / 2) / chance, np.exp(-(high**2) / 2) / chance
    return a, b, a * (a - low), b * (b + high), -a * b


@dataclass(frozen=True)
class _Spread:
    effects: tuple[Floats, ...]
    doubts: tuple[Floats, ...]
    variances: Floats
    """Learned again from the first column of the effects (MacKay 1992)."""


def _spread(parents: Sequence[Ints], variances: Floats, precision: Floats, evidence: Floats) -> _Spread:
    """Carry the leaves' evidence (their mean times their precision) up the tree, and the effects back down."""
    upward = []
    for parent, variance in zip(parents[::-1], variances[::-1], strict=True):
        borrowed = 1 / (1 + variance * precision)
        upward.append((borrowed, evidence))
        precision = np.bincount(parent, borrowed * precision).astype(np.float64)
        # Groups are sorted by parent.
        evidence = np.add.reduceat(borrowed[:, None] * evidence, np.flatnonzero(np.diff(parent, prepend=-1)))
    effects, doubts, learned = [np.zeros((1, evidence.shape[1]))], [np.zeros(1)], []
    for parent, variance, (borrowed, own) in zip(parents, variances, upward[::-1], strict=True):
        inherited, unsure = effects[-1][parent], doubts[-1][parent]
        effects.append(borrowed[:, None] * (inherited + variance * own))
        doubts.append(borrowed * variance + borrowed**2 * unsure)
        steps = effects[-1][:, 0] - inherited[:, 0]
        known = (1 - borrowed - (1 - borrowed) ** 2 * unsure / variance).sum()
        learned.append(min((steps @ steps + PRIOR_GROUPS * PRIOR_VARIANCE) / (known + PRIOR_GROUPS), MAX_VARIANCE))
    return _Spread(tuple(effects), tuple(doubts), np.array(learned))
