"""How many positions a decoder has, and the two ways of marking them that cannot be exported as they are."""

import functools
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import torch

from tensorlap.common.errors import ConversionError

USUAL_CONTEXT = 2048
STRETCHING = ("dynamic", "longrope")  # these rotary embeddings change once a text is past its trained length


def context_of(model: Any, asked: int | None) -> int:
    config = model.config.get_text_config(decoder=True)
    limits = [getattr(config, name, None) for name in ("max_target_positions", "max_position_embeddings")]
    rope = getattr(config, "rope_parameters", None) or {}
    for each in [rope, *(value for value in rope.values() if isinstance(value, dict))]:
        limits += [each.get("original_max_position_embeddings")] if each.get("rope_type") == "longrope" else []
    limit = min(filter(None, limits), default=None)
    if asked and limit and asked > limit:
        raise ConversionError(f"--context is {asked:,}, and the model has {limit:,} positions. Give at most that.")
    return asked or min(limit or USUAL_CONTEXT, USUAL_CONTEXT)


@contextmanager
def plain_positions(model: Any, longest: int) -> Iterator[None]:
    """For texts of up to `longest` tokens, the model's answers stay as they were."""
    with ExitStack() as changes:
        for module in model.modules():
            if kinds := getattr(module, "rope_type", None):
                changes.enter_context(patch.object(module, "rope_type", _unstretched(kinds)))
            if buckets := getattr(module, "_relative_position_bucket", None):
                changes.enter_context(patch.object(module, "_relative_position_bucket", _tabled(buckets, longest)))
        yield


def _unstretched(kinds: Any) -> Any:
    if isinstance(kinds, dict):
        return {layer: _unstretched(kind) for layer, kind in kinds.items()}
    return "default" if kinds in STRETCHING else kinds


def _tabled(buckets: Callable[..., torch.Tensor], longest: int) -> Callable[..., torch.Tensor]:
    """T5 rounds a logarithm down, and at a power of two the last bit of that decides the bucket.

    The table must be made outside the exporter, so the model has to run once before it is exported.
    """

    @functools.cache
    def table(**settings: Any) -> torch.Tensor:
        return buckets(torch.arange(-longest, longest + 1), **settings)

    return lambda distances, **settings: table(**settings)[distances.clamp(-longest, longest) + longest]
