"""Media files, each with its ending, as the records of each kind of store."""

import pytest
from support import write
from tars import archive, member


def write_tar(path, files, key="audio"):
    """The endings stand for the key."""
    members = [
        member(f"{number}.{field}", data)
        for number, (ending, file) in enumerate(files)
        for field, data in [(ending, file), ("txt", b"words")]
    ]
    path.write_bytes(archive(*members))
    return path


def write_examples(path, files, key="audio"):
    return write(path, [{key: file, "text": "words"} for _, file in files])


def write_parquet(path, files, key="audio"):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    rows = [{key: {"bytes": file, "path": f"a.{end}"}, "text": "words"} for end, file in files]
    pq.write_table(pa.Table.from_pylist(rows), path)
    return path


each_store = pytest.mark.parametrize("store", [write_tar, write_examples, write_parquet])
