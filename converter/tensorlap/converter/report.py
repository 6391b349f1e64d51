"""What a conversion tells its caller."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tensorlap.bundle.images import ImagePreprocessing
    from tensorlap.bundle.manifest import (
        BackendSupport,
        Layout,
        Port,
        Quantisation,
        Score,
        TextPreprocessing,
    )
    from tensorlap.bundle.tasks import Task


@dataclass(frozen=True)
class PassLog:
    name: str
    rewrites: int
    declined: dict[str, int]  # reason: how many nodes it left alone for that reason
    is_for_speed: bool = False


@dataclass(frozen=True)
class Report:
    """The outcome of `convert`. `inputs` and `outputs` each have a `name`, `dtype` and `shape`."""

    path: Path
    id: str
    name: str
    inputs: list[Port]
    outputs: list[Port]
    weight_bytes: int
    native_ms: float | None  # None for a model that came as TF.js files
    native_device: str | None
    needs_async: bool
    backends: dict[str, BackendSupport]  # each on the runtime that a package uses there
    passes: list[PassLog]
    warnings: list[str]
    layout: Layout = "graph"
    sample_count: int = 0  # of the user's own
    image: ImagePreprocessing | None = None
    quantisation: Quantisation | None = None
    samples_read: list[str] = field(default_factory=list)  # as in "3 rows of age: 31, 45, 27"
    limits: list[str] = field(default_factory=list)  # the inputs on which TF.js may be wrong
    state: dict[str, str] = field(default_factory=dict)  # for each input of state, the output that it takes next
    native_framework: str | None = None
    score: Score | None = None  # if the samples had their truth
    text: list[TextPreprocessing] = field(default_factory=list)
    task: Task | None = None
    tfjs_backends: dict[str, BackendSupport] = field(default_factory=dict)
    guards: list[str] = field(default_factory=list)  # as in "x.shape[1] <= 128"
