import os
import random
import subprocess
from pathlib import Path

import pandas as pd
import pytest

COMMAND = os.environ["CDIB_COMMAND"]
SMALL = {
    "epochs": 2,
    "threads": 1,
    "width": 16,
    "feed_forward": 16,
    "denoiser_width": 16,
    "max_length": 10,
    "batch": 200,
}
TEXT_MODEL = Path(__file__).parents[1] / "fixtures" / "text-model"
START = 1_700_000_000


def command(*arguments):
    return subprocess.run([COMMAND, *map(str, arguments)], check=True, capture_output=True, text=True).stdout


def train(log, out, *more):
    command("train", log, "--out", out, *(f"--set={key}={value}" for key, value in SMALL.items()), *more)
    return out


@pytest.fixture(scope="session")
def shop():
    """Each user has an event a day, and mostly walks along the shelf."""
    draws = random.Random(1)
    rows = [
        (
            user,
            100 + (7 * user + day + (draws.random() < 0.2)) % 61,
            START + 86400 * day + user,
            draws.choice([1, 2, 3, -1]),
        )
        for day in range(14)
        for user in range(1, 81)
    ]
    return pd.DataFrame(rows, columns=["user", "item", "time", "quantity"])


@pytest.fixture(scope="session")
def shop_csv(shop, tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "shop.csv"
    shop.to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def model_file(shop_csv):
    return train(shop_csv, shop_csv.with_name("shop.safetensors"), "--split=none")


@pytest.fixture(scope="session")
def items():
    return pd.DataFrame({"sku": range(100, 161), "brand": [f"b{i % 4}" for i in range(61)], "stock": "yes"})
