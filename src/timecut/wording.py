"""How figures, counts and dates are written: in a message, on a page, in MLflow and in the terminal."""

import math
import re
from collections.abc import Sequence

lazy from timecut.metrics.estimate import Estimate
lazy from timecut.records import Span

NOTHING = "n/a"
_MARKUP = r"[\\`*\[\]<>|#$~&@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|^[-+=]"


def number(value: float | None, *, share: bool = False, like: float | None = None) -> str:
    """About three digits, or as many decimals as the number `like` would get.

    >>> number(0.0512), number(12345.6), number(0.661, share=True), number(0.9999, share=True)
    ('0.051', '12,346', '66.1%', '99.99%')
    """
    if value is None or not math.isfinite(value):
        return NOTHING
    size = abs(value if like is None else like)
    if share:
        # A share that is not quite none or all must not read as if it were.
        return f"{value:z.{_decimals(100 * min(size, abs(1 - size)), 1)}%}"
    if isinstance(value, int):
        return f"{value:,}"
    if abs(value) >= 1e12:
        return f"{value:.2e}"
    return f"{value:z,.{_decimals(size, 3 - sum(size >= edge for edge in (1.005, 10, 100)))}f}"


def _decimals(size: float, usual: int) -> int:
    return min(max(usual, -math.floor(math.log10(size) + 1e-6)), usual + 3) if size > 1e-9 else usual


def percent(share: float) -> str:
    """A share that was stated, or is set against one that was, in up to four digits.

    >>> percent(0.9 - 0.1), percent(0.975), percent(0.89963)
    ('80%', '97.5%', '89.96%')
    """
    return f"{100 * share:.4g}%"


def percentile(level: float) -> str:
    return f"P{100 * level:g}"


def rough_percent(share: float) -> str:
    """An observed share in a sentence: whole points, and more digits near none or all.

    >>> rough_percent(0.661), rough_percent(0.043), rough_percent(0.9999), rough_percent(1)
    ('66%', '4.3%', '99.99%', '100%')
    """
    return number(share, share=True) if 0 < share < 0.0995 or 0.99 < share < 1 else f"{share:z.0%}"


def value_of(estimate: Estimate, *, share: bool = False) -> str:
    return number(estimate.value, share=share)


def interval(estimate: Estimate, *, share: bool = False) -> str:
    """Such as "0.09 to 0.13"; empty if there is none."""
    if estimate.low is None or estimate.high is None:
        return ""
    # A value of none or all has no digits to go by; the far end has.
    like = estimate.low if share and estimate.value == 1 else estimate.value or estimate.high
    return " to ".join(number(edge, share=share, like=like) for edge in (estimate.low, estimate.high))


def with_interval(estimate: Estimate, *, share: bool = False) -> str:
    """Such as "0.110 (0.090 to 0.130)", or "n/a (there are no events)"."""
    beside = interval(estimate, share=share) or estimate.reason
    return value_of(estimate, share=share) + (f" ({beside})" if beside else "")


def dates(span: Span) -> str:
    if span.start is None:
        return ""
    return str(span.start) if span.start == span.end else f"{span.start} to {span.end}"


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def basis(cases: int, span: Span) -> str:
    """What a figure rests on: "2,400 cases opened 2020-01-02 to 2022-01-28"."""
    return counted(cases, "case") + (f" opened {dates(span)}" if span.start else "")


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def first(texts: Sequence[str], most: int) -> tuple[str, ...]:
    """At most so many texts, and how many are left out."""
    return (*texts[:most], f"and {len(texts) - most:,} more") if len(texts) > most else tuple(texts)


def markdown(text: str) -> str:
    """One line of Markdown that shows `text` as typed. Entities are the one escape that every renderer knows."""
    line = re.sub(_MARKUP, lambda found: f"&#{ord(found[0])};", " ".join(text.split()))
    return re.sub(r"^(\d+)([.)])(?= |$)", lambda found: f"{found[1]}&#{ord(found[2])};", line)  # Else a numbered list.
