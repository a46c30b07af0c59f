"""The entry point: run one command, print its answer, and exit with its code."""

import json
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from io import TextIOWrapper
from typing import NoReturn

from timecut.cli.parser import parser
from timecut.errors import TimecutError
from timecut.runtime.embedded import leave
from timecut.runtime.environment import importing, own_process, reuse_memory
from timecut.runtime.outages import explained
lazy from timecut.cli.show import show
lazy from timecut.records import to_plain


def main() -> NoReturn:
    own_process()
    reuse_memory()
    if isinstance(sys.stdout, TextIOWrapper):  # A name that the terminal cannot show must not cost the exit code.
        sys.stdout.reconfigure(errors="backslashreplace")
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
    leave(run(sys.argv[1:] or ["--help"]))


def run(arguments: Sequence[str]) -> int:
    as_json = "--json" in arguments
    answer, failure = None, None
    try:
        options = vars(parser().parse_args([each for each in arguments if each != "--json"]))
        del options["json"]
        with importing():
            from timecut.cli import commands, console
        # Whatever a library or a user's model prints must not get into the JSON.
        with redirect_stdout(sys.stderr if as_json else sys.stdout), console.progress():
            answer = commands.run(options.pop("command"), options)
    except KeyboardInterrupt:
        failure = TimecutError("Interrupted. The next run tidies up.")
    except Exception as error:
        if os.environ.get("TIMECUT_TRACEBACK"):
            raise
        failure = explained(error)
        answer = failure.result
    message = str(failure) if failure else getattr(answer, "error", None)
    code = failure.exit_code if failure else int(getattr(answer, "exit_code", 0))
    _print(answer, message, code, as_json=as_json)
    return code


def _print(answer: object, error: str | None, code: int, *, as_json: bool) -> None:
    if as_json:
        record = {} if answer is None else to_plain(answer)
        print(json.dumps(record | {"exit_code": code} | ({"error": error} if error else {}), allow_nan=False))
        return
    if answer is not None:
        show(answer)
    if error:
        print(error, file=sys.stderr)
