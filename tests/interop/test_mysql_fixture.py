"""Writes the binary logs that seed the decoder's fuzzer, and tests that a stored replica opens.

To store a new fixture, set TARN_NEW_FIXTURE to `binlogs`, or to a name such as mysql-replica-2.
"""

import os
import shutil
from pathlib import Path

from mysql_replicas import MysqlReplica

from peers.mysql import MYSQL, Mysql

FIXTURES = Path(__file__).parents[1] / "fixtures"
NEW_FIXTURE = os.environ.get("TARN_NEW_FIXTURE", "")
EVERY_EVENT = """CREATE TABLE t (id int PRIMARY KEY, a decimal(20, 4), b time(3),
    c datetime(6), d date,
      e timestamp NULL, f enum('x', 'y'), g set('p', 'q'), h bit(9), i double, j json, k binary(16),
      l text CHARSET utf16, m year, n float, o varchar(400) {compressed});
    INSERT INTO t VALUES (1, -1.5, '-1:2:3.4', '2020-01-02 03:04:05', '2020-01-02', '2020-01-02',
      'y', 'p,q', 5, 1e20, json_object('a', json_array(1.5, 'text', 1e3, date '2020-01-02')),
          'k', 'é',
      2020, 1.5, repeat('o', 300));
    SET binlog_row_image = MINIMAL; UPDATE t SET j = json_remove(j, '$.a[1]'), id = 2;
    XA START 'x'; INSERT INTO t (id) VALUES (3); XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x';
    ALTER TABLE t ADD p int DEFAULT -1, CHANGE a `z` decimal(21, 4); RENAME TABLE t TO u;
    {more}; UPDATE u SET j = json_set(j, '$.a[last]', 7), p = 2; DELETE FROM u; TRUNCATE u"""


def test_the_replica_reads_a_log_that_has_every_kind_of_event(own_my_shop):
    shop = own_my_shop
    shop.run()
    shop.source("SET GLOBAL binlog_checksum = NONE; FLUSH BINARY LOGS")
    if shop.server.is_mariadb:
        shop.source(
            EVERY_EVENT.format(compressed="COMPRESSED", more="SET GLOBAL log_bin_compress = ON")
        )
    else:
        more = "SET binlog_transaction_compression = ON, gtid_next = 'AUTOMATIC:tag'"
        shop.source(
            "SET binlog_row_value_options = PARTIAL_JSON;"
            + EVERY_EVENT.format(compressed="", more=more)
        )
    if NEW_FIXTURE == "binlogs":
        (FIXTURES / "binlogs").mkdir(exist_ok=True)
        newest = shop.server.folder / shop.source("SHOW BINARY LOGS")[-1][0]
        shutil.copyfile(newest, FIXTURES / "binlogs" / shop.server.product)
    shop.change("INSERT INTO u (id) VALUES (4)", "u")


def test_a_stored_replica_opens_and_knows_that_a_new_server_lacks_its_transactions(tmp_path):
    with Mysql(MYSQL, tmp_path / "data") as server, MysqlReplica(server, tmp_path) as shop:
        # The stored address names no port, so that only the test's own server can be reached.
        (tmp_path / "socket").symlink_to(server.folder / "socket")
        shop.declare("TABLE t (STORED AS SCD TYPE 2)", uri="mysql://replicator@/shop?socket=socket")
        is_new = NEW_FIXTURE.startswith("mysql-replica")
        if is_new:
            shop.warehouse = Path("/fixture")
        for sql in (
            "CREATE TABLE t (id int PRIMARY KEY, a text); INSERT INTO t VALUES (1, 'a')",
            "ALTER TABLE t RENAME COLUMN a TO v; UPDATE t SET v = 'b'",
        ):
            shop.source(sql)
            if is_new:
                shop.run()
        if is_new:
            shutil.copytree(
                shop.warehouse, FIXTURES / NEW_FIXTURE, ignore=shutil.ignore_patterns("*.lock")
            )
            shutil.rmtree(shop.warehouse)
            return
        shutil.copytree(FIXTURES / "mysql-replica-1", shop.warehouse)
        shop.lake("RELOCATE WAREHOUSE AS MOVE")
        shop.source("UPDATE t SET v = 'c'")
        assert "lacks transactions that the replica has" in shop.run(status=1)
        shop.run("--full-refresh", "shop")
        assert shop.values("SELECT v FROM shop.t ORDER BY __START_AT") == [("a",), ("b",), ("c",)]
