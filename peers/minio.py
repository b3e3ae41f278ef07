"""MinIO on loopback, as the S3 of tests and benchmarks."""

import json
import os
import secrets
import socket
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Self

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from peers.process import START_SECONDS, Exited, Process

PORT_ATTEMPTS = 5


class TemporaryKeys(NamedTuple):
    """Temporary credentials from MinIO's STS."""

    access_key: str
    secret_key: str
    session_token: str


class Minio:
    """Serves one empty bucket within a `with` block, and leaves nothing on disk."""

    bucket = "lake"
    region = "us-east-1"
    url: str

    def __init__(self) -> None:
        # Distinctive, so that a test can search output for a leaked key.
        self.access_key = f"access{secrets.token_hex(7)}"
        self.secret_key = f"secret{secrets.token_hex(17)}"

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._start(stack, Path(stack.enter_context(TemporaryDirectory(prefix="minio-"))))
            self._create_bucket()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def environment(self, url: str | None = None) -> dict[str, str]:
        """The variables that send an AWS client here, or to a proxy at `url`."""
        return {
            "AWS_ACCESS_KEY_ID": self.access_key,
            "AWS_SECRET_ACCESS_KEY": self.secret_key,
            "AWS_REGION": self.region,
            "AWS_ENDPOINT_URL": url or self.url,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def client(self, url: str | None = None, keys: TemporaryKeys | None = None) -> Any:
        """A boto3 S3 client. It never retries, so that a test sees each reply."""
        return self._client("s3", url, keys)

    def objects(self, prefix: str = "") -> dict[str, bytes]:
        """The contents of the objects under `prefix`, by their whole keys."""
        s3 = self.client()
        pages = s3.get_paginator("list_objects_v2").paginate(Bucket=self.bucket, Prefix=prefix)
        keys = [entry["Key"] for page in pages for entry in page.get("Contents", [])]
        return {key: s3.get_object(Bucket=self.bucket, Key=key)["Body"].read() for key in keys}

    def temporary_keys(self, prefix: str) -> TemporaryKeys:
        """Keys that can list, read and write only under `prefix`, for twelve hours."""
        bucket = f"arn:aws:s3:::{self.bucket}"
        statements = [
            {"Effect": "Allow", "Action": "s3:*", "Resource": f"{bucket}/{prefix}*"},
            {
                "Effect": "Allow",
                "Action": "s3:ListBucket",
                "Resource": bucket,
                "Condition": {"StringLike": {"s3:prefix": f"{prefix}*"}},
            },
        ]
        # MinIO ignores the role, but boto3 insists on one.
        keys = self._client("sts").assume_role(
            RoleArn="arn:aws:iam::000000000000:role/unused",
            RoleSessionName="tarn",
            DurationSeconds=12 * 3600,
            Policy=json.dumps({"Version": "2012-10-17", "Statement": statements}),
        )["Credentials"]
        return TemporaryKeys(keys["AccessKeyId"], keys["SecretAccessKey"], keys["SessionToken"])

    def _client(
        self, service: str, url: str | None = None, keys: TemporaryKeys | None = None
    ) -> Any:
        os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
        # A session for each client, since boto3's shared session is not thread-safe.
        return boto3.Session().client(
            service,
            endpoint_url=url or self.url,
            region_name=self.region,
            aws_access_key_id=keys.access_key if keys else self.access_key,
            aws_secret_access_key=keys.secret_key if keys else self.secret_key,
            aws_session_token=keys.session_token if keys else None,
            config=Config(
                s3={"addressing_style": "path"}, retries={"total_max_attempts": 1}, proxies={}
            ),
        )

    def _start(self, stack: ExitStack, folder: Path) -> None:
        environment = {
            "MINIO_ROOT_USER": self.access_key,
            "MINIO_ROOT_PASSWORD": self.secret_key,
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
            "MINIO_CALLHOME_ENABLE": "off",
            # Keeps MinIO from reserving gigabytes of buffers.
            "MINIO_CI_CD": "on",
        }
        program = Path(sys.prefix, "bin", "minio")
        # Another process may take the port between our choice and MinIO's bind.
        for attempt in range(1, PORT_ATTEMPTS + 1):
            port = _free_port()
            _withhold_ipv6(stack, port)
            address = f"127.0.0.1:{port}"
            options = ["--address", address, "--certs-dir", str(folder / "certs")]
            command = [str(program), "server", *options, str(folder / "data")]
            process = stack.enter_context(Process(command, environment, folder / "minio.log"))
            try:
                process.wait_for("API: http")
            except Exited:
                if attempt == PORT_ATTEMPTS:
                    raise
            else:
                self.url = f"http://{address}"
                return

    def _create_bucket(self) -> None:
        s3 = self.client()
        deadline = time.monotonic() + START_SECONDS
        # MinIO listens before its storage and its accounts are ready.
        while True:
            try:
                if not s3.list_buckets()["Buckets"]:
                    s3.create_bucket(Bucket=self.bucket)
                self.temporary_keys("")
                return
            except (BotoCoreError, ClientError):
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.1)


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _withhold_ipv6(stack: ExitStack, port: int) -> None:
    # Whatever its address, MinIO also listens on ::1 if it can, and has no setting against it.
    with suppress(OSError):
        stack.enter_context(socket.socket(socket.AF_INET6)).bind(("::1", port))
