"""From parsed arguments to a call. Most commands pass theirs straight to the function of the same name."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import timecut
from timecut.cli.parser import FORMAT_OPTIONS
from timecut.errors import InputError, TimecutError
lazy from timecut.cli.show import show_chapter
lazy from timecut.reading import write_table
lazy from timecut.reading.format import Format
lazy from timecut.runtime.mlflow_ui import open_ui
lazy from timecut.runtime.serving import serve


@dataclass(frozen=True)
class Written:
    """A file that a command wrote, and what to tell of it."""

    path: str
    message: str


def run(command: str, options: dict[str, Any]) -> object:
    if options.get("models"):
        if bad := [pair for pair in options["models"] if "=" not in pair]:
            raise InputError(f"--model takes TARGET=URI, such as settles=models:/mine/3, not {bad[0]!r}.")
        options["models"] = dict(pair.split("=", 1) for pair in options["models"])
    if "cuts" in options:
        days = _split(options["cuts"])
        options["cuts"] = int(days[0]) if len(days) == 1 and days[0].isdecimal() else days
    if "workers" in options:
        return _for_specs(command, **options)
    return (_OWN.get(command) or getattr(timecut, command))(**options)


def _for_specs(command: str, specs: list[str], workers: str | None, **options: Any) -> object:
    """The workers share out several specs; or the targets and cuts of one, if it has anything to fit."""
    if len(specs) > 1:
        return timecut.run_many(command, specs, workers=workers, **options)
    fits = command in ("validate", "backtest")
    return getattr(timecut, command)(specs[0], **options, **({"workers": workers} if fits else {}))


def _score(stated: list[str], by: list[str], band: list[str] | None, **options: Any) -> object:
    try:
        edges: Any = band is not None and (tuple(float(share) for share in _split(band)) or True)
    except ValueError:
        raise InputError("--band takes two shares, such as 0.1 0.9, or none.") from None
    how = _format(options)
    floor, errors = options.pop("accuracy_floor"), _paired(_split(options.pop("error_cost")))
    costs = {"error": errors[0] if isinstance(errors, list) and len(errors) == 1 else errors or None}
    costs |= {"value": options.pop("value"), "review": options.pop("review_cost")}
    options["costs"] = {key: given for key, given in costs.items() if given is not None} or None
    options["triage"] = None if floor is None else {"accuracy_floor": floor}
    return timecut.score(stated=_paired(_split(stated)), by=_split(by), band=edges, format=how, **options)


def _predict(out: str | None, **options: Any) -> Written:
    path = _output_path(out, options["cases"], ".predictions.csv", (".csv", ".parquet"))
    try:
        return _write_estimates(timecut.predict(**options), path)
    except TimecutError as error:
        if error.result is not None:  # The estimates of the targets that did run.
            error.result = _write_estimates(error.result, path)
        raise


def _write_estimates(estimates: Any, path: Path) -> Written:
    write_table(estimates, path)
    lines = [
        f"{name}: {len(rows):,} estimates by version {rows['model_version'].iloc[0]} ({rows['status'].iloc[0]})."
        for name, rows in estimates.groupby("target", sort=False)
    ]
    if rejected := estimates.attrs["rejected_rows"]:
        lines.append(f"{rejected:,} impossible rows got none; they are listed in rejected.csv, in the store's folder.")
    return Written(str(path), "\n".join(lines))


def _init(data: str, out: str | None, outcome: str | None, **options: Any) -> Written:
    path = _output_path(out, data, ".toml", (".toml",))
    if path.exists():
        raise InputError(f"{path} exists already. Remove it, or give another name with --out.")
    draft = timecut.init(data, outcome=outcome, format=_format(options), folder=path.parent)
    path.write_text(draft, encoding="utf-8")
    return Written(str(path), f"Read it, then run: timecut check {Path(out or path.name)}")


def _demo(folder: str) -> object:

    return timecut.demo(folder, tell=show_chapter)


def _ui(**options: Any) -> None:

    open_ui(**options)


def _serve(**options: Any) -> None:

    serve(**options)


def _output_path(out: str | None, source: str, ending: str, endings: tuple[str, ...]) -> Path:
    """By default in the current folder, named after the source."""
    name = "cases" if "://" in source else Path(source).name.split(".")[0]
    path = Path(out or name + ending).absolute()
    if path.suffix.lower() not in endings or path.resolve() == Path(source).resolve():
        raise InputError(f"--out needs a name that ends in {' or '.join(endings)}, and is not the input's.")
    return path


def _split(values: list[str]) -> list[str]:
    return [part.strip() for value in values for part in value.split(",") if part.strip()]


def _paired(words: list[str]) -> Any:
    """A table, if each word is NAME=VALUE."""
    return dict(word.split("=", 1) for word in words) if words and all("=" in word for word in words) else words


def _format(options: dict[str, Any]) -> Format:
    """Takes the reading options out of `options`."""

    keys = {key: options.pop(key) for key in (option[2:].replace("-", "_") for option in FORMAT_OPTIONS)}
    return Format.checked({key: value for key, value in keys.items() if value is not None}, "options")


_OWN: dict[str, Callable[..., object]] = {
    "score": _score,
    "predict": _predict,
    "init": _init,
    "demo": _demo,
    "ui": _ui,
    "serve": _serve,
}
