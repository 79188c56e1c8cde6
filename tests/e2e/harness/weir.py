"""The binary under test, as a command and as a daemon."""

import json
import os
import signal
import subprocess
from collections.abc import Mapping
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from . import ROOT
from .network import LOOPBACK
from .server import PATIENCE_SECONDS, Server

BINARY = Path(os.environ.get("WEIR", ROOT / "target/release/weir"))
HTTP_PORT = 8896

# By dotted key, such as "thresholds.tag".
Settings = Mapping[str, object]
Record = dict[str, Any]


def environment(variables: Mapping[str, str]) -> dict[str, str]:
    """Inherits nothing, so that the caller's own settings cannot change a result."""
    return {"WEIR_AUTH__DNS": "false", **variables}


def run_json(*arguments: str | Path, env: Mapping[str, str]) -> list[Record]:
    """Runs a command that must succeed, and parses each line that it prints."""
    command = [BINARY, "--config", os.devnull, *arguments, "--json"]
    output = subprocess.check_output(command, env=environment(env), timeout=PATIENCE_SECONDS)
    return [json.loads(line) for line in output.splitlines()]


class Weir(Server):
    """`weir serve`, on its default ports unless the settings name others."""

    def __init__(self, settings: Settings | None = None, env: Mapping[str, str] | None = None):
        self.settings = {"log.format": "json", **(settings or {})}
        self.env = environment(env or {})

    def start(self) -> None:
        self.spawn([BINARY, "--config", self._write_settings(), "serve"], self.env)
        self.wait_for("readiness", self._is_ready)

    def reload(self, changes: Settings) -> None:
        assert self.process
        reloads = len(self.events("reloaded"))
        self.settings.update(changes)
        self._write_settings()
        self.process.send_signal(signal.SIGHUP)
        self.wait_for("a reload", lambda: self.events("reloaded")[reloads:])

    def get(self, path: str) -> tuple[int, str]:
        connection = HTTPConnection(LOOPBACK, HTTP_PORT, timeout=PATIENCE_SECONDS)
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the series that have these labels. There must be at least one."""
        lines = self.get("/metrics")[1].splitlines()
        values = [
            float(value)
            for series, _, value in (line.rpartition(" ") for line in lines)
            if series.partition("{")[0] == name
            and all(f'{label}="{text}"' in series for label, text in labels.items())
        ]
        if not values:
            raise KeyError(f"{name} {labels}")
        return sum(values)

    def events(self, message: str) -> list[Record]:
        """The log's lines with this message, so far."""
        whole_lines = self.log().split("\n")[:-1]
        records = (json.loads(line) for line in whole_lines if line.startswith("{"))
        return [record for record in records if record["message"] == message]

    def verdicts(self, count: int = 1) -> list[Record]:
        """The log's line for each message. Waits for `count`, as the log is written in batches."""
        self.wait_for(f"{count} verdicts", lambda: len(self.events("scanned")) >= count)
        return self.events("scanned")

    def _write_settings(self) -> Path:
        file = self.directory / "weir.toml"
        # JSON and TOML spell strings, numbers, booleans and lists alike.
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in self.settings.items())
        file.write_text("".join(lines))
        return file

    def _is_ready(self) -> bool:
        try:
            return self.get("/readyz")[0] == 200
        except ConnectionError:
            return False
