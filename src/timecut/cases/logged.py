"""`data.history`: inputs as they stood when each case opened."""

from dataclasses import dataclass, replace

import numpy as np

from timecut.arrays import Ints
from timecut.cases.typed import read_inputs
from timecut.errors import InputError
from timecut.findings import Finding
from timecut.leakage.history import in_force
from timecut.leakage.leak import EXAMPLES
from timecut.leakage.matching import Column, differs, overlaid, picked, positions, with_columns
from timecut.reading import Table, open_source
from timecut.reading.names import Names, folded
from timecut.spec import Spec
from timecut.timerules import Moments


@dataclass(frozen=True)
class Log:
    table: Table
    key: tuple[str, ...]
    entries: dict[str, Ints]
    """The rows of each input or segment that the log has a field for."""


def read_log(spec: Spec) -> Log | None:
    data = spec.data
    if not data.history:
        return None
    source = open_source(spec.locate(data.history), data)
    names = Names(source.names, source.name)
    key = data.id if all(names.find(name) is not None for name in data.id) else ("id",)
    table = source.read([*key, "field", "value", "recorded"], text=key)
    fields = table.labels("field")
    codes = fields.cat.codes.to_numpy()
    order = np.argsort(codes, kind="stable")
    starts = np.searchsorted(codes[order], np.arange(len(fields.cat.categories) + 1))
    spans: dict[str, list[Ints]] = {}
    for at, field in enumerate(fields.cat.categories):
        spans.setdefault(folded(str(field)), []).append(order[starts[at] : starts[at + 1]])
    wanted = (*spec.inputs, *data.segments)
    entries = {name: np.concatenate(spans[folded(name)]) for name in wanted if folded(name) in spans}
    if not entries:
        found = ", ".join(repr(field) for field in fields.cat.categories[:8]) or "none"
        raise InputError(f"{table.name}: no field is a feature or stated column of the spec. Its fields are {found}.")
    return Log(table, key, entries)


def as_at_opening(table: Table, log: Log, spec: Spec, *, new_cases: bool) -> tuple[Table, list[Finding]]:
    """`table` with the logged columns put back to each case's opening.

    A case with no entry by then has no value. Taking the table's for cases that the log never mentions would leave a
    gap in just those that changed later. Only `new_cases`, which have no later, keep the table's.
    """
    ids, opened = table.keys(spec.data.id), table.dates(spec.data.opened)
    cases, recorded = positions(log.table.keys(log.key), ids), log.table.dates("recorded")
    if (undated := np.isnat(recorded.days)).any():
        raise InputError(f"{log.table.place(int(undated.argmax()))}: recorded is empty. Give every entry its date.")
    if not new_cases and (cases < 0).all():
        raise InputError(f"{log.table.name}: no id matches a case of {table.name}. Check that both write ids alike.")
    columns, findings = {}, []
    for name, entries in log.entries.items():
        entries = entries[cases[entries] >= 0]
        columns[name], found = _field(name, log.table, entries, cases[entries], recorded, opened, spec)
        findings += found
        if new_cases and name in table.frame:
            unlogged = np.setdiff1d(np.arange(len(table)), cases[entries])
            columns[name] = overlaid(columns[name], unlogged, read_inputs(table.take(unlogged), [name], spec)[name])
    if (unmatched := np.flatnonzero(cases < 0)).size and not new_cases:
        message = f"{len(unmatched):,} entries of {log.table.name} match no case."
        examples = tuple(log.table.place(row) for row in unmatched[:EXAMPLES].tolist())
        findings.append(Finding("history_without_case", None, len(unmatched), False, message, examples=examples))
    # An expression may have asked for a logged column in another spelling, and must not see its later value.
    by_folded = {folded(name): column for name, column in columns.items()}
    others = {name: by_folded[folded(name)] for name in table.frame.columns if folded(name) in by_folded}
    return replace(table, frame=with_columns(table.frame, others | columns)), findings


def _field(
    name: str, log: Table, entries: Ints, cases: Ints, recorded: Moments, opened: Moments, spec: Spec
) -> tuple[Column, list[Finding]]:
    force = in_force(cases, recorded.take(entries), opened)
    known = np.flatnonzero(force.entries >= 0)
    used = entries[np.concatenate([force.entries[known], force.tied])]
    written = replace(log, frame=log.frame[["value"]].rename(columns={"value": name})).take(used)
    values = read_inputs(written, [name], spec)[name]
    slots = np.full(len(force.entries), -1)
    slots[known] = np.arange(len(known))
    rivals, theirs = values.iloc[len(known) :], picked(values, slots[cases[force.tied]])
    clash = force.tied[differs(rivals, theirs) if values.dtype != object else rivals.array != theirs.array]
    slots[cases[clash]] = -1
    findings = []
    if count := int(np.count_nonzero(np.bincount(cases[force.late]))):
        message = f"{name} was changed after opening in {count:,} cases. The value in force at opening is used."
        findings.append(Finding("changed_after_opened", name, count, False, message))
    if count := len(np.unique(cases[clash])):
        message = (
            f"{name} has two values recorded at the same time in {count:,} cases, so it is left empty there. "
            "Give those entries a time of day."
        )
        examples = tuple(log.place(row) for row in entries[clash[:EXAMPLES]])
        findings.append(Finding("history_tie", name, count, False, message, examples=examples))
    return picked(values, slots), findings
