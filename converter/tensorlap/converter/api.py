"""`convert`: the converter as one function."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from tensorlap.bundle.names import Activation, Encoding, Resize, TaskName
from tensorlap.converter.options import SHARD_BYTES, LoadOptions, SampleOptions, WriteOptions, named_samples
from tensorlap.converter.report import Report


def convert(
    model_or_path: object,
    out: str | os.PathLike[str],
    *,
    name: str | None = None,
    signature: str | None = None,
    tags: Sequence[str] | None = None,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    shapes: Mapping[str, Sequence[int | None]] | None = None,
    pins: Mapping[str, object] | None = None,
    state: Mapping[str, str] | None = None,
    imports: Sequence[str] = (),
    trust: bool = False,
    context: int | None = None,
    samples: Any = None,
    truth: Any = None,
    columns: Sequence[str] | Mapping[str, Sequence[str]] | None = None,
    task: TaskName | None = None,
    task_output: str | None = None,
    activation: Activation | None = None,
    labels: Sequence[str] | str | os.PathLike[str] | None = None,
    image_range: str | None = None,
    image_resize: Resize | None = None,
    image_channels: Literal["rgb", "bgr"] | None = None,
    layout: Literal["graph", "layers"] = "graph",
    engine: Literal["tensorlap", "tensorflowjs"] = "tensorlap",
    quantize: Encoding | Mapping[Encoding, Sequence[str]] | None = None,
    max_error: float | None = None,
    max_accuracy_loss: float | None = None,
    shard_bytes: int = SHARD_BYTES,
    metadata: Mapping[str, object] | None = None,
    model_only: bool = False,
    optimize: bool = True,
    intermediates: bool = False,
    device: Literal["auto", "cpu"] = "auto",
    verbose: bool = False,
    progress: Callable[[str], None] | None = None,
) -> Report:
    """Write a bundle to the folder `out`, or raise `ConversionError` and write nothing.

    Args:
        model_or_path: A model of Keras, PyTorch, scikit-learn, XGBoost or LightGBM, a `tf.function`, the path of a
            model, or "hf:OWNER/NAME".
        out: A new or empty folder, or an earlier conversion to replace.
        name: Groups a model's versions. Defaults to the name of the file or model.
        signature: Which of a SavedModel's signatures to convert.
        tags: Which of a SavedModel's graphs to convert.
        inputs: Layers or nodes whose outputs become the model's inputs.
        outputs: Layers or nodes at which the model ends.
        shapes: For inputs by name, their sizes, with None for one that stays free.
        pins: For inputs by name, a value to fix each at, as for a switch between training and inference.
        state: For inputs by name, the output that is each one's value in the next call. With {}, there are none.
        imports: Modules, or paths of .py files, that define a file's custom layers.
        trust: Run Python code that a file holds.
        context: For a model that writes text, how many tokens it holds. Defaults to its own limit, up to 2,048.
        samples: Real inputs: an array, a DataFrame or a path, or those by input name. A module needs one.
        truth: The samples' right answers, or the name of their column. Class folders and `y` are found without it.
        columns: The titles of a table's columns to take, in the model's order, or those by input name.
        task: What the model is for, as in "object-detection", if its own files do not say.
        task_output: The output that holds the answer, and that the labels belong to, if several could.
        activation: What turns that output into scores. "sigmoid" is for the logits of a multi-label classifier.
        labels: A classifier's class names, or the path of a file of them.
        image_range: What a photo's values become: "0,1", "-1,1", any other two numbers, "torch" or "caffe".
        image_resize: How a photo is fitted to the input. Defaults to "stretch".
        image_channels: Their order. Defaults to "rgb".
        layout: "layers" writes a model for `tf.loadLayersModel`, which can go on training.
        engine: "tensorflowjs" converts through the official package.
        quantize: An encoding for all weights, or for each encoding the patterns of its weights' names.
        max_error: Give each weight the smallest encoding that keeps the outputs within this share.
        max_accuracy_loss: Quantise as far as loses at most this share of the samples.
        shard_bytes: The size of each file of weights.
        metadata: Stored in model.json, for the app that loads it.
        model_only: Write no manifest and no samples.
        optimize: Fold and fuse ops, for speed.
        intermediates: Also keep every node's values, so that a profile can find where a wrong run goes wrong.
        device: Where TensorFlow's own time is measured. "auto" takes CUDA where there is one.
        verbose: Show TensorFlow's logs.
        progress: Called with a few words as each step starts.
    """
    from tensorlap.converter.conversion import run_conversion
    from tensorlap.converter.options import ConvertOptions

    options = ConvertOptions(
        Path(out).expanduser(),
        name,
        LoadOptions(
            signature,
            inputs,
            outputs,
            shapes or {},
            imports,
            trust,
            tags,
            pins=pins or {},
            context=context,
            state=state,
        ),
        SampleOptions(
            named_samples(samples),
            labels,
            image_range,
            image_resize,
            image_channels,
            truth,
            task,
            task_output,
            activation,
            columns=columns,
        ),
        WriteOptions(
            layout,
            engine,
            {quantize: ()} if isinstance(quantize, str) else quantize or {},
            max_error,
            shard_bytes,
            metadata or {},
            model_only,
            optimize,
            intermediates,
            max_accuracy_loss=max_accuracy_loss,
        ),
        device,
    )
    return run_conversion(model_or_path, options, verbose, progress or (lambda step: None))
