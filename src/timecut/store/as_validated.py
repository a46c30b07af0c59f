"""Running stored versions on today's data."""

from collections.abc import Iterable, Mapping

from timecut.errors import InputError
from timecut.spec import Data, Spec, Target
from timecut.store.registry import Version


def as_validated(spec: Spec, versions: Mapping[str, Version], others: Iterable[str] = ()) -> Spec:
    """Today's files, with each target, its cases and its inputs as they were when its version was validated.

    The spec may since have been edited for a challenger, or overridden by --model or --cut. `others` are targets
    without a version, which stay as they are now. The key `python` describes this machine, so it is today's.
    """
    specs = {name: version.spec for name, version in versions.items()} | dict.fromkeys(others, spec)
    then, now = [each.data for each in specs.values()], spec.data
    filters = list(dict.fromkeys(data.where for data in then))
    targets = {
        name: _with_python(_narrowed(each.targets[name], each.data.where if filters[1:] else None), spec.targets[name])
        for name, each in specs.items()
    }
    features = _union(data.features for data in then)
    inputs = {*features, *(name for target in targets.values() for name in target.own_inputs)}
    recorded = {name: column for data in (*then, now) for name, column in data.recorded.items() if name in inputs}
    # A column that a model learned as labels stays labels, even where a small file holds only digits.
    labels = (version.manifest.categories for version in versions.values())
    data = {
        "features": features,
        **_closing(then, now),
        "where": _any_of(filters),
        "recorded": recorded,
        "write_once": tuple(name for name in _union(data.write_once for data in (*then, now)) if name in recorded),
        "history": next(filter(None, (data.history for data in (now, *then))), None),
        "categories": _union((now.categories, *labels)),
        "cleared": {name: why for data in (*then, now) for name, why in data.cleared.items()},
    }
    return spec.changed(data, targets=targets, cut=min((each.cut for each in versions.values()), default=spec.cut))


def _closing(then: list[Data], now: Data) -> dict[str, object]:
    """Its column may have been renamed. But an outcome read with it is another than one read without."""
    if len({data.closed is None for data in then}) > 1:
        raise InputError("Some targets were validated with data.closed, and some without. Validate them all again.")
    source = now if (now.closed is None) == (then[0].closed is None) else then[0]
    return {"closed": source.closed, "open_when": source.open_when}


def _any_of(filters: list[str | None]) -> str | None:
    if len(filters) == 1:
        return filters[0]
    return " or ".join(f"({each})" for each in filters) if all(filters) else None


def _narrowed(target: Target, where: str | None) -> Target:
    both = " and ".join(f"({each})" for each in (where, target.where) if each)
    return target.model_copy(update={"where": both}) if where else target


def _with_python(target: Target, current: Target) -> Target:
    """An unchanged `target` is returned as it is, since setting a key changes the spec's hash."""
    return target if target.python == current.python else target.model_copy(update={"python": current.python})


def _union(lists: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for names in lists for name in names))
