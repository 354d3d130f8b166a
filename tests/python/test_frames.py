"""A frame gives what its CSV file gives, whatever its types."""

import datetime
import decimal
import json
import os
import subprocess
import sys
import uuid

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import cdib
from conftest import SMALL, command, train


def fingerprint(data, **options):
    return cdib.fit(data, model="popularity", trends=False, **options).info["fingerprint"]


@pytest.fixture(scope="module")
def expected(shop_csv):
    return json.loads(command("inspect", shop_csv, "--json"))["data"]["fingerprint"]


def dated(shop, zone="UTC"):
    return shop.assign(time=pd.to_datetime(shop.time, unit="s", utc=True).dt.tz_convert(zone))


def with_column(shop, name, column):
    table = pa.table(shop)
    return table.set_column(table.column_names.index(name), name, column)


FORMS = {
    "pandas": lambda shop: shop,
    "nullable": lambda shop: shop.convert_dtypes(),
    "floats": lambda shop: shop.astype(float),
    "narrow": lambda shop: shop.astype({"user": "int8", "item": "uint16", "time": "uint32"}),
    "categorical": lambda shop: shop.astype({"user": "category", "item": "category"}),
    "text": lambda shop: shop.astype(str),
    "mixed objects": lambda shop: shop.assign(
        item=[str(i) if i % 2 else i for i in shop.item], extra=[{"a": 1}] * len(shop)
    ),
    "zoned": lambda shop: dated(shop, "Asia/Tokyo"),
    "naive": lambda shop: shop.assign(time=pd.to_datetime(shop.time, unit="s").astype("datetime64[ns]")),
    "index": lambda shop: dated(shop).set_index(["user", "time"]),
    "polars": lambda shop: pl.from_pandas(dated(shop)),
    "polars views": lambda shop: pl.from_pandas(dated(shop)).cast(pl.String).lazy(),
    "polars categorical": lambda shop: pl.from_pandas(shop.astype(str)).cast({"item": pl.Categorical}),
    "sliced batches": lambda shop: pa.concat_tables(
        [pa.table(shop.astype(str))[a:b] for a, b in [(0, 7), (7, 7), (7, len(shop))]]
    ),
    "changing dictionaries": lambda shop: with_column(
        shop,
        "item",
        pa.chunked_array([pa.array(shop.item[a : a + 99]).dictionary_encode() for a in range(0, len(shop), 99)]),
    ),
    "decimals": lambda shop: with_column(shop, "item", pa.array(map(decimal.Decimal, shop.item), pa.decimal128(38))),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_the_same_log(form, shop, expected):
    assert fingerprint(FORMS[form](shop)) == expected


def test_the_model_file_is_the_commands(shop, shop_csv, tmp_path):
    train(shop_csv, tmp_path / "theirs", "--where=quantity>0", "--split=time", "--refit")
    cdib.fit(dated(shop), where="quantity>0", split="time", refit=True, **SMALL).save(tmp_path / "ours")
    assert (tmp_path / "ours").read_bytes() == (tmp_path / "theirs").read_bytes()


def test_days_and_clocks_large_ids_and_uuids(shop, tmp_path):
    times = dated(shop).time
    odd = pd.DataFrame(
        {
            "user": [uuid.UUID(int=u * 7**40) for u in shop.user],
            "item": shop.item * -(10**15),
            "date": times.dt.date,
            "time": times.dt.time,
        }
    )
    odd.to_csv(tmp_path / "odd.csv", index=False)
    assert fingerprint(odd) == fingerprint(tmp_path / "odd.csv")


def test_columns_that_are_named_by_numbers(shop, expected):
    assert fingerprint(shop.set_axis(range(4), axis=1), user=0, item=1, time=2) == expected


def test_a_missing_id_names_its_row(shop):
    gappy = shop.convert_dtypes()
    gappy.loc[4, "item"] = pd.NA
    with pytest.raises(cdib.InputError, match="the frame, row 5: the item id is empty"):
        fingerprint(gappy)
    with pytest.warns(cdib.CdibWarning, match="bad rows skipped: 1"):
        assert fingerprint(gappy, skip_bad_rows=True) == fingerprint(shop.drop(index=4))


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ([1, 2], "not a list"),
        (pd.DataFrame(), "has no columns"),
        (pa.table({"user": pa.array([], pa.int8()), "item": pa.array([], pa.int8())}), "holds no events"),
        (pa.table({"user": [1], "item": [{"a": 1}]}), "the column 'item' has the Arrow format"),
        (pa.table({"a": [1], "b": [2]}), "can't tell which column is the user"),
        (pa.table({"user": [1], "item": [2], "time": pa.array([None], pa.timestamp("s"))}), "the time is missing"),
    ],
)
def test_what_is_no_log_is_refused(data, words):
    with pytest.raises(cdib.InputError, match=words):
        fingerprint(data)


@pytest.mark.parametrize(
    "form", ["pandas", "nullable", "narrow", "categorical", "text", "polars", "polars categorical", "decimals"]
)
def test_ids_come_back_in_their_own_types(form, shop, shop_csv, model_file):
    frame = FORMS[form](shop)
    found = cdib.load(model_file).recommend_for(frame, k=3)
    assert type(found) is type(frame)
    for name in ("user", "item"):
        kinds = [str(one[name].type if isinstance(one, pa.Table) else one[name].dtype) for one in (found, frame)]
        assert kinds[0] == kinds[1]
    rows = [line.split(",") for line in command("recommend", model_file, "--histories", shop_csv, "-k", 3).split()[1:]]
    ours = pa.table(found).to_pylist()
    assert [[str(row[name]) for name in ("user", "rank", "item")] for row in ours] == [row[:3] for row in rows]
    assert [row["score"] for row in ours] == pytest.approx([float(row[3]) for row in rows])


def test_the_packages_command_reads_parquet(shop, expected, tmp_path):
    def inspect(path):
        return subprocess.run([sys.executable, "-m", "cdib", "inspect", path, "--json"], capture_output=True, text=True)

    days = dated(shop).assign(day=lambda frame: frame.time.dt.date)
    pq.write_to_dataset(pa.table(days), tmp_path / "parts", partition_cols=["day"])
    (tmp_path / "parts" / "_SUCCESS").touch()
    shop.to_parquet(tmp_path / "shop.parquet")
    for name in ("parts", "shop.parquet"):
        assert json.loads(inspect(tmp_path / name).stdout)["data"]["fingerprint"] == expected
    assert (
        fingerprint(tmp_path / "parts", where={"day": [datetime.date(2023, 11, d) for d in range(14, 29)]}) == expected
    )

    os.truncate(tmp_path / "shop.parquet", 1000)
    cut = inspect(tmp_path / "shop.parquet")
    assert (cut.returncode, cut.stderr.count("\n")) == (2, 1)
    assert "as Parquet" in cut.stderr
