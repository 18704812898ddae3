"""Tar archives, member by member."""

import io
import tarfile

import numpy as np


def member(name, data=b"", dialect=tarfile.PAX_FORMAT, **fields):
    """A member's headers and padded data, without the end of the archive."""
    info = tarfile.TarInfo(name)
    info.size = len(data)
    for field, value in fields.items():
        setattr(info, field, value)
    return info.tobuf(dialect, "utf-8", "surrogateescape") + data + bytes(-len(data) % 512)


def archive(*members):
    return b"".join(members) + bytes(1024)


def sample(number, **options):
    """Two members, of 2,048 bytes together unless they have extended headers."""
    key = f"{number:03}"
    return member(f"{key}.jpg", b"image %d" % number, **options) + member(
        f"{key}.cls", b"%d" % number, **options
    )


def expected(number):
    return {"__key__": f"{number:03}", "jpg": b"image %d" % number, "cls": number}


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()
