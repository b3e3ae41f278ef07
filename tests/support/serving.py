"""Runs `tarn serve` on loopback for as long as a test needs it."""

import json
import os
import subprocess
import time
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
        wait_until(lambda: "\n" in log.read_text())
        yield Server(process, json.loads(log.read_text().splitlines()[0])["port"], log)
        process.terminate()
        assert process.wait(60) == 0
    finally:
        process.kill()


def make_certificate(folder):
    """Creates a self-signed certificate, and returns the server flags that use it."""
    certificate, key = folder / "cert.pem", folder / "key.pem"
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1"]
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject]
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    return ["--tls-cert", certificate, "--tls-key", key]
