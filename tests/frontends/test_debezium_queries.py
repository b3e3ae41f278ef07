"""Tests Debezium events that pass through a query, a table of raw events or an expectation."""

import pytest

from tests.support.change_events import (
    UNCHANGED,
    Refused,
    Replica,
    event,
    field,
    from_source,
    mysql,
    postgres,
)

CLAUSES = """APPLY AS DELETE WHEN _op = 'd' COLUMNS TO UPDATE _columns
    COLUMNS * EXCEPT (_op, _sequence)"""
BY_PARTS = "(_sequence.epoch, _sequence.log, _sequence.position, _sequence.streamed, _sequence.row)"
TEXT = [field("v", "string")]
WITH_DEFAULT = [*TEXT, field("n", "int32", default=11)]


@pytest.fixture(params=["iceberg", "delta"])
def replica(request, tmp_path):
    return Replica(tmp_path, request.param)


def row(key, value="v", **more):
    return {"id": key, "v": value, **more}


def through(replica, select, *events, where="true"):
    source = f"""(SELECT {select}, _op, _sequence, _columns
        FROM '{replica.land(*events)}' WITH ('format' = 'debezium') WHERE {where})"""
    statement = f"AUTO CDC INTO t FROM {source} KEYS (id) SEQUENCE BY _sequence {CLAUSES};"
    return replica.sql(statement + "FROM t ORDER BY ALL")


def test_a_query_may_rename_compute_and_leave_out_columns(replica):
    select = "id, v AS text, upper(v) AS loud, _sequence.position AS lsn, 'eu' AS region"
    rows = through(replica, select, postgres("c", 1, row(1, "large", other=5)))
    assert rows == [(1, "large", "LARGE", 1, "eu")]
    rows = through(replica, select, postgres("u", 2, row(1, UNCHANGED, other=6), columns=TEXT))
    assert rows == [(1, "large", "LARGE", 2, "eu")]
    move = [postgres("d", 3, row(1, None), columns=TEXT), postgres("c", 3, row(2, UNCHANGED))]
    assert through(replica, select, *move) == [(2, "large", "LARGE", 3, "eu")]


def test_computed_columns_pass_through_a_cte_and_a_union(replica):
    paths = [replica.land(postgres("c", key, row(key), columns=TEXT)) for key in (1, 2)]
    parts = [
        f"SELECT *, _op, _sequence, _columns FROM '{path}' WITH ('format' = 'debezium')"
        for path in paths
    ]
    source = f"""(WITH events AS MATERIALIZED ({" UNION ALL ".join(parts)})
        SELECT * EXCLUDE (v), upper(v) AS loud FROM events)"""
    statement = f"AUTO CDC INTO t FROM {source} KEYS (id) SEQUENCE BY _sequence {CLAUSES};"
    assert replica.sql(statement + "FROM t ORDER BY ALL") == [(1, "V"), (2, "V")]


def test_a_column_that_needs_an_unchanged_value_is_refused(replica):
    with pytest.raises(Refused, match=r"value of 'v'.* so 'label' cannot be computed"):
        through(replica, "id, id || v AS label", postgres("u", 2, row(1, UNCHANGED), columns=TEXT))


def test_a_default_follows_an_alias_but_no_computation(replica):
    through(replica, "*", postgres("c", 1, row(1), columns=TEXT))
    added = postgres("c", 2, row(2, n=1), columns=WITH_DEFAULT)
    with pytest.raises(
        Refused, match=r"query that computes from the column.*ADD COLUMN cents <type>"
    ):
        through(replica, "id, v, n * 100 AS cents", added)
    assert through(replica, "id, v, n AS count", added) == [(1, "v", 11), (2, "v", 1)]


def test_a_filter_on_the_table_leaves_the_others_out(replica):
    def apply(*events):
        other = postgres("t", 900, table="other")
        return through(replica, "*", other, *events, where="_table = 't'")

    apply(postgres("c", 1, row(1), columns=TEXT, emitted=1))
    rows = apply(postgres("c", 2, row(2, n=1), columns=WITH_DEFAULT, emitted=2))
    assert rows == [(1, "v", 11), (2, "v", 1)]
    again = postgres("r", 5, row(2, n=3), columns=WITH_DEFAULT, snapshot="last", emitted=3)
    assert apply(again) == [(2, "v", 3)]


def test_tables_of_one_name_in_two_databases_are_refused(replica):
    truncate = mysql("t", 2, None)
    truncate["source"]["db"] = "staging"
    with pytest.raises(Refused, match=r"shop.t and staging.t, which _table does not tell apart"):
        through(replica, "*", mysql("c", 1, row(1)), truncate, where="_table = 't'")


def test_deleted_rows_can_be_kept(replica):
    events = [postgres("c", 1, row(1)), postgres("d", 2, row(1, None)), postgres("t", 3)]
    assert replica.apply(*events, clauses="APPLY AS DELETE WHEN false") == [(1, "v")]
    assert replica.apply(*events, clauses="APPLY AS TRUNCATE WHEN false") == []
    clauses = "APPLY AS DELETE WHEN false APPLY AS TRUNCATE WHEN _op = 't'"
    later = [postgres("c", 4, row(2)), postgres("d", 5, row(2, None))]
    assert replica.apply(*later, clauses=clauses) == [(2, "v")]


def run_pipeline(replica, script, *events):
    replica.land(*events)
    (replica.folder / "p.sql").write_text(replica.setting + script)
    replica.run("pipeline", "run", "p.sql")
    return replica.sql("FROM t ORDER BY ALL")


def test_an_expectation_passes_over_a_value_that_did_not_change(replica):
    script = """
        CREATE STREAMING TABLE t (CONSTRAINT has_v EXPECT (V IS NOT NULL) ON VIOLATION DROP ROW);
        CREATE FLOW f AS AUTO CDC INTO t FROM STREAM('events') WITH ('format' = 'debezium')
            KEYS (id)
    """
    run_pipeline(replica, script, postgres("c", 1, row(1, "large", n=1)))
    events = [postgres("u", 2, row(1, UNCHANGED, n=2)), postgres("c", 3, row(2, None, n=3))]
    assert run_pipeline(replica, script, *events) == [(1, "large", 2)]


def test_an_unchanged_value_excuses_only_its_own_part_of_an_expectation(replica):
    script = """
        CREATE STREAMING TABLE t (
            CONSTRAINT sound EXPECT (v IS NOT NULL AND n > 0) ON VIOLATION DROP ROW);
        CREATE FLOW f AS AUTO CDC INTO t FROM STREAM('events') WITH ('format' = 'debezium')
            KEYS (id)
    """
    run_pipeline(replica, script, postgres("c", 1, row(1, "large", n=1)))
    events = [postgres("u", 2, row(1, UNCHANGED, n=2)), postgres("u", 3, row(1, UNCHANGED, n=-1))]
    assert run_pipeline(replica, script, *events) == [(1, "large", 2)]


def through_raw(replica, *events, sequence="_sequence", more="", options=""):
    script = f"""
        CREATE STREAMING TABLE raw AS SELECT *, _op, _sequence, _columns
            FROM STREAM('events')
            WITH ('format' = 'debezium', 'schema' = 'id INT, v STRING' {options});
        CREATE FLOW f AS AUTO CDC INTO t FROM STREAM(raw) KEYS (id)
            SEQUENCE BY {sequence} {CLAUSES} {more}"""
    return run_pipeline(replica, script, *events)


@pytest.mark.parametrize("more", ["", "STORED AS SCD TYPE 2"])
@pytest.mark.parametrize("source", [postgres, mysql])
@pytest.mark.parametrize("is_streamed", [False, True])
def test_a_new_snapshot_through_a_raw_table_is_refused(replica, source, is_streamed, more):
    through_raw(replica, source("r", 100, row(1), snapshot="first"), more=more)
    stream = [source("u", 110, row(1))] * is_streamed
    through_raw(replica, source("r", 100, row(2), snapshot="last"), *stream, more=more)
    with pytest.raises(Refused, match=r"a new snapshot, at position 200.*files themselves"):
        through_raw(replica, source("r", 200, row(1, "new"), snapshot="last"), more=more)


def test_two_snapshots_in_one_batch_of_a_raw_table_are_refused(replica):
    snapshots = [postgres("r", lsn, row(lsn), snapshot="last") for lsn in (100, 200)]
    with pytest.raises(Refused, match=r"a new snapshot, at position 200"):
        through_raw(replica, *snapshots)


def test_a_first_snapshot_passes_through_a_raw_table(replica):
    def document(key, flag):
        source = {"connector": "mongodb", "ts_ms": 5000 + key, "ord": -1, "snapshot": flag}
        return event("r", f'{{"id": {key}, "v": "v"}}', source)

    through_raw(replica, document(1, "first"), document(2, "true"))
    assert len(through_raw(replica, document(3, "true"), document(4, "last"))) == 4


def test_an_incremental_snapshot_passes_through_a_raw_table_as_the_error_says(replica):
    first = [postgres("r", 100, row(1), snapshot="last"), postgres("c", 90, row(2))]
    through_raw(replica, *first)
    repair = postgres("r", 200, row(1, "repaired"), snapshot="incremental")
    with pytest.raises(Refused) as refusal:
        through_raw(replica, repair)
    assert BY_PARTS in str(refusal.value)
    assert through_raw(replica, sequence=BY_PARTS) == [(1, "repaired"), (2, "v")]
    assert through_raw(replica, postgres("d", 210, row(2, None))) == [(1, "repaired")]


def test_a_new_column_through_a_raw_table_is_refused_until_it_is_added(replica):
    through_raw(replica, postgres("c", 1, row(1), columns=TEXT))
    added = postgres("c", 2, row(2, n=1), columns=[*TEXT, field("n", "int32")])
    with pytest.raises(Refused, match=r"new column 'n'.*ADD COLUMN n int.*files themselves"):
        through_raw(replica, added)
    replica.sql("ALTER TABLE t ADD COLUMN n int")
    assert through_raw(replica) == [(1, "v", None), (2, "v", 1)]


@pytest.mark.parametrize("more", ["", "STORED AS SCD TYPE 2"])
def test_a_column_that_comes_within_one_batch_of_a_raw_table_must_be_declared(replica, more):
    added = postgres("c", 2, row(2, n=1), columns=WITH_DEFAULT)
    with pytest.raises(
        Refused, match=r"oldest event lacks the column 'n'.*keys and the column n int"
    ):
        through_raw(replica, added, postgres("c", 1, row(1), columns=TEXT), more=more)
    through_raw(replica, more=f"{more}; CREATE STREAMING TABLE t (id int, n int)")
    assert replica.sql("SELECT id, v, n FROM t ORDER BY id") == [(1, "v", None), (2, "v", 1)]


def test_a_failover_is_seen_on_the_way_into_a_raw_table(replica):
    def change(position, value, millis, name="shop"):
        update = postgres("u", position, row(1, value), emitted=millis)
        return from_source([update], ts_ms=millis, name=name)

    through_raw(replica, *change(900, "old", 10))
    assert through_raw(replica, change(900, "old", 10)[0] | {"ts_ms": 15}) == [(1, "old")]
    with pytest.raises(Refused, match=r"goes back from position 900.*'epoch' = 1"):
        through_raw(replica, *change(100, "new", 20))
    assert through_raw(replica, options=", 'epoch' = 1") == [(1, "new")]
    with pytest.raises(Refused, match=r"several connectors: other, shop.*'epoch' = 2"):
        through_raw(replica, *change(200, "newer", 30, "other"), options=", 'epoch' = 1")


def test_a_changed_key_keeps_its_values_through_a_raw_table(replica):
    through_raw(replica, postgres("c", 1, row(1, "large")))
    move = [postgres("d", 2, row(1, None)), postgres("c", 2, row(2, UNCHANGED))]
    assert through_raw(replica, *move) == [(2, "large")]
    through_raw(replica, postgres("d", 3, row(2, None)))
    assert through_raw(replica, postgres("c", 3, row(3, UNCHANGED))) == [(3, "large")]
