"""Ray on loopback, with nothing that reaches beyond this machine. Import it ahead of Ray."""

import contextlib
import os
from unittest import mock

os.environ.update(
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # On any system, this keeps Ray on loopback.
    RAY_USAGE_STATS_ENABLED="0",
)

import ray
import ray.cluster_utils

# Even with usage reports off, Ray's API server asks cloud metadata services where it runs.
mock.patch("ray._private.node.Node.start_api_server").start()

NODE = {"num_cpus": 2, "object_store_memory": 10**8, "include_dashboard": False}


@contextlib.contextmanager
def cluster(**node):
    """Of one node, to which this process is connected."""
    started = ray.cluster_utils.Cluster()
    try:
        started.add_node(**NODE | node)
        ray.init(address=started.address, log_to_driver=False)
        yield started
    finally:
        ray.shutdown()
        started.shutdown()
