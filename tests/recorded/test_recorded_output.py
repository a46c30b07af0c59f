import json
import lzma

import pytest

from tests.recorded.scenario import COMMANDS, RECORDING_PATH, run_scenario
from tests.support import command
from timecut.cli.parser import parser

PROSE_FIELDS = {
    "error",
    "examples",
    "message",
    "notes",
    "reason",
    "reasons",
    "sentence",
    "title",
    "question",
    "flagged",
}
PROSE_FIELDS |= {"verified", "unverified", "loosened"}
"""Their wording is free to change, but not whether they are empty, nor the length of a list."""


def get_tolerance(path):
    """Return the relative tolerance for the number at `path`."""
    if "ece_if_perfect" in path:
        return 0.03  # Its seeded draws differ between NumPy versions.
    if "demo" in path and "auc" in path:
        return 1e-4  # 0.2.0 summed trees in another order below 5,000 rows, and the rounding broke ties.
    return 1e-6


def list_differences(actual, expected, path):
    """Yield the path and both values wherever `actual` differs from `expected`. It may have additional fields."""
    if path[-1] in PROSE_FIELDS:
        is_equal = len(actual) == len(expected) if isinstance(expected, list) else bool(actual) == bool(expected)
    elif isinstance(expected, dict) and isinstance(actual, dict):
        for key, value in expected.items():
            yield from list_differences(actual.get(key, "<absent>"), value, (*path, key))
        return
    elif isinstance(expected, list) and isinstance(actual, list) and len(actual) == len(expected):
        for index, value in enumerate(expected):
            yield from list_differences(actual[index], value, (*path, index))
        return
    elif isinstance(expected, float):
        is_equal = actual == pytest.approx(expected, rel=get_tolerance(path))
    else:
        is_equal = actual == expected
    if not is_equal:
        yield ".".join(map(str, path)), actual, expected


def test_every_command_prints_json_recorded_from_release(project):
    outputs = run_scenario(lambda *arguments: command(*arguments)[1])
    recorded = json.loads(lzma.decompress(RECORDING_PATH.read_bytes()))
    differences = list(list_differences(outputs, recorded, ("outputs",)))
    assert not differences, "\n".join(map(str, differences[:50]))


def test_recording_covers_every_command():
    (subparsers,) = parser()._subparsers._group_actions
    assert {line.split()[0] for line in COMMANDS.values()} == set(subparsers.choices)
