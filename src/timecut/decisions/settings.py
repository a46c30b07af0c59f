"""The keys of a target that turn probabilities into decisions."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from timecut.settings import Names, Settings

PROBABILITY_FLOOR = 0.6
"""An answer with a lower probability is unsure: not worth offering to a reviewer as a suggestion."""

Share = Annotated[float, Field(gt=0, lt=1)]
Positive = Annotated[float, Field(gt=0)]


class Triage(Settings):
    accuracy_floor: Share
    delta: float = Field(0.05, gt=0, lt=0.5)
    method: Literal["thresholds", "sets"] = "thresholds"
    set_coverage: Share | None = None
    certify_share: float = Field(0.3, ge=0.05, le=0.9)
    probability_floor: float | None = Field(None, ge=0, lt=1)

    @property
    def coverage(self) -> float:
        return self.set_coverage or self.accuracy_floor


class Costs(Settings):
    error: Positive | dict[str, Positive]
    """Of a wrong automatic decision; or of wrongly deciding each option."""
    value: float = Field(0, ge=0)
    review: float = Field(0, ge=0)
    probability_floor: float | None = Field(None, ge=0, lt=1)

    @model_validator(mode="after")
    def _something_is_gained(self) -> Self:
        if not self.value and not self.review:
            raise ValueError("give value (what a right automatic decision gains) or review (what a review costs)")
        return self


class Cascade(Settings):
    stated: str | dict[str, str] | None = None
    call: str | None = None
    inputs: Names = ()
    first_cost: float = Field(0, ge=0)
    second_cost: float = Field(1, ge=0)

    @property
    def stated_columns(self) -> tuple[str, ...]:
        if isinstance(self.stated, dict):
            return tuple(self.stated.values())
        return (self.stated,) if self.stated else ()

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.stated_columns, *self.inputs)

    @model_validator(mode="after")
    def _one_second_model(self) -> Self:
        if bool(self.stated) == bool(self.call):
            raise ValueError('give the second model as stated (its columns) or as call ("package.module:function")')
        if self.call and not re.fullmatch(r"[\w.]+[:.][\w.]+", self.call):
            raise ValueError('call needs an import path, such as "package.module:function"')
        if self.inputs and not self.call:
            raise ValueError("inputs are the further columns that call is given, so they need the key call")
        return self
