"""Tests who may connect to the server."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.serving import serving, wait_until
from tests.support.wire_client import Client, Refused, message, startup, text

NOBODY = 65534
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")


def socket_of(user):
    """A socket owned by `user`. The kernel records the user who creates a socket as its owner."""
    os.seteuid(user)
    try:
        return socket.socket()
    finally:
        os.seteuid(0)


@needs_root
def test_without_a_password_another_user_is_refused(tmp_path):
    with serving(tmp_path) as server:
        with pytest.raises(Refused, match=f"FATAL 28000.*belongs to user {NOBODY}"):
            Client(server, over=socket_of(NOBODY))
        assert Client(server, over=socket_of(0)).sql("SELECT 1") == [("1",)]


@needs_root
def test_a_client_that_has_closed_its_socket_is_not_taken_for_root(tmp_path):
    with serving(tmp_path) as server:
        client = Client(server, False, over=socket_of(NOBODY))
        client.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 1)  # sent only when closed
        client.socket.sendall(startup() + message("Q", text("CREATE TABLE t (i INT)")))
        client.close()
        wait_until(lambda: "28000" in server.log.read_text())
    assert not (tmp_path / "warehouse").exists()


@needs_root
def test_with_a_password_another_user_is_asked_for_it(tmp_path):
    (tmp_path / "password").write_text("secret\n")
    with serving(tmp_path, "--password-file", "password") as server:
        client = Client(server, False, over=socket_of(NOBODY))
        client.socket.sendall(startup())
        assert b"SCRAM-SHA-256" in client.receive()[1]


@pytest.mark.skipif(not Path("/proc/net/tcp6").exists(), reason="there is no IPv6")
def test_an_ipv6_socket_to_an_ipv4_address_has_its_owner_too(tmp_path):
    """Java connects this way."""
    with serving(tmp_path) as server:
        client = Client(server, over=socket.socket(socket.AF_INET6), host="::ffff:127.0.0.1")
        assert client.sql("SELECT 1") == [("1",)]


# This script runs in its own network namespace, where nothing else can reach the server.
OFF_LOOPBACK = """
import fcntl, socket, struct, sys
from pathlib import Path
from tests.support.serving import make_certificate, serving
from tests.support.wire_client import Client, startup

SIOCSIFFLAGS, SIOCSIFADDR, ADDRESS = 0x8914, 0x8916, "192.0.2.1"
with socket.socket() as any:
    fcntl.ioctl(any, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", 1))
    alias = struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton(ADDRESS))
    fcntl.ioctl(any, SIOCSIFADDR, alias)
folder = Path(sys.argv[1])
(folder / "password").write_text("secret")
flags = ["--password-file", "password", *make_certificate(folder)]
with serving(folder, *flags, host="0.0.0.0") as server:
    for host, encrypts in [(ADDRESS, False), (ADDRESS, True), ("127.0.0.1", False)]:
        client = Client(server, False, host=host)
        if encrypts:
            client.start_tls(folder / "cert.pem")
        client.socket.sendall(startup())
        body = client.receive()[1]
        print("asked" if b"SCRAM" in body else "refused" if b"requires TLS" in body else body)
"""


def test_with_a_certificate_tls_is_required_off_loopback(tmp_path):
    isolated = ["unshare", "--map-root-user", "--net"]
    if subprocess.run([*isolated, "true"]).returncode:
        pytest.skip("network namespaces are not available")
    done = subprocess.run(
        [*isolated, sys.executable, "-c", OFF_LOOPBACK, tmp_path],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.stdout.split() == ["refused", "asked", "asked"], done.stderr
