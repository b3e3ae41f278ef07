"""Tests that the server follows PostgreSQL's transaction rules, at the level of messages."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.serving import ENDLESS, serving, wait_until
from tests.support.wire_client import (
    Client,
    Refused,
    bind,
    cancel,
    execute,
    message,
    parse,
    rows_of,
    tags_of,
    text,
)

BAD = "INSERT INTO t VALUES ('x'::INT)"
LATE_ERROR = "SELECT if(i < 300000, i, error('late')) FROM range(300001) t(i)"


@pytest.fixture(scope="module", params=["iceberg", "delta"])
def table_format(request):
    return request.param


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("transactions")) as server:
        yield server


@pytest.fixture
def client(server, table_format):
    """A client, with fresh tables t and u that each hold a 1."""
    client = Client(server, options=f"-c default_table_format={table_format}")
    for name in ["t", "u", "made"]:
        client.sql(f"DROP TABLE IF EXISTS {name} PURGE")
    for name in ["t", "u"]:
        client.sql(f"CREATE TABLE {name} AS SELECT 1 AS a")
    yield client
    client.close()


@pytest.fixture
def rival(server):
    rival = Client(server)
    yield rival
    rival.close()


def batch(*statements):
    return b"".join(parse(sql) + bind() + execute() for sql in statements)


@pytest.fixture(params=["message", "batch"])
def run(request, client):
    """Sends statements together, in the simple protocol or the extended."""
    if request.param == "message":
        return lambda *statements: client.ask(message("Q", text("; ".join(statements))))
    return lambda *statements: client.sync(batch(*statements))


def values(client, table="t"):
    return [int(a) for (a,) in client.sql(f"SELECT a FROM {table} ORDER BY a")]


def insert(value, table="t"):
    return f"INSERT INTO {table} VALUES ({value})"


def warnings_of(replies):
    return [Refused(body).fields["M"] for kind, body in replies if kind == "N"]


def flush(client, messages, completions=1):
    """Sends Flush instead of Sync, which leaves the batch open, and returns the command tags."""
    client.socket.sendall(messages + message("H"))
    replies = []
    while len(tags_of(replies)) < completions:
        replies.append(client.receive())
        assert replies[-1][0] != "E", replies
    return tags_of(replies)


def test_statements_that_come_together_make_one_version(client, run):
    replies = run("DELETE FROM t", insert(2), "FROM t", insert(3))
    assert tags_of(replies) == ["DELETE 1", "INSERT 0 1", "SELECT 1", "INSERT 0 1"]
    assert (rows_of(replies), client.status, values(client)) == ([("2",)], "I", [2, 3])
    assert len(client.sql("DESCRIBE HISTORY t")) == 2


@pytest.mark.parametrize(
    "failing", [BAD, "SELEC", LATE_ERROR, insert(1, "missing"), "ALTER TABLE missing ADD b INT"]
)
def test_an_error_rolls_back_the_statements_before_it(client, run, failing):
    with pytest.raises(Refused) as refused:
        run("DELETE FROM t", "SHOW TimeZone", insert(2), failing)
    assert "committed" not in str(refused.value)
    assert (client.status, values(client)) == ("I", [1])


@pytest.mark.parametrize(
    "invalid",
    [
        parse("SELECT $1", [23]) + bind(b"x"),
        bind(statement="missing"),
        parse("FROM missing") + message("D", b"S\0"),
        execute("missing"),
    ],
    ids=["value", "bind", "describe", "execute"],
)
def test_an_invalid_message_rolls_the_batch_back(client, invalid):
    with pytest.raises(Refused):
        client.sync(batch("DELETE FROM t"), invalid)
    assert values(client) == [1]


def test_a_syntax_error_keeps_a_whole_message_from_running(client):
    with pytest.raises(Refused, match="42601"):
        client.sql("DELETE FROM t; COMMIT; DROP TABLE u; SELEC")
    assert (values(client), values(client, "u")) == ([1], [1])


def test_an_error_aborts_an_explicit_transaction(client, run):
    run("BEGIN", "DELETE FROM t")
    client.sync(parse("SELECT 1", name="s"), parse("FROM range(9)"), bind(portal="p"))
    client.sync(execute("p", 1))
    with pytest.raises(Refused, match="22018"):
        run(BAD)
    assert client.status == "E"
    for refused in [
        message("Q", text("SELECT 1")),
        message("Q", text("BEGIN")),
        parse("SELECT 1") + message("S"),
        bind(statement="s") + message("S"),
        message("D", b"Ss\0") + message("S"),
        execute("p") + message("S"),
    ]:
        with pytest.raises(Refused, match="25P02"):
            client.ask(refused)
        assert client.status == "E"
    assert tags_of(run("COMMIT", insert(2))) == ["ROLLBACK", "INSERT 0 1"]
    assert (client.status, values(client)) == ("I", [1, 2])


def test_begin_takes_in_the_statements_before_it(client, rival, run):
    run(insert(2), "BEGIN", insert(3))
    assert (client.status, values(client), values(rival)) == ("T", [1, 2, 3], [1])
    assert warnings_of(run("BEGIN", "ROLLBACK")) == ["A transaction is already open."]
    assert values(client) == [1]


def test_commit_and_rollback_divide_the_statements(client, run):
    with pytest.raises(Refused, match="statements 1 to 2, 5 to 7 of this message or batch had"):
        run(insert(2), "COMMIT", insert(3), "ROLLBACK", "BEGIN", insert(4), "END", insert(5), BAD)
    assert values(client) == [1, 2, 4]


@pytest.mark.parametrize(
    ("between", "committed"),
    [
        (insert(2, "u"), "statements 1 to 3"),
        ("ALTER TABLE u ADD COLUMN b INT", "statements 1 to 3"),
        ("CREATE OR REPLACE VIEW v AS FROM t", "statements 1 to 3"),
        ("OPTIMIZE t", "statements 1 to 3"),
        ("FROM CHANGES(t)", "statements 1 to 2"),
    ],
)
def test_an_error_names_what_could_not_wait_for_the_commit(client, run, between, committed):
    with pytest.raises(Refused, match=f"Before the error, {committed} of this message or batch"):
        run(insert(2), insert(3), between, insert(4), BAD)
    assert values(client) == [1, 2, 3]


def test_a_stored_view_counts_as_committed_and_a_temporary_one_does_not(client, run):
    with pytest.raises(Refused, match="statement 1 of this"):
        run("CREATE OR REPLACE VIEW v AS FROM t", "CREATE TEMPORARY VIEW w AS FROM t", BAD)


def test_a_rollback_warns_of_what_it_cannot_undo(client, run):
    run(insert(2, "u"), "BEGIN", insert(2))
    (warning,) = warnings_of(run("ROLLBACK"))
    assert "does not undo statements 1 to 2 of the message or batch that began" in warning
    assert (values(client), values(client, "u")) == ([1], [1, 2])


@pytest.mark.parametrize(
    "query",
    [
        "FROM CHANGES(made)",
        "DESCRIBE HISTORY made",
        "SHOW TABLES LIKE 'made'",
        "FROM pg_class WHERE relname = 'made'",
        "FROM information_schema.tables WHERE table_name = 'made'",
    ],
)
def test_a_statement_sees_the_writes_before_it(client, run, query):
    assert len(rows_of(run("CREATE TABLE made AS SELECT 1 AS a", query))) == 1


def test_a_table_can_be_replaced_after_a_write_to_it(client, run):
    run(insert(2), "CREATE OR REPLACE TABLE t AS SELECT sum(a)::INT AS a FROM t", insert(4))
    assert values(client) == [3, 4]


def test_a_cancel_rolls_the_message_back(server, client):
    client.start(f"DELETE FROM t; {ENDLESS}")
    wait_until(server.is_working)
    cancel(server, client.key)
    with pytest.raises(Refused, match="57014"):
        client.ask()
    assert values(client) == [1]


def test_a_batch_without_its_sync_commits_nothing(server, client):
    other = Client(server)
    assert flush(other, batch("DELETE FROM t")) == ["DELETE 1"]
    assert values(client) == [1]
    assert other.ask(message("X")) == []
    assert values(client) == [1]


def test_each_sync_of_a_pipeline_ends_a_transaction(client):
    parts = [batch(insert(2), insert(3)), batch(insert(4), BAD, insert(5)), batch(insert(6))]
    client.socket.sendall(b"".join(part + message("S") for part in parts))
    assert ["E" in dict(client.replies()) for _ in parts] == [False, True, False]
    assert values(client) == [1, 2, 3, 6]


def test_a_batch_that_loses_a_race_is_run_again(client, rival):
    add = parse("UPDATE t SET a = a + $1::INT") + bind(b"10") + execute() + bind(b"20") + execute()
    assert flush(client, add, 2) == ["UPDATE 1", "UPDATE 1"]
    rival.sql("UPDATE t SET a = a + 100")
    client.sync()
    assert values(client) == [131]


@pytest.mark.parametrize(
    ("statements", "by_rival", "left"),
    [
        (["UPDATE t SET a = 5"], insert(2), [1, 2]),
        (["UPDATE t SET a = a + 1", "FROM t"], "UPDATE t SET a = 7", [7]),
    ],
)
def test_the_commit_fails_if_the_client_was_told_otherwise(
    client, rival, statements, by_rival, left
):
    flush(client, batch(*statements), len(statements))
    rival.sql(by_rival)
    with pytest.raises(Refused, match="40001"):
        client.sync()
    assert (client.status, values(client)) == ("I", left)


@pytest.mark.parametrize("ending", [b"", message("H"), message("C", b"P\0")])
def test_a_lone_statement_commits_by_itself_and_reports_its_version(client, ending):
    apply = "AUTO CDC INTO made FROM t KEYS (a) SEQUENCE BY a"
    (summary,) = warnings_of(client.sync(batch(apply), ending))
    assert "(version " in summary


def test_lone_statements_are_run_again_among_rivals(server, client):
    def add(ending):
        mine = Client(server)
        for _ in range(3):
            assert tags_of(mine.sync(batch("UPDATE t SET a = a + 1"), ending)) == ["UPDATE 1"]
        mine.close()

    with ThreadPoolExecutor() as pool:
        list(pool.map(add, [b"", b"", message("H")]))
    assert values(client) == [10]
