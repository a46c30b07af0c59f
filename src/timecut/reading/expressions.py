"""The expressions of `where` and `open_when`: pandas' query syntax.

`DataFrame.eval` would call any method, `to_csv` too, and would compare "$1,200" or "31/01/2020" as texts.
"""

import ast
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from timecut.arrays import Mask
from timecut.errors import InputError
from timecut.reading.cells import Cells, Texts, Unreadable, cell_text, label_keys, mask, texts_of
from timecut.reading.dates import parse_dates
from timecut.reading.names import Names
from timecut.reading.numbers import PLAIN_NUMBER, parse_numbers
lazy from timecut.reading.table import Table

MAX_LENGTH = 100_000
_TOKEN = re.compile(r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|`([^`]*)`|&&?|\|\|?|\n""")
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
}
_SEARCHES = {"startswith": pc.starts_with, "endswith": pc.ends_with, "contains": pc.match_substring_regex}
_DATE_PARTS = {part: part for part in ("year", "quarter", "month", "day", "day_of_week")} | {"dayofweek": "day_of_week"}
_ALLOWED = (
    "Use columns, comparisons, arithmetic, and/or/not, in, isna(), notna(), isin(), between(), abs(), "
    "str.startswith(), str.endswith(), str.contains() and dt.year, dt.quarter, dt.month, dt.day or dt.dayofweek."
)


@dataclass(frozen=True)
class _Named:
    """A column, whose type is settled by what it is compared with."""

    name: str


def names_in(expression: str, header: Sequence[str]) -> list[str]:
    """The columns of `header` that an expression reads."""
    names = Names(header, f"the expression {expression[:200]!r}")
    advice = " Put a text in quotes, and a name with spaces in `backticks`."
    return list(dict.fromkeys(header[names.position(name, advice)] for name in written_names(expression)))


def written_names(expression: str) -> list[str]:
    """The columns that an expression reads, as it spells them."""

    def found(node: ast.AST) -> list[str]:
        if isinstance(node, ast.Call):
            owner = [node.func.value] if isinstance(node.func, ast.Attribute) else []
            owner = [part.value if isinstance(part, ast.Attribute) and part.attr == "str" else part for part in owner]
            return [name for part in (*owner, *node.args) for name in found(part)]
        if name := _column_name(node):
            return [name]
        inner = [node.value.value] if _is_date_part(node) else ast.iter_child_nodes(node)  # type: ignore[attr-defined]
        return [name for part in inner for name in found(part)]

    return list(dict.fromkeys(found(_parse(expression))))


def evaluate(expression: str, table: Table) -> Mask:
    tree = _parse(expression)
    try:
        with np.errstate(all="ignore"):
            return np.broadcast_to(_Evaluation(table).truth(tree), len(table)).copy()
    except InputError:
        raise
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"the expression {expression[:200]!r} cannot be worked out: {error}") from None


def _parse(expression: str) -> ast.expr:
    def as_python(match: re.Match[str]) -> str:
        if match[2] is not None:
            return f" _quoted_{match[2].encode(errors='replace').hex()}"
        # As in pandas, & and | bind less tightly than a comparison.
        return match[1] or {"&": " and ", "|": " or ", "\n": " "}[match[0][0]]

    def depth(node: ast.AST) -> int:
        return 1 + max(map(depth, ast.iter_child_nodes(node)), default=0)

    if len(expression) > MAX_LENGTH:
        raise InputError(f"an expression is over the limit of {MAX_LENGTH:,} characters. Filter the data beforehand.")
    try:
        tree = ast.parse(_TOKEN.sub(as_python, expression).strip(), mode="eval").body
        if depth(tree) <= 100:
            return tree
    except SyntaxError, ValueError, RecursionError, MemoryError:
        pass
    raise InputError(
        f"the expression {expression[:200]!r} cannot be read. Write it like \"court == 'Bronx' and `claim size` > 0\"."
    )


def _is_date_part(node: ast.AST) -> bool:
    owner = node.value if isinstance(node, ast.Attribute) and node.attr in _DATE_PARTS else None
    return isinstance(owner, ast.Attribute) and owner.attr == "dt"


def _column_name(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        quoted = re.fullmatch(r"_quoted_((?:[0-9a-f]{2})*)", node.id)
        return bytes.fromhex(quoted[1]).decode(errors="replace") if quoted else node.id
    if isinstance(node, ast.Attribute) and not _is_date_part(node) and (owner := _column_name(node.value)):
        return f"{owner}.{node.attr}"
    return None


@dataclass(frozen=True)
class _Evaluation:
    table: Table

    def truth(self, node: ast.expr) -> Any:
        value = self.value(node)
        if isinstance(value, _Named):
            return self.table.flags(value.name) == 1
        if np.asarray(value).dtype != bool or isinstance(value, list):
            raise ValueError("it must be true or false for each case. Compare it with something.")
        return np.asarray(value)

    def value(self, node: ast.expr) -> Any:
        if name := _column_name(node):
            return _Named(name)
        match node:
            case ast.Constant(value=str() | int() | float() as constant):
                return constant
            case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
                values = [self.value(item) for item in items]
                if all(isinstance(value, str | int | float) for value in values):
                    return values
            case ast.BoolOp(op=op, values=parts):
                return reduce(operator.and_ if isinstance(op, ast.And) else operator.or_, map(self.truth, parts))
            case ast.UnaryOp(op=ast.Not() | ast.Invert(), operand=operand):
                return ~self.truth(operand)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return -self.number(operand)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](self.number(left), self.number(right))
            case ast.Compare(left=left, ops=ops, comparators=rights):
                sides = [self.value(side) for side in (left, *rights)]
                return reduce(operator.and_, map(self.compare, sides, ops, sides[1:], strict=False))
            case ast.Attribute(value=ast.Attribute(value=owner), attr=part) if _is_date_part(node):
                days = pd.Series(self.table.dates(self.column(owner)).days.astype("datetime64[s]"))
                return getattr(days.dt, _DATE_PARTS[part]).to_numpy(np.float64)
            case ast.Call():
                return self.call(node)
        raise ValueError(f"{ast.unparse(node)[:60]} is not allowed. {_ALLOWED}")

    def column(self, node: ast.expr) -> str:
        if name := _column_name(node):
            return name
        raise ValueError(f"{ast.unparse(node)[:60]} is not a column. {_ALLOWED}")

    def number(self, node: ast.expr) -> Any:
        value = self.value(node)
        if isinstance(value, str | list):
            raise ValueError(f"{value!r} is not a number.")
        return self.table.numbers(value.name) if isinstance(value, _Named) else np.asarray(value, np.float64)[()]

    def call(self, node: ast.Call) -> Any:
        # Texts are always matched whatever their case, and an empty cell never matches.
        usual = all(ast.unparse(keyword) in ("case=False", "na=False") for keyword in node.keywords)
        match node.func, node.args:
            case ast.Attribute(value=ast.Attribute(value=owner, attr="str"), attr=how), [ast.Constant(value=str(text))]:
                if how in _SEARCHES and usual:
                    cells = Cells.of(self.table.saved(self.column(owner)))
                    found = mask(_SEARCHES[how](cells.texts, text, ignore_case=True))
                    return cells.spread(found & mask(pc.not_equal(cells.texts, "")))
            case _ if node.keywords:
                pass
            case ast.Attribute(value=owner, attr="isna" | "isnull" | "notna" | "notnull" as how), []:
                return self.table.feature(self.column(owner)).isna().to_numpy() == how.startswith("is")
            case ast.Attribute(value=owner, attr="isin"), [values]:
                return self.compare(self.value(owner), ast.In(), self.value(values))
            case ast.Attribute(value=owner, attr="between"), [low, high]:
                return self.value(ast.Compare(low, [ast.LtE(), ast.LtE()], [owner, high]))
            case (ast.Attribute(value=owner, attr="abs"), []) | (ast.Name(id="abs"), [owner]):
                return np.abs(self.number(owner))
        raise ValueError(f"{ast.unparse(node)[:60]} is not allowed. {_ALLOWED}")

    def compare(self, left: Any, op: ast.cmpop, right: Any) -> Any:
        if isinstance(op, ast.Is | ast.IsNot):
            raise ValueError("write == in place of is, and isna() for an empty cell.")
        if isinstance(op, ast.In | ast.NotIn) or isinstance(right, list):
            if not isinstance(right, list) or not isinstance(op, ast.In | ast.NotIn | ast.Eq | ast.NotEq):
                raise ValueError("in and not in go with a list, such as ['a', 'b'].")
            return self.among(left, right) == isinstance(op, ast.In | ast.Eq)
        if isinstance(left, list):
            raise ValueError("write the list last: column in ['a', 'b'].")
        if isinstance(op, ast.Eq | ast.NotEq):
            for column, other in ((left, right), (right, left)):
                if isinstance(column, _Named) and isinstance(other, str | int | float):
                    return self.among(column, [other]) == isinstance(op, ast.Eq)
        return _OPERATORS[type(op)](self.ordered(left, right), self.ordered(right, left))

    def among(self, column: Any, values: list[Any]) -> Any:
        if not isinstance(column, _Named):
            return np.isin(column, _numbers(values))
        if values and all(isinstance(value, bool) for value in values):
            return np.isin(self.table.flags(column.name), values)
        saved = self.table.saved(column.name)
        is_numeric = saved.dtype.kind in "fiu"
        # Any value matches as it is spelled. 7 also matches "7.0" and "$7", but an id too long for a float does not.
        dates = [value for value in values if _is_date(value)]
        numbers = [float(value) for value in values if _is_number(value, quoted=is_numeric)]
        found = np.zeros(len(saved), bool)
        if saved.dtype.kind not in "fM" or len(dates) + len(numbers) < len(values):
            cells, spelled = Cells.of(saved), label_keys(texts_of(pd.Series(values, dtype=object)))
            found = cells.spread(mask(pc.is_in(label_keys(cells.texts), spelled)))
        if not (dates or numbers) or isinstance((typed := self.table.feature(column.name)).dtype, pd.CategoricalDtype):
            return found
        if numbers and typed.dtype.kind == "M" and not is_numeric and not found.any():
            raise ValueError(f"{column.name} holds dates. Write one in quotes, as '2020-01-31'.")
        if numbers and (is_numeric or typed.dtype.kind == "f"):
            found |= np.isin(self.table.numbers(column.name, endless=True) if is_numeric else typed, numbers)
        for timed in {":" in each for each in dates}:
            moments = [_moment(each) for each in dates if (":" in each) == timed]
            found |= np.isin(self.moments(column, timed=timed), moments)
        return found

    def moments(self, column: _Named, *, timed: bool) -> Any:
        """Days; or, to compare with a time of day, the instants of those values that have one."""
        moments = self.table.dates(column.name)
        if not timed or moments.instants is None:
            return moments.days
        return np.where(np.isnat(moments.instants), moments.days, moments.instants)

    def ordered(self, side: Any, other: Any) -> Any:
        """One side of a comparison, as numbers, dates or label keys."""
        if isinstance(side, _Named):
            if isinstance(other, int | float | np.ndarray):
                return self.table.numbers(side.name)
            if _is_date(other):
                return self.moments(side, timed=":" in other)
            typed = self.table.feature(side.name)
            return _keys(Cells.of(typed)) if isinstance(typed.dtype, pd.CategoricalDtype) else typed.to_numpy()
        if not isinstance(side, str) or not isinstance(other, _Named):
            return side
        kind = "M" if _is_date(side) else self.table.feature(other.name).dtype.kind
        if kind == "M":
            return _moment(side)
        return _numbers([side])[0] if kind == "f" else label_keys(pa.array([side.strip()]))[0].as_py()


def _numbers(values: Sequence[object]) -> Any:
    try:
        return parse_numbers(Cells.of(pd.Series([cell_text(value) for value in values], dtype="str")), ".", ".")
    except Unreadable as error:
        raise ValueError(f"{values[int(error.rows.argmax())]!r} is compared with numbers, but is none.") from None


def _moment(text: str) -> Any:
    try:
        moments = parse_dates(Cells.of(pd.Series([text], dtype="str")), None)
    except Unreadable:
        raise ValueError(f"{text!r} is compared with dates. Write it as '2020-01-31'.") from None
    return (moments.days if moments.instants is None else moments.instants)[0]


def _is_number(value: Any, *, quoted: bool) -> bool:
    """Whether a float holds it exactly enough. A `quoted` one counts where the column has lost its spelling."""
    if isinstance(value, str):
        return quoted and bool(re.fullmatch(PLAIN_NUMBER, value)) and abs(float(value)) < 2**53
    return bool(abs(value) < 2**53)


def _is_date(value: object) -> bool:
    return isinstance(value, str) and bool(re.match(r"\d{4}-\d\d-\d\d($|[T ]\d)", value))


def _keys(cells: Cells) -> Any:
    keys: Texts = label_keys(cells.texts).take(pa.array(cells.codes, mask=cells.codes < 0))
    return keys.to_pandas().array
