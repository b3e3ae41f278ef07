"""A replica's place in PostgreSQL's log: copies beside the stream, crashes, slots and failovers."""

import os
import shutil
import subprocess
import threading

import pytest
from replicas import Replica, large, wait_until

from peers.postgres import Postgres

TABLE = "CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1), (2, 1)"
SMALL_RANGES = "WITH ('chunk_size' = '64KiB', 'connections' = 2, 'interval' = '20ms')"
UNCOMPACTED = "TBLPROPERTIES ('pipelines.autoOptimize.managed' = 'false')"
CURRENT_LSN = "SELECT pg_current_wal_lsn()"


def start_held_copy(shop, lock):
    """Returns a run whose copy has read the partition `low`, and waits for a lock on `high`."""
    shop.source(
        f"""CREATE TABLE t (id int PRIMARY KEY, v int, big text) PARTITION BY RANGE (id);
            CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10000);
            CREATE TABLE high PARTITION OF t FOR VALUES FROM (10000) TO (30000);
            INSERT INTO t SELECT i, i, CASE WHEN i % 5000 < 3 THEN {large("i")} END
            FROM generate_series(0, 19999) i;
            CREATE TABLE other (id int PRIMARY KEY)"""
    )
    shop.declare(f"{SMALL_RANGES} {UNCOMPACTED}")

    def await_lock(table):
        waiters = f"SELECT 1 FROM pg_locks WHERE relation = '{table}'::regclass AND NOT granted"
        wait_until(lambda: shop.source(waiters))

    # The copy waits for writers, measures each partition, and then reads each. Locks walk it there.
    with shop.open_transaction("UPDATE low SET v = v WHERE id = 0"):
        run = shop.follow()
        run.wait_for("is waiting for the source's transaction")
        lock.execute("BEGIN; LOCK high")
    await_lock("high")
    with shop.open_transaction("LOCK low"):
        lock.execute("ROLLBACK")
        await_lock("low")
        lock.execute("BEGIN; LOCK high")
    wait_until(lambda: shop.states().get("t") and shop.show()["t"]["rows"] >= 10000)
    return run


def test_rows_that_change_during_the_copy_are_right(shop):
    with shop.connect() as lock:
        shop.run()
        run = start_held_copy(shop, lock)
        shop.source(
            """UPDATE low SET v = -1 WHERE id < 500;
               DELETE FROM low WHERE id BETWEEN 600 AND 700;
               UPDATE low SET id = 650 WHERE id = 5001;
               INSERT INTO other VALUES (1)"""
        )
        wait_until(lambda: shop.has_caught_up("other"))
        with pytest.raises(RuntimeError, match="until its first copy is complete"):
            shop.lake("SELECT count(*) FROM shop.t")
        lock.execute("ROLLBACK")
    wait_until(lambda: shop.has_caught_up("t"))
    assert run.stop() == 0
    assert "copied again" not in run.log


@pytest.mark.parametrize("change", ["DROP v", "RENAME v TO w", "ALTER v TYPE text USING 'v' || v"])
def test_a_column_that_is_altered_during_the_copy_starts_it_again(one_shop, change):
    shop = one_shop
    with shop.connect() as lock:
        shop.run()
        run = start_held_copy(shop, lock)
        lock.execute(f"ALTER TABLE t {change}; COMMIT")
    wait_until(lambda: shop.has_caught_up("t"))
    assert run.stop() == 0
    assert "is stopped" not in run.log


def test_a_killed_copy_resumes_and_does_not_hold_the_log(shop):
    with shop.connect() as lock:
        shop.run()
        run = start_held_copy(shop, lock)
        shop.source("UPDATE low SET v = -1 WHERE id < 500; DELETE FROM low WHERE id = 900")
        [(lsn,)] = shop.source(CURRENT_LSN)
        wait_until(lambda: shop.slot(f"confirmed_flush_lsn >= '{lsn}'"))
        run.kill()
        lock.execute("ROLLBACK")
    copied = set(shop.warehouse.glob("shop/t/**/*.parquet"))
    shop.source("UPDATE low SET id = 900 WHERE id = 5002; UPDATE high SET v = -2 WHERE id = 15000")
    shop.run()
    shop.assert_equal("t")
    used = {row["f"] for row in shop.lake("SELECT DISTINCT parse_filename(_file) f FROM shop.t")}
    assert len(used & {path.name for path in copied}) > 3
    assert not list(shop.warehouse.glob("shop/t/_tarn/copy-*"))


def test_a_commit_that_is_logged_but_not_yet_visible_is_not_lost(own_shop):
    shop = own_shop
    shop.source(TABLE)
    shop.run()
    shop.server.sql("ALTER SYSTEM SET synchronous_standby_names = 'absent'")
    shop.server.restart()
    writer = threading.Thread(target=shop.source, args=["UPDATE t SET v = 2"])
    writer.start()
    waiting = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
    wait_until(lambda: shop.admin(f"SELECT 1 {waiting}"))
    run = shop.start("--full-refresh", "shop.t")
    run.wait_for("is waiting for the source's transaction")
    assert shop.source("SELECT max(v) FROM t") == [(1,)]
    shop.admin("ALTER SYSTEM RESET synchronous_standby_names")
    shop.server.control("reload")
    writer.join()
    assert run.finish() == 0
    assert shop.values("SELECT v FROM shop.t") == [(2,), (2,)]


def test_a_table_is_added_while_a_writer_is_open(shop):
    shop.source(f"{TABLE}; CREATE TABLE late (id int PRIMARY KEY)")
    shop.declare("TABLES (t)")
    shop.run()
    shop.declare()
    with shop.open_transaction("INSERT INTO late VALUES (1)") as writer:
        run = shop.follow()
        run.wait_for("is waiting for the source's transaction")
        shop.source("INSERT INTO t VALUES (3, 3)")
        wait_until(lambda: shop.has_caught_up("t"))
        writer.execute("INSERT INTO late VALUES (2)")
    shop.source("INSERT INTO late VALUES (3)")
    wait_until(lambda: shop.has_caught_up("late"))


def test_changes_are_ordered_by_commit_and_then_by_place(shop):
    shop.change(TABLE, "t")
    with shop.open_transaction("INSERT INTO t VALUES (3, 1)") as first:
        shop.source("UPDATE t SET v = 2 WHERE id = 1")
        shop.run()
        first.execute("UPDATE t SET v = 3 WHERE id = 1")
        with first.cursor().copy("COPY t FROM STDIN") as copy:
            copy.write("4\t1\n5\t1\n")
        first.execute("DELETE FROM t WHERE id = 4; INSERT INTO t VALUES (4, 9)")
    # Each commit here starts where the last run ended.
    for value in range(4, 7):
        shop.change(f"UPDATE t SET v = v * 10 + {value}", "t")


def test_a_slot_that_is_behind_the_tables_repeats_nothing(own_shop):
    shop = own_shop
    shop.source("CREATE TABLE bag (v int); ALTER TABLE bag REPLICA IDENTITY FULL")
    shop.run()
    name = shop.slot()
    shop.admin(f"SELECT pg_copy_logical_replication_slot('{name}', 'earlier')")
    shop.change("INSERT INTO bag VALUES (1), (1)", "bag")
    shop.change("DELETE FROM bag WHERE ctid = '(0,1)'", "bag")
    shop.admin(f"SELECT pg_drop_replication_slot('{name}')")
    shop.admin(f"SELECT pg_copy_logical_replication_slot('earlier', '{name}')")
    shop.change("INSERT INTO bag VALUES (2)", "bag")


def test_tables_that_were_committed_without_their_cut_are_hidden_and_not_doubled(shop):
    shop.source("CREATE TABLE bag (v int); ALTER TABLE bag REPLICA IDENTITY FULL")
    shop.change("INSERT INTO bag VALUES (1)", "bag")
    shop.source("INSERT INTO bag VALUES (2)")
    refuse = """CREATE TRIGGER refuse BEFORE INSERT ON iceberg_namespace_properties
                WHEN NEW.property_key = 'tarn.replica' BEGIN SELECT RAISE(ABORT, 'no cut'); END"""
    with shop.catalog() as catalog:
        catalog.execute(refuse)
    position = shop.slot("confirmed_flush_lsn")
    assert "no cut" in shop.run(status=1)
    assert shop.slot("confirmed_flush_lsn") == position
    assert shop.values("FROM shop.bag") == [(1,)]
    last = shop.values(
        "SELECT max(snapshot_id) FROM shop.bag.snapshots WHERE committed_at = "
        "(SELECT max(committed_at) FROM shop.bag.snapshots)"
    )[0][0]
    assert shop.values(f"SELECT count(*) FROM shop.bag VERSION AS OF {last}") == [(2,)]
    with shop.catalog() as catalog:
        catalog.execute("DROP TRIGGER refuse")
    shop.change("INSERT INTO bag VALUES (3)", "bag")


def advance_slot(shop):
    shop.admin(f"SELECT pg_replication_slot_advance('{shop.slot()}', pg_current_wal_lsn())")


def drop_slot(shop):
    shop.admin(f"SELECT pg_drop_replication_slot('{shop.slot()}')")


def make_slot_again(shop):
    name = shop.slot()
    drop_slot(shop)
    shop.admin(f"SELECT pg_create_logical_replication_slot('{name}', 'pgoutput')")


def drop_publication(shop):
    shop.admin(f"DROP PUBLICATION {shop.slot()}")


def make_publication_again(shop):
    drop_publication(shop)
    shop.source(f"UPDATE t SET v = 7; CREATE PUBLICATION {shop.slot()} FOR TABLE t")


def hide_deletes_for_a_while(shop):
    shop.admin(f"ALTER PUBLICATION {shop.slot()} SET (publish = 'insert')")
    shop.source("DELETE FROM t")
    shop.admin(
        f"ALTER PUBLICATION {shop.slot()} SET (publish = 'insert, update, delete, truncate')"
    )


def hide_publication_for_a_while(shop):
    """The new owner accounts for the publication's rewritten row, so only the log can tell."""
    name = shop.slot()
    shop.admin(f"ALTER PUBLICATION {name} RENAME TO hidden")
    shop.source("DELETE FROM t")
    shop.admin(f"ALTER PUBLICATION hidden RENAME TO {name}; ALTER PUBLICATION {name} OWNER TO app")


def hide_publication_in_a_backlog(shop):
    hide_publication_for_a_while(shop)
    shop.skip_log()
    shop.skip_log()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (advance_slot, "ahead of the tables"),
        (make_slot_again, "ahead of the tables"),
        (drop_slot, "is gone from the source"),
        (drop_publication, "is gone from the source"),
        (make_publication_again, "has been altered or replaced"),
        (hide_deletes_for_a_while, "has been altered or replaced"),
        (hide_publication_for_a_while, "has left out changes"),
        (hide_publication_in_a_backlog, "has left out changes"),
    ],
)
def test_a_gap_in_the_log_stops_the_replica_until_it_is_copied_again(one_shop, damage, message):
    shop = one_shop
    shop.change(TABLE, "t")
    shop.source("DELETE FROM t WHERE id = 1")
    damage(shop)
    shop.source("INSERT INTO t VALUES (3, 3)")
    for _ in range(2):
        assert message in shop.run(status=1)
    assert shop.values("FROM shop.t ORDER BY id") == [(1, 1), (2, 1)]
    assert message in shop.show()["t"]["error"]
    shop.run("--full-refresh", "shop")
    assert shop.show()["t"]["error"] is None
    shop.change("INSERT INTO t VALUES (4, 4)", "t")


def test_an_invalidated_slot_is_replaced_if_the_replica_says_so(own_shop):
    shop = own_shop
    shop.change(TABLE, "t")
    shop.server.sql("ALTER SYSTEM SET max_slot_wal_keep_size = 0")
    shop.server.restart()
    shop.source("DELETE FROM t WHERE id = 1")
    while shop.slot("wal_status") != "lost":
        shop.skip_log()
        shop.admin("CHECKPOINT")
    shop.server.sql("ALTER SYSTEM RESET max_slot_wal_keep_size")
    shop.server.restart()
    assert "has invalidated the replication slot" in shop.run(status=1)
    shop.declare("WITH ('on_gap' = 'recopy')")
    shop.change("INSERT INTO t VALUES (3, 3)", "t", copies=True)


def test_a_table_that_leaves_the_publication_for_a_while_is_copied_again(one_shop):
    shop = one_shop
    shop.change(TABLE, "t")
    shop.admin(f"ALTER PUBLICATION {shop.slot()} DROP TABLE t")
    shop.source("DELETE FROM t WHERE id = 1")
    shop.admin(f"ALTER PUBLICATION {shop.slot()} ADD TABLE t")
    shop.change("INSERT INTO t VALUES (3, 3)", "t", copies=True)


def test_a_restored_table_stops_alone(shop):
    shop.change(f"{TABLE}; CREATE TABLE other (id int PRIMARY KEY)", "t")
    version = shop.show()["t"]["version"]
    shop.change("UPDATE t SET v = 2", "t")
    shop.lake(f"RESTORE shop.t TO VERSION AS OF {version}")
    shop.source("INSERT INTO t VALUES (3, 3); INSERT INTO other VALUES (1)")
    for _ in range(2):
        assert "restored to an earlier version" in shop.run(status=1)
    assert shop.states() == {"t": "stopped", "other": "current"}
    shop.assert_equal("other")
    shop.run("--full-refresh", "shop.t")
    shop.assert_equal("t")


def test_an_idle_database_retains_no_log_and_an_open_transaction_is_named(own_shop):
    shop = own_shop
    shop.change(TABLE, "t")
    shop.follow()
    shop.server.sql("CREATE TABLE busy AS SELECT generate_series(1, 300000)")

    def retained():
        shop.server.sql("CHECKPOINT")
        return shop.show()["t"]["retained_log_bytes"]

    wait_until(lambda: retained() < 10_000)
    with shop.open_transaction("UPDATE t SET v = 2") as writer:
        [(transaction,)] = writer.execute("SELECT pg_current_xact_id()::text").fetchall()
        assert f"open transaction {transaction}" in shop.call("-c", "SHOW REPLICA shop").stderr


def test_the_replica_reconnects_after_a_restart_and_a_crash_of_the_server(own_shop):
    shop = own_shop
    shop.change(TABLE, "t")
    run = shop.follow()
    for value, mode in enumerate(["fast", "immediate"]):
        shop.source(f"UPDATE t SET v = {value}")
        wait_until(lambda: shop.has_caught_up("t"))
        shop.server.restart(mode)
    shop.source("DELETE FROM t WHERE id = 1")
    wait_until(lambda: shop.has_caught_up("t"))
    assert run.stop() == 0
    assert "copied again" not in run.log


def clone(server, folder):
    """Returns a stopped copy of the server's files, with its replication slots."""
    server.stop()
    shutil.copytree(server.folder, folder)
    server.start()
    copy = Postgres(folder, server.settings)
    copy.port = server.port
    return copy


@pytest.mark.parametrize(
    ("is_promoted", "skips"),
    [(True, 0), (False, 0), (False, 2)],
    ids=["failover", "restore", "backlog"],
)
def test_a_server_that_lacks_applied_commits_is_refused(own_shop, is_promoted, skips):
    shop = own_shop
    shop.change(TABLE, "t")
    earlier = clone(shop.server, shop.folder / "earlier")
    shop.change("INSERT INTO t VALUES (3, 3)", "t")
    shop.server.stop()
    if is_promoted:
        (earlier.folder / "standby.signal").touch()
    with earlier:
        if is_promoted:
            earlier.control("promote")
        shop.server = earlier
        # The new history passes the replica's position.
        shop.source("INSERT INTO t SELECT i, 0 FROM generate_series(10, 2000) i")
        for _ in range(skips):
            shop.skip_log()
        assert "55T01" in shop.run(status=1)
        shop.declare("WITH ('on_gap' = 'recopy')")
        shop.change("DELETE FROM t WHERE id > 11", "t", copies=True)


def test_a_failover_to_a_standby_with_the_slot_needs_no_copy(own_shop):
    shop = own_shop
    shop.change(TABLE, "t")
    primary = shop.server
    primary.sql("SELECT pg_create_physical_replication_slot('standby', true)")
    settings = {"primary_conninfo": primary.uri(), "primary_slot_name": "standby"}
    standby = Postgres(
        shop.folder / "standby",
        settings | {"hot_standby_feedback": "on", "sync_replication_slots": "on"},
    )
    subprocess.run(
        ["pg_basebackup", "-cfast", "-N", "-D", standby.folder, "-d", primary.uri()], check=True
    )
    (standby.folder / "standby.signal").touch()
    with standby:
        shop.declare(uri=shop.uri.replace("/shop", f",127.0.0.1:{standby.port}/shop"))

        def has_slot():
            primary.sql("SELECT pg_log_standby_snapshot()")
            shop.change("UPDATE t SET v = v + 1", "t")
            return standby.sql("SELECT 1 FROM pg_replication_slots WHERE NOT temporary")

        wait_until(has_slot)
        primary.stop()
        standby.control("promote")
        shop.server = standby
        shop.change("INSERT INTO t VALUES (3, 3)", "t")


def test_the_server_shuts_down_between_rounds_and_no_change_is_lost(own_shop):
    shop = own_shop
    shop.source(TABLE)
    shop.declare("WITH ('interval' = '1h')")
    run = shop.follow()
    wait_until(lambda: shop.has_caught_up("t"))
    shop.source("INSERT INTO t VALUES (3, 3)")
    shop.server.restart()
    run.kill()
    shop.change("SELECT", "t")


def test_the_files_of_a_large_copy_are_not_merged_again(one_shop):
    shop = one_shop
    shop.source(
        """CREATE TABLE t (id int PRIMARY KEY, noise bytea);
           INSERT INTO t SELECT i, (SELECT string_agg(sha512((i * 30 + j)::text::bytea), '')
                                    FROM generate_series(1, 30) j)
                                    FROM generate_series(1, 50000) i"""
    )
    shop.declare("WITH ('chunk_size' = '12MB')")
    shop.run()
    [(files,)] = shop.values("SELECT count(*) FROM shop.t.files")
    assert files >= 8
    assert shop.values("SELECT count(*) FROM shop.t.snapshots") == [(1,)]


def test_a_copy_says_that_it_waits_for_a_lock(one_shop):
    shop = one_shop
    shop.run()
    shop.source(TABLE)
    with shop.connect() as connection, connection.transaction():
        connection.execute("LOCK t IN SHARE UPDATE EXCLUSIVE MODE")
        run = shop.start()
        run.wait_for("is waiting for the source's lock on that table")
    assert run.finish() == 0
    shop.assert_equal("t")


def test_another_server_at_the_same_address_is_refused(own_shop):
    shop = own_shop
    shop.change(TABLE, "t")
    shop.server.stop()
    other = Postgres(shop.folder / "other")
    other.port = shop.server.port
    with other:
        Replica(other, shop.folder).source(TABLE)
        assert "is not the server that the replica followed" in shop.run(status=1)


def test_work_that_never_commits_is_never_seen(shop):
    shop.change(TABLE, "t")
    with shop.connect() as writer:
        writer.execute(
            "BEGIN; INSERT INTO t SELECT i, 0 FROM generate_series(10, 50000) i; ROLLBACK"
        )
        writer.execute(
            """BEGIN; UPDATE t SET v = 2; SAVEPOINT s; DELETE FROM t; ROLLBACK TO s;
               INSERT INTO t VALUES (3, 3); COMMIT"""
        )
        for key in (4, 5):
            writer.execute(f"BEGIN; INSERT INTO t VALUES ({key}, 0); PREPARE TRANSACTION '{key}'")
        shop.run()
        shop.assert_equal("t")
        writer.execute("ROLLBACK PREPARED '4'")
        writer.execute("COMMIT PREPARED '5'")
    shop.run()
    assert shop.values("FROM shop.t ORDER BY id") == [(1, 2), (2, 2), (3, 3), (5, 0)]


def apply_large_transaction(shop, rows, memory_limit):
    """Each row takes a kilobyte of the log. Returns the peak memory of the run."""
    shop.change("CREATE TABLE t (id int PRIMARY KEY, v text)", "t")
    versions = shop.values("SELECT count(*) FROM shop.t.snapshots")[0][0]
    shop.source(
        f"INSERT INTO t SELECT i, repeat(md5(i::text), 32) FROM generate_series(1, {rows}) i"
    )
    shop.declare(UNCOMPACTED)
    run = shop.start("--memory-limit", memory_limit)
    _, status, usage = os.wait4(run.process.pid, 0)
    assert status == 0, run.log
    right = "count(*) FILTER (v = repeat(md5(id::text), 32))"
    assert shop.values(f"SELECT count(DISTINCT id), {right} FROM shop.t") == [(rows, rows)]
    assert shop.values("SELECT count(*) FROM shop.t.snapshots") == [(versions + 1,)]
    return usage.ru_maxrss * 1024


def test_a_transaction_that_is_larger_than_memory_is_applied_whole(one_shop):
    assert apply_large_transaction(one_shop, 600_000, "400MB") < 600e6


@pytest.mark.soak
def test_a_transaction_of_five_gigabytes(own_shop):
    assert apply_large_transaction(own_shop, 5_000_000, "512MB") < 800e6


def test_a_slow_commit_does_not_drop_the_connection(one_shop):
    shop = one_shop
    shop.change(TABLE, "t")
    shop.declare(uri=f"{shop.uri}?options=-cwal_sender_timeout%3D2s")
    run = shop.follow()
    reader = wait_until(lambda: shop.slot("active_pid"))
    with shop.catalog() as catalog:
        catalog.execute("BEGIN IMMEDIATE")
        shop.source("UPDATE t SET v = 2")
        shop.source("SELECT pg_sleep(4)")
        assert shop.slot("active_pid") == reader
    wait_until(lambda: shop.has_caught_up("t"))
    assert "Error" not in run.log


def test_making_the_slot_says_whom_it_waits_for(one_shop):
    shop = one_shop
    shop.source(TABLE)
    with shop.open_transaction("UPDATE t SET v = 2") as writer:
        run = shop.start()
        run.wait_for(f"of process {writer.info.backend_pid}")
    assert run.finish() == 0
    shop.assert_equal("t")
