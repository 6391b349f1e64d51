"""The `onnx` package's own tests of single ops, through the importer and every pass, against their stored answers."""

import tempfile
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import tensorflow as tf
from onnx.backend.test.case.node import collect_testcases

from scripts.walk.comparison import Outcome
from tensorlap.converter import ConversionError
from tensorlap.converter.arrays import Array
from tensorlap.converter.differences import TOLERANCE, largest, relative_error
from tensorlap.converter.graph.execution import run_graph
from tensorlap.converter.graph.kernels import KERNELS
from tensorlap.converter.graph.nodes import Graph
from tensorlap.converter.options import LoadOptions
from tensorlap.converter.sources.onnx.files import parts_of
from tensorlap.converter.sources.onnx.model import load_onnx
from tensorlap.converter.sources.onnx.ops.operands import TYPES
from tensorlap.converter.targets.lowering import lower
from tensorlap.converter.targets.tfjs.obstacles import find_obstacles
from tensorlap.converter.targets.tfjs.order import PASSES
from tensorlap.converter.verify.reference import LOW_PRECISION_TOLERANCES

PINNED = "With constant settings."
LEFT_OUT = ("Bernoulli", "Multinomial", "Random", "training")


def node_cases() -> Iterator[Any]:
    """Those on tensors of floats, integers and booleans, without training or random numbers."""
    with warnings.catch_warnings(action="ignore"):
        cases: list[Any] = collect_testcases()
    for case in cases:
        graph = case.model.graph
        types = [TYPES.get(port.type.tensor_type.elem_type, tf.string) for port in [*graph.input, *graph.output]]
        words = [case.name, *(f"{node.domain} {node.op_type}" for node in parts_of(graph, onnx.NodeProto))]
        if tf.string not in types and not any(word in text for word in LEFT_OUT for text in words):
            yield case


def outcome_of(case: Any) -> Outcome:
    """A test feeds axes, shapes and scales as inputs. If that is refused, they are pinned, as a real model has them."""
    [(given, expected), *_] = case.data_sets
    feed = dict(zip([port.name for port in case.model.graph.input], map(_as_array, given), strict=False))
    settings = [name for name, x in list(feed.items())[1:] if x.ndim <= 1]
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(case.model, path := Path(folder, "model.onnx"))
        graph, refusal = _lowered(path, {})
        if is_pinned := graph is None and bool(settings):
            graph, refusal = _lowered(path, {name: feed[name] for name in settings})
    if graph is None:
        return Outcome("refused", refusal)
    try:
        found = run_graph(graph, feed)
    except tf.errors.OpError:
        return Outcome("refused", "TensorFlow cannot run it on these types or values.")
    for ours, theirs in zip(found.values(), map(_as_array, expected), strict=True):
        tolerance = LOW_PRECISION_TOLERANCES.get(tf.as_dtype(theirs.dtype), TOLERANCE)
        if (share := relative_error(ours, theirs, largest(theirs) or 1)) > tolerance:
            return Outcome("wrong", f"It differs by {share:.2g}.")
    return Outcome("matches", PINNED if is_pinned else "")


def _lowered(path: Path, pins: Mapping[str, Array]) -> tuple[Graph | None, str]:
    try:
        graph = load_onnx("model", path, LoadOptions()).read_pinned(pins)
        lower(graph, PASSES, lambda _: None)
    except ConversionError as error:
        return None, str(error).replace(str(path), "It")
    obstacles = find_obstacles(graph, KERNELS)
    return (None, f"{next(iter(obstacles))}.") if obstacles else (graph, "")


def _as_array(value: Any) -> Array:
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def walk_nodes(only: Sequence[str]) -> list[tuple[str, Outcome]]:
    """Each with the op that it tests. A case that spells an op out in others counts for that op."""
    cases = list(node_cases())
    ops = {case.name: case.model.graph.node[-1].op_type for case in cases}
    outcomes = []
    for case in cases:
        op = ops.get(case.name.partition("_expanded")[0], ops[case.name])
        if not only or op in only:
            outcomes.append((op, outcome := outcome_of(case)))
            if outcome.verdict != "matches":
                print(f"{case.name:70}{outcome}", flush=True)
    return outcomes


def node_table(outcomes: Sequence[tuple[str, Outcome]]) -> str:
    by_op = defaultdict(list)
    for op, outcome in sorted(outcomes, key=lambda pair: pair[0]):
        by_op[op].append(outcome)
    faults = {op: [each for each in own if each.verdict != "matches"] for op, own in by_op.items()}
    right, wrong = (sum(each.verdict == verdict for _, each in outcomes) for verdict in ("matches", "wrong"))
    pinned, share = sum(each.detail == PINNED for _, each in outcomes), right / (len(outcomes) or 1)
    return "\n".join(
        [
            f"{right:,} of {len(outcomes):,} cases of onnx {onnx.__version__} are right ({share:.1%}), "
            f"{pinned} of them once their axes, shapes or scales are constant. {wrong or 'None'} is wrong, and the "
            "rest are refused.",
            "",
            f"Every case is right for {', '.join(f'`{op}`' for op in by_op if not faults[op])}.",
            "",
            "| Op | Right | Why not the first of the others |",
            "|---|---|---|",
            *(
                f"| `{op}` | {len(by_op[op]) - len(own)} of {len(by_op[op])} | {own[0].detail} |"
                for op, own in faults.items()
                if own
            ),
        ]
    )
