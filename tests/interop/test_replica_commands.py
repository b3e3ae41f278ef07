"""The commands and clauses of replicas, their secrets, and their monitoring."""

import json
import re
import shutil
import subprocess
import urllib.request
from pathlib import Path

import psycopg
import pytest
import tarn
from replicas import Replica, TarnError, wait_until

from peers.postgres import Postgres
from tests.support.serving import serving

ROOT = Path(__file__).resolve().parents[2]
TABLE = "CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)"
PASSWORD = "s3cret/p@ss"


def files_with(folder, text):
    return [
        path for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()
    ]


def test_one_command_replicates_a_database(shop):
    shop.source(
        f"""{TABLE}; CREATE TABLE audit_log (id int); CREATE TABLE empty (id int PRIMARY KEY);
            CREATE SCHEMA "Odd ""s"; CREATE TABLE "Odd ""s"."a'b; --" ("it's" int PRIMARY KEY);
            INSERT INTO "Odd ""s"."a'b; --" VALUES (1)"""
    )
    command = ["replicate", shop.uri, "--except", "audit_*", "--using", shop.format]
    assert "public.empty" in shop.call(*command, "--check").stdout
    assert shop.slot() is None
    assert "shop: 4 rows (4 inserted)" in shop.call(*command).stderr
    shop.assert_equal("t", "empty", """ "Odd ""s"."a'b; --" """.strip())
    assert shop.states() == {"t": "current", "empty": "current", """Odd "s.a'b; --""": "current"}
    assert f"USING {shop.format}" in shop.values("SHOW CREATE TABLE shop.t")[0][0]
    assert "shop: up to date" in shop.call(*command).stderr


def test_python_replicates_and_verifies(one_shop):
    shop = one_shop
    shop.source(f"{TABLE}; CREATE TABLE other (id int)")
    with tarn.connect(shop.warehouse) as lake:
        replica = lake.replicate(
            shop.uri, into="copy", tables=["public.t"], options={"connections": 1}
        )
        assert [(plan.kind, plan.error) for plan in replica.check()] == [("replica", None)]
        assert [report.counts["inserted"] for report in replica.run()] == [3]
        shop.source("DELETE FROM t WHERE id = 1")
        assert [report.counts["deleted"] for report in replica.run()] == [1]
        assert lake.sql("VERIFY REPLICA copy").fetchall() == [("t", 2, 0, 0, 0, None)]
        assert [row["error"] for row in replica.status()] == [None]
        with pytest.raises(tarn.Error, match="REPLICA IDENTITY FULL"):
            lake.replicate(shop.uri, into="copy").run()


def test_the_demo_ends_with_a_repaired_replica(tmp_path):
    demo = ROOT / "examples/postgres/run.sh"
    printed = subprocess.run([demo, tmp_path], check=True, capture_output=True, text=True).stdout
    assert "shop: 500003 rows (500003 inserted)" in printed
    assert re.search(r"Ada +│ {\"city\":\"Porto\"} │ basic", printed)
    assert "1 difference, 1 repaired" in printed


def test_patterns_choose_the_tables(one_shop):
    shop = one_shop
    names = ["a", "audit_1", "old_log", "s.a", "s.b", "other.a"]
    shop.source(
        "CREATE SCHEMA s; CREATE SCHEMA other;"
        + ";".join(f"CREATE TABLE {name} (id int PRIMARY KEY)" for name in names)
    )
    shop.declare("TABLES (public.*, S.B, missing) EXCEPT (public.audit_*, *.*_log)")
    assert "missing matches none of the tables" in shop.run()
    assert set(shop.states()) == {"a", "s.b"}
    assert shop.source("SELECT count(*) FROM pg_publication_tables") == [(2,)]


def test_a_column_that_is_left_out_never_reaches_the_lake(shop):
    properties = "'write.parquet.compression-codec' = 'uncompressed'"
    clauses = f"""TBLPROPERTIES ({properties})
                  TABLE public.users (COLUMNS * EXCEPT (ssn) PARTITIONED BY (city))"""
    shop.source(
        """CREATE TABLE users (id int PRIMARY KEY, ssn text DEFAULT 'SECRET-0', city text);
           INSERT INTO users VALUES (1, 'SECRET-1', 'Oslo')"""
    )
    shop.declare(clauses.replace("public.users", "public.user"))
    assert "may be meant for public.users" in shop.run(status=1)
    shop.declare(clauses.replace("ssn", "snn"))
    assert "Did you mean 'ssn'?" in shop.run(status=1)
    shop.declare(clauses)
    shop.change("INSERT INTO users VALUES (2, 'SECRET-2', 'Rome')")
    shop.change(
        "ALTER TABLE users RENAME ssn TO number; UPDATE users SET city = 'Bern' WHERE id = 1"
    )
    assert shop.lake_rows("users") == shop.source_rows("users", "id, city")
    assert shop.differences() == {"users": 0}
    assert "PARTITIONED BY (city)" in shop.values("SHOW CREATE TABLE shop.users")[0][0]
    shop.declare()
    assert "has been left out so far" in shop.run(status=1)
    assert files_with(shop.warehouse, "Rome")
    assert files_with(shop.warehouse, "SECRET") == []
    shop.declare("TABLE users (COLUMNS *)")
    shop.run()
    shop.assert_equal("users")


def test_a_column_that_is_left_out_stays_out_of_a_detached_partition_and_a_copy(one_shop):
    shop = one_shop
    shop.declare("TABLE users (COLUMNS * EXCEPT (ssn))")
    shop.change(
        """CREATE TABLE users (id int PRIMARY KEY, ssn text, city text) PARTITION BY HASH (id);
           CREATE TABLE part PARTITION OF users FOR VALUES WITH (MODULUS 1, REMAINDER 0);
           INSERT INTO users VALUES (1, 'SECRET', 'Oslo');
           CREATE TABLE forms (ssn int PRIMARY KEY)"""
    )
    shop.source(
        """CREATE TABLE copy (LIKE users INCLUDING ALL); INSERT INTO copy TABLE users;
           ALTER TABLE users DETACH PARTITION part"""
    )
    assert "TABLE public.part (COLUMNS *)" in shop.run(status=1)
    stopped = {table for table, state in shop.states().items() if state == "stopped"}
    assert stopped == {"copy", "part"}
    assert files_with(shop.warehouse, "SECRET") == []


def test_a_table_of_the_users_own_is_not_overwritten(one_shop):
    shop = one_shop
    shop.lake("CREATE NAMESPACE shop; CREATE TABLE shop.t AS SELECT 'mine' AS v")
    shop.source(
        f'{TABLE}; CREATE TABLE u (id int PRIMARY KEY); CREATE TABLE "U" (id int PRIMARY KEY)'
    )
    log = shop.run(status=1)
    assert "lake.shop.t is taken by something else" in log
    assert "differs from that of public.u only in case" in log
    assert shop.values("FROM shop.t") == [("mine",)]


def test_views_and_flows_read_a_replica(shop):
    view = (
        "CREATE MATERIALIZED VIEW total AS SELECT sum(v) AS v FROM shop.t JOIN shop.s.u USING (id);"
    )
    shop.source(
        f"""{TABLE}; CREATE SCHEMA s; CREATE TABLE s.u (id int PRIMARY KEY);
            INSERT INTO s.u VALUES (1), (3)"""
    )
    shop.declare(more=view.replace("sum(v)", "sum(w)"))
    assert '"w" not found' in shop.call("pipeline", "check", "shop.sql").stderr
    shop.declare(more=view)
    assert shop.call("pipeline", "check", "shop.sql").returncode == 0
    shop.run()
    assert shop.values("FROM total") == [(4,)]
    run = shop.follow()
    shop.source("UPDATE t SET v = 10")
    wait_until(lambda: shop.values("FROM total") == [(20,)])
    assert run.stop() == 0


def test_check_prints_the_statement_that_fixes_each_problem(tmp_path):
    with (
        Postgres(tmp_path / "data", {"wal_level": "replica"}) as server,
        Replica(server, tmp_path) as shop,
    ):
        shop.admin("CREATE ROLE guest LOGIN; CREATE SCHEMA s AUTHORIZATION app")
        shop.source(f"{TABLE}; CREATE TABLE s.bag (id int)")
        shop.declare(uri=server.uri("shop", "guest"))
        assert "wal_level is not logical" in shop.run(status=1)
        remedies = set()
        while (done := shop.call("pipeline", "check", "shop.sql")).returncode:
            found = set(re.findall(r"(?:ALTER|GRANT) [^;\n]*;", done.stderr))
            assert found - remedies, done.stderr
            for remedy in found:
                shop.admin(remedy)
            remedies |= found
            server.restart()
        assert len(remedies) == 5
        shop.change("SELECT", "t", "s.bag")


def test_verify_finds_and_repairs_rows_that_changed_behind_the_replicas_back(shop):
    shop.declare("TABLE history (STORED AS SCD TYPE 2)")
    shop.change(
        f"""{TABLE}; CREATE TABLE bag AS SELECT 1 AS v FROM t;
            ALTER TABLE bag REPLICA IDENTITY FULL;
            CREATE TABLE history (LIKE t INCLUDING ALL); INSERT INTO history TABLE t"""
    )
    assert shop.differences() == {"t": 0, "bag": 0, "history": 0}
    shop.lake(
        """UPDATE shop.t SET v = 9 WHERE id = 1; DELETE FROM shop.t WHERE id = 2;
           INSERT INTO shop.t VALUES (3, 3), (4, 4); INSERT INTO shop.bag VALUES (1), (2), (2);
           DELETE FROM shop.history WHERE id = 1; INSERT INTO shop.history (id, v) VALUES (8, 8)"""
    )
    # The replica has yet to apply this, which is no difference.
    shop.source("INSERT INTO t VALUES (5, 5)")
    assert shop.differences() == {"t": 4, "bag": 3, "history": 2}
    assert shop.lake("VERIFY REPLICA shop TABLE t") == [
        {"table": "t", "rows": 4, "differences": 4, "changing": 1, "repaired": 0, "note": None}
    ]
    assert [row["repaired"] for row in shop.lake("VERIFY REPLICA shop REPAIR")] == [3, 2, 4]
    assert shop.differences() == {"t": 0, "bag": 0, "history": 0}
    shop.change("UPDATE history SET v = 0", "t", "bag")
    assert shop.differences("TABLE shop.history") == {"history": 0}
    shop.source("ALTER TABLE t ALTER v TYPE text")
    assert shop.differences("TABLE public.t") == {"t": None}


def test_drop_replica_cleans_the_source_and_keeps_the_tables(one_shop):
    shop = one_shop
    shop.change(TABLE, "t")
    with pytest.raises(TarnError, match=r"Run DROP REPLICA lake\.shop first"):
        shop.lake("DROP NAMESPACE shop CASCADE")
    run = shop.follow()
    wait_until(lambda: shop.slot("active"))
    assert "is running elsewhere" in shop.run(status=1)
    with pytest.raises(TarnError, match="is running elsewhere"):
        shop.lake("DROP REPLICA shop")
    run.stop()
    shop.lake("DROP REPLICA shop; DROP REPLICA IF EXISTS shop")
    assert (shop.slot(), shop.source("TABLE pg_publication")) == (None, [])
    shop.assert_equal("t")
    shop.change("DELETE FROM t WHERE id = 1", "t")


def test_a_copy_of_the_warehouse_leaves_the_originals_slot_alone(one_shop):
    shop = one_shop
    shop.change(TABLE, "t")
    original = shop.warehouse
    shop.warehouse = shutil.copytree(original, shop.folder / "copy")
    shop.lake("RELOCATE WAREHOUSE")
    with pytest.raises(TarnError, match="which is a copy of"):
        shop.lake("DROP REPLICA shop")
    assert "starts afresh" in shop.change("DELETE FROM t WHERE id = 1", "t")
    shop.warehouse = original
    shop.change("DELETE FROM t WHERE id = 2", "t")


def test_a_servers_client_can_neither_reach_nor_redirect_the_source(one_shop):
    shop = one_shop
    shop.change(TABLE, "t")
    [source_file] = shop.warehouse.glob("_tarn_replicas/*.json")
    with serving(shop.folder) as server:
        uri = f"postgresql://tarn@127.0.0.1:{server.port}/lake"
        with psycopg.connect(uri, autocommit=True) as client:
            shown = client.execute("SHOW REPLICA shop").fetchall()
            assert [row[:3] + row[5:7] for row in shown] == [("t", "current", 3, None, None)]
            for statement in [
                "VERIFY REPLICA shop",
                "DROP REPLICA shop",
                f"COPY (SELECT 1) TO '{source_file}'",
                f"FROM read_text('{source_file}')",
            ]:
                with pytest.raises(psycopg.errors.InsufficientPrivilege):
                    client.execute(statement)
    with pytest.raises(TarnError, match="'password' is not an option"):
        shop.lake("CREATE CATALOG c WITH ('type' = 'sqlite', 'password' = 'env:X')")


def test_tls_and_passwords_work_and_no_password_is_shown_or_stored(own_shop):
    shop = own_shop
    data = shop.server.folder
    request = ["req", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj", "/CN=127.0.0.1"]
    subprocess.run(
        ["openssl", *request, "-keyout", "server.key", "-out", "server.crt"], cwd=data, check=True
    )
    (data / "pg_hba.conf").write_text(
        "host all tarn all trust\nhostssl all replicator all scram-sha-256\n"
    )
    shop.admin(f"ALTER ROLE replicator PASSWORD '{PASSWORD}'")
    shop.server.settings["ssl"] = "on"
    shop.server.restart()
    shop.source(TABLE)
    uri = f"{shop.uri}?sslmode=verify-full&sslrootcert={data / 'server.crt'}"
    escaped = PASSWORD.replace("/", "%2F").replace("@", "%40")
    printed = []

    def call(*words, status):
        done = shop.call(*words)
        printed.append(done.stdout + done.stderr)
        assert done.returncode == status, done.stderr
        return done.stderr

    assert "no password supplied" in call("replicate", uri, status=1)
    call("replicate", uri.replace("replicator", f"replicator:{escaped}"), status=0)
    call("replicate", f"{uri}&password={escaped}", status=0)
    assert "authentication failed" in call("replicate", f"{uri}&password={escaped}x", status=1)
    assert "%40" in call("replicate", uri.replace("replicator", f"replicator:{PASSWORD}"), status=1)
    call("replicate", uri, f"postgresql://u:{escaped}@h/d", status=2)
    assert "is a secret" in call("replicate", uri, "--with", f"password={PASSWORD}", status=1)
    for statement in [
        f"CREATE REPLICA shop FROM 'postgresql://u:{escaped}@h/d' oops",
        f"CREATE REPLICA shop 'postgresql://h/d?password={escaped}'",
        f"CREATE REPLICA shop FROM 'postgresql://u:{escaped}@h/d' TABLE t (STORED AS SCD TYPE 3)",
        f"CREATE REPLICA shop FROM '{shop.uri}' WITH ('password' = '{PASSWORD}') oops",
    ]:
        (shop.folder / "bad.sql").write_text(statement)
        call("pipeline", "run", "bad.sql", status=1)
        call("-c", statement, status=1)

    shop.environment["SHOP_PASSWORD"] = PASSWORD
    shop.declare("WITH ('password' = 'env:SHOP_PASSWORD')", uri=uri)
    shop.change("DELETE FROM t WHERE id = 1", "t")
    assert shop.differences() == {"t": 0}
    assert [text for text in printed if "s3cret" in text or "ss@" in text] == []
    assert files_with(shop.warehouse, "s3cret") == []


def test_the_metrics_and_the_status_show_the_lag_and_the_retained_log(one_shop):
    shop = one_shop
    shop.source(f"{TABLE}; CREATE TABLE bag (id int)")
    run = shop.follow("--listen", "127.0.0.1:0")
    address = wait_until(lambda: re.search(r"http://[\d.:]+", run.log))[0]

    def fetch(path):
        with urllib.request.urlopen(f"{address}/{path}") as reply:
            return reply.read().decode()

    wait_until(
        lambda: 'tarn_replica_tables{replica="lake.shop",state="current"} 1' in fetch("metrics")
    )
    metrics = fetch("metrics")
    assert 'tarn_replica_tables{replica="lake.shop",state="stopped"} 1' in metrics
    assert re.search(r'tarn_replica_retained_log_bytes\{replica="lake.shop"\} [1-9]', metrics)
    assert 'tarn_flow_lag_seconds{table="lake.shop",flow="shop"}' in metrics
    [flow] = json.loads(fetch("status.json"))["flows"]
    assert [table["state"] for table in flow["replica"]["tables"]] == ["stopped", "current"]
    shop.source("ALTER TABLE bag REPLICA IDENTITY FULL")
    wait_until(lambda: 'state="current"} 2' in fetch("metrics"))
    assert run.stop() == 0
