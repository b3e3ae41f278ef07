"""Tests that a stored replica opens, and carries on, in every later release.

To store a new format version's fixture, set TARN_NEW_FIXTURE to a name such as replica-2.
"""

import os
import shutil
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures"
SOURCE = """CREATE TABLE now (id int PRIMARY KEY, v text, secret text);
    CREATE TABLE past (id int PRIMARY KEY, v text);
    INSERT INTO now VALUES (1, 'a', 'x'), (2, 'b', 'y'); INSERT INTO past VALUES (1, 'a')"""
CHANGES = "DELETE FROM now WHERE id = 1; UPDATE past SET v = 'b'"
CLAUSES = "TABLE now (COLUMNS * EXCEPT (secret)) TABLE past (STORED AS SCD TYPE 2)"
REPLICAS = {"in_iceberg": "iceberg", "in_delta": "delta"}


@pytest.fixture
def source(one_shop):
    """The stored address names no server, so that only the test's own server can be reached."""
    port = str(one_shop.server.port)
    one_shop.environment |= {"PGHOST": "127.0.0.1", "PGPORT": port, "PGUSER": "replicator"}
    (one_shop.folder / "shop.sql").write_text(
        "".join(
            f"CREATE REPLICA {name} FROM 'postgresql:///shop' USING {table_format} {CLAUSES};"
            for name, table_format in REPLICAS.items()
        )
    )
    one_shop.source(SOURCE)
    return one_shop


def check_rows(shop, history):
    for name in REPLICAS:
        assert shop.values(f"FROM {name}.now") == [(2, "b")]
        assert shop.values(f"SELECT v FROM {name}.past ORDER BY __START_AT") == history
        states = [row[:3] for row in shop.values(f"SHOW REPLICA {name}")]
        assert states == [("now", "current", 1), ("past", "current", len(history))]


def test_this_release_writes_what_the_fixtures_hold(source):
    name = os.environ.get("TARN_NEW_FIXTURE")
    if name:
        source.warehouse = Path("/fixture")
        source.warehouse.mkdir()
    source.run()
    source.source(CHANGES)
    source.run()
    check_rows(source, [("a",), ("b",)])
    if name:
        shutil.copytree(source.warehouse, FIXTURES / name, ignore=shutil.ignore_patterns("*.lock"))
        shutil.rmtree(source.warehouse)


@pytest.mark.parametrize("name", ["replica-1"])
def test_a_stored_replica_opens_and_keeps_its_history_with_a_new_server(source, name):
    shutil.copytree(FIXTURES / name, source.warehouse)
    source.lake("RELOCATE WAREHOUSE AS MOVE")
    check_rows(source, [("a",), ("b",)])

    source.source(f"{CHANGES}; UPDATE past SET v = 'c'")
    assert source.run(status=1).count("55T01") == len(REPLICAS)
    source.run("--full-refresh", ",".join(REPLICAS))
    check_rows(source, [("a",), ("b",), ("c",)])
