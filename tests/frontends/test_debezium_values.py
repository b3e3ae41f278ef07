"""Tests the decoding of Debezium's values, and changes to the source's columns."""

import json

import pytest

from tests.support.change_events import (
    UNCHANGED,
    Refused,
    Replica,
    decimal_field,
    event,
    field,
    mysql,
    postgres,
    unscaled,
)


@pytest.fixture(params=["iceberg", "delta"])
def replica(request, tmp_path):
    return Replica(tmp_path, request.param)


def of(column, *values, op="c", start=1):
    """One event for each value, each with its schema and its own key."""
    return [
        postgres(op, key, {"id": key, column["field"]: value}, columns=[column])
        for key, value in enumerate(values, start)
    ]


def array(kind, logical=None):
    return field("v", "array", items=field("", kind, logical))


UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
# A column, a value, and how the default placeholder and a custom one, 'gone', are encoded.
PLACEHOLDERS = {
    "text": (field("v", "string"), "a", UNCHANGED, "gone"),
    "bytea": (field("v", "bytes"), "YQ==", "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==", "Z29uZQ=="),
    "hstore": (
        field("v", "string", "data.Json"),
        "{}",
        f'{{"{UNCHANGED}":"{UNCHANGED}"}}',
        '{"gone":"gone"}',
    ),
    "hstore as a map": (field("v", "map"), {"a": "b"}, {UNCHANGED: UNCHANGED}, {"gone": "gone"}),
    "text[]": (array("string"), ["a"], [UNCHANGED], ["gone"]),
    "date[]": (array("int32", "time.Date"), [1], list(UNCHANGED.encode()), list(b"gone")),
    "uuid[]": (
        array("string", "data.Uuid"),
        [UUID],
        ["b68a35a7-17ad-35b3-af2a-ae46edb4545a"],
        ["50c1f58b-e7f5-347e-8f53-d64c094783c2"],
    ),
}


@pytest.mark.parametrize("kind", PLACEHOLDERS)
def test_every_placeholder_keeps_the_value(replica, kind):
    column, value, usual, own = PLACEHOLDERS[kind]
    rows = replica.apply(*of(column, value), select="FROM t")
    for lsn, placeholder, options in [(2, usual, ""), (3, own, "'unavailable_value' = 'gone'")]:
        update = postgres("u", lsn, {"id": 1, "v": placeholder}, columns=[column])
        assert replica.apply(update, options=options, select="FROM t") == rows


def test_a_null_that_may_stand_for_a_large_value_is_not_taken_for_either(replica):
    columns = [array("double")]
    replica.apply(*of(columns[0], [0.5] * 600))
    update = postgres("u", 2, {"id": 1, "v": None}, columns=columns)
    length = "SELECT len(v) FROM t"
    with pytest.raises(Refused, match=r"REPLICA IDENTITY FULL.*'large_nulls'"):
        replica.apply(update)
    assert replica.apply(update, options="'large_nulls' = 'unchanged'", select=length) == [(600,)]
    before = {"id": 1, "v": [0.5] * 600}
    update = postgres("u", 3, {"id": 1, "v": None}, columns=columns, before=before)
    assert replica.apply(update, select=length) == [(None,)]


LAST, FIRST = "9999-12-31 23:59:59.999999", "0001-01-01 00:00:00"
# For each logical type, some values as Debezium sends them, and the same values as text.
TIMES = {
    "Date": (
        [-2147472692, -622191234, -2147472691, -625821272],
        [LAST[:10]] * 2 + [FIRST[:10]] * 2,
    ),
    "Timestamp": ([9223372036825200, -9223372036832400], [LAST, FIRST]),
    "MicroTimestamp": ([9223372036825200000, -9223372036832400000], [LAST, FIRST]),
    "ZonedTimestamp": (["infinity", "-infinity"], [f"{LAST}+00", f"{FIRST}+00"]),
    "Time": ([46800000, 1500], ["13:00:00", "00:00:01.5"]),
    "IsoDate": (["2024-02-29Z", "-5877611-06-21Z"], ["2024-02-29", LAST[:10]]),
    "IsoTime": (["12:34:56.789Z"], ["12:34:56.789"]),
    "IsoTimestamp": (
        ["2024-02-29T01:02:03Z", "+294247-01-10T04:00:25.2Z"],
        ["2024-02-29 01:02:03", LAST],
    ),
}


@pytest.mark.parametrize("logical", TIMES)
def test_dates_and_times(replica, logical):
    values, texts = TIMES[logical]
    column = field("v", "string" if isinstance(values[0], str) else "int64", f"time.{logical}")
    replica.apply(*of(column, *values))
    # The second batch meets the table's own type, which in Delta is STRING for a time.
    rows = replica.apply(
        *of(column, *values, start=10), select="SELECT v::STRING FROM t ORDER BY id"
    )
    assert rows == [(text,) for text in texts * 2]


def test_a_time_outside_a_day_shows_the_way_on(replica):
    events = of(field("v", "int64", "time.MicroTime"), -1_000_000, 108_000_000_000)
    with pytest.raises(Refused, match=r"'schema' = 'v STRING'"):
        replica.apply(*events)
    rows = replica.apply(*events, options="'schema' = 'id INT, v STRING'")
    assert rows == [(1, "-00:00:01"), (2, "30:00:00")]


@pytest.mark.parametrize(
    ("kind", "value", "asked", "answer", "text"),
    [
        ("TIME", 46800000, "FORMAT", "FORMAT ''epoch_millis''", "13:00:00"),
        ("TIMESTAMP", 10**15, "FORMAT", "FORMAT ''epoch_micros''", "2001-09-09 01:46:40"),
        (
            "DECIMAL(7, 2)",
            "MDk=",
            "'base64' = 'true'",
            "PROPERTIES {''base64'' = ''true''}",
            "123.45",
        ),
    ],
)
def test_nothing_is_guessed_without_a_schema(replica, kind, value, asked, answer, text):
    insert = postgres("c", 1, {"v": value})
    with pytest.raises(Refused, match=asked):
        replica.read(insert, options=f"'schema' = 'v {kind}'")
    options = f"'schema' = 'v {kind} {answer}'"
    assert replica.read(insert, options=options, select="v::STRING") == [(text,)]


def test_a_nan_is_a_number_without_a_schema(replica):
    events = [postgres("c", key, {"id": key, "v": v}) for key, v in [(1, "NaN"), (2, 0.5)]]
    assert replica.apply(*events, select="SELECT isnan(v) FROM t ORDER BY id") == [
        (True,),
        (False,),
    ]


@pytest.mark.parametrize(
    ("mode", "text"), [("hex", "fbff00"), ("base64", "+/8A"), ("base64", "-_8A")]
)
def test_binary_that_was_sent_as_text(replica, mode, text):
    replica.sql("CREATE TABLE t (id INT, v BINARY)")
    events = of(field("v", "string"), text)
    with pytest.raises(Refused, match=r"'binary' = 'base64' or 'hex'"):
        replica.apply(*events)
    rows = replica.apply(*events, options=f"'binary' = '{mode}'", select="SELECT hex(v) FROM t")
    assert rows == [("FBFF00",)]


@pytest.mark.parametrize(("logical", "value"), [("data.Uuid", UUID), ("data.Json", "{}")])
def test_a_delete_needs_only_its_key(replica, logical, value):
    column = field("v", "string", logical)
    delete = postgres("d", 9, {"id": 1, "v": ""}, columns=[column])
    assert replica.apply(*of(column, value, value), delete, select="SELECT id FROM t") == [(2,)]


def test_flattened_events(replica):
    def flat(op, lsn, key, **more):
        added = {"__op": op, "__table": "t", "__lsn": lsn, "__deleted": str(op == "d").lower()}
        return {"id": key, "source": "web", "__v": 1, **added, **more}

    assert replica.apply(flat("d", 3, 1), flat("c", 1, 1), flat("c", 2, 2)) == [(2, "web", 1)]
    lossy = {"id": 3, "__op": "c", "__lsn": 4}
    with pytest.raises(Refused, match=r"delete.tombstone.handling.mode=rewrite"):
        replica.apply(lossy, None)


def test_mongodbs_documents(replica):
    def change(op, millis, document):
        source = {"connector": "mongodb", "collection": "c", "ts_ms": millis, "ord": 1}
        return event(op, document and json.dumps(document), source)

    key = {"$oid": "5d505646cf6d4fe581014ab2"}
    replica.apply(change("c", 1, {"id": key, "n": {"$numberLong": "7"}, "day": {"$date": 1000}}))
    select = "SELECT id, n, epoch_ms(day) FROM t"
    assert replica.sql(select) == [(key["$oid"], 7, 1000)]
    assert replica.apply(change("u", 2, {"id": key, "n": 8}), select=select) == [
        (key["$oid"], 8, None)
    ]
    with pytest.raises(Refused, match=r"change_streams_update_full_with_pre_image"):
        replica.apply(change("d", 3, None))


# A column and a value before the source widens it, and after; then both values as text.
WIDENINGS = {
    "real": (field("v", "float"), 0.1, field("v", "double"), 0.123456789012, "0.10000000149011612"),
    "int": (field("v", "int32"), 5, field("v", "int64"), 2**40, "5"),
    "digits": (
        decimal_field("v", 4, 2),
        unscaled(1250),
        decimal_field("v", 14, 2),
        unscaled(10**13),
        "12.50",
    ),
    "scale": (
        decimal_field("v", 4, 2),
        unscaled(1250),
        decimal_field("v", 14, 4),
        unscaled(12345),
        "12.5000",
    ),
    "int to decimal": (field("v", "int32"), 5, decimal_field("v", 14, 2), unscaled(12345), "5.00"),
}


@pytest.mark.parametrize("clauses", ["", "STORED AS SCD TYPE 2"])
@pytest.mark.parametrize("change", WIDENINGS)
def test_the_target_widens_with_its_source(replica, change, clauses):
    narrow, old, wide, new, old_text = WIDENINGS[change]
    (new_text,) = replica.read(*of(wide, new), select="v::STRING")[0]
    select = "SELECT id, v::STRING FROM t" + (" WHERE __END_AT IS NULL" if clauses else "")
    replica.apply(*of(narrow, old, old, start=5), clauses=clauses)
    rows = replica.apply(*of(wide, new, start=7), clauses=clauses, select=select)
    assert sorted(rows) == [(5, old_text), (6, old_text), (7, new_text)]
    # The rows keep their sequences, so an older event changes nothing.
    late = postgres("u", 1, {"id": 5, "v": None}, columns=[narrow])
    assert sorted(replica.apply(late, clauses=clauses, select=select)) == sorted(rows)
    assert replica.sql("SELECT count(v) > 2 FROM CHANGES(t)") == [(True,)]


def test_a_key_cannot_change_its_scale(replica):
    def insert(lsn, scale):
        change = mysql("c", lsn, {"id": unscaled(lsn)}, columns=[])
        for image in change["schema"]["fields"]:
            image["fields"] = [decimal_field("id", 10 + scale, scale)]
        return change

    replica.apply(insert(1, 0))
    with pytest.raises(Refused, match=r"keyed, partitioned or sorted by it"):
        replica.apply(insert(2, 2))


@pytest.mark.parametrize("clauses", ["", "STORED AS SCD TYPE 2"])
def test_older_rows_have_an_added_columns_default(replica, clauses):
    def change(op, lsn, key, **values):
        columns = [field("v", "string"), field("c", "int32", default=11)][: len(values)]
        return postgres(op, lsn, {"id": key, **values}, columns=columns)

    batches = [
        [change("c", 1, 1, v="a"), change("c", 2, 2, v="b")],
        [
            change("c", 3, 3, v="c"),
            change("c", 5, 4, v="d", c=None),
            change("u", 6, 2, v="e", c=22),
        ],
        [change("c", 4, 5, v="late")],
    ]
    paths = [replica.land(*batch) for batch in batches]
    where = "WHERE __END_AT IS NULL" if clauses else ""
    for table, order in {"t": paths, "at_once": ["events"], "backwards": paths[::-1]}.items():
        script = "".join(replica.statement(path, clauses=clauses, table=table) for path in order)
        rows = replica.sql(f"{script} SELECT id, c FROM {table} {where} ORDER BY id")
        assert rows == [(1, 11), (2, 22), (3, 11), (4, None), (5, 11)], table
        assert "Warning" not in replica.messages


def test_a_default_that_events_do_not_give_is_not_made_up(replica):
    replica.apply(postgres("c", 1, {"id": 1}, columns=[]))
    events = of(field("made", "int64", "time.MicroTimestamp", default=0), 10**6, start=2)
    with pytest.raises(Refused, match=r"ALTER TABLE lake.default.t ADD COLUMN made timestamp"):
        replica.apply(*events)
    replica.sql(
        "ALTER TABLE t ADD COLUMN made timestamp"
        if replica.format == "iceberg"
        else "ALTER TABLE t SET TBLPROPERTIES ('delta.feature.timestampNtz' = 'supported');"
        "ALTER TABLE t ADD COLUMN made timestamp"
    )
    assert replica.apply(*events) == [(1, None), (2, "1970-01-01 00:00:01")]


@pytest.fixture(params=["with schemas", "without"])
def renaming(request):
    """An event before a column is renamed, and one after."""
    return [
        postgres(
            "c",
            key,
            {"id": key, name: name},
            columns=[field(name, "string")] if request.param == "with schemas" else None,
        )
        for key, name in [(1, "city"), (2, "town")]
    ]


def test_a_column_that_may_have_been_renamed_stops_the_table(replica, renaming):
    replica.apply(renaming[0])
    with pytest.raises(Refused, match=r"RENAME COLUMN city TO town.*ADD COLUMN town"):
        replica.apply(renaming[1])
    replica.allow_renames()
    replica.sql("ALTER TABLE t RENAME COLUMN city TO town")
    assert replica.sql(replica.statement("events") + "FROM t ORDER BY id") == [
        (1, "city"),
        (2, "town"),
    ]


def test_a_column_may_be_dropped_as_another_is_added(replica, renaming):
    replica.apply(renaming[0])
    replica.sql("ALTER TABLE t ADD COLUMN town STRING")
    assert replica.apply(renaming[1]) == [(1, "city", None), (2, None, "town")]


def test_a_first_batch_may_span_a_rename(replica, renaming):
    with pytest.raises(
        Refused, match=r"'renamed_columns' = 'city:town'.*'dropped_columns' = 'city'"
    ):
        replica.apply(*renaming)
    assert replica.apply(*renaming, options="'renamed_columns' = 'city:town'") == [
        (1, "city"),
        (2, "town"),
    ]
    replica.sql("DROP TABLE t")
    assert replica.apply(*renaming, options="'dropped_columns' = 'city'") == [
        (1, "city", None),
        (2, None, "town"),
    ]


def test_a_column_that_is_dropped_and_added_again_loses_its_old_values(replica):
    old, new = [field("n", "int32")], [field("n", "int32", default=7)]
    replica.apply(*(postgres("c", key, {"id": key, "n": 1}, columns=old) for key in (1, 2)))
    replica.apply(postgres("u", 20, {"id": 1}, columns=[]))
    path = replica.land(postgres("u", 30, {"id": 1, "n": 5}, columns=new))
    with pytest.raises(Refused, match=r"added another of that name.*DROP COLUMN n"):
        replica.sql(replica.statement(path))
    replica.allow_renames()
    replica.sql("ALTER TABLE t DROP COLUMN n")
    for source, table in [(path, "t"), ("events/0001.json", "t"), ("events", "t"), ("events", "u")]:
        script = replica.statement(source, table=table) + f"FROM {table} ORDER BY ALL"
        assert replica.sql(script) == [(1, 5), (2, 7)], (source, table)


def test_without_schemas_a_column_that_comes_back_is_in_doubt(replica):
    rows = [{"id": 1, "n": 1}, {"id": 2}, {"id": 3, "n": 3}]
    events = [postgres("c", row["id"], row) for row in rows]
    with pytest.raises(Refused, match=r"If nulls were left out"):
        replica.apply(*events)
    assert replica.apply(*events, options="'dropped_columns' = 'n'") == [
        (1, None),
        (2, None),
        (3, 3),
    ]


def test_a_double_without_a_schema_is_not_rounded_to_a_float(replica):
    replica.sql("CREATE TABLE t (id INT, x FLOAT)")
    assert replica.apply(postgres("c", 1, {"id": 1, "x": 0.25})) == [(1, 0.25)]
    with pytest.raises(Refused, match=r"make 'x' a DOUBLE"):
        replica.apply(postgres("c", 2, {"id": 2, "x": 0.1234567890123}))


def test_a_type_that_cannot_widen_shows_the_way_on(replica):
    replica.apply(postgres("c", 1, {"id": 1, "at": 1}, columns=[field("at", "int32", "time.Date")]))
    columns = [field("at", "int64", "time.MicroTimestamp")]
    with pytest.raises(Refused, match=r"new table.*'schema' = 'at timestamp'"):
        replica.apply(postgres("c", 2, {"id": 2, "at": 5_000_000}, columns=columns))
    script = replica.statement("events", "'schema' = 'at timestamp'", table="u")
    rows = replica.sql(script + 'SELECT "at"::STRING FROM u ORDER BY id')
    assert rows == [("1970-01-02 00:00:00",), ("1970-01-01 00:00:05",)]
