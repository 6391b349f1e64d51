"""What each kind of output must say: which passes and ops it has, and how it is written."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field

from tensorlap.common.progress import Announce
from tensorlap.converter.graph.kernels import OpTypes
from tensorlap.converter.graph.nodes import Graph
from tensorlap.converter.options import ConvertOptions
from tensorlap.converter.samples.user_samples import UserSamples
from tensorlap.converter.sources.model import LoadedModel
from tensorlap.converter.targets.lowering import PassOrder
from tensorlap.converter.targets.packing import Draft
from tensorlap.converter.verify.accuracy import Examiner


@dataclass(frozen=True)
class Target:
    draft: Callable[[DraftContext], Draft]
    passes: PassOrder = field(default_factory=PassOrder)
    ops: OpTypes = field(default_factory=dict)  # that may remain, with their types
    reads_keras_layers: bool = False  # and not only the graph


@dataclass(frozen=True)
class DraftContext:
    """All that a target makes its draft from."""

    target: Target
    model: LoadedModel
    graph: Graph  # as it was read
    user_samples: UserSamples
    options: ConvertOptions
    announce: Announce
    cleanup: ExitStack  # closes once the bundle is written
    examiner: Examiner | None = None  # if the samples have their truth
