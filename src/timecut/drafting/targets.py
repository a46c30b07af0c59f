"""What a file's cases are likely to be judged on: predictions that it states, or else outcomes to model."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from timecut.arrays import Floats, Mask
from timecut.drafting.columns import ID, Columns, named, quoted, says, words
from timecut.drafting.entries import Entry, keys_of
from timecut.drafting.timing import STILL_OPEN, Timing
from timecut.errors import InputError
from timecut.reading.names import folded
from timecut.timerules import MAX_MISSING_SHARE

EVENT = (
    r"charged? ?off|default\w*|settle\w*|fraud\w*|churn\w*|violat\w+|die[ds]|death|dead|readmi\w+|convert\w*"
    r"|won|win|success\w*|approved|granted|upheld|escalated|happened"
)
OUTCOME = (r"outcome|disposition|result|label|target|observed|actual|truth|answer|verdict|y( true)?$", EVENT, r"status")
AMOUNT = (r"observed|actual|outcome|target|truth|result|y( true)?$", r"payout|award\w*|damages|paid|loss|cost|amount")
SURE_AMOUNT = (AMOUNT[0], r"payout|award\w*")
MEASURE = rf"{AMOUNT[1]}|delay|duration|wait\w*|stay|sales|sold|revenue|demand|price|spend|profit|return|count|usage"
ONLY_A_GUESS = "CHECK: only a guess; init --outcome names another"
STATED = (r"prob\w*|p|chance|likelihood", r"pred\w*|forecast|stated|confidence|risk|score|pd")
MAX_OPTIONS = 20
_QUANTILE = r"(.*?)\b(?:p|q|quantile) (?:0 )?(\d\d?)\b(.*)"
_EDGES = (r"low|lower|lo", r"middle|mid|median|point|estimate", r"high|higher|upper|hi")


@dataclass(frozen=True)
class Draft:
    """A target, but for its horizon."""

    name: str
    about: str
    kind: str
    outcome: str | None = None
    stated: tuple[str, ...] = ()
    entries: tuple[Entry, ...] = ()
    doubt: str = ""
    """Set if nothing in its name says that the column is an outcome."""

    @property
    def has_horizon(self) -> bool:
        return self.kind != "duration"


def likely_targets(columns: Columns, timing: Timing, outcome: str | None) -> list[Draft]:
    """`outcome` is the column that the user named, if any."""
    if outcome in columns.unreadable:
        raise InputError(columns.unreadable[outcome])
    ending = _ending(columns, timing, outcome)
    if not ending and not outcome and timing.closed is None:
        ending = _last_flag(columns)
    stated = _stated_choice(columns, outcome) or _stated_event(columns, ending)
    if logged := [*filter(None, [_stated_band(columns, outcome), stated])]:
        return logged
    if outcome:
        drafts = [ending or _named_amount(columns, outcome)]
        return drafts if timing.closed is None else [*drafts, _duration(timing.closed - timing.opened)]
    if timing.closed is not None:
        first = ending or Draft("closes", "the chance that a case closes within the horizon", "event")
        paid = [_amount(name) for name in _paid_at_closing(columns, np.isnat(timing.closed))[:1]]
        return [first, _duration(timing.closed - timing.opened), *paid]
    if (not ending or ending.doubt) and (sure := named(_amounts(columns), *SURE_AMOUNT)):
        return [_amount(sure[0])]
    return [ending or _last_measure(columns)]


def safe_name(text: str) -> str:
    return re.sub(r"\W+", "_", text).strip("_").lower()[:60] or "cases"


def _ending(columns: Columns, timing: Timing, outcome: str | None) -> Draft | None:
    """An event or a choice, from the likeliest column of few values."""
    typed = columns.typed
    few = [name for name in typed if typed[name].dtype.kind != "M" and 2 <= typed[name].nunique() <= MAX_OPTIONS]
    if outcome:
        found = [outcome] if outcome in few else []
    elif timing.closed is None:
        found = named(few, *OUTCOME)
    else:
        is_open = np.isnat(timing.closed)
        filled = [name for name in few if typed[name][~is_open].notna().mean() > 0.9]
        at_closing = [name for name in filled if is_open.any() and typed[name][is_open].isna().mean() > 0.9]
        found = named(at_closing, *OUTCOME) or [*filter(None, [timing.status]), *named(filled, *OUTCOME), *at_closing]
    for name in found:
        if (entries := _event_entries(columns, name, timing)) is not None:
            event = keys_of(entries).get("event")
            return _event(name, event[0] if isinstance(event, list) else name, entries)
        if name in columns.labels:
            return Draft(safe_name(name), "the chance of each option", "choice", name)
    return None


def _event_entries(columns: Columns, name: str, timing: Timing) -> tuple[Entry, ...] | None:
    """The keys that make a column's values an event or none; None if they are not that simple."""
    values = columns.typed[name]
    if columns.is_flag(name):
        return ()
    if name not in columns.labels:
        other = values.notna() & ~values.isin([0, 1])
        if other.sum() > MAX_MISSING_SHARE * len(values):
            return None
        where = f"{quoted(name)} not in {sorted(set(values[other].tolist()))}"
        return (Entry("where", where, f"{other.sum():,} cases are neither 0 nor 1"),)
    counts = (values if timing.closed is None else values[~np.isnat(timing.closed)]).value_counts()
    counts = counts[counts > 0]
    endings = [str(value) for value in counts.index if not says(str(value), STILL_OPEN)]
    event = [value for value in endings if says(value, EVENT) and not says(value, rf"(no|not|non) ({EVENT})")]
    if not event and len(endings) == 2:
        event = endings[1:]
    listed = ", ".join(f"{value} ({count:,})" for value, count in counts.items())
    return (Entry("event", event, f"of {listed}"),) if 0 < len(event) < len(endings) else None


def _event(outcome: str, title: str, entries: tuple[Entry, ...] = ()) -> Draft:
    return Draft(safe_name(title), "the chance of an event", "event", outcome, entries=entries)


def _amount(outcome: str) -> Draft:
    return Draft(safe_name(outcome), "a P10 to P90 band for an amount", "amount", outcome)


def _duration(spans: NDArray[np.timedelta64]) -> Draft:
    days = np.median(spans[spans >= np.timedelta64(0, "D")].astype(int).tolist() or [0])
    unit = Entry("unit", "months" if days > 120 else "days")
    return Draft("time_to_close", "a P10 to P90 band for how long a case takes", "duration", entries=(unit,))


def _named_amount(columns: Columns, outcome: str) -> Draft:
    if outcome not in columns.numbers:
        raise InputError(f"--outcome: {outcome} holds neither numbers nor 2 to {MAX_OPTIONS} labels. Name another.")
    return _amount(outcome)


def _amounts(columns: Columns) -> dict[str, Floats]:
    return {name: values for name, values in columns.numbers.items() if columns.typed[name].nunique() > MAX_OPTIONS}


def _paid_at_closing(columns: Columns, is_open: Mask) -> list[str]:
    amounts = _amounts(columns)
    if not is_open.any():
        return named(amounts, *SURE_AMOUNT)
    # An amount that open cases have too was asked for, not paid.
    paid = [name for name, values in amounts.items() if np.mean(values[is_open] > 0) < 0.05]
    return named((name for name in paid if np.mean(amounts[name][~is_open] > 0) > 0.25), *AMOUNT)


def _last_flag(columns: Columns) -> Draft | None:
    flags = (name for name, each in reversed(columns.typed.items()) if each.nunique() <= MAX_OPTIONS)
    name = next(filter(columns.is_flag, flags), None)
    return replace(_event(name, name), doubt=ONLY_A_GUESS) if name else None


def _last_measure(columns: Columns) -> Draft:
    if measures := named(_amounts(columns), MEASURE):
        return replace(_amount(measures[-1]), doubt=ONLY_A_GUESS)
    raise InputError(
        f"{columns.table.name}: no column looks like an outcome or a closing date. "
        "Name the one that says what happened with --outcome."
    )


def _probabilities(columns: Columns) -> list[str]:
    return [
        name
        for name, values in columns.numbers.items()
        if np.mean((values < 0) | (values > 1)) <= 0.01 and len(np.unique(values[(values > 0) & (values < 1)])) > 2
    ]


def _stated_event(columns: Columns, ending: Draft | None) -> Draft | None:
    # Among many columns, a "risk" or "score" from 0 to 1 is more likely a feature.
    stated = named(_probabilities(columns), *STATED[: 2 if len(columns.typed) <= 8 else 1])
    if not stated or not ending or ending.kind != "event":
        return None
    entries = (*ending.entries, Entry("stated", stated[0], "the probability that was stated at opening"))
    return replace(ending, about="stated probabilities of an event", stated=(stated[0],), entries=entries)


def _stated_choice(columns: Columns, given: str | None) -> Draft | None:
    """A column of labels, and for each of its values a column of probabilities that is named after it."""
    probabilities, numbers = _probabilities(columns), columns.numbers
    labels = [name for name in columns.labels if given in (None, name)]
    for outcome in named(labels, *OUTCOME) or labels:
        options = columns.labels[outcome].cat.categories
        if not 2 <= len(options) <= len(probabilities):
            continue
        found = {
            option: min((name for name in probabilities if folded(name).endswith(folded(option))), key=len, default="")
            for option in options
        }
        if all(found.values()) and abs(np.nanmedian(sum(numbers[name] for name in found.values())) - 1) < 0.05:
            about, entries = "stated probabilities of each option", (Entry("stated", found),)
            return Draft(safe_name(outcome), about, "choice", outcome, tuple(found.values()), entries)
    return None


def _stated_band(columns: Columns, given: str | None) -> Draft | None:
    numbers = columns.numbers
    for stated, band in _bands(list(numbers)):
        others = [name for name in numbers if name not in stated and not says(name, ID[0])]
        outcomes = [name for name in others if name == given] if given else named(others, *AMOUNT)
        if outcomes and np.mean(numbers[stated[0]] > numbers[stated[-1]]) <= 0.01:
            edges = Entry("band", band or [0.1, 0.9], "" if band else "CHECK: the shares that the edges stand for")
            entries = (Entry("stated", list(stated), "the band that was stated at opening"), edges)
            return replace(_amount(outcomes[0]), about="a stated band for an amount", stated=stated, entries=entries)
    return None


def _bands(names: list[str]) -> Iterator[tuple[tuple[str, ...], list[float] | None]]:
    """Columns such as p10, p50, p90 with their shares, or such as low, middle, high without."""
    families: dict[tuple[str, str], dict[float, str]] = defaultdict(dict)
    for name in names:
        if match := re.fullmatch(_QUANTILE, words(name)):
            share = float(f"0.{match[2]}") if re.search(r"\b0 ", words(name)) else int(match[2]) / 100
            families[match[1], match[3]][share] = name
    for shares in families.values():
        pairs = [[low, high] for low in shares for high in shares if 0 < low < high and abs(low + high - 1) < 1e-9]
        if band := min(pairs, key=lambda pair: abs(pair[0] - 0.1), default=None):
            yield tuple(shares[share] for share in (band[0], 0.5, band[1]) if share in shares), band
    alone = [name for name in names if re.fullmatch(r"((pred\w*|forecast|band|y|yhat) )?\w+( bound)?", words(name))]
    low, middle, high = (named(alone, edge)[:1] for edge in _EDGES)
    if low and high:
        yield (*low, *middle, *high), None
