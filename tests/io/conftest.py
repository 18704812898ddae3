import random

import pytest
import store_servers

import feedline as fl
from feedline._io.remote import location


@pytest.fixture(autouse=True)
def _fresh_traffic():
    """Tests share the names of buckets, and one test's warning would silence the next one's."""
    location._traffic.clear()


@pytest.fixture(scope="session")
def shards(tmp_path_factory):
    """A folder of three files with 300 records. The first takes three ranges in sequence."""
    folder, rng = tmp_path_factory.mktemp("shards"), random.Random(0)
    for number, size in enumerate([100_000, 1000, 1000]):
        with fl.TFRecordWriter(folder / f"train-{number}") as writer:
            for _ in range(100):
                writer.write(rng.randbytes(size))
    return folder


@pytest.fixture(params=store_servers.SERVERS)
def store(request, shards):
    """Each kind of server in turn, with the shards under "data/". It asks for a token."""
    server_class, driver = store_servers.SERVERS[request.param]
    pytest.importorskip(driver)
    with server_class() as server:
        server.kind, server.token = request.param, store_servers.TOKEN
        server.upload(shards)
        yield server


@pytest.fixture
def web(shards):
    """A plain HTTP server with the shards under "data/"."""
    pytest.importorskip("aiohttp")
    with store_servers.WebServer() as server:
        server.upload(shards)
        yield server
