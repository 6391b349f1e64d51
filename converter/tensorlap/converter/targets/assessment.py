"""What a target can tell from a model's own ops, before any sample runs."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Caveat:
    """Inputs for which some backends are not sure to give Python's answer."""

    backends: Sequence[str]
    text: str
    is_doubt: bool = False  # ordinary inputs may meet it, so those backends are not `ok`


@dataclass(frozen=True)
class Assessment:
    caveats: Sequence[Caveat] = ()
    # For a model that hashes or divides ids: the largest that every backend gets right, and the largest that any does.
    largest_ids: Sequence[int] = ()
