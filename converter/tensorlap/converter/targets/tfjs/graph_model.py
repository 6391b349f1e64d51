"""A graph model, for `tf.loadGraphModel`, and beside it the graph for our runtime."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from posixpath import dirname

import numpy as np

from tensorlap.bundle.manifest import BackendSupport
from tensorlap.converter.arrays import Array, Predictor
from tensorlap.converter.graph.execution import run_graph
from tensorlap.converter.graph.kernels import ports
from tensorlap.converter.graph.nodes import LOOKUP, Graph, Node
from tensorlap.converter.quantise.plan import quantise
from tensorlap.converter.report import PassLog
from tensorlap.converter.targets.lowering import lower
from tensorlap.converter.targets.names import plain_name
from tensorlap.converter.targets.packing import Draft
from tensorlap.converter.targets.shards import planned_first, write_shards
from tensorlap.converter.targets.target import DraftContext
from tensorlap.converter.targets.tensorlap.graph_file import GraphFile
from tensorlap.converter.targets.tensorlap.lowering import own_graph
from tensorlap.converter.targets.tfjs.advice import way_round
from tensorlap.converter.targets.tfjs.checking import Checked, check
from tensorlap.converter.targets.tfjs.graph_def import for_tfjs
from tensorlap.converter.targets.tfjs.heading import heading
from tensorlap.converter.targets.tfjs.intermediates import write_intermediates
from tensorlap.converter.targets.tfjs.obstacles import describe, find_obstacles, refusal
from tensorlap.converter.targets.tfjs.size_check import size_check

# A constant that one of these reads is a threshold, a key or an index: a small change in it is a jump in the answer.
DECIDES = (
    "Cast", "Ceil", "Equal", "Floor", "Greater", "Less", LOOKUP, "LowerBound", "NonMaxSuppression", "NotEqual",
    "Pow", "Range", "Round", "UpperBound",
)  # fmt: skip
NOTABLE_ERROR = 0.02


def graph_model(context: DraftContext) -> Draft:
    options = context.options.write
    scopes = _scopes(context.graph)
    checked = _lowered_and_checked(context)
    lowered, graph = checked.lowered, checked.lowered.graph
    backends = checked.backends
    overlooked = describe(find_obstacles(graph, context.target.ops)) if options.skip_op_check else []
    if unchecked := [f"Let through by --skip_op_check: {line}" for line in overlooked]:
        backends = {
            name: BackendSupport(
                verdict="fails" if was.verdict == "fails" else "doubtful", reasons=was.reasons + unchecked
            )
            for name, was in backends.items()
        }

    guards = context.model.guards_on(graph)
    export = for_tfjs(graph, size_check(graph, guards))
    weights = {name: node.array for name, node in export.constants.items() if node.array is not None}
    deciding = {value.node for node in graph.all_nodes() if node.op.startswith(DECIDES) for value in node.inputs}
    exact = {name for name, node in export.constants.items() if node in deciding or not weights[name].ndim}
    own = own_graph(lowered.shared, checked.answers, options.optimize)
    graph_file = GraphFile(own, export.names, weights, context.model.state, guards)
    # Rounding a weight that only TF.js reads would give the two runtimes different answers.
    exact |= {name for name in weights.keys() - graph_file.constants.shared if np.count_nonzero(weights[name])}
    substitute = partial(_with_weights, graph, export.constants)
    quantised = quantise(weights, exact, substitute, checked.answers, options, context.announce, context.examiner)
    running = partial(quantised.running, substitute)
    folded = any(log.name.startswith("fold_scale") and log.rewrites for log in lowered.passes)
    if folded and "uint8" in options.quantize and quantised.report and (quantised.report.error or 0) > NOTABLE_ERROR:
        quantised.warnings.append("Folding scales into weights widens their range. --no-optimize may lose less.")

    def capture(folder: Path) -> list[str]:
        if not options.intermediates:
            return []
        with running():
            return write_intermediates(graph, export.names, quantised.cases, folder)

    return Draft(
        document=heading("graph-model") | export.document,
        write_weights=partial(write_shards, planned_first(weights), quantised.packed, options.shard_bytes),
        write_own_graph=partial(graph_file.write_weights, options.shard_bytes),
        inputs=ports(graph.inputs),
        outputs=ports(graph.outputs),
        cases=quantised.cases,
        tolerance=checked.answers.tolerance,
        proves_nothing=checked.answers.prove_nothing,
        against="quantised" if quantised.packed else "python",
        quantisation=quantised.report,
        backends=backends,
        passes=_together([*lowered.passes, *own.passes]),
        warnings=[*checked.warnings, *own.warnings, *quantised.warnings],
        limits=checked.limits,
        state=context.model.state,
        guards=guards,
        scopes=scopes,
        running=running,
        write_intermediates=capture,
    )


def _together(logs: Sequence[PassLog]) -> list[PassLog]:
    """A pass that both targets run is listed once."""
    firsts: dict[str, PassLog] = {}
    for log in logs:
        firsts.setdefault(log.name, log)
    return list(firsts.values())


def _scopes(graph: Graph) -> list[str]:
    """An op's helpers are named after it, which does not make it a scope."""
    ops = {node.name for node in graph.all_nodes() if node.inputs}
    return sorted(map(plain_name, set(map(dirname, ops)) - ops - {""}))


def _lowered_and_checked(context: DraftContext) -> Checked:
    graph, options = context.graph, context.options.write
    lowered = lower(graph, context.target.passes, context.announce, options.optimize)
    if obstacles := find_obstacles(graph, context.target.ops, any_op=options.skip_op_check):
        context.announce("Looking for a way round")
        advice = way_round(context.model, context.options.load, obstacles, context.target)
        raise refusal(obstacles, context.options.name or context.model.name, advice)
    feeds = context.user_samples.feeds
    return check(context.model, context.options.load, lowered, context.announce, feeds, options.quantises)


@contextmanager
def _with_weights(graph: Graph, constants: Mapping[str, Node], weights: Mapping[str, Array]) -> Iterator[Predictor]:
    own = {name: constants[name].array for name in weights}
    for name, array in weights.items():
        constants[name].array = array
    try:
        yield partial(run_graph, graph)
    finally:
        for name, original in own.items():
            constants[name].array = original
