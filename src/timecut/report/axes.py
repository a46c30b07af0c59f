"""Where a chart's axes begin and end, and their ticks: the same in SVG and in Matplotlib."""

import math
from dataclasses import dataclass, field
from itertools import pairwise

from timecut.exhibits import Chart, Scale, Series
from timecut.wording import clipped

LINE_CHARACTERS = 52
"""How many fit along the x axis."""

# Series differ by dashes, shape or lightness, so that no chart needs colour.
DASHES = ((), (6, 3), (1.5, 2.5), (8, 2.5, 1.5, 2.5), (14, 3), (8, 2, 1.5, 2, 1.5, 2), (3, 5))
GUIDE_DASHES = ((4, 4), (1, 3), (9, 3))
INKS = ("#1b3a57", "#1c1c1c", "#7a4a12", "#5c5c5c")
FILLS = ("#8fa3b5", "#e2e2e2", "#3f5a73", "#ffffff")
GUIDE = "#6b6b6b"
THIN = "Too few cases to trust"


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: tuple[tuple[float, str], ...]
    places: dict[str, int] = field(default_factory=dict)
    """The position of each text, on a `label` scale."""

    def at(self, value: float | str) -> float:
        return self.places[str(value)] if self.places else float(value)

    def share(self, position: float) -> float:
        return (position - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    low: float | None
    high: float | None
    thin: bool


@dataclass(frozen=True)
class Trace:
    """A series in the axes' own units."""

    series: Series
    look: int
    """Its place among the series that are drawn alike, which picks its dashes, marker or fill."""
    runs: tuple[tuple[Point, ...], ...]
    """The stretches between gaps."""
    width: float
    """Of a bar."""

    @property
    def ink(self) -> str:
        return GUIDE if self.series.style == "guide" else INKS[self.look % len(INKS)]

    @property
    def fill(self) -> str:
        return FILLS[self.look % len(FILLS)]

    @property
    def dashes(self) -> tuple[float, ...]:
        patterns = GUIDE_DASHES if self.series.style == "guide" else DASHES
        return patterns[self.look % len(patterns)]

    @property
    def points(self) -> list[Point]:
        return [point for run in self.runs for point in run]


@dataclass(frozen=True)
class Plot:
    x: Axis
    y: Axis
    traces: tuple[Trace, ...]


def plot_of(chart: Chart) -> Plot:
    bars = [each for each in chart.series if each.style == "bars"]
    x = _x_axis(chart, bars)
    heights = [value for each in chart.series for value in (*each.y, *each.low, *each.high) if _known(value)]
    y = _number_axis([value for value in [*heights, *[0.0] * len(bars)] if value is not None], chart.y_scale)
    width = 0.7 * _spacing([x.at(value) for each in bars for value in each.x]) / max(len(bars), 1)
    traces: list[Trace] = []
    for series in chart.series:
        look = sum(_family(trace.series) == _family(series) for trace in traces)
        shift = (look - (len(bars) - 1) / 2) * width if series.style == "bars" else 0
        traces.append(Trace(series, look, _runs(series, x, shift), width))
    return Plot(x, y, tuple(traces))


def _family(series: Series) -> str:
    return "line" if series.style == "step" else series.style


def _known(value: object) -> bool:
    return math.isfinite(value) if isinstance(value, float) else value is not None


def _runs(series: Series, axis: Axis, shift: float) -> tuple[tuple[Point, ...], ...]:
    runs: list[list[Point]] = [[]]
    for at, y in enumerate(series.y):
        x = series.x[at]
        if y is None or not (_known(x) and _known(y)):
            runs.append([])
            continue
        whole = series.low and series.high and _known(series.low[at]) and _known(series.high[at])
        low, high = (series.low[at], series.high[at]) if whole else (None, None)
        runs[-1].append(Point(axis.at(x) + shift, y, low, high, bool(series.thin and series.thin[at])))
    return tuple(tuple(run) for run in runs if run)


def _spacing(positions: list[float]) -> float:
    ordered = sorted(set(positions))
    return min((after - before for before, after in pairwise(ordered)), default=1)


def _x_axis(chart: Chart, bars: list[Series]) -> Axis:
    if chart.x_scale != "label":
        values = [float(value) for each in chart.series for value in each.x if _known(value)]
        centres = [float(value) for each in bars for value in each.x if _known(value)]
        edges = [centre + side * _spacing(centres) / 2 for centre in (*centres[:1], *centres[-1:]) for side in (-1, 1)]
        return _number_axis(values + edges, chart.x_scale)
    # The longest series sets the order, since a guide names only its two ends.
    longest_first = sorted(chart.series, key=lambda each: -len(each.x))
    labels = list(dict.fromkeys(str(value) for each in longest_first for value in each.x))
    room = max(LINE_CHARACTERS // (min(max(map(len, labels), default=1), 12) + 2), 1)
    every = max(math.ceil(len(labels) / room), 1)
    most = LINE_CHARACTERS // max(math.ceil(len(labels) / every), 1)
    ticks = tuple((at, clipped(labels[at], most)) for at in range(0, len(labels), every))
    return Axis(-0.5, max(len(labels), 1) - 0.5, ticks, {label: at for at, label in enumerate(labels)})


def _number_axis(values: list[float], scale: Scale) -> Axis:
    low, high = min(values, default=0), max(values, default=1)
    if 0 < low < high / 3:
        low = 0
    if high - low <= 1e-9 * max(abs(high), 1e-3):
        low, high = min(low, 0), max(high, 0) or (0 if low < -1e-12 else 1)
    rough = (high - low) / 6
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * (1 - 1e-9))
    start, end = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    ticks = tuple((at * step, _tick(at * step, step, scale)) for at in range(start, end + 1))
    return Axis(start * step, end * step, ticks)


def _tick(value: float, step: float, scale: Scale) -> str:
    units = [(0.01, "%")] if scale == "share" else [(1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")]
    size, unit = next(((size, unit) for size, unit in units if scale == "share" or step >= size), (1, ""))
    if value == 0 and scale != "share":
        return "0"
    return f"{value / size:z,.{max(0, -math.floor(math.log10(step / size) + 1e-9))}f}{unit}"
