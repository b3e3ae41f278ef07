"""Tests that throttling, timeouts, cut connections and lost replies lose or repeat no write."""

import json
import random
import re
import secrets
import threading
import time
from collections import Counter

import pytest
from lakes import Lake, on_rest, on_s3

from peers.proxy import CutAfter, CutBefore, CutHalfway, Proxy, Replace, Reply, Rewrite, Stall

FAULTS = [
    Reply(503, body=b"<Error><Code>SlowDown</Code><Message>Slow down</Message></Error>"),
    Reply(429, {"Retry-After": "0"}),
    Reply(500),
    Replace(500),
    Replace(504),
    CutBefore(),
    CutAfter(),
    CutHalfway(),
]


@pytest.fixture(params=["iceberg", "delta", "rest"])
def place(request):
    return request.param


@pytest.fixture
def store(minio):
    with Proxy(minio.url) as proxy:
        yield proxy


@pytest.fixture
def catalog(rest):
    with Proxy(rest.new_catalog()) as proxy:
        yield proxy


@pytest.fixture
def lake(minio, store, catalog, place, tmp_path):
    lake = Lake(tmp_path, minio.environment(store.url) | {"TARN_NETWORK_TIMEOUT": "1s"})
    lake.using = "USING delta" if place == "delta" else "USING iceberg"
    lake.prefix = f"rest{catalog.upstream.path}" if place == "rest" else secrets.token_hex(6)
    # Set up without the short timeout, because a server's first requests are slow.
    patient = Lake(tmp_path, minio.environment())
    patient(on_rest(catalog.url) if place == "rest" else on_s3(f"s3://lake/{lake.prefix}"))
    patient(f"CREATE TABLE t (id INT) {lake.using}; INSERT INTO t VALUES (0)")
    return lake


def is_commit(request):
    if request.method == "PUT":
        return re.search(r"/_delta_log/\d+\.json$", request.path)
    return request.method == "POST" and "/tables/" in request.path


def test_a_pipeline_in_a_storm_ends_with_the_right_tables(lake, minio, store, catalog):
    # No request fails twice in a row, so a retry always gets through.
    def storm(request):
        with lock:
            key = (request.method, request.path)
            if key in struck:
                struck.remove(key)
            elif chance.random() < (0.6 if is_commit(request) else 0.15):
                struck.add(key)
                fault = Stall(600) if injected.total() == 10 else chance.choice(FAULTS)
                injected[repr(fault)] += 1
                return fault

    chance, lock, struck, injected = random.Random(1), threading.Lock(), set(), Counter()
    (lake.folder / "p.sql").write_text(f"""
        CREATE STREAMING TABLE log {lake.using} AS
        SELECT lsn FROM STREAM('in/*.json') WITH ('max_files' = 1);
        CREATE STREAMING TABLE latest {lake.using};
        CREATE FLOW f AS AUTO CDC INTO latest FROM STREAM('in/*.json') WITH ('max_files' = 1)
        KEYS (id) APPLY AS DELETE WHEN lsn % 5 = 0 SEQUENCE BY lsn""")
    events = [{"id": lsn * 7 % 23, "lsn": lsn} for lsn in range(1, 61)]
    (lake.folder / "in").mkdir()
    for file in range(6):
        (lake.folder / f"in/{file}.json").write_text("\n".join(map(json.dumps, events[file::6])))
    store.rule = catalog.rule = storm
    for _ in range(3):  # restart after a failure, as a service manager would
        with lake.start("--log-format", "json", "pipeline", "run", "p.sql") as run:
            lake.printed += "".join(run.communicate())
        if run.returncode != 1:
            break
    assert run.returncode == 0, lake.printed
    assert injected.total() > 10
    store.rule = catalog.rule = None
    lake.environment["TARN_NETWORK_TIMEOUT"] = ""

    newest = {event["id"]: event["lsn"] for event in events}
    assert sorted(lake("FROM log")) == [(lsn,) for lsn in range(1, 61)]
    assert sorted(lake("FROM latest")) == sorted(row for row in newest.items() if row[1] % 5)
    stored = [path.read_bytes() for path in lake.folder.rglob("*") if path.is_file()]
    everything = [lake.printed.encode(), *stored, *minio.objects(lake.prefix).values()]
    assert not any(minio.secret_key.encode() in data for data in everything)


@pytest.mark.parametrize("place", ["delta"])
def test_a_reply_in_chunks_is_read_whole(lake, store):
    def chunked(reply):
        return Reply(reply.status, reply.headers | {"Transfer-Encoding": "chunked"}, reply.body)

    store.rule = lambda request: Rewrite(chunked) if request.method == "GET" else None
    assert lake("FROM t") == [(0,)]


@pytest.mark.parametrize("place", ["delta", "rest"])
def test_a_commit_lands_once_whatever_becomes_of_its_request(lake, store, catalog):
    def once(request):
        return due.pop() if is_commit(request) and due else None

    store.rule = catalog.rule = once
    for number, fault in enumerate(FAULTS, 1):
        due = [fault]
        lake(f"INSERT INTO t VALUES ({number})")
        assert not due
    assert sorted(lake("FROM t")) == [(number,) for number in range(len(FAULTS) + 1)]


@pytest.mark.parametrize("place", ["delta", "rest"])
def test_a_commit_that_timed_out_and_arrives_after_its_second_try_is_refused(lake, store, catalog):
    def hold(request):
        if is_commit(request) and not held:
            held.append(request)
            is_over.wait(120)

    held, is_over = [], threading.Event()
    store.rule = catalog.rule = hold
    lake("INSERT INTO t VALUES (1)")
    is_over.set()
    deadline = time.monotonic() + 60
    while held[0].upstream_status is None and time.monotonic() < deadline:
        time.sleep(0.05)
    assert held[0].upstream_status in (409, 412)
    assert lake("FROM t") == [(0,), (1,)]


@pytest.mark.parametrize("place", ["delta", "rest"])
def test_a_lost_reply_is_told_from_a_rivals_commit(lake, store, catalog):
    def rival_goes(first):
        def rule(request):
            if not is_commit(request) and not armed:
                return None
            if is_commit(request) and not first:
                armed.append(request)
                return CutAfter()
            store.rule = catalog.rule = None
            lake("INSERT INTO t VALUES (-1)")
            return CutBefore() if first else None

        armed = []
        return rule

    lake.environment["TARN_NETWORK_TIMEOUT"] = ""
    for number, first in [(1, True), (2, False)]:
        store.rule = catalog.rule = rival_goes(first)
        lake(f"INSERT INTO t VALUES ({number})")
    assert sorted(lake("FROM t")) == [(-1,), (-1,), (0,), (1,), (2,)]


@pytest.mark.parametrize("place", ["delta", "rest"])
@pytest.mark.parametrize("arrives", [True, False])
def test_an_outcome_that_cannot_be_learned_is_said_to_be_unknown(lake, store, catalog, arrives):
    def outage(request):
        if is_down or is_commit(request):
            is_down.append(request)
            return CutAfter() if arrives and len(is_down) == 1 else Reply(502)

    is_down = []
    lake.environment |= {"TARN_NETWORK_ATTEMPTS": "2", "TARN_NETWORK_TIMEOUT": ""}
    store.rule = catalog.rule = outage
    with pytest.raises(RuntimeError, match="40003"):
        lake("INSERT INTO t VALUES (1)")
    store.rule = catalog.rule = None
    assert lake("FROM t") == [(0,), (1,)][: 1 + arrives]


@pytest.mark.parametrize("place", ["rest"])
def test_a_change_to_the_catalog_whose_reply_is_lost_is_not_sent_again(lake, catalog):
    def lose(request):
        is_staging = request.path.endswith("/tables")
        return CutAfter() if request.method in ("POST", "DELETE") and not is_staging else None

    lake.environment["TARN_NETWORK_TIMEOUT"] = ""
    catalog.requests.clear()
    catalog.rule = lose
    lake("""CREATE NAMESPACE n; CREATE TABLE n.a AS FROM t; ALTER TABLE n.a ADD COLUMN v INT;
        ALTER TABLE n.a RENAME TO n.b; CREATE VIEW n.v AS FROM n.b; DROP TABLE t""")
    assert sum(request.status is None for request in catalog.requests) == 6
    assert lake("FROM n.v") == [(0, None)]
