"""MySQL's and MariaDB's binary log: positions, snapshots, sessions' settings, XA and cascades."""

import shutil
import threading
import time
from contextlib import contextmanager

import pytest
from mysql_replicas import MysqlReplica, numbers
from replicas import wait_until

from peers.mysql import MARIADB, MYSQL, NEWEST_MYSQL, Mysql, execute

TABLE = "CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1), (2, 2)"


def start(shop, sql=TABLE):
    shop.source(sql)
    return shop.run()


def purge(shop):
    def has_one_file():
        shop.source(f"PURGE BINARY LOGS TO '{shop.source('SHOW BINARY LOGS')[-1][0]}'")
        return len(shop.source("SHOW BINARY LOGS")) == 1

    shop.skip_log()
    wait_until(has_one_file)


def assert_gap(shop, cause):
    before = shop.lake_rows("t")
    log = shop.run(status=1)
    assert "55T01" in log
    assert cause in log
    assert shop.lake_rows("t") == before
    shop.run("--full-refresh", "shop")
    shop.change("INSERT INTO t VALUES (99, 99)", "t")


def test_a_purge_of_what_has_been_read_is_no_gap_and_any_other_is(own_my_shop):
    shop = own_my_shop
    start(shop)
    shop.change("UPDATE t SET v = 3", "t")
    purge(shop)
    shop.change("UPDATE t SET v = 4", "t")
    shop.source("DELETE FROM t WHERE id = 1")
    purge(shop)
    shop.source("UPDATE t SET v = 5")
    assert_gap(shop, "purged" if shop.server.product == MYSQL else "Could not find GTID")


def test_a_restored_server_that_has_used_the_same_gtids_again_is_a_gap(own_my_shop):
    shop, server = own_my_shop, own_my_shop.server
    start(shop)
    server.stop()
    backup = shutil.copytree(server.folder, server.folder.with_name("backup"))
    server.start()
    shop.change("UPDATE t SET v = 3", "t")
    server.stop()
    shutil.rmtree(server.folder)
    backup.rename(server.folder)
    time.sleep(1)
    server.start()
    shop.source("UPDATE t SET v = v + 10;" * 5)
    assert_gap(shop, "restore")


def test_a_reset_of_the_log_is_a_gap(own_my_shop):
    shop = own_my_shop
    start(shop)
    shop.source("RESET MASTER" if shop.server.is_mariadb else "RESET BINARY LOGS AND GTIDS")
    shop.source("UPDATE t SET v = 3")
    assert_gap(shop, "reset")


def test_transactions_that_were_never_logged_are_a_gap(tmp_path):
    with Mysql(MYSQL, tmp_path / "data") as server, MysqlReplica(server, tmp_path) as shop:
        start(shop)
        shop.source(
            """SET sql_log_bin = 0; INSERT INTO t VALUES (3, 3);
               SET GLOBAL gtid_purged = '+aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa:1-5'"""
        )
        assert_gap(shop, "gtid_purged")


def write_odd_gtids(shop, step):
    """Commits out of order, with holes, from several origins and, in MySQL, with tags."""
    uuid = "aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee"
    if shop.server.is_mariadb:
        settings = [f"gtid_domain_id = 7, gtid_seq_no = {1000 * step}", "gtid_domain_id = 3"]
    else:
        ids = [f"{uuid}:{100 - 2 * step}", f"{uuid}:tag_1:{2**40 + step}", "AUTOMATIC:mine"]
        settings = [f"gtid_next = '{gtid}'" for gtid in ids]
    for number, setting in enumerate(settings):
        shop.source(f"SET {setting}; INSERT INTO bag VALUES ({step}, {number})")


@contextmanager
def standby_of(primary, folder):
    """Gives a replica of `primary`, and a function that waits until it has caught up."""
    with Mysql(primary.product, folder, {"log-slave-updates": "ON"}) as standby:
        # Its files then have other numbers than the primary's.
        standby.sql("FLUSH LOCAL BINARY LOGS; FLUSH LOCAL BINARY LOGS")
        word, auto = (
            ("MASTER", "USE_GTID = slave_pos")
            if primary.is_mariadb
            else ("SOURCE", "AUTO_POSITION = 1")
        )
        standby.sql(
            f"""CHANGE {"" if primary.is_mariadb else "REPLICATION"} {word}
                TO {word}_HOST = '127.0.0.1',
                {word}_PORT = {primary.port}, {word}_USER = 'root', {word}_{auto}; START REPLICA"""
        )

        def catch_up():
            variable, wait = (
                ("gtid_binlog_pos", "master_gtid_wait")
                if primary.is_mariadb
                else ("gtid_executed", "wait_for_executed_gtid_set")
            )
            [(gtids,)] = primary.sql(f"SELECT @@global.{variable}")
            assert standby.sql(f"SELECT {wait}('{gtids}', 100)") == [(0,)]

        yield standby, catch_up


def test_a_failover_goes_on_from_the_whole_set_of_gtids(own_my_shop, tmp_path):
    shop = own_my_shop
    start(shop, f"{TABLE}; CREATE TABLE bag (step int, n int)")
    with standby_of(shop.server, tmp_path / "standby") as (standby, catch_up):
        write_odd_gtids(shop, 1)
        shop.change("UPDATE t SET v = 3", "t", "bag")
        write_odd_gtids(shop, 2)
        shop.source("ALTER TABLE t RENAME COLUMN v TO w")
        catch_up()
        shop.server.stop("immediate")
        standby.sql("STOP REPLICA")
        shop.server = standby
        shop.declare()
        for step in (3, 4):
            write_odd_gtids(shop, step)
            shop.change(f"UPDATE t SET w = w + {step}", "t", "bag")
        assert shop.differences() == {"t": 0, "bag": 0}


def test_a_failover_to_a_server_that_is_behind_is_a_gap(own_my_shop, tmp_path):
    shop = own_my_shop
    start(shop)
    with standby_of(shop.server, tmp_path / "standby") as (standby, catch_up):
        catch_up()
        standby.sql("STOP REPLICA")
        shop.change("UPDATE t SET v = 3", "t")
        shop.server = standby
        shop.declare()
        shop.source("UPDATE t SET v = v + 10;" * 3)
        assert_gap(shop, "GTID" if standby.is_mariadb else "lacks transactions")


def test_a_copy_waits_for_a_commit_that_is_logged_but_not_visible(own_my_shop):
    shop = own_my_shop
    start(shop, f"{TABLE}; CREATE TABLE later LIKE t; INSERT INTO later VALUES (1, 1)")
    name = "rpl_semi_sync_master" if shop.server.is_mariadb else "rpl_semi_sync_source"
    if not shop.server.is_mariadb:
        shop.source(f"INSTALL PLUGIN {name} SONAME 'semisync_source.so'")
    shop.source(
        f"""SET GLOBAL {name}_timeout = 4000, GLOBAL {name}_wait_point = AFTER_SYNC,
            GLOBAL {name}_enabled = 1"""
    )
    writer = threading.Thread(target=shop.source, args=["UPDATE later SET v = 2"])
    writer.start()
    wait_until(lambda: any("semi-sync" in str(row) for row in shop.source("SHOW PROCESSLIST")))
    assert shop.source_rows("later") == [{"id": 1, "v": 1}]
    shop.run("--full-refresh", "shop.later")
    writer.join()
    assert shop.lake_rows("later") == [{"id": 1, "v": 2}]


@contextmanager
def writing(shop, statements, writers=3):
    is_over = threading.Event()

    def write(writer):
        with shop.connect() as connection:
            for step in range(10**9):
                if is_over.is_set():
                    return
                execute(connection, statements(writer, step))

    threads = [threading.Thread(target=write, args=[i]) for i in range(writers)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        is_over.set()
        for thread in threads:
            thread.join()


def test_a_table_with_no_key_is_copied_exactly_while_it_changes(own_my_shop):
    shop = own_my_shop
    shop.source("CREATE TABLE bag (v int)")
    if not shop.server.is_mariadb:
        shop.source("SET GLOBAL sync_binlog = 1, GLOBAL binlog_group_commit_sync_delay = 1000")
    with writing(shop, lambda *_: "INSERT INTO bag VALUES (1);" * 20):
        for _ in range(3):
            assert "copied again" not in shop.run("--full-refresh", "shop")
    assert "copied again" not in shop.run()
    assert shop.values("SELECT count(*) FROM shop.bag") == shop.source("SELECT count(*) FROM bag")


def test_a_table_with_a_key_is_copied_with_no_lock_while_it_changes(my_shop):
    """The server takes 'a' and 'A' for one key, so only it can say which range has a row."""
    shop = my_shop
    shop.source(
        f"""REVOKE LOCK TABLES ON shop.* FROM replicator@localhost;
            CREATE TABLE t (n int, name varchar(40), v int, pad char(200), PRIMARY KEY (name, n));
            INSERT INTO t SELECT i % 7, concat(elt(i % 3 + 1, 'a', 'B', 'é'), i DIV 7), 0, 'x'
                FROM {numbers(0, 20000)};
            CREATE TABLE counted (id bigint unsigned PRIMARY KEY, v int, pad char(200));
            INSERT INTO counted SELECT 18446744073709500000 + i, 0, 'x' FROM {numbers(0, 20000)};
            ANALYZE TABLE t, counted"""
    )
    shop.declare("WITH ('chunk_size' = '32KiB')")

    def change(_, step):
        return f"""UPDATE t SET v = v + 1, name = upper(name) WHERE name = 'a{step % 2800}';
            UPDATE counted SET v = v + 1 WHERE id = 18446744073709500000 + {step * 37 % 20000}"""

    def count_selects():
        return int(shop.source("SHOW GLOBAL STATUS LIKE 'Com_select'")[0][1])

    before = count_selects()
    with writing(shop, change):
        assert "copied again" not in shop.run()
    assert count_selects() - before > 60
    shop.change("UPDATE t SET name = lower(name) WHERE n = 0", "t", "counted")
    assert shop.differences() == {"t": 0, "counted": 0}


def test_text_is_converted_whatever_the_server_limits_recursion_to(my_shop):
    limit = "max_recursive_iterations" if my_shop.server.is_mariadb else "cte_max_recursion_depth"
    my_shop.source(f"SET GLOBAL {limit} = 100")
    try:
        start(my_shop, "CREATE TABLE t (id int PRIMARY KEY, a varchar(9) CHARSET latin1)")
        my_shop.change("INSERT INTO t VALUES (1, 'tést')", "t")
    finally:
        my_shop.source(f"SET GLOBAL {limit} = DEFAULT")


def test_a_minimal_image_keeps_old_values_and_gives_new_rows_their_defaults(my_shop):
    start(
        my_shop,
        """CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, a int DEFAULT -7,
            b varchar(9) DEFAULT 'it''s é',
             c text, d enum('x', 'y') DEFAULT 'y',
                 e int NOT NULL DEFAULT 0, f int AS (e + 1) STORED);
           CREATE TABLE bag (a int DEFAULT 1, b text);
           INSERT INTO t (c) VALUES ('one'), ('two'); INSERT INTO bag VALUES (1, 'x'), (1, 'x')""",
    )
    for image in ("MINIMAL", "NOBLOB"):
        my_shop.change(
            f"""SET binlog_row_image = {image};
                INSERT INTO t (e) VALUES (5); UPDATE t SET e = e + 1;
                UPDATE t SET id = id + 100 WHERE c = 'one'; UPDATE t SET a = NULL WHERE id = 2;
                DELETE FROM t WHERE id = 3; INSERT INTO bag (b) VALUES ('y');
                UPDATE bag SET a = a + 1 LIMIT 1""",
            "t",
            "bag",
        )


@pytest.mark.parametrize("image", ["MINIMAL", "NOBLOB"])
def test_a_replace_resets_the_columns_that_its_image_leaves_out(my_shop, image):
    my_shop.change(
        """CREATE TABLE t (id int PRIMARY KEY, a int, b int DEFAULT 3, x text);
           CREATE TABLE cause (id int PRIMARY KEY);
           CREATE TRIGGER pass_on AFTER INSERT ON cause FOR EACH ROW REPLACE t (id) VALUES (2);
           INSERT INTO t VALUES (1, 1, 1, 'old'), (2, 2, 2, 'old')"""
    )
    for statement in ("REPLACE INTO t (id, a) VALUES (1, 9)", "INSERT INTO cause VALUES (1)"):
        sql = f"SET binlog_row_image = {image}; {statement}"
        my_shop.change(sql, "t", copies=my_shop.server.is_mariadb)


def test_an_xa_transaction_that_is_too_large_to_hold_has_its_table_copied_again(mariadb_shop):
    mariadb_shop.change("CREATE TABLE t (id int PRIMARY KEY, pad longtext)")
    mariadb_shop.source(
        f"""XA START 'x'; INSERT INTO t SELECT i, repeat('x', 1 << 20) FROM {numbers(0, 270)};
            XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x'"""
    )
    assert "copied again" in mariadb_shop.run()
    assert mariadb_shop.values("SELECT sum(length(pad)) FROM shop.t") == [(270 << 20,)]


def test_a_default_that_has_changed_since_a_minimal_insert_is_not_used(my_shop):
    start(my_shop, "CREATE TABLE t (id int PRIMARY KEY, a int DEFAULT 7)")
    sql = """SET binlog_row_image = MINIMAL; INSERT INTO t (id) VALUES (1);
        ALTER TABLE t ALTER a SET DEFAULT 8"""
    my_shop.change(sql, "t", copies=True)


def test_a_compressed_transaction_is_unpacked(my_shop):
    start(my_shop, "CREATE TABLE t (id int PRIMARY KEY, v text)")
    is_mariadb = my_shop.server.is_mariadb
    setting = "GLOBAL log_bin_compress" if is_mariadb else "binlog_transaction_compression"
    my_shop.change(
        f"""SET {setting} = ON; BEGIN;
            INSERT INTO t SELECT i, repeat(i, 100) FROM {numbers(0, 9000)};
            UPDATE t SET v = concat(v, 'x') WHERE id % 2; DELETE FROM t WHERE id % 3 = 0; COMMIT;
            ALTER TABLE t ADD w int COMMENT '{"long " * 100}'; SET {setting} = OFF""",
        "t",
    )
    newest = my_shop.source("SHOW BINARY LOGS")[-1][0]
    kinds = {event[2] for event in my_shop.source(f"SHOW BINLOG EVENTS IN '{newest}'")}
    assert ("Update_rows_compressed_v1" if is_mariadb else "Transaction_payload") in kinds


def test_a_statement_in_place_of_rows_has_the_tables_copied_again(my_shop):
    start(
        my_shop,
        f"""{TABLE}; CREATE DATABASE other; CREATE TABLE other.cause (v int);
            CREATE TRIGGER other.pass_on AFTER INSERT ON other.cause
                FOR EACH ROW UPDATE shop.t SET v = NEW.v""",
    )
    for sql in ("UPDATE t SET v = v + 1", "USE other; INSERT INTO cause VALUES (9)"):
        log = my_shop.change(f"SET binlog_format = STATEMENT; {sql}", "t", copies=True)
        assert "binlog_format" in log


def test_a_temporary_table_does_not_stand_for_the_table_that_it_hides(my_shop):
    start(my_shop)
    my_shop.source(
        """SET binlog_format = STATEMENT; CREATE TEMPORARY TABLE t (id int, v int); TRUNCATE t;
           ALTER TABLE t DROP v; DROP TABLE t"""
    )
    my_shop.run()
    my_shop.assert_equal("t")


def test_rows_without_names_have_their_table_copied_again(my_shop):
    start(my_shop)
    sql = """SET GLOBAL binlog_row_metadata = MINIMAL; UPDATE t SET v = 5;
        SET GLOBAL binlog_row_metadata = FULL"""
    assert "binlog_row_metadata" in my_shop.change(sql, "t", copies=True)


def test_rows_that_are_logged_and_then_rolled_back_do_not_stay(my_shop):
    start(
        my_shop, f"{TABLE}; CREATE DATABASE other; CREATE TABLE other.plain (v int) ENGINE = MyISAM"
    )
    # The server cannot undo either of these.
    lasting = (
        "INSERT INTO other.plain VALUES (1)"
        if my_shop.server.is_mariadb
        else "CREATE TEMPORARY TABLE x (v int)"
    )
    my_shop.source(
        f"""BEGIN; INSERT INTO t VALUES (3, 3); SAVEPOINT s; INSERT INTO t VALUES (4, 4);
            {lasting}; ROLLBACK TO s; COMMIT"""
    )
    my_shop.run()
    assert [row["id"] for row in my_shop.lake_rows("t")] == [1, 2, 3]


def prepare(shop, xid, sql):
    shop.source(f"XA START '{xid}'; {sql}; XA END '{xid}'; XA PREPARE '{xid}'")
    # MariaDB lets another session end the transaction only once this one has gone.
    wait_until(lambda: not any("XA " in str(row[7:]) for row in shop.source("SHOW PROCESSLIST")))
    time.sleep(0.1)


def test_xa_rows_wait_for_their_commit_across_runs_and_restarts(own_my_shop):
    shop = own_my_shop
    shop.declare("TABLE t (STORED AS SCD TYPE 2)")
    start(shop, f"{TABLE}; CREATE TABLE bag (v int)")
    prepare(shop, "kept", "UPDATE t SET v = 10 WHERE id = 1; INSERT INTO bag VALUES (1)")
    prepare(shop, "undone", "INSERT INTO bag VALUES (2)")
    shop.change("INSERT INTO bag VALUES (3)", "bag")
    shop.server.restart()
    shop.change("XA ROLLBACK 'undone'; UPDATE t SET v = 20 WHERE id = 2", "bag")
    shop.change("XA COMMIT 'kept'", "bag")
    shop.change(
        "XA START 'a'; INSERT INTO bag VALUES (4); XA END 'a'; XA COMMIT 'a' ONE PHASE", "bag"
    )
    assert shop.values("SELECT v FROM shop.t WHERE v >= 10 ORDER BY __START_AT") == [(20,), (10,)]


@pytest.mark.parametrize("table_format", ["iceberg", "delta"])
def test_changes_that_a_copy_may_have_do_not_take_a_history_back_in_time(
    mysql_servers, tmp_path, table_format
):
    """While an XA transaction is prepared, MariaDB cannot say which commits a snapshot has."""
    with MysqlReplica(mysql_servers(MARIADB), tmp_path, table_format) as shop:
        shop.declare("WITH ('connections' = '1') EXCEPT (u) TABLE t (STORED AS SCD TYPE 2)")
        shop.source(
            """CREATE TABLE first (id int KEY); CREATE TABLE u (id int KEY);
               CREATE TABLE t (id int PRIMARY KEY, a int, b int);
               INSERT INTO t VALUES (1, 0, 0), (2, 0, 0), (3, 0, 0)"""
        )
        prepare(shop, "open", "INSERT INTO u VALUES (1)")
        # The lock keeps the only connection busy, so that the copy of `t` starts late.
        with shop.open_transaction("LOCK TABLES first WRITE"):
            run = shop.start()
            wait_until(lambda: "metadata lock" in str(shop.source("SHOW PROCESSLIST")))
            shop.source(
                """UPDATE t SET a = 1 WHERE id = 1; SET binlog_row_image = MINIMAL;
                   UPDATE t SET a = 2 WHERE id = 1; UPDATE t SET a = 3, b = 3 WHERE id = 1;
                   UPDATE t SET a = 1 WHERE id = 2; DELETE FROM t WHERE id = 2;
                   INSERT INTO t VALUES (4, 0, 0); UPDATE t SET b = 1 WHERE id = 4"""
            )
        run.finish()
        shop.source("XA ROLLBACK 'open'; UPDATE t SET a = 4 WHERE id = 3")
        shop.run()
        assert shop.values(
            "SELECT id, a, b, __END_AT IS NULL FROM shop.t ORDER BY id, __START_AT"
        ) == [(1, 3, 3, True), (3, 0, 0, False), (3, 4, 0, True), (4, 0, 1, True)]


def test_a_busy_table_is_copied_while_an_xa_transaction_is_prepared(my_shop):
    shop = my_shop
    shop.declare("TABLE t (STORED AS SCD TYPE 2)")
    shop.source(f"{TABLE}; CREATE TABLE u (id int KEY)")
    prepare(shop, "open", "INSERT INTO u VALUES (1)")
    try:
        with writing(shop, lambda *_: "UPDATE t SET v = v + 1 WHERE id = 1;" * 3):
            for _ in range(3):
                shop.run("--full-refresh", "shop.t")
    finally:
        shop.source("XA ROLLBACK 'open'")
    shop.run()
    counts = shop.values("SELECT v FROM shop.t WHERE id = 1 ORDER BY __START_AT")
    assert counts == sorted(set(counts))
    assert counts[-1:] == shop.source("SELECT v FROM t WHERE id = 1")


def test_a_copied_version_starts_by_the_sources_clock(my_shop):
    my_shop.declare("TABLE t (STORED AS SCD TYPE 2)")
    [[before]] = my_shop.source("SELECT unix_timestamp()")
    start(my_shop)
    my_shop.source("UPDATE t SET v = 3 WHERE id = 1")
    my_shop.run()
    [[first, last]] = my_shop.values(
        "SELECT epoch(__START_AT.commit_time), epoch(__END_AT.commit_time) FROM shop.t WHERE v = 1"
    )
    assert before <= first <= last


def test_an_xa_transaction_that_was_prepared_before_the_replica_began(my_shop):
    my_shop.source(TABLE)
    prepare(my_shop, "old", "UPDATE t SET v = 10")
    my_shop.run()
    my_shop.change("XA COMMIT 'old'", "t", copies=True)


FAMILY = """CREATE TABLE top (id int PRIMARY KEY, note text);
    CREATE TABLE middle (id int PRIMARY KEY, top int,
        FOREIGN KEY (top) REFERENCES top (id) ON DELETE CASCADE);
    CREATE TABLE leaf (id int PRIMARY KEY, middle int,
      FOREIGN KEY (middle) REFERENCES middle (id) ON DELETE SET NULL ON UPDATE CASCADE);
    INSERT INTO top (id) VALUES (1), (2); INSERT INTO middle VALUES (1, 1), (2, 2);
    INSERT INTO leaf VALUES (1, 1), (2, 2)"""


def test_what_foreign_keys_do_without_logging_reaches_the_lake(my_shop):
    my_shop.declare("TABLES (leaf)")
    assert "does not log what foreign keys do to shop.leaf" in start(my_shop, FAMILY)
    my_shop.change("UPDATE top SET note = 'x'; UPDATE middle SET top = 1 WHERE id = 1", "leaf")
    assert "shop.top was deleted" in my_shop.change(
        "DELETE FROM top WHERE id = 1", "leaf", copies=True
    )
    my_shop.change("UPDATE middle SET id = 5", "leaf", copies=True)
    sql = "DELETE FROM middle; ALTER TABLE leaf DROP FOREIGN KEY leaf_ibfk_1"
    my_shop.change(sql, "leaf", copies=True)


def test_a_server_that_logs_cascades_needs_no_new_copy(tmp_path):
    with Mysql(NEWEST_MYSQL, tmp_path / "data") as server, MysqlReplica(server, tmp_path) as shop:
        assert "foreign keys" not in start(shop, FAMILY)
        shop.change("DELETE FROM top WHERE id = 1; UPDATE middle SET id = 5", "middle", "leaf")
        shop.change("CREATE TABLE e (id int PRIMARY KEY, v vector(2), w text)")
        shop.change("INSERT INTO e VALUES (1, string_to_vector('[1, 2]'), 'é')")
        assert shop.values("SELECT hex(v), w FROM shop.e") == [("0000803F00000040", "é")]


def test_a_continuous_run_outlasts_restarts_and_keeps_a_second_run_out(own_my_shop, tmp_path):
    shop = own_my_shop
    start(shop)
    run = shop.follow()
    for mode in ("fast", "immediate"):
        shop.server.restart(mode)
        shop.source("UPDATE t SET v = v + 1")
        wait_until(lambda: shop.has_caught_up("t"))
    assert "55006" in shop.run(status=1)
    assert shop.show()["t"]["state"] == "current"
    assert run.stop() == 0
    assert "copied again" not in run.log
    shop.lake("DROP REPLICA shop")
    shop.assert_equal("t")


@pytest.mark.parametrize("product", [MYSQL, MARIADB])
def test_the_check_prints_statements_that_fix_the_source(product, tmp_path):
    off = {"gtid-mode": None, "enforce-gtid-consistency": None} if product == MYSQL else {}
    settings = {"binlog-format": "MIXED", "binlog-row-metadata": None, **off}
    with (
        Mysql(product, tmp_path / "data", settings) as server,
        MysqlReplica(server, tmp_path) as shop,
    ):
        shop.source(f"{TABLE}; CREATE TABLE old (v int) ENGINE = MyISAM")
        shop.source("REVOKE REPLICATION SLAVE ON *.* FROM replicator@localhost")
        assert "binlog_row_metadata" in shop.run(status=1)
        done = shop.call("pipeline", "check", "shop.sql")
        assert done.returncode == 1
        lines = (done.stdout + done.stderr).splitlines()
        fixes = [
            line[line.lower().index("run: ") + 5 :] for line in lines if "run: " in line.lower()
        ]
        assert len(fixes) == (5 if product == MYSQL else 4), lines
        for fix in fixes:
            shop.source(fix)
        assert shop.call("pipeline", "check", "shop.sql").returncode == 0
        shop.change("INSERT INTO old VALUES (1)", "t", "old")
