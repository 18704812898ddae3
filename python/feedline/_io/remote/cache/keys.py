"""What a remote file is called in the cache."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from typing import Any

from feedline._base.text import split_query, without_credentials

# Signatures differ from run to run. Any other parameter may say which file is meant.
_SIGNATURE = re.compile(r"((x-amz-|x-goog-)?signature|sig)=", re.IGNORECASE)
_OF_SIGNATURE = re.compile(
    r"(x-amz-[\w-]+|x-goog-[\w-]+|awsaccesskeyid|googleaccessid|key-pair-id|policy|expires"
    r"|signature|sig|se|st|sp|sv|spr|sk(oid|tid|t|e|s|v))=",
    re.IGNORECASE,
)
# The options that make one URL lead to another store.
_OF_PLACE = {"endpoint_url", "endpoint", "account_name", "host", "port", "fo"}


def key_of(url: str, options: Mapping[str, Any], size: int, mark: str) -> str:
    query = split_query(url)[1][1:].split("&")
    if any(map(_SIGNATURE.match, query)):
        query = [one for one in query if not _OF_SIGNATURE.match(one)]
    identity = (
        without_credentials(url),
        [*filter(None, query)],
        sorted(_places(options)),
        size,
        mark,
    )
    return hashlib.sha256(ascii(identity).encode()).hexdigest()[:32]


def _places(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        if isinstance(value, Mapping):
            yield from _places(value)
        elif name in _OF_PLACE:
            yield f"{name}={without_credentials(str(value))}"
