"""A replica's columns: changes of schema, and PostgreSQL's types and values."""

import subprocess
from decimal import Decimal

import pytest
from replicas import Replica

TABLE = "CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1), (2, 2)"


def test_older_rows_get_the_default_that_a_column_was_added_with(shop):
    shop.change(TABLE, "t")
    shop.source("INSERT INTO t VALUES (3, 3)")
    shop.source(
        """ALTER TABLE t ADD a int DEFAULT 7, ADD b text NOT NULL DEFAULT 'it''s {"x"}',
           ADD c timestamp"""
    )
    shop.change("ALTER TABLE t ALTER a SET DEFAULT 8; INSERT INTO t VALUES (4, 4)", "t")
    shop.change("UPDATE t SET a = NULL WHERE id = 1", "t")
    assert shop.values("SELECT a FROM shop.t ORDER BY id") == [(None,), (7,), (7,), (8,)]


@pytest.mark.parametrize(
    "changes",
    [
        ["ALTER TABLE t ADD a int DEFAULT 7", "VACUUM FULL t"],
        ["ALTER TABLE t ADD a serial"],
        ["ALTER TABLE t ADD a jsonb DEFAULT '{}', ADD b int[] DEFAULT '{1}'"],
        ["ALTER TABLE t ALTER v TYPE int USING v * 100"],
        ["ALTER TABLE t ALTER id TYPE bigint, ALTER v TYPE text"],
        ["UPDATE t SET v = 5", "ALTER TABLE t DROP v", "ALTER TABLE t ADD v int"],
        ["ALTER TABLE t RENAME v TO w; ALTER TABLE t ADD v int; INSERT INTO t VALUES (3, 3, 3)"],
        [
            """ALTER TABLE t ADD a int; UPDATE t SET a = 1; ALTER TABLE t DROP a;
               ALTER TABLE t ADD a int"""
        ],
        [
            """ALTER TABLE t ADD a int; UPDATE t SET a = 1; ALTER TABLE t RENAME a TO b;
               ALTER TABLE t ADD a int"""
        ],
        ["ALTER TABLE t RENAME v TO w; UPDATE t SET w = 3; ALTER TABLE t RENAME w TO x"],
        ["DROP TABLE t; CREATE TABLE t (id text PRIMARY KEY, w date); INSERT INTO t VALUES ('a')"],
    ],
    ids=range(11),
)
def test_a_change_that_the_log_cannot_show_copies_the_table_again(shop, changes):
    shop.change(TABLE, "t")
    for change in changes:
        shop.source(change)
    shop.change("SELECT", "t", copies=True)
    shop.change("DELETE FROM t WHERE ctid = (SELECT min(ctid) FROM t)", "t")


def test_renames_drops_and_widenings_apply_in_place(shop):
    shop.change(
        """CREATE TABLE t (id int PRIMARY KEY, a varchar(3), b numeric(5, 2), c int);
           INSERT INTO t VALUES (1, 'a', 1.5, 1), (2, 'b', 2.5, 2)""",
        "t",
    )
    shop.source("UPDATE t SET c = 3 WHERE id = 1")
    shop.source("ALTER TABLE t RENAME c TO d; ALTER TABLE t RENAME id TO key")
    shop.change("INSERT INTO t VALUES (3, 'c', 3.5, 3)", "t")
    shop.change(
        """ALTER TABLE t ALTER a TYPE text, ALTER b TYPE numeric(20, 2);
           INSERT INTO t VALUES (4, 'longer', 1e17, 4); ALTER TABLE t DROP d""",
        "t",
    )
    shop.change("VACUUM FULL t", "t")
    shop.change(
        """ALTER TABLE t ADD d jsonb, ADD "odd, name" int; UPDATE t SET d = '[1]' WHERE key = 1""",
        "t",
    )
    assert shop.types("t")["b"] == "decimal(20,2)"


def test_tables_are_followed_through_renames_drops_and_swaps(shop):
    shop.change(f"{TABLE}; CREATE TABLE gone (id int PRIMARY KEY); INSERT INTO gone VALUES (1)")
    shop.change(
        "CREATE TABLE fresh (LIKE t INCLUDING ALL); INSERT INTO fresh VALUES (7, 7)", "fresh"
    )
    shop.change(
        """ALTER TABLE t RENAME TO old; ALTER TABLE fresh RENAME TO t;
           INSERT INTO t VALUES (8, 8); DROP TABLE gone""",
        "t",
        "old",
    )
    shop.change(
        """CREATE SCHEMA archive; ALTER TABLE old SET SCHEMA archive;
           DELETE FROM archive.old WHERE id = 1""",
        "archive.old",
    )
    assert shop.states() == {"t": "current", "archive.old": "current", "gone": "dropped"}
    assert shop.values("FROM shop.gone") == [(1,)]
    shop.lake("DROP TABLE shop.gone; DROP TABLE shop.t")
    shop.change("SELECT", "t", copies=True)
    assert "gone" not in shop.states()


def test_a_renamed_label_of_an_enum_copies_the_table_again(one_shop):
    shop = one_shop
    shop.change(
        """CREATE TYPE mood AS ENUM ('sad'); CREATE TABLE t (id int PRIMARY KEY, m mood);
           INSERT INTO t VALUES (1, 'sad')""",
        "t",
    )
    shop.source("ALTER TYPE mood ADD VALUE 'glad'")
    shop.change("INSERT INTO t VALUES (2, 'glad')", "t")
    shop.change("ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'", "t", copies=True)
    shop.source("ALTER TYPE mood ADD VALUE 'mad'")
    shop.change(
        "INSERT INTO t VALUES (3, 'mad'); ALTER TYPE mood RENAME VALUE 'mad' TO 'cross'",
        "t",
        copies=True,
    )


def test_a_renamed_label_within_a_range_copies_the_table_again(one_shop):
    one_shop.change(
        """CREATE TYPE size AS ENUM ('s', 'l'); CREATE TYPE sizes AS RANGE (subtype = size);
           CREATE TABLE t (id int PRIMARY KEY, v sizes); INSERT INTO t VALUES (1, '[s,l]')"""
    )
    one_shop.change("ALTER TYPE size RENAME VALUE 's' TO 'small'", "t", copies=True)


def test_money_has_the_scale_of_the_databases_locale(own_server, tmp_path, monkeypatch):
    # A machine may have no locale whose currency lacks decimals, so the test makes one.
    (tmp_path / "ascii").write_text(
        "<code_set_name> UTF-8\nCHARMAP\n<U0000>..<U007F> \\x00\nEND CHARMAP\n"
    )
    (tmp_path / "yen").write_text(
        'LC_MONETARY\ncurrency_symbol "Y"\nfrac_digits 0\nEND LC_MONETARY\n'
    )
    (tmp_path / "locales").mkdir()
    subprocess.run(["localedef", "-c", "-f./ascii", "-i./yen", "locales/yen"], cwd=tmp_path)
    monkeypatch.setenv("LOCPATH", str(tmp_path / "locales"))
    own_server.restart()
    with Replica(own_server, tmp_path) as shop:
        shop.change("CREATE TABLE t (id int PRIMARY KEY, v money); INSERT INTO t VALUES (1, 1.25)")
        shop.admin("ALTER DATABASE shop SET lc_monetary = yen")
        shop.change("SELECT", "t", copies=True)
        shop.change("INSERT INTO t VALUES (2, 500)", "t")
        assert shop.values("SELECT v FROM shop.t ORDER BY id") == [("Y125",), ("Y500",)]


def test_a_value_that_the_server_cannot_convert_is_passed_by_a_refresh(source_server, tmp_path):
    flags = "TEMPLATE template0 ENCODING WIN1252"
    with Replica(source_server, tmp_path, database_flags=flags) as shop:
        shop.change("CREATE TABLE t (id int PRIMARY KEY, v text)")
        shop.source(r"INSERT INTO t VALUES (1, E'\x81'); UPDATE t SET v = 'fixed'")
        assert "--full-refresh shop" in shop.run(status=1)
        assert "The replica shop has failed" in shop.call("-c", "FROM shop.t").stderr
        shop.run("--full-refresh", "shop")
        shop.assert_equal("t")


def test_a_table_that_was_unlogged_for_a_while_is_copied_again(one_shop):
    shop = one_shop
    shop.admin("CREATE PUBLICATION everything FOR ALL TABLES")
    shop.declare("WITH ('publication' = 'everything')")
    shop.change(TABLE, "t")
    shop.source("ALTER TABLE t SET UNLOGGED; UPDATE t SET v = 0")
    shop.change("ALTER TABLE t SET LOGGED", "t", copies=True)
    shop.source("ALTER TABLE t SET UNLOGGED")
    assert "the replica no longer takes it" in shop.run()
    assert "no longer follows its source" in shop.call("-c", "FROM shop.t").stderr
    shop.lake("DROP REPLICA shop")
    shop.declare()
    assert "ALTER TABLE public.t SET LOGGED" in shop.run(status=1)


def test_generated_columns_are_the_same_in_the_copy_and_the_stream(one_shop):
    shop = one_shop
    log = shop.change(
        """CREATE TABLE t (id int PRIMARY KEY, stored int GENERATED ALWAYS AS (id * 2) STORED,
                           virtual int GENERATED ALWAYS AS (id * 3));
           INSERT INTO t VALUES (1)"""
    )
    assert "does not carry: virtual" in log
    shop.change("INSERT INTO t VALUES (2)")
    assert shop.lake_rows("t") == shop.source_rows("t", "id, stored")


def test_row_security_stops_the_table_rather_than_hide_rows(one_shop):
    shop = one_shop
    shop.source(
        f"""{TABLE}; ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
            CREATE POLICY few ON t USING (id = 1)"""
    )
    assert "ALTER ROLE replicator BYPASSRLS" in shop.run(status=1)


# Each type, the lake's type, and pairs of a value in PostgreSQL and the same value in Tarn's SQL.
TYPES = [
    ("bool", "boolean", [("t", "true"), ("f", "false")]),
    ("int2", "int", [("-32768", "-32768")]),
    ("int8", "bigint", [("-9223372036854775808", "-9223372036854775808")]),
    ("oid", "bigint", [("4294967295", "4294967295")]),
    ("float4", "float", [("0.1", "'0.1'"), ("-Infinity", "'-inf'"), ("1e-45", "'1e-45'")]),
    (
        "float8",
        "double",
        [
            ("0.30000000000000004", "'0.30000000000000004'"),
            ("NaN", "'nan'"),
            ("5e-324", "'5e-324'"),
        ],
    ),
    ("numeric(38, 4)", "decimal(38,4)", [("9" * 34 + ".9999", "'" + "9" * 34 + ".9999'")]),
    ("numeric(5, -2)", "decimal(7,0)", [("1234567", "1234600")]),
    ("numeric(2, 5)", "decimal(5,5)", [("0.00012", "0.00012")]),
    ("numeric", "decimal(38,18)", [("-1.000000000000000001", "'-1.000000000000000001'")]),
    ("numeric", "string", [("1e30", f"'1{'0' * 30}'"), ("NaN", "'NaN'"), ("1.50", "'1.50'")]),
    ("numeric(50, 40)[]", "array<string>", [("{1e-40}", f"['0.{'0' * 39}1']")]),
    ("money", "string", [("1234.5", "'$1,234.50'")]),
    (
        "text",
        "string",
        [("a\tb\\N\n\r\x01é😀", r"E'a\tb\\N\n\r\x01é😀'"), ("\\N", r"'\N'"), ("", "''")],
    ),
    ("char(3)", "string", [("a", "'a  '")]),
    ("bytea", "binary", [("\\x00ff", r"'\x00\xFF'::BLOB"), ("", "''")]),
    (
        "date",
        "date",
        [
            ("0044-03-15 BC", "'0044-03-15 (BC)'"),
            ("infinity", "'9999-12-31'"),
            ("-infinity", "'0001-01-01'"),
            ("1582-10-10", "'1582-10-10'"),
            ("40000-02-29", "'40000-02-29'"),
        ],
    ),
    (
        "timestamp",
        "timestamp",
        [
            ("1969-12-31 23:59:59.999", "'1969-12-31 23:59:59.999'"),
            ("infinity", "'9999-12-31 23:59:59.999999'"),
            ("0044-03-15 12:00 BC", "'0044-03-15 (BC) 12:00:00'"),
        ],
    ),
    (
        "timestamptz",
        "timestamptz",
        [
            ("2026-03-01 12:00:00.000001+05:30", "'2026-03-01 06:30:00.000001+00'"),
            ("-infinity", "'0001-01-01 00:00:00+00'"),
        ],
    ),
    ("time", None, [("23:59:59.999999", "'23:59:59.999999'")]),
    ("timetz", "string", [("01:02+03", "'01:02:00+03'")]),
    (
        "interval",
        "struct<months:int,days:int,microseconds:bigint>",
        [
            ("1 mon -1 days", "{months: 1, days: -1, microseconds: 0}"),
            (
                "-2 years -3 mons 4 days -100:00:00.5",
                "{months: -27, days: 4, microseconds: -360000500000}",
            ),
            ("0", "{months: 0, days: 0, microseconds: 0}"),
        ],
    ),
    (
        "uuid",
        None,
        [("A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'")],
    ),
    (
        "jsonb",
        "variant",
        [("null", "'null'"), ('{"a": [1.25, "\\t"]}', """'{"a":[1.25,"\\t"]}'""")],
    ),
    ("json[]", "array<variant>", [('{"{\\"a\\": 1}",NULL}', """['{"a":1}', NULL]""")]),
    ("int[]", "array<int>", [("{1,NULL}", "[1, NULL]"), ("{}", "[]")]),
    (
        "text[]",
        "array<string>",
        [('{"NULL",NULL,"a,\\"}\\\\",""}', r"""['NULL', NULL, 'a,"}\', '']""")],
    ),
    ("positive", "decimal(4,1)", [("1.5", "1.5")]),
    (
        "pair[]",
        "array<struct<n:decimal(4,1),words:array<string>>>",
        [
            (
                '{"(1,\\"{a b,\\"\\"\\"\\"}\\")","(,)",NULL}',
                "[{n: 1, words: ['a b', '']}, {n: NULL, words: NULL}, NULL]",
            ),
        ],
    ),
    ("int4range", "string", [("empty", "'empty'"), ("[1,]", "'[1,)'")]),
    ("box[]", "string", [("{(1,1),(0,0);(2,2),(1,1)}", "'{(1,1),(0,0);(2,2),(1,1)}'")]),
    ("inet", "string", [("10.0.0.1", "'10.0.0.1'")]),
]


def test_every_type_is_the_same_whether_copied_or_streamed(shop):
    for setting in [
        "DateStyle = German",
        "TimeZone = 'Asia/Kolkata'",
        "IntervalStyle = iso_8601",
        "extra_float_digits = -3",
        "bytea_output = escape",
        "client_encoding = LATIN1",
    ]:
        shop.admin(f"ALTER ROLE replicator IN DATABASE shop SET {setting}")
    columns = ", ".join(f"c{i} {source_type}" for i, (source_type, _, _) in enumerate(TYPES))
    shop.source(
        f"""CREATE DOMAIN positive AS numeric(4, 1) CHECK (VALUE > 0);
            CREATE TYPE pair AS (n positive, words text[]);
            CREATE TABLE t (id int PRIMARY KEY, {columns})"""
    )
    count = max(len(values) for _, _, values in TYPES) + 1
    with shop.connect() as connection:
        for first in (0, count):
            for row in range(count):
                texts = [values[row][0] if row < len(values) else None for _, _, values in TYPES]
                connection.execute(
                    f"INSERT INTO t VALUES (%s{', %s' * len(TYPES)})", [first + row, *texts]
                )
            assert "copied again" not in shop.run()

    types = shop.types("t")
    assert [lake and types[f"c{i}"] for i, (_, lake, _) in enumerate(TYPES)] == [
        lake for _, lake, _ in TYPES
    ]
    checks = []
    as_json = {
        "variant": "variant_to_json({})",
        "array<variant>": "[variant_to_json(v) FOR v IN {}]",
    }
    for i, (_, lake, values) in enumerate(TYPES):
        column = as_json.get(lake, "{}").format(f"c{i}")
        cases = " ".join(
            f"WHEN {row} THEN {column} IS NOT DISTINCT FROM {value}"
            for row, (_, value) in enumerate(values)
        )
        checks.append(f"bool_and(CASE id % {count} {cases} ELSE c{i} IS NULL END) AS c{i}")
    [found] = shop.lake(f"SELECT count(*) AS count, {', '.join(checks)} FROM shop.t")
    assert found == {"count": 2 * count} | {f"c{i}": True for i in range(len(TYPES))}
    assert shop.differences() == {"t": 0}


@pytest.mark.parametrize(
    ("source_type", "value"),
    [
        ("numeric(5, 2)", "NaN"),
        ("numeric", "Infinity"),
        ("numeric", "0.0000000000000000001"),
        ("int[]", "{{1,2},{3,4}}"),
        ("text[]", "{{a},{b}}"),
        ("int[]", "[0:1]={1,2}"),
        ("timestamp", "294276-12-31 00:00:00"),
        ("time", "24:00:00"),
        ("interval", "infinity"),
        ("json", '{"a": 1, "a": 2}'),
        ("jsonb", "1." + "1" * 40),
    ],
)
def test_a_value_that_does_not_fit_stops_its_table_alone(one_shop, source_type, value):
    shop = one_shop
    shop.change(f"CREATE TABLE odd (id int PRIMARY KEY, v {source_type}); {TABLE}")
    shop.source(f"INSERT INTO odd VALUES (1, '{value}'); UPDATE t SET v = 0")
    [(lsn,)] = shop.source("SELECT pg_current_wal_lsn()")
    remedy = "TABLE public.odd (TYPES (v STRING))"
    for _ in range(2):
        assert remedy in shop.run(status=1)
    assert shop.states() == {"odd": "stopped", "t": "current"}
    assert shop.slot(f"confirmed_flush_lsn >= '{lsn}'")
    shop.assert_equal("t")
    shop.declare(remedy)
    shop.run()
    assert shop.values("FROM shop.odd") == [(1, value)]


def test_types_gives_a_column_another_type(shop):
    shop.declare("TABLE t (TYPES (grid ARRAY<ARRAY<INT>>, n DECIMAL(10, 1), f DOUBLE))")
    shop.change("CREATE TABLE t (id int PRIMARY KEY, grid int[], n numeric, f numeric)")
    shop.change("INSERT INTO t VALUES (1, '{{1,2},{3,NULL}}', 1.5, 0.25)")
    assert shop.values("FROM shop.t") == [(1, [[1, 2], [3, None]], Decimal("1.5"), Decimal("0.25"))]
    shop.source("UPDATE t SET n = 1.25")
    assert "'1.25', which the type decimal(10,1) cannot hold" in shop.run(status=1)


def test_json_is_text_in_a_format_version_without_variants(one_shop):
    shop = one_shop
    shop.declare("TBLPROPERTIES ('format-version' = '2')")
    shop.change(
        """CREATE TABLE t (id int PRIMARY KEY, j jsonb);
           INSERT INTO t VALUES (1, '{"a":1}'), (2, '2')"""
    )
    shop.change("ALTER TABLE t ADD v int DEFAULT 7; DELETE FROM t WHERE id = 2")
    assert shop.values("FROM shop.t") == [(1, '{"a": 1}', 7)]


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_text_in_another_encoding_is_converted_or_refused(source_server, tmp_path, encoding):
    with Replica(
        source_server, tmp_path, database_flags=f"TEMPLATE template0 ENCODING {encoding}"
    ) as shop:
        shop.change("CREATE TABLE t (id int PRIMARY KEY, v text)")
        shop.source(r"INSERT INTO t VALUES (1, E'caf\xe9')")
        if encoding == "SQL_ASCII":
            assert "TYPES (v BINARY)" in shop.run(status=1)
        else:
            shop.run()
            assert shop.values("FROM shop.t") == [(1, "café")]
