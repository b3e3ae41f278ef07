"""Tests the status page in Firefox, and the metrics and alert rules with Prometheus."""

import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, urlsplit

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

from tests.support.serving import fetch, land, logged, monitored, run_tarn, serving, wait_until
from tests.support.wire_client import Client

pytestmark = pytest.mark.xdist_group("browser")

MANUAL = Path(__file__).parents[2] / "docs/operating/monitoring.md"
MARKUP = """<img src=x onerror="document.title='ran'">\\"""

SHOP = """CREATE NAMESPACE shop; USE shop;
CREATE STREAMING TABLE clicks AS FROM STREAM('clicks/*.jsonl');
CREATE STREAMING TABLE payments (id INT, amount DECIMAL(9, 2))
AS FROM STREAM('payments/*.csv');
CREATE MATERIALIZED VIEW takings AS SELECT sum(amount) AS amount FROM payments;
CREATE MATERIALIZED VIEW sales AS SELECT count(*) AS n FROM orders JOIN customers USING (id);
CREATE MATERIALIZED VIEW visits AS SELECT count(*) AS n FROM clicks;"""
SHOP_TABLES = ["customers", "orders", "addresses", "carts", "coupons", "invoices", "order_lines"]
SHOP_TABLES += ["products", "refunds", "reviews", "shipments", "stock", "suppliers", "warehouses"]


def replicas(tables):
    return "".join(
        f"""CREATE FLOW {table} AS AUTO CDC INTO {table} FROM STREAM('debezium')
        WITH ('format' = 'debezium', 'table' = '{table}') KEYS (id);"""
        for table in tables
    )


def events(counts, first=1):
    changes = (
        {"op": "c", "after": {"id": number}, "source": {"table": table, "lsn": number}}
        for table, count in counts.items()
        for number in range(first, first + count)
    )
    return "".join(json.dumps(change) + "\n" for change in changes)


@pytest.fixture(scope="module")
def browser():
    options = webdriver.FirefoxOptions()
    options.add_argument("-headless")
    # conda-forge's Firefox is Mozilla's own build, which does not know where its libraries are.
    prefix = Path(shutil.which("geckodriver")).parents[1]
    options.binary_location = str(prefix / "bin/FirefoxApp/firefox")
    environment = {**os.environ, "LD_LIBRARY_PATH": str(prefix / "lib")}
    # Any request but those to this machine goes to a closed port, and so never leaves.
    options.set_preference("network.proxy.type", 1)
    for scheme in ("http", "ssl"):
        options.set_preference(f"network.proxy.{scheme}", "127.0.0.1")
        options.set_preference(f"network.proxy.{scheme}_port", 1)
    service = webdriver.FirefoxService(str(prefix / "bin/geckodriver"), env=environment)
    with webdriver.Firefox(options, service) as driver:
        driver.set_window_size(1280, 800)
        yield driver


def card(browser, name):
    """The text of a table's card, or an empty string."""
    script = """return [...document.querySelectorAll('.card')]
        .find((card) => card.querySelector('h2').textContent === arguments[0])?.innerText ?? ''"""
    return browser.execute_script(script, name)


def text_of(browser, element_id):
    return browser.find_element(By.ID, element_id).text


def test_the_page_follows_the_pipeline_without_being_loaded_again(browser, tmp_path):
    """With TARN_NEW_PICTURE set, this saves the manual's picture."""
    counts = {table: 3 + 7919 * len(table) * (i + 1) % 2_400 for i, table in enumerate(SHOP_TABLES)}
    land(tmp_path / "debezium/1.jsonl", events(counts))
    land(tmp_path / "clicks/1.jsonl", '{"page": "/home"}\n' * 18_400)
    land(tmp_path / "payments/1.csv", "id,amount\n1,9.99\n")
    with monitored(tmp_path, SHOP + replicas(SHOP_TABLES)) as pipeline:
        browser.get(pipeline.url)
        wait_until(lambda: "19 up to date" in text_of(browser, "summary"))
        assert re.search(r"append\s+up to date\s+lag 0 s\s+18K rows/min", card(browser, "clicks"))
        assert "also reads" in card(browser, "sales")

        land(tmp_path / "payments/2.csv", "id,amount\n2,free\n")
        wait_until(lambda: "'free'" in text_of(browser, "problems"))
        assert "failed" in card(browser, "payments")
        assert "blocked" in card(browser, "takings")
        wait_until(lambda: "lag 3 s" in card(browser, "payments"))
        if os.environ.get("TARN_NEW_PICTURE"):
            browser.execute_script(
                """for (const node of document.querySelectorAll('.card h2, pre'))
                    node.textContent = node.textContent.replace(arguments[0], '/data')""",
                str(tmp_path),
            )
            browser.save_full_page_screenshot(str(MANUAL.with_name("status-page.png")))

        land(tmp_path / "payments/2.csv", "id,amount\n2,0\n")
        wait_until(lambda: "up to date" in card(browser, "takings"))
        assert text_of(browser, "problems") == ""
        assert "error 22" in card(browser, "payments")
        script = "return performance.getEntriesByType('resource').map((entry) => entry.name)"
        assert all(url.startswith(pipeline.url) for url in browser.execute_script(script))
    wait_until(lambda: "does not answer" in text_of(browser, "offline"))


def test_names_and_errors_stay_text(browser, tmp_path):
    land(tmp_path / "<b>in/1.jsonl", json.dumps({"id": MARKUP}))
    sql = """CREATE STREAMING TABLE t (id INT);
        CREATE FLOW "${name}" AS INSERT INTO t FROM STREAM('<b>in')"""
    with monitored(tmp_path, sql, "--set", f"name={MARKUP}") as pipeline:
        browser.get(pipeline.url)
        wait_until(lambda: "<img src=x" in text_of(browser, "problems"))
        assert MARKUP in card(browser, "t")
        assert "<b>in" in text_of(browser, "graph")
        assert browser.find_elements(By.CSS_SELECTOR, "img, main b") == []
        assert browser.title == "Tarn: p.sql"


def test_300_tables_fit_the_window_and_one_can_be_found(browser, tmp_path):
    tables = [f"table_{number:03}" for number in range(300)]
    land(tmp_path / "debezium/1.jsonl", events(dict.fromkeys(tables, 1)))
    views = "".join(f"CREATE MATERIALIZED VIEW of_{name} AS FROM {name};" for name in tables[::60])
    with monitored(tmp_path, replicas(tables) + views, poll="1s") as pipeline:
        browser.get(pipeline.url)
        wait_until(lambda: "305 up to date" in text_of(browser, "summary"))
        boxes = browser.execute_script(
            "return [...document.querySelectorAll('.card')].map((c) => c.getBoundingClientRect())"
        )
        assert len(boxes) == 306
        assert max(box["right"] for box in boxes) <= 1280
        assert max(box["bottom"] for box in boxes) < 8 * 800
        assert not any(
            a["left"] < b["right"]
            and b["left"] < a["right"]
            and a["top"] < b["bottom"]
            and b["top"] < a["bottom"]
            for i, a in enumerate(boxes)
            for b in boxes[:i]
        )
        browser.find_element(By.ID, "filter").send_keys("of_table_120")
        names = [name.text for name in browser.find_elements(By.CSS_SELECTOR, ".card h2")]
        assert names[1:] == ["table_120", "of_table_120"]


def test_a_server_has_a_page(browser, tmp_path):
    run_tarn(tmp_path, "CREATE TABLE t (id INT)")
    with serving(tmp_path, "--listen", "0") as server:
        url = logged(server.log, "monitoring")["url"]
        browser.get(url)
        client = Client(server)
        client.sql("INSERT INTO t VALUES (1), (2)")
        wait_until(lambda: "1 commit, 2 rows written" in card(browser, "lake.default.t"))
        assert "1 connection" in text_of(browser, "summary")


@contextmanager
def prometheus(folder, urls):
    """Runs Prometheus with the manual's rules on these targets, and gives a way to query it."""
    [rules] = re.findall(r"```yaml tarn-alerts.yml\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    (folder / "rules.yml").write_text(rules)
    targets = [{"targets": [urlsplit(url).netloc for url in urls]}]
    settings = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": ["rules.yml"],
        "scrape_configs": [{"job_name": "tarn", "static_configs": targets}],
    }
    (folder / "prometheus.yml").write_text(json.dumps(settings))
    log = folder / "prometheus.log"
    with log.open("w") as errors:
        command = ["prometheus", "--web.listen-address=127.0.0.1:0"]
        process = subprocess.Popen(command, cwd=folder, stderr=errors)

    def query(expression, label):
        port = listening_port(process.pid)
        reply = fetch(f"http://127.0.0.1:{port}/api/v1/query?query={quote(expression)}")[1]
        return {series["metric"][label] for series in json.loads(reply)["data"]["result"]}

    try:
        wait_until(lambda: "ready to receive" in log.read_text(), log.read_text)
        yield query
    finally:
        process.kill()
        process.wait()


def listening_port(pid):
    """This version of Prometheus does not log the port that it was given."""
    sockets = {path.resolve().name for path in Path(f"/proc/{pid}/fd").iterdir()}
    rows = map(str.split, Path("/proc/net/tcp").read_text().splitlines())
    return next(
        int(row[1][-4:], 16) for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets
    )


def test_prometheus_scrapes_a_pipeline_and_a_server_and_raises_the_manuals_alerts(tmp_path):
    land(tmp_path / "in/1.jsonl", "torn")
    os.utime(tmp_path / "in/1.jsonl", (0, 0))
    sql = """CREATE FLOW "${name}" AS INSERT INTO t FROM STREAM('in')"""
    name = MARKUP + "é"
    with (
        monitored(tmp_path, sql, "--set", f"name={name}") as pipeline,
        serving(tmp_path, "--listen", "0") as server,
    ):
        pipeline.wait_for(name, state="failed")
        (tmp_path / "p.sql").write_text("torn")
        pipeline.reload(1)
        urls = [pipeline.url, logged(server.log, "monitoring")["url"]]
        with prometheus(tmp_path, urls) as query:
            # A target is up only if Prometheus could parse all that it sent.
            wait_until(lambda: len(query("up == 1", "instance")) == 2)
            assert query("tarn_flow_errors_total > 0", "flow") == {name}
            assert query("tarn_server_connections", "job") == {"tarn"}
            alerts = {"TarnFlowHasFailed", "TarnFlowIsLate", "TarnReloadHasFailed"}
            wait_until(lambda: query("ALERTS", "alertname") == alerts)
            pipeline.process.kill()
            wait_until(lambda: "TarnIsDown" in query("ALERTS", "alertname"))
