"""An ONNX file as a loaded model, whose answers come from ONNX Runtime."""

import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from tensorlap.common.errors import ConversionError, first_few, summary_of
from tensorlap.converter.arrays import Array, Feed, Predictor
from tensorlap.converter.graph.nodes import BATCH_AXES, Graph, TensorType, placeholder
from tensorlap.converter.graph.rewrite import Decline
from tensorlap.converter.options import LoadOptions, SampleOptions
from tensorlap.converter.sources.cut import fix_shapes
from tensorlap.converter.sources.model import QUANTISED_TOLERANCE, Framework, LoadedModel
from tensorlap.converter.sources.onnx.classes import as_scores, labels_in
from tensorlap.converter.sources.onnx.files import OnnxModel, parts_of, read_model, rewritten
from tensorlap.converter.sources.onnx.noise import SEED
from tensorlap.converter.sources.onnx.ops.table import OPS
from tensorlap.converter.sources.onnx.tracing import declared_type, trace
from tensorlap.converter.sources.onnx.ultralytics import ultralytics_settings
from tensorlap.converter.sources.pins import pin_flags
from tensorlap.converter.sources.unshaped import no_shape

ROUNDS_ITS_VALUES = {"DynamicQuantizeLinear", "DynamicQuantizeMatMul", "QLinearConv", "QLinearMatMul", "QuantizeLinear"}
READS_INTEGERS = re.compile("Dequantize|Integer|NBits|QLinear|QuantizeMatMul")


def load_onnx(
    name: str,
    path: Path,
    options: LoadOptions,
    original: tuple[Framework, Predictor] | None = None,
    is_pytorch: bool = False,
) -> LoadedModel:
    """`original` is the model that the file was exported from, if that is at hand."""
    # An original draws noise of its own, which no seed of ours would repeat.
    read_file = partial(read_model, path, OPS, may_seed=original is None)
    unread = [first := read_file()]
    input_names = _port_names([value.name for value in first.inputs], "input")
    output_names = _port_names([value.name for value in first.proto.graph.output], "output")
    own_names = {shown: own for own, shown in input_names.items()}
    types = {input_names[own]: each for own, each in _input_types(first).items()}
    batch_axes, is_quantised = _batch_axes(first), _is_quantised(first)
    has_integers = first.was_rounding or _has_integers(first)
    metadata = {entry.key: entry.value for entry in first.proto.metadata_props}
    labels = labels_in(first.proto)
    published = partial(rewritten, path, keeps_rounding=True) if first.was_random else lambda: path
    framework, run = original or _onnx_runtime(name, published, labels)

    def by_shown_names(run: Predictor) -> Predictor:
        return lambda feed: {
            output_names[own]: y for own, y in run({own_names[key]: x for key, x in feed.items()}).items()
        }

    answer = as_published = by_shown_names(run)
    if first.was_rounding:
        answer = by_shown_names(_onnx_runtime(name, partial(rewritten, path, keeps_rounding=False), labels)[1])

    def read(pins: Feed) -> Graph:
        inputs = {key: placeholder(key, each) for key, each in types.items() if key not in pins}
        for key, value in inputs.items():
            value.node.attrs[BATCH_AXES] = batch_axes[own_names[key]]
        # Some ops can be imported only with fixed sizes.
        ports = Graph(inputs, {})
        if not options.inputs:
            fix_shapes(ports, {key: shape for key, shape in options.shapes.items() if key not in pins})
        if unshaped := [key for key, value in inputs.items() if value.type.shape is None]:
            raise no_shape(ports, unshaped)
        outputs = trace(
            unread.pop() if unread else read_file(),
            {own_names[key]: value for key, value in inputs.items()},
            {own_names[key]: array for key, array in pins.items()},
            [*options.inputs, *options.outputs],
            as_pytorch=is_pytorch,
        )
        return Graph(inputs, {output_names[own]: value for own, value in outputs.items()})

    renamed = [f"{own} is now {shown}" for own, shown in (input_names | output_names).items() if own != shown]
    unused = [input_names[own] for own in _unused_inputs(first) if input_names[own] not in options.pins]
    warnings = [f"JavaScript would reorder names that are numbers, so {first_few(renamed)}."] if renamed else []
    warnings += [f"Nothing reads the input {key}. Remove it with {pin_flags({key: '0'})[0]}." for key in unused]
    if first.was_random and SEED not in options.pins:
        warnings.append(f"It draws noise, and so has the further input {SEED}. The same seed gives the same answer.")
    if is_quantised:
        warnings.append(f"It rounds the values between its layers, so answers may differ by {QUANTISED_TOLERANCE:.0%}.")
    return LoadedModel(
        name,
        read=lambda: read({}),
        answer=answer,
        runner=lambda _: as_published,
        pinnable=types,
        read_pinned=read,
        framework=framework,
        is_quantised=is_quantised,
        has_integers=has_integers,
        as_published=as_published if first.was_rounding else None,
        warnings=warnings,
        settings=SampleOptions(labels=labels).over(ultralytics_settings(metadata, next(iter(types), ""))),
    )


def _port_names(names: list[str], stem: str) -> dict[str, str]:
    """A signature is a JavaScript object, whose keys that are whole numbers always come first, in rising order."""
    numbers = [name for name in names if re.fullmatch("0|[1-9][0-9]{0,8}", name)]
    is_kept = names[: len(numbers)] == sorted(numbers, key=int)
    return {name: name if is_kept or name not in numbers else f"{stem}_{name}" for name in names}


def _is_quantised(model: OnnxModel) -> bool:
    return any(node.op_type in ROUNDS_ITS_VALUES for node in parts_of(model.proto, onnx.NodeProto))


def _has_integers(model: OnnxModel) -> bool:
    """Whether it has large weights in 8 bits or fewer, and ops that read such weights."""
    is_narrow = any(array.dtype in (np.int8, np.uint8) for array in model.weights.values())
    return is_narrow and any(READS_INTEGERS.search(node.op_type) for node in parts_of(model.proto, onnx.NodeProto))


def _unused_inputs(model: OnnxModel) -> list[str]:
    read = {name for node in parts_of(model.proto, onnx.NodeProto) for name in node.input}
    read |= {value.name for graph in parts_of(model.proto, onnx.GraphProto) for value in graph.output}
    return [value.name for value in model.inputs if value.name not in read]


def _input_types(model: OnnxModel) -> dict[str, TensorType]:
    types = {}
    for value in model.inputs:
        try:
            types[value.name] = declared_type(value)
        except Decline as reason:
            raise ConversionError(
                f"The input {value.name} cannot be fed, because {reason}. Export the model with plain tensors."
            ) from None
    return types


def _batch_axes(model: OnnxModel) -> dict[str, list[int]]:
    """By the names of free sizes. A recurrent state, for one, has its batch second."""
    names = {value.name: [size.dim_param for size in value.type.tensor_type.shape.dim] for value in model.inputs}
    every = [name for own in names.values() for name in own]
    batch = next((name for name in every if "batch" in name.lower()), "".join(every[:1]))
    return {key: [axis for axis, name in enumerate(own) if name and name == batch] for key, own in names.items()}


def _onnx_runtime(
    name: str, source: Callable[[], Path | bytes], labels: list[str] | None
) -> tuple[Framework, Predictor]:
    import onnxruntime

    @cache
    def session() -> Any:
        settings = onnxruntime.SessionOptions()
        settings.log_severity_level, settings.enable_cpu_mem_arena = 4, False
        # Its quicker integer products saturate on some processors, and then differ from ONNX's definition.
        settings.add_session_config_entry("session.x64quantprecision", "1")
        settings.add_session_config_entry("session.disable_quant_qdq", "1")
        try:
            return onnxruntime.InferenceSession(source(), settings, ["CPUExecutionProvider"])
        except Exception as error:  # its errors share no base class
            raise ConversionError(
                f"ONNX Runtime {onnxruntime.__version__} cannot run {name}, so there is nothing to check a conversion "
                f"against: {summary_of(error)}. Export it again, perhaps with an older opset."
            ) from error

    def answer(feed: Feed) -> dict[str, Array]:
        running = session()
        try:
            outputs = running.run(None, {key: _texts(np.asarray(x), bytes.decode) for key, x in feed.items()})
        except Exception as error:
            raise ValueError(summary_of(error)) from error
        return {
            port.name: _texts(as_scores(y, labels), str.encode)
            for port, y in zip(running.get_outputs(), outputs, strict=True)
        }

    return Framework("ONNX Runtime", {"onnxruntime": onnxruntime.__version__}), answer


def _texts(array: Array, change: Callable[[Any], Any]) -> Array:
    return np.asarray(np.frompyfunc(change, 1, 1)(array), object) if array.dtype.hasobject else array
