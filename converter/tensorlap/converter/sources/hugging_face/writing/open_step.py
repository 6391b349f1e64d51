"""Export one step of a model's own code, with its caches left open as sources/writing.py describes."""

import inspect
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from transformers import cache_utils
from transformers.modeling_outputs import BaseModelOutput

from tensorlap.common.errors import TENSORS_ALONE, ConversionError
from tensorlap.converter.sources.hugging_face.free_sizes import sizes_kept_free
from tensorlap.converter.sources.hugging_face.sound.spectrograms import WhisperFeatures
from tensorlap.converter.sources.hugging_face.writing.positions import plain_positions
from tensorlap.converter.sources.pytorch.examples import Tensors
from tensorlap.converter.sources.pytorch.program import Program, exporting, from_exported
from tensorlap.converter.sources.writing import LOGITS, NEW, Side, cache_name

ROLES = ("keys", "values")
# The example's sizes all differ, so that the exporter takes none for another.
TOKENS, KEPT, SOURCE_TOKENS, OWN_ROWS, SOURCE_ROWS = 5, 3, 7, 13, 11


@dataclass
class _Opening:
    inputs: Tensors
    outputs: Tensors


class _OpenLayer(cache_utils.CacheLayerMixin):  # type: ignore[misc]
    """A static cache. A sliding window is left to the mask."""

    is_compileable, is_sliding = True, False

    def __init__(self, opening: _Opening, side: Side, layer: int) -> None:
        super().__init__()
        self._opening, self._side = opening, side
        self._names = [cache_name(side, role, layer) for role in ROLES]
        self.keys, self.values = (opening.inputs[name] for name in self._names)
        self.is_initialized = True

    def lazy_initialization(self, *_: Any) -> None:
        pass

    def update(self, key_states: Any, value_states: Any, *_: Any, **__: Any) -> tuple[Any, Any]:
        for name, rows in zip(self._names, (key_states, value_states), strict=True):
            self._opening.outputs[NEW + name] = rows
        return self.keys, self.values

    def get_seq_length(self) -> Any:
        return self._opening.inputs["position"] if self._side == "own" else 0

    def get_max_length(self) -> Any:
        return self.keys.shape[2]

    get_max_cache_shape = get_max_length

    def get_mask_sizes(self, _: Any) -> tuple[Any, int]:
        return self.get_max_length(), 0


class OpenStep(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any, spectrogram: WhisperFeatures | None) -> None:
        super().__init__()
        self.model, self.spectrogram = model, spectrogram
        self._cache_argument = "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"

    def forward(self, inputs: Tensors) -> Tensors:
        opening = _Opening(inputs, {})
        cache, arguments = self._cache(opening, "own"), {"input_ids": inputs["tokens"]}
        if self.model.config.is_encoder_decoder:
            cache = transformers.EncoderDecoderCache(cache, self._cache(opening, "source"))
            rows = torch.arange(inputs[cache_name("source", "keys", 0)].shape[2])
            mask = torch.where(rows < inputs["source_length"], 0, torch.finfo(torch.float32).min)[None, None, None]
            arguments = {**self._encoded(opening), "decoder_input_ids": inputs["tokens"], "attention_mask": mask}
        head = self.model.get_output_embeddings()
        with head.register_forward_pre_hook(lambda _, given: (given[0].index_select(1, inputs["kept"]),)):
            logits = self.model(**arguments, **{self._cache_argument: cache}, use_cache=True).logits
        return {LOGITS: logits, **opening.outputs}

    def _encoded(self, opening: _Opening) -> dict[str, Any]:
        inputs, source = opening.inputs, opening.inputs["source"]
        if self.spectrogram:
            source, opening.outputs["loudest"] = self.spectrogram.of_window(source, inputs["frames"], inputs["peak"])
        return {"encoder_outputs": BaseModelOutput(self.model.get_encoder()(source)[0])}

    def _cache(self, opening: _Opening, side: Side) -> Any:
        count = sum(name.startswith(f"{side}_keys") for name in opening.inputs)
        return transformers.Cache(layers=[_OpenLayer(opening, side, layer) for layer in range(count)])


def export_step(model: Any, spectrogram: WhisperFeatures | None, longest: int) -> Program:
    """`longest` is the most tokens that either its encoder or its decoder reads."""
    examples = {"tokens": _ids(TOKENS), "position": torch.tensor(2), "kept": torch.arange(KEPT)}
    free = {"tokens": 1, "kept": 0}
    probe = {"input_ids": examples["tokens"]}
    if spectrogram:
        examples |= {"source": torch.zeros(1, spectrogram.window_length), "peak": torch.tensor(0.0)}
        examples["frames"] = torch.tensor(spectrogram.frames)
        probe = {"input_features": spectrogram(examples["source"])}
    elif model.config.is_encoder_decoder:
        examples["source"], free["source"] = _ids(SOURCE_TOKENS), 1
    if model.config.is_encoder_decoder:
        examples["source_length"], probe["decoder_input_ids"] = torch.tensor(SOURCE_TOKENS), examples["tokens"]

    with exporting(), torch.no_grad(), plain_positions(model, longest):
        caches = _empty_caches(model, probe)
        examples, free = examples | caches, free | dict.fromkeys(caches, 2)
        shapes = {name: {free[name]: torch.export.Dim.DYNAMIC} if name in free else None for name in examples}
        with sizes_kept_free(model):
            exported = torch.export.export(OpenStep(model, spectrogram).eval(), (examples,), dynamic_shapes=[shapes])
        return from_exported(exported, (), list(examples))


def _ids(count: int) -> torch.Tensor:
    return torch.arange(count)[None] % 5 + 3


def _empty_caches(model: Any, probe: Tensors) -> Tensors:
    """In the shapes that the model makes for itself."""
    made = model(**probe, use_cache=True).values()
    cache = next((each for each in made if isinstance(each, transformers.Cache)), None)
    sides: dict[Side, Any] = {"own": cache}
    if isinstance(cache, transformers.EncoderDecoderCache):
        sides = {"own": cache.self_attention_cache, "source": cache.cross_attention_cache}
    caches = {}
    for side, each in sides.items():
        layers = getattr(each, "layers", [None])
        if any(type(x) not in (cache_utils.DynamicLayer, cache_utils.DynamicSlidingWindowLayer) for x in layers):
            raise ConversionError(
                f"{type(model).__name__} keeps more between two tokens than attention's keys and values, so tensorlap "
                f"cannot generate with it. {TENSORS_ALONE}"
            )
        for number, layer in enumerate(layer for layer in layers if layer.is_initialized):
            for role in ROLES:
                _, heads, _, width = getattr(layer, role).shape
                rows = OWN_ROWS if side == "own" else SOURCE_ROWS
                caches[cache_name(side, role, number)] = torch.zeros(1, heads, rows, width)
    return caches
