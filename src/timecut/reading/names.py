"""Which of a table's columns a name in the spec means."""

import re
import unicodedata
from collections.abc import Sequence

from timecut.errors import InputError, suggestion

MAX_COLUMNS = 20_000


def folded(name: str) -> str:
    """What is left of a name without its letter case and spacing: "Filed Date" is filed_date."""
    return re.sub(r"[\s_\ufeff-]+", "", unicodedata.normalize("NFKC", name).casefold())


class Names:
    """A table's column names, looked up by their spelling, else whatever the case and spacing."""

    def __init__(self, names: Sequence[str], table: str) -> None:
        if len(names) > MAX_COLUMNS:
            raise InputError(f"{table}: {len(names):,} columns are over the limit of {MAX_COLUMNS:,}. Export fewer.")
        self.names, self.table = names, table
        self.alike: dict[str, list[int]] = {}
        for at, name in enumerate(names):
            self.alike.setdefault(folded(name), []).append(at)

    def find(self, name: str) -> int | None:
        alike = self.alike.get(folded(name), [])
        found = [at for at in alike if self.names[at] == name] or alike
        if len(found) > 1:
            raise InputError(
                f"{self.table}: columns {found[0] + 1} and {found[1] + 1} are both called {name!r}. Rename one of them."
            )
        return found[0] if found else None

    def position(self, name: str, advice: str = "") -> int:
        if (at := self.find(name)) is not None:
            return at
        listed = ", ".join(repr(known[:40]) for known in self.names[:12]) + (", ..." if len(self.names) > 12 else "")
        remedy = suggestion(name, self.names) or f" Its columns are {listed}.{advice}"
        raise InputError(f"{self.table}: there is no column {name!r}.{remedy}")
