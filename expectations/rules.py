"""Expectations that a row either meets or breaks. `among` names a column of booleans: the rows to check."""

from collections.abc import Iterable
from datetime import date

from timecut.expectations.base import Rows, RowsExpectation
from timecut.leakage import rules
from timecut.leakage.leak import Leak

Found = Iterable[Leak | None]


class ExpectIdsToBeUnique(RowsExpectation):
    """No two rows have one id. The examples are the rows of the first id that is repeated."""

    column: str
    among: str | None = None

    def _leaks(self, rows: Rows) -> Found:
        return [rules.repeated_ids(rows.frame[self.column], rows.mask(self.among))]


class ExpectCasesToCloseAfterOpening(RowsExpectation):
    """No case closes on an earlier day than it opened."""

    opened: str
    closed: str

    def _leaks(self, rows: Rows) -> Found:
        return [rules.closed_before_opened(self.closed, rows.days(self.closed), rows.days(self.opened))]


class ExpectInputsToNotBeOutcomes(RowsExpectation):
    """No input is one of the columns that say how or when a case ended."""

    inputs: list[str]
    outcomes: list[str]

    def _leaks(self, rows: Rows) -> Found:
        return rules.inputs_that_are_outcomes(self.inputs, self.outcomes, len(rows.frame))


class ExpectValuesToBeRecordedByOpening(RowsExpectation):
    """Each value of `column` was `recorded` no later than its case opened. With `write_once`, a late one is empty."""

    column: str
    recorded: str
    opened: str
    write_once: bool = False
    among: str | None = None

    def _leaks(self, rows: Rows) -> Found:
        filled, among = rows.frame[self.column].notna().to_numpy(), rows.mask(self.among)
        recorded, opened = rows.moments(self.recorded), rows.moments(self.opened)
        among = among & filled if self.write_once else among
        return rules.recorded_after_opened(self.column, filled, recorded, opened, among)


class ExpectDatesToNotFollowOpening(RowsExpectation):
    """A feature that is a date is never later than its case's opening."""

    column: str
    opened: str
    among: str | None = None

    def _leaks(self, rows: Rows) -> Found:
        dates, opened = rows.moments(self.column), rows.moments(self.opened)
        return [rules.dated_later(self.column, dates, opened, rows.mask(self.among))]


class ExpectFilterToNotSelectOnOutcome(RowsExpectation):
    """A filter that `reads` one of the `outcomes` drops at most 5% of rows. `kept` holds its booleans."""

    kept: str
    reads: list[str]
    outcomes: list[str]

    def _leaks(self, rows: Rows) -> Found:
        return [rules.selects_on_outcome(self.reads, self.outcomes, rows.mask(self.kept))]


class ExpectTrainingToEndBeforeCut(RowsExpectation):
    """Each row marked `trained` opened before the cut, and had its outcome `known` on a day before it."""

    trained: str
    opened: str
    known: str
    cut: date

    def _leaks(self, rows: Rows) -> Found:
        return rules.crossing_the_cut(rows.mask(self.trained), rows.days(self.opened), rows.days(self.known), self.cut)
