"""What a conversion tells its caller."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tensorlap.converter.manifest import BackendVerdict, Port


@dataclass(frozen=True)
class PassLog:
    name: str
    rewrites: int
    declined: dict[str, int]  # reason: how many nodes it left alone for that reason


@dataclass(frozen=True)
class Report:
    """The outcome of `convert`. `inputs` and `outputs` each have a `name`, `dtype` and `shape`."""

    path: Path
    id: str
    name: str
    inputs: list[Port]
    outputs: list[Port]
    weight_bytes: int
    native_ms: float
    native_device: str
    needs_async: bool
    backends: dict[str, BackendVerdict]
    passes: list[PassLog]
    warnings: list[str]
