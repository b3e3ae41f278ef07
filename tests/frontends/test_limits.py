"""Tests that input far beyond a limit gets a clear error, without being loaded into memory."""

import gzip
import json
import os
import subprocess

import pytest

MIB = 1 << 20


def bomb(path, head, filler, mebibytes):
    """Writes a huge gzip file cheaply, by repeating one compressed member."""
    member = gzip.compress(filler * MIB)
    path.write_bytes(gzip.compress(head) + member * mebibytes)


def long_line(folder):
    bomb(folder / "a.csv.gz", b"a\n", b"x", 4096)
    return "FROM 'a.csv.gz' WITH ('schema' = 'a STRING', 'strict' = true)"


def open_quote(folder):
    bomb(folder / "a.csv.gz", b'a\n"', b"\n", 4096)
    return "FROM 'a.csv.gz'"


def long_json(folder):
    bomb(folder / "a.json.gz", b'[{"a": "', b"x", 4096)
    return "FROM 'a.json.gz'"


def many_columns(folder):
    (folder / "a.csv").write_text(",".join(f"c{i}" for i in range(100_000)) + "\n")
    return "FROM 'a.csv'"


def many_fields(folder):
    (folder / "a.jsonl").write_text("".join(f'{{"k{i}": 1}}\n' for i in range(100_000)))
    return "FROM 'a.jsonl'"


def deep_json(folder):
    (folder / "a.jsonl").write_text('{"a":' * 100_000 + "1" + "}" * 100_000)
    return "FROM 'a.jsonl'"


def large_log_entry(folder):
    (folder / "t/_delta_log").mkdir(parents=True)
    with (folder / f"t/_delta_log/{0:020}.json").open("wb") as file:
        file.truncate(4096 * MIB)
    return "FROM 't'"


def large_metadata(folder):
    bomb(folder / "v1.gz.metadata.json", b"", b" ", 4096)
    return "FROM 'v1.gz.metadata.json'"


def deep_metadata(folder):
    (folder / "v1.metadata.json").write_text("[" * 10 * MIB)
    return "FROM 'v1.metadata.json'"


def long_variant(folder):
    with (folder / "a.txt").open("wb") as file:
        file.truncate(257 * MIB)
    return "SELECT parse_json(content) FROM read_text('a.txt')"


def many_variant_keys(_):
    return (
        "SELECT schema_of_variant_agg(parse_json('{\"k' || range || '\": 1}')) FROM range(1000000)"
    )


CASES = {
    case.__name__: case
    for case in [
        long_line,
        open_quote,
        long_json,
        many_columns,
        many_fields,
        deep_json,
        large_log_entry,
        large_metadata,
        deep_metadata,
        long_variant,
        many_variant_keys,
    ]
} | {
    "long_name": lambda _: f"CREATE TABLE {'n' * MIB} (id INT)",
    "deep_type": lambda _: f"CREATE TABLE t (c INT{'[]' * 200})",
    "deep_variant": lambda _: "SELECT parse_json(repeat('[', 1000000) || repeat(']', 1000000))",
    "deep_views": lambda _: (
        "CREATE VIEW v0 AS SELECT 1 AS a;"
        + "".join(f"CREATE VIEW v{i + 1} AS FROM v{i};" for i in range(70))
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_it_is_refused_within_a_gigabyte(name, tmp_path):
    (tmp_path / "a.sql").write_text(CASES[name](tmp_path))
    command = [os.environ["TARN"], "--memory-limit", "1GB", "--log-format", "json", "-f", "a.sql"]
    process = subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    last = process.stderr.read().splitlines()[-1]
    _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) == 1
    assert json.loads(last)["sqlstate"] == "54000", last
    assert usage.ru_maxrss * 1024 < 1e9
