"""A model with cuDNN's recurrent ops, which TensorFlow cannot run on a CPU → the same with plain ops in their place."""

from dataclasses import replace

from tensorlap.converter.arrays import Array, Feed
from tensorlap.converter.graph.execution import run_graph
from tensorlap.converter.graph.nodes import Graph
from tensorlap.converter.graph.rewrite import run_passes
from tensorlap.converter.passes.lower.control_flow.lower_cudnn import CUDNN_RNNS, lower_cudnn
from tensorlap.converter.passes.order import FREEZE, TIDY
from tensorlap.converter.sources.model import LoadedModel, read_ahead

WARNING = (
    "Its cuDNN ops run on CUDA alone, so the reference comes from plain ops that follow cuDNN's definition. "
    "Compare one answer with the model's own on a GPU."
)


def without_cuda_ops(model: LoadedModel) -> LoadedModel:
    model, graph = read_ahead(model)
    if not any(node.op in CUDNN_RNNS for node in graph.all_nodes()):
        return model
    plain: Graph = model.read()
    run_passes((*FREEZE, *TIDY, lower_cudnn), plain, {})

    def answer(feed: Feed) -> dict[str, Array]:
        return run_graph(plain, feed)

    return replace(model, origin=None, answer=answer, runner=lambda _: answer, warnings=[*model.warnings, WARNING])
