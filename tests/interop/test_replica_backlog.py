"""A replica that has fallen behind reads the log through SQL, and then streams the rest."""

import re
from contextlib import contextmanager

import pytest
from replicas import Replica, wait_until

# A table with no key shows a change that is applied twice.
BAG = "CREATE TABLE bag (v int); ALTER TABLE bag REPLICA IDENTITY FULL"
READERS = "FROM pg_stat_activity WHERE query LIKE 'COPY%get_binary_changes%'"
STREAMS = "FROM pg_stat_replication WHERE state IN ('catchup', 'streaming')"


def start(shop):
    shop.admin("ALTER DATABASE shop SET log_statement = 'all'")
    shop.change(BAG, "bag")


def count_steps(shop):
    return (shop.server.folder / "log").read_text().count("statement: COPY (SELECT data")


def fall_behind(shop, segments=4):
    for number in range(segments):
        shop.source(f"INSERT INTO bag SELECT generate_series({number}, 1000)")
        shop.source(f"DELETE FROM bag WHERE v % 100 = {number}")
        shop.skip_log()


@contextmanager
def held_backlog(shop):
    """Gives a run that has begun to read the backlog, and waits until the block ends."""
    with shop.connect(role=None) as admin, admin.transaction():
        admin.execute("LOCK pg_publication_rel")
        run = shop.start()
        wait_until(lambda: shop.admin(f"SELECT 1 {READERS} AND wait_event_type = 'Lock'"))
        yield run


@pytest.mark.parametrize("table_format", ["iceberg", "delta"])
def test_a_backlog_is_read_in_steps_and_the_stream_goes_on_from_its_end(
    own_server, tmp_path, table_format
):
    with Replica(own_server, tmp_path, table_format) as shop:
        start(shop)
        with shop.open_transaction("INSERT INTO bag VALUES (-1)") as unfinished:
            with shop.open_transaction("INSERT INTO bag VALUES (-2)") as spanning:
                fall_behind(shop)
                spanning.execute("INSERT INTO bag VALUES (-3)")
            [(end,)] = shop.source("SELECT pg_current_wal_lsn()")
            run = shop.follow()
            wait_until(lambda: shop.has_caught_up("bag"))
            unfinished.execute("INSERT INTO bag VALUES (-4)")
        wait_until(lambda: shop.has_caught_up("bag"))
        assert run.stop() == 0
        assert count_steps(shop) > 1
        slots = f"SELECT confirmed_flush_lsn >= '{end}' FROM pg_replication_slots"
        assert shop.admin(slots) == [(True,)]
        assert "Error" not in run.log


def fall_behind_with_checkpoints(shop):
    """Returns the end of the log. Each checkpoint is a place from which a slot can restart."""
    for _ in range(3):
        fall_behind(shop, segments=16)
        shop.admin("CHECKPOINT")
    return shop.source("SELECT pg_current_wal_lsn()")[0][0]


def test_the_stream_does_not_read_an_applied_backlog_again(own_shop):
    shop = own_shop
    start(shop)
    end = fall_behind_with_checkpoints(shop)
    shop.follow()
    wait_until(lambda: shop.admin(f"SELECT 1 {STREAMS}"))
    first = re.findall(r"reading WAL from (\w+/\w+)", (shop.server.folder / "log").read_text())[-1]
    assert shop.admin(f"SELECT '{end}'::pg_lsn - '{first}' < 1e6") == [(True,)]
    shop.assert_equal("bag")


def test_new_log_is_read_and_the_stream_starts_though_a_backlog_is_not_applied(own_shop):
    shop = own_shop
    start(shop)
    end = fall_behind_with_checkpoints(shop)
    copy = "SELECT 1 FROM pg_replication_slots WHERE temporary AND confirmed_flush_lsn >= '{}'"
    with shop.catalog() as catalog:
        with held_backlog(shop) as run:
            catalog.execute("BEGIN IMMEDIATE")
        wait_until(lambda: shop.admin(copy.format(end)))
        shop.skip_log()
        [(later,)] = shop.source("SELECT pg_current_wal_lsn()")
        wait_until(lambda: shop.admin(copy.format(later)))
        wait_until(lambda: shop.admin(f"SELECT 1 {STREAMS}"))
    assert run.finish() == 0
    shop.assert_equal("bag")

    # The stream has not released all that it acknowledged. The next backlog does.
    fall_behind(shop)
    with held_backlog(shop):
        assert shop.slot(f"bool_and('{end}' - restart_lsn < 1e6)")


def fall_far_behind(shop):
    """Commits 400 transactions of a megabyte, each of which adds a row to `bag`."""
    shop.source("CREATE TABLE wide (id int PRIMARY KEY, v text)")
    start(shop)
    rows = "SELECT i, repeat(md5(i::text), 32) FROM generate_series({0}000, {0}999) i"
    shop.source(
        ";".join(
            f"BEGIN; INSERT INTO bag VALUES (1); INSERT INTO wide {rows.format(n)}; COMMIT"
            for n in range(400)
        )
    )


def test_the_log_is_released_while_a_backlog_is_read_and_a_kill_repeats_nothing(own_shop):
    shop = own_shop
    fall_far_behind(shop)
    [(first,)] = shop.admin("SELECT confirmed_flush_lsn FROM pg_replication_slots")
    run = shop.start("--memory-limit", "200MB")
    has_moved = f"""SELECT 1 FROM pg_replication_slots
        WHERE NOT active AND confirmed_flush_lsn - '{first}' > 10e6"""
    wait_until(lambda: shop.admin(has_moved) and shop.slot("bool_or(temporary)"))
    run.kill()
    assert 0 < shop.values("SELECT count(*) FROM shop.bag")[0][0] < 400
    shop.change("SELECT", "bag")
    assert shop.values("SELECT count(*) FROM shop.wide") == [(400_000,)]


@pytest.mark.parametrize(
    ("sql", "steps"),
    [
        ("ALTER ROLE replicator RESET temp_file_limit", 0),
        ("ALTER ROLE replicator SET temp_file_limit = 0; ALTER ROLE ALL SET work_mem = 64", 1),
        ("ALTER ROLE replicator SET logical_decoding_work_mem = 64", 1),
        ("ALTER SYSTEM SET max_replication_slots = 1", 0),
        ("ALTER SYSTEM SET max_wal_senders = 1", 0),
        ("ALTER ROLE replicator SET pg_failover_slots.standby_slot_names = 'standby'", 0),
    ],
)
def test_a_backlog_is_streamed_where_sql_does_not_serve(own_shop, sql, steps):
    shop = own_shop
    start(shop)
    shop.admin(sql)
    shop.server.restart()
    fall_behind(shop)
    shop.change("SELECT", "bag")
    assert count_steps(shop) == steps


def test_a_superuser_limits_its_own_temporary_file(own_shop):
    shop = own_shop
    shop.admin("ALTER ROLE replicator RESET temp_file_limit; ALTER ROLE replicator SUPERUSER")
    start(shop)
    # Each row is 100 MB of text, and half a megabyte of the log.
    shop.source("CREATE TABLE t (id int PRIMARY KEY, v text COMPRESSION lz4)")
    shop.run()
    shop.source("INSERT INTO t SELECT i, repeat('x', 100000000) FROM generate_series(1, 11) i")
    fall_behind(shop)
    shop.start()
    wait_until(lambda: "temporary file size exceeds" in (shop.server.folder / "log").read_text())


def test_a_backlog_holds_no_snapshot_while_the_lake_is_slow(own_shop):
    shop = own_shop
    fall_far_behind(shop)
    run = shop.start("--memory-limit", "200MB")
    wait_until(lambda: count_steps(shop))
    with shop.catalog() as catalog:
        catalog.execute("BEGIN IMMEDIATE")
        paused = """SELECT 1 FROM pg_stat_activity JOIN pg_replication_slots ON pid = active_pid
            WHERE temporary AND state = 'idle' AND now() - state_change > '1 s'
              AND backend_xmin IS NULL"""
        wait_until(lambda: shop.admin(paused))
    assert run.finish() == 0
    shop.assert_equal("bag")


def test_the_replica_waits_for_a_standby_that_must_have_the_log_first(own_shop):
    shop = own_shop
    start(shop)
    shop.server.sql("SELECT pg_create_physical_replication_slot('standby', true)")
    shop.server.settings["synchronized_standby_slots"] = "standby"
    shop.server.restart()
    fall_behind(shop)
    run = shop.start()
    waiting = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'WaitForStandbyConfirmation'"
    wait_until(lambda: shop.admin(waiting))
    assert count_steps(shop) == 0
    assert shop.values("FROM shop.bag") == []
    shop.admin("ALTER SYSTEM SET synchronized_standby_slots = ''")
    shop.server.control("reload")
    assert run.finish() == 0
    shop.assert_equal("bag")


def test_a_replica_cannot_be_dropped_from_another_machine_while_it_reads_a_backlog(own_shop):
    shop = own_shop
    start(shop)
    fall_behind(shop)
    with held_backlog(shop) as run:
        for lock in shop.warehouse.glob("_tarn_replicas/*.lock"):
            lock.unlink()
        assert "Another process is reading" in shop.call("-c", "DROP REPLICA shop").stderr
    assert run.finish() == 0
    shop.assert_equal("bag")


@pytest.mark.parametrize(
    "damage",
    ["pg_replication_slot_advance('{}', pg_current_wal_lsn())", "pg_drop_replication_slot('{}')"],
)
def test_a_slot_that_is_moved_or_dropped_while_a_backlog_is_read_is_a_gap(own_shop, damage):
    shop = own_shop
    start(shop)
    name = shop.slot()
    fall_behind(shop)
    with held_backlog(shop) as run:
        shop.admin(f"SELECT {damage.format(name)}")
        shop.admin(f"SELECT pg_cancel_backend(pid) {READERS}")
        assert run.finish() == 1
    assert "[55T01]" in run.log
