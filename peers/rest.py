"""The Iceberg project's REST catalog server, on loopback."""

import os
import secrets
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import pyspark

from peers.minio import Minio
from peers.process import Process, java_command


class Rest:
    """Serves any number of independent catalogs within a `with` block.

    `<url>/<name>` is a catalog, made on first use, whose tables go under `<root>/<name>`. A name
    is made of ASCII letters, digits, `_` and `-`.
    """

    url: str
    log: Path

    def __init__(self, storage: Path | Minio) -> None:
        """`storage` is a local folder or a running MinIO."""
        self._environment = {"LC_ALL": "C.UTF-8"}
        if isinstance(storage, Path):
            self.root = f"file://{storage.resolve()}"
            self._properties = ["io-impl=org.apache.iceberg.hadoop.HadoopFileIO"]
        else:
            self.root = f"s3://{storage.bucket}/rest"
            self._environment |= storage.environment()
            self._properties = [
                "io-impl=org.apache.iceberg.aws.s3.S3FileIO",
                f"s3.endpoint={storage.url}",
                "s3.path-style-access=true",
            ]

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(TemporaryDirectory(prefix="rest-")))
            self.log = folder / "rest.log"
            server = Process(self._command(folder), self._environment, self.log)
            port = stack.enter_context(server).wait_for(r"Listening on port (\d+)\.")[1]
            self.url = f"http://127.0.0.1:{port}"
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def new_catalog(self) -> str:
        """The URL of an empty catalog."""
        return f"{self.url}/c{secrets.token_hex(8)}"

    def _command(self, folder: Path) -> list[str | Path]:
        # Spark's jars supply Jackson, Avro, Hadoop, logging and the servlet API.
        class_path = [
            Path(sys.prefix, "rest-jars", "*"),
            *Path(sys.prefix, "jars").glob("iceberg-aws-bundle-*.jar"),
            *Path(sys.prefix, "jars").glob("sqlite-jdbc-*.jar"),
            Path(pyspark.__file__).parent / "jars" / "*",
        ]
        return [
            *java_command(folder),
            f"--class-path={os.pathsep.join(map(str, class_path))}",
            Path(__file__).with_name("RestServer.java"),
            folder,
            self.root,
            *self._properties,
        ]
