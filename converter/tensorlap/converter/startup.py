"""Import TensorFlow and Keras, and keep their logs out of the way."""

import atexit
import gc
import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tensorlap.common.errors import ConversionError, summary_of


@contextmanager
def tensorflow_started(verbose: bool) -> Iterator[None]:
    with ExitStack() as whole_run:
        if not verbose:
            whole_run.enter_context(warnings.catch_warnings(action="ignore"))
            whole_run.enter_context(_environment(TF_CPP_MIN_LOG_LEVEL="3"))
            whole_run.callback(logging.disable, logging.root.manager.disable)
            logging.disable(logging.ERROR)
        # A keras.json that names another backend must not stop a file from converting.
        with ExitStack() as start, _environment(KERAS_BACKEND="tensorflow"):
            if not verbose:
                start.enter_context(_native_stderr_discarded())
            if "tensorflow" not in sys.modules and gc.isenabled():
                start.enter_context(_hidden_from_the_garbage_collector())
                whole_run.callback(gc.unfreeze)
            _import_and_find_devices()
        yield


def _import_and_find_devices() -> None:
    try:
        import tensorflow as tf

        tf.config.list_physical_devices()
        import keras  # noqa: F401
    except ImportError as error:
        raise ConversionError(
            f"TensorFlow does not import: {summary_of(error)}. Install tensorlap again in a new virtual environment."
        ) from error


@contextmanager
def _hidden_from_the_garbage_collector() -> Iterator[None]:
    """The import's objects all stay alive. Searching them for garbage, then and at exit, would take seconds."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        atexit.register(gc.freeze)


@contextmanager
def _environment(**values: str) -> Iterator[None]:
    before = {key: os.environ.get(key) for key in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for key, value in before.items():
            if value is None:
                del os.environ[key]
            else:
                os.environ[key] = value


@contextmanager
def _native_stderr_discarded() -> Iterator[None]:
    """TensorFlow's C++ writes its first lines before it has read any log setting."""
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as sink:
            os.dup2(sink.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
