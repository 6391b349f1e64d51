"""Every kind of output, by the options `engine` and `layout`."""

from tensorlap.bundle.manifest import Engine, Layout
from tensorlap.converter.graph.kernels import KERNELS
from tensorlap.converter.targets.target import Target
from tensorlap.converter.targets.tfjs.graph_model import graph_model
from tensorlap.converter.targets.tfjs.layers_model import layers_model
from tensorlap.converter.targets.tfjs.official import official_model
from tensorlap.converter.targets.tfjs.order import PASSES

TARGETS: dict[tuple[Engine, Layout], Target] = {
    ("tensorlap", "graph"): Target(graph_model, PASSES, KERNELS),
    ("tensorlap", "layers"): Target(layers_model, reads_keras_layers=True),
    ("tensorflowjs", "graph"): Target(official_model),
    ("tensorflowjs", "layers"): Target(official_model, reads_keras_layers=True),
}
