"""A model whose weights are in int8 or int4, and which only our runtime can run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tensorlap.bundle.manifest import INTEGERS_NOT_FOR_TFJS, OWN_RUNTIME, BackendSupport
from tensorlap.bundle.tfjs_model import OWN_MODEL_FORMAT, Json
from tensorlap.common.progress import Announce
from tensorlap.converter.arrays import Feed
from tensorlap.converter.graph.nodes import Graph
from tensorlap.converter.options import WriteOptions
from tensorlap.converter.quantise.encodings import Choice
from tensorlap.converter.quantise.integer_offers import IntegerOffers
from tensorlap.converter.quantise.matrices import IntegerMatrix
from tensorlap.converter.quantise.weights import Weight, weights_of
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

NO_INTERMEDIATES = "It keeps no intermediate values, since those are for a model that TF.js can run too."


def integer_model(
    draft: Draft, own: OwnGraph, answers: Answers, sampler: Sampler, context: DraftContext
) -> Draft | None:
    """None if no weight is to be in integers. TF.js can then run the model too."""

    def calibration() -> Sequence[Feed]:
        return calibration_feeds(
            context.user_samples, slots_of(context.model, own.graph), sampler, answers.cases, answers.guess
        )

    offers = offers_for(own.graph, weights_of(own.graph), calibration, context.announce)
    quantised = quantise(offers, draft, answers, context)
    if not quantised.has_integers:
        return None
    options = context.options.write
    alone = for_own_runtime_alone(
        with_price(draft, quantised), own, offers.by_name, quantised.choice, INTEGERS_NOT_FOR_TFJS, options
    )
    return replace(alone, public=public_cases(quantised, sampler, context))


def offers_for(
    graph: Graph,
    weights: Sequence[Weight],
    calibration: Callable[[], Sequence[Feed]],
    announce: Announce,
    runs_for_each_token: bool = False,
) -> IntegerOffers:
    name = Names()
    named = {name(weight.node, weight.node.name): weight for weight in weights}
    constants = {name(node, node.name): node.array for node in graph.all_nodes() if node.array is not None}
    others = {key: array for key, array in constants.items() if key not in named and array.size > 1}
    return IntegerOffers(graph, named, others, calibration, announce, runs_for_each_token)


def for_own_runtime_alone(
    draft: Draft, own: OwnGraph, weights: Mapping[str, Weight], choice: Choice, reason: str, options: WriteOptions
) -> Draft:
    """`reason` is why it has no graph for TF.js."""

    def write_graph(folder: Path) -> Json:
        expanded = {}
        for key, each in choice.items():
            if isinstance(each, IntegerMatrix):
                read_integers(weights[key], each)
            elif not read_halves(own.graph, weights[key], each):
                expanded[weights[key].node] = each
        return GraphFile(own, {}, {}, draft.state, draft.guards, expanded).write_weights(options.shard_bytes, folder)

    refused = BackendSupport(verdict="fails", reasons=[reason])
    return replace(
        draft,
        document={"format": OWN_MODEL_FORMAT, "convertedBy": draft.document["convertedBy"], "note": reason},
        write_weights=lambda folder: [],
        write_own_graph=write_graph,
        backends={key: each if key.startswith(OWN_RUNTIME) else refused for key, each in draft.backends.items()},
        limits=[],
        write_intermediates=lambda folder: [NO_INTERMEDIATES] if options.intermediates else [],
    )
