"""What every table of the spec has in common."""

import re
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    model_validator,
)

from timecut.errors import InputError, suggestion
from timecut.periods import Period


class Settings(BaseModel):
    """A table of the spec. An unknown key is an error that suggests the nearest one."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def checked(cls, keys: object, place: str) -> Self:
        """Pydantic's complaints come a line each, without the values given: those may hold passwords."""
        try:
            return cls.model_validate(keys)
        except ValidationError as error:
            problems = error.errors(include_url=False, include_input=False)
        lines = []
        for problem in problems:
            key = ".".join(str(part) for part in problem["loc"] if not re.search(r"[\[(]|^str$", str(part)))
            cause = "this key is required" if problem["type"] == "missing" else problem["msg"]
            lines.append(f"{place}: {key + ': ' if key else ''}{cause.removeprefix('Value error, ')}")
        raise InputError("\n".join(dict.fromkeys(lines)))

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                remedy = suggestion(str(key), cls.model_fields) or f" The keys are {', '.join(cls.model_fields)}."
                raise ValueError(f"unknown key {key!r}.{remedy}")
        return given


def _period(given: object) -> Period:
    return given if isinstance(given, Period) else Period.parse(str(given))


def _listed(given: object) -> object:
    return (given,) if isinstance(given, str | int | float) else given


PeriodText = Annotated[Period, PlainValidator(_period), PlainSerializer(str)]
Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
"""A list of names, or one name by itself."""
Values = Annotated[tuple[str | bool | int | float, ...], BeforeValidator(_listed)]
