"""A text model's `tokenizer.json`. web/runtime/text/hugging-face/ follows the same one in the browser."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tensorlap.common.errors import TENSORS_ALONE, ConversionError
from tensorlap.converter.arrays import Array, Tokenizer

if TYPE_CHECKING:  # PyTorch's process imports this file, and must stay free of TensorFlow
    from tensorlap.converter.graph.nodes import Graph

WORDS = ["the", "film", "was", "not", "very", "good", "we", "loved", "unbelievably", "slow", "tokenizers", "it"]
PORTS = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
USUAL_LIMIT, NO_LIMIT = 512, 10**6
# For each step, the kinds that the browser has.
STEPS = {
    "normalizer": {
        "BertNormalizer", "Lowercase", "NFC", "NFD", "NFKC", "NFKD", "Precompiled", "Prepend", "Replace", "Strip",
        "StripAccents",
    },
    "pre_tokenizer": {
        "BertPreTokenizer", "ByteLevel", "CharDelimiterSplit", "Digits", "Metaspace", "Punctuation", "Split",
        "Whitespace", "WhitespaceSplit",
    },
    "model": {"BPE", "Unigram", "WordPiece"},
    "post_processor": {"BertProcessing", "ByteLevel", "RobertaProcessing", "TemplateProcessing"},
}  # fmt: skip


def longest_of(*limits: int | None) -> int:
    """The least of those that a model states. transformers has a huge number for none."""
    return min((limit for limit in limits if limit and 0 < limit < NO_LIMIT), default=USUAL_LIMIT)


class Encoder:
    """By the settings that go into model.json, so that what is checked is what the browser is told."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        import tokenizers

        self._settings = settings
        self.own = tokenizers.Tokenizer.from_str(json.dumps(settings["tokenizer"]))
        model = settings["tokenizer"]["model"]
        self.unknown_id = self.own.token_to_id(model["unk_token"]) if model.get("unk_token") else model.get("unk_id")
        if settings["length"]:
            side = settings["padding_side"]
            self.own.enable_padding(direction=side, length=settings["length"], pad_id=settings["pad_id"])

    def encode(self, text: str, pair: str | None = None, strategy: str = "longest_first") -> Any:
        side = self._settings["truncation_side"]
        self.own.enable_truncation(self._settings["longest"], strategy=strategy, direction=side)
        return self.own.encode(text, pair)

    def windows(self, question: str, context: str, overlap: int) -> list[Any]:
        """The question with each part of a context that is too long."""
        self.own.no_truncation()
        asked = self.own.encode(question, add_special_tokens=False)
        room = self._settings["longest"] - self.own.num_special_tokens_to_add(True) - sum(asked.attention_mask)
        self.own.enable_truncation(self._settings["longest"], stride=min(overlap, room // 2), strategy="only_second")
        first = self.own.encode(question, context)
        return [first, *first.overflowing]

    def row_of(self, encoding: Any, port: str) -> Array:
        row = np.array(getattr(encoding, PORTS[port]))
        return row if port != "token_type_ids" or self._settings["has_types"] else np.zeros_like(row)

    def text_of(self, tokens: Sequence[str]) -> str:
        return str(self.own.decoder.decode(list(tokens))) if self.own.decoder else " ".join(tokens)


def tokenizers_of(found: Mapping[str, Any], graph: "Graph") -> list[Tokenizer]:
    """`found` is what hugging_face/tokenizer.py read."""
    if "input_ids" not in graph.inputs or "text" in graph.inputs:
        return []
    types = {name: x.type for name, x in graph.inputs.items() if name in PORTS}
    batch, length = types["input_ids"].shape or (None, None)
    document = found["tokenizer"] | {"truncation": None, "padding": None}
    if lacking := next(_beyond_the_browser(document), None):
        raise ConversionError(f"The tokenizer has {lacking}, which tensorlap cannot reproduce. {TENSORS_ALONE}")
    longest = min(length or found["longest"], found["longest"])
    settings = {**found, "tokenizer": document, "longest": longest, "length": length}
    encoder = Encoder(settings)

    def encode(text: str) -> dict[str, Array]:
        encoding = encoder.encode(text)
        return {
            name: np.array([encoder.row_of(encoding, name)] * (batch or 1), each.dtype.as_numpy_dtype)
            for name, each in types.items()
        }

    return [Tokenizer("hugging_face", "text", list(types), settings, encode, WORDS)]


def _beyond_the_browser(document: Mapping[str, Any]) -> Iterator[str]:
    for step, kinds in STEPS.items():
        yield from (f"the {step} {kind}" for kind in _kinds_in(document[step]) if kind not in kinds)
    model = document["model"]
    if model["type"] == "BPE":
        yield from (f"the setting {key}" for key in ("dropout", "continuing_subword_prefix") if model.get(key))


def _kinds_in(step: Mapping[str, Any] | None) -> list[str]:
    if step is None or step["type"] != "Sequence":
        return [step["type"]] if step else []
    [parts] = [value for value in step.values() if isinstance(value, list)]
    return [kind for part in parts for kind in _kinds_in(part)]
