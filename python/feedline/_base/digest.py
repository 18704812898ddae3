"""Short names for long data. Saved states and the index cache depend on them."""

import hashlib  # not on first use: a state may be saved in a signal handler, or at exit


def hex_digest(data: bytes | memoryview, length: int) -> str:
    return hashlib.sha256(data).hexdigest()[:length]
