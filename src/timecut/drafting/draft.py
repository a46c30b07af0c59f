"""The guesses put together, tried on the data, and written out."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from timecut.cases import build_cases
from timecut.drafting.columns import ID, Columns, named
from timecut.drafting.entries import Entry, comment, keys_of, lines_of, toml
from timecut.drafting.features import clocks, kin_of, likely_segment, suspected_leaks, unusable, written_with
from timecut.drafting.targets import Draft, likely_targets, safe_name
from timecut.drafting.timing import Timing, likely_cut, likely_horizon, likely_timing
from timecut.errors import InputError
from timecut.periods import Period
from timecut.reading import Format, Source, open_source
from timecut.secrets import redact
from timecut.spec import load_spec

ADDRESS_VARIABLE = "TIMECUT_DATA"


def draft_spec(
    source: Source, *, outcome: str | None = None, format: Format | None = None, folder: Path | None = None
) -> str:
    """The text of a commented spec for `source`, to be saved in `folder` (by default the current one).

    `outcome` names the column that says what happened, in place of a guess.
    """
    format = format or Format()
    opened = open_source(source, format)
    table = opened.read(text=[*opened.names[:1], *named(opened.names, *ID)])
    if not len(table):
        raise InputError(f"{table.name}: there are no rows below the header. Give a file with some cases.")
    columns = Columns.of(table)
    timing = likely_timing(columns)
    drafts = likely_targets(columns, timing, table.spelling(outcome) if outcome else None)
    top, targets = _dated(drafts, columns, timing)
    top.insert(0, Entry("name", _name(source)))
    key = columns.likely_id(~np.isnat(timing.opened))
    data = [*_where_from(source, format, folder or Path.cwd()), *_case_entries(key, timing)]

    roles = (key, timing.opened_by, timing.closed_by, timing.status, timing.due_by, *(each.outcome for each in drafts))
    taken = {*filter(None, roles), *(name for draft in drafts for name in draft.stated)}
    left_out = unusable(columns, taken)
    candidates = [name for name in columns.typed if name not in taken and name not in left_out]
    left_out |= clocks(columns, timing.opened, candidates)
    candidates = [name for name in candidates if name not in left_out]
    keys = {
        **keys_of(top),
        "data": {**keys_of(data), "features": candidates},
        "targets": {draft.name: keys_of(entries) for draft, entries in zip(drafts, targets, strict=True)},
    }
    given = source if isinstance(source, pd.DataFrame) else str(source)
    try:
        leaks = suspected_leaks(build_cases(load_spec(keys), given, listed=False), candidates)
        unscreened = ""
    except InputError as error:
        leaks, unscreened = {}, f"CHECK: these could not be screened for leaks until this is put right: {error}"
    features = [name for name in candidates if name not in leaks]
    kin = kin_of([*leaks, *filter(None, [timing.closed_by])], columns, features)
    if drafts[0].outcome and not timing.closed_by:
        kin |= written_with(drafts[0].outcome, columns, features)
    features = [name for name in features if name not in kin]
    if all(draft.stated for draft in drafts):
        why = "stated predictions need none; any listed are watched for drift"
        data.append(Entry("features", features, why, in_use=False))
    else:
        why = "CHECK: no screen sees every leak. Keep only what was known on the day a case opened."
        data.append(Entry("features", features, unscreened or why, in_use=not unscreened))
    if segment := likely_segment(columns, features):
        data.append(Entry("segments", [segment], "figures are also given for each value"))

    lines = [*comment(f"Drafted from {table.name} ({len(table):,} rows). Every key is a guess; start at each CHECK.")]
    lines += [*lines_of(top), "", "[data]", *lines_of(data), *_left_out_lines(leaks, kin, left_out)]
    for draft, entries in zip(drafts, targets, strict=True):
        title = f"[targets.{draft.name if draft.name.isascii() else toml(draft.name)}]"
        lines += ["", f"{title:<34}  # {draft.about}", *lines_of(entries)]
    return "\n".join(lines) + "\n"


def _dated(drafts: list[Draft], columns: Columns, timing: Timing) -> tuple[list[Entry], list[list[Entry]]]:
    """The cut, and each target's keys with the horizon that they share."""
    outcome = drafts[0].outcome
    known = columns.typed[outcome].notna().to_numpy() if outcome else np.ones(len(timing.opened), bool)
    horizon, why = likely_horizon(timing, known)
    if timing.due_by:
        matures = columns.dates[timing.due_by]
    else:
        matures, dated = timing.opened.copy(), ~np.isnat(timing.opened)
        matures[dated] = Period.parse(horizon).after(timing.opened[dated])
    targets = []
    for draft in drafts:
        entries = [
            Entry("kind", draft.kind),
            *([Entry("outcome", draft.outcome, draft.doubt)] if draft.outcome else []),
        ]
        entries += [*draft.entries, *([Entry("horizon", horizon, why)] if draft.has_horizon else [])]
        if draft.kind == "event" and not draft.stated and columns.passages:
            offer = "to read each case's passages, with the next line"
            entries += [
                Entry("model", "evidence", offer, in_use=False),
                Entry("passages", columns.passages[0], in_use=False),
            ]
        targets.append(entries)
    return [Entry("cut", *likely_cut(timing, matures))], targets


def _name(source: Source) -> str:
    is_plain = not isinstance(source, pd.DataFrame) and "://" not in str(source)
    return safe_name(Path(str(source)).name.partition(".")[0]) if is_plain else "cases"


def _where_from(source: Source, format: Format, folder: Path) -> Iterator[Entry]:
    if not isinstance(source, pd.DataFrame):
        path = str(source)
        if redact(path) != path:
            yield Entry("path", f"${{{ADDRESS_VARIABLE}}}", f"CHECK: set this variable to {redact(path)}")
        elif "://" in path or path.startswith("${"):
            scheme, _, file = path.partition("sqlite:///")
            is_relative = file and not scheme and not file.startswith(("/", "$"))
            yield Entry("path", f"sqlite:///{_relative(file, folder)}" if is_relative else path)
        else:
            yield Entry("path", _relative(path, folder))
    for key, value in format.model_dump(exclude_defaults=True).items():
        yield Entry(key, value)


def _relative(path: str, folder: Path) -> str:
    """From the spec's folder, unless the two have only the root in common."""
    file, folder = Path(path).expanduser().absolute(), folder.resolve()
    file = file.parent.resolve() / file.name
    return (Path(os.path.relpath(file, folder)) if file.parts[:2] == folder.parts[:2] else file).as_posix()


def _case_entries(key: str | None, timing: Timing) -> Iterator[Entry]:
    if key:
        yield Entry("id", key, "different in every row")
    yield Entry("opened", timing.opened_by, "when the estimate for a case is made")
    if timing.closed_by and timing.closed is not None:
        still_open = int(np.isnat(timing.closed).sum())
        lacking = "CHECK: no case is open, so slow, recent ones are taken to be missing; open_when marks live ones"
        yield Entry("closed", timing.closed_by, f"{still_open:,} cases are still open" if still_open else lacking)
    if timing.open_when:
        yield Entry("open_when", timing.open_when, f"these cases have a {timing.closed_by}, but have not ended")


def _left_out_lines(leaks: dict[str, str], kin: dict[str, str], unused: dict[str, str]) -> Iterator[str]:
    for title, items in (
        ("Left out as suspected leaks. To use one, say why it is none in data.cleared.", list(leaks.values())),
        ("Left out as likely to have been written after the opening too:", _by_reason(kin)),
        ("Also left out:", _by_reason(unused)),
    ):
        yield from ["", *comment(title)] if items else []
        for item in items:
            yield from comment(item, "- ")


def _by_reason(reasons: dict[str, str]) -> list[str]:
    names = defaultdict(list)
    for name, reason in reasons.items():
        names[reason].append(name)
    return [f"{', '.join(alike)}: {reason}" for reason, alike in names.items()]
