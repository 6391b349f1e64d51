"""The converter as the server's child process: `child.py model|demo SOURCE OUT OPTIONS`.

OPTIONS is JSON, for `convert`. Each line of the output is JSON too: {"step": ...} as work proceeds, and
{"error": ..., "status": ...} if it fails.
"""

import json
import os
import sys
from pathlib import Path

from tensorlap.converter.api import convert
from tensorlap.converter.errors import UserError
from tensorlap.converter.startup import tensorflow_started


def main(kind: str, source: str, out: str, options_text: str) -> None:
    options = json.loads(options_text)
    # Whatever a model or a library prints goes to stderr, clear of the messages.
    messages = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    def send(**message: object) -> None:
        print(json.dumps(message), file=messages, flush=True)

    def announce(step: str) -> None:
        send(step=step)

    try:
        if kind != "demo":
            convert(source, out, progress=announce, **options)
            return
        announce("Starting TensorFlow")
        with tensorflow_started(options["verbose"]):
            from tensorlap.converter.demos.build import build_demo

            build_demo(source, Path(out), announce)
    except UserError as error:
        send(error=str(error), status=error.exit_status)
        sys.exit(error.exit_status)


if __name__ == "__main__":
    main(*sys.argv[1:])
