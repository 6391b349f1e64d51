"""A layers model, for `tf.loadLayersModel`, which can go on training in the browser."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tensorlap.bundle.manifest import BackendSupport
from tensorlap.common.errors import ConversionError, first_few
from tensorlap.converter.arrays import Array, Predictor
from tensorlap.converter.graph.kernels import ports
from tensorlap.converter.quantise.offers import Offers
from tensorlap.converter.sources.keras.model import is_keras_model
from tensorlap.converter.targets.lowering import freeze
from tensorlap.converter.targets.packing import Draft
from tensorlap.converter.targets.quantised_draft import packed_in, quantise, with_price
from tensorlap.converter.targets.shards import write_shards
from tensorlap.converter.targets.target import DraftContext
from tensorlap.converter.targets.tfjs.heading import heading
from tensorlap.converter.targets.tfjs.layers.topology import Topology
from tensorlap.converter.targets.tfjs.obstacles import MISSING_KERNELS
from tensorlap.converter.verify.reference import collect_answers

USE_A_GRAPH = (
    "A graph model can hold far more, but cannot be trained: use --layout graph, or --output_format tfjs_graph_model."
)


def layers_model(context: DraftContext) -> Draft:
    model, graph, options = context.model, context.graph, context.options.write
    if not is_keras_model(model.origin):
        raise ConversionError(
            f"A layers model needs a Keras model: a whole one, or a functional one cut between layers. {USE_A_GRAPH}"
        )
    topology = Topology()
    description = topology.describe(model.origin)
    if topology.obstacles:
        lines = [f"  - {first_few(names)}: {reason}." for reason, names in topology.obstacles.items()]
        raise ConversionError("\n".join([f"{model.name} cannot be a layers model:", *lines, USE_A_GRAPH]))

    context.announce("Collecting the reference")
    answers = collect_answers(model, graph, freeze(graph, {}), context.user_samples.feeds, options.quantises)
    variables = {name: weight for name, weight in topology.weights.items() if not isinstance(weight, np.ndarray)}
    weights = {name: _value(weight).astype(np.float32, copy=False) for name, weight in topology.weights.items()}
    exact = weights.keys() - variables.keys()

    def quantised(draft: Draft) -> Draft:
        found = quantise(
            Offers(weights, exact, partial(_with_weights, model.answer, variables)), draft, answers, context
        )
        write_weights = partial(write_shards, weights, packed_in(found.choice), options.shard_bytes)
        return replace(with_price(draft, found), write_weights=write_weights)

    cautions = [f"{first_few(names)}: {caution}." for caution, names in topology.cautions.items()]
    return Draft(
        document=heading("layers-model") | {"modelTopology": {"backend": "tensorflow", "model_config": description}},
        write_weights=partial(write_shards, weights, {}, options.shard_bytes),
        inputs=ports(graph.inputs),
        outputs=ports(graph.outputs),
        cases=answers.cases,
        tolerance=answers.tolerance,
        proves_nothing=answers.prove_nothing,
        layout="layers",
        running=partial(nullcontext, model.answer),
        quantised=quantised if options.quantises else None,
        backends={backend: _verdict(backend, topology) for backend in MISSING_KERNELS},
        warnings=[*answers.warnings, *cautions],
    )


def _verdict(backend: str, topology: Topology) -> BackendSupport:
    faults = topology.webgpu_faults if backend == "webgpu" else {}
    reasons = [f"It gives wrong answers for {what} ({first_few(names)})." for what, names in faults.items()]
    return BackendSupport(verdict="fails" if reasons else "ok", reasons=reasons)


def _value(weight: Any) -> Array:
    return weight if isinstance(weight, np.ndarray) else np.asarray(weight.numpy())


@contextmanager
def _with_weights(run: Predictor, variables: Mapping[str, Any], weights: Mapping[str, Array]) -> Iterator[Predictor]:
    own = {name: _value(variables[name]) for name in weights}
    try:
        for name, array in weights.items():
            variables[name].assign(array.astype(own[name].dtype, copy=False))
        yield run
    finally:
        for name, original in own.items():
            variables[name].assign(original)
