"""The report and the model card. They draw a result and its exhibits, whatever the kind of target.

A chart is laid out once (`axes`), and drawn as SVG for a run (`drawing`) or with Matplotlib on request (`plotting`).
"""

lazy from matplotlib.figure import Figure

from timecut.exhibits import Chart
from timecut.report.cards import card
from timecut.report.evidence import charts
from timecut.report.files import write_review
from timecut.report.pages import notebook, page
lazy from timecut.report.plotting import figure_of

__all__ = ["card", "charts", "figure", "notebook", "page", "write_review"]


def figure(chart: Chart) -> Figure:

    return figure_of(chart)
