"""The Jinja environment. Every value is escaped, and none may be long enough to swell the page."""

from functools import cache

from markupsafe import Markup
lazy from jinja2 import Environment, PackageLoader, StrictUndefined

from timecut import wording
from timecut.report.terms import term

MAX_TEXT = 1000
_NOT_IN_XML = dict.fromkeys([*range(32), *range(0xD800, 0xE000), 0xFFFE, 0xFFFF], " ")


def render(template: str, **values: object) -> Markup:
    return Markup(_environment().get_template(template).render(values))


def _fit(value: object) -> object:
    if type(value) is not str:
        return value
    text = wording.clipped(value, MAX_TEXT)
    return text if text.isprintable() else text.translate(_NOT_IN_XML)


@cache
def _environment() -> Environment:

    environment = Environment(
        loader=PackageLoader("timecut.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        finalize=_fit,
    )
    environment.globals.update(say=wording, term=term)
    return environment
