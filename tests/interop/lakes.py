"""Helpers that run Tarn with its catalog `lake` on S3 or behind a REST server."""

import json
import os
import socket
import subprocess

_closed = socket.socket()
_closed.bind(("127.0.0.1", 0))
NOWHERE = f"http://127.0.0.1:{_closed.getsockname()[1]}"

# An environment with no AWS keys and no real endpoint, in case a test forgets to name its server.
SEALED = {
    **{name: value for name, value in os.environ.items() if not name.startswith("AWS_")},
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ENDPOINT_URL": NOWHERE,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "AWS_CONFIG_FILE": os.devnull,
    "TZ": "UTC",
}


def on_s3(warehouse, more=""):
    return f"""CREATE OR REPLACE CATALOG lake
        WITH ('type' = 'sqlite', 'uri' = 'lake.db', 'warehouse' = '{warehouse}'{more});"""


def on_rest(url, more=""):
    return f"""CREATE OR REPLACE CATALOG lake WITH ('type' = 'rest', 'uri' = '{url}'{more});
        CREATE NAMESPACE IF NOT EXISTS lake.default;"""


class Lake:
    """Runs Tarn in `folder`, and keeps all that it printed."""

    def __init__(self, folder, environment):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.environment = SEALED | environment
        self.printed = ""

    def start(self, *words):
        return subprocess.Popen(
            [os.environ["TARN"], "--format", "jsonl", *words],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *words):
        with self.start(*words) as process:
            out, err = process.communicate()
        self.printed += out + err
        assert process.returncode in (0, 1), err
        if process.returncode:
            raise RuntimeError(err)
        return sorted((tuple(json.loads(line).values()) for line in out.splitlines()), key=repr)

    def __call__(self, sql):
        """Runs SQL, and returns its rows as sorted tuples."""
        return self.run("-c", sql)
