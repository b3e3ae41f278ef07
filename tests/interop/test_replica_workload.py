"""Replicas under load: a seeded random workload with kills and restarts, and pgbench."""

import contextlib
import os
import random
import subprocess
import threading
import time

import psycopg
import pytest
from replicas import Replica, TarnError, in_order, large, wait_until

KEYS = 6000
ROW = "{key}, {n}, 'v{n}', CASE WHEN {key} % 20 = 0 THEN {large} END"
COLUMNS = "id int NOT NULL, n int, v text, big text"
TABLES = {
    "keyed": f"({COLUMNS}, PRIMARY KEY (id))",
    "whole": f"({COLUMNS}, PRIMARY KEY (id)); ALTER TABLE whole REPLICA IDENTITY FULL",
    "bag": f"({COLUMNS}); ALTER TABLE bag REPLICA IDENTITY FULL",
    "history": f"({COLUMNS}, PRIMARY KEY (id))",
    "altered": f"({COLUMNS}, PRIMARY KEY (id))",
    "parted": f"""({COLUMNS}, PRIMARY KEY (id)) PARTITION BY HASH (id);
        CREATE TABLE even PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE odd PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 1)""",
}
CLAUSES = """WITH ('chunk_size' = '100KiB', 'interval' = '50ms')
    TABLE history (STORED AS SCD TYPE 2)"""


def fill(table, first, count, n):
    row = ROW.format(key="i", n=n, large=large(f"i + {n}"))
    return f"""INSERT INTO {table} (id, n, v, big)
        SELECT {row} FROM generate_series({first}, {first + count - 1}) i ON CONFLICT DO NOTHING"""


def random_change(dice):
    table = dice.choice(list(TABLES))
    key, n = dice.randrange(KEYS), dice.randrange(1000)
    rows = f"id BETWEEN {key} AND {key + dice.choice([0, 3, 40])}"
    free = f"NOT EXISTS (SELECT FROM {table} o WHERE o.id = {table}.id + {n + 41})"
    return dice.choice(
        [
            fill(table, key, dice.choice([1, 50]), n),
            f"UPDATE {table} SET n = {n} WHERE {rows}",
            f"UPDATE {table} SET v = v || 'x', big = {large(n)} WHERE id = {key}",
            f"UPDATE {table} SET big = NULL WHERE id = {key - key % 20}",
            f"UPDATE {table} SET id = id + {n + 41} WHERE {rows} AND {free}",
            f"DELETE FROM {table} WHERE {rows}",
        ]
    )


def random_ddl(dice):
    a, b = (f"extra{dice.randrange(4)}" for _ in range(2))
    table = dice.choice(["altered"] * 5 + list(TABLES))
    return dice.choice(
        [
            f"ALTER TABLE {table} ADD {a} int",
            f"ALTER TABLE {table} ADD {a} int DEFAULT {dice.randrange(9)}",
            f"ALTER TABLE {table} DROP {a}",
            f"ALTER TABLE {table} RENAME {a} TO {b}",
            f"ALTER TABLE {table} ALTER {a} TYPE bigint USING {a} + 1",
            f"UPDATE {table} SET {a} = id WHERE id % 50 = {dice.randrange(50)}",
            f"TRUNCATE {table}; {fill(table, 0, KEYS // 2, 0)}",
            f"VACUUM FULL {table}",
            f"VACUUM {table}",
        ]
    )


def write(shop, dice, is_over, makes_ddl):
    """Makes changes until told to stop. The server refuses some, and is sometimes down."""
    while not is_over.is_set():
        with contextlib.suppress(psycopg.Error), shop.connect() as connection:
            while not is_over.wait(0.01):
                if makes_ddl and dice.random() < 0.1:
                    connection.execute(random_ddl(dice))
                    continue
                with connection.transaction(force_rollback=dice.random() < 0.1):
                    for _ in range(dice.choice([1, 1, 3, 10])):
                        connection.execute(random_change(dice))
                    if dice.random() < 0.02:
                        time.sleep(dice.random())


def current_rows(table, name, columns):
    return f"SELECT {columns} FROM {name}" + " WHERE __END_AT IS NULL" * (table == "history")


def run_workload(shop, seed, seconds):
    dice = random.Random(seed)
    for table, definition in TABLES.items():
        shop.source(f"CREATE TABLE {table} {definition}; {fill(table, 0, KEYS, 0)}")
    shop.declare(CLAUSES)
    is_over = threading.Event()
    writers = [
        threading.Thread(target=write, args=(shop, random.Random(f"{seed} {i}"), is_over, i == 0))
        for i in range(3)
    ]
    for writer in writers:
        writer.start()
    try:
        deadline = time.monotonic() + seconds
        # The first runs are short, so that some die during the first copy.
        while (lifetime := min(0.3 * (len(shop.runs) + 1), 3)) and time.monotonic() < deadline:
            run = shop.follow()
            time.sleep(dice.random() * lifetime)
            if len(shop.runs) % 4 == 0:
                shop.server.restart(dice.choice(["fast", "immediate"]))
                time.sleep(dice.random())
            assert run.process.poll() is None, run.log
            run.kill()
            # This often leaves the next run a backlog.
            shop.skip_log()
    finally:
        is_over.set()
        for writer in writers:
            writer.join()
    # A new copy would hide a table that had gone wrong.
    for run in shop.runs:
        assert "is stopped" not in run.log
        assert "that the table lacks" not in run.log
    assert "that the table lacks" not in shop.run()


def assert_tables_equal(shop, read):
    for table in TABLES:
        expected = shop.source_rows(table)
        assert len(expected) > 100
        assert in_order(read(table, ", ".join(expected[0]))) == expected, table


def read_with_tarn(shop):
    return lambda table, columns: shop.lake(current_rows(table, f"shop.{table}", columns))


@pytest.mark.parametrize("table_format", ["iceberg", "delta"])
def test_a_random_workload_with_kills_and_restarts(
    own_server, tmp_path, spark_session, table_format
):
    with Replica(own_server, tmp_path, table_format) as shop:
        run_workload(shop, table_format, seconds=20)
        assert_tables_equal(shop, read_with_tarn(shop))
        assert set(shop.differences().values()) == {0}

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

        assert_tables_equal(shop, read_with_spark)


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(int(os.environ.get("TARN_SEEDS", "10"))))
def test_many_random_workloads(own_server, tmp_path, seed):
    with Replica(own_server, tmp_path, ["iceberg", "delta"][seed % 2]) as shop:
        run_workload(shop, seed, seconds=30)
        assert_tables_equal(shop, read_with_tarn(shop))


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
