"""The converter as the server's child process: `child.py model|upload|demo SOURCE OUT OPTIONS SERVER`.

OPTIONS is JSON, for `convert`. Each line of the output is JSON too: {"step": ...} as work proceeds, and
{"error": ..., "status": ...} if it fails. It ends when the process with the id SERVER does.
"""

import json
import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tensorlap.common.errors import UserError
from tensorlap.converter.api import convert
from tensorlap.converter.options import NamedSamples
from tensorlap.converter.startup import tensorflow_started
from tensorlap.converter.uploads import convert_upload

WATCH_SECONDS = 0.25


def main(kind: str, source: str, out: str, options_text: str, server_id: str) -> None:
    options = json.loads(options_text)
    threading.Thread(target=_end_with, args=[int(server_id)], daemon=True).start()
    # Whatever a model or a library prints goes to stderr, clear of the messages.
    messages = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    def send(**message: object) -> None:
        print(json.dumps(message), file=messages, flush=True)

    def announce(step: str) -> None:
        send(step=step)

    try:
        if kind == "model":
            samples = NamedSamples(map(tuple, options.pop("samples", ())))
            convert(source, out, samples=samples, progress=announce, **options)
        elif kind == "upload":
            convert_upload(Path(source), Path(out), announce, **options)
        else:
            announce("Starting TensorFlow")
            with tensorflow_started(options["verbose"]):
                from tensorlap.converter.demos.build import build_demo

                build_demo(source, Path(out), announce)
    except UserError as error:
        send(error=str(error), status=error.exit_status)
        sys.exit(error.exit_status)


def _end_with(server_id: int) -> None:
    """Not by a read of stdin, which deadlocks NumPy's import on Windows. There the parent is a launcher, too."""
    with suppress(psutil.NoSuchProcess):
        server = psutil.Process(server_id)
        while server.is_running() and server.status() != psutil.STATUS_ZOMBIE:
            time.sleep(WATCH_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
