"""Tests that Spark and Tarn see each other's namespaces, comments, properties, schemas, views."""

import pytest
from deltalake import DeltaTable


def facts(rows):
    return {row[0]: row[1] for row in rows}


@pytest.fixture(params=["tarn writes", "spark writes"])
def sides(request, tarn, spark):
    """The writer, the reader, and a namespace for them."""
    if request.param == "tarn writes":
        return tarn, spark, "by_tarn"
    return spark, tarn, "by_spark"


def test_namespaces(sides):
    write, read, ns = sides
    write(f"CREATE NAMESPACE {ns}_n COMMENT 'first' WITH PROPERTIES ('a' = '1', 'b' = '2')")
    write(f"CREATE NAMESPACE {ns}_n.child")
    write(f"COMMENT ON NAMESPACE {ns}_n IS 'second'")
    write(f"ALTER NAMESPACE {ns}_n SET PROPERTIES ('a' = '3')")
    write(f"ALTER NAMESPACE {ns}_n UNSET PROPERTIES ('b')")
    assert read(f"SHOW NAMESPACES IN {ns}_n") == [(f"{ns}_n.child",)]
    seen = facts(read(f"DESC NAMESPACE EXTENDED {ns}_n"))
    assert (seen["Comment"], seen["Properties"]) == ("second", "((a,3))")
    assert seen["Owner"] == facts(write(f"DESC NAMESPACE {ns}_n"))["Owner"]


ALTERATIONS = [
    "COMMENT ON TABLE {} IS 'second'",
    "ALTER TABLE {} SET TBLPROPERTIES ('a' = '3')",
    "ALTER TABLE {} UNSET TBLPROPERTIES ('b')",
    "ALTER TABLE {} ADD COLUMN s.y STRING",
    "ALTER TABLE {} RENAME COLUMN v TO w",
    "ALTER TABLE {} DROP COLUMN gone",
    "ALTER TABLE {} ALTER COLUMN id TYPE BIGINT",
    "ALTER TABLE {} ALTER COLUMN w FIRST",
    "ALTER TABLE {} ALTER COLUMN id COMMENT 'the key'",
]
COLUMNS = "(id INT, v STRING, gone INT, s STRUCT<x: INT>)"
ALTERED = [
    ("id", "bigint", "the key"),
    ("s", "struct<x:int,y:string>", None),
    ("w", "string", None),
]


def check_altered(read, table):
    assert read(f"DESC {table}") == ALTERED
    assert facts(read(f"DESC EXTENDED {table}"))["Comment"] == "second"
    properties = facts(read(f"SHOW TBLPROPERTIES {table}"))
    assert properties["a"] == "3"
    assert not {"b", "comment"} & properties.keys()
    assert [row[:2] for row in read(f"SELECT * FROM {table}")] == [("one", 1)]


def test_iceberg_tables(sides):
    write, read, ns = sides
    write(f"CREATE NAMESPACE {ns}_t")
    table = f"{ns}_t.old"
    write(f"CREATE TABLE {table} {COLUMNS} COMMENT 'first' TBLPROPERTIES ('a' = '1', 'b' = '2')")
    write(f"INSERT INTO {table} VALUES (1, 'one', 0, NULL)")
    for alteration in ALTERATIONS:
        write(alteration.format(table))
    write(f"ALTER TABLE {table} RENAME TO {ns}_t.renamed")
    assert read(f"SHOW TABLES IN {ns}_t") == [(f"{ns}_t", "renamed", False)]
    check_altered(read, f"{ns}_t.renamed")


@pytest.mark.parametrize("tarn_writes", [True, False])
def test_delta_tables(tarn, delta_spark, tmp_path, tarn_writes):
    write, read = (tarn, delta_spark) if tarn_writes else (delta_spark, tarn)
    table = f"shared_{tarn_writes}"
    write(
        f"""CREATE TABLE {table} {COLUMNS} USING delta LOCATION '{tmp_path}' COMMENT 'first'
            TBLPROPERTIES ('a' = '1', 'b' = '2', 'delta.columnMapping.mode' = 'name',
                           'delta.enableTypeWidening' = 'true')"""
    )
    write(f"INSERT INTO {table} VALUES (1, 'one', 0, NULL)")
    for alteration in ALTERATIONS:
        write(alteration.format(table))
    read(f"CREATE TABLE {table} USING delta LOCATION '{tmp_path}'")
    check_altered(read, table)


def test_views(sides):
    write, read, ns = sides
    write(f"CREATE NAMESPACE {ns}_v")
    write(f"CREATE TABLE {ns}_v.t AS SELECT 1 AS id")
    write(
        f"""CREATE VIEW {ns}_v.v (n COMMENT 'how many') COMMENT 'counts'
            AS SELECT count(*) FROM {ns}_v.t"""
    )
    assert read(f"SHOW VIEWS IN {ns}_v") == [(f"{ns}_v", "v", False)]
    assert read(f"SELECT n FROM {ns}_v.v") == [(1,)]
    read(f"ALTER VIEW {ns}_v.v SET TBLPROPERTIES ('k' = 'v')")
    assert facts(write(f"SHOW TBLPROPERTIES {ns}_v.v"))["k"] == "v"
    assert write(f"DESC {ns}_v.v") == [("n", "bigint", "how many")]


def test_others_read_a_transaction_as_one_commit(tarn, spark, delta_spark, warehouse):
    for name, clauses in [
        ("one_iceberg", ""),
        ("one_delta", "USING delta TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')"),
    ]:
        tarn(
            f"""CREATE TABLE {name} (id INT PRIMARY KEY, v STRING) {clauses};
                INSERT INTO {name} VALUES (1, 'a'), (2, 'b');
                BEGIN;
                INSERT INTO {name} VALUES (3, 'c'), (4, 'd');
                UPDATE {name} SET v = 'x' WHERE id IN (1, 3);
                DELETE FROM {name} WHERE id = 4;
                COMMIT;
                ANALYZE {name}"""
        )
    folder = warehouse / "default" / "one_delta"
    rows = [(1, "x"), (2, "b"), (3, "x")]
    assert spark("SELECT * FROM one_iceberg") == rows
    assert delta_spark(f"SELECT * FROM delta.`{folder}`") == rows
    assert delta_spark(f"SELECT id, v, _change_type FROM table_changes('delta.`{folder}`', 2)") == [
        (1, "a", "update_preimage"),
        (1, "x", "update_postimage"),
        (3, "x", "insert"),
    ]
    assert DeltaTable(folder).version() == 3
