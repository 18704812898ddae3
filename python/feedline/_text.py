"""Users' text on its way into a message or a terminal."""

import re

_USER_INFO = re.compile(r"(?<=://)[^@?#]*@")
_QUERY = re.compile(r"\?[^/=]*=.*", re.DOTALL)


def printable(text: str) -> str:
    """Escapes what a terminal would act on or could not show."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def without_credentials(name: str) -> str:
    """Drops a URL's user, password and query, where signatures live. Paths stay as they are."""
    return _QUERY.sub("", _USER_INFO.sub("", name)) if "://" in name else name
