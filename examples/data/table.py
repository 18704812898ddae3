"""A gzip table, as TFX writes them, with missing values and strings.

It writes a small one into the current folder first.
"""

import numpy as np

import feedline as fl

with fl.TFRecordWriter("trips.gz", "gzip") as writer:
    writer.write({"miles": 1.5, "tip": 2.0, "company": "Blue"})
    writer.write({"miles": 0.4, "company": "Star"})  # no key
    writer.write({"miles": 7.0, "tip": [], "company": "Blue"})  # no kind
    writer.write({"miles": 3.2, "tip": 1.0, "company": np.array([], object)})  # an empty list

COMPANIES = {b"Blue": 1, b"Star": 2}


def densify(batch: dict) -> dict:
    """Runs once for each batch. A column that is ever missing is a `Ragged` of 0 or 1 values."""
    companies = batch["company"].to_padded(b"", length=1)[:, 0]
    return {
        "miles": batch["miles"],
        "tip": batch["tip"].to_padded(np.nan, length=1)[:, 0],
        "company": np.array([COMPANIES.get(name, 0) for name in companies]),
    }


features = fl.infer_features("trips.gz")
for batch in fl.read_tfrecords("trips.gz").parse_example(features).batch(4).map(densify):
    print(f"tips {batch['tip'].tolist()}, companies {batch['company'].tolist()}")
