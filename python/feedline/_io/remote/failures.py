"""What the drivers' exceptions mean, and how to quote them without credentials."""

import email.utils
import enum
import re
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote

from feedline._base.text import credentials_in, without_credentials

_URL = re.compile(r"\w+://\S+")
_DEEPEST_CAUSE = 8
_SHORTEST_SECRET = 4

_PASSING_CLIENT_STATUSES = (408, 429)
_NOT_IMPLEMENTED_STATUS = 501
_LASTING = (
    AttributeError,
    FileExistsError,
    IsADirectoryError,
    NotADirectoryError,
    NotImplementedError,
    TypeError,
    ValueError,
)
# By name, since none of botocore, google-auth, azure-core and huggingface_hub need be installed.
_NO_CREDENTIALS = {
    "ClientAuthenticationError",
    "DefaultCredentialsError",
    "LocalTokenNotFoundError",
    "NoCredentialsError",
    "PartialCredentialsError",
    "ProfileNotFound",
    "SSOError",
    "TokenRetrievalError",
}
_WRONG_USE = {"OfflineModeIsEnabled", "ParamValidationError"}
# gcsfs raises a bare OSError for status 403, and adlfs a ValueError without an account.
_DENIED_TEXT = re.compile(r"Forbidden: |unable to connect to account for Must provide")


class Kind(enum.Enum):
    MISSING = enum.auto()
    DENIED = enum.auto()
    LASTING = enum.auto()  # asking again would fail again
    PASSING = enum.auto()


class StatusError(Exception):
    """A response that tells of a failure."""

    def __init__(self, status: int, headers: Mapping[str, str]) -> None:
        super().__init__(f"HTTP status {status}")
        self.status, self.headers = status, headers


class Failure(NamedTuple):
    kind: Kind
    reason: str  # which may hold credentials
    retry_after: float = 0.0  # the seconds that the server asks to be left alone


def understand(error: BaseException) -> Failure:
    """Looks behind `error`, since fsspec reports even a refused connection as a missing file."""
    causes = list(_causes(error))
    for cause in causes:
        if _is_denial(cause):
            return Failure(Kind.DENIED, _reason(cause))
    for cause in causes:
        status, headers = _response_of(cause)
        if status >= 300:
            kind = Kind.PASSING if isinstance(error, TimeoutError) else _kind_of_status(status)
            return Failure(kind, _reason(cause), _retry_after(headers))
    if isinstance(error, FileNotFoundError):
        from_http = [one for one in causes[1:] if _is_of_connection(one)]
        if not from_http:
            return Failure(Kind.MISSING, _reason(error))
        error = from_http[0]
    is_lasting = isinstance(error, _LASTING) or _is_named(error, _WRONG_USE)
    return Failure(Kind.LASTING if is_lasting else Kind.PASSING, _reason(error))


def scrubbed(text: str, url: str, options: Mapping[str, Any]) -> str:
    """`text` without the credentials of any URL, and without the values of `options`."""
    text = _URL.sub(lambda found: without_credentials(found[0]), text)
    secrets = {one for one in _texts_in(options) if len(one) >= _SHORTEST_SECRET}
    for secret in sorted(secrets.union(credentials_in(url)), key=len, reverse=True):
        text = text.replace(secret, "***").replace(unquote(secret), "***")
    return text


def _texts_in(value: Any) -> Iterator[str]:
    """Each string, and the values within one such as "a=1;b=2" or "Bearer token"."""
    if isinstance(value, str):
        yield value
        yield from (part.split("=", 1)[-1] for part in re.split(r"[;&\s]", value))
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts_in(item)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(_DEEPEST_CAUSE):
        if error is not None:
            yield error
            error = error.__cause__


def _reason(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}".removesuffix(": ")


def _is_named(error: BaseException, names: set[str]) -> bool:
    return any(kind.__name__ in names for kind in type(error).__mro__)


def _is_denial(error: BaseException) -> bool:
    if type(error).__name__ == "RefreshError":  # of google-auth
        return not getattr(error, "retryable", False)
    return (
        isinstance(error, PermissionError)
        or _response_of(error)[0] in (401, 403)
        or _is_named(error, _NO_CREDENTIALS)
        or bool(_DENIED_TEXT.match(str(error)))
    )


def _is_of_connection(error: BaseException) -> bool:
    from_aiohttp = type(error).__module__.startswith("aiohttp")
    return from_aiohttp or isinstance(error, ConnectionError | TimeoutError)


def _response_of(error: BaseException) -> tuple[int, Mapping[str, str]]:
    """The HTTP status, or 0, and the headers, wherever the client library keeps them."""
    response = getattr(error, "response", None)
    if isinstance(response, dict):  # botocore
        about = response.get("ResponseMetadata", {})
        return about.get("HTTPStatusCode", 0), about.get("HTTPHeaders", {})
    holder = error if response is None else response
    status = getattr(holder, "status", None) or getattr(holder, "status_code", None)
    if type(error).__module__.startswith("gcsfs"):
        status = getattr(error, "code", None)
    return status if isinstance(status, int) else 0, getattr(holder, "headers", None) or {}


def _kind_of_status(status: int) -> Kind:
    if status == 404:
        return Kind.MISSING
    is_of_server = status >= 500 and status != _NOT_IMPLEMENTED_STATUS
    return Kind.PASSING if is_of_server or status in _PASSING_CLIENT_STATUSES else Kind.LASTING


def _retry_after(headers: Mapping[str, str]) -> float:
    """The header holds seconds or a date."""
    text = headers.get("retry-after") or headers.get("Retry-After") or ""
    if text.strip().isdecimal():
        return float(text)
    date = email.utils.parsedate_tz(text)
    return max(email.utils.mktime_tz(date) - time.time(), 0.0) if date else 0.0
