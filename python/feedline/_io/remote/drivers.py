"""Which kind of `Location` serves a URL."""

import time

from fsspec import get_filesystem_class

from feedline import errors
from feedline._base.text import without_credentials
from feedline._io.remote import chains, patience
from feedline._io.remote.cache import urls
from feedline._io.remote.location import Location
from feedline._io.remote.stores import azure, gcs, ranges, s3, web
from feedline._io.storage import Storage

# By the driver's class, since users may register another driver for a protocol.
_STORES: dict[str, type[ranges.RangeStore]] = {
    "s3fs.core.S3FileSystem": s3.S3,
    "gcsfs.core.GCSFileSystem": gcs.Gcs,
    "gcsfs.extended_gcsfs.ExtendedGcsFileSystem": gcs.Gcs,
    "adlfs.spec.AzureBlobFileSystem": azure.Azure,
    "fsspec.implementations.http.HTTPFileSystem": web.Web,
}
_HUB = "huggingface_hub.hf_file_system.HfFileSystem"

_IMPORTED = time.time()


def locate(url: str, storage: Storage | None) -> Location:
    """Makes no request. Without a `storage`, fsspec's own configuration holds."""
    if storage is None:
        storage = Storage()
        storage.made = _IMPORTED  # all such names count as one source
    storage = storage.others.get(url, storage)
    patience.patience_seconds()  # so that a wrong setting shows before the first outage
    try:
        return _location_of(url, storage)
    except ValueError as error:
        shown = without_credentials(url)
        raise errors.InvalidArgumentError(f"cannot open: {error}", path=shown) from None


def _location_of(url: str, storage: Storage) -> Location:
    if (first := url.partition("::")[0]) in urls.PROTOCOLS:
        behind = urls.behind_cache(url, storage)
        location = _location_of(behind.url, behind.storage)
        location.put_behind(f"{first}::", behind.cache)
        return location
    if chains.is_chain(url):
        return Location(url, storage)
    driver = get_filesystem_class(chains.first_protocol(url))
    name = f"{driver.__module__}.{driver.__name__}"
    if name == _HUB and not url.startswith("hf://buckets/"):  # buckets have no commits
        from feedline._io.remote.stores.hub import Hub

        return Hub(url, storage, driver)
    return _STORES[name](url, storage, driver) if name in _STORES else Location(url, storage)
