"""Times the Python package: frames.py load, or frames.py rectools ml-100k/u.data. It prints seconds, and ratios.

load       ten million rows in random order, from frames and from their CSV file
rectools   from a frame to ten items for every user, at the same sizes and epochs. RecTools learns only each user's
           last 50 targets, so cdib is timed on those too
"""

import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

import cdib

EPOCHS, THREADS = 10, 2


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def read(data: Any) -> None:
    """Stops at the first check after reading."""
    try:
        cdib.fit(data, split="given")
    except cdib.InputError as error:
        if "a given split" not in str(error):
            raise


def time_loading() -> None:
    rows, draws = 10_000_000, np.random.default_rng(1)
    bounds = {"user": (0, rows // 10), "item": (0, rows // 100), "time": (1_700_000_000, 1_731_536_000)}
    numbers = pd.DataFrame({name: draws.integers(low, high, rows) for name, (low, high) in bounds.items()})
    text = numbers.assign(user="user-" + numbers.user.astype(str), item="item-" + numbers.item.astype(str))
    frames = {
        "integer ids": numbers,
        "integer ids and timestamps": numbers.assign(time=pd.to_datetime(numbers.time, unit="s")),
        "categorical ids": text.astype({"user": "category", "item": "category"}),
        "text ids": text,
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, frame in frames.items():
            csv.write_csv(pa.table(frame), path := Path(folder, "log.csv"), csv.WriteOptions(quoting_style="none"))
            from_file, from_frame = (seconds_of(partial(read, data)) for data in (path, frame))
            print(f"| {name} | {from_frame:.2f} | {from_file:.2f} | {from_file / from_frame:.1f} |", flush=True)


def with_cdib(frame: pd.DataFrame) -> Any:
    model = cdib.fit(frame, model="sasrec", preset="fast", split="none", epochs=EPOCHS, threads=THREADS)
    return model.recommend_for(frame, k=10, threads=THREADS)


def time_beside_rectools(path: str) -> None:
    import torch
    from rectools import Columns
    from rectools.dataset import Dataset

    from rectools_sasrec import sasrec_of_our_size

    def with_rectools(frame: pd.DataFrame) -> Any:
        names = {"user": Columns.User, "item": Columns.Item, "time": Columns.Datetime, "rating": Columns.Weight}
        dataset = Dataset.construct(frame.assign(rating=1.0).rename(columns=names))
        model = sasrec_of_our_size(max_epochs=EPOCHS).fit(dataset)
        return model.recommend(frame.user.unique(), dataset, k=10, filter_viewed=True)

    warnings.simplefilter("ignore")
    torch.set_flush_denormal(True)
    torch.set_num_threads(THREADS)
    frame = pd.read_csv(path, sep="\t", names=["user", "item", "rating", "time"]).sort_values("time", kind="stable")
    theirs = seconds_of(partial(with_rectools, frame))
    for name, events in {"the same targets": frame.groupby("user").tail(51), "all events": frame}.items():
        ours = seconds_of(partial(with_cdib, events))
        print(f"| {name} | {ours:.1f} | {theirs:.1f} | {theirs / ours:.1f} |")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["load"]:
            time_loading()
        case ["rectools", data]:
            time_beside_rectools(data)
        case _:
            sys.exit(__doc__)
