"""Whatever the `tensorflowjs` package makes of a model, untouched, with our reference beside it."""

import contextlib
import io
import math
import os
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from tensorlap.bundle.manifest import Quantisation
from tensorlap.bundle.reading import MODEL_FILE
from tensorlap.bundle.tfjs_model import Json, TfjsModel, read_tfjs_model
from tensorlap.common.errors import ConversionError, summary_of
from tensorlap.common.scratch import scratch_folder
from tensorlap.converter.graph.kernels import ports
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.options import WriteOptions
from tensorlap.converter.sources.keras.model import is_keras_model
from tensorlap.converter.sources.model_file import ModelFile
from tensorlap.converter.targets.lowering import freeze
from tensorlap.converter.targets.packing import Draft
from tensorlap.converter.targets.target import DraftContext
from tensorlap.converter.verify.reference import collect_answers

# In a process of its own, since it changes Keras's settings. Its own entry point splits paths at their spaces.
PROGRAM = "import sys; from tensorflowjs.converters import convert; convert(sys.argv[1:])"
OWN_ENGINE = "Leave out --engine to use tensorlap's own."


def official_model(context: DraftContext) -> Draft:
    model, graph, options = context.model, context.graph, context.options.write
    scratch = context.cleanup.enter_context(scratch_folder())
    context.announce("Converting with tensorflowjs")
    _run([*_output_flags(options), *_source_flags(context, scratch / "source"), str(scratch / "out")], model.name)
    theirs = read_tfjs_model(scratch / "out" / MODEL_FILE)

    context.announce("Collecting the reference")
    answers = collect_answers(model, graph, freeze(graph, {}), context.user_samples.feeds)
    signature = theirs.document.get("signature", {})
    inputs, outputs = (_their_names(signature.get(side), getattr(graph, side)) for side in ("inputs", "outputs"))
    return Draft(
        document={key: value for key, value in theirs.document.items() if key != "weightsManifest"},
        write_weights=theirs.copy_weights,
        inputs=ports(_renamed(graph.inputs, inputs)),
        outputs=ports(_renamed(graph.outputs, outputs)),
        cases=[
            replace(case, inputs=_renamed(case.inputs, inputs), outputs=_renamed(case.outputs, outputs))
            for case in answers.cases
        ],
        tolerance=answers.tolerance,
        proves_nothing=answers.prove_nothing,
        against="cpu" if options.quantize else "python",
        layout=theirs.layout,
        engine="tensorflowjs",
        quantisation=_quantisation(theirs) if options.quantize else None,
        warnings=[*model.warnings, *answers.warnings],
        versions={"tensorflowjs": version("tensorflowjs")},
    )


def _source_flags(context: DraftContext, scratch: Path) -> list[str]:
    origin, load = context.model.origin, context.options.load
    if origin is None or (isinstance(origin, ModelFile) and (load.shapes or origin.format == "frozen_text")):
        raise ConversionError(
            f"That engine cannot cut, pin or reshape a graph, or read one from text or of tf.Examples. {OWN_ENGINE}"
        )
    if context.model.state:
        raise ConversionError(f"That engine cannot convert a model that keeps state between calls. {OWN_ENGINE}")
    if context.options.write.layout == "layers":
        if not is_keras_model(origin):
            raise ConversionError("A layers model needs a Keras model. Ask for a graph model instead.")
        origin.save(path := scratch.with_suffix(".h5"), include_optimizer=False)
        return ["--input_format=keras", str(path)]
    if not isinstance(origin, ModelFile):
        _export(context, scratch)
        return ["--input_format=tf_saved_model", str(scratch)]
    if origin.format == "frozen_graph":
        ends = ",".join(context.graph.outputs)
        return ["--input_format=tf_frozen_model", f"--output_node_names={ends}", str(origin.path.absolute())]
    chosen = [f"--signature_name={load.signature}"] if load.signature else []
    chosen += [] if load.tags is None else [f"--saved_model_tags={','.join(load.tags)}"]
    return ["--input_format=tf_saved_model", *chosen, str(origin.path.absolute())]


def _export(context: DraftContext, folder: Path) -> None:
    """As `model.export()` does, but under the names that tensorlap gives the inputs and outputs."""
    origin, graph = context.model.origin, context.graph
    specs = [tf.TensorSpec(x.type.shape, x.type.dtype, f"input_{at:04}") for at, x in enumerate(graph.parameters)]
    if all(re.fullmatch(r"[a-z][a-z0-9_]*", name) for name in graph.inputs):
        specs = [tf.TensorSpec.from_spec(spec, name) for spec, name in zip(specs, graph.inputs, strict=True)]

    def serve(*tensors: tf.Tensor) -> Any:
        return context.model.call(tensors)

    try:
        if is_keras_model(origin):
            library = keras if isinstance(origin, keras.Model) else sys.modules["tf_keras"]
            archive = library.export.ExportArchive()
            archive.track(origin)
            archive.add_endpoint("serving_default", serve, specs)
            with contextlib.redirect_stdout(io.StringIO()):
                archive.write_out(str(folder))
        else:
            module = tf.Module()
            module.weights = list(origin.variables)
            tf.saved_model.save(module, str(folder), tf.function(serve, input_signature=specs))
    except Exception as error:
        raise ConversionError(f"{context.model.name} cannot be exported: {summary_of(error)}. {OWN_ENGINE}") from error


def _output_flags(options: WriteOptions) -> list[str]:
    flags = [
        f"--quantize_{encoding}" + (f"={','.join(names)}" if names else "")
        for encoding, names in options.quantize.items()
    ]
    flags += ["--skip_op_check"] if options.skip_op_check else []
    flags += ["--control_flow_v2=True"] if options.control_flow_v2 and options.layout == "graph" else []
    return [*flags, f"--output_format=tfjs_{options.layout}_model", f"--weight_shard_size_bytes={options.shard_bytes}"]


def _run(arguments: list[str], name: str) -> None:
    done = subprocess.run(
        [sys.executable, "-P", "-c", PROGRAM, *arguments],
        env={**os.environ, "TFDF_DISABLE_WELCOME_MESSAGE": "1"},  # off a terminal, that message needs IPython
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        # Its last exception, which may run over several lines.
        *before, last = re.split(r"\n(?=[\w.]+(?:Error|Exception)\b)", done.stderr.strip())
        said = last if before else last.rpartition("\n")[2]
        raise ConversionError(f"tensorflowjs could not convert {name}: {summary_of(Exception(said))}. {OWN_ENGINE}")


def _their_names(theirs: Json | None, ours: Mapping[str, Value]) -> dict[str, str]:
    """It loses the names of tensors that share a shape and type. Their nodes still sort as our names do."""
    listed = {key: entry for key, entry in (theirs or {}).items() if "resourceId" not in entry}
    if not listed or listed.keys() >= ours.keys():
        return {name: name for name in ours}
    by_node = {entry["name"].removesuffix(":0"): key for key, entry in listed.items()}
    if by_node.keys() >= ours.keys():
        return {name: by_node[name] for name in ours}
    if len(by_node) != len(ours):
        raise ConversionError(f"tensorflowjs made {', '.join(listed)} of {', '.join(ours)}. {OWN_ENGINE}")
    nodes = sorted(by_node, key=lambda node: int(found[0]) if (found := re.search(r"\d+$", node)) else 0)
    order = list(ours) if nodes[0].startswith("input_0") else sorted(ours)
    return {name: by_node[node] for name, node in zip(order, nodes, strict=True)}


def _renamed(values: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    return {names[name]: value for name, value in values.items()}


def _quantisation(model: TfjsModel) -> Quantisation:
    specs = [spec for group in model.groups for spec in group["weights"]]
    return Quantisation(
        original_bytes=sum(4 * math.prod(spec["shape"]) for spec in specs),
        tensors=Counter(spec.get("quantization", spec)["dtype"] for spec in specs if spec["dtype"] == "float32"),
        error=None,
        top1_agreement=None,
        max_error=None,
        notes=["This engine's graph runs in a browser alone, so `tensorlap bench` shows the error."],
    )
