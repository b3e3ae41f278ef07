"""A PostgreSQL wire client that sends exactly the messages that a test gives it, valid or not."""

import socket
import ssl
import struct


class Refused(Exception):
    """An ErrorResponse from the server."""

    def __init__(self, body):
        self.fields = {chr(part[0]): part[1:].decode() for part in body.split(b"\0") if part}
        super().__init__(f"{self.fields['S']} {self.fields['C']}: {self.fields['M']}")


def text(*values):
    return b"".join(value.encode() + b"\0" for value in values)


def message(kind, body=b""):
    return kind.encode() + struct.pack("!I", len(body) + 4) + body


def startup(version=3 << 16, **parameters):
    pairs = text(*(part for pair in {"user": "ada", **parameters}.items() for part in pair))
    return message("", struct.pack("!I", version) + pairs + b"\0")


def parse(sql, types=(), name=""):
    return message("P", text(name, sql) + struct.pack(f"!H{len(types)}I", len(types), *types))


def bind(*values, statement="", portal="", binary=False):
    fields = [struct.pack("!i", -1) if v is None else struct.pack("!i", len(v)) + v for v in values]
    counts = struct.pack("!HHH", 1, binary, len(values))
    return message("B", text(portal, statement) + counts + b"".join(fields) + b"\0\0")


def execute(portal="", most=0):
    return message("E", text(portal) + struct.pack("!i", most))


def rows_of(replies):
    rows = []
    for body in (body for kind, body in replies if kind == "D"):
        row, rest = [], body[2:]
        while rest:
            (size,) = struct.unpack("!i", rest[:4])
            row.append(None if size < 0 else rest[4 : 4 + size].decode())
            rest = rest[4 + max(size, 0) :]
        rows.append(tuple(row))
    return rows


def tags_of(replies):
    return [body[:-1].decode() for kind, body in replies if kind == "C"]


TLS_REQUEST = message("", struct.pack("!I", 80877103))


class Client:
    """One connection to a server."""

    def __init__(self, server, logs_in=True, over=None, host="127.0.0.1", **parameters):
        self.socket = over or socket.socket()
        self.socket.settimeout(60)
        self.socket.connect((host, server.port))
        self.status = None  # the transaction status in the last ReadyForQuery
        self.input = self.socket.makefile("rb")
        if logs_in:
            self.key = dict(self.ask(startup(**parameters)))["K"]

    def start_tls(self, certificate):
        self.socket.sendall(TLS_REQUEST)
        assert self.socket.recv(1) == b"S"
        context = ssl.create_default_context(cafile=certificate)
        self.socket = context.wrap_socket(self.socket, server_hostname="127.0.0.1")
        self.input = self.socket.makefile("rb")

    def close(self):
        self.input.close()
        self.socket.close()

    def receive(self):
        """The next message's type and body, or None once the server has hung up."""
        head = self.input.read(5)
        if not head:
            return None
        return chr(head[0]), self.input.read(struct.unpack("!I", head[1:])[0] - 4)

    def replies(self):
        """The messages up to the next ReadyForQuery, or until the server hangs up."""
        replies = []
        while (reply := self.receive()) and reply[0] != "Z":
            replies.append(reply)
        self.status = reply and reply[1].decode()
        return replies

    def ask(self, *messages):
        self.socket.sendall(b"".join(messages))
        replies = self.replies()
        if error := dict(replies).get("E"):
            raise Refused(error)
        return replies

    def sync(self, *messages):
        return self.ask(*messages, message("S"))

    def sql(self, sql):
        return rows_of(self.ask(message("Q", text(sql))))

    def start(self, sql):
        self.socket.sendall(message("Q", text(sql)))


def cancel(server, key):
    client = Client(server, logs_in=False)
    assert client.ask(message("", struct.pack("!I", 80877102) + key)) == []
