"""The screen for two or three features that give the answer together.

Sums, ratios and grids of every pair are ranked at once from cross-products. Only the best few are then built, and
judged on cases that took no part in choosing them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from timecut.arrays import Floats, Ints
from timecut.leakage.answers import Limits, gives_answer
from timecut.leakage.sample import Feature, Question

TOGETHER = Limits(auc=0.98, honest_auc=0.95, explained=0.99)
MAX_CASES = 4000
MAX_FEATURES = 300
MAX_GRID_FEATURES = 60
GRID = 8
WORTH_BUILDING = 0.3
"""The least share of variance that a combination must explain on the cases that chose it."""


@dataclass(frozen=True)
class Combination:
    members: tuple[str, ...]
    suspects: tuple[str, ...]
    """The members that it chiefly rests on."""
    how: str
    built: Feature


def give_answer_together(features: Sequence[Feature], question: Question) -> tuple[Combination, str] | None:
    """The first combination that is stronger than the limits, and the figure that shows it."""
    if question.only_certainty or len(features) < 2:
        return None
    chosen = _cases_to_use(question)
    rows, answers = question.rows[chosen], question.answers[chosen]
    choosing = np.random.default_rng(0).permutation(len(rows)) % 2 == 0
    judging = replace(question, known=~choosing, answers=answers[~choosing])
    if not judging.answerable:
        return None
    few = [replace(feature, values=feature.values[rows], codes=feature.codes[rows]) for feature in features]
    numbers = [feature for feature in few if feature.levels is None][:MAX_FEATURES]
    goals = _goals(question, answers[choosing])
    fit_rows = np.flatnonzero(choosing)
    for source in (_sums(numbers, fit_rows, goals), _grids(few, fit_rows, goals[0])):
        for combination in source:
            if figure := gives_answer(combination.built, judging, TOGETHER):
                return combination, figure
    return None


def _cases_to_use(question: Question) -> Ints:
    """Evenly spread, with as many of each class as there are, so that a rare outcome is not lost."""
    groups = [np.flatnonzero(question.answers == at) for at in range(len(question.classes))]
    groups = [group for group in groups if len(group)] or [np.arange(len(question.answers))]
    most = MAX_CASES // len(groups)
    if len(groups) == 2:
        most = min(most, max(4 * min(len(group) for group in groups), 200))
    return np.sort(np.concatenate([g[np.linspace(0, len(g) - 1, min(len(g), most)).astype(int)] for g in groups]))


def _goals(question: Question, answers: Ints | Floats) -> list[Floats]:
    """The outcome as numbers that a sum might equal."""
    if question.classes:
        return [(answers == np.bincount(answers.astype(np.int64)).argmax()).astype(np.float64)]
    numbers = answers.astype(np.float64)
    return [_log(numbers), numbers]


def _log(values: Floats) -> Floats:
    """A logarithm that also takes zero and less, whatever the unit."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    return np.arcsinh(values / (np.median(sizes) / 100)) if len(sizes) else values


def _scaled(columns: Floats) -> Floats:
    """Rows with mean 0 and spread 1; a missing value is the mean."""
    filled = np.isfinite(columns)
    means = np.where(filled, columns, 0).sum(axis=-1, keepdims=True) / np.maximum(filled.sum(axis=-1, keepdims=True), 1)
    centred = np.where(filled, columns - means, 0)
    spread = centred.std(axis=-1, keepdims=True)
    scaled: Floats = centred / np.where(spread > 1e-12 * np.abs(means), spread, np.inf)
    return scaled


def _sums(features: Sequence[Feature], rows: Ints, goals: Sequence[Floats]) -> Iterator[Combination]:
    if len(features) < 2:
        return
    plain = _scaled(np.array([feature.values for feature in features]))
    logs = _scaled(np.array([_log(feature.values) for feature in features]))
    tried: set[tuple[int, ...]] = set()
    for columns, goal in ((plain, goals[-1]), (logs, goals[0])):
        fit = _scaled(columns[:, rows])
        among, with_goal = fit @ fit.T / len(rows), fit @ _scaled(goal) / len(rows)
        for members in _best_sets(among, with_goal):
            picked = tuple(features[at].name for at in members)
            if len(members) == 2 and members not in tried:
                tried.add(members)
                first, second = (features[at].values for at in members)
                yield Combination(picked, picked, "their difference", Feature.of_numbers("", first - second))
                yield Combination(
                    picked, picked, "their ratio", Feature.of_numbers("", np.arctan2(first, second).round(9))
                )
            design = np.vstack([columns[list(members)], np.ones(columns.shape[1])]).T
            weights = np.linalg.lstsq(design[rows], goal)[0]
            how = "a weighted sum" if columns is plain else "a product of powers"
            sizes = np.abs(weights[:-1])
            chief = tuple(name for name, size in zip(picked, sizes, strict=True) if size >= sizes.max() / 2)
            yield Combination(picked, chief, how, Feature.of_numbers("", design @ weights))


def _best_sets(among: Floats, with_goal: Floats) -> Iterator[tuple[int, ...]]:
    """By least squares: the best few pairs, each with the best third, and the three that a fit on all needs most."""
    first, second = np.triu_indices(len(with_goal), 1)
    a, b, between = with_goal[first], with_goal[second], among[first, second]
    explained = (a**2 + b**2 - 2 * a * b * between) / np.maximum(1 - between**2, 1e-9)
    best = np.argsort(-explained, kind="stable")[:3]
    pairs = [(float(explained[at]), [int(first[at]), int(second[at])]) for at in best]
    yield from (tuple(pair) for share, pair in pairs if share >= WORTH_BUILDING)
    for share, pair in pairs:
        lean = np.linalg.pinv(among[np.ix_(pair, pair)]) @ among[pair]
        gain = (with_goal - with_goal[pair] @ lean) ** 2 / np.maximum(1 - (among[pair] * lean).sum(axis=0), 1e-9)
        if gain.max() > 0.01 * (1 - share) and share + gain.max() >= WORTH_BUILDING and gain.argmax() not in pair:
            yield (*pair, int(gain.argmax()))
    inverse = np.linalg.inv(among + 1e-6 * np.eye(len(among)))
    three = np.argsort(-np.abs(inverse @ with_goal) / np.sqrt(inverse.diagonal()), kind="stable")[:3]
    if (
        len(three) == 3
        and with_goal[three] @ np.linalg.pinv(among[np.ix_(three, three)]) @ with_goal[three] >= WORTH_BUILDING
    ):
        yield tuple(three.tolist())


def coarse(feature: Feature) -> Ints:
    """At most `GRID` bins, the first for missing values."""
    present = np.cumsum(feature.counts[1:] > 0)
    if feature.levels is not None or present[-1] < GRID:
        grid_indices: Ints = np.append(0, np.minimum(present, GRID - 1))[feature.codes]
        return grid_indices
    return np.where(feature.codes > 0, (feature.ranks * (GRID - 2)).astype(np.int64) + 1, 0)


def _grids(features: Sequence[Feature], rows: Ints, goal: Floats) -> Iterator[Combination]:
    """The pair whose crossed bins explain most. Features with the fewest values come first."""
    features = sorted((f for f in features if f.size > 1), key=lambda feature: feature.size)[:MAX_GRID_FEATURES]
    if len(features) < 2:
        return
    codes = np.array([coarse(feature) for feature in features])
    flags = (codes[:, None, rows] == np.arange(GRID)[:, None]).reshape(-1, len(rows)).astype(np.float32)
    counts, sums = flags @ flags.T, (flags * _scaled(goal).astype(np.float32)) @ flags.T
    # Each cell that holds a case explains one unit by chance.
    cells = np.where(counts > 0, sums**2 / np.maximum(counts, 1) - 1, 0)
    explained = np.triu(cells.reshape(len(features), GRID, len(features), GRID).sum(axis=(1, 3)), 1) / len(rows)
    first, second = divmod(int(explained.argmax()), len(features))
    if explained[first, second] >= WORTH_BUILDING:
        crossed = codes[first] * GRID + codes[second] + 1
        built = Feature("", crossed.astype(np.float64), crossed, GRID**2 + 1, levels=("",) * GRID**2)
        pair = (features[first].name, features[second].name)
        yield Combination(pair, pair, "their values taken as a pair", built)
