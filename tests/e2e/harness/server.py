"""A child process with a folder and a log of its own."""

import shutil
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Self, TypeVar

T = TypeVar("T")

# Only a failing test waits this long.
PATIENCE_SECONDS = 30


class Server(ABC):
    """Runs for the length of a `with` block."""

    directory: Path
    process: subprocess.Popen[bytes] | None = None

    @abstractmethod
    def start(self) -> None:
        """Returns once the server is ready."""

    def __enter__(self) -> Self:
        self.directory = Path(tempfile.mkdtemp(prefix=f"e2e-{type(self).__name__.lower()}-"))
        # The MTAs drop their privileges.
        self.directory.chmod(0o755)
        self.log_file.touch()
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.stop()
        finally:
            shutil.rmtree(self.directory)

    @property
    def log_file(self) -> Path:
        return self.directory / "log"

    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    def spawn(self, command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> None:
        with self.log_file.open("ab") as log:
            self.process = subprocess.Popen(
                command, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def stop(self) -> None:
        if self.process is None:
            return
        self.process.terminate()
        try:
            self.process.wait(PATIENCE_SECONDS)
        finally:
            self.process.kill()
            self.process = None

    def wait_for(self, what: str, look: Callable[[], T | None]) -> T:
        """The first true value of `look`. A failure quotes the end of the log."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.process and self.process.poll() is None and time.monotonic() < deadline:
            if found := look():
                return found
            time.sleep(0.02)
        raise TimeoutError(f"{type(self).__name__}: no sign of {what}\n{self.log()[-4000:]}")
