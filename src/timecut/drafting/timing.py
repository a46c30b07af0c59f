"""The likely opening and closing dates, horizon and cut."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from timecut.arrays import Days, Mask
from timecut.drafting.columns import Columns, named, quoted, says
from timecut.errors import InputError
from timecut.periods import Period, as_date, month_of
from timecut.timerules import MAX_REJECTED_SHARE, NO_DAY, data_ends, lacking_slow_cases, past_closings

OPENING = (
    r"open\w*|fil(ed|ing)|issued?|creat\w+|receiv\w+|originat\w+|admi(t|ss)\w*|submi\w+|lodged|intake|proceeding"
    r"|forecast\w*|predict\w*|scored|appl(ied|ication)|report(ed)?|regist\w+|enrol\w+|sign ?up|order(ed)?",
    r"start\w*|beg[iau]n\w*|entry|from",
)
CLOSING = (
    r"clos\w+|resol\w+|deci(ded|sion)|dispos\w+|discharged?|complet\w+|finish\w*|terminat\w+|judge?ment|outcome",
    r"end(ed)?|exit|stop|last (pymnt|payment)",
    r"settle\w*|paid|death|died|churn\w*|cancel\w*|deliver\w*",
)
DUE = r"target|due|horizon|valid|maturity|expir\w+"
BOOKKEEPING = r"updated?|modified|recorded|export\w*|extract\w*|loaded|as of|next|pull\w*|seen"
LONG_BEFORE = r"birth\w*|dob|born|earliest|founded|since"
STATUS = r"status|state|stage"
STILL_OPEN = r"open|current|active|pending|late|grace|progress|ongoing|new|issued|waiting|on hold"
HORIZONS = ("1 day", "7 days", "14 days", "30 days", *(f"{count} months" for count in (3, 6, 12, 18, 24, 36, 60)))
TRAINED_FOR_EACH_SCORED = 1.5


@dataclass(frozen=True)
class Timing:
    opened_by: str
    opened: Days
    closed_by: str | None
    closed: Days | None
    """NaT where `open_when` holds."""
    open_when: str | None
    status: str | None
    """The column that `open_when` reads."""
    due_by: str | None
    """A column with the day on which each outcome is read."""
    as_of: date

    @property
    def usable(self) -> Mask:
        """The cases that the time rules are likely to keep."""
        usable: Mask = self.opened <= np.datetime64(self.as_of)
        if self.closed is not None:
            usable &= ~(self.closed < self.opened)
            usable[usable] = ~lacking_slow_cases(self.opened[usable], self.closed[usable], self.as_of)
        return usable


def likely_timing(columns: Columns) -> Timing:
    dates = columns.dates
    opened_by = _opening(columns, dates)
    opened = dates[opened_by]
    later = {
        name: days
        for name, days in dates.items()
        if np.mean(days < opened) <= MAX_REJECTED_SHARE and np.mean(days > opened) >= 0.05
        if not says(name, BOOKKEEPING)
    }
    due = [name for name in named(later, DUE) if not np.isnat(later[name]).any()]
    others = [name for name in later if not says(name, DUE)]
    closed_by = next(iter(named(others, *CLOSING) or (others if len(others) == 1 else [])), None)
    closed, status, open_when = None, None, None
    if closed_by:
        closed = past_closings(dates[closed_by], date.today())
        status, open_when = _still_open(columns, closed)
        closed = np.where(columns.table.matches(open_when), NO_DAY, closed) if open_when else closed
    as_of = data_ends(opened, closed, date.today())
    if as_of is None:
        raise InputError(f"{columns.table.name}: every date in {opened_by} is after today. Check the dates.")
    return Timing(
        opened_by, opened, closed_by, closed, open_when, status, due[0] if due and not closed_by else None, as_of
    )


def _opening(columns: Columns, dates: dict[str, Days]) -> str:
    full = [name for name, days in dates.items() if np.mean(np.isnat(days)) <= 0.05]
    plausible = [name for name in full if not says(name, f"{LONG_BEFORE}|{BOOKKEEPING}|{DUE}")] or full
    # A date that may be the opening or closing, but is ambiguous, must not be passed over for a worse one.
    for name, problem in columns.unreadable.items():
        if "date_format" in problem and (not plausible or named([name], *OPENING, *CLOSING)):
            raise InputError(problem)
    if not plausible:
        for name in named(columns.typed, r"date|time|timestamp|opened|filed|created"):
            columns.table.dates(name)
        raise InputError(
            f"{columns.table.name}: no column has a date for every case, and a spec needs each one's opening day. "
            "For figures on predictions without dates, use `timecut score`."
        )
    return (
        named(plausible, *OPENING) or sorted(plausible, key=lambda name: np.sort(dates[name])[len(dates[name]) // 2])
    )[0]


def _still_open(columns: Columns, closed: Days) -> tuple[str | None, str | None]:
    """A status that calls cases open although they have a closing date, and the expression for those."""
    for name in named(columns.labels, STATUS):
        status = columns.labels[name]
        live = [value for value in status.cat.categories if says(value, STILL_OPEN)]
        is_live = status.isin(live).to_numpy()
        if is_live.any() and not is_live.all() and np.mean(~np.isnat(closed[is_live])) > 0.5:
            return name, f"{quoted(name)} in {live!r}"
    return None, None


def likely_horizon(timing: Timing, known: Mask) -> tuple[str, str]:
    """The horizon, and why. `known` marks the cases that have an outcome."""
    if timing.due_by:
        return timing.due_by, "the day on which each outcome is read"
    opened, usable = timing.opened, timing.usable
    span = (np.datetime64(timing.as_of) - opened[usable].min()).astype(int) if usable.any() else 0
    lengths = {text: Period.parse(text).mean_days for text in HORIZONS}
    if timing.closed is not None:
        durations = (timing.closed - opened)[timing.closed >= opened].astype(int)
        typical = float(np.median(durations)) if len(durations) else 0
        # The horizon is lost twice, before the cut and before the as-of date.
        affordable = [text for text in HORIZONS if lengths[text] <= span / 4] or [HORIZONS[0]]
        chosen = min(affordable, key=lambda text: abs(np.log(lengths[text] / max(typical, 1))))
        return chosen, f"half of the closed cases took up to {typical:,.0f} days"
    waited = (opened[usable].max() - opened[usable & known].max()).astype(int) if (usable & known).any() else 0
    if waited:
        chosen = next((text for text in HORIZONS if lengths[text] >= waited - 3), HORIZONS[-1])
        return chosen, f"CHECK: the cases of the last {waited:,} days have no outcome yet"
    return "0 days", (
        "CHECK: this says that an outcome is known on the day its case opens. If it takes longer, say how long, "
        "or a model would learn from outcomes that came after the cut."
    )


def likely_cut(timing: Timing, matures: Days) -> tuple[date, str]:
    """The start of a month that leaves the most cases to both training and holdout; any day, in a short file."""
    usable = timing.usable & (matures <= np.datetime64(timing.as_of))
    if not usable.any():
        return timing.as_of, "CHECK: no case has matured yet"
    opened, matures = np.sort(timing.opened[usable]), np.sort(matures[usable])
    months = np.unique(month_of(opened)).astype("datetime64[D]")
    cuts = months if len(months) >= 12 else np.unique(opened)
    trained, scored = np.searchsorted(matures, cuts), len(opened) - np.searchsorted(opened, cuts)
    best = np.minimum(trained, TRAINED_FOR_EACH_SCORED * scored).argmax()
    why = f"about {trained[best]:,} cases mature before it, and {scored[best]:,} can be scored after"
    return as_date(cuts[best]), why
