"""Short names for long data. Saved states and the index cache depend on them."""


def hex_digest(data: bytes | memoryview, length: int) -> str:
    import hashlib  # which loads OpenSSL, and would delay the first batch

    return hashlib.sha256(data).hexdigest()[:length]
