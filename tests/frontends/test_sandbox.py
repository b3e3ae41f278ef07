"""Tests the server's sandbox: what clients can reach and change."""

import shutil

import pytest

from tests.support.serving import run_tarn, serving
from tests.support.wire_client import Client, Refused


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sandbox")
    for place in ["open", "open-not", "private", "named", "shared/metadata"]:
        (folder / place).mkdir(parents=True)
        (folder / place / "a.csv").write_text("word\nhello\n")
    (folder / "named" / "b.csv").write_text("word\nother\n")
    (folder / "open" / "link").symlink_to(folder / "private")
    run_tarn(
        folder,
        """CREATE TABLE t AS SELECT 1 AS i;
           CREATE TABLE far LOCATION 'far/ice' AS SELECT 2 AS i;
           CREATE TABLE far_delta USING delta LOCATION 'far/delta' AS SELECT 3 AS i;
           CREATE TABLE one_file USING csv LOCATION 'named/a.csv';
           CREATE TABLE delta.`private/table` AS SELECT 4 AS i;
           COPY t TO 'private/a.parquet';
           CREATE CATALOG other WITH ('type' = 'sqlite', 'warehouse' = 'elsewhere');
           CREATE TABLE other.default.o AS SELECT 5 AS i""",
    )
    return folder


@pytest.fixture(scope="module")
def server(folder):
    with serving(folder, "--allow", "open", "--allow", "shared/metadata") as server:
        yield server


def contents(folder):
    return {
        path: path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.suffix != ".log"
    }


def test_clients_reach_the_catalogs_tables_and_the_allowed_folders(server, folder):
    client = Client(server)
    client.sql("INSERT INTO far VALUES (20); INSERT INTO far_delta VALUES (30); OPTIMIZE far")
    tables = ["t", "far", "far_delta", "other.default.o"]
    assert [client.sql(f"SELECT sum(i) FROM {name}")[0][0] for name in tables] == [
        "1",
        "22",
        "33",
        "5",
    ]
    for source in [
        "one_file",
        "'open/a.csv'",
        "'open/*.csv'",
        "read_csv('open/a.csv', header=true)",
    ]:
        assert client.sql(f"FROM {source}") == [("hello",)]
    client.sql("COPY t TO 'open/out.parquet'; CREATE TABLE near LOCATION 'open/near' AS FROM t")
    assert client.sql("FROM 'open/out.parquet' UNION ALL FROM near") == [("1",), ("1",)]

    run_tarn(folder, "CREATE TABLE later LOCATION 'far/later' AS SELECT 6 AS i")
    assert client.sql("FROM later; DROP TABLE later PURGE") == [("6",)]
    assert not list(folder.glob("far/later/**/*.parquet"))


@pytest.mark.parametrize(
    "sql",
    [
        "FROM 'private/a.csv'",
        "FROM 'private/*.csv'",
        "FROM 'private/missing.csv'",
        "FROM 'open-not/a.csv'",
        "FROM 'named/b.csv'",
        "FROM 'open/../private/a.csv'",
        "FROM 'open/link/a.csv'",
        "FROM 'open/*/a.csv'",
        "FROM 'file://{folder}/private/a.csv'",
        "FROM delta.`private/table`",
        "FROM CHANGES('private/table')",
        "FROM read_text('private/a.csv')",
        "FROM read_text('open/link/a.csv')",
        "FROM read_text('tarn://private/a.csv')",
        "FROM read_parquet('private/a.parquet')",
        "FROM glob('private/*')",
        "FROM read_blob('warehouse/catalog.db')",
        "FROM 'warehouse/catalog.db' WITH ('format' = 'csv')",
        "COPY t TO 'private/out.csv'",
        "COPY t TO 'tarn://private/out.csv'",
        "COPY t TO 'warehouse/catalog.db' (FORMAT csv)",
        "COPY t TO 'warehouse/catalog.db-journal' (FORMAT csv)",
        "COPY t TO 'warehouse/_tarn_cache' (FORMAT csv)",
        "COPY (SELECT 1::VARIANT AS v) TO 'private/out.parquet'",
        "AUTO CDC INTO u FROM 'private/a.csv' KEYS (word) SEQUENCE BY word",
        "CREATE TABLE u (i INT) LOCATION 'private/u'",
        "CREATE TABLE u (i INT) LOCATION 'warehouse/catalog.db-journal/u'",
        "COPY (SELECT 1 AS a, 2 AS b) TO 'warehouse/catalog.db-wal/x' (PARTITION_BY a)",
        "COPY t TO (current_setting('temp_directory') || '/a.csv')",
        "CREATE TABLE u LOCATION 'private/table'",
        "CREATE TABLE u (word STRING) USING csv LOCATION 'private'",
        "CREATE TABLE delta.`private/new` AS SELECT 1 AS i",
        "CREATE NAMESPACE n LOCATION 'private'",
        "ALTER NAMESPACE default SET LOCATION 'private'",
        "CREATE SCHEMA (word STRING) FOR PATH 'private'",
        "CREATE CATALOG c WITH ('type' = 'sqlite', 'warehouse' = 'open')",
        "DROP CATALOG other",
        "SET enable_external_access = true",
        "SET allowed_directories = ['/']",
        "SET GLOBAL TimeZone = 'Asia/Tokyo'",
        "SET memory_limit = '1MB'",
        "RESET threads",
        "SET profiling_output = 'private/out.json'",
        "EXPLAIN ANALYZE SET threads = 1",
        "CREATE TEMPORARY SECRET (TYPE http, BEARER_TOKEN 'x')",
        "FROM enable_logging()",
        "FROM duckdb_memory()",
        "FROM duckdb_connection_count()",
        "FROM read_duckdb('open/a.csv')",
        "SELECT write_log('x')",
        "SELECT json_serialize_plan('SELECT 1')",
        "SELECT list_transform([1], lambda x: current_query_id())",
        "CREATE TEMPORARY MACRO m() AS TABLE FROM duckdb_eviction_queues(); FROM m()",
        "FROM query('FROM enable_profiling()')",
        "FROM json_execute_serialized_sql(json_serialize_sql('SELECT 1'))",
    ],
)
def test_the_rest_is_refused(server, folder, sql):
    before = contents(folder)
    with pytest.raises(Refused, match="42501"):
        Client(server).sql(sql.replace("{folder}", str(folder)))
    assert contents(folder) == before


@pytest.mark.parametrize(
    "sql",
    ["LOAD json", "INSTALL json", "ATTACH 'open/x.db'", "PRAGMA threads = 1", "CALL checkpoint()"],
)
def test_the_engines_own_commands_do_not_run(server, sql):
    with pytest.raises(Refused, match=r"0A000|42501"):
        Client(server).sql(sql)


@pytest.mark.parametrize(
    "sql",
    [
        "FROM information_schema.columns",
        "FROM histogram(t, i)",
        "SUMMARIZE t",
        "SET",
        "SELECT 'a' COLLATE de < 'b', 1 IS DISTINCT FROM 2, formatReadableSize(1)",
    ],
)
def test_ordinary_functions_are_allowed(server, sql):
    assert Client(server).sql(sql)


def test_a_proxys_password_is_in_no_setting(tmp_path, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "http://me:secret@127.0.0.1:9")
    with serving(tmp_path) as server:
        assert Client(server).sql("FROM duckdb_settings() WHERE value LIKE '%me:secret%'") == []


def test_a_table_that_a_client_names_opens_no_more_folders(server, folder):
    newest = max(folder.glob("warehouse/default/t*/metadata/*.metadata.json"))
    shutil.copy(newest, folder / "shared" / "metadata" / "00000-a.metadata.json")
    (folder / "shared" / "secret.csv").write_text("word\nsecret\n")
    client = Client(server)
    with pytest.raises(Refused, match="42501"):
        client.sql(
            """CREATE TABLE planted LOCATION 'shared/metadata/00000-a.metadata.json';
               FROM 'shared/secret.csv'"""
        )


def test_settings_belong_to_one_session(server):
    first, second = Client(server), Client(server)
    first.sql(
        "SET TIME ZONE 'Asia/Tokyo'; SET default_order = 'desc'; SET default_table_format = 'delta'"
    )
    probe = """SELECT TIMESTAMPTZ '2026-01-01 00:00:00+00', current_setting('default_table_format'),
               first(i ORDER BY i) FROM range(2) t(i)"""
    assert first.sql(probe) == [("2026-01-01 09:00:00+09", "delta", "1")]
    assert second.sql(probe) == [("2026-01-01 00:00:00+00", "iceberg", "0")]


def test_a_sort_larger_than_memory_still_spills(tmp_path):
    with serving(tmp_path, "--memory-limit", "64MB") as server:
        sql = """SELECT max(n) FROM
                 (SELECT row_number() OVER (ORDER BY hash(i)) AS n FROM range(6000000) t(i))"""
        assert Client(server).sql(sql) == [("6000000",)]


WRITES = [
    "INSERT INTO t VALUES (2)",
    "DELETE FROM t WHERE false",
    "UPDATE far_delta SET i = 0",
    "AUTO CDC INTO u FROM t KEYS (i) SEQUENCE BY i",
    "CREATE TABLE u (i INT)",
    "CREATE VIEW v AS FROM t",
    "CREATE NAMESPACE n",
    "DROP TABLE t",
    "ALTER TABLE t ADD COLUMN j INT",
    "COMMENT ON TABLE t IS 'x'",
    "OPTIMIZE t",
    "VACUUM t RETAIN 0 HOURS",
    "ANALYZE t",
    "CREATE SCHEMA (word STRING) FOR PATH 'open'",
    "COPY t TO 'open/ro.csv'",
    "EXPLAIN ANALYZE COPY t TO 'open/ro.csv'",
    "PREPARE p AS COPY t TO 'open/ro.csv'",
    "SET default_transaction_read_only = off; BEGIN READ WRITE; INSERT INTO t VALUES (2)",
]


def test_read_only_is_enforced(folder):
    before = contents(folder)
    with serving(folder, "--read-only", "--allow", "open") as server:
        for sql in WRITES:
            with pytest.raises(Refused, match="25006"):
                Client(server).sql(sql)
        sql = "CREATE TEMPORARY VIEW v AS FROM CHANGES(t); FROM v; SHOW transaction_read_only"
        assert Client(server).sql(sql) == [("1",), ("on",)]
    assert contents(folder) == before
