"""Rule 10: impossible rows are set aside, counted and saved."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from timecut.arrays import Mask
from timecut.errors import InputError
from timecut.reading import Table, write_table
from timecut.timerules import MAX_REJECTED_SHARE


def set_aside(table: Table, impossible: Mapping[str, Mask], listing: Path | None, kept: Mask | None = None) -> Mask:
    """The rows that are impossible for any cause, saved to `listing`. Too many of those `kept` refuse the run."""
    causes = {cause: rows for cause, rows in impossible.items() if rows.any()}
    if not causes:
        if listing:
            listing.unlink(missing_ok=True)
        return np.zeros(len(table), bool)
    rejected: Mask = np.logical_or.reduce(list(causes.values()))
    rows = np.flatnonzero(rejected)
    first_cause = np.array(list(causes), object)[np.argmax([each[rows] for each in causes.values()], axis=0)]
    if listing:
        why = pd.DataFrame({"line": table.lines[rows], "cause": first_cause})
        values = table.take(rows).frame.rename(columns={name: f"{name} (in the data)" for name in why})
        write_table(pd.concat([why, values], axis=1), listing)
    if kept is not None:
        rows, first_cause = rows[kept[rows]], first_cause[kept[rows]]
    total = len(table) if kept is None else int(kept.sum())
    if len(rows) > MAX_REJECTED_SHARE * total:
        more = f"and {len(rows) - 1:,} more rows, " if len(rows) > 1 else ""
        listed = f"They are listed in {listing}; correct" if listing else "Correct"
        raise InputError(
            f"{table.place(int(rows[0]))}: {first_cause[0]} ({more}{len(rows) / total:.1%}).\n"
            f"At most {MAX_REJECTED_SHARE:.0%} of rows can be set aside. {listed} them and run again."
        )
    return rejected
