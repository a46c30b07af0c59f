"""A spec's keys, each with the reason it was chosen, as TOML."""

import json
import re
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date

WIDTH = 110
_UNPRINTABLE = re.compile("[\0-\x1f\x7f]")


@dataclass(frozen=True)
class Entry:
    key: str
    value: object
    why: str = ""
    in_use: bool = True
    """One that is not is shown as a comment, ready to be switched on."""


def keys_of(entries: Iterable[Entry]) -> dict[str, object]:
    return {entry.key: entry.value for entry in entries if entry.in_use}


def comment(text: str, indent: str = "") -> list[str]:
    """The text may quote the data, so nothing in it can end the comment."""
    return textwrap.wrap(
        _UNPRINTABLE.sub(" ", text),
        WIDTH,
        initial_indent=f"# {indent}",
        subsequent_indent=f"# {' ' * len(indent)}",
        break_on_hyphens=False,
    )


def lines_of(entries: Iterable[Entry]) -> list[str]:
    lines = []
    for entry in entries:
        start = f"{'' if entry.in_use else '# '}{entry.key} = "
        line = start + toml(entry.value)
        if len(line) > WIDTH and isinstance(entry.value, list) and entry.in_use:
            line = "\n".join([start + "[", *(f"  {toml(item)}," for item in entry.value), "]"])
        beside = f"{line:<34}  {' '.join(comment(entry.why))}".rstrip()
        lines += [beside] if len(beside) <= WIDTH else [*comment(entry.why), line]
    return lines


def toml(value: object) -> str:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml, value))}]"
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{toml(key)} = {toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
