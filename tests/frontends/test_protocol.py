"""Tests the server's PostgreSQL wire protocol, message by message."""

import json
import os
import random
import struct
import subprocess

import pytest

from tests.support.serving import ENDLESS, make_certificate, run_tarn, serving, wait_until
from tests.support.wire_client import (
    TLS_REQUEST,
    Client,
    Refused,
    bind,
    cancel,
    execute,
    message,
    parse,
    rows_of,
    startup,
    tags_of,
    text,
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("served")) as server:
        yield server


@pytest.fixture
def client(server):
    client = Client(server)
    yield client
    assert client.sql("SELECT 1") == [("1",)]
    client.close()


def kinds(replies):
    return "".join(kind for kind, _ in replies)


def tags(client, sql):
    return tags_of(client.ask(message("Q", text(sql))))


def test_tags_say_what_was_done(client):
    assert tags(
        client,
        """CREATE TABLE tagged AS FROM range(3) t(i); INSERT INTO tagged VALUES (7), (8);
           WITH k AS (SELECT 7 AS i) DELETE FROM tagged WHERE i IN (FROM k);
           /* now */ update tagged SET i = i + 1; BEGIN; TABLE tagged; END;
           AUTO CDC INTO applied FROM tagged KEYS (i) SEQUENCE BY i; DROP TABLE tagged""",
    ) == [
        *["SELECT 3", "INSERT 0 2", "DELETE 1", "UPDATE 4", "BEGIN", "SELECT 4", "COMMIT"],
        *["MERGE 4", "DROP TABLE"],
    ]


def test_no_statement_is_an_empty_query(client):
    assert kinds(client.ask(message("Q", text(" ; -- nothing")))) == "I"
    assert kinds(client.sync(parse(""), bind(), message("D", b"P\0"), execute())) == "12nI"


def test_an_error_skips_the_messages_up_to_sync(client):
    with pytest.raises(Refused, match="42601"):
        client.sync(parse("SELEC"), parse("CREATE TABLE skipped (i INT)"), bind(), execute())
    assert client.sql("SHOW TABLES LIKE 'skipped'") == []


def test_describing_a_write_does_not_run_it(client):
    client.sql("CREATE TABLE described (i INT, d DATE)")
    replies = client.sync(
        parse("INSERT INTO described VALUES ($1, $2)"),
        message("D", b"S\0"),
        bind(b"1", b"2026-01-02"),
        message("D", b"P\0"),
    )
    assert kinds(replies) == "1tn2n"
    assert dict(replies)["t"] == struct.pack("!HII", 2, 23, 1082)
    assert client.sql("FROM described") == []


def test_a_portal_writes_once_however_often_it_is_executed(client):
    client.sql("CREATE TABLE once (i INT)")
    client.sync(parse("INSERT INTO once VALUES (1)"), bind(), execute(), execute())
    assert client.sql("FROM once") == [("1",)]


def test_portals_go_on_where_they_paused(client):
    client.sql("BEGIN")
    client.sync(parse("FROM range($1::INT, 9000)", name="r"))
    first = client.sync(bind(b"0", statement="r", portal="a"), execute("a", 2))
    assert (kinds(first), rows_of(first)) == ("2DDs", [("0",), ("1",)])
    client.sync(bind(b"8997", statement="r", portal="b"), execute("b", 1))
    assert client.sql("SELECT 'between'") == [("between",)]
    assert rows_of(client.sync(execute("a"))) == [(str(i),) for i in range(2, 9000)]
    assert rows_of(client.sync(execute("b"))) == [("8998",), ("8999",)]
    client.sql("COMMIT")
    with pytest.raises(Refused, match="34000"):
        client.sync(execute("a"))


def test_a_paused_portal_keeps_its_error(client):
    client.sql("BEGIN")
    failing = "SELECT if(i < 3000000, i, error('late')) FROM range(3000001) t(i)"
    client.sync(parse(failing), bind(portal="p"), execute("p", 1))
    client.sql("SELECT 1")
    with pytest.raises(Refused, match="late"):
        client.sync(execute("p"))
    with pytest.raises(Refused, match="34000"):
        client.sync(execute("p"))
    client.sql("ROLLBACK")


@pytest.mark.parametrize("change", ["ALTER COLUMN a TYPE BIGINT", "ALTER COLUMN b FIRST"])
def test_rows_never_differ_from_what_the_client_was_told(client, change):
    client.sql("CREATE OR REPLACE TABLE shaped AS SELECT 1 AS a, 2 AS b")
    client.sync(parse("FROM shaped", name="s"), message("D", b"Ss\0"))
    client.sql(f"ALTER TABLE shaped {change}")
    with pytest.raises(Refused, match="0A000") as refused:
        client.sync(bind(statement="s"), execute())
    assert refused.value.fields["R"] == "RevalidateCachedQuery"


def test_statements_are_forgotten_when_the_client_says_so(client):
    for command in ["DEALLOCATE s", "DEALLOCATE ALL", "DISCARD ALL"]:
        client.sync(parse("SELECT 1", name="s"))
        with pytest.raises(Refused, match="42P05"):
            client.sync(parse("SELECT 1", name="s"))
        client.sql("CREATE OR REPLACE TEMPORARY VIEW mine AS SELECT 1")
        client.sql(command)
    with pytest.raises(Refused, match="42P01"):
        client.sql("FROM mine")


def test_nothing_is_done_in_a_session_that_is_being_discarded(client):
    with pytest.raises(Refused, match="25001"):
        client.sql("DISCARD ALL; BEGIN")
    setting = parse("SET application_name = 'after'")
    client.sync(parse("DISCARD ALL"), bind(), execute(), setting, bind(), execute())
    assert client.sql("SHOW application_name") == [("after",)]


@pytest.mark.parametrize("described", [False, True])
@pytest.mark.parametrize(
    ("sql", "value", "answer"),
    [
        ("SELECT i + $1 FROM places", "40", "42"),
        ("SELECT d * $1 FROM places", "0.001", "0.001250"),
        ("SELECT count(*) FROM places WHERE i = ANY($1)", "{2,3}", "1"),
        ("SELECT count(*) FROM places WHERE i <> ALL($1)", "{2,3}", "0"),
        ("SELECT count(*) FROM places WHERE d = $1", "1.2501", "0"),
        ("SELECT count(*) FROM places WHERE ns = $1", "2026-01-01 00:00:00.123456789", "1"),
        ("SELECT round(d, $1) FROM places", "1", "1.3"),
        ("SELECT $1::numeric", "1.23456789", "1.23456789"),
        ("SELECT ($1)::numeric", "1.23456789", "1.23456789"),
        ("SELECT CAST($1 AS decimal) FROM places WHERE $1::numeric > 1", "1.00001", "1.00001"),
        ("SELECT ns::DATE + $1::INT FROM places", "1", "2026-01-02"),
        ("SELECT $1::TIMESTAMP", "2024-01-01 10:00:00+02", "2024-01-01 10:00:00"),
        ("SELECT epoch($1::TIMESTAMP::TIMESTAMPTZ)::INT", "1970-01-01T03:00:00+02:00", "3600"),
        ("SELECT $1", "007", "007"),
    ],
)
def test_a_parameter_without_a_type_takes_that_of_its_place(client, sql, value, answer, described):
    client.sql(
        """CREATE TEMPORARY VIEW places AS SELECT 2 AS i, 1.250 AS d,
           '2026-01-01 00:00:00.123456789'::TIMESTAMP_NS AS ns"""
    )
    describe = message("D", b"S\0") if described else b""
    assert rows_of(client.sync(parse(sql), describe, bind(value.encode()), execute())) == [
        (answer,)
    ]


def test_a_cast_to_numeric_keeps_a_columns_digits(client):
    sql = """SELECT d::numeric, i::numeric, f::numeric, round(avg(f)::numeric, 5),
                    (0.12345)::numeric
             FROM (VALUES (1.234567, 9007199254740993, 123456.789012::DOUBLE)) t(d, i, f)
             GROUP BY ALL"""
    assert client.sql(sql) == [
        ("1.234567", "9007199254740993", "123456.789012000000", "123456.78901", "0.12345")
    ]


def test_hexadecimal_bytes_without_their_cast_are_refused(client):
    client.sql("CREATE TABLE hexed (b BINARY)")
    with pytest.raises(Refused, match=r"22018.*::bytea"):
        client.sql(r"INSERT INTO hexed VALUES ('\x0102')")
    client.sql(r"INSERT INTO hexed VALUES ('\x0102'::bytea), ('\x01\x02')")
    assert client.sql("FROM hexed") == [(r"\x0102",), (r"\x0102",)]


def test_postgresqls_own_names_hide_none_of_the_users(client):
    client.sql("CREATE TEMPORARY MACRO has_admin_privilege(x) AS false")
    sql = """SELECT session_user, "session_user", has_admin_privilege(1)
             FROM (SELECT 'bob' AS "session_user")"""
    assert client.sql(sql) == [("ada", "bob", "f")]


def test_spellings_that_other_drivers_use(server):
    client = Client(server, client_encoding="'utf-8'")
    sql = "SELECT pg_catalog.pg_type.oid FROM pg_catalog.pg_type WHERE typname = 'int4'"
    assert client.sql(sql) == [("23",)]


def test_text_with_a_zero_byte_cannot_end_a_field(client):
    with pytest.raises(Refused) as refused:
        client.sql("SELECT error('a' || chr(0) || 'C00000')")
    assert refused.value.fields["C"] == "22000"


@pytest.mark.parametrize(
    ("messages", "state"),
    [
        ([message("P", b"no end")], "08P01"),
        ([message("B", b"\0\0\xff\xff")], "26000"),
        ([parse("SELECT $1"), message("B", b"\0\0\0\0\0\1\x7f\xff\xff\xff")], "08P01"),
        ([parse("SELECT $1"), bind()], "08P01"),
        ([message("D", b"X\0")], "08P01"),
        ([parse("SELECT $1", [23]), bind(b"\0", binary=True)], "22P03"),
        ([parse("SELECT $1", [23]), bind(b"2.6")], "22018"),
        ([parse("FROM range(3) t(i) WHERE i = $1"), bind(b"1.5")], "22018"),
        ([parse("SELECT $1", [21]), bind(b"70000"), execute()], "22003"),
        ([parse("SELECT $1", [1083]), bind(b"\x7f" * 8, binary=True), execute()], "22003"),
        ([parse("SELECT $1", [1007]), bind(b"{{1},{2}}")], "22018"),
        ([parse("SELECT $1", [600]), bind(b"", binary=True)], "0A000"),
        ([parse("SELECT $1"), bind(b"\xff"), execute()], "22021"),
        ([parse("SELECT $99999999999")], "54000"),
        ([parse("SELECT 1; SELECT 2")], "42601"),
        ([parse("SELECT " + "quote_ident(" * 40 + "'a'" + ")" * 40), bind(), execute()], "54000"),
    ],
)
def test_an_invalid_message_is_an_error_and_the_session_goes_on(client, messages, state):
    with pytest.raises(Refused, match=f"ERROR {state}"):
        client.sync(*messages)


@pytest.mark.parametrize(
    ("logs_in", "sent", "state"),
    [
        (True, b"?\0\0\0\4", "08P01"),
        (True, b"Q\0\0\0\1", "08P01"),
        (True, b"Q\x7f\xff\xff\xff", "54000"),
        (False, b"GET / HTTP/1.1\r\n\r\n", "54000"),
        (False, startup(version=2 << 16), "0A000"),
        (False, startup(database="nowhere"), "3D000"),
        (False, startup(client_encoding="LATIN1"), "0A000"),
        (False, startup(options="-c threads=1"), "42501"),
        (False, message("", struct.pack("!I", 3 << 16) + b"user"), "08P01"),
    ],
)
def test_a_broken_connection_ends_alone(server, client, logs_in, sent, state):
    with pytest.raises(Refused, match=f"FATAL {state}"):
        Client(server, logs_in).ask(sent)


def test_damaged_messages_harm_no_one(server, client):
    array = struct.pack("!iiIiii4H2H", 1, 0, 1700, 1, 1, 12, 2, 0, 0, 2, 12, 5000)
    good = [
        parse("SELECT $1, $2, $3", [1231, 1184, 1186]),
        bind(array, b"\0" * 8, b"\1" * 16, binary=True),
        message("D", b"P\0"),
        execute(),
    ]
    assert rows_of(client.sync(*good))[0][0] == "{12.50}"
    rng = random.Random(1)
    for _ in range(1500):
        damaged = [bytearray(one) for one in good]
        for one in rng.sample(damaged, 2):
            one[rng.randrange(5, len(one))] = rng.choice(
                [0, 1, 0x7F, 0x80, 0xFF, rng.randrange(256)]
            )
        client.socket.sendall(b"".join(damaged) + message("S"))
        error = dict(client.replies()).get("E")
        assert not error or not Refused(error).fields["C"].startswith("XX"), damaged


def test_a_newer_client_is_told_what_we_speak(server):
    replies = Client(server, False).ask(startup(version=3 << 16 | 2, **{"_pq_.x": "1"}))
    assert replies[0] == ("v", struct.pack("!II", 3 << 16, 1) + b"_pq_.x\0")


@pytest.mark.parametrize("sql", [ENDLESS, f"CREATE TABLE never AS {ENDLESS}"])
def test_only_the_right_key_cancels(server, client, sql):
    client.start(sql)
    wait_until(server.is_working)
    cancel(server, client.key[:4] + b"\0\0\0\0")
    assert server.is_working()
    cancel(server, client.key)
    with pytest.raises(Refused, match="57014"):
        client.ask()
    assert client.sql("SHOW TABLES LIKE 'never'") == []


def test_a_cancel_while_a_paused_portal_is_put_by_is_for_the_new_statement(server, client):
    client.sql("BEGIN")
    slow = "FROM range(1000000000000) WHERE range < 5000000 OR hash(range) = 1"
    client.sync(parse(slow), bind(portal="p"), execute("p", 1))
    client.start("CREATE TABLE unwanted AS SELECT 1 AS i")
    wait_until(server.is_working)
    cancel(server, client.key)
    with pytest.raises(Refused, match="57014"):
        client.ask()
    client.sql("ROLLBACK")


def test_a_cancel_that_comes_late_is_not_for_the_next_statement(server, client):
    cancel(server, client.key)
    assert client.sql("SELECT count(*) FROM range(1000000)") == [("1000000",)]


@pytest.mark.parametrize("sql", [ENDLESS, "FROM range(1000000000000)"])
def test_the_work_of_a_client_that_vanishes_stops(server, client, sql):
    client.sql("CREATE OR REPLACE TABLE kept (i INT)")
    other = Client(server)
    other.sql("BEGIN; INSERT INTO kept VALUES (1)")
    threads = server.status("Threads")
    other.start(sql)
    other.receive() if sql != ENDLESS else wait_until(server.is_working)
    other.close()
    wait_until(lambda: server.status("Threads") < threads and not server.is_working())
    assert client.sql("FROM kept") == []
    assert not list(server.log.parent.glob("warehouse/default/kept*/**/*.parquet"))


def test_connections_are_bounded_and_a_cancel_still_gets_in(tmp_path):
    with serving(tmp_path, "--max-connections", "2", "--idle-timeout", "999999d") as server:
        first, second = Client(server), Client(server)
        with pytest.raises(Refused, match="FATAL 53300"):
            Client(server)
        first.start(ENDLESS)
        wait_until(server.is_working)
        cancel(server, first.key)
        with pytest.raises(Refused, match="57014"):
            first.ask()
        assert second.ask(message("X")) == []
        assert Client(server).sql("SELECT 1") == [("1",)]


def test_a_silent_client_is_cut_off(tmp_path):
    with serving(tmp_path, "--idle-timeout", "1s") as server:
        threads = server.status("Threads")
        idle, mute, unread = Client(server), Client(server, False), Client(server)
        unread.start("FROM range(1000000000000)")
        with pytest.raises(Refused, match="FATAL 57P05"):
            idle.ask()
        with pytest.raises(Refused, match="took too long"):
            mute.ask()
        wait_until(lambda: server.status("Threads") <= threads)


def test_stopping_tells_the_clients_and_commits_nothing(tmp_path):
    with serving(tmp_path) as server:
        idle, busy, unread = Client(server), Client(server), Client(server)
        idle.sql("CREATE TABLE t (i INT)")
        idle.sql("BEGIN; INSERT INTO t VALUES (1)")
        unread.start("FROM range(1000000000000)")
        busy.start(ENDLESS)
    with pytest.raises(Refused, match="FATAL 57P01"):
        idle.ask()
    assert run_tarn(tmp_path, "FROM t") == "i\n"


def test_no_statement_runs_before_the_password(tmp_path):
    (tmp_path / "password").write_text("secret\n")
    with serving(tmp_path, "--password-file", "password") as server:
        with pytest.raises(Refused, match="FATAL 08P01"):
            Client(server, False).ask(startup(), message("Q", text("CREATE TABLE t (i INT)")))
        assert json.loads(server.log.read_text().splitlines()[1])["client"] == "127.0.0.1"
    assert not (tmp_path / "warehouse").exists()


def test_tls_takes_nothing_that_came_before_it(tmp_path):
    with serving(tmp_path, *make_certificate(tmp_path)) as server:
        with pytest.raises(Refused, match="plain text follows"):
            Client(server, False).ask(TLS_REQUEST + startup())
        client = Client(server, False)
        client.start_tls(tmp_path / "cert.pem")
        client.ask(startup())
        assert len(client.sql("FROM range(100000)")) == 100000


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (["--host", "0.0.0.0"], 1, "needs --password-file"),
        (["--password-file", "empty"], 1, "is empty"),
        (["--tls-cert", "empty", "--tls-key", "empty"], 1, "as the TLS certificate"),
        (["--tls-cert", "empty"], 2, "--tls-key"),
        (["--allow", "missing"], 2, "does not exist"),
    ],
)
def test_it_does_not_start_unsafely(tmp_path, flags, status, words):
    (tmp_path / "empty").touch()
    command = [os.environ["TARN"], "serve", "--port", "0", *flags]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert done.returncode == status
    assert words in done.stderr
