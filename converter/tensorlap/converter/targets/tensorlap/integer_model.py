"""A model whose weights are in int8 or int4, and which only our runtime can run."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tensorlap.bundle.manifest import NOT_FOR_TFJS, OWN_RUNTIME, BackendSupport
from tensorlap.bundle.tfjs_model import OWN_MODEL_FORMAT, Json
from tensorlap.converter.arrays import Feed
from tensorlap.converter.quantise.integer_offers import IntegerOffers
from tensorlap.converter.quantise.matrices import IntegerMatrix
from tensorlap.converter.quantise.weights import weights_of
from tensorlap.converter.samples.calibration import calibration_feeds
from tensorlap.converter.samples.generated import Sampler
from tensorlap.converter.samples.model_slots import slots_of
from tensorlap.converter.targets.names import Names
from tensorlap.converter.targets.packing import Draft
from tensorlap.converter.targets.quantised_draft import quantise, with_price
from tensorlap.converter.targets.target import DraftContext
from tensorlap.converter.targets.tensorlap.encoded_ops import read_halves, read_integers
from tensorlap.converter.targets.tensorlap.graph_file import GraphFile
from tensorlap.converter.targets.tensorlap.lowering import OwnGraph
from tensorlap.converter.targets.tensorlap.public_cases import public_cases
from tensorlap.converter.verify.reference import Answers

NO_INTERMEDIATES = "A model in int8 or int4 keeps no intermediate values, so a profile cannot find where it goes wrong."


def integer_model(
    draft: Draft, own: OwnGraph, answers: Answers, sampler: Sampler, context: DraftContext
) -> Draft | None:
    """None if no weight is to be in integers. TF.js can then run the model too."""
    graph, name = own.graph, Names()
    weights = {name(weight.node, weight.node.name): weight for weight in weights_of(graph)}
    constants = {name(node, node.name): node.array for node in graph.all_nodes() if node.array is not None}
    others = {key: array for key, array in constants.items() if key not in weights and array.size > 1}

    def calibration() -> Sequence[Feed]:
        return calibration_feeds(
            context.user_samples, slots_of(context.model, graph), sampler, answers.cases, answers.guess
        )

    offers = IntegerOffers(graph, weights, others, calibration, context.announce)
    quantised = quantise(offers, draft, answers, context)
    if not quantised.has_integers:
        return None

    def write_graph(folder: Path) -> Json:
        expanded = {}
        for key, each in quantised.choice.items():
            if isinstance(each, IntegerMatrix):
                read_integers(weights[key], each)
            elif not read_halves(graph, weights[key], each):
                expanded[weights[key].node] = each
        graph_file = GraphFile(own, {}, {}, draft.state, draft.guards, expanded)
        return graph_file.write_weights(context.options.write.shard_bytes, folder)

    refused = BackendSupport(verdict="fails", reasons=[NOT_FOR_TFJS])
    return replace(
        with_price(draft, quantised),
        document={"format": OWN_MODEL_FORMAT, "convertedBy": draft.document["convertedBy"], "note": NOT_FOR_TFJS},
        write_weights=lambda folder: [],
        write_own_graph=write_graph,
        backends={key: each if key.startswith(OWN_RUNTIME) else refused for key, each in draft.backends.items()},
        limits=[],
        public=public_cases(quantised, sampler, context),
        write_intermediates=lambda folder: [NO_INTERMEDIATES] if context.options.write.intermediates else [],
    )
