"""`convert`: checks what it cheaply can, and only then pays for importing TensorFlow."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal

from tensorlap.converter.errors import ConversionError
from tensorlap.converter.options import LoadOptions
from tensorlap.converter.report import Report


def convert(
    model_or_path: object,
    out: str | os.PathLike[str],
    *,
    name: str | None = None,
    signature: str | None = None,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    shapes: Mapping[str, Sequence[int | None]] | None = None,
    imports: Sequence[str] = (),
    trust: bool = False,
    device: Literal["auto", "cpu"] = "auto",
    verbose: bool = False,
    progress: Callable[[str], None] | None = None,
) -> Report:
    """Write a bundle to the folder `out`, or raise `ConversionError` and write nothing.

    Args:
        model_or_path: A Keras model, a `tf.function`, or the path of a model in any format that tensorlap reads.
        out: A new or empty folder, or an earlier bundle to replace.
        name: Groups a model's versions. Defaults to the name of the file or model.
        signature: Which of a SavedModel's signatures to convert.
        inputs: Layers or nodes whose outputs become the model's inputs.
        outputs: Layers or nodes at which the model ends.
        shapes: For inputs by name, their sizes, with None for one that stays free.
        imports: Modules, or paths of .py files, that define a file's custom layers.
        trust: Run Python code that a file holds.
        device: Where TensorFlow's own time is measured. "auto" takes CUDA where there is one.
        verbose: Show TensorFlow's logs.
        progress: Called with a few words as each step starts.
    """
    from tensorlap.converter.destination import check_destination
    from tensorlap.converter.load.detect import detect
    from tensorlap.converter.manifest import check_name
    from tensorlap.converter.startup import tensorflow_started

    if device not in ("auto", "cpu"):
        raise ConversionError(f"device is {device!r}. Give 'auto' or 'cpu'.")
    if name is not None:
        check_name(name)
    options = LoadOptions(signature, inputs, outputs, shapes or {}, imports, trust)
    source = detect(Path(model_or_path)) if isinstance(model_or_path, str | os.PathLike) else model_or_path
    folder = Path(out).expanduser()
    check_destination(folder)
    announce = progress or (lambda step: None)

    announce("Starting TensorFlow")
    with tensorflow_started(verbose):
        from tensorlap.converter.pipeline import run_pipeline

        return run_pipeline(source, folder, options, name=name, device=device, announce=announce)
