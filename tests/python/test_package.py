import json
import math
import multiprocessing
import os
import pickle
import re
import runpy
import signal
import threading
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

import cdib
from conftest import SMALL, START, TEXT_MODEL, command

ROOT = Path(__file__).parents[2]
LATER = START + 86400 * 14


@pytest.fixture
def model(model_file):
    return cdib.load(model_file)


def test_requests_match_the_command(model, model_file):
    theirs = json.loads(command("recommend", model_file, "--history", 101, 102, "--json"))["items"]
    assert model.recommend([101, 102]) == [(int(hit["id"]), hit["score"]) for hit in theirs]
    assert model.recommend(pd.Series(["101", "102"]), k=1) == [(theirs[0]["id"], theirs[0]["score"])]
    known, unknown = model.score([101, 102], [theirs[3]["id"], "nothing"])
    assert (known, math.isnan(unknown)) == (theirs[3]["score"], True)
    assert [item for item, _ in model.similar(101, k=4)] == [
        int(line.split()[0]) for line in command("recommend", model_file, "--similar-to", 101, "-k", 4).splitlines()
    ]


@pytest.mark.filterwarnings("ignore::cdib.CdibWarning")
def test_every_variant_trains_and_loads(shop, tmp_path):
    for variant in json.loads(command("models", "--json"))["models"]:
        model = cdib.fit(shop[shop.user < 20], model=variant["name"], trends=False, **SMALL | {"epochs": 1})
        model.save(tmp_path / "model")
        assert cdib.load(tmp_path / "model").recommend([101, 102]) == model.recommend([101, 102]), variant


def test_errors_have_the_commands_words(shop, model):
    with pytest.raises(ValueError, match="dropout is 7"):
        cdib.fit(shop, dropout=7)
    with pytest.raises(cdib.InputError, match="dorpout"):
        cdib.fit(shop, dorpout=0.1)
    with pytest.raises(cdib.InputError, match="the frame has no column 'sku'"):
        cdib.fit(shop, item="sku")
    with pytest.raises(cdib.InputError, match="doesn't know the item '7'"):
        model.recommend([7], unknown="fail")
    with pytest.raises(cdib.InputError, match="doesn't know the item '7'"), pytest.warns(match="1 of the 1 items"):
        model.recommend_for(shop.assign(item=7), unknown="fail")
    with pytest.raises(cdib.InputError, match="a history is a list"):
        model.recommend("101")
    with pytest.raises(cdib.InputError, match="nowhere"):
        cdib.load("nowhere")


def test_updates_remember_the_columns_and_meet_the_gate(shop):
    frame = shop.rename(columns={"user": "who", "item": "what", "time": "when"})
    old = cdib.fit(frame[frame.when < START + 86400 * 10], user="who", item="what", time="when", split="none", **SMALL)
    new = old.update(frame[frame.when < START + 86400 * 12], threads=1)
    assert new.info["updated_after"] == old.info["last_time"] < new.info["last_time"]
    result = cdib.evaluate(new, frame, since=START + 86400 * 12, against=old)
    assert result["test"]["all"]["cases"] == 160
    assert 0 <= result["against"]["p"] <= 1
    assert len(new.recommend_for(frame, k=2)) == 160


def test_later_frames_are_filtered_as_trainings_was(shop):
    frame = shop.assign(kept=shop.quantity > 0)
    model = cdib.fit(frame, where="kept!=False", model="sasrec", **{key: SMALL[key] for key in ("epochs", "width")})
    assert model.recommend_for(frame).equals(model.recommend_for(shop, where="quantity>0"))
    assert not model.recommend_for(frame).equals(model.recommend_for(shop))


def test_an_item_frame_gives_attributes_and_rules(shop, items):
    table = pd.concat([items, pd.DataFrame({"sku": [999], "brand": ["b1"], "stock": ["no"]})])
    model = cdib.fit(shop, items=table.assign(tags=[["a", "b"]] * 62), attributes=["brand", "tags"], **SMALL)
    model = pickle.loads(pickle.dumps(model))
    assert [item for item, _ in model.recommend([101], only={"stock": "no", "tags": "b"})] == [999]
    assert Counter(item % 4 for item, _ in model.recommend([101], at_most={"brand": 2}, deny=[999])) == dict.fromkeys(
        range(4), 2
    )


def test_a_text_model_brings_new_items_that_survive_pickling(shop, items):
    table = pd.concat([items, pd.DataFrame({"sku": [999], "brand": ["green tea"], "stock": ["no"]})])
    model = cdib.fit(shop, model="sasrec", items=table, text="brand", text_model=TEXT_MODEL, **SMALL)
    assert model.recommend([101], only={"stock": "no"}) == []
    model.use_items(table, text_model=TEXT_MODEL)
    for one in (model, pickle.loads(pickle.dumps(model))):
        assert [item for item, _ in one.recommend([101], only={"stock": "no"})] == [999]


def test_live_events_bring_new_items_and_survive_pickling(model, model_file, shop, tmp_path):
    later = pd.DataFrame(
        [(user, item, LATER + 2 * user + (item == 777)) for user in range(200, 220) for item in (101, 777)],
        columns=["user", "item", "time"],
    )
    later.to_csv(tmp_path / "later.csv", index=False)
    theirs = json.loads(
        command("recommend", model_file, "--history", 101, "-k", 99, "--recent", tmp_path / "later.csv", "--json")
    )
    fed = cdib.load(model_file)
    fed.catch_up(later)
    for _, item, time in later.itertuples(index=False):
        model.add_event(item, time, *[[101]] * (item == 777), times=[time - 1] * (item == 777))
    assert "777" in [hit["id"] for hit in theirs["items"]]
    for one in (fed, model, pickle.loads(pickle.dumps(model))):
        assert one.recommend([101], k=99) == [(int(hit["id"]), hit["score"]) for hit in theirs["items"]]


def test_a_forked_child_trains_and_recommends(shop):
    def work():
        return cdib.fit(shop, **SMALL | {"threads": 2}).recommend_for(shop, threads=2)

    expected = work()
    child = multiprocessing.get_context("fork").Process(target=lambda: os._exit(0 if work().equals(expected) else 1))
    child.start()
    child.join(300)
    assert child.exitcode == 0


def test_ctrl_c_leaves_a_checkpoint(shop, capsys):
    """The signal comes from another Python thread, which runs only if training has released the GIL."""
    is_training = threading.Event()

    class Log:
        def write(self, text):
            if "epoch" in text:
                is_training.set()

        def flush(self): ...
        def isatty(self):
            return False

    threading.Thread(target=lambda: is_training.wait() and os.kill(os.getpid(), signal.SIGINT), daemon=True).start()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt) as stop:
        patch.setattr("sys.stderr", Log())
        cdib.fit(shop, progress=True, **SMALL | {"epochs": 100_000, "patience": 100_000})
    checkpoint = Path(re.search("checkpoint='(.+)'", str(stop.value))[1])
    cdib.fit(
        shop,
        progress=True,
        checkpoint=checkpoint,
        resume=True,
        time_limit=0.01,
        **SMALL | {"epochs": 100_000, "patience": 100_000},
    )
    checkpoint.unlink()
    assert f"Resuming from {checkpoint}" in capsys.readouterr().err


class NextOnShelf:
    name = "<b>mine"

    def fit(self, frame):
        self.frame = frame

    def recommend(self, history, k):
        return [(100 + (history[-1] - 100 + step) % 61, -step) for step in range(1, k + 1)]


def test_an_own_model_gets_the_same_cases_and_no_test_events(shop, tmp_path):
    mine = NextOnShelf()
    options = {"split": "leave-one-out", "seen": "keep", "seeds": 1, "out": tmp_path}
    report = cdib.compare(shop, ["popularity", mine], **options)
    figures = {one["model"]: one["test"]["ndcg@10"]["mean"] for one in report["data"][0]["models"]}

    steps = [(last - before) % 61 for before, last in (items.tolist()[-2:] for _, items in shop.groupby("user").item)]
    assert figures[mine.name] == pytest.approx(sum(1 / math.log2(step + 1) for step in steps if step > 0) / len(steps))
    expected = shop.groupby("user").head(12).sort_values("user", kind="stable").reset_index(drop=True)
    pd.testing.assert_frame_equal(mine.frame, expected[["user", "item", "time"]])
    assert report["data"][0]["tests"]
    assert "<b>mine" not in report.page
    assert mine.name in repr(report)
    assert report._repr_html_().startswith("<iframe")

    for recommend, error in [
        (lambda history, k: 1 / 0, ZeroDivisionError),
        (lambda history, k: ["101.0"], cdib.InputError),
        (lambda history, k: pd.Series({101: 0.5}), cdib.InputError),
    ]:
        mine.recommend = recommend
        with pytest.raises(error):
            cdib.compare(shop, ["popularity", mine], **options)


def test_a_backtest_has_the_four_policies(shop):
    report = cdib.backtest(
        shop, "2d", periods=2, model="sasrec", **{key: SMALL[key] for key in ("epochs", "threads", "width")}
    )
    assert [policy["name"] for policy in report["policies"]] == ["frozen", "live", "update", "retrain"]


def test_the_example_runs(shop, tmp_path, monkeypatch, capsys):
    shop.to_parquet(tmp_path / "events.parquet")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["quick_start.py", "events.parquet"])
    runpy.run_path(str(ROOT / "examples/quick_start.py"), run_name="__main__")
    assert "NDCG@10" in capsys.readouterr().out
    assert len(pd.read_parquet("recommendations.parquet")) == 800
