"""A Kafka broker, a Kafka Connect worker with Debezium, and a schema registry, on loopback."""

import base64
import json
import socket
import subprocess
import sys
import threading
import uuid
from collections.abc import Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient

from peers.certificates import make_certificate
from peers.debezium import CLASS_PATH, write_properties
from peers.process import SMALL_JVM, Process, java_command

USER, PASSWORD = "reader", "open sesame"
QUIET = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
LISTENERS = ("PLAINTEXT", "SASL_PLAINTEXT", "SASL_SSL", "SSL", "CONTROLLER")


def _free_ports(count: int) -> list[int]:
    probes = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [probe.getsockname()[1] for probe in probes]
    for probe in probes:
        probe.close()
    return ports


class Kafka:
    """One broker, which runs for the length of a `with` block.

    It has a port for each security protocol. The port for SSL asks for the broker's own
    certificate from its clients, and those for SASL know `USER`.
    """

    def __init__(self, folder: Path, tuning: tuple[str, ...] = SMALL_JVM) -> None:
        self.folder = folder
        self.ports = dict(zip(LISTENERS, _free_ports(len(LISTENERS)), strict=True))
        self.address = f"127.0.0.1:{self.ports['PLAINTEXT']}"
        jars = Path(sys.prefix, "kafka-jars", "*")
        self._java = [*java_command(folder, tuning), QUIET, f"--class-path={jars}"]

    def _settings(self) -> dict[str, object]:
        listeners = [f"{name}://127.0.0.1:{port}" for name, port in self.ports.items()]
        security = "org.apache.kafka.common.security"
        settings: dict[str, object] = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@127.0.0.1:{self.ports['CONTROLLER']}",
            "controller.listener.names": "CONTROLLER",
            "listeners": ",".join(listeners),
            "advertised.listeners": ",".join(listeners[:-1]),
            "listener.security.protocol.map": ",".join(
                f"{name}:{name.replace('CONTROLLER', 'PLAINTEXT')}" for name in LISTENERS
            ),
            "log.dirs": self.folder / "data",
            "broker.session.timeout.ms": 3000,
            "broker.heartbeat.interval.ms": 500,
            "log.cleaner.backoff.ms": 100,
            "log.cleaner.dedupe.buffer.size": 8 << 20,
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self.folder / "keystore.pem",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.certificate,
            "listener.name.ssl.ssl.client.auth": "required",
        }
        for name in ("sasl_plaintext", "sasl_ssl"):
            settings[f"listener.name.{name}.plain.sasl.jaas.config"] = (
                f'{security}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
            )
            settings[f"listener.name.{name}.scram-sha-512.sasl.jaas.config"] = (
                f"{security}.scram.ScramLoginModule required;"
            )
        return settings

    def __enter__(self) -> Self:
        self.folder.mkdir(parents=True, exist_ok=True)
        self.certificate, self.key = make_certificate(self.folder, "broker", "IP:127.0.0.1")
        (self.folder / "keystore.pem").write_text(
            self.key.read_text() + self.certificate.read_text()
        )
        write_properties(self.folder / "broker.properties", self._settings())
        cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        flags = ["--config=broker.properties", f"--cluster-id={cluster}"]
        flags += [f'--add-scram=SCRAM-SHA-512=[name={USER},password="{PASSWORD}"]']
        command = [*self._java, "kafka.tools.StorageTool", "format", *flags]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)
        self.start()
        self.admin = AdminClient(self._client_settings())
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        shown = "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info"
        command = [*self._java, shown, "kafka.Kafka", "broker.properties"]
        self._process = Process(command, {}, self.folder / "broker.log")
        self._process.wait_for("Kafka Server started")

    def kill(self) -> None:
        self._process.kill()

    def _client_settings(self) -> dict[str, Any]:
        return {"bootstrap.servers": self.address, "log_level": 0}

    def producer(self, settings: Mapping[str, object] | None = None) -> Any:
        return Producer({**self._client_settings(), "enable.idempotence": True, **(settings or {})})

    def offsets(self, topic: str) -> list[int | None]:
        """The offsets at which the topic's first partition has records."""
        settings = {"group.id": "tests", "enable.partition.eof": True, "enable.auto.commit": False}
        consumer = Consumer({**self._client_settings(), **settings, "fetch.wait.max.ms": 10})
        consumer.assign([TopicPartition(topic, 0, 0)])
        offsets = []
        while (record := consumer.poll()) is not None and not record.error():
            offsets.append(record.offset())
        consumer.close()
        return offsets

    def uri(self, topic: str, protocol: str = "PLAINTEXT") -> str:
        return f"kafka://127.0.0.1:{self.ports[protocol]}/{topic}"


class Connect:
    """A Kafka Connect worker with one connector, which runs for the length of a `with` block."""

    def __init__(self, kafka: Kafka, folder: Path, connector: Mapping[str, object]) -> None:
        self.folder = folder
        folder.mkdir()
        converter = "org.apache.kafka.connect.json.JsonConverter"
        worker = {
            "bootstrap.servers": kafka.address,
            "listeners": "http://127.0.0.1:0",
            "key.converter": converter,
            "value.converter": converter,
            "value.converter.replace.null.with.default": "false",
            "offset.storage.file.filename": folder / "offsets",
            "offset.flush.interval.ms": 2000,
            "plugin.discovery": "service_load",
        }
        write_properties(folder / "worker.properties", worker)
        write_properties(folder / "connector.properties", connector)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        """Returns at once. The connector starts a few seconds later."""
        program = "org.apache.kafka.connect.cli.ConnectStandalone"
        command = [*java_command(self.folder), QUIET, CLASS_PATH, program]
        command += ["worker.properties", "connector.properties"]
        self.process = Process(command, {}, self.folder / "connect.log")

    def kill(self) -> None:
        self.process.kill()


class Registry:
    """Answers as Confluent's schema registry does, to the two requests that a reader makes.

    Confluent's own server is not under an open-source licence.
    """

    def __init__(self) -> None:
        self.schemas: list[dict[str, object]] = []
        self.authorization: str | None = None
        self.status: int | None = None  # If this is set, every request gets it.
        self.requests = 0

    def add(self, schema: object, **members: object) -> int:
        """Returns the schema's id, which is also the name of its subject."""
        self.schemas.append({"schema": json.dumps(schema), **members})
        return len(self.schemas)

    def _answer(self, path: str, authorization: str | None) -> tuple[int, object]:
        self.requests += 1
        if self.status:
            return self.status, {"error_code": self.status * 100, "message": "Not now"}
        if authorization != self.authorization:
            return 401, {"error_code": 401, "message": "Unauthorized"}
        for number, schema in enumerate(self.schemas, 1):
            if path in (f"/schemas/ids/{number}", f"/subjects/{number}/versions/1"):
                return 200, schema
        return 404, {"error_code": 40403, "message": "Schema not found"}

    def __enter__(self) -> Self:
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                status, body = answer(self.path.partition("?")[0], self.headers["Authorization"])
                text = json.dumps(body).encode()
                self.send_response(status)
                self.send_header("Content-Length", str(len(text)))
                self.end_headers()
                self.wfile.write(text)

            def log_message(self, *_: object) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()
