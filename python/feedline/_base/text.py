"""Users' text on its way into a message or a terminal."""

import re

# A password may hold "/" or "@". After a port, or a host with no colon, "@" is part of the path.
# Before an Azure account, "@" follows the name of a container.
_USER_INFO = re.compile(
    r"(?<=://)(?![a-z0-9$-]+@[a-z0-9]+\.(?:dfs|blob)\.core\.)"
    r"(?:[^/:\[]*:(?!\d{2,5}/|:)[^@]*@(?:[^/]*@)?|[^/]*@)"
)
_QUERY = re.compile(r"\?[^/=]*=.*", re.DOTALL)


def printable(text: str) -> str:
    """Escapes what a terminal would act on or could not show."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def without_credentials(name: str) -> str:
    """Drops a URL's user, password and query, where signatures live. Paths stay as they are."""
    return _QUERY.sub("", _USER_INFO.sub("", name)) if "://" in name else name


def split_query(name: str) -> tuple[str, str]:
    """A URL up to its query, and the query with its "?". A path has none."""
    query = _QUERY.search(name) if "://" in name else None
    return (name[: query.start()], query[0]) if query else (name, "")


def credentials_in(url: str) -> list[str]:
    """The parts of `url` that `without_credentials` drops, and each secret in them by itself."""
    users = [user[:-1] for user in _USER_INFO.findall(url)]
    queries = [query[1:] for query in _QUERY.findall(url)]
    passwords = [user.partition(":")[2] for user in users]
    values = [pair.partition("=")[2] for query in queries for pair in query.split("&")]
    # A key with a slash in it is taken for a bucket and a path, and quoted in pieces.
    pieces = [piece for text in users + passwords + values for piece in [text, *text.split("/")]]
    long_enough = {text for text in queries + pieces if len(text) >= 4}
    return sorted(long_enough, key=len, reverse=True)
