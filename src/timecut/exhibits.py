"""Charts and tables as data. A kind of target describes its evidence; the report draws whatever it is given."""

from dataclasses import dataclass
from typing import Literal

from timecut.metrics.estimate import Estimate

Cell = Estimate | int | float | str | None
Scale = Literal["number", "share", "label"]
"""`share` prints 0.25 as 25%. `label` means that the x values are texts, in order (months, say)."""


@dataclass(frozen=True)
class Series:
    """At most a few hundred points, whatever the number of cases. A y of None is a gap."""

    label: str
    style: Literal["line", "step", "points", "bars", "guide"]
    x: tuple[float, ...] | tuple[str, ...]
    y: tuple[float | None, ...]
    low: tuple[float | None, ...] = ()
    high: tuple[float | None, ...] = ()
    thin: tuple[bool, ...] = ()
    """Points that rest on too few cases to trust."""


@dataclass(frozen=True)
class Chart:
    key: str
    title: str
    caption: str
    x_label: str
    y_label: str
    series: tuple[Series, ...]
    x_scale: Scale = "number"
    y_scale: Scale = "number"
    basis: str = ""
    """What it rests on, where that is not the scored holdout cases."""


@dataclass(frozen=True)
class Listing:
    key: str
    title: str
    caption: str
    columns: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]
    shares: tuple[str, ...] = ()
    """What to print as percentages: columns by their heading, and rows by their first cell."""
    basis: str = ""
    """What it rests on, where that is not the scored holdout cases."""


Exhibit = Chart | Listing
