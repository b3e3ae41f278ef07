"""Tests pipelines with a live PostgreSQL source, with Spark's maintenance, and on a terminal."""

import contextlib
import json
import os
import pty
import random
import re
import signal
import subprocess
import time

import postgres
import pytest

REPLICAS = {
    "pgbench_accounts": ("aid", "aid INT, bid INT, abalance INT, filler STRING", "iceberg"),
    "pgbench_tellers": ("tid", "tid INT, bid INT, tbalance INT, filler STRING", "delta"),
    "pgbench_branches": ("bid", "bid INT, bbalance INT, filler STRING", "iceberg"),
    "notes": ("id", "id INT, edits INT, body STRING", "delta"),
}

# A pgbench script with deletes, and with updates that leave a large value unchanged.
NOTES = """
\\set id random(1, 30)
INSERT INTO notes SELECT :id, 0, string_agg(md5(random()::text), $$$$) FROM generate_series(1, 300)
  ON CONFLICT (id) DO UPDATE SET edits = notes.edits + 1;
DELETE FROM notes WHERE id = :id AND edits > 4;
"""


def pipeline(warehouse, *words):
    return [os.environ["TARN"], "-w", warehouse, "pipeline", *words]


def land(path, events):
    path.parent.mkdir(exist_ok=True)
    hidden = path.with_name(".landing")
    hidden.write_text("".join(json.dumps(event) + "\n" for event in events))
    hidden.rename(path)


def declare_replicas(file):
    flows = [
        f"""CREATE STREAMING TABLE {table} ({columns}) USING {format};
            CREATE FLOW {table} AS AUTO CDC INTO {table}
            FROM STREAM('wal/*.json') WITH ('format' = 'debezium', 'table' = '{table}')
            KEYS ({key}) APPLY AS DELETE WHEN _op = 'd' APPLY AS TRUNCATE WHEN _op = 't'
            SEQUENCE BY _sequence COLUMNS TO UPDATE _columns;"""
        for table, (key, columns, format) in REPLICAS.items()
    ]
    history = """CREATE STREAMING TABLE pgbench_history (tid INT, aid INT, delta INT) AS
        SELECT tid, aid, delta FROM STREAM('wal/*.json') WITH ('format' = 'debezium',
        'table' = 'pgbench_history', 'schema' = 'tid INT, aid INT, delta INT') WHERE _op = 'c';"""
    file.write_text("\n".join([*flows, history]))


def test_pgbench_replicates_while_its_changes_land_out_of_order(tarn, warehouse, tmp_path):
    declare_replicas(tmp_path / "replica.sql")
    (tmp_path / "notes.sql").write_text(NOTES)
    run = pipeline(warehouse, "run", tmp_path / "replica.sql")
    held_back = []
    with postgres.running(tmp_path / "pg") as server:
        server.sql("CREATE TABLE notes (id INT PRIMARY KEY, edits INT, body TEXT)")
        subprocess.run(server.command("pgbench", "--initialize", "-IdtpG", "--quiet"), check=True)
        follower = subprocess.Popen([*run, "--continuous", "--poll", "50ms"])
        load = ["-n", "-c4", "-t200", "-btpcb-like@3", f"-f{tmp_path / 'notes.sql'}@1"]
        try:
            for round in range(6):
                bench = subprocess.Popen(server.command("pgbench", *load))
                time.sleep(0.1)
                events = server.take_changes()
                assert bench.wait() == 0
                if round == 3:
                    server.sql("TRUNCATE notes; DELETE FROM pgbench_accounts WHERE aid % 50 = 0")
                events += server.take_changes()
                random.Random(round).shuffle(events)
                late = len(events) // 10
                land(tmp_path / f"wal/{9 - round}.json", events[late:] + held_back)
                held_back = events[:late]
            land(tmp_path / "wal/last.json", held_back)
            while subprocess.run(
                pipeline(warehouse, "status", run[-1], "--max-lag=1ms")
            ).returncode:
                assert follower.poll() is None
                time.sleep(0.3)
        finally:
            follower.send_signal(signal.SIGINT)
        assert follower.wait() == 0

        queries = [f"SELECT * FROM {table}" for table in REPLICAS]
        for query in [*queries, "SELECT tid, aid, delta FROM pgbench_history"]:
            expected = sorted((tuple(row.values()) for row in server.rows(query)), key=repr)
            assert expected
            assert tarn(query) == expected, query
    assert any("__debezium_unavailable_value" in f.read_text() for f in tmp_path.glob("wal/*"))


@pytest.mark.parametrize("format", ["iceberg", "delta"])
def test_spark_may_compact_and_vacuum_between_batches(
    format, tarn, spark, delta_spark, warehouse, tmp_path
):
    def declare(name):
        file = tmp_path / f"{name}.sql"
        file.write_text(
            f"""SET default_table_format = '{format}';
                CREATE STREAMING TABLE {name}_raw AS FROM STREAM('in/*.json');
                CREATE FLOW f AS AUTO CDC INTO {name} FROM STREAM('in/*.json') KEYS (id)
                APPLY AS DELETE WHEN v = 0 SEQUENCE BY lsn IGNORE NULL UPDATES;
                CREATE FLOW f AS INSERT INTO {name}_copy WITH ('mode' = 'merge-on-read',
                  'change_type_column' = '_change_type', 'equality_columns' = 'id')
                SELECT *, _change_type, _change_ordinal FROM STREAM(CHANGES({name}));"""
        )
        return pipeline(warehouse, "run", file)

    def by_spark(table):
        if format == "iceberg":
            return spark, table
        return delta_spark, f"delta.`{warehouse / 'default' / table}`"

    def maintain(table):
        run, name = by_spark(table)
        if format == "delta":
            run(f"OPTIMIZE {name}")
            run(f"VACUUM {name} RETAIN 0 HOURS")
            return
        call = f"(table => 'default.{table}', "
        run(f"CALL lake.system.rewrite_data_files{call}options => map('rewrite-all', 'true'))")
        run(f"CALL lake.system.expire_snapshots{call}older_than => TIMESTAMP '2999-01-01')")

    busy, calm = f"busy_{format}", f"calm_{format}"
    numbers = random.Random(7)
    sequences = numbers.sample(range(1000), 160)
    for batch in range(4):
        events = [
            {"id": numbers.randrange(25), "lsn": lsn, "v": numbers.choice([0, 1, 2, 3, None])}
            for lsn in sequences[batch::4]
        ]
        land(tmp_path / f"in/{batch}.json", events)
        subprocess.run(declare(busy), check=True)
        if batch in (1, 2):
            maintain(busy)
            maintain(f"{busy}_raw")
    subprocess.run(declare(calm), check=True)

    for suffix in ["", "_raw", "_copy"]:
        expected = tarn(f"SELECT id, lsn, v FROM {calm}{suffix}")
        assert expected
        assert tarn(f"SELECT id, lsn, v FROM {busy}{suffix}") == expected
        run, name = by_spark(busy + suffix)
        assert run(f"SELECT id, lsn, v FROM {name}") == expected


def test_a_terminal_gets_a_live_line_that_is_wiped_at_the_end(warehouse, tmp_path):
    land(tmp_path / "in/1.json", [{"id": 1}])
    (tmp_path / "live.sql").write_text("CREATE STREAMING TABLE live AS FROM STREAM('in')")
    screen, terminal = pty.openpty()
    command = pipeline(warehouse, "run", tmp_path / "live.sql", "--continuous")
    with subprocess.Popen(command, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while b"Waiting for input" not in shown.partition(b"1 inserted")[2]:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        with contextlib.suppress(OSError):
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    assert process.returncode == 0
    assert re.match(
        rb"[\d:.T-]+Z Info: live: 1 row \(1 inserted\)", shown.rpartition(b"\r\x1b[K")[2]
    )
