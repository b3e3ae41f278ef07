"""Tests the interactive shell by typing into a real terminal."""

import os
import re
import subprocess

import pytest

from tests.support.serving import ENDLESS, run_tarn, wait_until

PROMPT = "lake.default>"


class Terminal:
    def __init__(self, folder):
        self.folder = folder
        shell = f"'{os.environ['TARN']}'; echo status $?; exec cat"
        history = f"TARN_HISTORY={folder}/history"
        self.tmux(
            "new-session",
            "-d",
            "-x60",
            "-y40",
            "-c",
            folder,
            "-e",
            history,
            "sh",
            "-c",
            f"trap : INT; {shell}",
        )
        self.ends_with(PROMPT)

    def tmux(self, *words):
        command = ["tmux", "-u", "-f", os.devnull, "-S", "tmux.socket", *words]
        return subprocess.run(
            command, cwd=self.folder, check=True, capture_output=True, text=True
        ).stdout

    def screen(self):
        return self.tmux("capture-pane", "-p").rstrip()

    def type(self, text):
        self.tmux("send-keys", "-l", "--", re.sub(";$", r"\;", text))

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def shows(self, pattern):
        wait_until(lambda: re.search(pattern, self.screen()), self.screen)

    def ends_with(self, text):
        self.shows(re.escape(text) + r"\Z")

    def clear(self):
        self.press("C-c")
        self.shows(r">\Z")
        self.press("C-l")
        self.shows(r"\A\S+>\Z")

    def run(self, entry):
        """Enters a statement, and returns the terminal's contents once the prompt is back."""
        self.clear()
        self.type(entry)
        self.press("Enter")
        self.shows(r"\n\S+>\Z")
        return self.screen()


@pytest.fixture
def terminal(tmp_path):
    run_tarn(
        tmp_path,
        """CREATE TABLE customers AS SELECT 1 AS id, 'Ada' AS name, 'Oslo' AS "home town";
           CREATE NAMESPACE sales; CREATE TABLE sales.orders (amount INT, amended BOOLEAN)""",
    )
    terminal = Terminal(tmp_path)
    yield terminal
    terminal.tmux("kill-server")


def test_a_statement_of_several_lines_can_be_edited_on_any(terminal):
    terminal.type("SELECT 4\nAS n, ';\n' AS s")
    terminal.ends_with(f"{PROMPT} SELECT 4\nAS n, ';\n' AS s")
    terminal.type(";")
    terminal.press("Up", "Up", "End", "2", "Down", "Home", "Space", "Enter")
    terminal.shows(r"n │ 42\ns │ ;\n  │\n1 row, \d+\.\d{3} s")


def test_a_history_that_others_could_read_is_made_private(terminal):
    history = terminal.folder / "history"
    history.touch()
    history.chmod(0o644)
    terminal.run("SELECT 1;")
    assert history.stat().st_mode & 0o077 == 0


def test_history_outlasts_the_shell(terminal):
    terminal.run("SELECT 'first' AS a\nFROM customers;")
    terminal.run("SELECT 'second' AS b;")
    terminal.press("C-d")
    terminal.ends_with("status 0")
    assert (terminal.folder / "history").stat().st_mode & 0o077 == 0
    terminal.tmux("respawn-pane", "-k", "-e", f"TARN_HISTORY={terminal.folder}/history")
    terminal.ends_with(PROMPT)
    terminal.press("Up")
    terminal.ends_with("SELECT 'second' AS b;")
    terminal.press("Up")
    terminal.ends_with(f"{PROMPT} SELECT 'first' AS a\nFROM customers;")
    terminal.press("Enter")
    terminal.shows("│ first │")


def test_tab_completes(terminal):
    for typed, back, completed in [
        ("SELEC", 0, "SELECT"),
        ("optimi", 0, "optimize"),
        ("FROM cu", 0, "FROM customers"),
        ("FROM sales.o", 0, "FROM sales.orders"),
        ("SELECT na FROM customers", 15, "SELECT name FROM customers"),
        ("FROM customers c WHERE c.ho", 0, 'FROM customers c WHERE c."home town"'),
        (
            "FROM CHANGES(customers) WHERE _change_t",
            0,
            "FROM CHANGES(customers) WHERE _change_type",
        ),
        (
            "FROM sales.orders WHERE am",
            0,
            "amended  amount\nlake.default> FROM sales.orders WHERE am",
        ),
    ]:
        terminal.clear()
        terminal.type(typed)
        terminal.press(*["Left"] * back, "Tab")
        terminal.ends_with(completed)


def test_tables_fit_the_terminal(terminal):
    screen = terminal.run(
        "SELECT i * 1000000000000 AS n, repeat('日本', 40) AS text FROM range(2) t(i);"
    )
    assert f"│ 1000000000000 │ {'日本' * 9}日… │" in screen
    assert "┌" + "─" * 15 + "┬" + "─" * 41 + "┐\n" in screen

    columns = ", ".join(f"'{c * 20}' {c}" for c in "abcdef")
    assert "2 rows, 3 of 6 columns" in terminal.run(f"SELECT {columns} FROM range(2);")
    terminal.run(".rows 3")
    assert "The first 3 rows" in terminal.run("FROM range(1000000000000);")
    assert "\nCREATE TABLE lake.sales.orders (\n" in terminal.run("SHOW CREATE TABLE sales.orders;")


def test_a_value_cannot_drive_the_terminal(terminal):
    assert r"\x1b[2J" in terminal.run("SELECT chr(27) || '[2J' AS a;").lower().replace("2j", "2J")


@pytest.mark.parametrize("sql", [ENDLESS, f"INSERT INTO sales.orders (amount) {ENDLESS}"])
def test_ctrl_c_cancels_the_statement_and_not_the_session(terminal, sql):
    terminal.run("CREATE TEMPORARY VIEW mine AS SELECT 'still here' AS a;")
    terminal.type(f"{sql}; DROP TABLE customers;\n")
    terminal.shows(r"░+ +\d+%, \d+\.\d s")
    terminal.press("C-c")
    terminal.shows(rf"Error \[57014\]: The statement was cancelled\n{PROMPT}\Z")
    assert "░" not in terminal.screen()
    assert "│ still here │" in terminal.run("SELECT a FROM mine, customers;")


def test_ctrl_c_drops_what_was_typed_however_fast_more_comes(terminal):
    terminal.press("DROP TABLE", "Enter", "customers", "C-c", "SELECT 5 AS n; ", "Enter")
    terminal.shows("│ 5 │")


def test_an_error_points_into_the_statement(terminal):
    screen = terminal.run("SELECT id\nFROM custmers;")
    assert "mean 'customers'?" in screen
    assert "LINE 2: FROM custmers;\n             ^" in screen


def test_the_prompt_shows_the_namespace_and_an_open_transaction(terminal):
    assert terminal.run("USE sales; BEGIN; INSERT INTO orders VALUES (1, true);").endswith(
        "lake.sales*>"
    )
    terminal.type("exit\n")
    terminal.ends_with("Warning: The open transaction was rolled back.\nstatus 0")
    assert run_tarn(terminal.folder, "FROM sales.orders") == "amount,amended\n"


def test_its_own_commands(terminal):
    (terminal.folder / "q.sql").write_text("SELECT name FROM customers")
    terminal.run(".format csv")
    terminal.run(".timer off")
    assert terminal.run(".read q.sql").endswith(f"q.sql\nname\nAda\n{PROMPT}")
    assert "Ctrl-C" in terminal.run(".help")
    assert "no command '.rows many'" in terminal.run(".rows many")
