"""STREAM('kafka://...') against a real broker."""

import base64
import shutil
import time
from datetime import date
from decimal import Decimal

import pytest
from kafka_replicas import TopicReplica, encode, framed
from replicas import TarnError, wait_until

from peers.kafka import PASSWORD, USER, Kafka

JSON = "'format' = 'json'"
FIRST = {"type": "record", "name": "Click", "fields": [{"name": "id", "type": "int"}]}
SECOND = {
    "type": "record",
    "name": "Click",
    "fields": [
        {"name": "day", "type": ["null", {"type": "int", "logicalType": "date"}]},
        {"name": "id", "type": "long"},
        {
            "name": "price",
            "type": {"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2},
        },
    ],
}


def avro(registry, more=""):
    return f"'format' = 'avro', 'schema_registry' = '{registry.url}' {more}"


def test_each_record_is_read_once_with_its_hidden_columns(topics):
    topics.create("clicks", partitions=2, config={"retention.ms": "-1"})
    headers = [("trace", b"x"), ("empty", None)]
    topics.send("clicks", {"id": 1}, key=b"k", headers=headers, timestamp=1_790_000_000_000)
    hidden = "_topic, _partition, _offset, epoch(_timestamp) AS at, decode(_key) AS k, _headers"
    topics.stream("clicks", JSON, f"*, {hidden}")
    topics.run()
    [row] = topics.lake("FROM events")
    assert list(row.values())[:6] == [1, topics.topic("clicks"), 0, 0, 1_790_000_000, "k"]
    assert topics.values("SELECT unnest(_headers, max_depth := 2) FROM events") == [
        ("trace", "x"),
        ("empty", None),
    ]
    topics.send("clicks", {"id": 2, "page": "é"}, {"id": 3}, partition=1)
    for _ in range(2):
        topics.run()
        assert topics.rows(columns="id, page, _partition, _offset") == [
            (1, None, 0, 0),
            (2, "é", 1, 0),
            (3, None, 1, 1),
        ]
    assert not topics.server.admin.list_consumer_groups().result().valid


def test_aborted_and_open_transactions_are_not_read_and_markers_are_no_loss(topics):
    topics.create("clicks")
    producer = topics.server.producer({"transactional.id": topics.prefix})
    producer.init_transactions()

    def begin(number):
        producer.begin_transaction()
        producer.produce(topics.topic("clicks"), encode({"id": number}))
        producer.flush()

    for number, end in enumerate(["commit", "abort", "commit", "abort"]):
        begin(number)
        getattr(producer, f"{end}_transaction")()
    wait_until(lambda: topics.end("clicks") == 8)
    begin(4)
    topics.send("clicks", {"id": 5})
    topics.stream("clicks", JSON, "id, _offset")
    topics.run()
    assert topics.rows() == [(0, 0), (2, 4)]
    assert "up to date" in topics.call("pipeline", "status", "shop.sql").stdout
    producer.commit_transaction()
    wait_until(lambda: topics.end("clicks") == 11)
    assert "behind" in topics.call("pipeline", "status", "shop.sql").stdout
    topics.run()
    assert topics.rows() == [(0, 0), (2, 4), (4, 8), (5, 9)]


def test_records_that_retention_has_taken_stop_the_flow(one_topics):
    topics = one_topics
    topics.send("clicks", {"id": 0})
    topics.stream("clicks", JSON)
    topics.run()
    topics.send("clicks", {"id": 1}, {"id": 2}, {"id": 3})
    topics.discard("clicks", before=3)
    assert "has discarded the offsets from 1 to 2" in topics.run(status=1)
    assert "could lose rows" in topics.run("--full-refresh", "events", status=1)
    assert topics.rows() == [(0,)]
    topics.stream("clicks", f"{JSON}, 'on_gap' = 'skip'")
    assert "Some records were skipped" in topics.run()
    assert topics.rows() == [(0,), (3,)]


def test_a_topic_that_is_made_again_is_not_taken_for_the_old_one(one_topics):
    topics = one_topics
    topics.send("clicks", {"id": 0})
    topics.stream("clicks", JSON)
    run = topics.follow()
    topics.wait_for_rows([(0,)])
    topics.delete("clicks")
    topics.send("clicks", {"id": 1}, {"id": 2})
    run.wait_for("is not the one that has been read so far")
    run.kill()
    assert "is not the one that has been read so far" in topics.run(status=1)
    topics.stream("clicks", f"{JSON}, 'on_gap' = 'skip'")
    topics.run()
    assert topics.rows() == [(0,), (1,), (2,)]


def test_a_broker_that_is_down_is_waited_for_and_one_that_has_lost_records_is_noticed(tmp_path):
    with Kafka(tmp_path / "kafka") as kafka, TopicReplica(kafka, tmp_path) as topics:
        topics.send("clicks", {"id": 0})
        topics.stream("clicks", f"{JSON}, 'timeout' = '1s'")
        run = topics.follow()
        topics.wait_for_rows([(0,)])
        kafka.kill()
        partition = kafka.folder / "data" / f"{topics.topic('clicks')}-0"
        shutil.copytree(partition, tmp_path / "backup")
        run.wait_for("Cannot read from kafka://")
        kafka.start()
        topics.send("clicks", {"id": 1})
        topics.wait_for_rows([(0,), (1,)])
        run.kill()

        # This is what an unclean election does: other records get the same offsets.
        kafka.kill()
        shutil.rmtree(partition)
        shutil.copytree(tmp_path / "backup", partition)
        kafka.start()
        topics.producer = kafka.producer()
        topics.send("clicks", {"id": 2}, {"id": 3})
        assert "has other records before the offset 2" in topics.run(status=1)
        assert topics.rows() == [(0,), (1,)]


def test_new_partitions_and_topics_are_read_from_their_starts(one_topics):
    topics = one_topics
    topics.send("a", {"id": 0})
    topics.stream("*", f"{JSON}, 'start' = 'latest'")
    topics.run()
    topics.send("a", {"id": 1})
    topics.add_partitions("a", 2)
    topics.send("a", {"id": 2}, partition=1)
    topics.send("b", {"id": 3})
    topics.run()
    assert topics.rows() == [(1,), (2,), (3,)]


def test_a_stream_may_start_at_a_time(one_topics):
    one_topics.create("a", config={"retention.ms": "-1"})
    for number in range(3):
        one_topics.send("a", {"id": number}, timestamp=1_790_000_000_000 + number * 1000)
    one_topics.stream("a", f"{JSON}, 'start' = '2026-09-21 14:13:21+00'")
    one_topics.run()
    assert one_topics.rows() == [(1,), (2,)]


def test_kills_lose_and_repeat_nothing(topics):
    topics.create("a", partitions=3)
    for partition in range(3):
        topics.send("a", *({"id": n * 3 + partition} for n in range(5000)), partition=partition)
    topics.stream("a", f"{JSON}, 'max_bytes' = '10KB'")
    for lifetime in range(1, 8):
        run = topics.start()
        time.sleep(lifetime * 0.06)
        run.kill()
    topics.run()
    assert topics.rows(columns="count(*), count(DISTINCT id)") == [(15000, 15000)]


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_compressed_records_are_read(one_topics, codec):
    one_topics.producer = one_topics.server.producer({"compression.type": codec, "linger.ms": 50})
    one_topics.send("a", *({"id": n, "text": "a" * 100} for n in range(1000)))
    one_topics.stream("a", JSON)
    one_topics.run()
    assert one_topics.rows(columns="sum(id)") == [(499500,)]


def test_a_bad_record_names_its_place_or_is_quarantined(topics):
    bad = [b'{"id": ', b"\xff\xfe", b'{"id": 1} {"id": 2}', b"", b'{"id": "one"}']
    topics.send("a", {"id": 0}, *bad, None, b'{\n  "id": 7\n}\n')
    topics.stream("a", f"{JSON}, 'schema' = 'id INT'", "id, _is_tombstone")
    assert f"'{topics.topic('a')}-0', offset 1" in topics.run(status=1)
    options = f"{JSON}, 'schema' = 'id INT', 'on_error' = 'quarantine'"
    topics.stream("a", options, "id, _is_tombstone")
    topics.run()
    assert topics.rows() == [(0, False), (7, False), (None, True)]
    assert topics.rows("events_quarantine", "line") == [(n,) for n in range(1, 6)]


def test_each_avro_record_is_read_with_its_own_schema(topics, registry):
    first, second = registry.add(FIRST), registry.add(SECOND)
    later = {"id": 2**40, "day": date(2026, 3, 1), "price": Decimal("-1.50")}
    old = [framed(first, FIRST, {"id": n}) for n in range(3)]
    topics.send("a", old[0], framed(second, SECOND, later), old[1])
    topics.stream("a", avro(registry))
    topics.run()
    topics.send("a", old[2])
    topics.run()
    assert topics.rows(columns="id, day, price") == [
        *((n, None, None) for n in range(3)),
        (2**40, "2026-03-01", Decimal("-1.50")),
    ]


def test_an_avro_schema_may_refer_to_others(one_topics, registry):
    reference = {"name": "Click", "subject": str(registry.add(FIRST)), "version": 1}
    outer = {"type": "record", "name": "Outer", "fields": [{"name": "click", "type": "Click"}]}
    whole = {**outer, "fields": [{"name": "click", "type": FIRST}]}
    record = framed(registry.add(outer, references=[reference]), whole, {"click": {"id": 1}})
    one_topics.send("a", record)
    one_topics.stream("a", avro(registry))
    one_topics.run()
    assert one_topics.rows() == [({"id": 1},)]


def test_a_registry_that_is_down_is_waited_for_and_only_bad_avro_is_quarantined(topics, registry):
    good = framed(registry.add(FIRST), FIRST, {"id": 1})
    protobuf = registry.add("message Click {}", schemaType="PROTOBUF")
    unknown, other = framed(99, FIRST, {"id": 1}), framed(protobuf, FIRST, {"id": 1})
    topics.send("a", b'{"id": 1}', good[:-1], good + b"\0", unknown, other, good)
    topics.stream("a", avro(registry, ", 'on_error' = 'quarantine', 'timeout' = '300ms'"))
    for registry.status in (503, 401, 404):
        assert "registry" in topics.run(status=1)
        with pytest.raises(TarnError, match="events_quarantine"):
            topics.rows("events_quarantine")
    registry.status = 500
    run = topics.follow()
    run.wait_for("registry")
    registry.status = None
    topics.wait_for_rows([(1,)])
    topics.wait_for_rows([(n,) for n in range(5)], "events_quarantine", "line")


def test_a_registry_takes_a_password_by_reference(one_topics, registry):
    registry.authorization = "Basic " + base64.b64encode(b"me:hush").decode()
    one_topics.send("a", framed(registry.add(FIRST), FIRST, {"id": 1}))
    one_topics.environment["SECRET"] = "hush"
    login = ", 'schema_registry_user' = 'me', 'schema_registry_password' = 'env:SECRET'"
    one_topics.stream("a", avro(registry, login))
    one_topics.run()
    assert one_topics.rows() == [(1,)]


LOGIN = f"'user' = '{USER}', 'password' = 'file:secret'"
PLAIN = "'security_protocol' = 'sasl_plaintext'"


def declare_login(topics, protocol, options, password=PASSWORD):
    (topics.folder / "secret").write_text(password + "\n")
    shutil.copy(topics.server.certificate, topics.folder / "ca.pem")
    shutil.copy(topics.server.key, topics.folder / "client.key")
    topics.send("a", {"id": 1})
    topics.stream("a", f"{JSON}, 'timeout' = '3s', {options}", protocol=protocol)


@pytest.mark.parametrize(
    ("protocol", "options"),
    [
        ("SASL_PLAINTEXT", f"{LOGIN}, {PLAIN}"),
        ("SASL_SSL", f"{LOGIN}, 'ssl_ca' = 'ca.pem', 'sasl_mechanism' = 'SCRAM-SHA-512'"),
        ("SSL", "'ssl_ca' = 'ca.pem', 'ssl_cert' = 'ca.pem', 'ssl_key' = 'client.key'"),
    ],
)
def test_logging_in(one_topics, protocol, options):
    declare_login(one_topics, protocol, options)
    one_topics.run()
    assert one_topics.rows() == [(1,)]
    stored = [path for path in one_topics.warehouse.rglob("*") if path.is_file()]
    assert not any(PASSWORD.encode() in path.read_bytes() for path in stored)


@pytest.mark.parametrize(
    ("protocol", "options", "message"),
    [
        ("SASL_PLAINTEXT", f"{LOGIN}, {PLAIN}", "Invalid username or password"),
        ("SASL_SSL", LOGIN, "certificate verify failed"),
        ("SASL_PLAINTEXT", LOGIN, "SSL"),
        ("SASL_PLAINTEXT", f"'user' = 'me', 'password' = 'mistaken', {PLAIN}", "env:"),
    ],
)
def test_a_refused_login_says_why_and_shows_no_secret(one_topics, protocol, options, message):
    declare_login(one_topics, protocol, options, password="mistaken")
    log = one_topics.run(status=1)
    assert message in log
    assert "mistaken" not in log


def test_a_topic_is_read_only_by_a_stream(one_topics):
    with pytest.raises(TarnError, match="STREAM"):
        one_topics.lake(f"FROM '{one_topics.uri}' WITH ({JSON})")
