"""A chart as a Matplotlib figure, for notebooks and papers."""

from io import BytesIO
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from timecut.exhibits import Chart
from timecut.report.axes import THIN, Trace, plot_of

_MARKERS = "os^D"
_AS_TYPED: Any = {"text.parse_math": False, "text.usetex": False}


class _Shown(Figure):
    """A figure made without pyplot has no way of its own to appear in a notebook."""

    def _repr_png_(self) -> bytes:
        self.savefig(image := BytesIO(), format="png")
        return image.getvalue()


def figure_of(chart: Chart) -> Figure:
    plot = plot_of(chart)
    with rc_context(_AS_TYPED):
        figure = _Shown(figsize=(5.5, 3.8 if chart.x_scale == "label" else 5.2), layout="constrained")
        axes = figure.add_subplot()
        shown = [(_draw(axes, trace), trace.series.label) for trace in plot.traces if trace.runs]
        if any(point.thin for trace in plot.traces for point in trace.points):
            shown.append((axes.plot([], [], "o", color="#444", markerfacecolor="white")[0], THIN))
        for axis, ours in ((axes.xaxis, plot.x), (axes.yaxis, plot.y)):
            axis.set_ticks([at for at, _ in ours.ticks], [label for _, label in ours.ticks], parse_math=False)
        axes.set(xlim=(plot.x.low, plot.x.high), ylim=(plot.y.low, plot.y.high), axisbelow=True)
        axes.set(title=chart.title, xlabel=chart.x_label, ylabel=chart.y_label)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", color="#e3e3e3")
        if shown:
            figure.legend(*zip(*shown, strict=True), loc="outside lower center", ncols=2, frameon=False)
    return figure


def _draw(axes: Axes, trace: Trace) -> Any:
    """Returns the legend's sample."""
    points, style, marker = trace.points, trace.series.style, _MARKERS[trace.look % len(_MARKERS)]
    x, y = [point.x for point in points], [point.y for point in points]
    sample: Any
    if style == "bars":
        fills = ["white" if point.thin else trace.fill for point in points]
        sample = axes.bar(x, y, trace.width, color=fills, edgecolor=trace.ink, linewidth=0.6)
    elif style == "points":
        (sample,) = axes.plot(x, y, marker, color=trace.ink, clip_on=False)
    for run in trace.runs:
        spans = [(each.x, each.low, each.high) for each in run if each.low is not None and each.high is not None]
        joined = style not in ("bars", "points")
        if spans:
            at, lows, highs = zip(*spans, strict=True)
            if joined and len(run) > 1:
                axes.fill_between(at, lows, highs, color=trace.ink, alpha=0.14, linewidth=0)
            else:
                axes.vlines(at, lows, highs, color=trace.ink, linewidth=1)
        if not joined:
            continue
        (sample,) = axes.plot(
            [point.x for point in run],
            [point.y for point in run],
            color=trace.ink,
            linewidth=1 if style == "guide" else 1.6,
            linestyle=(0, trace.dashes) if trace.dashes else "-",
            drawstyle="steps-post" if style == "step" else "default",
            marker=marker if len(run) == 1 else "",
        )
    if style != "bars" and (thin := [(point.x, point.y) for point in points if point.thin]):
        axes.plot(*zip(*thin, strict=True), marker, color=trace.ink, markerfacecolor="white", clip_on=False)
    return sample
