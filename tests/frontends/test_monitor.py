"""Tests --listen, the log's lines, and SIGHUP."""

import json
import os
import re
import socket
import subprocess
from datetime import UTC, datetime
from urllib.parse import urlsplit

import pytest

from tests.frontends.test_server_access import NOBODY, needs_root, socket_of
from tests.support.serving import fetch, land, logged, monitored, serving
from tests.support.wire_client import Client, Refused

PIPELINE = """CREATE STREAMING TABLE raw
(id INT, CONSTRAINT known EXPECT (id > 0) ON VIOLATION DROP ROW)
AS FROM STREAM('in');
CREATE MATERIALIZED VIEW total AS SELECT count(*) AS n FROM raw;"""
RAW = '{table="lake.default.raw",flow="raw"}'


def metrics(text):
    lines = (line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
    return {name: float(value) for name, value in lines}


def run(folder, *words):
    command = [os.environ["TARN"], *words]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)


@pytest.fixture
def failing(tmp_path):
    """A pipeline whose flow has read two rows, and has then failed on a row with a secret."""
    land(tmp_path / "in/1.jsonl", '{"id": 1}\n{"id": 0}\n')
    with monitored(tmp_path, PIPELINE) as pipeline:
        pipeline.wait_for("total", state="up to date", rows=1)
        assert pipeline.get("healthz") == (200, "ok\n")
        land(tmp_path / "in/2.jsonl", '{"id": "a secret"}\n')
        pipeline.wait_for("raw", state="failed")
        yield pipeline


def test_metrics_and_health_follow_a_failure_and_its_repair(failing, tmp_path):
    assert failing.get("healthz") == (503, "1 flow failed\n")
    found = metrics(failing.get("metrics")[1])
    assert found["tarn_flow_rows_total" + RAW] == 2
    assert found["tarn_flow_rejected_rows_total" + RAW] == 1
    assert found["tarn_flow_errors_total" + RAW] >= 1
    assert found["tarn_flow_lag_seconds" + RAW] > 0
    assert found['tarn_flow_state{table="lake.default.total",flow="total",state="blocked"}'] == 1
    assert found['tarn_table_commits_total{table="lake.default.raw"}'] == 2
    assert found["process_resident_memory_bytes"] > 10**7

    land(tmp_path / "in/2.jsonl", '{"id": 2}\n')
    failing.wait_for("total", state="up to date", rows=2)
    failing.wait_for("raw", state="up to date", lag_ms=0, rows_in_last_minute=3)
    assert failing.get("healthz")[0] == 200
    failing.process.terminate()
    assert failing.process.wait() == 0


def test_the_log_says_when_a_failure_is_over(failing, tmp_path):
    (tmp_path / "in/2.jsonl").unlink()
    assert logged(failing.log, "batch", 3)["message"] == "raw: up to date"


def test_a_run_that_is_stopped_with_a_failed_flow_exits_with_1(failing):
    failing.process.terminate()
    assert failing.process.wait() == 1


def test_only_the_owner_sees_the_message_of_an_error(failing):
    assert "a secret" in failing.get("status.json")[1]
    assert "a secret" not in failing.get("metrics")[1]
    for headers in ({"Host": "rebound.example"}, {"X-Forwarded-For": "192.0.2.1"}):
        error = json.loads(failing.get("status.json", **headers)[1])["flows"][0]["error"]
        assert error["message"] is None
        assert error["sqlstate"].startswith("22")


@needs_root
def test_another_user_does_not_see_it(failing):
    address = urlsplit(failing.url)
    with socket_of(NOBODY) as client:
        client.connect((address.hostname, address.port))
        client.sendall(b"GET /status.json HTTP/1.1\r\nHost: localhost\r\n\r\n")
        reply = client.makefile("rb").read()
    assert b'"state":"failed"' in reply
    assert b"secret" not in reply


def test_a_port_alone_is_on_loopback_and_cannot_be_shared_or_written_to(failing, tmp_path):
    address = urlsplit(failing.url)
    assert address.hostname == "127.0.0.1"
    second = run(tmp_path, "pipeline", "run", "p.sql", "--listen", str(address.port))
    assert second.returncode == 1
    assert f"Cannot listen on 127.0.0.1:{address.port}: Address already in use" in second.stderr
    assert fetch(failing.url + "status.json", "DELETE")[0] == 404
    for text in ("http://localhost:1", "70000", "::1:80", "localhost"):
        assert run(tmp_path, "pipeline", "run", "p.sql", "--listen", text).returncode == 2


def test_clients_that_say_nothing_do_not_keep_a_scrape_out(failing):
    address = urlsplit(failing.url)
    silent = [socket.create_connection((address.hostname, address.port)) for _ in range(12)]
    assert failing.get("metrics")[0] == 200
    for client in silent:
        client.close()


def test_the_status_says_how_each_view_was_last_refreshed(tmp_path):
    land(tmp_path / "in/1.jsonl", '{"id": 1}\n')
    with monitored(tmp_path, PIPELINE) as pipeline:
        first = {"method": "full", "reason": "The view is new."}
        pipeline.wait_for("total", state="up to date", refresh=first)
        land(tmp_path / "in/2.jsonl", '{"id": 2}\n')
        pipeline.wait_for("total", state="up to date", rows=2)
        assert pipeline.flows()["total"]["refresh"]["method"] == "merge"
        assert "refresh" not in pipeline.flows()["raw"]


def test_sighup_reloads_the_files_unless_they_do_not_load(tmp_path):
    land(tmp_path / "in/1.jsonl", '{"id": 1}\n')
    with monitored(tmp_path, PIPELINE, "--set", "name=copy") as pipeline:
        pipeline.wait_for("raw", state="up to date", rows=1)
        (tmp_path / "p.sql").write_text(PIPELINE + "CREATE MATERIALIZED VIEW copy FROM raw")
        line = pipeline.reload(1)
        assert line["level"] == "error"
        assert "runs as it was. In 'p.sql'" in line["message"]
        assert metrics(pipeline.get("metrics")[1])["tarn_pipeline_last_reload_successful"] == 0
        land(tmp_path / "in/2.jsonl", '{"id": 2}\n')
        pipeline.wait_for("raw", state="up to date", rows=2)

        (tmp_path / "p.sql").write_text(PIPELINE + 'CREATE MATERIALIZED VIEW "${name}" AS FROM raw')
        assert pipeline.reload(2)["level"] == "info"
        pipeline.wait_for("copy", state="up to date", rows=2)
        assert pipeline.flows()["raw"]["rows"] == 2


def test_every_line_of_the_log_has_a_time_and_a_level(tmp_path):
    land(tmp_path / "in/1.jsonl", '{"id": 1}\n')
    (tmp_path / "p.sql").write_text(PIPELINE + "CREATE MATERIALIZED VIEW v AS SELECT no FROM raw")
    lines = run(tmp_path, "pipeline", "run", "p.sql").stderr.splitlines()
    parts = [re.match(r"(\S+) (Info|Error \[\w{5}\]): ", line) for line in lines]
    assert all(parts), lines
    assert sum(part[2] != "Info" for part in parts) > 1  # the error has several lines
    lines = run(tmp_path, "--log-format", "json", "pipeline", "run", "p.sql").stderr.splitlines()
    for time in [part[1] for part in parts] + [json.loads(line)["time"] for line in lines]:
        assert abs(datetime.now(UTC) - datetime.fromisoformat(time)).total_seconds() < 600


def test_a_server_counts_its_clients_and_their_commits(tmp_path):
    with serving(tmp_path, "--listen", "0") as server:
        url = logged(server.log, "monitoring")["url"]
        client = Client(server)
        client.sql("CREATE TABLE t AS FROM range(3)")
        with pytest.raises(Refused):
            client.sql("SELECT no")
        found = metrics(fetch(url + "metrics")[1])
        assert found["tarn_server_connections"] == 1
        assert found["tarn_server_queries_total"] == 2
        assert found["tarn_server_errors_total"] == 1
        assert found['tarn_table_written_rows_total{table="lake.default.t"}'] == 3
        assert fetch(url + "healthz") == (200, "ok\n")
