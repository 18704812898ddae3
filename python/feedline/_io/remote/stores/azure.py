"""Azure's blobs, through adlfs."""

import datetime
import urllib.parse

from feedline._io.remote import patience
from feedline._io.remote.location import Info, Version
from feedline._io.remote.stores.links import LinkingStore, plain_sender
from feedline._io.remote.stores.ranges import Send, marks_differ

_SIGNED_FOR = datetime.timedelta(hours=1)


class Azure(LinkingStore):
    access_hint = (
        "For a public container, pass storage_options={'account_name': ..., 'anon': True} "
        "for anonymous access"
    )

    async def version(self, info: Info) -> Version:
        self._refuse_encoding(getattr(info.get("content_settings"), "content_encoding", None))
        return await super().version(info)

    def _info(self) -> Info:
        return dict(self._fs.info(self.path, refresh=True))

    async def _sign(self, version: Version) -> Send | None:
        from azure.storage.blob import generate_blob_sas

        container, blob, version_id = self._fs.split_path(self.path)
        client = self._fs.service_client.get_blob_client(container, blob)
        url, _, signature = client.url.partition("?")
        if key := getattr(client.credential, "account_key", None):
            expiry = datetime.datetime.now(datetime.timezone.utc) + _SIGNED_FOR
            signature = generate_blob_sas(
                client.account_name, container, blob, account_key=key, permission="r", expiry=expiry
            )
        elif client.credential is not None:  # an identity, whose tokens the driver manages
            return None
        query = [signature, version_id and urllib.parse.urlencode({"versionid": version_id})]
        url = f"{url}?{'&'.join(filter(None, query))}".rstrip("?")
        return await plain_sender(url, {"x-ms-version": client.api_version})

    async def _fetch_by_driver(self, version: Version, start: int, end: int) -> bytes:
        container, blob, version_id = self._fs.split_path(self.path)
        async with self._fs.service_client.get_blob_client(container, blob) as client:
            download = await client.download_blob(
                start,
                end - start,
                version_id=version_id,
                read_timeout=patience.STALL_SECONDS,
                retry_total=0,  # its own first pause is 15 s
            )
            if marks_differ(download.properties.etag, version.mark):
                raise self._changed()
            return bytes(await download.readall())
