"""A miss spends the holdout: the terms on which a new attempt is gated."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from timecut.records import Attempt
from timecut.spec import Spec

_DATA_KEYS = {"opened", "closed", "where", "open_when", "lag", "complete", "recorded", "write_once", "query"}


@dataclass(frozen=True)
class Terms:
    spent_through: date | None = None
    """Only cases opened after this day may judge the model."""
    whole_interval: bool = False
    missed_through: date | None = None
    """The end of the holdout on which this very model last missed. Stopping short of it cannot undo that."""
    reuse_holdout: str | None = None


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


def recipe_of(spec: Spec, name: str, given: str | None = None) -> str:
    """What makes one model another: the target's keys, its cases and features. Not the cut, and not newer data.

    `given` stands in for a model's URI, which changes with every routine retrain.
    """
    target = spec.targets[name]
    keys = target.model_dump(mode="json", exclude_defaults=True, exclude={"trained_through", "python"})
    data = spec.data.model_dump(
        mode="json", exclude_defaults=True, include=_DATA_KEYS | ({"segments"} if target.gate.each_segment else set())
    )
    features = sorted(spec.data.features) if target.stated is None else []
    features += [f"{name} as labels" for name in features if spec.data.is_category(name)]
    return digest(keys | ({"model": given} if given else {}), data, features)[:16]


def terms_for(recipe: str, attempts: Sequence[Attempt], reuse_holdout: str | None) -> Terms:
    """Cases on which another model missed are spent. A model that has itself missed must now clear each interval."""
    if reuse_holdout:
        return Terms(reuse_holdout=reuse_holdout)
    spent = [each.holdout.end for each in attempts if each.missed and each.recipe != recipe and each.holdout.end]
    own = [each for each in attempts if each.recipe == recipe]
    since_pass = own[max((at + 1 for at, each in enumerate(own) if each.verdict == "pass"), default=0) :]
    misses = [each.holdout.end for each in since_pass if each.missed and each.holdout.end]
    return Terms(max(spent, default=None), bool(misses), max(misses, default=None))
