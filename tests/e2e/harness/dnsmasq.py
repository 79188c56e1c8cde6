"""DNS servers on loopback: a real one that logs its queries, and one that never answers."""

import re
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from uuid import uuid4

from dns.message import make_query
from dns.query import udp
from dns.rdatatype import TXT

from .network import LOOPBACK, free_port, is_listening
from .server import PATIENCE_SECONDS, Server

TTL_SECONDS = 300
STRING_BYTES = 255
USUAL_ENDINGS = ("com", "net", "org", "example")


def resolving_at(port: int) -> dict[str, str]:
    """The variables that turn Weir's DNS on, with no resolver but this one."""
    return {"WEIR_AUTH__DNS": "true", "WEIR_AUTH__RESOLVERS": f"{LOOPBACK}:{port}"}


@contextmanager
def silent_server() -> Iterator[int]:
    """Yields its port."""
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind((LOOPBACK, 0))
        yield listener.getsockname()[1]


class Dns(Server):
    """dnsmasq with no upstream, and with authority over every top-level domain in use."""

    def __init__(self, texts: Mapping[str, str], addresses: Mapping[str, str] | None = None):
        self.texts = texts
        self.addresses = addresses or {}
        self.port = free_port()
        self.env = resolving_at(self.port)

    def start(self) -> None:
        options = ["keep-in-foreground", "pid-file=", "no-resolv", "no-hosts", "bind-interfaces"]
        options += [f"listen-address={LOOPBACK}", f"port={self.port}"]
        options += ["log-queries", "log-facility=-", *self._zones()]
        file = self.directory / "dnsmasq.conf"
        file.write_text("".join(f"{option}\n" for option in options))
        self.spawn(["dnsmasq", f"--conf-file={file}"])
        self.wait_for("the DNS port", lambda: is_listening(self.port))

    def text(self, name: str) -> bytes | None:
        answer = udp(make_query(name, TXT), LOOPBACK, PATIENCE_SECONDS, self.port).answer
        return b"".join(answer[0][0].strings) if answer else None

    def queries(self) -> list[str]:
        """Every name asked for so far."""
        # The log is in order, so it is complete once it shows a query of our own.
        marker = f"{uuid4().hex}.marker"
        self.text(marker)
        self.wait_for("the marker query", lambda: marker in self.log())
        names = re.findall(r"(?:query|auth)\[\w+\] (\S+) from", self.log())
        return [name.lower() for name in names if not name.endswith(".marker")]

    def _zones(self) -> Iterator[str]:
        yield from (f"auth-server=ns.example,{LOOPBACK}", f"auth-ttl={TTL_SECONDS}")
        # Only a zone has the SOA record that lets "no such name" be cached, and the root cannot
        # be a zone in dnsmasq.
        names = (*self.texts, *self.addresses, *USUAL_ENDINGS)
        for ending in {name.rpartition(".")[2] for name in names}:
            yield f"auth-zone={ending}"
        for name, text in self.texts.items():
            strings = (text[at : at + STRING_BYTES] for at in range(0, len(text), STRING_BYTES))
            yield f"txt-record={name}," + ",".join(f'"{string}"' for string in strings)
        for name, address in self.addresses.items():
            yield f"host-record={name},{address}"


class RefusingDns(Dns):
    """With neither zones nor an upstream, dnsmasq answers REFUSED."""

    def __init__(self) -> None:
        super().__init__({})

    def _zones(self) -> Iterator[str]:
        return iter(())
