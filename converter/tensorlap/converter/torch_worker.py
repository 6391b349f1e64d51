"""The child process in which PyTorch loads a saved model, exports it, and answers for it."""

import gc
import os
import signal
from contextlib import suppress
from pathlib import Path
from typing import Any

from tensorlap.converter.channel import to_parent
from tensorlap.converter.confinement import IS_CONFINED, confine
from tensorlap.converter.options import LoadOptions
from tensorlap.converter.sources.model_file import ModelFile


class _Worker:
    """Once it has loaded a program, it stands for that."""

    _program: Any

    def load(self, source: ModelFile, loadable: Path, options: LoadOptions) -> None:
        from tensorlap.converter.sources.pytorch.saved import load_saved

        if os.environ.get(IS_CONFINED):
            confine()
        if source.format == "hugging_face":
            from tensorlap.converter.sources.hugging_face.pretrained import load_pretrained

            self._program = load_pretrained(source.path, options)
        else:
            self._program = load_saved(source, loadable, options)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._program, name)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # its parent ends it
    gc.set_threshold(100_000)  # the imports make millions of objects that stay alive
    os.environ |= {"HF_HUB_DISABLE_PROGRESS_BARS": "1", "USE_TF": "0"}
    with suppress(EOFError):
        to_parent().serve(_Worker())
