"""The spec: one TOML file that says what is predicted, from what, and where the cut is."""

import json
import os
import re
import tomllib
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, PlainValidator, model_validator

from timecut.decisions.settings import Cascade, Costs, Triage
from timecut.errors import InputError, suggestion
from timecut.periods import Period
from timecut.reading.format import Format
from timecut.secrets import redact
from timecut.settings import Names, PeriodText, Settings, Values

MAX_FEATURES = 2000
MAX_TARGETS = 200
_ABOUT_VALUES = ("where", "open_when", "event", "options")
"""Keys in which a URL is a value of the data, and is no address of ours. The monitor runs on the stored ones."""
_TOML_SLIPS = {
    "[\xa0\u2018\u2019\u201c\u201d]": "The file has no-break spaces or curly quotes; retype them.",
    r'= *"[\w:. ]*\\\w': "Write a Windows path with / or in 'single quotes'.",
}


def _name(text: str) -> str:
    # Names become folders, experiments and registered models, where a dot joins the spec's to the target's.
    text = unicodedata.normalize("NFC", text)
    if not re.fullmatch(r"\w[\w -]{0,99}", text) or text.endswith(" "):
        raise ValueError(f"{text!r} cannot be a name; use up to 100 letters, digits, spaces, '_' and '-'")
    return text


def parse_day(given: object) -> date:
    try:
        return date.fromisoformat(re.sub(r"[T ]00:00:00$", "", str(given).strip()))
    except ValueError:
        raise InputError(f"{str(given)!r} is not a date; write it as 2020-01-31") from None


def _cut(given: object) -> date | Period:
    if isinstance(given, Period):
        return given
    text = str(given).strip()
    return Period.parse(text[:-3]) if text.lower().endswith("ago") else parse_day(text)


def _horizon(given: object) -> Period | str:
    if isinstance(given, str) and not re.match(r"\s*[-\d.]+(\s|$|[a-zA-Z]+$)", given):
        return given
    return Period.parse(str(given))


_ANY_CASE = BeforeValidator(lambda given: str(given).strip().lower())
Name = Annotated[str, AfterValidator(_name)]
Day = Annotated[date, PlainValidator(parse_day), PlainSerializer(str)]
Cut = Annotated[
    date | Period,
    PlainValidator(_cut),
    PlainSerializer(lambda cut: f"{cut} ago" if isinstance(cut, Period) else str(cut)),
]
Horizon = Annotated[Period | str, PlainValidator(_horizon), PlainSerializer(str)]


class Gate(Settings):
    max_ece: float = Field(default=0.05, gt=0, lt=1)
    min_auc: float = Field(default=0.70, ge=0, le=1)
    band_tolerance: float = Field(default=0.05, gt=0, lt=1)
    min_cases: int = Field(default=100, ge=1)
    each_segment: bool = False


class Earlier(Settings):
    path: str
    as_of: Day


class Data(Format):
    path: str | None = None
    id: Names = ()
    opened: str
    closed: str | None = None
    features: Names = Field(default=(), max_length=MAX_FEATURES)
    segments: Names = Field(default=(), max_length=20)
    as_of: Day | None = None
    outcomes: str | None = None
    where: str | None = None
    open_when: str | None = None
    lag: PeriodText | None = None
    complete: bool = False
    recorded: dict[str, str] = Field(default_factory=dict)
    write_once: Names = ()
    history: str | None = None
    earlier: tuple[Earlier, ...] = ()
    cleared: dict[str, str] = Field(default_factory=dict)
    suites: Names = ()

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        for key in ("outcomes", "history", "earlier"):
            if getattr(self, key) and not self.id:
                raise ValueError(f"{key} is matched to cases by id, so it needs the key id")
        if self.open_when and not self.closed:
            raise ValueError("open_when needs the key closed")
        for key in ("features", "segments"):
            names = getattr(self, key)
            if twice := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"{key} lists {twice[0]!r} twice")
        for name in self.write_once:
            if name not in self.recorded:
                raise ValueError(f"write_once lists {name!r}, which has no entry in recorded")
        for name, reason in self.cleared.items():
            if not reason.strip():
                raise ValueError(f"cleared needs a reason why {name!r} is no leak")
        return self


class Target(Settings):
    kind: Annotated[Literal["event", "duration", "amount", "choice", "score"], _ANY_CASE]
    outcome: str | None = None
    event: Values = ()
    options: Values = ()
    horizon: Horizon | None = None
    unit: Annotated[Literal["days", "weeks", "months", "years"], _ANY_CASE] = "days"
    where: str | None = None
    model: str | None = None
    params: dict[str, Any] = Field(default_factory=dict)
    groups: Names = ()
    passages: str | None = None
    trained_through: Day | None = None
    refit: bool = False
    python: str | None = Field(default=None, min_length=1)
    train_window: PeriodText | Literal["all"] | None = None
    stated: str | tuple[str, ...] | dict[str, str] | None = None
    band: tuple[float, float] = (0.1, 0.9)
    gate: Gate = Gate()
    triage: Triage | None = None
    costs: Costs | None = None
    cascade: Cascade | None = None

    @property
    def stated_columns(self) -> tuple[str, ...]:
        if isinstance(self.stated, dict):
            return tuple(self.stated.values())
        return (self.stated,) if isinstance(self.stated, str) else self.stated or ()

    @property
    def own_inputs(self) -> tuple[str, ...]:
        """The columns that this target's estimates rest on, besides `data.features`."""
        passages = (self.passages,) if self.passages else ()
        return (*self.stated_columns, *self.groups, *passages, *(self.cascade.columns if self.cascade else ()))

    @property
    def uri(self) -> str | None:
        """`model`, if it is an MLflow model's address or folder and not a name."""
        return self.model if self.model and re.search(r"[:/\\]", self.model) else None

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.stated is not None and self.model:
            raise ValueError("give stated or model, not both")
        if not 0 < self.band[0] < self.band[1] < 1:
            raise ValueError("band needs two rising shares between 0 and 1, such as [0.1, 0.9]")
        if (self.refit or self.trained_through) and not self.uri and self.model:
            raise ValueError("refit and trained_through are for a model given by its MLflow URI")
        if self.refit and self.horizon is None:
            raise ValueError("refit needs a horizon: an estimator cannot be fitted on cases that are still open")
        if self.params and (not self.model or self.uri):
            raise ValueError("params need a model given by its name or import path")
        return self


class Alerts(Settings):
    notify: Names = Field(default=(), repr=False)


class Spec(Settings):
    name: Name
    cut: Cut | None = None
    data: Data
    targets: dict[Name, Target] = Field(min_length=1, max_length=MAX_TARGETS)
    alerts: Alerts = Alerts()
    schedule: str = "0 6 1 * *"
    _file: Path | None = None

    @property
    def file(self) -> Path | None:
        return self._file

    @property
    def folder(self) -> Path:
        return self._file.parent if self._file else Path.cwd()

    @property
    def inputs(self) -> tuple[str, ...]:
        """Every column that some estimate rests on, and so must have been known when the case opened."""
        own = (name for target in self.targets.values() for name in target.own_inputs)
        return tuple(dict.fromkeys((*self.data.features, *own)))

    @property
    def home(self) -> Path:
        """Where the embedded store, the reports and the rejected rows go."""
        return home_for(self.folder)

    def beside(self, folder: Path) -> Self:
        """A copy whose paths are relative to `folder`."""
        copy = self.model_copy()
        copy._file = folder / f"{self.name}.toml"
        return copy

    @property
    def stated_columns(self) -> list[str]:
        """Of all the targets."""
        return list(dict.fromkeys(name for target in self.targets.values() for name in target.stated_columns))

    def changed(self, data: Mapping[str, object], **keys: object) -> Self:
        """A copy with other top-level `keys`, and other keys of `data`. They are not checked again."""
        return self.model_copy(update={**keys, "data": self.data.model_copy(update=data)})

    def target_names(self, chosen: Sequence[str] | None) -> list[str]:
        """The targets that a command was asked for; by default all."""
        for name in chosen or ():
            if name not in self.targets:
                raise InputError(f"The spec has no target {name!r}.{suggestion(name, self.targets)}")
        return list(chosen or self.targets)

    def shareable(self) -> str:
        """As JSON, without notification addresses or passwords."""
        keys = self.model_dump(mode="json", exclude_unset=True, exclude={"alerts"})
        return json.dumps(_redacted(keys), indent=1, sort_keys=True)

    def locate(self, path: str) -> str:
        """A path of the spec, resolved against the spec's folder. Addresses are left as they are."""
        if re.match(r"sqlite:///(?![/$])", path):
            return f"sqlite:///{self.folder / path.removeprefix('sqlite:///')}"
        return path if "://" in path or path.startswith("${") else str(self.folder / Path(path).expanduser())

    @model_validator(mode="after")
    def _tables_agree(self) -> Self:
        values = {*self.data.features, *self.stated_columns}
        for target in self.targets.values():
            values |= {*target.groups, *(target.cascade.stated_columns if target.cascade else ())}
        for name, target in self.targets.items():
            if target.gate.each_segment and not self.data.segments:
                raise ValueError(f"targets.{name}.gate.each_segment needs data.segments")
            if target.passages in values:
                raise ValueError(
                    f"targets.{name}.passages reads {target.passages!r} as lists, so it cannot be a feature, a group "
                    "or a stated column too. Name it only in passages"
                )
        for name in self.data.recorded:
            if name not in self.inputs:
                hint = suggestion(name, self.inputs)
                raise ValueError(f"data.recorded names {name!r}, which is no feature or stated column.{hint}")
        return self


def home_for(folder: Path) -> Path:
    return Path(os.environ.get("TIMECUT_HOME") or folder / ".timecut").expanduser().resolve()


def load_spec(
    given: str | Path | Mapping[str, Any] | Spec,
    *,
    cut: str | date | None = None,
    as_of: str | date | None = None,
    models: Mapping[str, str] | None = None,
) -> Spec:
    """Read and check a spec, with the overrides of one run applied."""
    if isinstance(given, Spec):
        file, keys = given.file, given.model_dump(exclude_unset=True)
    elif isinstance(given, Mapping):
        file, keys = None, dict(given)
    else:
        file = Path(given).expanduser().absolute()
        keys = _read_toml(file)
    with suppress(KeyError, TypeError):  # A spec of the wrong shape gets its own message below.
        keys = _override(keys, cut, as_of, models or {})
    spec = Spec.checked(keys, file.name if file else "spec")
    spec._file = file
    return spec


def _read_toml(file: Path) -> dict[str, Any]:
    try:
        text = file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(
            f"{file}: {error.strerror}. Give the path of a spec; `timecut init DATA` writes one."
        ) from None
    except UnicodeDecodeError:
        raise InputError(f"{file.name}: a spec must be UTF-8 text. Save it in that encoding.") from None
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        hints = "".join(f" {hint}" for sign, hint in _TOML_SLIPS.items() if re.search(sign, text))
        raise InputError(f"{file.name}: not valid TOML: {error}.{hints}") from None


def _override(keys: dict[str, Any], cut: object, as_of: object, models: Mapping[str, str]) -> dict[str, Any]:
    if cut is not None:
        keys["cut"] = cut
    if as_of is not None:
        keys["data"] = {**keys["data"], "as_of": as_of}
    for name, model in models.items():
        if name not in keys["targets"]:
            raise InputError(f"--model: the spec has no target {name!r}.{suggestion(name, keys['targets'])}")
        kept = {key: value for key, value in dict(keys["targets"][name]).items() if key not in ("stated", "params")}
        here = Path(model)
        keys["targets"] = {**keys["targets"], name: {**kept, "model": str(here.absolute()) if here.is_dir() else model}}
    return keys


def _redacted(keys: Any) -> Any:
    if isinstance(keys, dict):
        return {
            key: value if key in _ABOUT_VALUES and not isinstance(value, dict) else _redacted(value)
            for key, value in keys.items()
        }
    return [*map(_redacted, keys)] if isinstance(keys, list) else redact(keys) if isinstance(keys, str) else keys
