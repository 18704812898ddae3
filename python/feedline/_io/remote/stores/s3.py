"""S3, through s3fs, which has a timeout of 15 s for silence."""

import contextlib
from typing import Any

from feedline._io.remote import patience
from feedline._io.remote.location import Version
from feedline._io.remote.stores.links import LinkingStore
from feedline._io.remote.stores.ranges import Send, marks_differ

_SIGNED_SECONDS = 3600


class S3(LinkingStore):
    access_hint = "For a public bucket, pass storage_options={'anon': True} for anonymous access"

    def _defaults(self) -> dict[str, Any]:
        return {"config_kwargs": {"max_pool_connections": patience.MOST_IN_FLIGHT}}

    def _refuse_encoding(self, encoding: str | None) -> None:
        """S3 only repeats that header, and serves the bytes as they are stored."""

    async def _sign(self, version: Version) -> Send | None:
        from aiobotocore.httpsession import AIOHTTPSession
        from botocore.awsrequest import AWSPreparedRequest

        await self._fs.set_session()
        arguments = self._arguments()
        client = await self._fs.get_s3(arguments["Bucket"])
        # The driver's own session has the user's certificates, proxies and timeouts.
        session = client._endpoint.http_session
        # A link cannot carry what these put into headers: a key of the user's own, or an owner.
        in_headers = {
            "SSECustomerKey",
            "ExpectedBucketOwner",
        } & self._fs.s3_additional_kwargs.keys()
        if in_headers or not isinstance(session, AIOHTTPSession):
            return None
        client.meta.events.register("choose-signer.s3.GetObject", _keep_version_4, __name__)
        url = await client.generate_presigned_url("get_object", arguments, _SIGNED_SECONDS)
        always = {"x-amz-request-payer": "requester"} if self._fs.req_kw else {}

        async def send(headers: dict[str, str]) -> Any:
            request = AWSPreparedRequest("GET", url, headers | always, None, stream_output=True)
            return (await session.send(request)).raw

        return send

    async def _fetch_by_driver(self, version: Version, start: int, end: int) -> bytes:
        span = f"bytes={start}-{end - 1}"
        response = await self._fs._call_s3("get_object", Range=span, **self._arguments())
        with contextlib.closing(response["Body"]) as body:
            if marks_differ(response.get("ETag"), version.mark):
                raise self._changed()
            return bytes(await body.read())

    def _arguments(self) -> dict[str, str]:
        bucket, key, version_id = self._fs.split_path(self.path)
        version = {"VersionId": version_id} if version_id else {}
        return {"Bucket": bucket, "Key": key, **version, **self._fs.req_kw}


def _keep_version_4(signature_version: Any, **_: Any) -> str | None:
    """In the oldest regions botocore would sign links by version 2, which newer buckets refuse."""
    return "s3v4-query" if signature_version in ("v4-query", "s3v4-query") else None
