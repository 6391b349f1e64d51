"""Calls between two processes of ours, over the child's standard input and output."""

import os
import pickle
import subprocess
import sys
import tempfile
from contextlib import suppress
from typing import IO, Any

from tensorlap.common.errors import ConversionError


def command_for(module: str) -> list[str]:
    """-P keeps a torch.py in the user's folder from being imported in place of PyTorch."""
    return [sys.executable, "-P", "-m", module]


class Channel:
    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming, self._outgoing = incoming, outgoing

    def call(self, method: str, *arguments: object) -> Any:
        """Runs that method of what the other side serves."""
        self.send(method, arguments)
        result, error = self.receive()
        if error:
            raise error
        return result

    def serve(self, host: object, last: str = "") -> Any:
        """Until the other side calls `last`, whose arguments it returns."""
        while True:
            method, arguments = self.receive()
            if method == last:
                return arguments
            try:
                self.send(getattr(host, method)(*arguments), None)
            except ConversionError as error:
                self.send(None, error)
            except ValueError as error:  # a subclass could import its library on the other side
                self.send(None, ValueError(str(error)))

    def send(self, *message: object) -> None:
        pickle.dump(message, self._outgoing, pickle.HIGHEST_PROTOCOL)
        self._outgoing.flush()

    def receive(self) -> Any:
        return pickle.load(self._incoming)


def to_parent() -> Channel:
    """Whatever a library prints then goes to stderr, clear of the messages."""
    outgoing = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return Channel(sys.stdin.buffer, outgoing)


class ToChild(Channel):
    """`purpose` is what the child does, for the message if it dies."""

    def __init__(self, module: str, purpose: str, verbose: bool = False) -> None:
        self._purpose, self._log = purpose, tempfile.TemporaryFile()  # noqa: SIM115
        pipe, errors = subprocess.PIPE, None if verbose else self._log
        self._process = subprocess.Popen(command_for(module), stdin=pipe, stdout=pipe, stderr=errors)
        assert self._process.stdout
        assert self._process.stdin
        super().__init__(self._process.stdout, self._process.stdin)

    def send(self, *message: object) -> None:
        with suppress(OSError):  # it has died, which the next `receive` reports
            super().send(*message)

    def receive(self) -> Any:
        try:
            return super().receive()
        except (EOFError, pickle.UnpicklingError) as error:
            status = self._process.wait()
            self._log.seek(0)
            last_words = "".join(self._log.read().decode(errors="replace").strip().splitlines()[-1:])[:300]
            raise ConversionError(
                f"The process that {self._purpose} ended with status {status}{last_words and f': {last_words}'}. "
                "Check that there is memory enough. Otherwise, please report this with the model.",
                1,
            ) from error

    def close(self) -> None:
        self._process.kill()
        with suppress(OSError), self._process, self._log:
            pass
