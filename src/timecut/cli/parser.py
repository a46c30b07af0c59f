"""The commands and their options. It imports nothing heavy, so that help is instant."""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from typing import Any, NoReturn

from timecut import __version__
from timecut.errors import InputError

EXIT_CODES = """exit codes:
  0 fine   1 our fault or a service's   2 bad spec or input   3 leakage
  4 a target did not pass   5 an alert was opened or is open"""

_SHARED: dict[str, dict[str, Any]] = {
    "spec": {"metavar": "SPEC", "help": "the TOML file"},
    "specs": {"metavar": "SPEC", "nargs": "+", "help": "one TOML file, or several"},
    "--workers": {"metavar": "N|ADDRESS", "help": "run on so many local Dask workers, or on a Dask scheduler"},
    "--cut": {"metavar": "DATE", "help": 'in place of the spec\'s: a date, or such as "30 months ago"'},
    "--as-of": {"metavar": "DATE", "help": "treat everything dated later as not yet known"},
    "--model": {"metavar": "TARGET=URI", "action": "append", "dest": "models", "help": "in place of a target's model"},
    "--no-promote": {"action": "store_false", "dest": "promote", "help": "never move the champion"},
    "--reuse-holdout": {"metavar": "REASON", "help": "gate on a spent holdout; the card shows the reason"},
}
FORMAT_OPTIONS = {
    "--date-format": "for ambiguous dates, such as %%d/%%m/%%Y",
    "--encoding": "if not UTF-8",
    "--separator": "between columns",
    "--decimal": "the decimal mark",
    "--header-line": "the line that names the columns",
    "--sheet": "of a workbook",
    "--query": "the SQL to run, where the file is a database URL",
}


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def parser() -> ArgumentParser:
    root = _Parser(
        prog="timecut",
        description="Were a model's probabilities and bands right on a period it never saw, and are they still?",
        epilog=EXIT_CODES,
        formatter_class=RawDescriptionHelpFormatter,
    )
    root.add_argument("--version", action="version", version=f"timecut {__version__}")
    commands = root.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, does: str, *shared: str) -> ArgumentParser:
        each = commands.add_parser(name, help=does, description=f"{does[0].upper()}{does[1:]}.", allow_abbrev=False)
        each.add_argument("--json", action="store_true", help="print one JSON object, whatever the exit code")
        for option in shared:
            each.add_argument(option, **_SHARED[option])
        return each

    demo = command("demo", "the whole story on a simulated docket")
    demo.add_argument("folder", nargs="?", default="timecut-demo", help="where its files go (timecut-demo)")

    init = command("init", "write a commented spec from a file")
    init.add_argument("data", metavar="DATA")
    init.add_argument("--out", "-o", metavar="SPEC", help="the file to write (the data's name, with .toml)")
    init.add_argument("--outcome", metavar="COL", help="the column that says what happened (guessed)")
    _format_options(init)

    _score_options(command("score", "figures for a log of predictions: no spec, server or store"))
    many = ("specs", "--workers")
    overrides, gating = ("--cut", "--as-of", "--model"), ("--no-promote", "--reuse-holdout")
    command("check", "the input and leakage checks, and each target's counts", *many, *overrides)
    command("validate", "check, freeze, score, gate, register, report", *many, *overrides, *gating)
    command("monitor", "every whole month since the last one seen", *many, "--as-of")

    backtest = command("backtest", "the same validation at several earlier cuts", *many, *overrides)
    backtest.add_argument("--cuts", nargs="+", default=["4"], metavar="N|DATE", help="how many (4), or which")

    recalibrate = command(
        "recalibrate", "refit a version's probabilities, and gate them later", "spec", "--as-of", *gating
    )
    recalibrate.add_argument("--target", action="append", dest="targets", help="by default, those that need it")
    recalibrate.add_argument("--method", choices=("temperature", "platt", "isotonic", "base_rate"))
    recalibrate.add_argument("--version", help="by default a drifting champion, else the newest")
    recalibrate.add_argument("--since", metavar="DATE", help="fit on cases opened from this day on")
    recalibrate.add_argument("--cut", metavar="DATE", help="gate on cases opened from this day on")

    predict = command("predict", "the champion's estimates for new cases, each with its evidence", "spec")
    predict.add_argument("cases", metavar="FILE")
    predict.add_argument("--out", "-o", metavar="FILE", help="CSV or Parquet (the file's name, with .predictions.csv)")
    predict.add_argument("--target", action="append", dest="targets", help="by default all")
    predict.add_argument("--unvalidated", action="store_true", help="without a champion, use the newest version")

    command("status", "what is in use and what is open", "spec")
    sign = command("sign", "record a name, a date and a note on a version", "spec")
    sign.add_argument("--name", required=True)
    sign.add_argument("--note", default="")
    sign.add_argument("--target")
    sign.add_argument("--version", help="by default the champion, else the newest")

    rollback = command("rollback", "return to the previous champion", "spec")
    rollback.add_argument("--reason", required=True)
    rollback.add_argument("--target")

    verify = command("verify", "recompute a run's figures from what it stored")
    verify.add_argument("run", metavar="RUN")
    verify.add_argument("--data", metavar="FILE", help="tell whether this is the data that it used")
    verify.add_argument("--spec", help="beside which the store is (else the current folder)")

    serve = command("serve", "run the monthly schedule and on-demand validation, with the Prefect UI")
    serve.add_argument("specs", nargs="+", metavar="SPEC")
    serve.add_argument("--port", type=int, default=4200)

    ui = command("ui", "open MLflow")
    ui.add_argument("spec", nargs="?", metavar="SPEC", help="or a folder that holds .timecut (the current one)")
    ui.add_argument("--port", type=int, default=5000)
    ui.add_argument("--no-browser", action="store_false", dest="browser")
    return root


def _score_options(score: ArgumentParser) -> None:
    names: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "COL"}
    score.add_argument("data", metavar="FILE")
    stated = "a probability; several (or OPTION=COL) for a choice or a band; in a log of answers, its questions (all)"
    score.add_argument("--stated", default=[], help=stated, **names)
    score.add_argument("--outcome", metavar="COL", help="empty while pending; in a log, the key of the true answers")
    score.add_argument("--ordered", action="store_true", help="the columns are a score's levels, lowest first")
    score.add_argument("--event", nargs="+", default=[], metavar="VALUE", help="the outcomes that are the event")
    score.add_argument("--band", nargs="*", metavar="SHARE", help="the columns are a band's edges (0.1 0.9)")
    score.add_argument("--by", default=[], help="also give figures for each value", **names)
    score.add_argument("--where", metavar="EXPRESSION", help="the rows to keep")
    score.add_argument("--report", nargs="?", const="report.html", metavar="FILE", help="write the report")
    routes = score.add_argument_group("which cases may be decided alone")
    routes.add_argument("--accuracy-floor", type=float, metavar="SHARE", help="certify thresholds that keep it")
    routes.add_argument("--error-cost", nargs="+", default=[], metavar="COST", help="a number, or OPTION=COST for each")
    routes.add_argument("--value", type=float, help="what a right automatic decision gains")
    routes.add_argument("--review-cost", type=float, metavar="COST", help="what a review costs")
    _format_options(score)


def _format_options(command: ArgumentParser) -> None:
    group = command.add_argument_group("reading the file")
    for option, about in FORMAT_OPTIONS.items():
        group.add_argument(option, help=about)
