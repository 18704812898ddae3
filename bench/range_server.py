"""Serves a folder's files in ranges on loopback, each answer after a delay.

    python range_server.py FOLDER SECONDS

It prints its port. It shares the machine with what is measured, so it does as little as it can.
s3fs takes it for a store whose buckets are the subfolders.
"""

import asyncio
import functools
import mmap
import re
import sys
from pathlib import Path

REQUEST = re.compile(rb"(\w+) /(\S+)(?:.*?\r\nrange: bytes=(\d+)-(\d+))?", re.DOTALL | re.I)


@functools.cache
def contents(path):
    with open(path, "rb") as file:
        return memoryview(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ))


class Connection(asyncio.Protocol):
    def __init__(self, folder, delay):
        self.folder, self.delay, self.received = folder, delay, b""

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.received += data
        if self.received.endswith(b"\r\n\r\n"):
            request, self.received = REQUEST.match(self.received), b""
            asyncio.get_running_loop().call_later(self.delay, self.answer, *request.groups())

    def answer(self, method, name, first, last):
        if self.transport.is_closing():
            return
        whole = contents(f"{self.folder}/{name.decode()}")
        part = whole[int(first) : int(last) + 1] if first else whole
        status = b"206 Partial Content" if first else b"200 OK"
        self.transport.write(
            b'HTTP/1.1 %s\r\nContent-Length: %d\r\nETag: "1"\r\n\r\n' % (status, len(part))
        )
        if method == b"GET" and not self.transport.is_closing():
            self.transport.write(part)


async def main(folder, delay):
    loop = asyncio.get_running_loop()
    server = await loop.create_server(lambda: Connection(folder, delay), "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), float(sys.argv[2])))
