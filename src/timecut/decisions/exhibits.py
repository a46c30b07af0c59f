"""The tables and the chart that show what became of routed cases."""

import numpy as np

from timecut.decisions.figures import Decisions, cascade_metrics, decision_sentence, set_metrics
from timecut.decisions.routes import NOT_YET, ROUTES
from timecut.exhibits import Cell, Chart, Exhibit, Listing, Series
from timecut.metrics.choice import share_of
from timecut.metrics.selective import risk_coverage


def decision_exhibits(decisions: Decisions) -> list[Exhibit]:
    if not len(decisions.scored):
        return []
    return [_route_listing(decisions), _floor_listing(decisions), *_cascade_listing(decisions), _curve(decisions)]


def _route_listing(decisions: Decisions) -> Listing:
    costs = decisions.costs
    rows: list[tuple[Cell, ...]] = []
    for at, name in enumerate(ROUTES):
        taken = decisions.route == at
        cost = () if costs is None else (float(costs[taken].sum()),)
        accuracy = share_of(decisions.right[taken], "no case took this route")
        rows.append((name.replace("_floor", " the floor"), int(taken.sum()), share_of(taken), accuracy, *cost))
    caption = decision_sentence(decisions) + " Accuracy is that of the model's own decisions."
    if costs is not None and decisions.target.costs:
        reviewed = decisions.target.costs.review * len(costs)
        caption += f" They cost {costs.sum():,.2f}, against {reviewed:,.2f} with no automation; a gain is negative."
    columns = ("Route", "Cases", "Share", "Accuracy", *(() if costs is None else ("Cost",)))
    return Listing("routes", "Routes", caption, columns, tuple(rows), shares=("Share", "Accuracy"))


def _floor_listing(decisions: Decisions) -> Listing:
    sets = set_metrics(decisions)
    rows: list[tuple[Cell, ...]] = []
    for at, option in enumerate(decisions.answers.options):
        right = decisions.right[decisions.automatic_as(at)]
        coverage = (sets[f"set_coverage.{option}"],) if sets else ()
        rows.append((option, len(right), float(decisions.floors[at]), share_of(right, NOT_YET), *coverage))
    caption, shares = "Accuracy is among the cases decided alone as the option.", ["Floor", "Accuracy"]
    if sets:
        caption += " Set coverage is the share of its own cases whose conformal set held it."
        shares.append("Set coverage")
    return Listing(
        "floors",
        "The floor, for each option",
        caption,
        ("Option", "Decided alone", *shares),
        tuple(rows),
        shares=tuple(shares),
    )


def _cascade_listing(decisions: Decisions) -> list[Listing]:
    figures, cascade = cascade_metrics(decisions), decisions.target.cascade
    if not figures or cascade is None:
        return []
    total = figures["cascade_cost"].value or 0.0
    rows = (
        ("First model", figures["first_share"], figures["first_accuracy"], cascade.first_cost),
        ("Second model", figures["second_share"], figures["second_accuracy"], total - cascade.first_cost),
        ("Both", 1.0, figures["cascade_accuracy"], total),
        ("First model, on every case", 1.0, share_of(decisions.answers.right), cascade.first_cost),
    )
    caption = (
        "The first model sees every case, and the second those that it passes on. "
        f"The second model on every case would cost {cascade.second_cost:g} a case."
    )
    columns = ("Answered by", "Share", "Accuracy", "Cost a case")
    return [Listing("cascade", "Cascade", caption, columns, rows, shares=("Share", "Accuracy"))]


def _curve(decisions: Decisions) -> Chart:
    curve = risk_coverage(decisions.answers.top, decisions.answers.right)
    shown = np.unique(np.searchsorted(curve.cleared, np.linspace(0, curve.cases, 101)[1:]))
    x, y = (tuple(values[shown].round(4).tolist()) for values in (curve.cleared / curve.cases, curve.risk))
    series = [Series("Surest answers first", "line", x, y)]
    if triage := decisions.target.triage:
        series.append(Series("Errors allowed", "guide", (0.0, 1.0), (1 - triage.accuracy_floor,) * 2))
    if decisions.automatic.any():
        risk = 1 - float(decisions.right[decisions.automatic].mean())
        series.append(Series("Decided alone", "points", (float(decisions.automatic.mean()),), (risk,)))
    return Chart(
        "risk_coverage",
        "Errors against the share automated",
        "The error rate of the top label, as answers are accepted from the surest down. "
        "The curve has the benefit of hindsight; the thresholds did not.",
        "Share of cases accepted",
        "Error rate among them",
        tuple(series),
        "share",
        "share",
    )
