"""Numbers as people write them: "$1,200", "12%", "1.234,5", "(300)"."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from timecut.arrays import Floats, Mask
from timecut.reading.cells import Ambiguous, Cells, Texts, fits, gaps, mask, plain

PLAIN_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_MONEY = r"(?:US|[ACR])?\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD"
_DRESSED = (
    rf"^(?P<open>\(?)(?P<sign>[-+]?) ?(?P<before>{_MONEY}|) ?(?P<inner>[-(]?)"
    rf"(?P<body>[\d.,' ]*\d\.?(?:[eE][-+]?\d+)?) ?(?P<after>%|{_MONEY}|)(?P<close>[-)]?)$"
)
_FLAGS = {
    **dict.fromkeys(("1", "true", "t", "yes", "y"), 1.0),
    **dict.fromkeys(("0", "false", "f", "no", "n"), 0.0),
}


def _written_with(decimal: str) -> str:
    group = "[,' ]" if decimal == "." else "[.' ]"
    lakhs = r"|[1-9]\d?(,\d\d)+,\d{3}" if decimal == "." else ""
    whole = rf"\d+|[1-9]\d{{0,2}}({group}\d{{3}})+{lakhs}"
    return rf"(({whole})([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?"


def usual_decimal(cells: Iterable[str], separator: str) -> str | None:
    """The decimal mark that a file's first rows show, or else that its separator implies; None if neither tells."""
    texts = pc.utf8_trim(pa.array(list(cells), pa.string()), " %$€£-")
    point, comma = fits(texts, _written_with(".")), fits(texts, _written_with(","))
    shows_point, shows_comma = (point & ~comma).any(), (comma & ~point).any()
    if separator == "," and shows_point:
        return "."
    if shows_point != shows_comma:
        return "." if shows_point else ","
    return None if shows_point or separator == ";" else "."


def parse_numbers(cells: Cells, decimal: str | None, usual: str | None) -> Floats:
    """`decimal` is the spec's mark. Without it the column's own values decide, and failing that the `usual` mark."""
    texts = plain(cells.texts)
    empty = gaps(texts)
    if (decimal or usual) == "." and (empty | fits(texts, PLAIN_NUMBER)).all():
        return cells.spread(_floats(texts, ~empty))
    parts = pc.extract_regex(texts, _DRESSED)
    part = {field.name: pc.struct_field(parts, field.name).fill_null("") for field in parts.type}
    readable = {mark: fits(part["body"], _written_with(mark)) for mark in ".,"}
    signs = pc.binary_join_element_wise(*(part[name] for name in ("open", "sign", "inner", "close")), _nothing(texts))
    dollars = fits(part["before"], "[$£]").any()
    mark = decimal or _decimal_shown(readable) or ("." if dollars else usual)
    good = readable[mark or "."] & fits(signs, r"|\+|-|\(\)")
    endless = fits(texts, r"(?i)[-+]?inf(inity)?")
    cells.refuse(
        ~(good | empty | endless | readable["."] | readable[","]),
        "is not a number. Correct it, or leave the cell empty.",
    )
    cells.refuse(
        ~(good | empty | endless),
        f"is not a number with the decimal mark {mark or '.'!r}. Correct it, or set the key decimal.",
    )
    if mark is None:
        problem = 'may have a decimal or a thousands mark. Set the key decimal to "." or ",".'
        cells.refuse(good & fits(part["body"], ".*[.,].*"), problem, Ambiguous)
    digits = pc.replace_substring_regex(part["body"], "[.' ]" if mark == "," else "[,' ]", "")
    digits = pc.replace_substring(digits, ",", ".")
    numbers = _floats(digits, good)
    percent = fits(part["after"], "%")
    if percent.any():
        problem = "has no % sign, although other values of the column do. Write them all in one way."
        cells.refuse(~percent & (numbers > 1), problem, Ambiguous)
        # Shifted as text, so that "7%" is exactly the float that "0.07" is, and falls in the same bin.
        exact = percent & good & ~fits(digits, ".*[eE].*")
        shifted = _floats(pc.replace_substring_regex(digits, r"^(.+)$", r"\1e-2"), exact)
        numbers = np.where(exact, shifted, np.where(percent, numbers / 100, numbers))
    _refuse_mixed_money(cells, pc.binary_join_element_wise(part["before"], part["after"], _nothing(texts)))
    numbers = np.where(fits(signs, r"-|\(\)"), -numbers, numbers)
    return cells.spread(np.where(endless, np.where(fits(texts, "-.*"), -np.inf, np.inf), numbers))


def parse_flags(cells: Cells) -> Floats:
    texts = pc.replace_substring_regex(pc.ascii_lower(plain(cells.texts)), r"^([01])[.,]0+(e\+?0+)?$", r"\1")
    at = pc.index_in(texts, pa.array(list(_FLAGS), texts.type)).fill_null(-1).to_numpy()
    letters = fits(texts, "[tf]")
    if letters.any() and cells.spread(fits(texts, "[01yn]|yes|no")).any():
        at = np.where(letters, -1, at)  # Beside Y and N, a T is some other code: a tie, or a transfer.
    cells.refuse(
        (at < 0) & ~gaps(texts),
        "is not 0/1, yes/no or true/false. Correct it, leave such rows out with where, or list the values that count "
        "as the event.",
    )
    return cells.spread(np.array([*_FLAGS.values(), np.nan])[at])


def _nothing(like: Texts) -> object:
    return pa.scalar("", like.type)


def _floats(texts: Texts, where: Mask) -> Floats:
    kept = pc.if_else(where, texts, pa.scalar(None, texts.type))
    return np.asarray(kept.cast(pa.float64()).to_numpy(zero_copy_only=False), np.float64)


def _decimal_shown(readable: dict[str, Mask]) -> str | None:
    point, comma = (readable["."] & ~readable[","]).sum(), (readable[","] & ~readable["."]).sum()
    return None if not point and not comma else "." if point >= comma else ","


def _refuse_mixed_money(cells: Cells, units: Texts) -> None:
    marked = ~fits(units, "")
    if marked.any():
        first = units[int(marked.argmax())]
        problem = f"is not in {first.as_py()}, as other values of the column are. Convert them to one unit."
        cells.refuse(marked & mask(pc.not_equal(units, first)), problem, Ambiguous)
