"""The recipe `criteo` from Parquet, against the same table from CSV.

python bench/criteo_parquet.py DATA
"""

import functools
import sys
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet
from timing import medians

import feedline as fl

sys.path.insert(0, str(Path(__file__).parent / "yardstick"))
import harness
import tabular


def write_parquet(data: Path, folder: Path) -> None:
    """With pyarrow's defaults: Snappy, and dictionaries."""
    folder.mkdir(exist_ok=True)
    types = {**dict.fromkeys(tabular.DENSE, "float32"), **dict.fromkeys(tabular.SPARSE, "string")}
    for file in (data / "criteo").iterdir():
        table = pyarrow.csv.read_csv(
            file,
            pyarrow.csv.ReadOptions(column_names=["label", *types]),
            pyarrow.csv.ParseOptions(delimiter="\t"),
            pyarrow.csv.ConvertOptions(column_types=types),
        )
        pyarrow.parquet.write_table(table, folder / f"{file.stem}.parquet")


def rate(batches: fl.Stream) -> float:
    with batches.start() as feed:
        harness.rates(feed, "label", 1)
        return harness.rates(feed, "label", 4)[0]


def main(data: Path) -> None:
    write_parquet(data, folder := data / "criteo_parquet")
    defaults = dict.fromkeys(tabular.DENSE, 0)
    rows = fl.read_parquet(folder, defaults=defaults, shuffle=True, seed=0, num_epochs=None)
    streams = tabular.click_features(rows), tabular.feedline("criteo", data)
    parquet, csv = medians(*(functools.partial(rate, stream) for stream in streams))
    print(f"{parquet / csv:.2f}: {parquet:,.0f} rows a second from Parquet, {csv:,.0f} from CSV")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
