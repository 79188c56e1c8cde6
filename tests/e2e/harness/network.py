"""The private network that every server runs in."""

import json
import os
import socket
import subprocess

LOOPBACK = "127.0.0.1"
# Weir takes mail from loopback for the site's own, so inbound mail needs another address.
OUTSIDER = "192.0.2.25"


def is_isolated() -> bool:
    """Whether this is root, with loopback up and no other interface."""
    links = json.loads(subprocess.check_output(["ip", "-json", "link", "show", "up"]))
    # Some versions of `ip` print an empty object for each interface that is down.
    return os.geteuid() == 0 and [link["ifname"] for link in links if link] == ["lo"]


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return int(listener.getsockname()[1])


def is_listening(port: int) -> bool:
    """Does not connect, because an MTA would pass the connection on to its milter."""
    return bool(subprocess.check_output(["ss", "-Hltn", f"sport = :{port}"]))
