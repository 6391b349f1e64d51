"""From which size of integers each backend can give a wrong answer.

A GPU computes on integers as float32. A small one stays exact, and a large one stays close, which is enough to index
a table, to compare with a small one or to become a float. A remainder, a hash or an output needs every digit.
"""

from __future__ import annotations

import bisect
import functools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import tensorflow as tf

from tensorlap.common.errors import first_few
from tensorlap.converter.graph.kernels import ANY_RANK, GPUS, LARGEST_GPU_INTEGER
from tensorlap.converter.graph.nodes import INPUT, LOOKUP, WHILE, Graph, Node, Value
from tensorlap.converter.graph.ranges import (
    FREE_SIZE,
    INT32_LIMIT,
    MATRIX_PRODUCTS,
    PICKS,
    PRODUCTS,
    QUOTIENTS,
    Range,
    ranges_of,
)
from tensorlap.converter.targets.assessment import Assessment, Caveat
from tensorlap.converter.targets.tfjs.obstacles import BOTH_RUNTIMES, EVERY_BACKEND

Flaw = tuple[Sequence[str], str]  # the backends that have it, and what they do
ROUNDED = GPUS, f"A GPU rounds integers past {LARGEST_GPU_INTEGER:,}"
OVERFLOWED = EVERY_BACKEND, "A 64-bit integer overflows the 32 bits of a browser"  # our runtime refuses that
UNWRAPPED = GPUS, "A GPU does not wrap an int32 that overflows"
AS_FLOATS = BOTH_RUNTIMES, "Powers and matrix products of integers are computed as floats"
AS_DOUBLES = ("cpu",), "JavaScript rounds products past 2⁵³ before it wraps them"

COMPARISONS = {"Equal", "Greater", "GreaterEqual", "Less", "LessEqual", "LowerBound", "NotEqual", "UpperBound"}
ADDITIONS = {"Add", "AddN", "AddV2", "BiasAdd", "Cumsum", "Mean", "SquaredDifference", "Sub", "Sum"}
STAY_CLOSE = {
    *PICKS, *PRODUCTS, *ADDITIONS, "Abs", "Cast", "ClipByValue", "Maximum", "Minimum", "Mul", "Neg", "Relu", "Relu6",
    "Sign", "Square",
}  # fmt: skip
IGNORE_VALUES = {"OnesLike", "Rank", "Shape", "ShapeN", "Size", "ZerosLike"}
NEED_NO_DIGITS = {"Bucketize", "OneHot"}  # they compare with constants
ON_IDS = {
    *QUOTIENTS, *COMPARISONS, "AsString", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "FloorMod", "Invert", "Mod",
    "RightShift", "SparseCross", "TruncateMod",
}  # fmt: skip
TAKE_SIZES = {"BroadcastTo", "Fill", "MirrorPad", "Pad", "PadV2", "Tile"}


def integer_limits(graph: Graph) -> Assessment:
    at_most = _Walk(graph, INT32_LIMIT)
    walk = functools.cache(functools.partial(_Walk, graph))
    caveats, on_all, on_some = [], INT32_LIMIT - 1, INT32_LIMIT - 1
    for flaw, places in at_most.faults.items():
        backends, text = flaw
        limits = range(1 if flaw in walk(1).faults else INT32_LIMIT)  # a search walks the whole graph 31 times
        first_wrong = bisect.bisect_left(limits, True, key=lambda limit: flaw in walk(limit).faults)
        safe = max(first_wrong - 1, 0)
        sources = first_few(at_most.sources)
        when = f"once a value of {sources} passes ±{safe:,}" if safe and at_most.sources else "whatever the inputs"
        # Only the last bit of int32 is lost then, as in x + 1.
        is_remote = safe >= INT32_LIMIT // 2
        caveats.append(Caveat(backends, f"{text}, so {first_few(list(places))} can be wrong {when}.", not is_remote))
        on_all, on_some = min(on_all, safe), min(on_some, safe if "wasm" in backends else on_some)
    return Assessment(caveats, (on_all, on_some) if at_most.reads_ids and not at_most.sizes_follow_values else ())


@dataclass(frozen=True)
class _Held:
    """What is known of a tensor in a browser."""

    range: Range
    flaws: frozenset[Flaw] = frozenset()

    def __or__(self, other: _Held) -> _Held:
        return _Held(self.range | other.range, self.flaws | other.flaws)


class _Walk:
    """Through a graph whose integer inputs, and casts from floats, stay within `limit`."""

    def __init__(self, graph: Graph, limit: int) -> None:
        self._limit = limit
        self.faults: dict[Flaw, dict[str, None]] = defaultdict(dict)
        self.sources: list[str] = []
        self.reads_ids = self.sizes_follow_values = False
        starts = [self._outputs(value.node, [])[0] for value in graph.parameters]
        for name, held in zip(graph.outputs, self._through(graph, starts), strict=True):
            self._blame(name, held.flaws)

    def _through(self, graph: Graph, arguments: Sequence[_Held]) -> list[_Held]:
        found = {value.node: [argument] for value, argument in zip(graph.parameters, arguments, strict=True)}
        for node in graph.nodes():
            if node not in found:
                found[node] = self._outputs(node, [found[x.node][x.index] for x in node.inputs])
        return [found[value.node][value.index] for value in graph.results]

    def _outputs(self, node: Node, inputs: list[_Held]) -> list[_Held]:
        if node.op == WHILE:
            return self._loop(node, inputs)
        if node.bodies:
            results = zip(*(self._through(body, inputs[1:]) for body in node.bodies.values()), strict=True)
            return [functools.reduce(_Held.__or__, each) for each in results]
        ranges = ranges_of(node, [each.range for each in inputs], self._limit)
        kept = self._flaws_handed_on(node, inputs)
        return [self._stored(output, exact, kept) for output, exact in zip(node.outputs, ranges, strict=True)]

    def _loop(self, loop: Node, starts: list[_Held]) -> list[_Held]:
        """A variable that grows by no more each step is taken to go on so, and any other to fill its type."""

        def step(before: list[_Held]) -> list[_Held]:
            return [a | b for a, b in zip(before, self._through(loop.bodies["body"], before), strict=True)]

        self.sizes_follow_values |= any(
            each.range.is_wide and _is_integer(x) for each, x in zip(starts, loop.inputs, strict=True)
        )
        once = step(starts)
        twice = step(once)
        ends = []
        for start, first, second, value in zip(starts, once, twice, loop.inputs, strict=True):
            growth = second.range.peak - first.range.peak
            if growth > first.range.peak - start.range.peak + FREE_SIZE:
                second = replace(second, range=Range.of_type(value.type.dtype))
            elif growth > 0:
                second = replace(
                    second, range=second.range + Range(-growth * FREE_SIZE * (second.range.low < 0), growth * FREE_SIZE)
                )
            ends.append(second)
        self._through(loop.bodies["cond"], ends)
        return step(ends)

    def _flaws_handed_on(self, node: Node, inputs: list[_Held]) -> frozenset[Flaw]:
        """Blames the node for those that it cannot bear."""
        op = node.op
        pairs = [(position, each) for position, each in enumerate(inputs) if _is_integer(node.inputs[position])]
        if op.startswith(("Gather", "SparseSegment", "TensorListGather")):  # Python refuses an index that is large
            pairs = [(position, each) for position, each in pairs if position != 1]
        if op in IGNORE_VALUES or not pairs:
            return frozenset()
        flaws = frozenset[Flaw]().union(*(each.flaws for _, each in pairs))
        wide = [position for position, each in pairs if each.range.is_wide]
        self.sizes_follow_values |= op in TAKE_SIZES and (0 if op == "Fill" else 1) in wide
        if op in STAY_CLOSE or "TensorList" in op:
            if op in ADDITIONS and _may_cancel(node, [each.range for _, each in pairs]):
                self._blame(node.name, [ROUNDED])
            if all(map(_is_integer, node.outputs)):
                return flaws
            self._blame(node.name, flaws - {ROUNDED})
            return frozenset()
        self._blame(node.name, flaws - {ROUNDED})
        if op == LOOKUP:  # a table is on the CPU, where an input arrives whole
            is_fault = {0, 2} <= set(wide) and node.inputs[0].node.op not in ANY_RANK
        elif op in COMPARISONS:
            is_fault = len(wide) == 2 and (ROUNDED in flaws or any(x.is_constant for x in node.inputs))
        elif op in QUOTIENTS or op.endswith("Mod"):
            is_fault = 0 in wide or (1 in wide and inputs[0].range.low < 0)
        else:
            is_fault = bool(wide) and op not in NEED_NO_DIGITS
            self.sizes_follow_values |= is_fault and op not in ON_IDS
        self.reads_ids |= is_fault and op in ON_IDS
        self._blame(node.name, [ROUNDED] if is_fault else [])
        return frozenset()

    def _stored(self, output: Value, exact: Range, flaws: frozenset[Flaw]) -> _Held:
        node, dtype = output.node, output.type.dtype
        if not _is_integer(output):
            return _Held(exact)
        if node.array is not None:  # a constant this large is a bound that is never reached, or is refused later
            return _Held(exact.within(Range.of_type(tf.int32)))
        is_from_float = node.op == "Cast" and node.inputs[0].type.dtype.is_floating
        if (node.op == INPUT or is_from_float) and exact.is_wide and node.name not in self.sources:
            self.sources.append(node.name)
        is_picked = node.op in PICKS or "TensorList" in node.op
        if not exact.is_wide:
            flaws -= {ROUNDED}
        elif not (is_from_float or is_picked) or any(x.is_constant and _is_wide_operand(x) for x in node.inputs):
            flaws |= {ROUNDED}
        if exact.is_wide and (node.op == "Pow" or any(part in node.op for part in MATRIX_PRODUCTS)):
            self._blame(node.name, [AS_FLOATS])
        own = Range.of_type(tf.int32 if dtype == tf.variant else dtype)
        if exact == exact.within(own):
            return _Held(exact, flaws)
        if dtype.size < 4:  # wrap_small_integers takes a remainder
            self._blame(node.name, flaws | ({ROUNDED} if exact.is_wide else set()))
            return _Held(own)
        flaws |= {UNWRAPPED} if dtype == tf.int32 else {OVERFLOWED}
        return _Held(own, flaws | ({AS_DOUBLES} if dtype == tf.int32 and exact.peak > 2**53 else set()))

    def _blame(self, place: str, flaws: Sequence[Flaw] | frozenset[Flaw]) -> None:
        for flaw in sorted(flaws):
            self.faults[flaw][place] = None


def _is_integer(value: Value) -> bool:
    """Or a list, which may hold integers."""
    return bool(value.type.dtype.is_integer or value.type.dtype == tf.variant)


def _is_wide_operand(constant: Value) -> bool:
    return _is_integer(constant) and ranges_of(constant.node, [])[0].is_wide


def _may_cancel(node: Node, ranges: list[Range]) -> bool:
    """Whether large terms of both signs may leave a small sum, whose digits they did not keep."""
    if node.op in ("Cumsum", "Mean", "Sum"):
        return ranges[0].is_wide and ranges[0].low < 0 < ranges[0].high
    terms = [ranges[0], -ranges[1]] if node.op in ("SquaredDifference", "Sub") else ranges
    return any(
        a.high > LARGEST_GPU_INTEGER / 2 and b.low < -LARGEST_GPU_INTEGER / 2 and (a.is_wide or b.is_wide)
        for i, a in enumerate(terms)
        for j, b in enumerate(terms)
        if i != j
    )
