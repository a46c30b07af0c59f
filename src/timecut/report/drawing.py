"""A chart as SVG, for the page and as an image of its own.

Matplotlib takes a hundred times as long for each chart, and a quarter of a second to import, so no run loads it.
"""

import textwrap
from dataclasses import dataclass, replace

from markupsafe import Markup

from timecut.exhibits import Chart
from timecut.report.axes import THIN, Plot, Point, Trace, plot_of
from timecut.report.rendering import render
from timecut.wording import clipped

WIDTH, TOP, RIGHT = 380, 28, 361
CHARACTER = 6.2
"""The mean width of one, in the SVG's units."""
MAX_LEGEND = 12
_MARKERS = (
    "m-{r} 0a{r} {r} 0 1 0 {d} 0a{r} {r} 0 1 0-{d} 0",
    "m-{r}-{r}h{d}v{d}h-{d}z",
    "m0-{r}l{r} {d}h-{d}z",
    "m0-{r}l{r} {r}l-{r} {r}l-{r}-{r}z",
)


@dataclass(frozen=True)
class Shape:
    path: str
    ink: str = "none"
    fill: str = "none"
    weight: float = 1
    dashes: tuple[float, ...] = ()
    opacity: float = 1


@dataclass(frozen=True)
class Frame:
    """The plotting area, which turns positions on the axes into the SVG's units."""

    plot: Plot
    left: float
    bottom: float

    def x(self, position: float) -> float:
        return round(self.left + self.plot.x.share(position) * (RIGHT - self.left), 1)

    def y(self, position: float) -> float:
        return round(self.bottom - self.plot.y.share(position) * (self.bottom - TOP), 1)

    def at(self, x: float, y: float) -> str:
        return f"{self.x(x):g} {self.y(y):g}"


def svg(chart: Chart, *, alone: str | None = None) -> Markup:
    """`alone` makes it an image of its own, with its title, its caption and this line on what it rests on."""
    plot = plot_of(chart)
    left = 12 + 7.7 * max(len(label) for _, label in plot.y.ticks)  # Wide enough for DejaVu Sans, the usual fallback.
    frame = Frame(plot, left, TOP + (150 if chart.x_scale == "label" else 240))
    shapes = [shape for trace in plot.traces for shape in _shapes(trace, frame)]
    labels, samples, height = _legend(plot, frame.bottom + 56)
    below = [] if alone is None else [*textwrap.wrap(chart.caption, 68, max_lines=8), *textwrap.wrap(alone, 68)]
    return render(
        "chart.svg",
        chart=chart,
        frame=frame,
        shapes=[shape for shape in (*shapes, *samples) if shape.path],
        labels=labels,
        below=below,
        alone=alone is not None,
        height=height,
        width=WIDTH,
        top=TOP,
        right=RIGHT,
    )


def _shapes(trace: Trace, frame: Frame) -> list[Shape]:
    points, style = trace.points, trace.series.style
    if style in ("line", "step", "guide"):
        shade = "".join(_shade(run, frame) for run in trace.runs)
        line = "".join(_line(run, frame, stepped=style == "step") for run in trace.runs)
        lone = [run[0] for run in trace.runs if len(run) == 1 and style != "guide"]
        marked = [point for point in points if point.thin] + [point for point in lone if not point.thin]
        intervals = Shape(shade, fill=trace.ink, opacity=0.14), Shape(_whiskers(lone, frame), trace.ink, opacity=0.7)
        return [*intervals, _stroke(trace, line), *_marks(trace, marked, frame)]
    whiskers = _whiskers(points, frame)
    if style == "points":
        return [Shape(whiskers, trace.ink, opacity=0.7), *_marks(trace, points, frame)]
    half = trace.width / 2
    solid, thin = (
        "".join(
            f"M{frame.at(point.x - half, 0)}V{frame.y(point.y):g}H{frame.x(point.x + half):g}V{frame.y(0):g}z"
            for point in points
            if point.thin == thin
        )
        for thin in (False, True)
    )
    return [Shape(solid, trace.ink, trace.fill, 0.6), Shape(thin, trace.ink, dashes=(2, 2)), Shape(whiskers, "#000")]


def _line(run: tuple[Point, ...], frame: Frame, *, stepped: bool) -> str:
    rest = (f"H{frame.x(to.x):g}V{frame.y(to.y):g}" if stepped else f"L{frame.at(to.x, to.y)}" for to in run[1:])
    return f"M{frame.at(run[0].x, run[0].y)}{''.join(rest)}"


def _whiskers(points: list[Point], frame: Frame) -> str:
    return "".join(
        f"M{frame.at(point.x, point.low)}V{frame.y(point.high):g}"
        for point in points
        if point.low is not None and point.high is not None
    )


def _shade(run: tuple[Point, ...], frame: Frame) -> str:
    lows = [frame.at(point.x, point.low) for point in run if point.low is not None]
    highs = [frame.at(point.x, point.high) for point in run if point.high is not None]
    return f"M{' '.join(lows + highs[::-1])}z" if lows else ""


def _stroke(trace: Trace, path: str) -> Shape:
    return Shape(path, trace.ink, weight=1 if trace.series.style == "guide" else 1.6, dashes=trace.dashes)


def _marks(trace: Trace, points: list[Point], frame: Frame) -> list[Shape]:
    marker = _marker(trace, 3.2 if len(trace.points) <= 40 else 1.8)
    return [
        Shape("".join(f"M{frame.at(each.x, each.y)}{marker}" for each in points if each.thin == thin), trace.ink, fill)
        for thin, fill in ((False, trace.ink), (True, "#fff"))
    ]


def _marker(trace: Trace, radius: float) -> str:
    return _MARKERS[trace.look % len(_MARKERS)].format(r=radius, d=2 * radius)


def _legend(plot: Plot, y: float) -> tuple[list[tuple[float, float, str]], list[Shape], float]:
    """Each label with its place, the samples beside them, and where the legend ends."""
    entries = [(clipped(trace.series.label, 54), trace, False) for trace in plot.traces[:MAX_LEGEND] if trace.runs]
    entries += [(THIN, trace, True) for trace in plot.traces if any(point.thin for point in trace.points)][:1]
    labels, samples, x = [], [], 0.0
    for label, trace, thin in entries:
        width = 38 + CHARACTER * len(label)
        if x and x + width > WIDTH + 12:
            x, y = 0, y + 17
        if trace.series.style == "bars":
            sample = Shape(f"M{x + 5:g} {y - 9:g}h10v10h-10z", trace.ink, trace.fill, 0.6)
            sample = replace(sample, fill="none", dashes=(2, 2), weight=1) if thin else sample
        elif trace.series.style == "points" or thin or len(trace.points) == 1:
            sample = Shape(f"M{x + 10:g} {y - 4:g}{_marker(trace, 3.2)}", trace.ink, "#fff" if thin else trace.ink)
        else:
            sample = _stroke(trace, f"M{x:g} {y - 4:g}h20")
        labels.append((round(x + 25, 1), y, label))
        samples.append(sample)
        x += width
    return labels, samples, y + 8
