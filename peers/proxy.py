"""An HTTP proxy on loopback that records requests, delays them and injects faults."""

import contextlib
import selectors
import socket
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from email.message import Message
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import urlsplit

UPSTREAM_SECONDS = 300
# Hop-by-hop headers describe one connection, and so are not forwarded.
HOP_HEADERS = {"connection", "expect", "keep-alive", "transfer-encoding"}


@dataclass
class Request:
    """A request that the proxy received, and its outcome."""

    method: str
    path: str  # As sent: escaped, with its query.
    headers: Message  # Looked up without regard to case.
    body: bytes
    status: int | None = None  # What the client was told, if anything.
    upstream_status: int | None = None  # What the server said, if it was asked.


@dataclass
class Reply:
    """An HTTP reply.

    As a rule's action, it answers without passing the request on. Content-Length is filled in.
    """

    status: int
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""


class Pass:
    """Passes the request on, as does a rule that returns None."""


class CutBefore:
    """Closes the connection without passing the request on."""


class CutAfter:
    """Passes the request on, then closes the connection with no reply."""


class CutHalfway:
    """Passes the request on, and sends the reply's headers and half of its body."""


@dataclass
class Replace:
    """Passes the request on, then gives this answer instead of the server's."""

    status: int
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""


@dataclass
class Stall:
    """Waits, then passes the request on, even if the client has gone."""

    seconds: float


@dataclass
class Rewrite:
    """Passes the request on, and answers with what `function` makes of the reply."""

    function: Callable[[Reply], Reply]


type Action = Pass | Reply | CutBefore | CutAfter | CutHalfway | Replace | Stall | Rewrite
type Rule = Callable[[Request], Action | None]


class Proxy:
    """A proxy for the host and port of `upstream`, which runs within a `with` block.

    `url` is `upstream` with the proxy's port. `rule` and `delay_seconds` may be set at any time.
    The rule runs on each connection's thread, so its calls may overlap and it may block. An
    exception from the rule is raised again at the end of the block.
    """

    url: str

    def __init__(self, upstream: str, delay_seconds: float = 0, record: bool = True) -> None:
        self.upstream = urlsplit(upstream)
        self.delay_seconds = delay_seconds
        self.record = record
        self.rule: Rule | None = None
        self.requests: list[Request] = []

    def __enter__(self) -> Self:
        self._server = _Server(self)
        self.url = f"http://127.0.0.1:{self._server.server_port}{self.upstream.path}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.stop()
        if self._server.errors:
            raise self._server.errors[0]


class _Server(ThreadingHTTPServer):
    """The proxy's listener. It tracks open connections, so that `stop` can close them."""

    # A full backlog costs a client a second before it tries again.
    request_queue_size = 1024

    def __init__(self, proxy: Proxy) -> None:
        self.proxy = proxy
        self.stopping = threading.Event()
        self.connections: set[socket.socket] = set()
        self.errors: list[Exception] = []
        super().__init__(("127.0.0.1", 0), _Handler)

    def stop(self) -> None:
        self.stopping.set()
        self.shutdown()
        self.server_close()
        for connection in self.connections.copy():
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    """Serves one client connection, over its own connection to the upstream server."""

    # With this version, the base class keeps connections alive and answers Expect: 100-continue.
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        self._upstream = HTTPConnection(self.server.proxy.upstream.netloc, timeout=UPSTREAM_SECONDS)
        self.server.connections.add(self.connection)
        try:
            super().handle()
        except (ConnectionError, TimeoutError, HTTPException):
            pass  # One side went away, and the other sees its connection close.
        except Exception as error:
            self.server.errors.append(error)
        finally:
            self.server.connections.discard(self.connection)
            self._upstream.close()

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _serve(self) -> None:
        proxy = self.server.proxy
        # The base class merges leading slashes in `self.path`, which would break a signature.
        path = self.requestline.split()[1]
        request = Request(self.command, path, self.headers, self._read_body())
        if proxy.record:
            proxy.requests.append(request)
        rule = proxy.rule
        action = rule(request) if rule else None
        time.sleep(proxy.delay_seconds)
        self._act(action or Pass(), request)

    do_DELETE = do_GET = do_HEAD = do_POST = do_PUT = _serve

    def _act(self, action: Action, request: Request) -> None:
        match action:
            case Pass():
                self._send(request, self._forward(request))
            case Reply():
                self._send(request, action)
            case CutBefore():
                self.close_connection = True
            case CutAfter():
                self._forward(request)
                self.close_connection = True
            case CutHalfway():
                self._send(request, self._forward(request), whole=False)
                self.close_connection = True
            case Replace(status, headers, body):
                self._forward(request)
                self._send(request, Reply(status, headers, body))
            case Stall(seconds):
                if not self.server.stopping.wait(seconds):
                    self._send(request, self._forward(request))
            case Rewrite(function):
                self._send(request, function(self._forward(request)))
            case _:
                raise TypeError(f"the rule returned {action!r}, which is not an action")

    def _read_body(self) -> bytes:
        if "chunked" not in self.headers.get("Transfer-Encoding", "").lower():
            return self._read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self._read_line().partition(b";")[0], 16):
            chunks.append(self._read(size))
            self._read_line()
        while self._read_line():
            pass  # Trailers.
        return b"".join(chunks)

    def _read(self, size: int) -> bytes:
        data = self.rfile.read(size)
        if len(data) < size:
            raise ConnectionResetError
        return data

    def _read_line(self) -> bytes:
        line = self.rfile.readline()
        if not line.endswith(b"\n"):
            raise ConnectionResetError
        return line.strip()

    def _forward(self, request: Request) -> Reply:
        upstream = self._upstream
        if upstream.sock and _is_closed(upstream.sock):
            upstream.close()
        # The client's Host goes through, since an S3 signature covers it.
        upstream.putrequest(request.method, request.path, skip_host=True, skip_accept_encoding=True)
        for name, value in request.headers.items():
            if name.lower() not in HOP_HEADERS:
                upstream.putheader(name, value)
        if "Transfer-Encoding" in request.headers and "Content-Length" not in request.headers:
            upstream.putheader("Content-Length", str(len(request.body)))
        # A server that refuses an upload may reply and close before reading it all.
        with contextlib.suppress(BrokenPipeError, ConnectionResetError):
            upstream.endheaders(request.body)
        response = upstream.getresponse()
        headers = {k: v for k, v in response.getheaders() if k.lower() not in HOP_HEADERS}
        reply = Reply(response.status, headers, response.read())
        request.upstream_status = reply.status
        return reply

    def _send(self, request: Request, reply: Reply, whole: bool = True) -> None:
        headers, body = reply.headers, reply.body
        if request.method == "HEAD" or reply.status in (204, 304):
            body = b""
        else:
            headers = {k: v for k, v in headers.items() if k.lower() != "content-length"}
            if headers.get("Transfer-Encoding") == "chunked":
                body = (b"%x\r\n%b\r\n" % (len(body), body) if body else b"") + b"0\r\n\r\n"
            else:
                headers["Content-Length"] = str(len(body))
        request.status = reply.status
        self.send_response_only(reply.status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if whole else body[: len(body) // 2])


def _is_closed(idle: socket.socket) -> bool:
    with selectors.PollSelector() as selector:
        selector.register(idle, selectors.EVENT_READ)
        return bool(selector.select(0))
