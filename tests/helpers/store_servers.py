"""Loopback servers that speak enough of HTTP, GCS, Azure and the Hugging Face Hub for reading."""

import collections
import hashlib
import http.server
import json
import re
import threading
import time
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

TOKEN = "made-up-token"
DATE = "Mon, 01 Jan 2024 00:00:00 GMT"


class Reply(NamedTuple):
    status: int
    body: bytes = b""
    headers: dict = {}  # noqa: RUF012


def json_reply(value):
    return Reply(200, json.dumps(value).encode(), {"Content-Type": "application/json"})


class WebServer(http.server.ThreadingHTTPServer):
    """Serves `files`, a dict of bytes by path, under `root`.

    Attributes:
        counts: Of "ranges" and their "bytes", and of all other requests as "look-ups".
        trouble: Called with the start of each range, or None for a look-up. It may give a `Reply`.
        token: If set, a request must have it.
        most_in_flight: The most ranges that were being served at once.
    """

    request_queue_size = 1024
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        self.files, self.counts = {}, collections.Counter()
        self.trouble, self.token, self.encoding, self.delay = lambda start: None, None, None, 0
        self.in_flight = self.most_in_flight = 0
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def server_close(self):
        self.shutdown()
        super().server_close()

    def handle_error(self, *_):
        """Clients hang up on requests that they no longer need."""

    @property
    def root(self):
        return self.endpoint

    def options(self, token=TOKEN):
        return {"headers": {"Authorization": f"Bearer {token}"}}

    def upload(self, folder, to="data"):
        self.files |= {f"{to}/{path.name}": path.read_bytes() for path in Path(folder).iterdir()}

    def mark(self, name):
        data = self.files[name]
        return hashlib.sha1(b"%d%s" % (len(data), data[:4096])).hexdigest()

    def answer(self, request):
        return self.contents(request, request.route[1:])

    def refusal(self):
        return Reply(403)

    def contents(self, request, name, files=None):
        data = (files or self.files).get(name)
        if data is None:
            return Reply(404)
        headers = {"ETag": f'"{self.mark(name)}"', "Last-Modified": DATE}
        if self.encoding:
            return Reply(200, data, headers | {"Content-Encoding": self.encoding})
        if request.span is None:
            return Reply(200, data, headers)
        start, end = request.span[0], min(request.span[1], len(data))
        if start >= end:
            return Reply(416)
        headers["Content-Range"] = f"bytes {start}-{end - 1}/{len(data)}"
        return Reply(206, data[start:end], headers)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def log_message(self, *_):
        pass

    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        self.route, self.query = unquote(url.path), dict(parse_qsl(url.query))
        asked = re.match(
            r"bytes=(\d+)-(\d+)", self.headers["Range"] or self.headers["x-ms-range"] or ""
        )
        self.span = asked and (int(asked[1]), int(asked[2]) + 1)
        with server.lock:
            server.counts["ranges" if asked else "look-ups"] += 1
            server.counts["bytes"] += self.span[1] - self.span[0] if asked else 0
            server.in_flight += 1
            server.most_in_flight = max(server.most_in_flight, server.in_flight)
        time.sleep(server.delay)
        with server.lock:
            server.in_flight -= 1
        if server.token and server.token not in f"{self.headers['Authorization']} {url.query}":
            reply = server.refusal()
        else:
            reply = server.trouble(self.span and self.span[0]) or server.answer(self)
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(reply.body), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body)

    do_HEAD = do_GET


class GcsServer(WebServer):
    root = "gs://bucket"

    def options(self, token=TOKEN):
        from google.oauth2.credentials import Credentials

        # gcsfs would ask Google about a token that is a bare string.
        return {"endpoint_url": self.endpoint, "token": Credentials(token), "project": "test"}

    def refusal(self):
        return Reply(401, b'{"error": {"code": 401, "message": "Invalid Credentials"}}')

    def about(self, name):
        about = {"name": name, "size": str(len(self.files[name])), "etag": str(time.time())}
        about["generation"] = str(int(self.mark(name)[:12], 16))
        return about | ({"contentEncoding": self.encoding} if self.encoding else {})

    def answer(self, request):
        _, found, name = request.route.partition("/b/bucket/o/")
        if not found:
            names = [one for one in self.files if one.startswith(request.query.get("prefix", ""))]
            return json_reply({"kind": "storage#objects", "items": list(map(self.about, names))})
        if name not in self.files:
            return Reply(404)
        if request.query.get("generation") not in (None, self.about(name)["generation"]):
            return Reply(404)
        return (
            self.contents(request, name) if "alt" in request.query else json_reply(self.about(name))
        )


class AzureServer(WebServer):
    root = "abfs://bucket@account.dfs.core.windows.net"

    def options(self, token=TOKEN):
        # With a connection string, the account's host is never used and no identity is looked for.
        signature = f"SharedAccessSignature=sv=2024-01-01&sig={token}"
        return {"connection_string": f"BlobEndpoint={self.endpoint}/account;{signature}"}

    def refusal(self):
        return Reply(403, headers={"x-ms-error-code": "AuthorizationFailure"})

    def answer(self, request):
        if request.query.get("comp") == "list":
            return self.listing(request.query.get("prefix", ""))
        reply = self.contents(request, request.route.removeprefix("/account/bucket/"))
        extra = {"x-ms-error-code": "BlobNotFound"} if reply.status == 404 else {}
        return reply._replace(headers=reply.headers | extra | {"x-ms-blob-type": "BlockBlob"})

    def listing(self, prefix):
        blobs = "".join(
            f"<Blob><Name>{name}</Name><Properties><Last-Modified>{DATE}</Last-Modified>"
            f"<Etag>{self.mark(name)}</Etag><Content-Length>{len(data)}</Content-Length>"
            "<BlobType>BlockBlob</BlobType></Properties></Blob>"
            for name, data in self.files.items()
            if name.startswith(prefix)
        )
        text = (
            f'<EnumerationResults ServiceEndpoint="{self.endpoint}" ContainerName="bucket">'
            f"<Blobs>{blobs}</Blobs><NextMarker/></EnumerationResults>"
        )
        return Reply(200, text.encode(), {"Content-Type": "application/xml"})


class HubServer(WebServer):
    """Has one data set, whose branch is at a new commit whenever `files` have changed."""

    root = "hf://datasets/someone/things"

    def __init__(self):
        super().__init__()
        self.commits = {}

    def options(self, token=TOKEN):
        return {"endpoint": self.endpoint, "token": token}

    def refusal(self):
        return Reply(401, headers={"X-Error-Code": "RepoNotFound"})

    def head(self):
        commit = hashlib.sha1("".join(map(self.mark, self.files)).encode()).hexdigest()
        self.commits[commit] = dict(self.files)
        return commit

    def answer(self, request):
        verb, revision, path = re.match(
            r".*?/someone/things/?(\w*)/?([^/]*)/?(.*)", request.route
        ).groups()
        commit = revision if revision in self.commits else self.head()
        if verb == "resolve":
            return self.contents(request, path, self.commits[commit])
        if verb != "tree":
            return json_reply({"id": "someone/things", "sha": commit})
        entries = {}
        for name, data in self.commits[commit].items():
            folder, oid = name.rpartition("/")[0], hashlib.sha1(data).hexdigest()
            if folder == path or (
                request.query.get("recursive", "").lower() == "true" and name.startswith(path)
            ):
                entries[name] = {"type": "file", "path": name, "size": len(data), "oid": oid}
            if not path:
                entries[folder] = {"type": "directory", "path": folder, "size": 0, "oid": "0"}
        missing = Reply(404, headers={"X-Error-Code": "EntryNotFound"})
        return json_reply(list(entries.values())) if entries else missing


SERVERS = {
    "http": (WebServer, "aiohttp"),
    "gcs": (GcsServer, "gcsfs"),
    "azure": (AzureServer, "adlfs"),
    "hub": (HubServer, "huggingface_hub"),
}
