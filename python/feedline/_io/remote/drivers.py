"""Which kind of `Location` serves a URL."""

from fsspec import get_filesystem_class

from feedline import errors
from feedline._base.text import without_credentials
from feedline._io.remote import chains, patience, stores
from feedline._io.remote.cached import Cached
from feedline._io.remote.location import Location
from feedline._io.storage import Storage

# By the driver's class, since users may register another driver for a protocol.
_STORES: dict[str, type[stores.PinningStore]] = {
    "s3fs.core.S3FileSystem": stores.S3,
    "gcsfs.core.GCSFileSystem": stores.Gcs,
    "gcsfs.extended_gcsfs.ExtendedGcsFileSystem": stores.Gcs,
    "adlfs.spec.AzureBlobFileSystem": stores.Azure,
    "fsspec.implementations.http.HTTPFileSystem": stores.Http,
}
_HUB = "huggingface_hub.hf_file_system.HfFileSystem"


def locate(url: str, storage: Storage | None) -> Location:
    """Makes no request. Without a `storage`, fsspec's own configuration holds."""
    storage = storage.others.get(url, storage) if storage else Storage()
    patience.patience_seconds()  # so that a wrong setting shows before the first outage
    protocol = chains.first_protocol(url)
    if protocol in ("simplecache", "filecache"):
        return Cached(url, storage)
    try:
        if chains.is_chain(url):
            return Location(url, storage)
        driver = get_filesystem_class(protocol)
    except ValueError as error:
        shown = without_credentials(url)
        raise errors.InvalidArgumentError(f"cannot open: {error}", path=shown) from None
    name = f"{driver.__module__}.{driver.__name__}"
    if name == _HUB and not url.startswith("hf://buckets/"):  # buckets have no commits
        from feedline._io.remote.hub import Hub

        return Hub(url, storage, driver)
    return _STORES[name](url, storage, driver) if name in _STORES else Location(url, storage)
