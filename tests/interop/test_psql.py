"""Tests the real psql against `tarn serve`."""

import os
import signal
import subprocess

import pytest

from tests.support.serving import ENDLESS, make_certificate, run_tarn, serving, wait_until


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("psql")
    run_tarn(
        folder,
        """CREATE NAMESPACE sales COMMENT 'money'; CREATE NAMESPACE sales.eu;
           CREATE TABLE sales.orders (id BIGINT, amount DECIMAL(12, 2) DEFAULT 1.5 COMMENT 'EUR',
             v VARIANT, tags ARRAY<STRING>, PRIMARY KEY (id));
           CREATE TABLE t USING delta COMMENT 'mine' AS SELECT 1 AS a; DELETE FROM t;
           CREATE TABLE sales.eu.`It's odd` (b BINARY);
           CREATE VIEW w AS SELECT a FROM t;
           CREATE CATALOG other WITH ('type' = 'sqlite', 'warehouse' = 'elsewhere');
           CREATE TABLE other.default.o (i INT)""",
    )
    with serving(folder) as server:
        yield server


def command(server, options="dbname=lake"):
    return ["psql", "-XAt", "-vON_ERROR_STOP=1", f"host=127.0.0.1 port={server.port} {options}"]


def attempt(server, script, *options, **environment):
    return subprocess.run(
        command(server, *options),
        input=script,
        capture_output=True,
        text=True,
        env={**os.environ, **environment},
        timeout=120,
    )


def psql(server, script, *options, **environment):
    done = attempt(server, script, *options, **environment)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


def fields(lines, *positions):
    return [tuple(line.split("|")[i] for i in positions) for line in lines]


def test_it_lists_catalogs_namespaces_and_tables(server):
    assert fields(psql(server, r"\l"), 0) == [("lake",), ("other",)]
    assert fields(psql(server, r"\dn+"), 0, 3) == [
        ("default", ""),
        ("sales", "money"),
        ("sales.eu", ""),
    ]
    assert fields(psql(server, r"\dt+"), 0, 1, -1) == [("default", "t", "mine")]
    assert fields(psql(server, r"\d"), 1, 2) == [("t", "table"), ("w", "view")]
    assert fields(psql(server, r"\dt *.*"), 1) == [("t",), ("orders",), ("It's odd",)]
    assert fields(psql(server, "USE sales;\n\\dt")[1:], 1) == [("orders",)]
    assert fields(psql(server, r"\dt", "dbname=other"), 1) == [("o",)]


def test_it_describes_tables_and_views(server):
    lines = psql(server, "\\t off\n\\d+ sales.orders")
    assert fields(lines[2:6], 0, 1, 3, 4, -1) == [
        ("id", "bigint", "not null", "", ""),
        ("amount", "numeric(12,2)", "", "1.50", "EUR"),
        ("v", "VARIANT", "", "", ""),
        ("tags", "text[]", "", "", ""),
    ]
    assert lines[6:] == ["Indexes:", '    "orders_pkey" PRIMARY KEY, (id)']
    assert psql(server, "\\t off\n\\d+ w")[-2:] == ["View definition:", "SELECT a FROM t"]
    assert fields(psql(server, '\\d "sales.eu"."It\'s odd"'), 0, 1) == [("b", "bytea")]


def test_changes_have_their_metadata_columns(server):
    assert psql(server, "SELECT *, _change_type FROM CHANGES(t) ORDER BY _commit_version;") == [
        "1|insert",
        "1|delete",
    ]
    error = attempt(server, "\\set VERBOSITY verbose\nSELECT _change_typ FROM CHANGES(t);").stderr
    assert "ERROR:  42703" in error
    assert "has the metadata columns _change_type" in error


def test_prepared_statements(server):
    assert psql(server, "SELECT $1::INT + 1, $2 \\bind 1 'a''b' \\g") == ["2|a'b"]
    script = "SELECT upper($1) \\parse s\n\\bind_named s a \\g\n\\bind_named s b \\g"
    assert psql(server, script) == ["", "A", "B"]
    assert psql(server, "PREPARE p AS SELECT $1 + 1; EXECUTE p(2);") == ["PREPARE", "3"]


@pytest.mark.parametrize("flags", [["-1", "-f-"], ["-1", "-vON_ERROR_STOP=0", "-f-"], ["-c"]])
def test_a_failing_script_commits_nothing(server, flags):
    script = "INSERT INTO other.default.o VALUES (1); INSERT INTO other.default.o VALUES ('x');"
    arguments = [*command(server), *flags, *[script] * (flags == ["-c"])]
    done = subprocess.run(arguments, input=script, capture_output=True, text=True)
    assert (done.stdout.splitlines()[0], "ERROR" in done.stderr) == ("INSERT 0 1", True)
    assert psql(server, "FROM other.default.o;") == []


def test_every_type_prints_as_in_postgresql(server):
    expected = {
        "true": "t",
        "-1::TINYINT": "-1",
        "0.5::DECIMAL(1, 1)": "0.5",
        f"{2**127 - 1}::HUGEINT": str(2**127 - 1),
        "0.1::FLOAT": "0.1",
        "'nan'::DOUBLE": "NaN",
        "'-inf'::DOUBLE": "-Infinity",
        "'\\x00\\xFF'::BLOB": "\\x00ff",
        "'00000000-0000-0000-0000-00000000000a'::UUID": "00000000-0000-0000-0000-00000000000a",
        "DATE '0044-03-15 (BC)'": "0044-03-15 BC",
        "'-infinity'::DATE": "-infinity",
        "TIME '10:00:00.5'": "10:00:00.5",
        "TIMESTAMP '1969-12-31 23:59:50'": "1969-12-31 23:59:50",
        "'2026-01-01 00:00:00.123456789'::TIMESTAMP_NS": "2026-01-01 00:00:00.123456",
        "TIMESTAMPTZ '2026-01-01 00:00:00+00'": "2026-01-01 05:30:00+05:30",
        "TIMESTAMPTZ '1850-01-01 00:00:00+00'": "1850-01-01 00:00:00+00",
        "INTERVAL '-14 months 3 days -1.5 seconds'": "-1 years -2 mons +3 days -00:00:01.5",
        "['a b', NULL, 'null', '', 'q\"\\']": '{"a b",NULL,"null","","q\\"\\\\"}',
        "[[1], []]": "[[1],[]]",
        "{'a': MAP {1: 'x'}}": '{"a":{"1":"x"}}',
        'parse_json(\'{"b": null, "a": 1.50}\')': '{"a":1.50,"b":null}',
        "parse_json('null')": "null",
        "NULL::VARIANT": "",
    }
    script = "".join(f"SELECT {sql};\n" for sql in expected)
    assert psql(server, script, PGTZ="Asia/Kolkata") == list(expected.values())


def test_ctrl_c_cancels(server):
    process = subprocess.Popen([*command(server), "-c", ENDLESS], stderr=subprocess.PIPE, text=True)
    wait_until(server.is_working)
    process.send_signal(signal.SIGINT)
    assert "The statement was cancelled" in process.communicate(timeout=60)[1]


def test_a_password_and_tls(tmp_path):
    (tmp_path / "password").write_text("sésame, ouvre\n")
    with serving(tmp_path, "--password-file", "password", *make_certificate(tmp_path)) as server:
        strict = f"sslmode=verify-full sslrootcert={tmp_path}/cert.pem channel_binding=require"
        for options in [strict, "sslmode=require channel_binding=disable", "sslmode=disable"]:
            options += " require_auth=scram-sha-256 user=ada"
            assert (
                "The password is wrong" in attempt(server, "", options, PGPASSWORD="sesame").stderr
            )
            assert psql(server, "SELECT current_user;", options, PGPASSWORD="sésame, ouvre") == [
                "ada"
            ]


def test_fifty_million_rows_stream_in_flat_memory(tmp_path):
    with serving(tmp_path) as server:
        query = "SELECT i, 'row ' || i FROM range(50000000) t(i)"
        reader = subprocess.Popen(
            [*command(server), "-vFETCH_COUNT=10000", "-c", query], stdout=subprocess.PIPE
        )
        rows, last, sizes_kb = 0, b"", []
        while block := reader.stdout.read(1 << 20):
            rows, last = rows + block.count(b"\n"), (last + block)[-40:]
            sizes_kb.append(server.status("VmRSS"))
        assert (reader.wait(), rows) == (0, 50_000_000)
        assert last.endswith(b"\n49999999|row 49999999\n")
        # Memory use fluctuates, so a leak shows in its minima. The rows are 1.9 GB on the wire.
        fifth = len(sizes_kb) // 5
        assert min(sizes_kb[-fifth:]) < min(sizes_kb[fifth : 2 * fifth]) + 30_000
        assert server.status("VmHWM") < 400_000
