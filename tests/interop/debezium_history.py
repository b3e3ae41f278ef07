"""Scripted changes to the tables of a PostgreSQL database, for Debezium to capture.

A table's history is a list of rounds. The first round runs before the connector starts, so its rows
arrive in the initial snapshot. The events of each round are one batch.
"""

from dataclasses import dataclass

import psycopg

from peers import debezium

PRELUDE = """
CREATE EXTENSION hstore;
CREATE TYPE mood AS ENUM ('sad', 'fine', 'so, so');
CREATE DOMAIN price AS NUMERIC(8, 2) CHECK (VALUE >= 0);
-- Enough distinct digests that PostgreSQL stores any value made of them out of line (TOAST).
CREATE FUNCTION digests(seed TEXT) RETURNS TEXT[]
  RETURN ARRAY(SELECT md5(seed || n) FROM generate_series(1, 160) n);
CREATE FUNCTION long_text(seed TEXT) RETURNS TEXT RETURN array_to_string(digests(seed), '');
CREATE FUNCTION numbers(seed TEXT) RETURNS INT[]
  RETURN ARRAY(SELECT hashtext(seed || n) FROM generate_series(1, 700) n);
"""


@dataclass
class Elsewhere:
    """SQL that a second session runs."""

    sql: str


@dataclass
class Missed:
    """SQL whose events never reach the lake."""

    sql: str


@dataclass
class IncrementalSnapshot:
    """The connector is told to read the table again."""


def typed(table, columns):
    """The same values are snapshotted, inserted, written by an update, and set to NULL.

    `columns` maps a column's declaration to its values. Shorter lists are filled with NULL.
    """
    names = [declaration.split()[0] for declaration in columns]
    count = 1 + max(map(len, columns.values()))
    padded = [values + ["NULL"] * (count - len(values)) for values in columns.values()]
    rows = [", ".join(row) for row in zip(*padded, strict=True)]

    def insert(first):
        values = ",\n  ".join(f"({first + n}, {row})" for n, row in enumerate(rows))
        return f"INSERT INTO {table} VALUES\n  {values}"

    listed = ", ".join(names)
    return [
        [f"CREATE TABLE {table} (id INT PRIMARY KEY, {', '.join(columns)})", insert(0)],
        [insert(100), insert(200)],
        [
            f"""UPDATE {table} t SET ({listed}) =
                (SELECT {listed} FROM {table} WHERE id = (t.id - 199) % {count}) WHERE id >= 200"""
        ],
        [IncrementalSnapshot()],
    ]


NUMBERS = {
    "small SMALLINT": ["1", "-32768", "32767"],
    "regular INT": ["2", "-2147483648", "2147483647"],
    "big BIGINT": ["9007199254740993", "-9223372036854775808", "9223372036854775807"],
    "single REAL": ["0.1", "'NaN'", "'Infinity'", "'-Infinity'", "3.4028235e38", "1e-45"],
    "twice FLOAT8": ["0.1", "'NaN'", "'Infinity'", "'-Infinity'", "1.7976931348623157e308", "'-0'"],
    "bounded NUMERIC(10, 2)": ["12.34", "-99999999.99", "0", "1.28", "-1.29"],
    "widest NUMERIC(38, 10)": ["1234567890123456789012345678.0123456789", "-0.0000000001"],
    "whole NUMERIC(20)": ["18446744073709551616", "-1"],
    "unbounded NUMERIC": ["1.50", "-12345678901234567890.123456789012345678", "0", "1e10"],
    "cash MONEY": ["12.34", "-1234567.89", "0"],
    "cost price": ["19.99", "0"],
    "flag BOOL": ["true", "false"],
}

TEXTS = {
    "words TEXT": ["'plain'", "''", r"""E'it''s "Ж" \\ \n\t😀'""", "'null'", "'1234'"],
    "limited VARCHAR(10)": ["'ten'", "' spaced '"],
    "padded CHAR(5)": ["'ab'", "'abcde'", "''"],
    "bytes BYTEA": [r"'\x00ff10'", "''", "'abcd'"],
    "token UUID": ["'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'", f"'{'0' * 32}'"],
    "document JSON": [
        """'{"b": [1, 2.5, null], "a": {"c": "é"}}'""",
        "'[]'",
        """'"text"'""",
        "'7'",
    ],
    "parsed JSONB": ["""'{"n": 9007199254740993, "t": true}'""", "'{}'", """'"12"'""", "'false'"],
    "feeling mood": ["'fine'", "'so, so'"],
    "pairs HSTORE": ["""'a => 1, "b c" => NULL'""", "''"],
    "address INET": ["'192.0.2.1'", "'2001:db8::/32'"],
    "one_bit BIT": ["B'1'", "B'0'"],
    "bits BIT(10)": ["B'1000000011'", "B'0000000000'", "B'0000000001'"],
}

INFINITIES = ["'infinity'", "'-infinity'"]
TIMES = {
    "day DATE": ["'2024-02-29'", "'1969-12-31'", "'0001-01-01'", "'9999-12-31'", *INFINITIES],
    "time_ms TIME(3)": ["'12:34:56.789'", "'00:00:00'", "'00:00:00.001'", "'23:59:59.999'"],
    "time_us TIME(6)": ["'12:34:56.789012'", "'00:00:00.000001'", "'23:59:59.999999'"],
    "time_zoned TIMETZ": ["'12:34:56.789012+02'", "'00:30:00+05:30'", "'23:00:00-08'"],
    "stamp_ms TIMESTAMP(3)": [
        "'2024-02-29 12:34:56.789'",
        "'1970-01-01 00:00:00.001'",
        "'1500-06-01 00:00:00.5'",
        "'9999-12-31 23:59:59.999'",
        *INFINITIES,
    ],
    "stamp_us TIMESTAMP(6)": [
        "'2024-02-29 12:34:56.789012'",
        "'1969-12-31 23:59:59.999999'",
        "'1500-06-01 00:00:00.5'",
        "'9999-12-31 23:59:59.999999'",
        *INFINITIES,
    ],
    "instant TIMESTAMPTZ": [
        "'2024-02-29 12:34:56.789012+05:30'",
        "'1969-12-31 23:59:59.999999Z'",
        "'1900-01-01 00:00:00Z'",
        "'9999-12-31 23:59:59Z'",
        *INFINITIES,
    ],
    "span INTERVAL": ["'1 year 2 months 3 days 04:05:06.789'", "'-1 day'", "'0.000001 s'", "'0'"],
}

ARRAYS = {
    "ints INT[]": ["'{1, NULL, -3}'", "'{}'"],
    "texts TEXT[]": ["""'{a, "b, c", NULL, "", "NULL"}'""", "'{}'"],
    "tokens UUID[]": ["'{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11, NULL}'", "'{}'"],
    "stamps TIMESTAMP[]": ["""'{"2024-02-29 12:34:56.789012", NULL, "1969-12-31"}'""", "'{}'"],
    "bounded NUMERIC(10, 2)[]": ["'{12.34, NULL, -0.01}'", "'{}'"],
    "unbounded NUMERIC[]": ["'{1.5, NULL, -123.456789}'", "'{}'"],
}

DEFAULTS = [
    [
        """CREATE TABLE defaults (id INT PRIMARY KEY, n INT DEFAULT 7, word TEXT DEFAULT 'none',
           day DATE DEFAULT '2020-01-01', at TIMESTAMP DEFAULT now())""",
        "INSERT INTO defaults VALUES (1, NULL, NULL, NULL, NULL); INSERT INTO defaults VALUES (2)",
    ],
    ["INSERT INTO defaults VALUES (3, NULL, NULL, NULL, NULL); INSERT INTO defaults VALUES (4)"],
    ["UPDATE defaults SET n = NULL, word = NULL, day = NULL, at = NULL WHERE id = 2"],
]


def large_rows(first, last):
    return f"""INSERT INTO large SELECT n, 0, long_text(s), long_text(s)::BYTEA,
        to_jsonb(digests(s)), hstore(digests(s)), digests(s), numbers(s), numbers(s)::BIGINT[],
        digests(s)::UUID[] FROM generate_series({first}, {last}) n, concat(n, ':') s"""


LARGE = [
    [
        """CREATE TABLE large (id INT PRIMARY KEY, edits INT, words TEXT, bytes BYTEA, parsed JSONB,
           pairs HSTORE, texts TEXT[], ints INT[], bigs BIGINT[], tokens UUID[])""",
        large_rows(1, 3),
    ],
    [large_rows(4, 5), "UPDATE large SET edits = 1 WHERE id IN (1, 4)"],
    [
        "UPDATE large SET words = long_text('new'), pairs = NULL, ints = '{1}' WHERE id = 2",
        "UPDATE large SET edits = 2 WHERE id IN (1, 2, 5)",
    ],
    ["UPDATE large SET id = 30 WHERE id = 3", "UPDATE large SET edits = 3 WHERE id = 30"],
]

MOVED = [
    [
        "CREATE TABLE moved (id INT PRIMARY KEY, note TEXT, body TEXT)",
        "INSERT INTO moved SELECT n, 'first', long_text(n::TEXT) FROM generate_series(1, 6) n",
    ],
    [
        "UPDATE moved SET id = 10 WHERE id = 1",
        # A chain of transactions, which begins with a value that is newer than the table's.
        "UPDATE moved SET body = long_text('newer') WHERE id = 2",
        "UPDATE moved SET id = 20 WHERE id = 2",
        "UPDATE moved SET id = 21, note = 'chained' WHERE id = 20",
        "UPDATE moved SET id = 22 WHERE id = 21",
        # An old key is used again.
        "INSERT INTO moved VALUES (1, 'reused', long_text('reused'))",
    ],
    [
        # Two rows swap their keys in one transaction.
        """UPDATE moved SET id = -1 WHERE id = 3; UPDATE moved SET id = 3 WHERE id = 4;
           UPDATE moved SET id = 4 WHERE id = -1""",
        "INSERT INTO moved VALUES (7, '', long_text('7')); UPDATE moved SET id = 70 WHERE id = 7",
        "UPDATE moved SET id = 50, body = long_text('both') WHERE id = 5",
        "UPDATE moved SET id = 60 WHERE id = 6; DELETE FROM moved WHERE id = 60",
    ],
    ["UPDATE moved SET id = id + 100", "UPDATE moved SET note = 'last' WHERE id = 122"],
]

COMPOSITE = [
    [
        "CREATE TABLE composite (region TEXT, id INT, n INT, body TEXT, PRIMARY KEY (region, id))",
        """INSERT INTO composite SELECT region, id, 0, long_text(region || id)
           FROM unnest('{east, west}'::TEXT[]) region, generate_series(1, 2) id""",
    ],
    [
        "UPDATE composite SET region = 'north' WHERE (region, id) = ('east', 1)",
        "UPDATE composite SET id = 3, n = 1 WHERE (region, id) = ('west', 1)",
    ],
    [
        "UPDATE composite SET region = 'east', id = 1 WHERE (region, id) = ('west', 3)",
        "DELETE FROM composite WHERE (region, id) = ('west', 2)",
    ],
]

# A delete's old image has only the key, and Debezium invents values for the NOT NULL columns.
DELETED = [
    [
        """CREATE TABLE deleted (id INT PRIMARY KEY, token UUID NOT NULL, document JSON NOT NULL,
           parsed JSONB NOT NULL, amount NUMERIC NOT NULL, at TIMESTAMPTZ NOT NULL,
           feeling mood NOT NULL)""",
        """INSERT INTO deleted SELECT n, md5(n::TEXT)::UUID, '[1]', '[2]', n, now(), 'sad'
           FROM generate_series(1, 4) n""",
    ],
    ["DELETE FROM deleted WHERE id = 1"],
    [
        "DELETE FROM deleted WHERE id = 2",
        "INSERT INTO deleted VALUES (2, md5('again')::UUID, '{}', '{}', 0.5, now(), 'fine')",
        "UPDATE deleted SET id = 30 WHERE id = 3",
    ],
]

TRUNCATED = [
    [
        "CREATE TABLE truncated (id INT PRIMARY KEY, word TEXT)",
        "INSERT INTO truncated VALUES (1, 'snapshotted'), (2, 'snapshotted')",
    ],
    ["INSERT INTO truncated VALUES (3, 'streamed')"],
    [
        """INSERT INTO truncated VALUES (4, 'just before'); TRUNCATE truncated;
           INSERT INTO truncated VALUES (2, 'just after'), (5, 'just after')"""
    ],
]

# Transactions are sent in the order of their commits, so the events' own LSNs go back and forth.
INTERLEAVED = [
    [
        "CREATE TABLE interleaved (id INT PRIMARY KEY, word TEXT)",
        "INSERT INTO interleaved SELECT n, 'first' FROM generate_series(1, 4) n",
    ],
    [
        "BEGIN; UPDATE interleaved SET word = 'began first' WHERE id = 1",
        Elsewhere("BEGIN; UPDATE interleaved SET word = 'began second' WHERE id IN (2, 3)"),
        "INSERT INTO interleaved VALUES (5, 'began first')",
        Elsewhere("DELETE FROM interleaved WHERE id = 4; COMMIT"),
        "UPDATE interleaved SET word = 'committed last' WHERE id = 2",
        "INSERT INTO interleaved VALUES (4, 'committed last'); COMMIT",
    ],
    [
        Elsewhere("BEGIN; UPDATE interleaved SET word = 'in a later batch' WHERE id = 1"),
        "BEGIN; DELETE FROM interleaved WHERE id = 3; ROLLBACK",
        "UPDATE interleaved SET word = 'in an earlier batch' WHERE id = 5",
    ],
    [Elsewhere("DELETE FROM interleaved WHERE id = 5; COMMIT")],
]

WIDENED = [
    [
        """CREATE TABLE widened (id INT PRIMARY KEY, n INT, ratio REAL, digits NUMERIC(5, 2),
           scale NUMERIC(5, 2))""",
        "INSERT INTO widened VALUES (1, 1, 0.1, 999.99, 999.99), (2, 2, 0.2, 2.22, 2.22)",
    ],
    [
        "INSERT INTO widened VALUES (3, 3, 0.3, 3.33, 3.33)",
        """ALTER TABLE widened ALTER n TYPE BIGINT, ALTER ratio TYPE FLOAT8,
           ALTER digits TYPE NUMERIC(20, 2)""",
        "INSERT INTO widened VALUES (4, 5000000000, 0.1234567890123, 123456789012345678.91, 4.44)",
    ],
    [
        "INSERT INTO widened VALUES (5, 5, 0.5, 5.55, 5.55)",
        "ALTER TABLE widened ALTER scale TYPE NUMERIC(9, 5)",
        "UPDATE widened SET scale = 1234.56789 WHERE id = 2",
    ],
    [
        "ALTER TABLE widened ALTER id TYPE BIGINT",
        "INSERT INTO widened (id) VALUES (5000000000); DELETE FROM widened WHERE id = 4",
        "INSERT INTO widened VALUES (6, 5000000000, 0.1234567890123, 123456789012345678.91, 1e-5)",
    ],
]

ADDED = [
    [
        "CREATE TABLE added (id INT PRIMARY KEY, word TEXT)",
        "INSERT INTO added VALUES (1, 'untouched'), (2, 'first'), (3, 'first')",
    ],
    [
        "INSERT INTO added VALUES (4, 'just before')",
        "ALTER TABLE added ADD score INT DEFAULT 11, ADD plain TEXT",
        "INSERT INTO added VALUES (5, 'just after', NULL, 'set')",
        "UPDATE added SET score = NULL WHERE id = 2",
    ],
    [
        """ALTER TABLE added ADD state TEXT NOT NULL DEFAULT 'new',
           ADD fee NUMERIC(5, 2) DEFAULT 1.5, ADD since DATE DEFAULT '2020-01-01'""",
        "UPDATE added SET score = 12, state = 'old' WHERE id = 3",
    ],
]

REPAIRED = [
    [
        "CREATE TABLE repaired (id INT PRIMARY KEY, word TEXT)",
        "INSERT INTO repaired SELECT n, 'snapshotted' FROM generate_series(1, 4) n",
    ],
    ["UPDATE repaired SET word = 'streamed' WHERE id < 3", "DELETE FROM repaired WHERE id = 4"],
    [
        Missed("UPDATE repaired SET word = 'missed'"),
        Missed("INSERT INTO repaired VALUES (4, 'missed'), (5, 'missed')"),
        IncrementalSnapshot(),
        "UPDATE repaired SET word = 'after the repair' WHERE id = 2",
    ],
    ["DELETE FROM repaired WHERE id = 3"],
]


def renamed(table, just_before):
    return [
        [
            f"CREATE TABLE {table} (id INT PRIMARY KEY, city TEXT, n INT)",
            f"INSERT INTO {table} VALUES (1, 'Lagos', 1), (2, 'Osaka', 2)",
        ],
        [f"INSERT INTO {table} VALUES (3, 'Lima', 3)"],
        [
            *just_before,
            f"ALTER TABLE {table} RENAME city TO town",
            f"UPDATE {table} SET town = 'Porto' WHERE id = 2",
        ],
    ]


HISTORIES = {
    "numbers": typed("numbers", NUMBERS),
    "texts": typed("texts", TEXTS),
    "times": typed("times", TIMES),
    "arrays": typed("arrays", ARRAYS),
    "defaults": DEFAULTS,
    "large": LARGE,
    "moved": MOVED,
    "composite": COMPOSITE,
    "deleted": DELETED,
    "truncated": TRUNCATED,
    "interleaved": INTERLEAVED,
    "widened": WIDENED,
    "added": ADDED,
    "repaired": REPAIRED,
    "renamed": renamed("renamed", []),
    "renamed_midway": renamed("renamed_midway", ["INSERT INTO renamed_midway VALUES (4, 'Oslo')"]),
}

SETTINGS = {
    # By default Debezium leaves truncates out, and the converter writes a default for a NULL.
    "skipped.operations": "none",
    "converter.replace.null.with.default": "false",
}


def play(server, histories, settings):
    """Runs the histories side by side, and yields the events of each round."""
    address = f"host=127.0.0.1 port={server.port} user=tarn dbname=postgres"
    with (
        psycopg.connect(address, autocommit=True) as session,
        psycopg.connect(address, autocommit=True) as second_session,
    ):
        session.execute(PRELUDE)
        for rounds in histories.values():
            for sql in rounds[0]:
                session.execute(sql)
        with debezium.capturing(server, shop=settings) as engines:
            engine = engines["shop"]
            yield engine.take()
            for number in range(1, max(map(len, histories.values()))):
                events = []
                for table, rounds in histories.items():
                    for step in rounds[number] if number < len(rounds) else []:
                        match step:
                            case Elsewhere(sql):
                                second_session.execute(sql)
                            case Missed(sql):
                                events += engine.take()
                                session.execute(sql)
                                assert engine.take()
                            case IncrementalSnapshot():
                                engine.snapshot(f"public.{table}")
                            case _:
                                # Debezium looks up defaults in the current catalog when it reads an
                                # event, so it has to catch up before the table changes.
                                if step.startswith("ALTER"):
                                    events += engine.take()
                                session.execute(step)
                yield events + engine.take()
