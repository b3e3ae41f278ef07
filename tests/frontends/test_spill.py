"""Tests that data spilled to disk is private, and disappears with the process."""

import os
import resource
import subprocess
from pathlib import Path

import pytest

from tests.support.serving import serving
from tests.support.wire_client import Client, Refused, bind, execute, parse, rows_of

ROWS = 400_000
# Some of this query's values fill a block, and so each get a spill file.
WIDE = f"SELECT i, repeat(md5(i::TEXT), if(i % 1000 = 0, 10000, 1)) AS s FROM range({ROWS}) t(i)"


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    folder = tmp_path / "tmp"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


def open_in(folder, pid):
    links = Path(f"/proc/{pid}/fd").iterdir()
    return [link.stat() for link in links if link.readlink().is_relative_to(folder)]


def spilling(server):
    """A client whose suspended portal has been spilled to disk."""
    client = Client(server)
    client.sql("BEGIN")
    query = "SELECT i, repeat(md5(i::TEXT), 20) FROM range(200000) t(i)"
    client.sync(parse(query), bind(portal="p"), execute("p", 1))
    client.sql("SELECT 1")
    return client


def test_a_killed_process_leaves_nothing(tmp_path, temporary):
    command = [os.environ["TARN"], "--memory-limit", "64MB", "--format", "csv", "-c"]
    query = "SELECT repeat(md5(i::TEXT), 4) AS s FROM range(1000000) t(i) ORDER BY s"
    with subprocess.Popen([*command, query], cwd=tmp_path, stdout=subprocess.PIPE) as process:
        process.stdout.read(1000)  # the query has sorted, and waits for its reader
        files = open_in(temporary, process.pid)
        process.kill()
    assert [(file.st_nlink, file.st_mode & 0o077) for file in files] == [(0, 0)]
    assert files[0].st_blocks > 0
    assert list(temporary.iterdir()) == []


def test_a_client_cannot_read_what_has_been_spilled(tmp_path, temporary):
    with serving(tmp_path, "--memory-limit", "64MB") as server:
        owner, other = spilling(server), Client(server)
        assert open_in(temporary, server.process.pid)
        for function in ["glob", "read_blob"]:
            with pytest.raises(Refused, match="42501"):
                other.sql(f"FROM {function}(current_setting('temp_directory') || '/*')")
        assert rows_of(owner.sync(execute("p", 1)))[0][0] == "1"
        owner.sql("ROLLBACK")
        assert not open_in(temporary, server.process.pid)


def test_large_values_spill_with_few_descriptors(tmp_path, temporary):
    query = f"""WITH wide AS MATERIALIZED ({WIDE})
                SELECT count(*) FROM wide
                WHERE s = repeat(md5(i::TEXT), len(s) // 32) AND i < (SELECT count(s) FROM wide)"""
    done = subprocess.run(
        [os.environ["TARN"], "--memory-limit", "64MB", "--format", "csv", "-c", query],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)),
    )
    assert done.stdout.splitlines()[1:] == [str(ROWS)], done.stderr


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("SET temp_directory = 'elsewhere'", "TMPDIR chooses where to spill"),
        ("SELECT md5(i::TEXT) FROM range(3000000) t(i) ORDER BY 1", "Cannot spill to '"),
    ],
)
def test_errors_point_to_tmpdir(tmp_path, temporary, sql, words):
    temporary.rmdir()
    command = [os.environ["TARN"], "--memory-limit", "64MB", "-c", sql]
    assert words in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
