"""One vector for each text, from an exported model that gives one for each token."""

from dataclasses import replace
from pathlib import Path

import tensorflow as tf

from tensorlap.common.errors import ConversionError
from tensorlap.converter.arrays import Predictor
from tensorlap.converter.graph.formulas import emit
from tensorlap.converter.graph.nodes import Graph
from tensorlap.converter.options import SampleOptions
from tensorlap.converter.sources.hugging_face.importer import modules_in, read_config
from tensorlap.converter.sources.model import LoadedModel, read_ahead

OUTPUT, MASK = "sentence_embedding", "attention_mask"


def with_mean_of_tokens(model: LoadedModel, head: SampleOptions, folder: Path) -> tuple[LoadedModel, SampleOptions]:
    """That is what sentence-transformers does where a model's files say nothing else."""
    model, graph = read_ahead(model)
    ranks = {name: y.type.rank for name, y in graph.outputs.items()}
    if OUTPUT in ranks:
        return model, replace(head, task_output=OUTPUT)
    if list(ranks.values()) != [3] or MASK not in graph.inputs:
        return model, head
    [tokens], is_normalised = ranks, _is_normalised(folder)

    def mean(vectors: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
        weights = tf.cast(mask, vectors.dtype)[..., None]
        means = tf.reduce_sum(vectors * weights, 1) / tf.maximum(tf.reduce_sum(weights, 1), 1)
        return tf.math.l2_normalize(means, 1) if is_normalised else means

    def pooled(graph: Graph) -> Graph:
        [graph.outputs[OUTPUT]] = emit(OUTPUT, mean, graph.outputs[tokens], graph.inputs[MASK])
        return graph

    def pooling(run: Predictor) -> Predictor:
        return lambda feed: (found := run(feed)) | {OUTPUT: mean(tf.constant(found[tokens]), feed[MASK]).numpy()}

    with_mean = replace(
        model,
        read=lambda: pooled(model.read()),
        read_pinned=lambda pins: pooled(model.read_pinned(pins)),
        answer=pooling(model.answer),
        runner=lambda device: pooling(model.runner(device)),
        as_published=model.as_published and pooling(model.as_published),
    )
    return with_mean, replace(head, task_output=OUTPUT)


def _is_normalised(folder: Path) -> bool:
    """It refuses any other step than these."""
    modules = {each["type"].rpartition(".")[2]: folder / each["path"] for each in modules_in(folder)}
    pooling = read_config(modules["Pooling"] / "config.json") if "Pooling" in modules else {}
    modes = {value if isinstance(value, str) else key for key, value in pooling.items() if "mode" in key and value}
    if modules.keys() - {"Transformer", "Pooling", "Normalize"} or modes - {"mean", "pooling_mode_mean_tokens"}:
        raise ConversionError(
            f"The modules.json in {folder} pools its tokens in another way than by their mean, and the ONNX file does "
            "not. Give the model's PyTorch weights, or add --task none."
        )
    return "Normalize" in modules
