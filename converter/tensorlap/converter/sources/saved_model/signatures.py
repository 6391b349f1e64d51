"""A SavedModel of TensorFlow 1 or 2, or a TF Hub folder, through one of its signatures."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import tensorflow as tf

from tensorlap.common.errors import ConversionError, summary_of
from tensorlap.converter.graph.reader import CALLS
from tensorlap.converter.graph.tf_private import AssetFileDef, SavedModel
from tensorlap.converter.options import LoadOptions
from tensorlap.converter.sources.frozen.files import parse
from tensorlap.converter.sources.model import LoadedModel
from tensorlap.converter.sources.model_file import ModelFile, incomplete
from tensorlap.converter.sources.saved_model.reusable import load_reusable
from tensorlap.converter.sources.saved_model.variables import refuse_unfilled, restore_into_originals
from tensorlap.converter.sources.shared.file_ops import LOADS_VOCABULARY, RESTORES, refuse_file_ops
from tensorlap.converter.sources.shared.graph_defs import needed_part
from tensorlap.converter.sources.shared.session import VARIABLES, from_graph_def

DEFAULT_SIGNATURES = ("serving_default", "default", "predict")
INIT_SIGNATURE = "__saved_model_init_op"
INIT_COLLECTIONS = ("saved_model_main_op", "legacy_init_op", "table_initializer")
DAMAGED = (tf.errors.DataLossError, tf.errors.OutOfRangeError, tf.errors.NotFoundError)


def load_saved_model(source: ModelFile, options: LoadOptions) -> LoadedModel:
    meta = _meta_graph(source.path, options.tags)
    keys = sorted(key for key in meta.signature_def if not key.startswith("__"))
    if not keys and options.signature is None:
        return load_reusable(source, meta)
    signature = meta.signature_def[_signature_key(source, keys, options.signature)]
    for name, tensor in [*signature.inputs.items(), *signature.outputs.items()]:
        if not tensor.name:
            raise ConversionError(f"{name} is ragged or sparse. TensorFlow.js needs a dense tensor.")
    inputs = _in_order(meta.graph_def, {name: tensor.name for name, tensor in signature.inputs.items()})
    outputs = {name: signature.outputs[name].name for name in sorted(signature.outputs, key=_natural_order)}

    restore, setup = [meta.saver_def.restore_op_name] if meta.saver_def.restore_op_name else [], _setup_ops(meta)
    assets = dict(_assets(meta, source.path))
    used = [*inputs.values(), *outputs.values()]
    try:
        restore_into_originals(meta.graph_def, restore)
        for roots, allowed in ((used, ()), (restore, RESTORES), (setup, LOADS_VOCABULARY)):
            refuse_file_ops(needed_part(meta.graph_def, roots), str(source.path), allowed)
        part = needed_part(meta.graph_def, [*used, *restore, *setup, *assets])
    except KeyError as error:
        raise incomplete(source.path) from error

    def initialise(session: Any) -> None:
        checkpoint = str(source.path / "variables" / "variables")
        try:
            if restore and any(node.op in VARIABLES for node in part.node):
                session.run(restore, {meta.saver_def.filename_tensor_name: checkpoint, **assets})
            elif not restore:
                _assign_by_name(session, checkpoint)
            session.run(setup, assets)
        except (tf.errors.OpError, RuntimeError) as error:
            # A damaged index of variables arrives as a plain RuntimeError.
            if isinstance(error, DAMAGED) or "sstable" in str(error):
                raise incomplete(source.path) from error
            raise ConversionError(
                f"{source.path} could not be set up: {summary_of(error)}. Export it again."
            ) from error
        refuse_unfilled(session, needed_part(part, used), source.path)

    return replace(from_graph_def(source.name, part, inputs, outputs, initialise), signatures=keys)


def _meta_graph(folder: Path, tags: Sequence[str] | None) -> Any:
    is_text = not (folder / "saved_model.pb").is_file()
    graphs = parse(folder / ("saved_model.pbtxt" if is_text else "saved_model.pb"), SavedModel(), is_text).meta_graphs
    if not graphs:
        raise incomplete(folder)
    if tags is not None:
        if tagged := [meta for meta in graphs if set(meta.meta_info_def.tags) == set(tags)]:
            return tagged[0]
        choices = " or ".join(repr(",".join(meta.meta_info_def.tags)) for meta in graphs)
        raise ConversionError(f"{folder} has no graph with the tags {','.join(tags)!r}. Choose {choices}.")
    # The one for serving on any device. In a TF Hub module that has no tag at all.
    return min(graphs, key=lambda meta: (len(set(meta.meta_info_def.tags) - {"serve"}), -len(meta.meta_info_def.tags)))


def _signature_key(source: ModelFile, keys: list[str], chosen: str | None) -> str:
    usual = [key for key in DEFAULT_SIGNATURES if key in keys] or (keys if len(keys) == 1 else [])
    if chosen in keys or (chosen is None and usual):
        return chosen or usual[0]
    problem = "no default signature" if chosen is None else f"no signature {chosen}"
    raise ConversionError(f"{source.path} has {problem}. Choose with --signature from: {', '.join(keys) or 'none'}.")


def _setup_ops(meta: Any) -> list[str]:
    if INIT_SIGNATURE in meta.signature_def:
        return [tensor.name for tensor in meta.signature_def[INIT_SIGNATURE].outputs.values()]
    return next(
        (list(meta.collection_def[key].node_list.value) for key in INIT_COLLECTIONS if key in meta.collection_def), []
    )


def _assets(meta: Any, folder: Path) -> Iterator[tuple[str, str]]:
    """The tensors that stand for a file, and where that is now."""
    packed = (
        meta.collection_def["saved_model_assets"].any_list.value if "saved_model_assets" in meta.collection_def else ()
    )
    for asset in meta.asset_file_def or [AssetFileDef.FromString(each.value) for each in packed]:
        path = folder / "assets" / Path(asset.filename).name
        if not path.is_file():
            raise ConversionError(f"{folder} lacks its asset {path.name}. Copy the whole folder again.")
        yield asset.tensor_info.name, str(path)


def _assign_by_name(session: Any, checkpoint: str) -> None:
    """A TF Hub module of TensorFlow 1 has no op that restores it."""
    with session.graph.as_default():
        for op in [op for op in session.graph.get_operations() if op.type in VARIABLES]:
            if not Path(f"{checkpoint}.index").is_file():
                raise tf.errors.NotFoundError(None, None, checkpoint)
            value = tf.compat.v1.placeholder(op.get_attr("dtype"))
            if op.type == "VarHandleOp":
                assign = tf.raw_ops.AssignVariableOp(resource=op.outputs[0], value=value)
            else:
                assign = tf.raw_ops.Assign(ref=op.outputs[0], value=value).op
            session.run(assign, {value: tf.train.load_variable(checkpoint, op.name)})


def _in_order(graph_def: Any, inputs: dict[str, str]) -> dict[str, str]:
    """A signature sorts its inputs by name, but hands them to the function it wraps in that function's order."""
    names = {tensor.partition(":")[0]: name for name, tensor in inputs.items()}
    functions = {function.signature.name: function for function in graph_def.library.function}
    passed: list[str] = []
    for call in (node for node in graph_def.node if node.op in CALLS and names.keys() <= set(node.input)):
        wrapper = functions[call.attr["f"].func.name]
        outer = {
            parameter.name: given for parameter, given in zip(wrapper.signature.input_arg, call.input, strict=False)
        }
        inner = next((node.input for node in wrapper.node_def if node.op in CALLS), ())
        passed += [names[outer[argument]] for argument in inner if outer.get(argument) in names]
    return {name: inputs[name] for name in [*passed, *sorted(inputs, key=_natural_order)]}


def _natural_order(name: str) -> list[tuple[int, str]]:
    """output_2 comes before output_10."""
    return [(int(part), "") if part.isdecimal() else (-1, part) for part in re.split(r"(\d+)", name)]
