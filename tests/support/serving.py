"""Runs `tarn serve` on loopback for as long as a test needs it."""

import json
import os
import signal
import subprocess
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

# A query that keeps every thread busy for hours.
ENDLESS = "SELECT count(*) FROM range(1000000000000) t(i) WHERE hash(i) = 7"


def run_tarn(folder, sql):
    """Runs SQL from the command line, bypassing the server, and returns the rows as CSV."""
    command = [os.environ["TARN"], "-w", "warehouse", "--format", "csv", "-c", sql]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wait_until(holds, explain=lambda: ""):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline, explain()
        time.sleep(0.02)


def logged(log, event, count=1):
    """Waits until a JSON log has `count` objects of this event, and returns the last of them."""

    def found():
        lines = map(json.loads, log.read_text().split("\n")[:-1])
        return [line for line in lines if line.get("event") == event]

    wait_until(lambda: len(found()) >= count, log.read_text)
    return found()[count - 1]


@dataclass
class Server:
    """A running `tarn serve` process."""

    process: subprocess.Popen
    port: int
    log: Path

    def status(self, name):
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return int(next(line for line in lines if line.startswith(name)).split()[1])

    def is_working(self):
        """Whether the server uses a noticeable amount of CPU during the next 0.3 seconds."""

        def ticks():
            fields = Path(f"/proc/{self.process.pid}/stat").read_text().split()
            return int(fields[13]) + int(fields[14])

        before = ticks()
        time.sleep(0.3)
        return ticks() - before > 5


@contextmanager
def serving(folder, *flags, host="127.0.0.1"):
    log = folder / f"server-{time.monotonic_ns()}.log"
    command = [os.environ["TARN"], "-w", "warehouse", "--log-format", "json", "serve"]
    with log.open("w") as errors:
        process = subprocess.Popen(
            [*command, "--host", host, "--port", "0", *flags],
            cwd=folder,
            stderr=errors,
            env={**os.environ, "TZ": "UTC"},
        )
    try:
        yield Server(process, logged(log, "listening")["port"], log)
        process.terminate()
        assert process.wait(60) == 0
    finally:
        process.kill()


@dataclass
class Monitored:
    """A running `tarn pipeline run --continuous --listen` process."""

    process: subprocess.Popen
    url: str
    log: Path

    def get(self, path, **headers):
        return fetch(self.url + path, **headers)

    def flows(self):
        return {flow["flow"]: flow for flow in json.loads(self.get("status.json")[1])["flows"]}

    def wait_for(self, name, **members):
        def has_them():
            return members.items() <= self.flows().get(name, {}).items()

        wait_until(has_them, self.log.read_text)

    def reload(self, count):
        """Sends the `count`th SIGHUP, and returns what is logged for it."""
        self.process.send_signal(signal.SIGHUP)
        return logged(self.log, "reload", count)


def fetch(url, method="GET", **headers):
    """Returns the status and the text of the response."""
    request = urllib.request.Request(url, headers=headers, method=method)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def land(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_name(".landing").write_text(text)
    path.with_name(".landing").rename(path)


@contextmanager
def monitored(folder, sql, *flags, poll="50ms"):
    (folder / "p.sql").write_text(sql)
    log = folder / "pipeline.log"
    command = [os.environ["TARN"], "--log-format", "json", "pipeline", "run", "p.sql"]
    with log.open("w") as errors:
        words = [*command, "--continuous", "--poll", poll, "--listen", "0", *flags]
        process = subprocess.Popen(words, cwd=folder, stderr=errors)
    try:
        yield Monitored(process, logged(log, "monitoring")["url"], log)
    finally:
        process.kill()
        process.wait()


def make_certificate(folder):
    """Creates a self-signed certificate, and returns the server flags that use it."""
    certificate, key = folder / "cert.pem", folder / "key.pem"
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1"]
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject]
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    return ["--tls-cert", certificate, "--tls-key", key]
