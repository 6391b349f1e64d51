"""What PyTorch's process says of a model, beside its graph."""

from typing import Any, NamedTuple

from tensorlap.bundle.guards import Guard
from tensorlap.bundle.tasks import Task
from tensorlap.converter.options import SampleOptions


class Described(NamedTuple):
    settings: SampleOptions
    task: Task | None
    tokenizer: dict[str, Any] | None  # its settings
    has_pipeline: bool
    guards: list[Guard]
    warnings: list[str]
