"""Tests Spark and Tarn taking turns on one warehouse."""

import pytest

LINEAGE = "id, v, _row_id, _last_updated_sequence_number"


def test_spark_reads_the_same_rows_after_updates_and_deletes(tarn, spark, apply):
    apply("big", "SELECT i, 'first ' || i, 1 FROM range(300000) r(i)")
    apply("big", "SELECT i, if(i % 2 = 0, 'second', NULL), 2 FROM range(0, 310000, 7) r(i)")
    apply("big", "SELECT i, if(i % 3 = 0, 'third', NULL), 3 FROM range(0, 310000, 11) r(i)")

    def value(i):
        if i % 11 == 0:
            return "third" if i % 3 == 0 else None
        if i % 7 == 0:
            return "second" if i % 2 == 0 else None
        return f"first {i}" if i < 300000 else None

    rows = spark(f"SELECT {LINEAGE} FROM big")
    assert {row[0]: row[1] for row in rows} == {i: value(i) for i in range(310000) if value(i)}
    assert rows == tarn(f"SELECT {LINEAGE} FROM big")
    assert spark("SELECT v FROM big WHERE id = 14") == [("second",)]
    assert spark("SELECT DISTINCT file_format FROM lake.default.big.delete_files") == [("PUFFIN",)]
    for snapshot, count in spark(
        "SELECT snapshot_id, int(summary['total-records']) - int(summary['total-position-deletes'])"
        " FROM lake.default.big.snapshots"
    ):
        query = f"SELECT count(*) FROM big VERSION AS OF {snapshot}"
        assert spark(query) == tarn(query) == [(count,)]


@pytest.mark.parametrize("mode", ["merge-on-read", "copy-on-write"])
def test_we_read_and_go_on_applying_after_spark_has_written(tarn, spark, apply, mode):
    table = mode.replace("-", "_")
    apply(table, "VALUES (1, 'a', 5), (2, 'b', 5), (3, 'c', 5), (4, 'd', 5), (5, 'e', 5)")
    apply(table, "VALUES (4, NULL, 6), (5, 'f', 6)")
    spark(
        f"ALTER TABLE {table} SET TBLPROPERTIES"
        f" ('write.update.mode' = '{mode}', 'write.delete.mode' = '{mode}')"
    )
    spark(f"UPDATE {table} SET v = 'spark' WHERE id = 1")
    spark(f"DELETE FROM {table} WHERE id = 2")
    spark(f"INSERT INTO {table} VALUES (6, 'g', NULL)")

    assert tarn(f"FROM {table}") == [(1, "spark"), (3, "c"), (5, "f"), (6, "g")]
    assert tarn(f"SELECT {LINEAGE} FROM {table}") == spark(f"SELECT {LINEAGE} FROM {table}")
    assert tarn(f"SELECT *, _change_type FROM CHANGES({table}, 3)") == [
        (1, "a", "UPDATE_BEFORE"),
        (1, "spark", "UPDATE_AFTER"),
        (2, "b", "DELETE"),
        (6, "g", "INSERT"),
    ]

    # Spark's update kept the row's versions, and the tombstone of 4 is still there.
    apply(table, "VALUES (1, 'late', 4), (3, 'new', 7), (4, 'late', 5), (6, NULL, 0)")
    assert spark(f"SELECT id, v FROM {table}") == [(1, "spark"), (3, "new"), (5, "f")]


def test_state_survives_sparks_maintenance_but_not_its_rollback(tarn, spark, apply):
    apply("kept", "VALUES (1, 'a', 5), (2, 'b', 5), (3, 'c', 5)")
    apply("kept", "VALUES (1, 'x', 6), (2, NULL, 6)")
    ids = tarn("SELECT id, _row_id FROM kept")
    spark(
        "CALL lake.system.rewrite_data_files('default.kept', options => map('rewrite-all', 'true'))"
    )
    assert tarn("FROM CHANGES(kept, 3)") == []
    spark("CALL lake.system.rewrite_manifests('default.kept')")
    spark("CALL lake.system.expire_snapshots('default.kept', TIMESTAMP '2200-01-01', 1)")

    apply("kept", "VALUES (1, 'late', 5), (2, 'late', 5), (3, 'y', 7)")
    assert spark("SELECT id, v FROM kept") == [(1, "x"), (3, "y")]
    assert spark("SELECT id, _row_id FROM kept") == ids

    [(first,)] = spark("SELECT min_by(snapshot_id, committed_at) FROM lake.default.kept.snapshots")
    spark(f"CALL lake.system.rollback_to_snapshot('default.kept', {first})")
    with pytest.raises(RuntimeError, match=r"55000.*rolled back"):
        apply("kept", "VALUES (1, 'z', 9)")


def test_spark_reads_every_type_and_its_bounds(tarn, spark):
    tarn(
        """CREATE TABLE typed (
             id BIGINT PRIMARY KEY, b BOOLEAN, f FLOAT, d DOUBLE, small DECIMAL(4, 1),
             big DECIMAL(25, 3), day DATE, ts TIMESTAMP, tz TIMESTAMPTZ, s STRING COMMENT 'text',
             u UUID, bytes BINARY, l ARRAY<INT>, m MAP<STRING, STRUCT<x: INT>>, st STRUCT<y: INT>)
           COMMENT 'all types';
           INSERT INTO typed VALUES (1, true, 1.5, -0.25, -12.5, 1234567890123456789012.345,
             '1999-12-31', '2026-03-01 12:00:00.000001', '2026-03-01 12:00:00+02',
             'a string of more than sixteen characters é', 'f79c3e09-677c-4bbd-a479-3f349cb785e7',
             '\\xFF\\x00', [1, NULL], MAP {'k': {x: 2}}, {y: 3});
           INSERT INTO typed (id) VALUES (2)"""
    )
    for condition in [
        "b AND f = 1.5 AND d = -0.25 AND small = -12.5 AND big = 1234567890123456789012.345",
        "day = DATE '1999-12-31' AND ts = TIMESTAMP_NTZ '2026-03-01 12:00:00.000001'",
        "tz = TIMESTAMP '2026-03-01 10:00:00Z' AND bytes = X'FF00'",
        "s = 'a string of more than sixteen characters é'",
        "u = 'f79c3e09-677c-4bbd-a479-3f349cb785e7'",
        "l = array(1, NULL) AND m['k'].x = 2 AND st.y = 3",
    ]:
        assert spark(f"SELECT id FROM typed WHERE {condition}") == [(1,)], condition
    assert spark("SELECT id FROM typed WHERE s IS NULL AND st IS NULL") == [(2,)]
    assert ("s", "string", "text") in spark("DESC typed")
    assert ("Comment", "all types", "") in spark("DESC EXTENDED typed")
    assert ("Comment", "hello") in spark("DESC NAMESPACE made_by_tarn")


def test_we_write_into_a_table_that_spark_made(tarn, spark, apply):
    spark("CREATE NAMESPACE made_by_spark")
    spark(
        "CREATE TABLE made_by_spark.t USING iceberg TBLPROPERTIES ('format-version' = '2')"
        " AS SELECT /*+ COALESCE(1) */ id, 'spark' AS v FROM range(3)"
    )
    apply("made_by_spark.t", "VALUES (0, 'spark', 1)")
    spark("ALTER TABLE made_by_spark.t SET TBLPROPERTIES ('format-version' = '3')")
    apply("made_by_spark.t", "VALUES (1, 'tarn', 1), (2, NULL, 1)")
    assert spark("SELECT id, v FROM made_by_spark.t") == [(0, "spark"), (1, "tarn")]
    query = f"SELECT {LINEAGE} FROM made_by_spark.t"
    assert spark(query) == tarn(query)


def test_spark_reads_an_empty_table_a_replaced_one_and_an_emptied_one(tarn, spark, apply):
    tarn("CREATE TABLE again (a INT)")
    assert spark("SELECT * FROM again") == []
    tarn("INSERT INTO again VALUES (1); CREATE OR REPLACE TABLE again (b STRING)")
    assert spark("SELECT b FROM again") == []
    apply("emptied", "VALUES (1, 'a', 1)")
    apply("emptied", "VALUES (1, NULL, 2)")
    assert spark("SELECT * FROM emptied") == []
    tarn("CREATE OR REPLACE TABLE emptied AS SELECT 'new' AS c")
    assert spark("SELECT * FROM emptied") == [("new",)]
