"""A backtest's tables and charts."""

from collections.abc import Sequence

from timecut.exhibits import Chart, Exhibit, Listing, Scale, Series
from timecut.records import Retrial, Slice
from timecut.report.terms import term


def backtest_exhibits(
    headline: Sequence[str], retrials: Sequence[Retrial], random_split: Retrial
) -> tuple[Exhibit, ...]:
    labels = [term(name).label for name in headline]
    shares = tuple(term(name).label for name in headline if term(name).share)
    table = Listing(
        "backtest",
        "The validation at earlier cuts",
        "Each model is frozen at its cut and scored on later cases, up to the spec's cut. The random split mixes "
        "earlier and later cases, so it cannot show how a model ages.",
        ("Cut", "Opened", "Scored", *labels, "Verdict", "Model"),
        tuple(
            (
                str(each.cut or "random split"),
                f"{each.holdout.start} to {each.holdout.end}" if each.holdout.start else None,
                each.counts.scored,
                *(each.metrics.get(name) for name in headline),
                each.verdict,
                each.model,
            )
            for each in (*retrials, random_split)
        ),
        shares,
    )
    by_age = Listing(
        "backtest_by_age",
        "By the model's age",
        "Age is the months from the cut to the day a case opened.",
        ("Cut", "Age in months", "Scored", *labels),
        tuple(
            (str(each.cut), age.value, age.cases, *(age.metrics.get(name) for name in headline))
            for each in retrials
            for age in each.ages
        ),
        shares,
    )
    drawable = (
        name for name in headline if any(age.metrics[name].value is not None for each in retrials for age in each.ages)
    )
    charts = [_age_chart(name, retrials, random_split) for name in drawable]
    return (*charts, table, by_age)


def _age_chart(name: str, retrials: Sequence[Retrial], random_split: Retrial) -> Chart:
    def middle(age: Slice) -> float:
        return sum(map(int, age.value.split(" to "))) / 2

    def line(each: Retrial) -> Series:
        # The last age often has a few months' cases only, whose noise would read as ageing.
        ages = [age for age in each.ages if 2 * age.cases >= max(other.cases for other in each.ages)]
        value, low, high = (tuple(getattr(age.metrics[name], end) for age in ages) for end in ("value", "low", "high"))
        return Series(f"Cut {each.cut}", "line", tuple(map(middle, ages)), value, low, high)

    lines = [line(each) for each in retrials if each.ages]
    claimed = random_split.metrics[name].value
    oldest = max(middle(age) for each in retrials for age in each.ages)
    guide = [] if claimed is None else [Series("Random split", "guide", (0.0, oldest), (claimed, claimed))]
    caption = "A line for each cut, with its 95% interval, against what a random split would have claimed."
    label = term(name).label
    scale: Scale = "share" if term(name).share else "number"
    title, series = f"{label} as the model ages", (*guide, *lines)
    return Chart(f"{name}_by_age", title, caption, "Months since the cut", label, series, "number", scale)
