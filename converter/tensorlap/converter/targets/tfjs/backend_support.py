"""What each backend will make of a graph: from its kernels, its caveats, and the values seen on the samples."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tensorlap.bundle.manifest import OWN_RUNTIME, BackendSupport
from tensorlap.common.errors import first_few
from tensorlap.converter.arrays import too_large
from tensorlap.converter.graph.kernels import ANY_RANK, GPUS, LARGEST_GPU_INTEGER, MAX_RANK
from tensorlap.converter.graph.nodes import CONSTANT, LOOKUP, Graph, Node
from tensorlap.converter.targets.assessment import Caveat
from tensorlap.converter.targets.tfjs.obstacles import BOTH_RUNTIMES, MISSING_KERNELS, OWN_BACKENDS
from tensorlap.converter.targets.tfjs.undefined_values import UndefinedValues

TEXTURE_SIDE, BUFFER_BYTES, LARGEST_HALF = 4096, 128 * 2**20, 65_504

Risk = tuple[Sequence[str], str]  # the backends that it concerns, and the warning
TOO_LARGE_FOR_TEXTURE = ("webgl",), f"A tensor does not fit the {TEXTURE_SIDE} px textures of many phones"
TOO_LARGE_FOR_BUFFER = (
    ("webgpu", f"{OWN_RUNTIME}webgpu"),
    "A tensor is past the 128 MiB that WebGPU promises for a buffer",
)
OVERFLOWS_HALF = ("webgl",), f"Values past {LARGEST_HALF:,} overflow the half precision of some phones"
INEXACT_INTEGER = GPUS, f"A GPU rounds integers past {LARGEST_GPU_INTEGER:,}"
TOO_DEEP = GPUS, f"A tensor of unknown rank turns out to have more than {MAX_RANK} dimensions, which breaks shaders"
UNDEFINED_CAST = (
    BOTH_RUNTIMES,
    "A float is cast to an integer type that cannot hold it, with no defined result",
)


class Observer:
    """Call it with each node as it runs."""

    def __init__(self, graph: Graph) -> None:
        self._undefined = UndefinedValues(graph)
        self._risks: dict[Risk, dict[str, None]] = defaultdict(dict)

    @property
    def risks(self) -> dict[Risk, dict[str, None]]:
        """With the nodes at which each was seen."""
        return self._risks | ({UNDEFINED_CAST: self._undefined.used_at} if self._undefined.used_at else {})

    def __call__(self, node: Node, inputs: Sequence[tf.Tensor], outputs: Sequence[tf.Tensor]) -> None:
        found: list[Risk] = []
        if node.op not in ANY_RANK and any(len(tensor.shape) > MAX_RANK for tensor in [*inputs, *outputs]):
            found.append(TOO_DEEP)
        self._undefined.follow(node, inputs, outputs)
        inputs = [self._undefined.zeroed(value.node, tensor) for value, tensor in zip(node.inputs, inputs, strict=True)]
        outputs = [self._undefined.zeroed(node, tensor) for tensor in outputs]
        for tensor in outputs:
            count, peak = tensor.shape.num_elements(), _peak(tensor)
            found += [TOO_LARGE_FOR_TEXTURE] if count > TEXTURE_SIDE**2 else []
            found += [TOO_LARGE_FOR_BUFFER] if 4 * count > BUFFER_BYTES else []
            found += [OVERFLOWS_HALF] if tensor.dtype.is_floating and peak > LARGEST_HALF else []
            if node.op != CONSTANT and peak >= 2**31 and tensor.dtype.is_integer and tensor.dtype != tf.int32:
                raise too_large(node.name, int(peak), "int32")
            if tensor.dtype == tf.float64 and peak > tf.float32.max:
                raise too_large(node.name, peak, "float32")
        # Tables work on the CPU, and a constant this large is a bound that is never reached.
        if node.op not in ANY_RANK or (node.op == LOOKUP and node.inputs[0].node.op not in ANY_RANK):
            operands = [tensor for tensor, value in zip(inputs, node.inputs, strict=True) if not value.is_constant]
            if node.op != "Cast" and any(
                x.dtype.is_integer and _peak(x) > LARGEST_GPU_INTEGER for x in [*operands, *outputs]
            ):
                found.append(INEXACT_INTEGER)
        for risk in found:
            self._risks[risk][node.name] = None


def judge_backends(graph: Graph, observer: Observer, caveats: Sequence[Caveat]) -> dict[str, BackendSupport]:
    """TF.js's, and then our runtime's."""
    nodes, verdicts = graph.all_nodes(), {}
    for backend, missing in [*MISSING_KERNELS.items(), *((name, ()) for name in OWN_BACKENDS)]:
        lacking: dict[str, list[str]] = defaultdict(list)
        for node in nodes:
            if node.op in missing:
                lacking[node.op].append(node.name)
        faults = [f"It has no kernel for {op} ({first_few(names)})." for op, names in lacking.items()]
        doubts = [each.text for each in caveats if each.is_doubt and backend in each.backends]
        doubts += [
            f"{text} ({first_few(list(at))})."
            for (backends, text), at in observer.risks.items()
            if backend in backends and not any(doubt.startswith(text) for doubt in doubts)
        ]
        verdict = BackendSupport(verdict="fails" if faults else "doubtful" if doubts else "ok", reasons=faults + doubts)
        verdicts[backend] = verdict
    return verdicts


def _peak(tensor: tf.Tensor) -> float:
    """The largest finite magnitude."""
    if not (tensor.dtype.is_floating or tensor.dtype.is_integer):
        return 0
    values = np.asarray(memoryview(tensor) if tensor.dtype == tf.float32 else tensor)
    values = values.astype(np.float32) if tensor.dtype == tf.bfloat16 else values
    peak = max(float(values.max(initial=0)), -float(values.min(initial=0)))
    return peak if np.isfinite(peak) else float(np.abs(values[np.isfinite(values)]).max(initial=0))
