"""The `restatement` signal: cases that an earlier run saw were changed, relabelled, added or removed."""

import numpy as np

from timecut.cases import Cases

MATERIAL_SHARE = 0.001
NAMED_COLUMNS = 8


def restatement_of(cases: Cases) -> str | None:
    """What changed since the last run's export, if that is material. A closing that came late is no restatement."""
    found = next((each for each in cases.export.compared if each.from_run), None)
    if found is None:
        return None
    touched = np.unique(np.concatenate([*found.changed.values(), found.relabelled, found.reopened, found.redated]))
    count, seen = len(touched) + len(found.added) + len(found.removed), len(found.shared) + len(found.removed)
    if not count or count < MATERIAL_SHARE * seen:
        return None
    columns = sorted(found.changed, key=lambda name: -len(found.changed[name]))
    changes = [(f"{name} changed in ", found.changed[name], "") for name in columns[:NAMED_COLUMNS]]
    changes += [
        ("the outcome changed in ", found.relabelled, ""),
        ("a date changed in ", found.redated, ""),
        ("", found.reopened, " reopened"),
        ("", found.added, " added with an earlier date"),
        ("", found.removed, " removed"),
        ("", found.closed_late, " recorded as closed only later"),
    ]
    parts = [f"{before}{len(rows) * found.one_in:,}{after}" for before, rows, after in changes if len(rows)]
    if more := len(columns[NAMED_COLUMNS:]):
        parts.append(f"{more} more inputs changed")
    estimated = f" (estimated from one case in {found.one_in})" if found.one_in > 1 else ""
    return (
        f"The {seen * found.one_in:,} cases in the export of {found.since} have been restated{estimated}: "
        f"{'; '.join(parts)}. First predictions are kept, and are scored against the outcomes as they now stand. "
        "Ask the data's owner what was changed, and why."
    )
