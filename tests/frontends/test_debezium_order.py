"""Tests which Debezium events apply and in what order: tables, log positions, snapshots, keys."""

import random

import pytest

from tests.support.change_events import (
    UNCHANGED,
    Refused,
    Replica,
    event,
    from_source,
    mysql,
    postgres,
)

TYPE_2 = "STORED AS SCD TYPE 2"
OPEN = "SELECT * EXCLUDE (__START_AT, __END_AT) FROM t WHERE __END_AT IS NULL ORDER BY ALL"


@pytest.fixture(params=["iceberg", "delta"])
def replica(request, tmp_path):
    return Replica(tmp_path, request.param)


def row(key, value="v"):
    return {"id": key, "v": value}


def test_another_tables_events_never_reach_the_target(replica):
    users, truncate = postgres("c", 1, row(1), table="users"), postgres("t", 2, table="scratch")
    with pytest.raises(Refused, match=r"several tables.*'table' = 'shop.public.users'"):
        replica.apply(users, truncate)
    assert replica.read(users, truncate, select="_table") == [("users",), ("scratch",)]
    replica.apply(users)
    with pytest.raises(Refused, match=r"read before.*'table' = 'shop.public.scratch'"):
        replica.apply(truncate)
    assert replica.apply(truncate, options="'table' = 'users'") == [(1, "v")]
    assert "Warning" not in replica.messages
    assert "1 other record skipped" in replica.messages


def test_a_table_that_matches_nothing_says_so(replica):
    users = postgres("c", 1, row(1), table="users")
    complaint = "'usres' matches none of the events, which are of shop.public.users"
    with pytest.raises(Refused, match=complaint):
        replica.apply(users, options="'table' = 'usres'")
    replica.sql("CREATE TABLE t (id INT, v STRING)")
    replica.apply(users, options="'table' = 'usres'")
    assert complaint in replica.messages


def test_one_shard_cannot_empty_the_others(replica):
    replica.apply(postgres("c", 1, row(1), table="a"), options="'table' = 'a'")
    replica.apply(postgres("c", 2, row(2), table="b"), options="'table' = 'b'")
    with pytest.raises(Refused, match=r"a truncate of one of them would delete the other's"):
        replica.apply(postgres("t", 3, table="b"), options="'table' = 'b'")


def test_a_source_column_does_not_hide_the_op(replica):
    events = [
        postgres(op, n, {"id": key, "_op": "x"})
        for n, (op, key) in enumerate([("c", 1), ("c", 2), ("d", 1)], 1)
    ]
    with pytest.raises(Refused, match=r"has a column _op of its own"):
        replica.apply(*events, clauses="APPLY AS DELETE WHEN _op = 'd'")
    assert replica.apply(*events) == [(2, "x")]


def test_a_query_must_pass_on_deletes_and_unchanged_values(replica):
    def apply(path, hidden, clauses=""):
        source = f"(SELECT *, {hidden} FROM '{path}' WITH ('format' = 'debezium'))"
        return replica.sql(f"""AUTO CDC INTO t FROM {source} KEYS (id) SEQUENCE BY _sequence
            COLUMNS id, v {clauses}; FROM t""")

    with pytest.raises(Refused, match=r"does not use _op"):
        apply(replica.land(postgres("d", 1, row(1))), "_sequence")
    path = replica.land(postgres("c", 1, row(1, "large")), postgres("u", 2, row(1, UNCHANGED)))
    with pytest.raises(Refused, match=r"COLUMNS TO UPDATE _columns"):
        apply(path, "_sequence")
    assert apply(path, "_sequence, _columns", "COLUMNS TO UPDATE _columns") == [(1, "large")]


def test_kafka_connects_folders_are_no_columns(replica):
    path = replica.land(postgres("c", 1, row(1)), None)
    (replica.folder / "topic/partition=0").mkdir(parents=True)
    (replica.folder / path).rename(replica.folder / "topic/partition=0/a.json")
    assert replica.sql(replica.statement("topic", "'schema' = 'id INT'") + "FROM t") == [(1, "v")]
    assert "Warning" not in replica.messages
    assert replica.sql("SELECT partition FROM 'topic' WITH ('format' = 'debezium')") == [(0,)]


def sql_server(op, commit, change, value, snapshot=None):
    lsns = {"commit_lsn": commit, "change_lsn": change, "event_serial_no": change and 1}
    return event(op, row(1, value), {"connector": "sqlserver", "snapshot": snapshot, **lsns})


def oracle(op, commit, change, value, **more):
    return event(op, row(1, value), {"scn": change, "commit_scn": commit, **more})


def mongodb(op, millis, value, **more):
    source = {"connector": "mongodb", "collection": "c", "ts_ms": millis, "ord": 1, **more}
    return event(op, f'{{"id": {{"$numberLong": "1"}}, "v": "{value}"}}', source)


# One row's events, oldest first. Each has an incremental snapshot that repairs a missed update.
STREAMS = {
    "postgres": [
        postgres("r", 500, row(1, "a"), snapshot="last"),
        postgres("u", 400, row(1, "b")),
        postgres("r", 700, row(1, "c"), snapshot="incremental", last_commit=700),
        postgres("u", 650, row(1, "d"), last_commit=800),
        postgres("u", 800, row(1, "e"), last_commit=800),
    ],
    "mysql": [
        mysql("u", 100, row(1, "a"), number=3),
        mysql("r", 200, row(1, "b"), snapshot="incremental"),
        mysql("u", 200, row(1, "c")),
    ],
    "sql server": [
        sql_server("r", "00000031:00000640:0005", None, "a", "last"),
        sql_server("u", "00000032:00000010:0001", "00000031:00000100:0002", "b"),
        sql_server("u", "00000032:00000010:0001", "00000032:00000008:0001", "c"),
        sql_server("r", "00000032:00000b10:0007", "00000032:00000b10:0002", "d", "incremental"),
        sql_server("u", "000000a0:00000001:0001", "00000031:00000001:0001", "e"),
    ],
    "oracle": [
        oracle("r", None, "950", "a", snapshot="last"),
        oracle("u", "1001", "900", "b", txSeq=1),
        oracle("u", "1001", "900", "c", txSeq=2),
        oracle("r", "1100", "1099", "d", snapshot="incremental"),
        oracle("u", "10000", "999", "e"),
    ],
    "mongodb": [
        mongodb("r", 5000, "a", snapshot="true"),
        mongodb("u", 4000, "b"),
        mongodb("r", 6000, "c", snapshot="incremental"),
        mongodb("u", 7000, "d"),
    ],
}


@pytest.mark.parametrize("database", STREAMS)
def test_events_rank_where_they_stand_in_the_stream(replica, database):
    events = STREAMS[database]
    path = replica.land(*reversed(events))
    rows = replica.sql(
        replica.statement(path, clauses=TYPE_2) + "SELECT v FROM t ORDER BY __START_AT"
    )
    assert rows == [(letter,) for letter in "abcde"[: len(events)]]


def snapshot(source, position, emitted, *keys):
    flags = ["first", *["true"] * (len(keys) - 2), "last"]
    return [
        source("r", position, row(key, f"at {position}"), snapshot=flag, emitted=emitted)
        for key, flag in zip(keys, flags, strict=True)
    ]


@pytest.mark.parametrize("clauses", ["", TYPE_2])
@pytest.mark.parametrize("source", [postgres, mysql])
def test_a_new_snapshot_replaces_the_table(replica, source, clauses):
    second = snapshot(source, 500, 30, 1, 2, 4)
    # In PostgreSQL this transaction was open during the second snapshot.
    late = source("u", 450 if source is postgres else 550, row(4, "late"), emitted=40)
    stream = [source("u", 200, row(1), emitted=20), source("c", 210, row(5), emitted=20)]
    batches = [snapshot(source, 100, 10, 1, 2, 3), stream, second[:1], second[1:], [late]]
    paths = [replica.land(*batch) for batch in batches]
    orders = {"t": paths, "at_once": ["events"], "backwards": paths[::-1], "again": paths * 2}
    for table, order in orders.items():
        statements = [replica.statement(path, clauses=clauses, table=table) for path in order]
        select = (OPEN if clauses else "FROM t ORDER BY ALL").replace("FROM t", f"FROM {table}")
        rows = replica.sql("".join(statements) + select)
        assert rows == [(1, "at 500"), (2, "at 500"), (4, "late")], table


def test_a_partial_snapshot_can_be_merged(replica):
    replica.apply(*snapshot(postgres, 100, 10, 1, 2, 3))
    rows = replica.apply(*snapshot(postgres, 500, 30, 1, 2), options="'snapshots' = 'merge'")
    assert rows == [(1, "at 500"), (2, "at 500"), (3, "at 100")]


def test_a_truncate_closes_every_version(replica):
    replica.apply(postgres("c", 1, row(1)), clauses=TYPE_2)
    events = [postgres("c", 2, row(2)), postgres("t", 3), postgres("c", 4, row(1, "new"))]
    select = "SELECT id, __START_AT.position AS s, __END_AT.position AS e FROM t ORDER BY ALL"
    rows = replica.apply(*events, clauses=TYPE_2, select=select)
    assert rows == [(1, 1, 3), (1, 4, None), (2, 2, 3)]


def test_a_snapshot_of_another_server_asks_for_an_epoch(replica):
    replica.apply(postgres("c", 900, row(9), emitted=10))
    with pytest.raises(Refused, match=r"is from another server.*'epoch' = 1"):
        replica.apply(*snapshot(postgres, 50, 20, 1, 2))
    rows = replica.apply(*snapshot(postgres, 50, 20, 1, 2), options="'epoch' = 1")
    assert rows == [(1, "at 50"), (2, "at 50")]


def timed(source, position, key, value, made, emitted):
    return from_source([source("u", position, row(key, value), emitted=emitted)], ts_ms=made)[0]


@pytest.mark.parametrize("source", [postgres, mysql])
def test_changes_below_the_old_servers_positions_ask_for_an_epoch(replica, source):
    # The old connector lags. The new log starts between the old positions, and then passes them.
    old = [timed(source, 800, 2, "old", 5, 100), timed(source, 900, 1, "old", 10, 101)]
    new = [timed(source, 850, 1, "new", 20, 120), timed(source, 950, 2, "new", 30, 130)]
    complaint = r"from position 900 of log 1 to position 850 of log 1 in '.*{}', line {}.*' = 1"
    with pytest.raises(Refused, match=complaint.format("0001.json", 3)):
        replica.apply(*old, *new)
    replica.sql(replica.statement(replica.land(*new), table="backwards"))
    with pytest.raises(Refused, match=r"from before a failover.*with a lower 'epoch'"):
        replica.sql(replica.statement(replica.land(*old), table="backwards"))
    with pytest.raises(Refused, match=complaint.format("0002.json", 1)):
        replica.sql(replica.statement("events/000[23].json"))
    replica.apply(*old)
    with pytest.raises(Refused, match=complaint.format("0005.json", 1)):
        replica.apply(*new)
    assert replica.apply(*new, options="'epoch' = 1") == [(1, "new"), (2, "new")]


def test_a_failover_is_seen_after_a_snapshot_and_by_an_incremental_one(replica):
    replica.apply(*snapshot(mysql, 900, 10, 1, 2))
    repair = mysql("r", 100, row(1, "new"), snapshot="incremental", emitted=20)
    for lower in (timed(mysql, 100, 1, "new", 20, 21), repair):
        with pytest.raises(Refused, match=r"goes back from position 900"):
            replica.apply(lower)


@pytest.mark.parametrize("source", [postgres, mysql])
def test_a_replay_and_a_long_transaction_are_no_failover(replica, source):
    # The database's clock is ahead of the connector's.
    short, long = timed(source, 100, 1, "short", 90, 21), timed(source, 200, 1, "long", 80, 22)
    replay = [short | {"ts_ms": 50}, long | {"ts_ms": 51}]
    replica.apply(long)
    replica.apply(short)
    assert replica.apply(*replay) == [(1, "long")]
    replica.apply(long, *replay)
    assert replica.sql(replica.statement("events", table="at_once") + "FROM at_once") == [
        (1, "long")
    ]


def test_shards_of_one_name_are_applied_each_by_itself(replica):
    east = from_source(snapshot(postgres, 100, 10, 1, 2), name="east")
    west = from_source(snapshot(postgres, 500, 20, 3, 4), name="west")
    complaint = r"connectors: east, west.*'table' = 'west.shop.public.t'.*'epoch' = 1"
    with pytest.raises(Refused, match=complaint):
        replica.apply(*east, *west)
    replica.apply(*east)
    with pytest.raises(Refused, match=complaint):
        replica.apply(*west)
    east += from_source([timed(postgres, 110, 1, "east", 40, 41)], name="east")
    west += from_source([timed(postgres, 510, 3, "west", 30, 31)], name="west")
    for shard in ("west", "east"):
        rows = replica.apply(*east, *west, options=f"'table' = '{shard}.shop.public.t'")
    assert rows == [(1, "east"), (2, "at 100"), (3, "west"), (4, "at 500")]
    again = from_source(snapshot(postgres, 200, 50, 1, 2), name="east")
    with pytest.raises(Refused, match=r"a new snapshot of one of them would delete the other's"):
        replica.apply(*again, options="'table' = 'east.shop.public.t'")


def test_a_flow_goes_on_once_its_table_is_named_as_a_shard(replica):
    replica.land(*from_source(snapshot(postgres, 100, 10, 1, 2), name="east"))
    replica.pipeline()
    for key in (1, 2):
        replica.land(*from_source([postgres("u", 100 + key, row(key, "new"))], name="east"))
        rows = replica.pipeline(options="'table' = 'east.shop.public.t'")
    assert rows == [(1, "new"), (2, "new")]


@pytest.mark.parametrize("clauses", ["", TYPE_2])
def test_a_further_shard_is_not_hidden_by_the_first_ones_snapshot(replica, clauses):
    for position in (500, 900):
        east = from_source(snapshot(postgres, position, position, 1, 2), name="east")
        replica.apply(*east, clauses=clauses)
    west = from_source(snapshot(postgres, 5000, 20, 3, 4), name="west")
    options = "'table' = 'west.shop.public.t'"
    replica.apply(*east, options=options, clauses=clauses)
    assert "which are of east.shop.public.t" in replica.messages
    with pytest.raises(Refused, match=r"would count as stale.*a higher 'epoch'"):
        replica.apply(*west, options=options, clauses=clauses)
    select = OPEN if clauses else "FROM t ORDER BY ALL"
    rows = replica.apply(*west, options=f"{options}, 'epoch' = 1", clauses=clauses, select=select)
    assert rows == [(1, "at 900"), (2, "at 900"), (3, "at 5000"), (4, "at 5000")]


@pytest.mark.parametrize("options", ["", "'table' = 'old.shop.public.t'"])
def test_a_connector_replaces_another_under_a_new_epoch(replica, options):
    old = from_source(snapshot(postgres, 500, 10, 1, 2, 3), name="old")
    replica.apply(*old, options=options)
    replica.apply(*old)
    new = from_source(snapshot(postgres, 100, 20, 1, 2), name="new")
    with pytest.raises(Refused, match=r"connectors: new, old"):
        replica.apply(*new)
    assert replica.apply(*new, options="'epoch' = 1") == [(1, "at 100"), (2, "at 100")]


@pytest.mark.parametrize("source", [postgres, mysql])
def test_a_table_with_no_record_of_its_snapshots_asks_about_a_new_one(replica, source):
    first = [*snapshot(source, 100, 10, 1, 2, 3), source("u", 110, row(1), emitted=20)]
    replica.sql(f"""
        CREATE TABLE raw AS SELECT *, _sequence
            FROM '{replica.land(*first)}' WITH ('format' = 'debezium');
        AUTO CDC INTO t FROM raw KEYS (id) SEQUENCE BY _sequence COLUMNS id, v""")
    second = snapshot(source, 500, 30, 1, 2)
    with pytest.raises(Refused, match=r"no record of its earlier snapshots.*'epoch' = 1"):
        replica.apply(*second)
    replica.sql(f"BEGIN; {replica.statement('events/0001.json')} ROLLBACK")
    assert replica.apply(*second, options="'epoch' = 1") == [(1, "at 500"), (2, "at 500")]


def test_a_file_keeps_the_epoch_that_it_was_read_under(replica):
    replica.land(postgres("c", 900, row(1, "old server")))
    replica.pipeline()
    replica.land(postgres("u", 100, row(1, "new server")))
    assert replica.pipeline(options="'epoch' = 1") == [(1, "new server")]
    for _ in range(2):
        assert replica.pipeline("--full-refresh", "t", options="'epoch' = 1") == [(1, "new server")]


def test_a_statement_cannot_apply_a_file_again_under_a_higher_epoch(replica):
    replica.apply(postgres("c", 900, row(1, "old server")))
    replica.apply(postgres("u", 100, row(1, "new server")), options="'epoch' = 1")
    with pytest.raises(Refused, match=r"was applied under 'epoch' 0"):
        replica.sql(replica.statement("events", "'epoch' = 1"))


def test_a_compressed_transaction_is_refused(replica):
    inserts = [mysql("c", 7, row(1)), mysql("c", 7, row(2), number=1)]
    update = mysql("u", 7, row(2, "paid"), before=row(2))
    with pytest.raises(Refused, match=r"binlog_transaction_compression"):
        replica.apply(*inserts, update)
    replica.apply(*inserts, *inserts)
    with pytest.raises(Refused, match=r"binlog_transaction_compression"):
        replica.apply(update)
    replica.sql("DROP TABLE t")
    assert replica.apply(*inserts, update, options="'sequence' = 'arrival'") == [
        (1, "v"),
        (2, "paid"),
    ]


def test_a_write_and_a_delete_at_one_position_are_refused(replica):
    with pytest.raises(Refused, match=r"both written and deleted at one position"):
        replica.apply(oracle("c", "9", "8", "a"), oracle("d", "9", "8", "a"))


def move(lsn, old, new, value=UNCHANGED):
    return [postgres("d", lsn, row(old, None)), postgres("c", lsn, row(new, value))]


@pytest.mark.parametrize("clauses", ["", TYPE_2])
def test_a_key_that_two_rows_have_at_once_is_refused(replica, clauses):
    replica.apply(*snapshot(postgres, 1, 1, 1, 2), clauses=clauses)
    with pytest.raises(Refused, match=r"key changes to id = 2 .* deferrable"):
        replica.apply(*move(5, 1, 2, "a"), *move(6, 2, 3, "b"), clauses=clauses)
    select = OPEN if clauses else "FROM t ORDER BY ALL"
    rows = replica.apply(*move(5, 2, 3), *move(6, 1, 2), clauses=clauses, select=select)
    assert rows == [(2, "at 1"), (3, "at 1")]


@pytest.mark.parametrize("clauses", ["", TYPE_2])
@pytest.mark.parametrize("old_key", [1, 9])
@pytest.mark.parametrize("is_delete_apart", [False, True])
def test_a_change_to_a_freed_key_is_refused_if_the_snapshot_may_have_it(
    replica, clauses, old_key, is_delete_apart
):
    select = OPEN if clauses else "FROM t ORDER BY ALL"
    replica.apply(*snapshot(postgres, 1, 1000, 1, 2), clauses=clauses)
    delete = postgres("d", 4, row(2, None))
    if is_delete_apart:
        replica.apply(delete, postgres("c", 5, row(3)), clauses=clauses)
    events = from_source([delete, *move(6, old_key, 2)], ts_ms=999)
    with pytest.raises(Refused, match=r"took the key id = 2 from another row during a snapshot"):
        replica.apply(*events, clauses=clauses)
    rows = replica.apply(
        *events, *snapshot(postgres, 7, 2000, 1, 2), clauses=clauses, select=select
    )
    assert rows == [(1, "at 7"), (2, "at 7")]
    later = from_source([postgres("d", 8, row(2, None)), *move(9, 1, 2)], ts_ms=2001)
    assert replica.apply(*later, clauses=clauses, select=select) == [(2, "at 7")]


@pytest.mark.parametrize("clauses", ["", TYPE_2])
def test_a_change_of_key_that_the_snapshot_has_keeps_the_snapshots_value(replica, clauses):
    events = [*snapshot(postgres, 1, 1000, 2, 3), *from_source(move(5, 1, 2), ts_ms=999)]
    select = OPEN if clauses else "FROM t ORDER BY ALL"
    assert replica.apply(*events, clauses=clauses, select=select) == [(2, "at 1"), (3, "at 1")]


def test_a_sources_members_may_be_written_with_any_escapes(replica):
    path = replica.land(postgres("c", 7, row(1), table="té", last_commit=9))
    file = replica.folder / path
    file.write_text(file.read_text().replace('\\"', "\\u0022"))
    query = f"SELECT _table, _sequence.position FROM '{path}' WITH ('format' = 'debezium')"
    assert replica.sql(query) == [("té", 9)]


def test_sql_servers_delete_and_insert_are_halves_of_one_update(replica):
    def halves(slot, old, new):
        lsns = {
            "commit_lsn": "00000031:00000b10:0020",
            "change_lsn": f"00000031:00000b10:{slot:04}",
        }
        return [
            event(op, row(key, f"at {slot}"), lsns | {"event_serial_no": serial})
            for serial, (op, key) in enumerate([("d", old), ("c", new)], 1)
        ]

    assert replica.apply(*halves(1, 1, 1), *halves(2, 2, 2)) == [(1, "at 1"), (2, "at 2")]
    assert "one sequence" not in replica.messages
    with pytest.raises(Refused, match=r"key changes to id = 2 while another row has that key"):
        replica.apply(*halves(3, 1, 2), *halves(4, 2, 3))


def test_a_value_that_an_earlier_batch_has_deleted_is_an_error(replica):
    delete, insert = move(5, 1, 2)
    replica.apply(postgres("c", 1, row(1, "large")), delete, postgres("c", 6, row(9)))
    with pytest.raises(Refused, match=r"needs the value of 'v' from its old key"):
        replica.apply(insert)
    repair = postgres("r", 7, row(2, "large"), snapshot="incremental")
    assert replica.apply(insert, repair) == [(2, "large"), (9, "v")]


def history(chance):
    """Random events with large values and key changes, and the rows that they should leave."""
    rows, events = {}, []
    for lsn in range(1, 25):
        key, other = chance.sample(range(5), 2)
        if key not in rows:
            rows[key] = {"v": f"v{lsn}", "w": f"w{lsn}"}
            events.append(postgres("c", lsn, {"id": key, **rows[key]}))
            continue
        changed = {name: f"{name}{lsn}" for name in "vw" if chance.random() < 0.3}
        rows[key] |= changed
        sent = {"v": UNCHANGED, "w": UNCHANGED} | changed
        if chance.random() < 0.4:
            events.append(postgres("u", lsn, {"id": key, **sent}))
            continue
        events.append(postgres("d", lsn, {"id": key, "v": None, "w": None}))
        values = rows.pop(key)
        if other not in rows:
            rows[other] = values
            events.append(postgres("c", lsn, {"id": other, **sent}))
    return events, sorted((key, *values.values()) for key, values in rows.items())


def cut(chance, events):
    ends = sorted(chance.sample(range(1, len(events)), 7))
    return [events[start:end] for start, end in zip([0, *ends], [*ends, None], strict=True)]


@pytest.mark.parametrize("clauses", ["", TYPE_2])
@pytest.mark.parametrize("seed", range(3))
def test_changes_of_key_keep_their_values_however_the_stream_is_cut(replica, seed, clauses):
    chance = random.Random(f"{seed} {replica.format}")
    events, rows = history(chance)
    paths = [replica.land(*batch) for batch in cut(chance, events)]
    options = "'schema' = 'id INT, v STRING, w STRING'"
    script = "".join(replica.statement(path, options, clauses) for path in paths)
    assert replica.sql(script + (OPEN if clauses else "FROM t ORDER BY ALL")) == rows
    assert "Warning" not in replica.messages
    replica.sql(replica.statement("events", options, clauses))
    assert "0 inserted, 0 updated, 0 deleted" in replica.messages
    assert "Warning" not in replica.messages


@pytest.mark.parametrize("clauses", ["", TYPE_2])
@pytest.mark.parametrize("seed", range(3))
def test_changes_of_key_keep_their_values_when_each_insert_is_a_batch_early(replica, seed, clauses):
    events, rows = history(random.Random(f"{seed} {replica.format}"))
    batches = [[]]
    for one in events:
        if batches[-1] and batches[-1][-1]["source"]["lsn"] == one["source"]["lsn"]:
            batches.append([batches[-1].pop()])
            batches[-2].append(one)
        else:
            batches[-1].append(one)
    options = "'schema' = 'id INT, v STRING, w STRING'"
    script = "".join(replica.statement(replica.land(*part), options, clauses) for part in batches)
    assert replica.sql(script + (OPEN if clauses else "FROM t ORDER BY ALL")) == rows


@pytest.mark.parametrize("clauses", ["", TYPE_2])
def test_a_value_follows_its_key_when_the_batches_come_backwards(replica, clauses):
    events = [postgres("c", 1, row(1, "a")), postgres("u", 2, row(1, "b"))]
    events += [*move(3, 1, 2), *move(4, 2, 3)]
    paths = [replica.land(one) for one in events]
    for table, order in {"t": paths[::-1], "late": [paths[0], *paths[2:], paths[1]]}.items():
        options = "'schema' = 'id INT, v STRING'"
        script = "".join(replica.statement(path, options, clauses, table) for path in order)
        select = (OPEN if clauses else "FROM t").replace("FROM t", f"FROM {table}")
        assert replica.sql(script + select) == [(3, "b")], table
