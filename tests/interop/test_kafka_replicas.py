"""CREATE REPLICA from Debezium's topics, with events that the tests write."""

import re
import time

import pytest
from kafka_replicas import COMPACTED, MOVING, UNAVAILABLE, event, framed
from replicas import TarnError, wait_until

USERS = "public.users"


def user(number, name):
    return {"id": number, "name": name}


def users(topics):
    return topics.rows("shop.users")


def compact(topics, lsn, without):
    """Waits until the broker has removed the records at some offsets. The user 0 fills segments."""

    def is_compacted():
        topics.emit("u", lsn, user(0, "filler"))
        return not set(without) & set(topics.server.offsets(topics.topic(USERS)))

    wait_until(is_compacted)


def test_each_topic_becomes_a_table_with_the_key_of_its_records(topics):
    topics.emit("c", 1, user(1, "Ada"))
    line = {"order": 1, "line": 2, "sku": "x"}
    topics.send("billing.lines", event("c", 2, line, "lines"), key={"order": 1, "line": 2})
    topics.create("public.empty")
    checked = topics.call("pipeline", "check", "shop.sql")
    assert checked.returncode == 0, checked.stderr
    assert "no transaction topic" in checked.stderr
    topics.run()
    assert topics.states() == {"users": "current", "billing.lines": "current"}
    assert topics.rows("shop.billing.lines") == [(1, 2, "x")]

    topics.emit("u", 3, {**user(1, "Grace"), "city": "Arlington"})
    topics.emit("c", 4, {**user(2, "Alan"), "city": None})
    topics.emit("d", 5, {"id": 2})
    topics.send(USERS, None, key={"id": 2})
    topics.emit("c", 6, {"id": 1}, "empty")
    assert "behind" in topics.call("pipeline", "status", "shop.sql").stdout
    topics.run()
    assert "up to date" in topics.call("pipeline", "status", "shop.sql").stdout
    assert users(topics) == [(1, "Grace", "Arlington")]
    assert topics.rows("shop.empty") == [(1,)]
    assert topics.show()["users"]["lag_seconds"] == 0
    with pytest.raises(TarnError, match="no database to compare it with"):
        topics.differences()

    topics.delete("public.empty")
    topics.run()
    assert topics.states()["empty"] == "dropped"
    topics.lake("DROP REPLICA shop")
    assert users(topics) == [(1, "Grace", "Arlington")]


def test_the_clauses_of_a_table_apply_and_views_follow(topics):
    topics.emit("c", 1, {"id": 1, "secret": "hush-hush", "born": 20000})
    topics.emit("u", 2, {"id": 1, "secret": "hush-hush", "born": 20001})
    topics.send("public.log", event("c", 3, {"n": 1, "text": "x"}, "log"))
    topics.emit("c", 4, {"id": 1}, "audit")
    clauses = """EXCEPT (audit) TABLE log (KEYS (n) PARTITIONED BY (n))
        TABLE users (COLUMNS * EXCEPT (secret) TYPES (born DATE) STORED AS SCD TYPE 2)"""
    topics.declare(clauses, "CREATE MATERIALIZED VIEW total AS SELECT count(*) n FROM shop.users;")
    checked = topics.call("pipeline", "check", "shop.sql")
    assert checked.returncode == 0, checked.stderr
    topics.run()
    assert topics.rows("shop.users", "born, __END_AT IS NULL") == [
        ("2024-10-04", False),
        ("2024-10-05", True),
    ]
    assert topics.rows("total") == [(2,)]
    assert set(topics.states()) == {"users", "log"}

    # Neither a copy of the table nor a new name for the column lets the secret in.
    topics.emit("c", 5, {"id": 1, "secret": "hush-hush", "born": 1}, "users_copy")
    topics.emit("u", 6, {"id": 1, "hidden": "hush-hush", "born": 1})
    topics.run(status=1)
    assert topics.states() == {"users": "stopped", "users_copy": "stopped", "log": "current"}
    topics.declare(clauses.replace("(secret)", "(secret, hidden)").replace("audit", "audit, *copy"))
    topics.run()
    assert topics.rows("shop.users", "max(born), count(*)") == [("2024-10-05", 3)]
    stored = [path for path in topics.warehouse.rglob("*") if path.is_file()]
    assert not any(b"hush-hush" in path.read_bytes() for path in stored)


def test_a_table_that_cannot_be_followed_stops_alone(one_topics):
    topics = one_topics
    topics.emit("c", 1, user(1, "Ada"))
    topics.send("public.log", event("c", 2, {"n": 1}, "log"))
    topics.emit("c", 3, {"id": 1, "code": 1}, "rekeyed")
    assert "TABLE public.log (KEYS (id))" in topics.run(status=1)
    topics.send("public.rekeyed", event("c", 4, {"id": 1, "code": 2}, "rekeyed"), key={"code": 2})
    topics.send(USERS, b"{")
    log = topics.run(status=1)
    assert "offset 1" in log
    assert set(topics.states().values()) == {"stopped"}
    assert topics.rows("shop.rekeyed") == [(1, 1)]

    topics.emit("c", 5, user(2, "Alan"))
    topics.declare("WITH ('on_error' = 'quarantine') TABLES (users)")
    topics.run()
    assert users(topics) == [(1, "Ada"), (2, "Alan")]
    assert topics.rows("shop.users_quarantine", "line") == [(1,)]


def test_a_table_of_the_users_own_is_left_alone(one_topics):
    one_topics.lake("CREATE NAMESPACE shop; CREATE TABLE shop.users AS SELECT 7 AS id")
    one_topics.emit("c", 1, user(1, "Ada"))
    assert "is taken by something else" in one_topics.run(status=1)
    assert users(one_topics) == [(7,)]


def test_a_topic_that_has_lost_events_stops_its_table_until_a_refresh(topics):
    topics.emit("c", 1, user(1, "Ada"))
    topics.run()
    topics.emit("d", 2, {"id": 1})
    topics.emit("c", 3, user(2, "Alan"))
    topics.discard(USERS, before=2)
    assert "has discarded the offsets from 1 to 1" in topics.run(status=1)
    assert "could lose rows" in topics.run("--full-refresh", "shop.users", status=1)
    assert users(topics) == [(1, "Ada")]
    topics.run("--full-refresh", "shop", "--force")
    topics.emit("c", 4, user(3, "Grace"))
    topics.run()
    assert users(topics) == [(2, "Alan"), (3, "Grace")]
    topics.lake("DROP TABLE shop.users")
    assert "has lost its first events" in topics.run(status=1)


@pytest.mark.parametrize("runs_between", [False, True])
def test_the_sources_order_holds_across_new_partitions_repeats_and_truncates(topics, runs_between):
    def emit(*arguments, partition=0):
        topics.emit(*arguments, partition=partition)
        if runs_between:
            topics.run()

    emit("c", 10, user(1, "first"))
    emit("c", 11, user(2, "truncated"))
    topics.add_partitions(USERS, 3)
    emit("u", 12, user(1, "truncated"), partition=2)
    emit("c", 14, user(1, "kept"), partition=2)
    emit("c", 15, user(3, "deleted"), partition=1)
    emit("t", 13, None)
    emit("d", 16, {"id": 3}, partition=1)
    emit("c", 11, user(2, "truncated"), partition=1)
    emit("u", 12, user(1, "truncated"), partition=2)
    emit("t", 13, None, partition=2)
    emit("c", 15, user(3, "deleted"), partition=1)
    topics.run()
    assert users(topics) == [(1, "kept")]


@pytest.mark.parametrize("deletes_in", [0, 1])
def test_a_batch_does_not_part_the_two_events_of_a_key_change(one_topics, deletes_in):
    topics, now = one_topics, int(time.time() * 1000)
    topics.create(USERS, partitions=2)
    topics.emit("c", 1, user(1, "large"), partition=deletes_in, timestamp=now - 1)
    topics.emit("d", 2, {"id": 1}, partition=deletes_in, timestamp=now)
    topics.emit("c", 2, user(2, UNAVAILABLE), partition=1 - deletes_in, timestamp=now)
    for number in range(3, 7):
        topics.emit("c", number, user(number, "later"), partition=deletes_in, timestamp=now)
    topics.declare("WITH ('max_bytes' = '1B')")
    topics.run()
    assert users(topics)[0] == (2, "large")


@pytest.mark.parametrize("clauses", ["", "TABLE users (STORED AS SCD TYPE 2)"])
def test_the_halves_of_a_key_change_may_be_far_apart_after_a_connectors_crash(topics, clauses):
    topics.declare(f"WITH ('max_bytes' = '1B') {clauses}")
    for number in (1, 2, 3):
        topics.emit("c", number, user(number, f"large {number}"))
    topics.emit("d", 5, {"id": 1}, **MOVING)
    topics.emit("d", 6, {"id": 2}, **MOVING)
    topics.emit("c", 8, user(9, "later"))
    topics.run()
    topics.emit("u", 4, user(2, "lost at first"))
    for lsn, key in [(5, 11), (6, 12), (7, 13)]:
        topics.emit("c", lsn, user(key, UNAVAILABLE))
    topics.emit("c", 8, user(9, "later"))
    topics.emit("d", 7, {"id": 3}, **MOVING)
    topics.run()
    current = "shop.users" + " WHERE __END_AT IS NULL" * bool(clauses)
    expected = [(9, "later"), (11, "large 1"), (12, "lost at first"), (13, "large 3")]
    assert topics.rows(current, "id, name") == expected


def test_an_insert_waits_for_its_delete_and_takes_nothing_from_a_keys_earlier_row(topics):
    topics.emit("c", 1, user(1, "first"))
    topics.emit("c", 2, user(9, "ninth"))
    topics.emit("c", 5, user(2, "first"))
    topics.run()
    topics.emit("d", 5, {"id": 1}, **MOVING)
    topics.run()
    # The row 9 becomes 1 and then 3, and its first delete is late.
    topics.emit("c", 7, user(1, UNAVAILABLE))
    topics.emit("d", 8, {"id": 1}, **MOVING)
    topics.run()
    topics.emit("c", 8, user(3, UNAVAILABLE))
    assert "when the delete of its old key arrives" in topics.run(status=1)
    topics.emit("d", 7, {"id": 9}, **MOVING)
    topics.run()
    assert users(topics) == [(2, "first"), (3, "ninth")]


def send_snapshot(topics, lsn, *rows):
    for row in rows:
        value = event("r", lsn, row) | {"ts_ms": lsn}
        value["source"]["snapshot"] = "last" if row is rows[-1] else "true"
        topics.send(USERS, value, key={"id": row["id"]})


def repeat_a_change_whose_old_key_is_taken_again(topics):
    send_snapshot(topics, 1, user(1, "second"), user(2, "first"))
    topics.run()
    topics.emit("d", 2, {"id": 1})
    topics.emit("c", 2, user(2, UNAVAILABLE))
    topics.emit("c", 3, user(1, "second"))
    return "a snapshot already had the change"


def repeat_such_a_change_with_its_delete_first(topics):
    send_snapshot(topics, 1, user(1, "second"), user(2, "first"))
    topics.emit("d", 2, {"id": 1}, **MOVING)
    topics.emit("c", 3, user(1, "second"))
    topics.run()
    topics.emit("c", 2, user(2, UNAVAILABLE))
    topics.emit("u", 4, user(1, "second"))
    return "a snapshot already had the change"


def repeat_such_a_change_with_its_insert_first(topics):
    send_snapshot(topics, 1, user(1, "second"), user(2, "first"))
    topics.emit("c", 2, user(2, UNAVAILABLE))
    topics.run()
    topics.emit("d", 2, {"id": 1}, **MOVING)
    return "a snapshot already had the change"


def send_the_insert_of_a_change_late(topics):
    send_snapshot(topics, 1, user(9, "first"))
    topics.emit("d", 2, {"id": 9})
    topics.emit("c", 3, user(1, "second"))
    topics.run()
    topics.emit("c", 2, user(2, UNAVAILABLE))
    return "needs the value of 'name' from its old key"


@pytest.mark.parametrize("clauses", ["", "TABLE users (STORED AS SCD TYPE 2)"])
@pytest.mark.parametrize(
    "confuse",
    [
        repeat_a_change_whose_old_key_is_taken_again,
        repeat_such_a_change_with_its_delete_first,
        repeat_such_a_change_with_its_insert_first,
        send_the_insert_of_a_change_late,
    ],
)
def test_an_unclear_key_change_stops_its_table_until_a_new_snapshot(one_topics, confuse, clauses):
    topics = one_topics
    topics.declare(f"WITH ('max_bytes' = '1B') {clauses}")
    message = confuse(topics)
    assert message in topics.run(status=1)
    send_snapshot(topics, 10, user(1, "second"), user(2, "first"))
    topics.run()
    current = "shop.users" + " WHERE __END_AT IS NULL" * bool(clauses)
    assert topics.rows(current, "id, name") == [(1, "second"), (2, "first")]


def test_a_tombstone_deletes_when_compaction_has_taken_its_delete(topics):
    topics.create(USERS, config=COMPACTED)
    topics.emit("c", 1, user(1, "deleted"))
    topics.emit("c", 2, user(2, "returns"))
    topics.run()
    for number in (1, 2):
        topics.emit("d", 2 + number, {"id": number})
        topics.send(USERS, None, key={"id": number})
    compact(topics, 5, without=[2, 4])
    topics.run()
    assert users(topics) == [(0, "filler")]
    topics.emit("c", 6, user(2, "returned"))
    topics.run()
    assert users(topics) == [(0, "filler"), (2, "returned")]


def test_a_pause_that_outlasts_the_tombstones_is_reported(one_topics):
    topics = one_topics
    topics.create(USERS, config={**COMPACTED, "delete.retention.ms": "100"})
    topics.emit("c", 1, user(1, "deleted"))
    topics.run()
    topics.emit("d", 2, {"id": 1})
    topics.send(USERS, None, key={"id": 1})
    compact(topics, 3, without=[1, 2])
    assert "delete.retention.ms" in topics.run(status=1)
    assert topics.states() == {"users": "stopped"}
    topics.run("--full-refresh", "shop", "--force")
    assert users(topics) == [(0, "filler")]


def test_a_large_value_that_compaction_has_taken_is_reported(one_topics):
    topics = one_topics
    topics.create(USERS, config=COMPACTED)
    topics.emit("c", 1, user(1, "large" * 1000))
    topics.emit("u", 2, user(1, UNAVAILABLE))
    compact(topics, 3, without=[0])
    assert "lacks a large value of 1 row" in topics.run(status=1)
    topics.emit("u", 4, user(1, "sent again"))
    topics.run()
    assert users(topics) == [(0, "filler"), (1, "sent again")]


@pytest.mark.parametrize("max_bytes", ["1B", "1MB"])
def test_a_stored_value_is_not_kept_if_compaction_may_have_taken_a_newer_one(one_topics, max_bytes):
    topics = one_topics
    topics.create(USERS, config=COMPACTED)
    topics.emit("c", 1, user(1, "old"))
    topics.declare(f"WITH ('max_bytes' = '{max_bytes}')")
    topics.run()
    topics.emit("u", 2, user(1, "new"))
    topics.emit("c", 3, user(2, "between"))
    topics.emit("u", 4, user(1, UNAVAILABLE))
    compact(topics, 5, without=[1])
    assert "compaction may have taken the event that last changed it" in topics.run(status=1)
    send_snapshot(topics, 6, user(1, "new"))
    topics.declare("WITH ('on_gap' = 'skip')")
    topics.run()
    topics.emit("u", 7, user(1, UNAVAILABLE))
    topics.declare()
    topics.run()
    assert users(topics) == [(1, "new")]


def test_a_history_is_not_made_from_a_compacted_topic(one_topics):
    one_topics.create(USERS, config=COMPACTED)
    one_topics.emit("c", 1, user(1, "Ada"))
    one_topics.declare("TABLE users (STORED AS SCD TYPE 2)")
    assert "would lack versions" in one_topics.run(status=1)


def test_a_failover_is_noticed_and_its_events_outrank_the_old_servers(one_topics):
    def send(lsn, seconds, name):
        value = event("u", lsn, user(1, name)) | {"ts_ms": seconds * 1000}
        value["source"] |= {"ts_ms": seconds * 1000, "sequence": f'["{lsn - 1}","{lsn}"]'}
        one_topics.send(USERS, value, key={"id": 1})

    send(900, 1_700_000_000, "old server")
    one_topics.run()
    send(100, 1_700_001_000, "new server")
    [when] = re.findall(r"the time '(.*?)' to the option 'failovers'", one_topics.run(status=1))
    one_topics.declare(f"WITH ('failovers' = '{when}')")
    one_topics.run()
    assert users(one_topics) == [(1, "new server")]


def test_what_is_left_out_stays_out_whatever_else_the_address_matches(one_topics):
    topics = one_topics
    topics.send("dead", {"error": "no table's"}, key={"id": 1})
    topics.send("message", event("m", 1, None, ""))
    topics.emit("c", 2, {"id": 1, "gone": 1, "secret": "x"})
    topics.emit("c", 3, {"id": 2, "secret": "x"})
    topics.emit("c", 4, {"id": 3, "secret": "x"}, "renamed")
    topics.send("billing.audit", event("c", 5, {"id": 1}, "audit"), key={"id": 1})
    topics.declare("EXCEPT (dead, audit) TABLE users (COLUMNS * EXCEPT (secret))")
    assert "may be meant for public.renamed too" in topics.run(status=1)
    assert topics.states() == {"users": "current", "renamed": "stopped"}


@pytest.mark.parametrize("value", ["x", 7])
def test_a_column_that_is_left_out_does_not_come_in_under_a_new_name(one_topics, value):
    one_topics.declare("TABLE users (COLUMNS * EXCEPT (secret))")
    one_topics.emit("c", 1, {"id": 1, "secret": "x"})
    one_topics.run()
    one_topics.emit("c", 2, {"id": 2, "renamed": value})
    assert "leave 'renamed' out too" in one_topics.run(status=1)
    assert users(one_topics) == [(1,)]


def test_a_table_whose_files_cannot_be_written_does_not_hold_the_others_back(one_topics):
    topics = one_topics
    topics.emit("c", 1, {"id": 1}, "broken")
    topics.emit("c", 2, user(1, "Ada"))
    topics.run()
    [data] = topics.folder.glob("**/broken*/data")
    data.rename(data.with_name("away"))
    data.touch()
    topics.emit("c", 3, {"id": 2}, "broken")
    topics.emit("c", 4, user(2, "Alan"))
    topics.follow()
    topics.wait_for_rows([(1, "Ada"), (2, "Alan")], "shop.users")
    assert topics.states() == {"broken": "stopped", "users": "current"}


def test_a_column_that_first_shows_in_a_delete_gives_older_rows_its_default(topics):
    def send(op, lsn, row):
        fields = [{"field": "id", "type": "int32"}, {"field": "n", "type": "int32", "default": 2}]
        side = {"type": "struct", "fields": fields[: len(row)], "optional": True}
        schema = {"type": "struct", "fields": [side | {"field": f} for f in ("before", "after")]}
        value = {"schema": schema, "payload": event(op, lsn, row)}
        topics.send(USERS, value, key={"id": row["id"]})
        topics.run()

    send("c", 1, {"id": 1})
    send("c", 2, {"id": 2})
    send("d", 3, {"id": 2, "n": 2})
    send("c", 4, {"id": 3, "n": 7})
    assert users(topics) == [(1, 2), (3, 7)]


def avro_schemas(*columns):
    """The schemas that Confluent's converter makes of a table's key and envelope."""

    def record(name, fields):
        members = [{"name": field, "type": kind} for field, kind in fields]
        return {"type": "record", "name": name, "namespace": "shop.users", "fields": members}

    text = ["null", "string"]
    source = [("connector", text), ("schema", text), ("table", text), ("lsn", ["null", "long"])]
    envelope = [
        ("before", ["null", record("Value", [("id", "int"), *columns])]),
        ("after", ["null", "Value"]),
        ("source", record("Source", source)),
        ("op", "string"),
    ]
    return record("Key", [("id", "int")]), record("Envelope", envelope)


def test_events_may_be_in_avro(topics, registry):
    day = {"type": "int", "connect.name": "io.debezium.time.Date", "connect.version": 1}
    price = {
        "type": "bytes",
        "connect.name": "org.apache.kafka.connect.data.Decimal",
        "connect.parameters": {"scale": "2", "connect.decimal.precision": "6"},
    }
    key, first = avro_schemas(("born", ["null", day]))
    _, second = avro_schemas(("born", ["null", day]), ("price", ["null", price]))
    key_id, first_id, second_id = map(registry.add, (key, first, second))

    def send(schema_id, schema, op, lsn, row):
        value = {"before": None, "after": None, **event(op, lsn, row)}
        topics.send(USERS, framed(schema_id, schema, value), key=framed(key_id, key, row))

    send(first_id, first, "c", 1, {"id": 1, "born": 20000})
    send(first_id, first, "c", 2, {"id": 2, "born": None})
    send(second_id, second, "c", 3, {"id": 3, "born": 1, "price": (-150).to_bytes(2, signed=True)})
    topics.send(USERS, None, key=framed(key_id, key, {"id": 2}))
    assert "schema_registry" in topics.run(status=1)
    topics.declare(f"WITH ('schema_registry' = '{registry.url}')")
    topics.run()
    assert topics.rows("shop.users", "id, born, price::TEXT") == [
        (1, "2024-10-04", None),
        (3, "1970-01-02", "-1.50"),
    ]


def test_a_cut_has_only_whole_transactions(topics):
    def expect(user_ids, order_ids):
        topics.run()
        assert topics.rows("shop.users", "id") == [(n,) for n in user_ids]
        assert topics.rows("shop.orders", "id") == [(n,) for n in order_ids]

    topics.declare("EXCEPT (audit)")
    topics.create("public.orders", partitions=2)
    topics.emit("r", 1, {"id": 0})
    topics.emit("r", 1, {"id": 0}, "orders")
    topics.begin(7)
    topics.emit("c", 10, {"id": 1}, transaction=(7, 1))
    topics.emit("c", 11, {"id": 1}, "orders", (7, 1))
    expect([0], [0])

    # The end arrives before the last event, and a repeat does not stand in for that event.
    topics.commit(7, {"users": 1, "orders": 2, "audit": 1})
    topics.emit("c", 11, {"id": 1}, "orders", (7, 1))
    topics.begin(8)
    topics.emit("c", 20, {"id": 2}, transaction=(8, 1))
    topics.commit(8, {"users": 1})
    topics.emit("c", 30, {"id": 3}, transaction=(9, 1))
    expect([0], [0])
    topics.emit("c", 12, {"id": 2}, "orders", (7, 2), partition=1)
    expect([0, 1, 2], [0, 1, 2])

    # The transaction also writes to a table that has no topic yet.
    topics.begin(9)
    topics.commit(9, {"users": 1, "fresh": 1})
    expect([0, 1, 2], [0, 1, 2])
    topics.emit("c", 31, {"id": 1}, "fresh", (9, 1))
    expect([0, 1, 2, 3], [0, 1, 2])
    assert topics.states() == {"users": "current", "orders": "current", "fresh": "current"}


def test_a_cut_does_not_wait_for_ever_for_events_that_were_filtered_out(one_topics):
    topics = one_topics
    long_ago = {"timestamp": int(time.time() - 100) * 1000}
    for number in (1, 2):
        topics.begin(number, **long_ago)
        topics.emit("c", number, {"id": number}, transaction=(number, 1), **long_ago)
        topics.commit(number, {"users": 2}, **long_ago)
    assert "lacks events of the transaction 2" in topics.run()
    assert users(topics) == [(1,)]


def test_a_cut_knows_oracles_names_and_does_not_wait_for_messages(one_topics):
    topics = one_topics
    names = {"DATABASE.public.users": 2, "io.debezium.LogicalDecodingMessageId@32": 1}
    tables = [{"data_collection": name, "event_count": count} for name, count in names.items()]
    topics.emit("r", 1, {"id": 0})
    topics.begin(1)
    topics.send("transaction", {"status": "END", "id": "1:2", "data_collections": tables})
    for number, expected in ((1, [(0,)]), (2, [(0,), (1,), (2,)])):
        topics.emit("c", 1 + number, {"id": number}, transaction=(1, number))
        topics.run()
        assert users(topics) == expected


def test_a_transaction_topic_must_have_one_partition(one_topics):
    one_topics.create("transaction", partitions=2)
    one_topics.emit("c", 1, {"id": 1}, transaction=(1, 1))
    assert "EXCEPT (transaction)" in one_topics.run(status=1)
    one_topics.declare("EXCEPT (transaction)")
    one_topics.run()
    assert users(one_topics) == [(1,)]


def test_tarn_replicate_names_the_replica_for_the_connector(one_topics):
    one_topics.emit("c", 1, {"id": 1})
    assert one_topics.call("replicate", one_topics.uri).returncode == 0
    assert one_topics.rows(f"{one_topics.prefix}.users") == [(1,)]
