"""Replicas under load: a seeded random workload with kills and restarts, and pgbench."""

import contextlib
import os
import subprocess

import pytest
from replicas import TarnError, wait_until
from workload import SOURCES, assert_tables_equal, current_rows


def read_with_tarn(shop):
    return lambda table, columns: shop.lake(current_rows(table, f"shop.{table}", columns))


@pytest.mark.parametrize("table_format", ["iceberg", "delta"])
@pytest.mark.parametrize("source", SOURCES)
def test_a_random_workload_with_kills_and_restarts(tmp_path, spark_session, source, table_format):
    with SOURCES[source](tmp_path, table_format) as workload:
        shop = workload.shop
        workload.run(table_format, seconds=20)
        assert_tables_equal(workload, read_with_tarn(shop))
        assert not workload.can_verify or set(shop.differences().values()) == {0}

        def read_with_spark(table, columns):
            with shop.catalog() as catalog:
                query = "SELECT metadata_location FROM iceberg_tables WHERE table_name = ?"
                [(metadata,)] = catalog.execute(query, [table]).fetchall() or [(None,)]
            # A kill while a table is being created gives the next attempt's folder a suffix.
            details = {row[0]: row[1] for row in shop.values(f"DESCRIBE EXTENDED shop.{table}")}
            path = metadata if table_format == "iceberg" else details["Location"]
            spark_session.read.format(table_format).load(path).createOrReplaceTempView("lake_rows")
            rows = spark_session.sql(current_rows(table, "lake_rows", columns)).collect()
            return [row.asDict() for row in rows]

        assert_tables_equal(workload, read_with_spark)


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(int(os.environ.get("TARN_SEEDS", "10"))))
@pytest.mark.parametrize("source", SOURCES)
def test_many_random_workloads(tmp_path, source, seed):
    with SOURCES[source](tmp_path, ["iceberg", "delta"][seed % 2]) as workload:
        workload.run(seed, seconds=30)
        assert_tables_equal(workload, read_with_tarn(workload.shop))


SUMS = """SELECT (SELECT sum(abalance) FROM shop.pgbench_accounts) AS accounts,
    (SELECT sum(tbalance) FROM shop.pgbench_tellers) AS tellers,
    (SELECT sum(bbalance) FROM shop.pgbench_branches) AS branches,
    (SELECT coalesce(sum(delta), 0) FROM shop.pgbench_history) AS history"""
# This one can be refreshed incrementally. It is 0 at every commit of the source.
IMBALANCE = """SELECT sum(amount)::BIGINT AS imbalance FROM (
    SELECT abalance AS amount FROM shop.pgbench_accounts
    UNION ALL SELECT -delta FROM shop.pgbench_history)"""


def test_every_query_under_pgbench_sees_one_commit_and_verify_reports_nothing_false(shop):
    pgbench = shop.server.command("pgbench", database="shop")
    as_app = shop.environment | {"PGOPTIONS": "-c role=app"}
    subprocess.run([*pgbench, "--initialize", "--quiet"], env=as_app, check=True)
    shop.source("ALTER TABLE pgbench_history REPLICA IDENTITY FULL")
    shop.declare(
        "WITH ('chunk_size' = '2MB')",
        f"""CREATE MATERIALIZED VIEW sums AS {SUMS};
            CREATE MATERIALIZED VIEW imbalance REFRESH POLICY INCREMENTAL AS {IMBALANCE};""",
    )
    with subprocess.Popen([*pgbench, "--no-vacuum", "-c2", "--rate=500", "-T600"]) as load:
        try:
            run = shop.follow()
            seen = set()

            def has_seen_enough():
                with contextlib.suppress(TarnError):
                    rows = shop.values(";".join([SUMS, "FROM sums"] * 5))
                    assert all(len(set(row)) == 1 for row in rows), rows
                    assert shop.values("FROM imbalance") == [(0,)]
                    seen.update(rows)
                return len(seen) >= 30

            wait_until(has_seen_enough)
            [(merges,)] = shop.values("SELECT count_if(refresh = 'merge') FROM tarn_flow_runs()")
            assert merges > 5
            assert set(shop.differences().values()) == {0}
            [(key,)] = shop.source("SELECT max(aid) + 1 FROM pgbench_accounts")
            shop.lake(f"INSERT INTO shop.pgbench_accounts VALUES ({key}, 1, 0, '')")
            assert shop.differences("REPAIR")["pgbench_accounts"] == 1
            assert set(shop.differences().values()) == {0}
        finally:
            load.terminate()
    assert run.stop() == 0
    assert "copied again" not in run.log
    shop.run()
    shop.assert_equal("pgbench_accounts", "pgbench_tellers", "pgbench_branches")
