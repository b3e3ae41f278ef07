"""The values of MySQL and MariaDB: the log and a query must give the same row."""

import json
import random
import struct
import uuid
from decimal import Decimal

import pytest

LENIENT = "SET sql_mode = 'ALLOW_INVALID_DATES';"


def copy_and_stream(shop, columns, rows, clauses=""):
    """Puts the rows in `copied` before the first run, and in `streamed` after it."""
    values = ", ".join(f"({number}, {row})" for number, row in enumerate(rows))
    shop.declare(clauses)
    shop.source(
        f"""CREATE TABLE copied (id int PRIMARY KEY, {columns}); CREATE TABLE streamed LIKE copied;
            {LENIENT} INSERT INTO copied VALUES {values}"""
    )
    shop.run()
    shop.source(f"{LENIENT} INSERT INTO streamed VALUES {values}")
    log = shop.run()
    assert "copied again" not in log
    streamed = shop.values("SELECT * EXCLUDE id FROM shop.streamed ORDER BY id")
    assert streamed == shop.values("SELECT * EXCLUDE id FROM shop.copied ORDER BY id")
    assert len(streamed) == len(rows)
    assert shop.differences() == {"copied": 0, "streamed": 0}
    return streamed, log


def as_text(shop, column_type, literals):
    """Checks that a column which is kept as text has what the server prints."""
    rows, _ = copy_and_stream(shop, f"v {column_type}", literals, "TABLE * (TYPES (v STRING))")
    assert rows == shop.source("SELECT CAST(v AS char) FROM copied ORDER BY id")


def interval(microseconds):
    return {"months": 0, "days": 0, "microseconds": microseconds}


# The column's type, the type in the lake, and literals with the values that they give there.
TYPES = [
    ("tinyint", "INT", {"-128": -128, "127": 127}),
    ("tinyint(1)", "INT", {"2": 2}),
    ("tinyint unsigned", "INT", {"255": 255}),
    ("smallint", "INT", {"-32768": -32768}),
    ("mediumint", "INT", {"-8388608": -8388608}),
    ("mediumint unsigned", "INT", {"16777215": 16777215}),
    ("int", "INT", {"-1": -1}),
    ("int unsigned", "BIGINT", {"4294967295": 4294967295}),
    ("int(8) zerofill", "BIGINT", {"42": 42}),
    ("bigint", "BIGINT", {str(-(2**63)): -(2**63)}),
    ("bigint unsigned", "DECIMAL(20,0)", {str(2**64 - 1): 2**64 - 1}),
    ("year", "INT", {"0": 0, "2155": 2155}),
    ("bit(1)", "BOOLEAN", {"1": True, "0": False}),
    ("bit(10)", "INT", {"513": 513}),
    ("bit(64)", "DECIMAL(20,0)", {str(2**64 - 1): 2**64 - 1}),
    ("decimal(5, 2)", "DECIMAL(5,2)", {"-0.01": Decimal("-0.01"), "999.99": Decimal("999.99")}),
    ("decimal(40, 0)", "DECIMAL(38,0)", {"1e21": 10**21}),
    ("decimal(65, 30)", "DECIMAL(38,18)", {"-1.5": Decimal("-1.5")}),
    ("float", "FLOAT", {"1.2345678": Decimal("1.2345678"), "16777216": 16777216}),
    ("double", "DOUBLE", {"1e300": Decimal("1e300"), "0.1": Decimal("0.1")}),
    ("double(6, 2)", "DOUBLE", {"1.25": Decimal("1.25")}),
    ("date", "DATE", {"'9999-12-31'": "9999-12-31", "'1000-01-01'": "1000-01-01"}),
    ("datetime(6)", "TIMESTAMP", {"'2026-03-04 05:06:07.000008'": "2026-03-04 05:06:07.000008"}),
    ("timestamp(3) NULL", "TIMESTAMPTZ", {"'2038-01-19 03:14:07.5'": "2038-01-19 03:14:07.5+00"}),
    ("time(2)", None, {"'-838:59:59'": interval(-3020399000000), "'-0:0:0.01'": interval(-10000)}),
    ("char(3)", "STRING", {"'a '": "a", "''": ""}),
    ("char(255)", "STRING", {"repeat('😀', 255)": "😀" * 255}),
    ("varchar(300)", "STRING", {"'a\\0\\t '": "a\0\t "}),
    ("varchar(9) CHARSET latin1", "STRING", {"_latin1 X'80818D9F'": "€\x81\x8dŸ"}),
    ("longtext", "STRING", {"repeat('x', 70000)": "x" * 70000}),
    ("enum('a', 'é', '😀')", "STRING", {"'é'": "é", "3": "😀", "'unknown'": ""}),
    ("enum('ü', 'b') CHARSET latin1", "STRING", {"1": "ü"}),
    ("set('a', 'b', 'c')", "STRING", {"'c,a'": "a,c", "''": ""}),
    ("json", "VARIANT", {"'{\"a\": [1, null]}'": {"a": [1, None]}}),
]


def test_each_type_has_the_same_value_when_copied_and_when_streamed(my_shop):
    columns = ", ".join(f"c{i} {kind}" for i, (kind, _, _) in enumerate(TYPES))
    cases = [[*values.items(), *[("NULL", None)] * 3][:4] for _, _, values in TYPES]
    rows = list(zip(*cases, strict=True))
    found, _ = copy_and_stream(my_shop, columns, [", ".join(c[0] for c in row) for row in rows])
    expected = [[value for _, value in row] for row in rows]
    types = my_shop.types("streamed")
    for i, (kind, lake_type, _) in enumerate(TYPES):
        if my_shop.server.is_mariadb and "😀" in kind:
            expected[1][i] = my_shop.source(f"SELECT c{i} FROM copied WHERE id = 1")[0][0]
        assert [row[i] for row in found] == [row[i] for row in expected], kind
        assert lake_type in (None, types[f"c{i}"].upper()), kind


def test_bytes_keep_their_zeros(my_shop):
    columns = "a binary(4), b varbinary(9), c blob, d point"
    copy_and_stream(
        my_shop, columns, ["X'0100', X'5C780000', X'FF', point(1, 2)", "'', '', '', NULL"]
    )
    query = "SELECT hex(a), hex(b), hex(c), hex(d) FROM shop.streamed ORDER BY id"
    assert my_shop.values(query) == my_shop.source(query)


def test_zero_dates_are_null_and_are_counted(my_shop):
    columns = "a date, b datetime(3), c timestamp NULL"
    rows, log = copy_and_stream(my_shop, columns, ["'0000-00-00', 0, 0", "'2020-01-02', 0, NULL"])
    assert rows == [(None, None, None), ("2020-01-02", None, None)]
    assert "NULL in place of 4 zero dates" in log


@pytest.mark.parametrize("value", ["2020-00-15", "2021-02-30"])
def test_a_date_that_names_no_day_stops_its_table_until_it_is_text(my_shop, value):
    my_shop.source("CREATE TABLE t (id int PRIMARY KEY, due date)")
    my_shop.run()
    my_shop.source(f"{LENIENT} INSERT INTO t VALUES (1, '{value}')")
    assert "TABLE shop.t (TYPES (due STRING))" in my_shop.run(status=1)
    my_shop.declare("TABLE t (TYPES (due STRING))")
    my_shop.run()
    assert my_shop.values("FROM shop.t") == [(1, value)]


@pytest.mark.parametrize(
    ("source", "lake", "fits", "misfit"),
    [
        ("bigint", "INT", [2**31 - 1, -(2**31)], 2**31),
        ("bigint unsigned", "BIGINT", [2**63 - 1], 2**63),
        ("int", "DECIMAL(4, 0)", [9999, -9999], -10000),
        ("decimal(9, 2)", "DECIMAL(4, 2)", [99.99, -0.01], 100),
        ("decimal(9, 2)", "DECIMAL(9, 1)", [-1.5], 1.25),
    ],
)
def test_a_streamed_number_must_fit_a_narrower_type(mysql_shop, source, lake, fits, misfit):
    rows, _ = copy_and_stream(mysql_shop, f"v {source}", fits, f"TABLE * (TYPES (v {lake}))")
    assert [str(value) for [value] in rows] == [str(value) for value in fits]
    mysql_shop.source(f"INSERT INTO streamed VALUES (9, {misfit})")
    assert f"has the value '{misfit}" in mysql_shop.run(status=1)


def test_a_zero_date_in_a_key_is_not_made_null(my_shop):
    my_shop.source(f"{LENIENT} CREATE TABLE t (due date PRIMARY KEY); INSERT INTO t VALUES (0)")
    assert "TYPES (due STRING)" in my_shop.run(status=1)


def random_double(dice):
    bits = dice.getrandbits(64) & ~(1 << 52)
    return dice.choice(
        [
            struct.unpack("d", struct.pack("Q", bits))[0],
            dice.randrange(10**6) * 10.0 ** dice.randrange(-25, 25),
            dice.random() * 10.0 ** dice.randrange(-17, 18),
        ]
    )


def test_doubles_print_as_the_server_prints_them(my_shop):
    dice = random.Random(1)
    literals = [f"{random_double(dice):.17e}" for _ in range(3000)] + ["1e15", "1e-15", "1e14", "0"]
    copy_and_stream(my_shop, "v double", literals, "TABLE * (TYPES (v STRING))")


@pytest.mark.parametrize(("digits", "scale"), [(65, 30), (18, 9), (10, 0), (7, 7)])
def test_decimals_of_every_length(my_shop, digits, scale):
    dice = random.Random(digits)
    numbers = (dice.randrange(10 ** dice.randint(0, digits)) for _ in range(300))
    literals = [f"'{dice.choice('+-')}{number}e-{scale}'" for number in numbers]
    as_text(my_shop, f"decimal({digits}, {scale})", literals)


def test_times_of_every_precision(my_shop):
    dice = random.Random(2)
    kinds = [(kind, scale) for kind in ("time", "datetime", "timestamp") for scale in range(7)]

    def literal(kind):
        clock = f"{dice.randrange(60)}:{dice.randrange(60)}"
        clock += f".{dice.choice([0, dice.randrange(10**6)]):06}"
        if kind == "time":
            return f"'{dice.choice(['', '-'])}{dice.choice([0, dice.randrange(838)])}:{clock}'"
        return f"'{dice.randint(1971, 2037)}-{dice.randint(1, 12)}-28 {dice.randrange(24)}:{clock}'"

    names = [f"{kind}{scale}" for kind, scale in kinds]
    rows, _ = copy_and_stream(
        my_shop,
        ", ".join(f"{kind}{scale} {kind}({scale}) NULL" for kind, scale in kinds),
        [", ".join(literal(kind) for kind, _ in kinds) for _ in range(100)],
        f"TABLE * (TYPES ({', '.join(f'{name} STRING' for name in names)}))",
    )
    texts = ", ".join(f"CAST({name} AS char)" for name in names)
    assert rows == my_shop.source(f"SELECT {texts} FROM copied ORDER BY id")


def test_every_character_set(my_shop):
    names = [row[0] for row in my_shop.source("SHOW CHARACTER SET") if row[0] != "binary"]
    codes = [*range(1, 0xD800), *range(0xE000, 0x10000), 0x1F600, 0x20000, 0x10FFFF]
    text = "".join(map(chr, codes)).encode().hex()
    every_byte = bytes(range(256)).hex()
    my_shop.source(f"CREATE TABLE text (t longtext); INSERT INTO text VALUES (_utf8mb4 X'{text}')")
    is_single = {row[0]: row[3] == 1 for row in my_shop.source("SHOW CHARACTER SET")}
    rows, _ = copy_and_stream(
        my_shop,
        ", ".join(f"c_{name} mediumtext CHARSET {name}" for name in names),
        [
            ", ".join(f"(SELECT CONVERT(t USING {name}) FROM text)" for name in names),
            ", ".join(f"_{n} X'{every_byte}'" if is_single[n] else "'a '" for n in names),
        ],
        "EXCEPT (text)",
    )
    assert len(names) > 35
    assert rows == [row[1:] for row in my_shop.source("SELECT * FROM copied ORDER BY id")]


def random_json(dice, depth=0):
    kind = dice.randrange(8 if depth < 3 else 6) if depth else dice.choice([6, 7])
    if kind == 6:
        return [random_json(dice, depth + 1) for _ in range(dice.randrange(5))]
    if kind == 7:
        keys = dice.sample(["a", "b", "cc", "é", "a b", 'q"', "", "0", "last"], dice.randrange(5))
        return {key: random_json(dice, depth + 1) for key in keys}
    number = dice.randrange(-(2**63), 2**64) >> dice.choice([0, 32, 48, 60])
    text = dice.choice(['"\\\n\x01\x7f😀', "", "x" * dice.choice([40] * 30 + [70000])])
    return [None, dice.random() < 0.5, number, random_double(dice), text, "padding " * 5][kind]


def literal_of(value):
    return f"_utf8mb4 X'{json.dumps(value).encode().hex()}'"


def test_json_prints_as_the_server_prints_it(mysql_shop):
    dice = random.Random(3)
    opaque = """json_array(1.50, CAST(-12345678901234567890.1 AS decimal(30, 5)), date '2020-01-02',
        time '-01:02:03.5', timestamp '2020-01-02 03:04:05', CAST(repeat('ab', 99) AS binary),
        CAST(3 AS double), b'101')"""
    as_text(
        mysql_shop, "json", [opaque, "'null'", *(literal_of(random_json(dice)) for _ in range(300))]
    )


def random_edit(dice):
    steps = [
        ".a",
        ".b",
        ".cc",
        '."é"',
        '."a b"',
        '."q\\\\""',
        ".last",
        "[0]",
        "[1]",
        "[last]",
        "[last-1]",
        "[9]",
    ]
    path = "$" + "".join(dice.choices(steps, k=dice.choice([1, 1, 2, 3])))
    value = f"CAST({literal_of(dice.choice([7, 'y', 2.5, [], {'a': 1}]))} AS json)"
    return dice.choice(
        [
            f"json_set({{}}, '{path}', @)",
            f"json_replace({{}}, '{path}', @)",
            f"json_remove({{}}, '{path}')",
        ]
    ).replace("@", value)


@pytest.mark.parametrize("image", ["FULL", "MINIMAL"])
def test_json_patches_are_applied(mysql_shop, image):
    dice = random.Random(image)
    documents = [literal_of(random_json(dice)) for _ in range(60)]
    values = ", ".join(f"({i}, 0, {d}, {d})" for i, d in enumerate(documents))
    mysql_shop.declare(
        "TABLE t (TYPES (text STRING)) TABLE h (TYPES (text STRING) STORED AS SCD TYPE 2)"
    )
    mysql_shop.source(
        f"""CREATE TABLE t (id int PRIMARY KEY, n int, text json, tree json); CREATE TABLE h LIKE t;
            INSERT INTO t VALUES {values}; INSERT INTO h VALUES {values}"""
    )
    mysql_shop.run()
    for _ in range(2):
        script = f"SET binlog_row_value_options = PARTIAL_JSON, binlog_row_image = {image};"
        for _ in range(40):
            edit = random_edit(dice).format(random_edit(dice))
            more = dice.choice(["", "", ", n = n + 1", ", id = id + 100"])
            edits = f"text = {edit.format('text')}, tree = {edit.format('tree')}{more}"
            script += f"UPDATE t SET {edits}; UPDATE h SET {edits};"
        mysql_shop.source(script)
        assert "copied again" not in mysql_shop.run()
        assert mysql_shop.differences() == {"t": 0, "h": 0}
        query = "SELECT id, n, text FROM shop.t ORDER BY id"
        assert mysql_shop.values(query) == mysql_shop.source(query)
    newest = mysql_shop.source("SHOW BINARY LOG STATUS")[0][0]
    events = mysql_shop.source(f"SHOW BINLOG EVENTS IN '{newest}'")
    assert "Update_rows_partial" in {event[2] for event in events}


def test_the_types_of_mariadb(mariadb_shop):
    dice = random.Random(4)

    def row():
        groups = [dice.choice([0, 0, 0xFFFF, dice.randrange(1 << 16)]) for _ in range(8)]
        zeros = dice.choice([0, 0, 5, 6, 7])
        groups[:zeros] = [0] * zeros
        key = uuid.UUID(int=dice.getrandbits(128) >> 16 << 16, version=dice.choice([1, 4]))
        text = f"repeat('é{dice.random()}', {dice.choice([0, 1, 20])})"
        address = ":".join(f"{group:x}" for group in groups)
        return f"'{address}', '{dice.randrange(256)}.0.1.0', '{key}', {text}, {text}"

    columns = (
        "a inet6, b inet4, c uuid, d varchar(999) COMPRESSED, e text COMPRESSED CHARSET latin1"
    )
    rows, _ = copy_and_stream(mariadb_shop, columns, [row() for _ in range(300)])
    assert rows == mariadb_shop.source("SELECT a, b, c, d, e FROM copied ORDER BY id")


def test_the_old_temporal_formats_of_mariadb(mariadb_shop):
    mariadb_shop.source("SET GLOBAL mysql56_temporal_format = OFF")
    try:
        literals = ["'-838:59:58', '2020-01-02 03:04:05', '2020-01-02 03:04:05'", "0, 0, 0"]
        copy_and_stream(mariadb_shop, "a time, b datetime, c timestamp NULL", literals)
        mariadb_shop.source("CREATE TABLE fine (id int PRIMARY KEY, a time(3))")
    finally:
        mariadb_shop.source("SET GLOBAL mysql56_temporal_format = ON")
    assert "ALTER TABLE `shop`.`fine` FORCE" in mariadb_shop.run(status=1)


def test_a_value_longer_than_one_packet(my_shop):
    my_shop.source("SET GLOBAL max_allowed_packet = 67108864")
    my_shop.source("CREATE TABLE t (id int PRIMARY KEY, v longtext)")
    for key in (1, 2):
        my_shop.source(f"INSERT INTO t VALUES ({key}, repeat('abc', 6000000))")
        my_shop.run()
    query = "SELECT id, md5(v) FROM shop.t ORDER BY id"
    assert my_shop.values(query) == my_shop.source(query)
