"""Read an ONNX file into a graph of ops that have a function here, with its weights apart."""

import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
import onnx.inliner
import onnx.version_converter
from google.protobuf.message import DecodeError, Message

from tensorlap.common.errors import ConversionError, first_few, summary_of
from tensorlap.common.scratch import scratch_folder
from tensorlap.converter.arrays import Array
from tensorlap.converter.sources.model_file import check_size, incomplete, refuse_pointers
from tensorlap.converter.sources.onnx.dynamic_quantising import drop_dynamic_rounding
from tensorlap.converter.sources.onnx.names import op_name
from tensorlap.converter.sources.onnx.noise import draw_from_seed

OLDEST_OPSET = 11
LARGEST_KEPT = 1024  # values; the `onnx` package copies the whole model at each step, and needs only the small ones
FAULTS = (
    onnx.checker.ValidationError,
    onnx.shape_inference.InferenceError,
    RuntimeError,
    ValueError,
    TypeError,
    KeyError,
)


@dataclass(frozen=True)
class OnnxModel:
    proto: onnx.ModelProto  # its large initializers have become inputs
    weights: dict[str, Array]  # their values
    was_rounding: bool = False  # whether the file rounds activations where `proto` no longer does
    was_random: bool = False  # whether it draws noise where `proto` takes a seed

    @property
    def inputs(self) -> list[onnx.ValueInfoProto]:
        own = {*self.weights, *(tensor.name for tensor in self.proto.graph.initializer)}
        return [value for value in self.proto.graph.input if value.name not in own]


def opset_of(model: onnx.ModelProto) -> int:
    return next((each.version for each in model.opset_import if each.domain in ("", "ai.onnx")), OLDEST_OPSET)


def parse(path: Path) -> onnx.ModelProto:
    try:
        model = onnx.load_model(path, "protobuf", load_external_data=False)
    except DecodeError as error:
        raise incomplete(path) from error
    if not model.graph.output or not model.opset_import:
        raise incomplete(path)
    if (opset := opset_of(model)) > (newest := onnx.defs.onnx_opset_version()):
        raise ConversionError(
            f"{path} uses ONNX's opset {opset}, and the newest that this installation knows is {newest}. "
            f"Export it with opset_version={newest} or lower, or upgrade the packages onnx and onnxruntime."
        )
    return model


def parts_of(message: Message, kind: type[Any]) -> Iterator[Any]:
    """Every tensor or node, in functions and in the bodies of loops too."""
    for field, value in message.ListFields():
        for part in [] if field.message_type is None else [value] if isinstance(value, Message) else value:
            if isinstance(part, kind):
                yield part
            if not isinstance(part, onnx.TensorProto):
                yield from parts_of(part, kind)


def data_files(model: onnx.ModelProto, path: Path) -> list[Path]:
    """The files of external data, which must lie in the model's own folder."""
    names = {
        entry.value
        for tensor in parts_of(model, onnx.TensorProto)
        if tensor.data_location == onnx.TensorProto.EXTERNAL
        for entry in tensor.external_data
        if entry.key == "location"
    }
    if outside := [name for name in sorted(names) if Path(name).anchor or ".." in Path(name).parts or "\0" in name]:
        raise ConversionError(f"{path} names data outside its own folder: {first_few(outside)}. Export it again.")
    return [path.parent / name for name in sorted(names)]


def read_model(path: Path, known_ops: Collection[str], may_seed: bool = True) -> OnnxModel:
    model = parse(path)
    files = data_files(model, path)
    if missing := [file.name for file in files if not file.is_file()]:
        raise ConversionError(
            f"{path} keeps its weights in {first_few(missing)}, which is missing. Put that beside it."
        )
    refuse_pointers(files)
    check_size(path, sum(file.stat().st_size for file in files))
    was_rounding, was_random = drop_dynamic_rounding(model.graph), may_seed and draw_from_seed(model.graph)
    try:
        weights = _take_weights(model.graph, path)
        onnx.external_data_helper.load_external_data_for_model(model, str(path.parent))
    except (*FAULTS, OSError) as error:
        raise ConversionError(
            f"The weights of {path} cannot be read: {summary_of(error)}. Copy or export it again, with its data."
        ) from error
    try:
        return OnnxModel(
            expanded(onnx.ModelProto.FromString(model.SerializeToString()), known_ops),
            weights,
            was_rounding,
            was_random,
        )
    except FAULTS as error:
        raise ConversionError(
            f"{path} is not valid ONNX of opset {opset_of(model)}: {summary_of(error)}. "
            "Export it again, with opset 17 or later."
        ) from error


def rewritten(path: Path, keeps_rounding: bool) -> bytes:
    """The whole model, for ONNX Runtime, with the changes that `read_model` makes to its answers."""
    model = onnx.load_model(path, "protobuf")
    draw_from_seed(model.graph)
    if not keeps_rounding:
        drop_dynamic_rounding(model.graph)
    return bytes(model.SerializeToString())


@contextmanager
def without_links(path: Path) -> Iterator[Path]:
    """The hub's cache holds links to its files, and ONNX follows no link to external data. So those are copied."""
    files = data_files(parse(path), path)
    if not any(file.is_symlink() and file.resolve().parent == path.resolve().parent for file in files):
        yield path
        return
    with scratch_folder() as folder:
        for file in filter(Path.is_file, [path, *files]):
            (copy := folder / file.relative_to(path.parent)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy, follow_symlinks=file.resolve().parent == path.resolve().parent)
        yield folder / path.name


def expanded(model: onnx.ModelProto, known_ops: Collection[str]) -> onnx.ModelProto:
    if model.functions:
        model = onnx.inliner.inline_local_functions(model)
    if opset_of(model) < OLDEST_OPSET:
        model = onnx.version_converter.convert_version(model, OLDEST_OPSET)
    while wanted := _definable(model, known_ops):
        before = {id_ for node in parts_of(model, onnx.NodeProto) for id_ in node.output}
        model = onnx.inliner.inline_selected_functions(model, sorted(wanted), inline_schema_functions=True)
        if before == {id_ for node in parts_of(model, onnx.NodeProto) for id_ in node.output}:
            break
    return model


def _definable(model: onnx.ModelProto, known_ops: Collection[str]) -> set[tuple[str, str]]:
    others = {(node.domain, node.op_type) for node in parts_of(model, onnx.NodeProto) if op_name(node) not in known_ops}
    return {(domain, op) for domain, op in others if onnx.defs.has(op, domain)}


def _take_weights(graph: onnx.GraphProto, path: Path) -> dict[str, Array]:
    weights, declared = {}, {value.name for value in graph.input}
    for at, tensor in reversed(list(enumerate(graph.initializer))):
        if (array := onnx.numpy_helper.to_array(tensor, str(path.parent))).size > LARGEST_KEPT:
            weights[tensor.name] = array
            if tensor.name not in declared:
                graph.input.append(onnx.helper.make_tensor_value_info(tensor.name, tensor.data_type, array.shape))
            del graph.initializer[at]
    return weights
