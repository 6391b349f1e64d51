"""One model, from Python through the converter to each backend."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import keras
import numpy as np
import tensorflow as tf

from scripts.walk.stock import OWN_OPTIONS, OWN_WASM, OWN_WEBGL, OWN_WEBGPU, Failure, Stock
from tensorlap.bundle.reading import read_bundle
from tensorlap.converter import ConversionError, convert
from tensorlap.converter.arrays import Array
from tensorlap.converter.differences import largest, relative_error
from tensorlap.converter.graph.execution import as_array
from tensorlap.converter.sources.shared.structures import leaves
from tensorlap.converter.targets.tensorlap.lowering import IN_PIECES

BACKENDS = ("wasm", "webgl", "webgpu", *OWN_WEBGPU, *OWN_WASM[:2], OWN_WEBGL[0])


@dataclass(frozen=True)
class Example:
    source: Any  # for `convert`
    run: Callable[..., Any]  # the same in Python, on one tensor for each input
    feeds: list[list[Array]]


@dataclass(frozen=True)
class Outcome:
    """`partly` means that it fails only on the backends that the conversion named."""

    verdict: Literal["matches", "partly", "refused", "wrong"]
    detail: str = ""


def of_model(model: Any, *arrays: Array) -> Example:
    """Runs on the whole batch, and on its first row alone."""

    def run(*inputs: tf.Tensor) -> Any:
        return model(list(inputs) if len(inputs) > 1 else inputs[0], training=False)

    return Example(model, run, [list(arrays), [array[:1] for array in arrays]])


def of_layer(layer: Callable[..., Any], *arrays: Array) -> Example:
    inputs = [keras.Input(x.shape[1:], dtype=tf.as_dtype(x.dtype).name, name=f"x{i}") for i, x in enumerate(arrays)]
    model = keras.Model(inputs if len(inputs) > 1 else inputs[0], layer(*inputs))
    rng = np.random.default_rng(0)
    for weight in model.trainable_weights:  # zeros and ones would hide a missing bias or scale
        if np.ptp(weight.numpy()) == 0:
            weight.assign(weight.numpy() + rng.normal(0, 0.3, weight.shape))
    return of_model(model, *arrays)


def of_function(formula: Callable[..., Any], *arrays: Array, free: Sequence[int] = ()) -> Example:
    specs = [
        tf.TensorSpec([None if axis in free else size for axis, size in enumerate(x.shape)], x.dtype, f"x{i}")
        for i, x in enumerate(arrays)
    ]
    traced = tf.function(lambda *tensors: formula(*tensors), autograph=False).get_concrete_function(*specs)
    return Example(traced, formula, [list(arrays)] * 2)


def compare(
    stock: Stock, example: Example, backends: Sequence[str] = BACKENDS, excuse_tfjs: bool = False, **options: Any
) -> Outcome:
    """With `excuse_tfjs`, a backend of TF.js's is left out if the conversion doubts it. Ours never is."""
    answers = [example.run(*map(tf.convert_to_tensor, feed)) for feed in example.feeds]
    expected = [[as_array(tensor) for _, tensor in leaves(answer)] for answer in answers]
    with tempfile.TemporaryDirectory() as folder:
        try:
            report = convert(example.source, folder, **options)
        except ConversionError as error:
            reasons = [line.partition(": ")[2] for line in str(error).splitlines() if line.startswith("  - ")]
            return Outcome("refused", " ".join(dict.fromkeys(reasons)) or str(error))
        if IN_PIECES in report.warnings:  # the converter's own check has found a fault, and gone round it
            return Outcome("wrong", IN_PIECES)
        tolerance = read_bundle(Path(folder)).manifest.reference.tolerance
        feeds = [{port.name: x for port, x in zip(report.inputs, feed, strict=True)} for feed in example.feeds]
        if report.text:  # the layers' walk has one text and nothing else
            feeds = [{report.text[0].input: feed[0]} for feed in example.feeds]
        faults = {}
        for backend in backends:
            if excuse_tfjs and backend not in OWN_OPTIONS and report.tfjs_backends[backend].verdict != "ok":
                continue
            try:
                found = stock.run(report, backend, feeds)
            except Failure as failure:
                faults[backend] = str(failure)
                continue
            errors = {
                port.name: share
                for both in zip(found, expected, strict=True)
                for port, ours, theirs in zip(report.outputs, *both, strict=True)
                if (share := relative_error(ours, theirs, largest(theirs) or 1)) > tolerance
            }
            if errors:
                faults[backend] = ", ".join(f"{name} differs by {share:.2g}" for name, share in errors.items())
                stock.forget(backend)
    if any(backend in OWN_OPTIONS or report.tfjs_backends[backend].verdict != "fails" for backend in faults):
        return Outcome("wrong", "; ".join(f"{backend}: {fault}" for backend, fault in faults.items()))
    return Outcome("partly", f"Not on {', '.join(faults)}.") if faults else Outcome("matches")
