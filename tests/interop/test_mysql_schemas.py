"""Changes of schema in MySQL and MariaDB, whose logs have them only as text."""

import pytest
from mysql_replicas import numbers
from replicas import TarnError, wait_until

TABLE = """CREATE TABLE t (id int PRIMARY KEY, a int, b varchar(5), e enum('x', 'y'));
    INSERT INTO t VALUES (1, 1000, 'one', 'x'), (2, NULL, 'two', 'y')"""
TOUCH = "UPDATE t SET id = id + 10 WHERE id = 2"


@pytest.fixture
def shop(my_shop):
    my_shop.source(TABLE)
    my_shop.run()
    return my_shop


def test_common_statements_apply_in_place(shop):
    """Each is run between two changes, so that the log has rows from both sides of it."""
    for number, statement in enumerate(
        [
            "ALTER TABLE t ADD first_one int FIRST",
            """alter table `shop`.`t` add column
                (c int not null default -7, d varchar(9) default 'it''s')""",
            "ALTER TABLE t ADD f int DEFAULT 7 NOT NULL; ALTER TABLE t ALTER f SET DEFAULT 8",
            "ALTER TABLE t ADD g int NOT NULL AFTER id, ADD INDEX (g)",
            "/* a tool */ ALTER TABLE t /*!50100 RENAME COLUMN a TO `á b` */ -- done",
            """SET sql_mode = ANSI_QUOTES;
               ALTER TABLE "t" CHANGE "á b" "A" bigint COMMENT 'DROP b, x'""",
            "SET NAMES latin1; ALTER TABLE t CHANGE c `é` int NOT NULL DEFAULT 1",
            "ALTER TABLE t MODIFY b text, MODIFY e enum('x', 'y', 'z'), ALGORITHM = COPY",
            "ALTER TABLE t MODIFY f int NOT NULL DEFAULT 9 FIRST, DROP COLUMN first_one",
            """CREATE INDEX i ON t (f); ALTER TABLE t DROP INDEX i,
                ENGINE = InnoDB; OPTIMIZE TABLE t""",
            "ALTER TABLE t ADD v int AS (id + 1) VIRTUAL; ALTER TABLE t DROP v",
            "TRUNCATE t",
        ]
    ):
        shop.source(f"SET sql_mode = ''; INSERT INTO t (id) VALUES ({100 + number})")
        shop.source(statement)
        shop.change(f"SET sql_mode = ''; INSERT INTO t (id) VALUES ({200 + number})", "t")


@pytest.mark.parametrize(
    "statements",
    [
        "ALTER TABLE t MODIFY a tinyint; ALTER TABLE t MODIFY a int",
        "ALTER TABLE t MODIFY a int NOT NULL",
        "ALTER TABLE t MODIFY b varchar(1)",
        "ALTER TABLE t MODIFY e enum('y', 'w')",
        "ALTER TABLE t DROP a; ALTER TABLE t ADD a int AFTER id",
        "ALTER TABLE t CHANGE a b int, CHANGE b a varchar(5)",
        "ALTER TABLE t ADD c int AS (id * 2) STORED",
        "ALTER TABLE t ADD c int DEFAULT (id + 5)",
        "ALTER TABLE t ADD c int NOT NULL AUTO_INCREMENT UNIQUE",
        """ALTER TABLE t DROP PRIMARY KEY; INSERT INTO t (id) VALUES (1);
            DELETE FROM t WHERE b IS NULL; ALTER TABLE t ADD PRIMARY KEY (id)""",
        """ALTER TABLE t PARTITION BY RANGE (id) (PARTITION p VALUES LESS THAN (2),
            PARTITION q VALUES LESS THAN MAXVALUE); ALTER TABLE t DROP PARTITION p""",
        "ALTER TABLE t ENGINE = BLACKHOLE; ALTER TABLE t ENGINE = InnoDB",
        "DROP TABLE t; CREATE TABLE t (id int PRIMARY KEY, a int, b varchar(5), e enum('x', 'y'))",
        """CREATE TABLE _new LIKE t; INSERT INTO _new (id) VALUES (7);
            RENAME TABLE t TO _old, _new TO t; DROP TABLE _old""",
        "SET sql_log_bin = 0; ALTER TABLE t ADD c int DEFAULT 3; SET sql_log_bin = 1",
    ],
    ids=range(15),
)
def test_a_statement_that_changes_rows_without_logging_them_has_the_table_copied_again(
    shop, statements
):
    if "BLACKHOLE" in statements and shop.server.is_mariadb:
        statements = "ALTER IGNORE TABLE t ADD u int DEFAULT 1, ADD UNIQUE (u)"
    shop.change(f"SET sql_mode = ''; {statements}; {TOUCH}", "t", copies=True)


def test_an_exchanged_partition_has_both_tables_copied_again(shop):
    shop.change("CREATE TABLE p LIKE t; ALTER TABLE p PARTITION BY HASH (id) PARTITIONS 1", "p")
    shop.change("ALTER TABLE p EXCHANGE PARTITION p0 WITH TABLE t", "t", "p", copies=True)


def test_a_renamed_table_keeps_its_rows_and_a_dropped_one_is_marked(shop):
    version = shop.show()["t"]["version"]
    shop.change(
        f"""{TOUCH}; RENAME TABLE t TO u; ALTER TABLE u RENAME TO `w x`;
            DELETE FROM `w x` WHERE id = 1"""
    )
    assert shop.values('SELECT id FROM shop."w x"') == [(12,)]
    assert shop.show()["w x"]["version"] > version
    shop.change("CREATE TABLE t (id int PRIMARY KEY) SELECT id FROM `w x`; DROP TABLE `w x`", "t")
    assert shop.states() == {"t": "current", "w x": "dropped"}


def test_a_database_that_is_dropped_and_made_again(shop):
    shop.change(
        f"DROP DATABASE shop; CREATE DATABASE shop; USE shop; {TABLE.split(';')[0]}",
        "t",
        copies=True,
    )


def test_other_databases_are_taken_only_by_name(shop):
    shop.change(
        """CREATE DATABASE other; CREATE TABLE other.t LIKE t; INSERT INTO other.t (id) VALUES (5);
           GRANT SELECT ON other.* TO replicator@localhost;
               USE other; TRUNCATE t; ALTER TABLE t DROP a;
           INSERT INTO t (id) VALUES (6)""",
        "t",
    )
    assert shop.states() == {"t": "current"}
    shop.declare("TABLES (*, other.*)")
    shop.run()
    assert shop.values("SELECT id FROM shop.other.t") == [(6,)]


@pytest.mark.parametrize("is_logged", [True, False])
def test_a_column_that_is_left_out_stays_out_under_a_new_name(my_shop, is_logged):
    my_shop.declare("TABLE t (COLUMNS * EXCEPT (b))")
    my_shop.source(TABLE)
    my_shop.run()
    my_shop.source(f"SET sql_log_bin = {int(is_logged)}; ALTER TABLE t RENAME COLUMN b TO secret")
    my_shop.source(TOUCH)
    for flags in ([], ["--full-refresh", "shop.t"]):
        my_shop.run(*flags, status=0 if is_logged else 1)
        assert list(my_shop.types("t")) == ["id", "a", "e"]


@pytest.mark.parametrize(
    ("copy", "change"), [("t_copy", "DROP a"), ("_t_new", "RENAME COLUMN b TO secret")]
)
def test_a_column_that_is_left_out_stays_out_of_a_migrations_copy(my_shop, copy, change):
    my_shop.declare("TABLE t (COLUMNS * EXCEPT (b))")
    my_shop.source(TABLE)
    my_shop.run()
    my_shop.source(f"CREATE TABLE {copy} LIKE t; ALTER TABLE {copy} {change}")
    assert f"may be meant for shop.{copy} too" in my_shop.run(status=1)


def test_a_stored_column_is_copied_again_when_what_it_reads_is_altered(my_shop):
    my_shop.change(
        """CREATE TABLE t (id int PRIMARY KEY, b varchar(9) COLLATE utf8mb4_general_ci,
             v int AS (id + 1) VIRTUAL, s int AS (b = 'X') STORED, w int AS (v * 2) STORED);
           INSERT INTO t (id, b) VALUES (1, 'x')"""
    )
    for change in ("b varchar(9) COLLATE utf8mb4_bin", "v int AS (id + 100) VIRTUAL"):
        my_shop.change(f"ALTER TABLE t MODIFY {change}, ALGORITHM = COPY", copies=True)
        assert my_shop.lake_rows("t") == my_shop.source_rows("t", "id, b, s, w")


def test_a_history_follows_a_renamed_column(my_shop):
    my_shop.declare("TABLE t (STORED AS SCD TYPE 2)")
    my_shop.source(TABLE)
    my_shop.run()
    my_shop.change("UPDATE t SET a = 5; ALTER TABLE t RENAME COLUMN a TO z; UPDATE t SET z = 6")
    assert my_shop.values("SELECT z FROM shop.t WHERE id = 1 ORDER BY __START_AT") == [
        (1000,),
        (5,),
        (6,),
    ]


def test_a_backlog_of_several_batches_with_statements_at_its_end(shop):
    """The catalog is then far ahead of the log."""
    shop.source("ALTER TABLE t ADD pad text")
    shop.run()
    for first in range(1000, 41000, 4000):
        shop.source(
            f"INSERT INTO t (id, a, pad) SELECT i, i, repeat('x', 2000) FROM {numbers(first, 4000)}"
        )
    shop.source(
        "ALTER TABLE t RENAME COLUMN a TO z, ADD c int DEFAULT 4, DROP pad; RENAME TABLE t TO u"
    )
    assert "copied again" not in shop.run("--memory-limit", "128MB")
    shop.assert_equal("u")


def test_a_running_replica_follows_statements_and_verify_repairs_a_stray_write(shop):
    run = shop.follow()
    for statement in (
        "ALTER TABLE t ADD c int DEFAULT 4",
        "ALTER TABLE t CHANGE a z int",
        "TRUNCATE t",
    ):
        shop.source(f"{statement}; INSERT INTO t (id) SELECT coalesce(max(id), 0) + 1 FROM t")
        wait_until(lambda: shop.has_caught_up("t"))
    shop.lake("DELETE FROM shop.t")
    assert shop.differences("REPAIR") == {"t": 1}
    assert shop.differences() == {"t": 0}
    assert run.stop() == 0
    assert "copied again" not in run.log


def test_a_table_of_which_the_user_sees_only_some_columns_is_refused(my_shop):
    my_shop.source(
        f"""{TABLE}; REVOKE SELECT ON shop.* FROM replicator@localhost;
            GRANT SELECT (id, a) ON shop.t TO replicator@localhost"""
    )
    assert "Grant SELECT" in my_shop.run(status=1)
    with pytest.raises(TarnError):
        my_shop.lake_rows("t")


def test_names_stay_names(my_shop):
    table, column = "`a``; DROP TABLE t -- '`", "`k``\\\\'`"
    my_shop.declare("WITH ('chunk_size' = '16KiB')")
    my_shop.source(
        f"""CREATE TABLE {table} ({column} varchar(30) PRIMARY KEY);
            INSERT INTO {table} SELECT concat('''\\\\', i) FROM {numbers(0, 3000)};
                ANALYZE TABLE {table}"""
    )
    my_shop.run()
    my_shop.change(f"DELETE FROM {table} LIMIT 5")
    assert [(row["rows"], row["differences"]) for row in my_shop.lake("VERIFY REPLICA shop")] == [
        (2995, 0)
    ]
