"""Tests Delta tables that Tarn shares with delta-rs and Spark."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, QueryBuilder, write_deltalake


def tuples(data, columns):
    return sorted((tuple(row[c] for c in columns) for row in pa.table(data).to_pylist()), key=repr)


def delta_rs(folder, columns=("id", "v")):
    query = QueryBuilder().register("t", DeltaTable(folder)).execute("SELECT * FROM t")
    return tuples(query.read_all(), columns)


@pytest.mark.parametrize("vectors", ["true", "false"])
def test_others_read_a_flows_table_and_its_change_files(
    tarn, delta_spark, apply, warehouse, vectors
):
    name = f"flow_{vectors}"
    folder = warehouse / "default" / name
    tarn(
        f"""CREATE TABLE {name} (id INT, v STRING) USING delta TBLPROPERTIES (
            'delta.enableDeletionVectors' = '{vectors}', 'delta.enableChangeDataFeed' = 'true',
            'delta.checkpointInterval' = '2')"""
    )
    apply(name, "VALUES (1, 'a', 1), (2, 'b', 1), (3, 'c', 1)")
    apply(name, "VALUES (1, 'x', 2), (2, NULL, 2), (4, 'd', 2)")
    rows = [(1, "x"), (3, "c"), (4, "d")]
    assert delta_rs(folder) == delta_spark(f"SELECT id, v FROM delta.`{folder}`") == rows

    columns = ["id", "v", "_change_type"]
    query = f"SELECT {', '.join(columns)} FROM"
    changes = tarn(f"{query} CHANGES({name}, 2)")
    assert len(changes) == 4
    assert delta_spark(f"{query} table_changes('delta.`{folder}`', 2)") == changes
    assert tuples(DeltaTable(folder).load_cdf(2).read_all(), columns) == changes

    # The flow still knows what is late once Spark has rewritten and cleaned the table.
    delta_spark(f"REORG TABLE delta.`{folder}` APPLY (PURGE)")
    delta_spark(f"OPTIMIZE delta.`{folder}`")
    delta_spark(f"VACUUM delta.`{folder}` RETAIN 0 HOURS")
    apply(name, "VALUES (1, 'late', 1), (2, 'late', 1)")
    assert tarn(f"FROM {name}") == rows


@pytest.mark.parametrize("names", [[None, "5% off", "a:b", "north east"], [None, "x", "y", "z"]])
def test_taking_turns_with_delta_rs(tarn, tmp_path, names):
    rows = pa.table({"id": range(8), "v": names * 2})
    write_deltalake(
        tmp_path, rows, partition_by="v", configuration={"delta.enableChangeDataFeed": "true"}
    )
    DeltaTable(tmp_path).delete("id = 0")
    DeltaTable(tmp_path).create_checkpoint()
    protocol = repr(DeltaTable(tmp_path).protocol())
    tarn(f"UPDATE '{tmp_path}' SET v = '{names[2]}' WHERE id = 1")
    tarn(f"DELETE FROM '{tmp_path}' WHERE id > 4")
    DeltaTable(tmp_path).update(new_values={"id": 20}, predicate="id = 2")
    DeltaTable(tmp_path).optimize.compact()

    expected = [(1, names[2]), (20, names[2]), (3, names[3]), (4, None)]
    assert tarn(f"FROM '{tmp_path}'") == delta_rs(tmp_path) == expected
    assert repr(DeltaTable(tmp_path).protocol()) == protocol
    if "5% off" in names:
        return  # delta-rs's feed cannot find its own files once their paths need escaping
    columns = ["id", "v", "_change_type", "_commit_version"]
    theirs = tuples(DeltaTable(tmp_path).load_cdf(0).read_all(), columns)
    assert tarn(f"SELECT {', '.join(columns)} FROM CHANGES('{tmp_path}')") == theirs


def test_rules_that_spark_declared_give_what_spark_would(tarn, delta_spark, tmp_path):
    table = f"delta.`{tmp_path}`"
    delta_spark(
        f"""CREATE TABLE {table} (id INT NOT NULL, v VARCHAR(3), tiny TINYINT,
            s STRUCT<a: ARRAY<STRUCT<b: INT>>, m: MAP<STRING, STRUCT<c: INT>>>) USING delta
            TBLPROPERTIES ('delta.columnMapping.mode' = 'name')"""
    )
    delta_spark(f"""ALTER TABLE {table} ADD CONSTRAINT c CHECK (id > 0 AND v != 'no')""")
    for values in ["0, 'a', 1", "1, 'no', 1", "1, NULL, 1", "1, 'long', 1", "1, 'a', 300"]:
        with pytest.raises(RuntimeError):
            tarn(f"INSERT INTO '{tmp_path}' (id, v, tiny) VALUES ({values})")
    nested = "{a: [{b: 2}], m: MAP {'k': {c: 3}}}"
    tarn(f"INSERT INTO '{tmp_path}' VALUES (1, 'yes', 7, {nested})")
    assert delta_spark(f"SELECT v, tiny, s.a[0].b, s.m['k'].c FROM {table}") == [("yes", 7, 2, 3)]


def test_constraints_in_sparks_sql_mean_the_same_to_both(tarn, delta_spark, tmp_path):
    table = f"delta.`{tmp_path}`"
    delta_spark(f"CREATE TABLE {table} (code STRING) USING delta")
    delta_spark(rf"""ALTER TABLE {table} ADD CONSTRAINT a CHECK (code RLIKE "^\\w+-\\d")""")
    ours = r"""ADD CONSTRAINT b CHECK (split(code, '-')[1] NOT IN ("1's", '2\\'))"""
    tarn(f"SET dialect = 'spark'; ALTER TABLE {table} {ours}")
    for value in [r"'-1'", r"'a-1\'s'", r"'a-2\\'"]:
        with pytest.raises(RuntimeError, match="23514"):
            tarn(f"SET dialect = 'spark'; INSERT INTO {table} VALUES ({value})")
        with pytest.raises(Exception, match="CHECK constraint"):
            delta_spark(f"INSERT INTO {table} VALUES ({value})")
    tarn(f"INSERT INTO {table} VALUES ('a-1')")
    assert delta_spark(f"SELECT * FROM {table}") == [("a-1",)]


def test_each_decimal_takes_the_fewest_bytes_that_hold_it(tarn, warehouse):
    lengths = {19: 9, 21: 9, 22: 10, 28: 12, 29: 13, 35: 15, 36: 16, 38: 16}
    columns = ", ".join(f"(sign || '{'9' * p}')::DECIMAL({p}, 0) AS d{p}" for p in lengths)
    tarn(f"CREATE TABLE digits USING delta AS SELECT {columns} FROM (VALUES ('-'), ('+')) v(sign)")
    (path,) = (warehouse / "default/digits").glob("**/*.parquet")
    file = pq.ParquetFile(path)
    for i, (precision, length) in enumerate(lengths.items()):
        extremes = [1 - 10**precision, 10**precision - 1]
        bounds = file.metadata.row_group(0).column(i).statistics
        assert file.schema.column(i).length == length
        assert file.read().column(i).to_pylist() == [bounds.min, bounds.max] == extremes


def test_small_integers_keep_their_types_in_another_engines_table(tarn, tmp_path):
    schema = pa.schema([("tiny", pa.int8()), ("small", pa.int16())])
    write_deltalake(tmp_path, schema.empty_table())
    before = set(tmp_path.glob("**/*.parquet"))
    tarn(f"INSERT INTO '{tmp_path}' VALUES (-128, 32767)")
    (path,) = set(tmp_path.glob("**/*.parquet")) - before
    assert pq.read_table(path).schema.types == schema.types
    assert delta_rs(tmp_path, schema.names) == [(-128, 32767)]
