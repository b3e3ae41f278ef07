"""Tests that `tarn serve` and PostgreSQL answer the same messages alike."""

from types import SimpleNamespace

import pytest

from tests.interop import postgres
from tests.support.serving import serving
from tests.support.wire_client import Client, Refused, bind, execute, message, parse, rows_of, text


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alike")
    with postgres.running(folder / "data") as real, serving(folder) as ours:
        yield SimpleNamespace(port=real.port), ours


def answers(server, messages, **parameters):
    """Tags, rows, warnings, errors and the status. Only 25P02 is told apart from other errors."""
    client = Client(server, user="tarn", database="postgres", **parameters)
    seen = []
    for sent in messages:
        client.socket.sendall(sent)
        for kind, body in client.replies():
            if kind == "E":
                seen.append(("error", Refused(body).fields["C"] == "25P02"))
            elif kind in "CDN":
                seen.append(body if kind == "C" else rows_of([(kind, body)]) or "warning")
        seen.append(client.status)
    client.close()
    return seen


def simple(sql):
    return message("Q", text(sql))


def extended(sql):
    return b"".join(parse(one) + bind() + execute() for one in sql.split(";")) + message("S")


@pytest.mark.parametrize("send", [simple, extended])
@pytest.mark.parametrize(
    "story",
    [
        "1; 2 | 3; bad | 4; SELEC",
        "1; COMMIT; 2; bad",
        "1; ROLLBACK; 2",
        "1; BEGIN; 2 | ROLLBACK",
        "1; BEGIN; 2; COMMIT; 3; bad",
        "BEGIN; 1; bad; ROLLBACK | SELECT 1 | BEGIN | COMMIT; 2",
        "BEGIN | 1 | SELEC | 2 | END | 3",
        "BEGIN; 1; BEGIN; 2; COMMIT; COMMIT",
        "1; SELECT count(*) FROM t; bad | DELETE FROM t; 2",
        "1; DISCARD ALL",
    ],
)
def test_transactions(servers, send, story):
    def spell(word):
        is_insert = word.isdigit() or word == "bad"
        return f"INSERT INTO t VALUES ('{word}'::INT)" if is_insert else word

    parts = [";".join(spell(word.strip()) for word in part.split(";")) for part in story.split("|")]
    messages = [
        simple("CREATE TABLE t (a INT)"),
        *map(send, parts),
        simple("SELECT a FROM t ORDER BY a"),
        simple("DROP TABLE t"),
    ]
    real, ours = (answers(server, messages) for server in servers)
    assert ours == real


PROBE = simple("SELECT TIMESTAMPTZ '2020-01-01 00:00:00+00', current_setting('TimeZone')")
ZONES = """GMT-05:30 GMT+03:30 GMT-02:00 UTC-3 utc+3 UTC+5:3 GMT+0 Etc/GMT-14 +02:00 -02:30
           5:30 -7 +7
           5.5 .5 1e1 0 <+03>-03 <-0330>3:30 ABC5 JST-9 EST5EDT Europe/Oslo UTC+3:75 GMT+0530 x"""


@pytest.mark.parametrize("zone", ZONES.split())
def test_time_zones_as_text(servers, zone):
    messages = [simple(f"SET TIME ZONE '{zone}'"), PROBE, simple("RESET TimeZone"), PROBE]
    real, ours = (answers(server, messages, TimeZone="GMT-01:30") for server in servers)
    assert ours == real


@pytest.mark.parametrize(
    "setting",
    [
        "TIME ZONE -7",
        "TIME ZONE +5.75",
        "TIME ZONE UTC",
        'TIME ZONE "UTC-3"',
        "TIME ZONE LOCAL",
        "TIME ZONE DEFAULT",
        "timezone TO -3",
        "timezone = 'interval ''-2 hours 30 minutes'''",
        "\"timezone\" = 'UTC-3'",
        '"timezone" = -3',
        "TIME ZONE INTERVAL '+05:30' HOUR TO MINUTE",
        "TIME ZONE INTERVAL '-05:30' HOUR TO MINUTE",
        "TIME ZONE INTERVAL '-0:30'",
        "TIME ZONE INTERVAL '30' HOUR TO MINUTE",
        "TIME ZONE INTERVAL '-8' HOUR",
        "TIME ZONE INTERVAL '5:30' HOUR",
        "TIME ZONE INTERVAL '3600'",
        "TIME ZONE INTERVAL(3) '2 hours'",
        "TIME ZONE INTERVAL '1 day'",
    ],
)
def test_time_zones_as_syntax(servers, setting):
    messages = [simple(f"SET {setting}"), PROBE]
    real, ours = (answers(server, messages, TimeZone="GMT-01:30") for server in servers)
    assert ours == real
