"""A real S3 server on loopback, and a proxy that makes the way to it slow or unreliable."""

import contextlib
import json
import os
import re
import socket
import socketserver
import subprocess
import threading
import time
from unittest import mock

import fsspec.config
import s3fs
from programs import free_port

KEY, SECRET = "made-up-key", "made-up-secret"
BUCKET = "bucket"


@contextlib.contextmanager
def seaweedfs(folder):
    """Starts `weed` with its data in `folder`, and gives the port at which `BUCKET` answers."""
    user = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}]}
    (folder / "s3.json").write_text(json.dumps({"identities": [{**user, "actions": ["Admin"]}]}))
    ports = {
        f"{service}.port{kind}": free_port()
        for service in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    options = ports | {
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "dir": folder,
        "master.peers": "none",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 256,
        "volume.max": 32,
        "filer.localSocket": folder / "filer.sock",
        "s3.localSocket": folder / "s3.sock",
        "s3.config": folder / "s3.json",
        "s3.port.iceberg": 0,
    }
    command = ["weed", "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
    with (
        open(folder / "weed.log", "w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server,
    ):
        try:
            _wait_until_listening(ports["s3.port"], server)
            with s3_urls_lead_to(ports["s3.port"]) as fs:
                fs.mkdir(BUCKET)
                _wait_until_writable(fs)
            yield ports["s3.port"]
        finally:
            server.kill()


def _wait_until_listening(port, server):
    while server.poll() is None:
        with contextlib.suppress(ConnectionRefusedError):
            return socket.create_connection(("127.0.0.1", port)).close()
        time.sleep(0.1)
    raise RuntimeError("weed ended at once; see weed.log")


def _wait_until_writable(fs):
    """A new server may take one write at once, and then stall or fail for about 15 s."""
    deadline, written = time.monotonic() + 120, 0
    while written < 2:
        assert time.monotonic() < deadline, "weed takes no writes; see weed.log"
        time.sleep(0.2)
        with contextlib.suppress(OSError):
            fs.pipe(f"{BUCKET}/ready", bytes(1 << 20))
            written += 1


@contextlib.contextmanager
def s3_urls_lead_to(port, secret=SECRET):
    """Points `s3://` at loopback, through fsspec's configuration."""
    with (
        mock.patch.dict(fsspec.config.conf, s3=s3_options(port, secret)),
        mock.patch.dict(os.environ, AWS_EC2_METADATA_DISABLED="true"),
        mock.patch.object(s3fs.S3FileSystem, "retries", 1),  # Leaves all retrying to feedline.
    ):
        yield s3fs.S3FileSystem()


def s3_options(port, secret=SECRET):
    """With keys and a region given, the client looks nothing up."""
    return {
        "key": KEY,
        "secret": secret,
        "endpoint_url": f"http://127.0.0.1:{port}",
        "client_kwargs": {"region_name": "us-east-1"},
        "config_kwargs": {"retries": {"total_max_attempts": 1}, "proxies": {}},
    }


class Proxy(socketserver.ThreadingTCPServer):
    """Passes bytes on to a port of this machine.

    Attributes:
        delay: Seconds that each request is held back.
        cuts_left: How many more responses to cut off after `cut_after` bytes.
        requests: The method of each that has passed.
    """

    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, target_port):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.target_port, self.port = target_port, self.server_address[1]
        self.delay, self.cuts_left, self.cut_after = 0.0, 0, 100_000
        self.requests = []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def server_close(self):
        self.shutdown()
        super().server_close()


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        self.answered = 0
        with socket.create_connection(("127.0.0.1", self.server.target_port)) as upstream:
            for end in upstream, self.request:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self.pass_requests, args=(upstream,), daemon=True).start()
            with contextlib.suppress(OSError):
                self.pass_responses(upstream)

    def pass_requests(self, upstream):
        with contextlib.suppress(OSError):
            while data := self.request.recv(1 << 20):
                self.answered = 0
                self.server.requests += re.findall(rb"^(GET|HEAD) /", data)
                time.sleep(self.server.delay)
                upstream.sendall(data)
            upstream.shutdown(socket.SHUT_RDWR)

    def pass_responses(self, upstream):
        while data := upstream.recv(1 << 20):
            self.answered += len(data)
            if self.answered > self.server.cut_after and self.server.cuts_left > 0:
                self.server.cuts_left -= 1
                return
            self.request.sendall(data)
