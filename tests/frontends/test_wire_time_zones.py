"""Tests that the server reads time zones as PostgreSQL does.

tests/interop/test_as_postgres.py compares it with a real PostgreSQL.
"""

import pytest

from tests.support.serving import serving
from tests.support.wire_client import Client, Refused

MIDNIGHT = "TIMESTAMPTZ '2020-01-01 00:00:00+00'"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("zones")) as server:
        yield server


def offset(client):
    return client.sql(f"SELECT {MIDNIGHT}")[0][0][19:]


@pytest.mark.parametrize(
    ("zone", "east", "shown"),
    [
        ("GMT-05:30", "+05:30", "GMT-05:30"),
        ("utc-3", "+03", "UTC-3"),
        ("UTC+3:30", "-03:30", "UTC+3:30"),
        ("+02:00", "-02", "+02:00"),
        ("<+03>-03", "+03", "<+03>-03"),
        ("-7", "-07", "<-07>+07"),
        ("5.5", "+05:30", "<+05:30>-05:30"),
        ("interval '-3 hours'", "-03", "<-03>+03"),
        ("Etc/GMT+3", "-03", "Etc/GMT+3"),
        ("asia/tokyo", "+09", "Asia/Tokyo"),
    ],
)
def test_every_way_of_setting_it_agrees(server, zone, east, shown):
    literal = "'" + zone.replace("'", "''") + "'"
    clients = [
        Client(server, TimeZone=zone),
        Client(server, options="-c timezone=" + zone.replace(" ", "\\ ")),
    ]
    for statement in ["SET TimeZone =", "SET SESSION TIME ZONE", 'SET "timezone" TO']:
        clients.append(Client(server))
        clients[-1].sql(f"{statement} {literal}")
    for client in clients:
        assert (offset(client), client.sql("SHOW TIME ZONE")) == (east, [(shown,)])
        local = f"{MIDNIGHT} AT TIME ZONE current_setting('TimeZone')"
        assert client.sql(f"SELECT {local} = {MIDNIGHT}::TIMESTAMP") == [("t",)]
        client.close()


@pytest.mark.parametrize(
    ("value", "east"),
    [
        ("-7", "-07"),
        ("+5.75", "+05:45"),
        ("INTERVAL '+05:30' HOUR TO MINUTE", "+05:30"),
        ("INTERVAL '-8' HOUR", "-08"),
    ],
)
def test_numbers_and_intervals_count_east(server, value, east):
    client = Client(server)
    client.sql(f"SET TIME ZONE {value}")
    assert offset(client) == east


@pytest.mark.parametrize("reset", ["RESET TimeZone", "RESET TIME ZONE", "SET TIME ZONE LOCAL"])
def test_reset_goes_back_to_the_connections_zone(server, reset):
    client = Client(server, TimeZone="GMT-05:30")
    client.sql(f"SET TIME ZONE 'UTC'; {reset}")
    assert offset(client) == "+05:30"


@pytest.mark.parametrize(
    "zone", ["GMT+0530", "UTC+3:75", "24", "UTC-1:00:30", "interval ''1 day''"]
)
def test_an_offset_that_cannot_be_kept_is_refused(server, zone):
    client = Client(server, TimeZone="UTC-3")
    with pytest.raises(Refused, match="22023"):
        client.sql(f"SET TIME ZONE '{zone}'")
    assert (offset(client), client.sql("SHOW TimeZone")) == ("+03", [("UTC-3",)])
