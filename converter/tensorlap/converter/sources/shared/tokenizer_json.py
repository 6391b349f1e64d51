"""A text model's `tokenizer.json`. web/runtime/text/hugging-face.ts uses the same one in the browser."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from tensorlap.converter.arrays import Array, Tokenizer
from tensorlap.converter.graph.nodes import Graph

WORDS = ["the", "film", "was", "not", "very", "good", "we", "loved", "unbelievably", "slow", "tokenizers", "it"]
PORTS = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}


def tokenizers_of(found: Mapping[str, Any], graph: Graph) -> list[Tokenizer]:
    """`found` is what hugging_face/pretrained.py read."""
    import tokenizers

    if "input_ids" not in graph.inputs or "text" in graph.inputs:
        return []
    types = {name: x.type for name, x in graph.inputs.items() if name in PORTS}
    batch, length = types["input_ids"].shape or (None, None)
    document = found["tokenizer"] | {"truncation": None, "padding": None}
    own = tokenizers.Tokenizer.from_str(json.dumps(document))
    # A text that is too long loses its end, but not the special tokens that follow it.
    closing = next((at for at, flag in enumerate(own.encode("a").special_tokens_mask[::-1]) if not flag), 0)
    own.enable_truncation(longest := length or found["longest"])
    if length:
        own.enable_padding(length=length, pad_id=found["pad_id"])

    def encode(text: str) -> dict[str, Array]:
        tokens = own.encode(text)
        return {
            name: np.array([getattr(tokens, PORTS[name])] * (batch or 1), each.dtype.as_numpy_dtype)
            for name, each in types.items()
        }

    settings = {"tokenizer": document, "longest": longest, "closing": closing, "pad_id": found["pad_id"]}
    return [Tokenizer("hugging_face", "text", list(types), settings | {"length": length}, encode, WORDS)]
