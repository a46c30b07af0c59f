"""Passwords and tokens: read from the environment, and kept out of everything that is shown or stored."""

import os
import re
from urllib.parse import quote, unquote

from timecut.errors import InputError

HIDDEN = "***"
_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
_URL = re.compile(
    r"""(?<![A-Za-z0-9+])([A-Za-z][A-Za-z0-9+]{0,40})://(
        (?:[^\s/@:]*:(?!\d+\b)[^\n/@]{0,200}@)?  # A password may hold spaces.
        (?:(?!["']?,["']?[\w+]+://)\S)+  # The next URL of a list is not part of this one.
    )""",
    re.VERBOSE,
)
_SECRET_OPTION = r"(?i)[?&;]\w*(?:password|pwd|secret|token|key|sig)\w*=([^&;#]+)"
_PLAIN_PATHS = re.compile(
    r"file|s3a?|gc?s|abfss?|az|hdfs|memory|sqlite|duckdb|postgres(ql)?|mysql|mariadb|mssql|oracle"
)
"""Schemes whose host and path name data. In any other, such as a webhook's, they may be the token itself."""


def expand(text: str) -> str:
    """`text` with each `${VAR}` replaced by that environment variable, escaped where it is a URL's password."""

    def value(match: re.Match[str]) -> str:
        if not os.environ.get(match[1]):
            raise InputError(f"the environment variable {match[1]} is not set. Set it and run again.")
        is_password = re.search(r"://[^/@]*:$", text[: match.start()]) and text.startswith("@", match.end())
        return quote(os.environ[match[1]], safe="%") if is_password else os.environ[match[1]]

    return _VARIABLE.sub(value, text)


def redact(text: str) -> str:
    """`text` with whatever could be a password or token taken out of every URL in it.

    >>> redact("cannot reach postgresql://ann:s3cret@db/cases or slack://T1/B2/C3")
    'cannot reach postgresql://ann:***@db/cases or slack://***'
    """
    return re.sub(r"(?i)\b(password|pwd)=[^\s;&'\"]+", rf"\1={HIDDEN}", _URL.sub(_redacted, text))


def conceal(message: str, address: str) -> str:
    """A library's message about `address`, redacted, and without that address's password even outside a URL."""
    expanded = expand(address)
    passwords = re.findall(r"://[^/:@]*:(.+)@", expanded) + re.findall(_SECRET_OPTION, expanded)
    for password in sorted({form for found in passwords for form in (found, unquote(found))}, key=len, reverse=True):
        message = message.replace(password, HIDDEN)
    return redact(message)


def _redacted(match: re.Match[str]) -> str:
    scheme, rest = match[1], match[2].rstrip("'\")]>.,;:")
    after = match[2][len(rest) :]
    parts = scheme.lower().split("+")
    names_data, is_web = any(_PLAIN_PATHS.fullmatch(part) for part in parts), parts[-1] in ("http", "https")
    # An "@" after a "?" may end a password or lie inside the query, and nothing tells which.
    if not (names_data or is_web) or "@" in rest.partition("?")[2]:
        return f"{scheme}://{HIDDEN}{after}"
    login, at, address = rest.rpartition("@")
    if at and not rest.startswith("/"):
        user, colon, _ = login.partition(":")
        login = f"{user}:{HIDDEN}" if colon and not is_web else HIDDEN
    address, *query = re.split(r"[?#;]", address, maxsplit=1)
    host, _, path = address.partition("/")
    if is_web and path:
        address = f"{host}/{HIDDEN}"
    return f"{scheme}://{login}{at}{address}{'?' + HIDDEN if query else ''}{after}"
