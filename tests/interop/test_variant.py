"""Tests that Spark and Tarn read each other's variants, in both formats, shredded or not."""

import json

import pyarrow.parquet as pq
import pytest

DOCUMENTS = [
    '{"z":1,"m":2,"user":{"name":"ann","age":30},"price":1.25,"tags":["a",{"b":null}]}',
    '{"z":70000,"m":"two","user":{"name":null},"price":2.75,"Z":true}',
    '{"z":3,"m":4,"user":7,"price":3.15,"é":"ü"}',
    "[1,[2]]",
    '"text"',
    "null",
    "{}",
]
VALUES = ", ".join(f"({i}, '{text}')" for i, text in enumerate(DOCUMENTS)) + ", (99, NULL)"
ROWS = f"SELECT k, parse_json(j) AS v FROM (VALUES {VALUES}) s(k, j)"
EXPECTED = {**{i: json.loads(text) for i, text in enumerate(DOCUMENTS)}, 99: "missing"}
PATHS = """SELECT k, try_variant_get(v, '$.z', 'int') AS z, try_variant_get(v, '$.m', 'int') AS m,
           try_variant_get(v, '$.user.name', 'string') AS name FROM {} WHERE k < 4"""
FOUND = [(0, 1, 2, "ann"), (1, 70000, None, None), (2, 3, 4, None), (3, None, None, None)]


def documents(rows):
    return {k: "missing" if text is None else json.loads(text) for k, text in rows}


def is_shredded(folder):
    files = [path for path in folder.rglob("*.parquet") if "_delta_log" not in path.parts]
    return any("typed_value" in str(pq.ParquetFile(path).schema) for path in files)


@pytest.mark.parametrize("shredding", ["none", "auto"])
@pytest.mark.parametrize("kind", ["iceberg", "delta"])
def test_spark_reads_ours(tarn, spark, delta_spark, warehouse, kind, shredding):
    name = f"our_{kind}_{shredding}"
    folder = warehouse / "default" / name
    tarn(
        f"""CREATE TABLE {name} USING {kind}
            TBLPROPERTIES ('write.variant.shredding' = '{shredding}')
            AS SELECT k, v, {{v: v}} AS s FROM ({ROWS})"""
    )
    assert is_shredded(folder) == (shredding == "auto")
    other, table = (spark, name) if kind == "iceberg" else (delta_spark, f"delta.`{folder}`")
    for column in ["v", "s.v"]:
        assert documents(other(f"SELECT k, to_json({column}) FROM {table}")) == EXPECTED
    assert other(PATHS.format(table)) == FOUND

    other(f"INSERT INTO {table} (k, v) VALUES (100, parse_json('[100]'))")
    assert tarn(f"SELECT v FROM {name} WHERE k = 100") == [([100],)]


@pytest.mark.parametrize("kind", ["iceberg", "delta"])
def test_spark_reads_our_lists_of_variants(tarn, spark, delta_spark, warehouse, kind):
    name = f"listed_{kind}"
    tarn(
        f"""CREATE TABLE {name} USING {kind} TBLPROPERTIES ('write.variant.shredding' = 'auto')
            AS SELECT k, [v] AS l FROM ({ROWS})"""
    )
    folder = warehouse / "default" / name
    other, table = (spark, name) if kind == "iceberg" else (delta_spark, f"delta.`{folder}`")
    assert documents(other(f"SELECT k, to_json(l[0]) FROM {table}")) == EXPECTED


@pytest.mark.parametrize("shreds", ["false", "true"])
@pytest.mark.parametrize("kind", ["iceberg", "delta"])
def test_we_read_sparks(tarn, spark, delta_spark, warehouse, kind, shreds):
    name = f"their_{kind}_{shreds}"
    folder = warehouse / "default" / name
    if kind == "iceberg":
        table = name
        spark(
            f"""CREATE TABLE {name} (k INT, v VARIANT) USING iceberg TBLPROPERTIES (
                'format-version' = '3', 'write.parquet.shred-variants' = '{shreds}')"""
        )
        other, target = spark, name
    else:
        table = f"'{folder}'"
        delta_spark(
            f"""CREATE TABLE delta.`{folder}` (k INT, v VARIANT) USING delta
                TBLPROPERTIES ('delta.enableVariantShredding' = '{shreds}')"""
        )
        other, target = delta_spark, f"delta.`{folder}`"
    # Spark shreds only a file whose values are all of one kind.
    for condition in ["k < 3", "k >= 3"]:
        other(f"INSERT INTO {target} {ROWS} WHERE {condition}")
    assert is_shredded(folder) == (shreds == "true")
    assert documents(tarn(f"SELECT k, variant_to_json(v) FROM {table}")) == EXPECTED
    assert tarn(PATHS.format(table)) == FOUND
