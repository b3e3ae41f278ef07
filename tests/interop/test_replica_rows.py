"""A replica's rows: large values, keys, tables without keys, truncates, partitions and history."""

import pytest
from replicas import large

HALVES = """CREATE TABLE t (id int PRIMARY KEY) PARTITION BY RANGE (id);
    CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10);
    CREATE TABLE high PARTITION OF t FOR VALUES FROM (10) TO (30);
    INSERT INTO t SELECT generate_series(0, 19)"""
DOCUMENTS = f"""CREATE TABLE t (id int PRIMARY KEY, v int, big text, other text);
    INSERT INTO t SELECT i, 0, {large("i")}, {large("-i")} FROM generate_series(1, 3) i"""
HISTORY = "TABLE t (STORED AS SCD TYPE 2)"


def full(table):
    return f"ALTER TABLE {table} REPLICA IDENTITY FULL"


@pytest.mark.parametrize("identity", ["DEFAULT", "FULL"])
def test_a_large_value_that_did_not_change_stays(shop, identity):
    shop.change(f"{DOCUMENTS}; ALTER TABLE t REPLICA IDENTITY {identity}", "t")
    shop.change("UPDATE t SET v = 1", "t")
    shop.change("UPDATE t SET big = NULL WHERE id = 1; UPDATE t SET v = 2", "t")
    shop.change(
        f"""INSERT INTO t VALUES (4, 0, {large(4)}); DELETE FROM t WHERE id = 2;
            INSERT INTO t VALUES (2, 0, {large(5)}); UPDATE t SET v = 3""",
        "t",
    )


def test_a_large_key_is_found_in_the_old_row(shop):
    key = f"left({large(1)}, 2400)"
    shop.change(
        f"""CREATE TABLE t (k text PRIMARY KEY, v int); ALTER TABLE t ALTER k SET STORAGE EXTERNAL;
            INSERT INTO t VALUES ({key}, 0)""",
        "t",
    )
    shop.change("UPDATE t SET v = 1", "t")
    shop.change("DELETE FROM t", "t")


def test_a_row_keeps_its_large_values_when_its_key_changes(shop):
    shop.change(DOCUMENTS, "t")
    shop.change("UPDATE t SET id = 11 WHERE id = 1; UPDATE t SET id = 21 WHERE id = 11", "t")
    shop.change(
        f"""UPDATE t SET id = 0 WHERE id = 2; UPDATE t SET id = 2 WHERE id = 3;
            UPDATE t SET other = {large(9)} WHERE id = 0; UPDATE t SET id = 3 WHERE id = 0;
            INSERT INTO t VALUES (5, 0, {large(5)}, 'small'); UPDATE t SET id = id + 100""",
        "t",
    )


def test_a_table_is_keyed_by_its_replica_identity(shop):
    shop.change(
        """CREATE TABLE t (id int PRIMARY KEY, code text NOT NULL, v int);
           CREATE UNIQUE INDEX by_code ON t (code);
           ALTER TABLE t REPLICA IDENTITY USING INDEX by_code;
           INSERT INTO t VALUES (1, 'a', 0), (2, 'b', 0), (3, 'c', 0)""",
        "t",
    )
    shop.change("UPDATE t SET id = 9 WHERE id = 1; DELETE FROM t WHERE id = 2", "t")
    shop.change(
        "ALTER TABLE t REPLICA IDENTITY DEFAULT; UPDATE t SET code = 'z' WHERE id = 3",
        "t",
        copies=True,
    )
    shop.change("DELETE FROM t WHERE id = 9", "t")


@pytest.mark.parametrize(
    "table",
    [
        "CREATE TABLE t (id int, v int)",
        "CREATE TABLE t (id int PRIMARY KEY DEFERRABLE, v int)",
        "CREATE TABLE t (id int PRIMARY KEY, v int); ALTER TABLE t REPLICA IDENTITY NOTHING",
    ],
)
def test_a_table_without_an_identity_is_not_published(one_shop, table):
    shop = one_shop
    shop.source(f"{table}; INSERT INTO t VALUES (1, 1); CREATE TABLE other (id int PRIMARY KEY)")
    remedy = "ALTER TABLE public.t REPLICA IDENTITY FULL;"
    assert remedy in shop.call("pipeline", "check", "shop.sql").stderr
    assert remedy in shop.run(status=1)
    assert shop.states() == {"t": "stopped", "other": "current"}
    shop.source("UPDATE t SET v = 2")
    shop.change(remedy, "t")


def test_a_table_that_loses_its_key_leaves_the_publication(one_shop):
    shop = one_shop
    shop.change("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)", "t")
    shop.source("ALTER TABLE t DROP CONSTRAINT t_pkey")
    assert "has no key" in shop.run(status=1)
    shop.source("UPDATE t SET id = 2")
    assert "shop.t is stopped" in shop.call("-c", "FROM shop.t").stderr


def test_a_virtual_column_in_a_full_identity_is_not_published(one_shop):
    shop = one_shop
    shop.source(
        f"""CREATE TABLE t (a int, b int GENERATED ALWAYS AS (a + 1)); {full("t")};
            INSERT INTO t VALUES (1)"""
    )
    assert "includes the generated column b" in shop.run(status=1)
    shop.source("UPDATE t SET a = 2")


def test_a_table_with_no_key_is_a_bag_of_rows(shop):
    shop.change(
        f"""CREATE TABLE t (a int, f float8, list text[], j jsonb); {full("t")};
            INSERT INTO t SELECT 1, 'NaN', '{{x,NULL}}', '{{"k": 1}}' FROM generate_series(1, 3);
            INSERT INTO t VALUES (NULL, NULL, NULL, NULL), (NULL, NULL, NULL, NULL),
            (2, 0, '{{}}', '1')"""
    )
    shop.change(
        """DELETE FROM t WHERE ctid IN ('(0,1)', '(0,4)'); UPDATE t SET f = '-0' WHERE a = 2;
           INSERT INTO t (a) VALUES (5), (5);
           DELETE FROM t WHERE ctid = (SELECT max(ctid) FROM t)"""
    )
    shop.run()
    assert shop.values("SELECT a, f::STRING, count(*) FROM shop.t GROUP BY ALL ORDER BY ALL") == [
        (1, "nan", 2),
        (2, "-0.0", 1),
        (5, None, 1),
        (None, None, 1),
    ]
    assert shop.differences() == {"t": 0}


def test_swapped_keys_keep_both_rows(shop):
    shop.change(
        f"""CREATE TABLE t (id int PRIMARY KEY DEFERRABLE, v text); {full("t")};
            INSERT INTO t VALUES (1, 'a'), (2, 'b')""",
        "t",
    )
    shop.change("UPDATE t SET id = 3 - id", "t")


def test_keys_that_the_source_does_not_enforce_lose_no_row(shop):
    shop.declare("TABLE t (KEYS (id))")
    shop.change(f"CREATE TABLE t (id int, v int); {full('t')}; INSERT INTO t VALUES (1, 1)", "t")
    shop.change("INSERT INTO t VALUES (1, 2), (2, 2); UPDATE t SET v = 3 WHERE v = 1", "t")
    assert "PRIMARY KEY (id)" in shop.values("SHOW CREATE TABLE shop.t")[0][0]


def test_a_publication_of_the_users_own_filters_rows_and_columns(shop):
    shop.source(
        f"""{DOCUMENTS}; CREATE TABLE unpublished (id int PRIMARY KEY);
            CREATE PUBLICATION "it's mine" FOR TABLE t (id, v, big) WHERE (id > 1)"""
    )
    shop.declare("WITH ('publication' = 'it''s mine')")
    for change in [
        "SELECT",
        "UPDATE t SET id = 0 WHERE id = 2",
        "UPDATE t SET id = 7 WHERE id = 1",
    ]:
        shop.change(change, copies="7" in change)
        assert shop.lake_rows("t") == shop.source_rows("t WHERE id > 1", "id, v, big")
    assert shop.differences() == {"t": 0}
    shop.lake("DROP REPLICA shop")
    assert shop.source("SELECT pubname FROM pg_publication") == [("it's mine",)]


@pytest.mark.parametrize(
    ("leave", "rejoin"),
    [
        ("ALTER PUBLICATION mine DROP TABLE t", "ALTER PUBLICATION mine ADD TABLE t"),
        (
            "ALTER PUBLICATION mine DROP TABLES IN SCHEMA s",
            "ALTER PUBLICATION mine ADD TABLES IN SCHEMA s",
        ),
        ("ALTER TABLE s.u SET SCHEMA public", "ALTER TABLE u SET SCHEMA s"),
    ],
)
def test_a_table_that_was_published_by_its_parent_or_schema_is_missed(one_shop, leave, rejoin):
    shop = one_shop
    shop.source(
        f"""{HALVES}; CREATE SCHEMA s; CREATE TABLE s.u (id int PRIMARY KEY);
            INSERT INTO s.u VALUES (1)"""
    )
    shop.admin("CREATE PUBLICATION mine FOR TABLE t, TABLES IN SCHEMA s")
    shop.declare("WITH ('publication' = 'mine')")
    shop.run()
    for sql in [leave, "SET search_path = public, s; DELETE FROM t; DELETE FROM u", rejoin]:
        shop.admin(sql)
    assert shop.run().count("copied again") == 1
    shop.assert_equal("t", "s.u")


def test_rows_that_move_while_a_partition_is_detached_are_kept(shop):
    shop.change(f"{HALVES}; CREATE TABLE stage (id int PRIMARY KEY)", "t")
    shop.change(
        """ALTER TABLE t DETACH PARTITION low; ALTER TABLE t DETACH PARTITION high;
           INSERT INTO high SELECT * FROM low WHERE id >= 5; DELETE FROM low WHERE id >= 5;
           ALTER TABLE t ATTACH PARTITION low FOR VALUES FROM (0) TO (5);
           ALTER TABLE t ATTACH PARTITION high FOR VALUES FROM (5) TO (30)""",
        "t",
        copies=True,
    )
    shop.change(
        """INSERT INTO stage VALUES (25); INSERT INTO t TABLE stage; DELETE FROM stage;
           ALTER TABLE t ATTACH PARTITION stage FOR VALUES FROM (30) TO (40)""",
        "t",
        copies=True,
    )
    shop.source("CREATE TABLE next (LIKE t)")
    shop.change("ALTER TABLE t ATTACH PARTITION next FOR VALUES FROM (40) TO (50)", "t")


def test_infinity_in_a_key_is_not_taken_for_the_last_day(one_shop):
    shop = one_shop
    shop.change("CREATE TABLE t (till date PRIMARY KEY); INSERT INTO t VALUES ('9999-12-31')")
    shop.source("INSERT INTO t VALUES ('infinity')")
    remedy = "TABLE public.t (TYPES (till STRING))"
    assert remedy in shop.run(status=1)
    shop.declare(remedy)
    shop.run()
    shop.assert_equal("t")


def test_a_truncate_removes_only_the_earlier_rows(shop):
    shop.change(
        f"""CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int REFERENCES a); {full("b")};
            INSERT INTO a VALUES (1), (2); INSERT INTO b VALUES (1)""",
        "a",
        "b",
    )
    shop.change(
        """INSERT INTO a VALUES (3); INSERT INTO b VALUES (3); TRUNCATE a CASCADE;
           INSERT INTO a VALUES (2), (4); INSERT INTO b VALUES (4), (4)""",
        "a",
        "b",
    )
    shop.change("TRUNCATE a, b", "a", "b")


def test_partitions_are_read_as_one_table(shop):
    shop.change(
        """CREATE TABLE t (id int, region int, v text, PRIMARY KEY (id, region))
           PARTITION BY LIST (region);
           CREATE TABLE one PARTITION OF t FOR VALUES IN (1);
           CREATE TABLE two (v text, gone int, region int NOT NULL, id int NOT NULL);
           ALTER TABLE two DROP gone; ALTER TABLE t ATTACH PARTITION two FOR VALUES IN (2);
           INSERT INTO t VALUES (1, 1, 'a'), (2, 2, 'b'), (3, 2, 'c')""",
        "t",
    )
    assert shop.states() == {"t": "current"}
    shop.change("UPDATE t SET region = 3 - region WHERE id < 3; UPDATE t SET v = v || '!'", "t")
    shop.change("CREATE TABLE three PARTITION OF t FOR VALUES IN (3)", "t")
    shop.change("INSERT INTO t VALUES (4, 3, 'd'); ALTER TABLE t ADD w int DEFAULT 5", "t")
    for change in [
        """CREATE TABLE four (LIKE t); INSERT INTO four VALUES (5, 4, 'e');
           ALTER TABLE t ATTACH PARTITION four FOR VALUES IN (4)""",
        "ALTER TABLE t DETACH PARTITION one",
        "TRUNCATE two",
        "DROP TABLE three",
    ]:
        shop.change(change, "t", copies=True)
    shop.assert_equal("one")
    shop.change("TRUNCATE t; INSERT INTO t VALUES (6, 2, 'f')", "t")


def test_every_partition_needs_an_identity(one_shop):
    shop = one_shop
    shop.source(
        f"""CREATE TABLE t (id int) PARTITION BY HASH (id); {full("t")};
            CREATE TABLE leaf PARTITION OF t FOR VALUES WITH (MODULUS 1, REMAINDER 0);
            INSERT INTO t VALUES (1), (1)"""
    )
    assert "ALTER TABLE public.leaf REPLICA IDENTITY FULL" in shop.run(status=1)
    shop.change(full("leaf"), "t")
    shop.change("UPDATE t SET id = 2", "t")


def history(shop, columns="id, v"):
    order = "ORDER BY id, __START_AT"
    return shop.values(f"SELECT {columns}, __END_AT IS NULL FROM shop.t {order}")


def current(shop):
    return shop.lake(
        "SELECT * EXCLUDE (__START_AT, __END_AT) FROM shop.t WHERE __END_AT IS NULL ORDER BY id"
    )


def test_type_2_keeps_each_version_with_its_commit_time(shop):
    shop.declare(HISTORY)
    shop.change(DOCUMENTS)
    [(before,)] = shop.source("SELECT clock_timestamp()::text")
    shop.source("UPDATE t SET v = 1 WHERE id = 1")
    [(after,)] = shop.source("SELECT clock_timestamp()::text")
    shop.change(
        """UPDATE t SET v = 2 WHERE id = 1; UPDATE t SET id = 4 WHERE id = 2;
           DELETE FROM t WHERE id = 3"""
    )
    assert history(shop) == [
        (1, 0, False),
        (1, 1, False),
        (1, 2, True),
        (2, 0, False),
        (3, 0, False),
        (4, 0, True),
    ]
    assert current(shop) == shop.source_rows("t")
    between = f"__START_AT.commit_time BETWEEN '{before}' AND '{after}'"
    assert shop.values(f"SELECT id, v, big IS NULL FROM shop.t WHERE {between}") == [(1, 1, False)]
    shop.change("TRUNCATE t; INSERT INTO t VALUES (1, 3)")
    assert [row for row in history(shop) if row[2]] == [(1, 3, True)]
    assert len(history(shop)) == 7


def test_type_2_keeps_its_history_through_a_new_copy(shop):
    shop.declare(HISTORY)
    shop.change(
        "CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1), (2, 0), (3, 3)"
    )
    shop.change(
        "UPDATE t SET v = 2 WHERE id = 1; ALTER TABLE t RENAME v TO w; ALTER TABLE t ADD x int"
    )
    shop.change(
        "ALTER TABLE t ALTER w TYPE bigint USING w * 10; DELETE FROM t WHERE id = 3", copies=True
    )
    assert history(shop, "id, w") == [
        (1, 1, False),
        (1, 2, False),
        (1, 20, True),
        (2, 0, True),
        (3, 3, False),
    ]
    shop.change("ALTER TABLE t ALTER w TYPE text", copies=True)
    shop.change("UPDATE t SET x = 1 WHERE id = 2")
    assert history(shop, "id, COLUMNS('w_before'), w") == [
        (1, 1, None, False),
        (1, 2, None, False),
        (1, 20, None, False),
        (1, None, "20", True),
        (2, 0, None, False),
        (2, None, "0", False),
        (2, None, "0", True),
        (3, 3, None, False),
    ]
    assert shop.differences() == {"t": 0}
    shop.declare()
    assert "does not match the replica's SCD type" in shop.run(status=1)


def test_the_change_feed_of_a_replica_feeds_a_mirror(shop):
    shop.declare(
        "TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')" * (shop.format == "delta"),
        "CREATE FLOW f AS AUTO CDC INTO mirror FROM STREAM(CHANGES(shop.t)) KEYS (id);",
    )
    for change in [
        "CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1), (2, 2)",
        "UPDATE t SET v = 3 WHERE id = 1; DELETE FROM t WHERE id = 2",
        "TRUNCATE t; INSERT INTO t VALUES (5, 5), (6, 6)",
        "ALTER TABLE t ALTER v TYPE int USING v * 2; DELETE FROM t WHERE id = 6",
    ]:
        shop.source(change)
        shop.run()
        assert shop.lake("FROM mirror ORDER BY id") == shop.source_rows("t")
