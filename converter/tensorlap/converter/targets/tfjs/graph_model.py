"""A graph model, for `tf.loadGraphModel`, and beside it the graph for our runtime."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from posixpath import dirname

import numpy as np

from tensorlap.bundle.manifest import BackendSupport
from tensorlap.bundle.tfjs_model import Json
from tensorlap.converter.arrays import Case
from tensorlap.converter.graph.execution import run_graph, with_constants
from tensorlap.converter.graph.kernels import ports
from tensorlap.converter.graph.nodes import Graph
from tensorlap.converter.quantise.offers import Offers
from tensorlap.converter.quantise.weights import deciding
from tensorlap.converter.report import PassLog
from tensorlap.converter.targets.lowering import lower
from tensorlap.converter.targets.names import plain_name
from tensorlap.converter.targets.original_id import original_id
from tensorlap.converter.targets.packing import Draft
from tensorlap.converter.targets.quantised_draft import packed_in, quantise, with_price
from tensorlap.converter.targets.shards import planned_first, write_shards
from tensorlap.converter.targets.target import DraftContext
from tensorlap.converter.targets.tensorlap.encoded_ops import read_shared_halves
from tensorlap.converter.targets.tensorlap.graph_file import GraphFile
from tensorlap.converter.targets.tensorlap.integer_model import integer_model
from tensorlap.converter.targets.tensorlap.lowering import own_graph
from tensorlap.converter.targets.tfjs.advice import way_round
from tensorlap.converter.targets.tfjs.checking import Checked, check
from tensorlap.converter.targets.tfjs.graph_def import for_tfjs
from tensorlap.converter.targets.tfjs.heading import heading
from tensorlap.converter.targets.tfjs.intermediates import write_intermediates
from tensorlap.converter.targets.tfjs.obstacles import describe, find_obstacles, refusal
from tensorlap.converter.targets.tfjs.size_check import size_check

# These passes scale a weight's channels, or join two weights, which would take a quantised one off its grid.
MIX_CHANNELS = ("fold_scale_before", "merge_branches")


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
    own = own_graph(lowered.shared, checked.answers, options.optimize)
    graph_file = GraphFile(own, export.names, weights, context.model.state, guards)

    def capture(
        cases: Sequence[Case], running: Callable[[], AbstractContextManager[object]], folder: Path
    ) -> list[str]:
        with running():
            return write_intermediates(graph, export.names, cases, folder) if options.intermediates else []

    def quantised(draft: Draft) -> Draft:
        if options.allows_integers and (found := integer_model(draft, own, checked.answers, lowered.sampler, context)):
            return found
        return for_both_runtimes(draft) if options.quantises or context.model.as_published else draft

    def for_both_runtimes(draft: Draft) -> Draft:
        decisive = deciding(graph)
        exact = {name for name, node in export.constants.items() if node in decisive or not weights[name].ndim}
        # Rounding a weight that only TF.js reads would give the two runtimes different answers.
        exact |= {name for name in weights.keys() - graph_file.constants.shared if np.count_nonzero(weights[name])}
        offers = Offers(weights, exact, partial(with_constants, graph, export.constants))
        found = quantise(offers, draft, checked.answers, context)
        packed = packed_in(found.choice)

        def write_own_graph(folder: Path) -> Json:
            read_shared_halves(own.graph, graph_file, packed)
            rewritten = GraphFile(own, export.names, weights, context.model.state, guards)
            return rewritten.write_weights(options.shard_bytes, folder)

        return replace(
            with_price(draft, found),
            write_weights=partial(write_shards, planned_first(weights), packed, options.shard_bytes),
            write_own_graph=write_own_graph,
            write_intermediates=partial(capture, found.cases, found.running),
        )

    return Draft(
        document=heading("graph-model") | export.document,
        write_weights=partial(write_shards, planned_first(weights), {}, options.shard_bytes),
        write_own_graph=partial(graph_file.write_weights, options.shard_bytes),
        inputs=ports(graph.inputs),
        outputs=ports(graph.outputs),
        cases=checked.answers.cases,
        tolerance=checked.answers.tolerance,
        proves_nothing=checked.answers.prove_nothing,
        backends=backends,
        passes=_together([*lowered.passes, *own.passes]),
        warnings=[*checked.warnings, *own.warnings],
        limits=checked.limits,
        state=context.model.state,
        guards=guards,
        scopes=scopes,
        original_id=original_id(graph, weights),
        running=partial(nullcontext, partial(run_graph, graph)),
        quantised=quantised if options.quantises or context.model.has_integers else None,
        write_intermediates=partial(capture, checked.answers.cases, nullcontext),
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
    spoiling = MIX_CHANNELS if context.model.has_integers else ()
    lowered = lower(
        graph, context.target.passes, context.announce, options.optimize, lambda site: site[0] not in spoiling
    )
    if obstacles := find_obstacles(graph, context.target.ops, any_op=options.skip_op_check):
        context.announce("Looking for a way round")
        advice = way_round(context.model, context.options.load, obstacles, context.target)
        raise refusal(obstacles, context.options.name or context.model.name, advice)
    feeds = context.user_samples.feeds
    return check(
        context.model,
        context.options.load,
        lowered,
        context.announce,
        feeds,
        options.quantises or context.model.has_integers,
    )
