"""The user's own suites, named in `data.suites`. They see every column, as plain numbers and texts."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from great_expectations import ExpectationSuite
from great_expectations.core import ExpectationValidationResult
from great_expectations.exceptions.exceptions import GreatExpectationsError

from timecut.errors import InputError
from timecut.expectations.running import error_in, run_suite
from timecut.findings import Checked, Finding
from timecut.leakage.leak import EXAMPLES
from timecut.leakage.matching import is_labels
from timecut.reading import Table
from timecut.reading.names import folded
from timecut.spec import Spec

_ROWS = {"result_format": "SUMMARY", "partial_unexpected_count": EXAMPLES}


def check_given(table: Table, spec: Spec) -> Checked:
    columns = {str(name): _plain(column) for name, column in table.frame.items()}
    ids = {folded(name) for name in spec.data.id}
    columns |= {
        name: table.keys([name]) for name, column in columns.items() if folded(name) in ids and not column.hasnans
    }
    frame = pd.DataFrame(columns, copy=False)
    checked = Checked()
    for path in spec.data.suites:
        file = Path(spec.locate(path))
        results = run_suite(frame, _load(file), _ROWS)
        findings = tuple(_failures(file.name, results, table))
        met = f"{len(results) - len(findings):,} of the {len(results):,} expectations of {file.name} are met."
        checked += Checked(findings, (met,) if len(findings) < len(results) else ())
    return checked


def _plain(column: pd.Series[Any]) -> pd.Series[Any]:
    """Our reader keeps texts as categories, an empty cell as a text, and every number as a float."""
    if is_labels(column):
        column = column.astype(column.cat.categories.dtype if not column.hasnans else object).infer_objects()
    if isinstance(column.dtype, pd.StringDtype):
        return column.mask(column == "")
    is_whole = column.dtype == "float64" and ((column % 1 == 0) & (column.abs() < 2**53)).all()
    return column.astype("int64") if is_whole else column


def _load(file: Path) -> ExpectationSuite:
    remedy = "Save a suite as Great Expectations 1.x does, or with json.dump(suite.to_json_dict(), file)."
    try:
        keys = json.loads(file.read_bytes())
        suite = ExpectationSuite(file.stem, keys["expectations"], keys.get("suite_parameters"))
    except OSError as error:
        raise InputError(f"data.suites: {file}: {error.strerror}. Check the path.") from None
    except (ValueError, TypeError, KeyError, AttributeError, GreatExpectationsError) as error:
        raise InputError(f"data.suites: {file.name} is not an expectation suite: {error}\n{remedy}") from None
    if not suite.expectations:
        raise InputError(f"data.suites: {file.name} has no expectation. Add one, or take the suite out of the spec.")
    return suite


def _failures(suite: str, results: list[ExpectationValidationResult], table: Table) -> Iterator[Finding]:
    for result in results:
        config = result.expectation_config
        assert config
        column = config.kwargs.get("column")
        what = f"{config.type} on {column}" if column else config.type
        if error := error_in(result):
            raise InputError(f"{suite}: {what} cannot run on {table.name}: {error}\nCorrect the suite or the data.")
        if result.success:
            continue
        count, rows = result.result.get("unexpected_count"), result.result.get("partial_unexpected_index_list") or ()
        values = result.result.get("partial_unexpected_list") or ()
        examples = [f"{table.line_word} {table.lines[row]}: {value}" for row, value in zip(rows, values, strict=False)]
        if "observed_value" in result.result:
            examples.append(f"observed: {str(result.result['observed_value'])[:200]}")
        message = f"{suite}: {what} is not met{f' in {count:,} rows' if count else ''}."
        blocking = config.severity == "critical"
        yield Finding(config.type, column, int(count or 0), blocking, message, examples=tuple(examples))
