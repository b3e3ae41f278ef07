"""Tests event files with the quirks that editors and exporters add.

Each must load like the clean file or give a clear error.
"""

import gzip
import json
import os
import subprocess

import pytest

HEADER = "id,seq,op,name,amount\n"
ROWS = """1,1,INSERT,Zoe,1234.5
2,2,INSERT,"Smith, Bob",20.25
3,3,INSERT,Cy,7.5
1,9,UPDATE,"Зоя 5"" B",2345.75
3,10,DELETE,Cy,7.5
"""
CSV = HEADER + ROWS
SPACED = CSV.replace(",", ", ").replace(",  Bob", ", Bob")
SPARK = CSV.replace('5""', '5\\"')
EVENTS = [
    json.dumps(dict(zip(HEADER.strip().split(","), row, strict=True)), ensure_ascii=False)
    for row in [
        (1, 1, "INSERT", "Zoe", 1234.5),
        (2, 2, "INSERT", "Smith, Bob", 20.25),
        (3, 3, "INSERT", "Cy", 7.5),
        (1, 9, "UPDATE", 'Зоя 5" B', 2345.75),
        (3, 10, "DELETE", "Cy", 7.5),
    ]
]
JSON = "\n".join(EVENTS) + "\n"
TABLE = ['1,"Зоя 5"" B",2346.75', '2,"Smith, Bob",21.25']
CLAUSES = "KEYS (id) SEQUENCE BY seq APPLY AS DELETE WHEN op = 'DELETE'"
SELECT = "SELECT id + 0, name, amount + 1 FROM t ORDER BY id"

# A file's name, and its contents.
READ_ALIKE = {
    "clean.csv": CSV,
    "windows.csv": "\ufeff" + CSV.replace("\n", "\r\n"),
    "no_last_line_end.csv": CSV.rstrip(),
    "utf16.csv": ("\ufeff" + CSV).encode("utf-16-le"),
    "utf16_big.csv": ("\ufeff" + CSV).encode("utf-16-be"),
    "utf32.csv": CSV.encode("utf-32"),
    "spaced.csv": SPACED,
    "spaced.csv.gz": gzip.compress(SPACED.encode()),
    "spaced_rows.csv": HEADER + SPACED.partition("\n")[2],
    "decimal_commas.csv": CSV.replace(",", ";").replace("; Bob", ", Bob").replace(".", ","),
    "titled.csv": "Daily changes,,,,\n,,,,\n" + CSV + ",,,,\n",
    "nan.csv": CSV.replace("1234.5", "NaN"),
    "clean.json": JSON,
    "array.json": "[" + ",\n".join(EVENTS) + "]",
    "firehose.json": "".join(EVENTS),
    "firehose.json.gz": gzip.compress("".join(EVENTS).encode()),
    "joined.json": "\n".join(EVENTS[:3]) + " " + "".join(EVENTS[3:]) + "\n",
    "nan.json": JSON.replace("1234.5", "NaN").replace('"Zoe"', "NaN").replace("7.5", "Infinity"),
}

# By file name: the contents, the error's line and text, and the options that make the file load.
REFUSED = {
    "cyrillic.csv": (CSV.encode("cp1251"), 5, "'encoding'", "'encoding' = 'windows-1251'"),
    "sjis.csv": (CSV.encode("shift_jis"), 5, "'encoding'", "'encoding' = 'Shift_JIS'"),
    "unmarked.csv": (CSV.encode("utf-16-le"), 1, "'encoding'", "'encoding' = 'UTF-16LE'"),
    "cyrillic.json": (JSON.encode("cp1251"), 4, "'encoding'", "'encoding' = 'windows-1251'"),
    "cut.csv": (CSV + "2,11,UPDATE,Smi", 7, "cut off", "'on_error' = 'skip'"),
    "cut.csv.gz": (gzip.compress(f"{CSV}2,11,UP".encode()), 7, "cut off", "'on_error' = 'null'"),
    "cut.json": (JSON + EVENTS[0][:20], 6, "a whole JSON object", "'on_error' = 'skip'"),
    "typed_in.csv": (
        CSV.replace("3,10,DELETE,Cy,", "3, 10, DELETE, Cy, "),
        6,
        "'trim'",
        "'trim' = true",
    ),
    "spark.csv": (SPARK, 5, "'escape'", "'escape' = '\\'"),
    "totals.csv": (CSV + "Total,25,,,3615.5\n,,,,\n", 7, "'footer'", "'footer' = 1"),
    "summe.csv": (CSV + "Summe,25,,,3615.5", 7, "'footer'", "'footer' = 1"),
    "row_count.csv": (CSV + "\n(5 rows)\n", 8, "'footer'", "'footer' = 1"),
    "subtotal.csv": (CSV.replace("\n1,9", "\nSum,6,,,1\n1,9"), 5, "totals", "'on_error' = 'skip'"),
    "two_headers.csv": (CSV + HEADER + ROWS, 7, "not data", "'on_error' = 'skip'"),
    "grouped.csv": ("Event,,,Customer,\n" + CSV, 2, "second header", "'skip' = 1"),
    "snowflake.csv": (CSV.replace("1234.5", "\\N"), 2, "'null'", "'null' = '\\N'"),
    "excel.csv": (CSV.replace("1234.5", "#DIV/0!"), 2, "'null'", "'null' = '#DIV/0!'"),
}


class Folder:
    """A working folder with a warehouse."""

    def __init__(self, path):
        self.path = path

    def write(self, name, contents):
        (self.path / name).parent.mkdir(exist_ok=True)
        (self.path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)

    def tarn(self, *words):
        command = [os.environ["TARN"], "-w", "warehouse", *words]
        return subprocess.run(command, cwd=self.path, capture_output=True, text=True, timeout=120)

    def rows(self, sql):
        ran = self.tarn("--format", "csv", "-c", sql)
        assert ran.returncode == 0, ran.stderr
        return ran.stdout.splitlines()[1:]

    def error(self, sql):
        ran = self.tarn("-c", sql)
        assert ran.returncode == 1, ran.stdout
        return ran.stderr

    def stream(self, options=""):
        source = f"STREAM('in') WITH ({options})" if options else "STREAM('in')"
        self.write(
            "flow.sql",
            f"CREATE STREAMING TABLE t; CREATE FLOW f AS AUTO CDC INTO t FROM {source} {CLAUSES};",
        )
        return self.tarn("pipeline", "run", "flow.sql")


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def apply(name, options=""):
    return f"AUTO CDC INTO t FROM '{name}' {options and f'WITH ({options})'} {CLAUSES};"


@pytest.mark.parametrize("name", READ_ALIKE)
def test_a_file_loads_like_the_clean_one(folder, name):
    folder.write(name, READ_ALIKE[name])
    assert folder.rows(apply(name) + SELECT) == TABLE


@pytest.mark.parametrize("is_later_batch", [False, True])
@pytest.mark.parametrize("name", REFUSED)
def test_an_error_names_the_line_and_the_way_on(folder, name, is_later_batch):
    contents, line, words, options = REFUSED[name]
    folder.write(name, contents)
    folder.write("first.csv", HEADER + "2,0,INSERT,Bob,0.5\n")
    error = folder.error((apply("first.csv") if is_later_batch else "") + apply(name))
    assert name in error
    assert f"line {line}:" in error
    assert words in error
    assert folder.rows(apply(name, options) + SELECT) == TABLE


def test_a_first_batch_may_have_only_a_header(folder):
    folder.write("in/1.csv", HEADER)
    assert folder.rows(apply("in/1.csv")) == []
    assert folder.stream().returncode == 0
    folder.write("in/2.csv", CSV)
    assert folder.stream().returncode == 0
    assert folder.rows(SELECT) == TABLE


def test_null_keys_are_not_taken_for_an_empty_batch(folder):
    folder.write("a.csv", HEADER + ",1,INSERT,Zoe,1\n")
    assert "null in every event" in folder.error(apply("a.csv"))


def test_a_stream_does_not_store_totals(folder):
    folder.write("in/1.csv", CSV + "Total,25,,,3615.5\n")
    ran = folder.stream()
    assert ran.returncode != 0
    assert "line 7: the last row looks like totals" in ran.stdout + ran.stderr
    ran = folder.stream("'footer' = 1, 'on_change' = 'append'")
    assert "has no 'footer'" in ran.stdout + ran.stderr
    assert folder.stream("'on_error' = 'quarantine'").returncode == 0
    assert folder.rows(SELECT) == TABLE


def test_a_growing_file_waits_for_the_rest_of_its_row(folder):
    for size in (len(SPACED) - 12, len(SPACED)):
        folder.write("in/1.csv", SPACED[:size])
        assert folder.stream("'on_change' = 'append'").returncode == 0
    assert folder.rows(SELECT) == TABLE


def test_totals_are_noticed_below_keys_that_are_text(folder):
    folder.write("a.csv", "sku,qty\nA1,2\nB2,3\nGrand Total,5\n")
    assert "line 4: the last row looks like totals" in folder.error("FROM 'a.csv'")
    assert folder.rows("SELECT count(*) FROM 'a.csv' WITH ('footer' = 0)") == ["3"]


def test_the_last_rows_are_found_when_they_end_a_block(folder):
    # The first block ends 64 kB and 1 MB into the file.
    rows = (65536 + 1048576 - len("a,b\n") - len("Total,9\n")) // len("1,1\n")
    for count in (rows, rows + 1):
        folder.write("a.csv", "a,b\n" + "1,1\n" * count + "Total,9\n")
        assert f"line {count + 2}: the last row" in folder.error("FROM 'a.csv'")
        assert folder.rows("SELECT sum(a) FROM 'a.csv' WITH ('footer' = 2)") == [str(count - 1)]


@pytest.mark.parametrize(
    "row", [r'"5\"",b', r'"5\"","b"', r'"a\", b"', '"a\\"\nb",c', r'"\"a\"",b']
)
def test_each_form_of_sparks_escape_is_noticed(folder, row):
    folder.write("a.csv", f"a,b\n{row}\n")
    assert "line 2: a backslash seems to escape a quote" in folder.error("FROM 'a.csv'")


def test_spaces_and_backslashes_of_standard_csv_are_kept(folder):
    folder.write("a.csv", 'a,b\n"C:\\temp\\", x \n"say \\""hi","y"\n')
    query = "SELECT replace(a, '\"', 'Q') || '<' || b || '>' FROM 'a.csv'"
    assert folder.rows(query) == ["C:\\temp\\< x >", "say \\Qhi<y>"]
    folder.write("a.csv", 'a, b\nx, " y "\n')
    assert folder.rows(query) == ["x< y >"]


def test_json_keys_that_differ_in_case_are_named(folder):
    folder.write("a.json", '{"o": {"uid": 0, "UID": "root"}}\n')
    assert "line 1: the keys 'uid' and 'UID' differ only in case" in folder.error("FROM 'a.json'")
    assert folder.rows("SELECT o:UID::STRING FROM 'a.json' WITH ('schema' = 'o VARIANT')") == [
        "root"
    ]
    folder.write("a.json", '{"uid": 0, "UID": "root"}\n')
    assert "'format' = 'log'" in folder.error("FROM 'a.json'")
    source = "'a.json' WITH ('format' = 'log', 'schema' = 'record VARIANT')"
    assert folder.rows(f"SELECT record:UID::STRING FROM {source}") == ["root"]
