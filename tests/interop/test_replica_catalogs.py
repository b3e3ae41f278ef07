"""Replicas whose tables are on S3, and in a REST catalog."""

import pytest
from lakes import Lake, on_rest, on_s3
from replicas import large


@pytest.mark.parametrize(
    ("place", "table_format"), [("s3", "iceberg"), ("s3", "delta"), ("rest", "iceberg")]
)
def test_a_replica_is_copied_followed_repaired_and_dropped(
    one_shop, minio, rest, tmp_path, place, table_format
):
    lake = Lake(tmp_path / "lake", minio.environment())
    name = f"replica-{table_format}"
    lake(on_s3(f"s3://{minio.bucket}/{name}") if place == "s3" else on_rest(f"{rest.url}/{name}"))

    def change(sql):
        one_shop.source(sql)
        flags = ["--into", "lake.shop", "--using", table_format, "--with", "chunk_size=100KiB"]
        lake.run("replicate", one_shop.uri, *flags)
        for table, copy in {"t": "lake.shop.t", "sales.bag": "lake.shop.sales.bag"}.items():
            assert lake(f"FROM {copy}") == sorted(one_shop.source(f"TABLE {table}"), key=repr)

    change(
        f"""CREATE TABLE t (id int PRIMARY KEY, v int, big text);
            INSERT INTO t SELECT i, i, CASE WHEN i < 9 THEN {large("i")} END
            FROM generate_series(1, 9000) i;
            CREATE SCHEMA sales; CREATE TABLE sales.bag AS SELECT 1 AS v FROM t LIMIT 3;
            ALTER TABLE sales.bag REPLICA IDENTITY FULL"""
    )
    change("UPDATE t SET id = -id WHERE id < 5; DELETE FROM sales.bag WHERE ctid = '(0,1)'")
    change("ALTER TABLE t ADD n int DEFAULT 7; ALTER TABLE t RENAME v TO w; TRUNCATE sales.bag")
    change("ALTER TABLE t ALTER w TYPE bigint; DELETE FROM t WHERE id > 8000")
    lake("DELETE FROM lake.shop.t WHERE id = 7")
    assert [row[2] for row in lake("VERIFY REPLICA lake.shop TABLE t REPAIR")] == [1]
    change("INSERT INTO sales.bag VALUES (2)")
    assert {row[1] for row in lake("SHOW REPLICA lake.shop")} == {"current"}
    lake("DROP REPLICA lake.shop")
    assert one_shop.slot() is None
    assert lake("SELECT count(*) FROM lake.shop.t") == [(8000,)]
