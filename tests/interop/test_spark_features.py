"""Tests that Spark and Tarn understand each other's partitions, defaults, refs and sort orders."""

import pytest


@pytest.mark.parametrize("version", [2, 3])
def test_both_put_a_row_in_the_same_partition(tarn, spark, version):
    table = f"default.same{version}"
    tarn(
        f"""CREATE TABLE {table} (who STRING, b BOOLEAN, d DOUBLE, big DECIMAL(30, 2), s STRING,
              bytes BINARY, tz TIMESTAMPTZ, `a b` INT)
            PARTITIONED BY (b, d, truncate(100, big), bucket(999, big), truncate(2, s),
              bucket(999, s), bucket(999, bytes), hour(tz), bucket(999, tz), `a b`)
            TBLPROPERTIES ('format-version' = '{version}')"""
    )
    values = (
        "true, CAST('NaN' AS DOUBLE), -12345678901234567890.01, '日本語', unhex('FF00'), "
        "CAST('1969-12-31 23:59:59.999999Z' AS TIMESTAMP_LTZ), -1"
    )
    tarn(f"INSERT INTO {table} VALUES ('tarn', {values})")
    spark(f"INSERT INTO {table} VALUES ('spark', {values})")
    for engine in (tarn, spark):
        assert engine(f"SELECT record_count, file_count FROM {table}.partitions") == [(2, 2)]
        assert engine(f"SELECT count(*) FROM {table} WHERE s = '日本語' AND big < 0") == [(2,)]


def test_spark_finds_each_uuid_partition(tarn, spark):
    ids = [f"{head}9c3e09-677c-4bbd-a479-3f349cb785e7" for head in ("07", "7f", "f7")]
    tarn("CREATE TABLE by_uuid (u UUID) PARTITIONED BY (u)")
    tarn("INSERT INTO by_uuid VALUES " + ", ".join(f"('{u}')" for u in ids))
    for u in ids:
        assert spark(f"SELECT u FROM by_uuid WHERE u = '{u}'") == [(u,)]


def test_spark_reads_our_defaults_branches_and_tags(tarn, spark):
    tarn(
        """CREATE TABLE refs AS SELECT 1 AS id;
           ALTER TABLE refs CREATE TAG one RETAIN 3 DAYS;
           ALTER TABLE refs CREATE BRANCH side;
           ALTER TABLE refs ADD COLUMNS (price DECIMAL(9, 2) DEFAULT -1.5, f FLOAT DEFAULT 0.5,
             ts TIMESTAMPTZ DEFAULT '2026-03-01 12:00:00+02', bytes BINARY DEFAULT 'a');
           INSERT INTO refs.branch_side (id) VALUES (2)"""
    )
    defaults = "price = -1.5 AND f = 0.5 AND ts = '2026-03-01 10:00:00Z' AND hex(bytes) = '61'"
    assert spark(f"SELECT id FROM default.refs.branch_side WHERE {defaults}") == [(1,), (2,)]
    assert spark("SELECT * FROM default.refs.tag_one") == [(1,)]
    spark("DELETE FROM default.refs.branch_side WHERE id = 1")
    assert tarn("SELECT id FROM refs.branch_side") == [(2,)]
    spark("CALL lake.system.fast_forward('default.refs', 'main', 'side')")
    assert tarn("SELECT id FROM refs") == [(2,)]
    query = "SELECT * FROM default.refs.refs"
    assert spark(query) == tarn(query)


def test_optimize_keeps_sparks_sort_order(tarn, spark):
    spark("CREATE TABLE sorted (id INT, v STRING) USING iceberg")
    spark("ALTER TABLE sorted WRITE ORDERED BY truncate(10, id) DESC NULLS FIRST, v")
    spark("INSERT INTO sorted VALUES (1, 'b'), (15, 'z')")
    tarn("INSERT INTO sorted VALUES (2, 'a'), (NULL, 'n'), (11, 'y'); OPTIMIZE sorted")
    assert spark("SELECT _pos, v FROM sorted") == list(enumerate("nyzab"))
    assert spark("SELECT sort_order_id FROM default.sorted.files") == [(1,)]


def test_we_read_sparks_avro_and_upgrade_its_version_1(tarn, spark):
    spark(
        """CREATE TABLE first USING iceberg PARTITIONED BY (id, day)
           TBLPROPERTIES ('format-version' = '1', 'write.format.default' = 'avro') AS
           SELECT id, DATE '2026-03-01' AS day, 1.5 AS price, map(id, array(struct(id AS x))) AS m,
             map('k', 1.5D) AS named, TIMESTAMP '2026-03-01 10:00:00Z' AS tz FROM range(3)"""
    )
    spark("ALTER TABLE first DROP PARTITION FIELD day")
    query = "SELECT id, price, named['k'] = 1.5, tz = '2026-03-01 10:00:00Z' FROM first"
    assert tarn(query) == spark(query)
    with pytest.raises(RuntimeError, match=r"0A000.*'format-version' = '2'"):
        tarn("DELETE FROM first WHERE id = 1")
    tarn("ALTER TABLE first SET TBLPROPERTIES ('format-version' = '2')")
    tarn("UPDATE first SET id = 7 WHERE id = 1; OPTIMIZE first")
    assert spark("SELECT id, map_values(m)[0][0].x FROM first") == [(0, 0), (2, 2), (7, 1)]
