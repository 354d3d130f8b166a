import http.client
import itertools
import json
import os
import shutil
import sqlite3
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pandas as pd
import pytest

from conftest import COMMAND, START, TEXT_MODEL, command, train
from server import Server, answer_on, eventually

LATER = START + 86400 * 14
ROUNDS = int(os.environ.get("CDIB_ROUNDS", "4"))
NEW = [
    {"user": user, "item": item, "time": LATER + 2 * user + (item == "new")}
    for user in range(20)
    for item in (101, "new")
]


@pytest.fixture(scope="module")
def server(model_file, shop_csv):
    with Server(model_file, "--histories", shop_csv) as running:
        yield running


def stored(path, column):
    with closing(sqlite3.connect(path)) as store:
        return [row[0] for row in store.execute(f"SELECT {column} FROM events ORDER BY number")]


def replace(path, data):
    path.with_suffix(".next").write_bytes(data)
    path.with_suffix(".next").replace(path)


def test_it_answers_as_the_command_does(server, model_file, shop_csv):
    def theirs(*more):
        return [json.loads(line) for line in command("recommend", model_file, "--json", "-k", 5, *more).splitlines()]

    assert [server.post("/recommend", history=[101, "102", "?"], k=5)] == theirs("--history", 101, 102, "?")
    assert [server.post("/similar", item=101, k=5)] == theirs("--similar-to", 101)
    for line in theirs("--histories", shop_csv)[:10]:
        assert server.post("/recommend", user=line.pop("user"), k=5) == line
    best = server.post("/recommend", user=3)["items"][0]
    assert server.post("/score", user=3, candidates=[best["id"], "?"])["items"] == [best, {"id": "?", "score": None}]
    assert server.post("/recommend", user="stranger")["fell_back"]


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("/recommend", "{", 400, "not JSON"),
        ("/recommend", b'{"user": "\xff"}', 400, "not JSON"),
        ("/recommend", "[" * 400_000 + "]" * 400_000, 400, "must be an object"),
        ("/recommend", {}, 400, "needs a"),
        ("/recommend", {"history": [1, []]}, 400, "history[1] must be"),
        ("/recommend", {"history": [1] * 1001}, 400, "the limit is 1000"),
        ("/recommend", {"history": [1], "k": 10**9}, 400, "from 1 to 1000"),
        ("/recommend", {"history": [1], "times": [1, 2]}, 400, "has 2 times"),
        ("/recommend", {"history": [1], "top": 3}, 400, "unknown key 'top'"),
        ("/recommend", {"history": [1], "only": {"brand": "b1"}}, 400, "needs an item table"),
        ("/recommend", " " * 3_000_000, 413, "1048576 bytes"),
        ("/similar", {"item": "?"}, 400, "doesn't know"),
        ("/events", {"events": [{"user": 1, "item": 2}, {"user": 1}]}, 400, 'events[1] lacks "item"'),
        ("/events", {"events": [{"user": "undefined", "item": 2}]}, 400, "marks a missing value"),
        ("/events", {"events": [{"user": 1, "item": 2, "time": LATER * 1000}]}, 400, "counts seconds"),
        ("/events", {"events": [{"user": 1, "item": 2, "time": LATER // 1000}]}, 400, "before 1973"),
        ("/events", {"events": [{"user": 1, "item": 2, "time": "soon"}]}, 400, "events[0].time"),
        ("/health", {}, 405, "takes GET"),
        ("/nothing", {}, 404, "no route"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_wrong_request_gets_its_cause(server, path, body, status, words):
    code, answer = server.ask("POST", path, body)
    assert (code, words in answer["error"]) == (status, True), answer
    assert server.metric("events_total") == 0


def test_the_description_has_every_route(server):
    paths = server.ask("GET", "/openapi.json")[1]["paths"]
    assert len(paths) == 8
    for path, methods in paths.items():
        for method in methods:
            assert server.ask(method.upper(), path, "{}")[0] in (200, 400)


def test_events_count_at_once_and_once_and_after_a_kill(model_file, shop, shop_csv, tmp_path):
    arguments = (model_file, "--store", tmp_path / "events.db", "--histories", shop_csv)
    events = [event | {"id": f"e{number}"} for number, event in enumerate(NEW)]
    pd.concat([shop, pd.DataFrame(NEW)]).to_csv(tmp_path / "all.csv", index=False)
    theirs = json.loads(
        command("recommend", model_file, "--history", 101, "-k", 99, "--recent", tmp_path / "all.csv", "--json")
    )
    with Server(*arguments) as first:
        assert first.post("/events", events=events[:9]) == {"accepted": 9, "duplicates": 0}
        assert first.post("/events", events=events) == {"accepted": 31, "duplicates": 9}
        assert first.post("/recommend", history=[101], k=99) == theirs
        assert "new" in [hit["id"] for hit in theirs["items"]]
        assert (first.metric("untrained_event_ratio"), first.metric("live_cases_total")) == (pytest.approx(0.5), 40)
        assert 0 < first.metric("live_hit_rate") < 1
        assert first.metric("model_age_seconds") == pytest.approx(time.time() - shop.time.max(), abs=3600)
        before = first.post("/recommend", user=5)
        first.kill()
    with Server(*arguments) as second:
        assert second.post("/recommend", user=5) == before
        assert second.post("/events", events=events)["accepted"] == 0
        logs = [json.loads(command("inspect", tmp_path / name, "--json"))["data"] for name in ("events.db", "all.csv")]
        assert logs[0] == logs[1]
        command("train", tmp_path / "events.db", "--from", model_file, "--out", tmp_path / "updated")


def test_a_store_of_the_first_format_opens(model_file, tmp_path):
    store = shutil.copy(Path(__file__).parents[1] / "fixtures/store-v1.sqlite", tmp_path)
    with Server(model_file, "--store", store) as server:
        assert server.post("/events", events=[{"user": "ann", "item": 101, "id": "first"}])["duplicates"] == 1
        assert server.post("/recommend", user="ann") == server.post("/recommend", history=[101, 102])


def test_a_deleted_user_stays_deleted_and_old_events_expire(model_file, shop, shop_csv, tmp_path):
    store = tmp_path / "events.db"
    with Server(model_file, "--store", store, "--histories", shop_csv) as server:
        server.post("/events", events=[{"user": user, "item": 101} for user in ("a/b é", "stays")])
        assert server.ask("DELETE", "/users/a%2Fb%20%C3%A9") == (200, {"deleted": 1})
        assert server.ask("DELETE", "/users/7") == (200, {"deleted": 14})
        eventually(lambda: not any("a/b é".encode() in file.read_bytes() for file in tmp_path.iterdir()))
        server.post("/events", events=[{"user": "bot", "item": "spam"}])
        assert server.post("/score", history=[], candidates=["spam"])["items"][0]["score"] is not None
        server.ask("DELETE", "/users/bot")
        eventually(lambda: server.post("/score", history=[], candidates=["spam"])["items"][0]["score"] is None)
    with Server(model_file, "--store", store, "--histories", shop_csv) as server:
        assert server.post("/recommend", user=7)["fell_back"]
    assert len(stored(store, "user")) == len(shop) - 13
    with Server(model_file, "--store", store, "--keep=1d") as server:
        server.post("/events", events=NEW)
        eventually(lambda: stored(store, "user") == ["stays"])


def test_seeds_keep_baskets_types_and_what_was_filtered_out(shop, tmp_path):
    orders = shop.assign(
        time=START + (shop.time - START) // 200_000 * 200_000, kind=["view", "buy"][::-1] * (len(shop) // 2)
    )
    orders.to_csv(log := tmp_path / "orders.csv", index=False)
    reading = ["--type=kind", "--where=quantity>0", "--basket=time"]
    model = train(log, tmp_path / "model", "--split=none", "--seen=exclude", *reading)
    with Server(model, "--histories", log, "--store", tmp_path / "events.db", *reading) as server:
        for line in map(json.loads, command("recommend", model, "--histories", log, "--json", *reading).splitlines()):
            assert server.post("/recommend", user=line.pop("user")) == line
        server.post("/events", events=[{"user": user, "item": item} for item in (101, 102) for user in (1, 2)])
    command("train", tmp_path / "events.db", "--from", model)


def test_a_replaced_item_table_changes_the_stock(model_file, items, tmp_path):
    table = tmp_path / "items.csv"
    items.to_csv(table, index=False)
    with Server(model_file, "--items", table) as server:

        def brands(**rules):
            hits = server.post("/recommend", history=[101], show=["brand"], only={"stock": "yes"}, **rules)["items"]
            return Counter(hit["show"]["brand"] for hit in hits)

        assert brands(at_most={"brand": 2}) == {f"b{i}": 2 for i in range(4)}
        replace(
            table, items.assign(stock=["yes" if brand == "b1" else "no" for brand in items.brand]).to_csv().encode()
        )
        eventually(lambda: brands() == {"b1": 10})
        assert brands(allow=[104, 105, 109], deny=[109]) == {"b1": 1}
        replace(table, b"sku,brand\n1,a\n1,b\n")
        eventually(lambda: server.metric("failed_reloads_total") == 1)
        assert brands() == {"b1": 10}


def test_a_text_model_places_the_items_of_a_replaced_table(shop_csv, items, tmp_path):
    table = tmp_path / "items.csv"
    items.to_csv(table, index=False)
    reading = ["--items", table, "--text-model", TEXT_MODEL]
    model = train(shop_csv, tmp_path / "model", "--model=sasrec", "--text=brand", *reading)
    replace(table, table.read_bytes() + b"900,green tea,yes\n")
    with Server(model, *reading) as server:

        def scores():
            hits = server.post("/score", history=[101], candidates=[900, 901, 902])["items"]
            return [hit["score"] for hit in hits]

        first, *unknown = scores()
        assert first is not None and unknown == [None, None]
        replace(table, table.read_bytes() + b"901,teapot,yes\n902,green tea,yes\n")
        eventually(lambda: None not in scores())
        assert scores()[0] == scores()[2] == first != scores()[1]


def test_swaps_fail_no_request_and_kills_lose_no_event(model_file, shop_csv, tmp_path):
    models = [train(shop_csv, tmp_path / "other", "--model=gru4rec", "--seed=2").read_bytes(), model_file.read_bytes()]
    live = shutil.copy(model_file, tmp_path / "live")
    numbers, acknowledged = itertools.count(), []

    def load(server, is_killed):
        while True:
            number = next(numbers)
            try:
                server.post("/recommend", user=number % 500)
                server.post("/events", events=[{"user": number % 500, "item": 100 + number % 70, "id": number}])
            except (OSError, http.client.HTTPException):
                assert is_killed
                return
            acknowledged.append(str(number))

    for turn in range(ROUNDS):
        # A swap replays the store while the clients fill it, so with a single store each round would take longer.
        is_killed, store = [], tmp_path / f"events-{turn // 4}.db"
        with ThreadPoolExecutor() as pool, Server(live, "--store", store) as server:
            clients = [pool.submit(load, server, is_killed) for _ in range(3)]
            replace(live, models[0][:-9])
            eventually(lambda: server.metric("failed_reloads_total") == 1)
            replace(live, models[turn % 2])
            eventually(lambda: server.ask("GET", "/health")[1]["model"] == ["gru4rec", "cdib"][turn % 2])  # noqa: B023
            is_killed.append(True)
            server.kill()
        for client in clients:
            client.result()
    assert acknowledged
    assert set(acknowledged) <= {number for store in tmp_path.glob("*.db") for number in stored(store, "id")}


def test_a_swap_gives_the_state_of_a_restart(model_file, shop_csv, tmp_path):
    live, store = train(shop_csv, tmp_path / "live", "--model=counts"), tmp_path / "events.db"
    with Server(live, "--store", store) as server:
        server.post("/events", events=NEW[:20])
        replace(live, model_file.read_bytes())
        eventually(lambda: server.metric("reloads_total") == 1)
        server.post("/events", events=NEW[20:])
        before = server.post("/recommend", history=[101])
    with Server(live, "--store", store) as server:
        assert server.post("/recommend", history=[101]) == before


def test_slow_clients_block_nobody_and_are_limited(model_file):
    with Server(model_file, "--idle-timeout=2", "--max-connections=4") as server:
        slow = [server.begin(b"POST /recommend HTTP/1.1\r\nContent-Length: 9\r\n\r\n{") for _ in range(3)]
        assert server.ask("GET", "/health")[0] == 200
        slow += [server.begin(b"GET /health HTTP/1.1\r\n") for _ in range(2)]
        statuses = [answer_on(one)[0] for one in slow]
        assert statuses[:3] == [408] * 3
        assert statuses[-1] == 503
        eventually(lambda: answer_on(server.begin(b"GET / HTTP/1.1\r\nA: " + b"a" * 70_000))[0] == 431)
        eventually(lambda: answer_on(server.begin(b"\x16\x03\x01 hello\r\n\r\n"))[0] == 400)


def test_sigterm_lets_a_begun_request_finish(model_file, tmp_path):
    body = json.dumps({"events": NEW}).encode()
    with Server(model_file, "--store", tmp_path / "events.db") as server:
        idle = server.begin(b"")
        begun = server.begin(b"POST /events HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n" % len(body))
        assert begun.recv(100).startswith(b"HTTP/1.1 100")
        server.process.terminate()
        with idle, suppress(ConnectionResetError):
            assert idle.recv(1) == b""
        begun.sendall(body)
        assert answer_on(begun) == (200, {"accepted": 40, "duplicates": 0})
        assert server.process.wait() == 0


def test_tokens(server, model_file, tmp_path):
    assert server.ask("GET", "/metrics", Origin="http://shop.example")[0] == 403
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbfsecret\r\n")
    for arguments, environment in [(["--token-file", tmp_path / "token"], {}), ([], {"CDIB_TOKEN": "secret"})]:
        with Server(model_file, *arguments, **environment) as guarded:
            tries = ["", "Bearer ", "Bearer secre", "Bearer secretsecret", "Bearer secret"]
            assert [guarded.ask("GET", "/metrics", Authorization=one)[0] for one in tries] == [401] * 4 + [200]
            assert guarded.ask("GET", "/health")[0] == 200


def test_it_refuses_to_start_wrongly(server, model_file, shop_csv, tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE orders (id)")
    for arguments, words in [
        (["--host=0.0.0.0"], "needs a token"),
        ([f"--port={server.address[1]}"], "in use"),
        (["--port=0", "--store", shop_csv], "not a database"),
        (["--port=0", "--store", tmp_path / "other.db"], "not a store"),
        (["--token-file", tmp_path / "none"], "can't be read"),
    ]:
        result = subprocess.run([COMMAND, "serve", model_file, *arguments], capture_output=True, text=True, timeout=60)
        assert (result.returncode, words in result.stderr, result.stdout) == (2, True, ""), result.stderr
