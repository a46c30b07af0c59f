"""One spec of many."""

from collections.abc import Mapping

import timecut
from timecut.errors import TimecutError
from timecut.records import Outcome, Result
from timecut.tasks.step import step


@step("Starting")
def run_command(command: str, spec: str, options: Mapping[str, object]) -> Outcome:
    try:
        result = getattr(timecut, command)(spec, **options)
    except TimecutError as error:
        return Outcome(spec, error.exit_code, error.result if isinstance(error.result, Result) else None, str(error))
    return Outcome(spec, result.exit_code, result)
