"""A model with `TextVectorization`, cut there. web/runtime/text/keras.ts does the layer's work in the browser."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any

import numpy as np
import tensorflow as tf

from tensorlap.common.errors import ConversionError, summary_of
from tensorlap.converter.arrays import Array, Tokenizer
from tensorlap.converter.graph.nodes import Graph
from tensorlap.converter.sources.keras.layer_patches import with_calls
from tensorlap.converter.sources.shared.traced import FlatCall

COMMON_WORDS = 200
RUN_ERRORS = (tf.errors.OpError, ValueError)
CUT_IT = "Do that step in JavaScript, and cut the model after it with --inputs {}."


class TextCut:
    """The model's inputs and call once its vectorisers' outputs are fed in their place."""

    def __init__(self, layers: Sequence[Any], specs: Mapping[str, tf.TensorSpec], call: FlatCall) -> None:
        self._layers, self._given, self._call = layers, specs, call
        self._settings = {layer.name: _settings_of(layer) for layer in layers}
        self._sources = self._find_sources()
        self.specs = {name: spec for name, spec in specs.items() if name not in self._sources.values()}
        self._types = {}
        for layer in layers:
            source = specs[self._sources[layer.name]]
            example = _dense(layer(_texts("a", source)))
            is_free = self._settings[layer.name]["mode"] == "int" and not layer.get_config()["output_sequence_length"]
            if example.shape.rank != 2:
                raise ConversionError(f"{layer.name} gives no row of tokens for a text. {CUT_IT.format(layer.name)}")
            self._types[layer.name] = example.dtype
            self.specs[layer.name] = tf.TensorSpec(
                [source.shape[0], None if is_free else example.shape[1]],
                tf.int32 if self._settings[layer.name]["mode"] == "int" else tf.float32,
            )
        self._check()

    def call(self, tensors: Sequence[tf.Tensor]) -> dict[str, tf.Tensor]:
        fed = dict(zip(self.specs, tensors, strict=True))
        tokens = {layer.name: tf.cast(fed[layer.name], self._types[layer.name]) for layer in self._layers}
        with self._calls(lambda layer, _: tokens[layer.name]):
            return self._call([fed[name] if name in self.specs else _texts("", x) for name, x in self._given.items()])

    def tokenizers(self, graph: Graph) -> list[Tokenizer]:
        return [self._tokenizer(layer, graph) for layer in self._layers if layer.name in graph.inputs]

    def _tokenizer(self, layer: Any, graph: Graph) -> Tokenizer:
        source, settings = self._sources[layer.name], self._settings[layer.name]
        batch, length = graph.inputs[layer.name].type.shape or (None, None)

        def encode(text: str) -> dict[str, Array]:
            row = self._tokens(layer, text)[:1, :length]
            row = np.pad(row, [(0, 0), (0, (length or row.shape[1]) - row.shape[1])])
            return {layer.name: np.repeat(row, batch or 1, axis=0)}

        words = [word for word in settings["vocabulary"][:COMMON_WORDS] if word.strip() and word != "[UNK]"]
        return Tokenizer("keras", source, [layer.name], settings | {"length": length}, encode, words or ["a"])

    def _tokens(self, layer: Any, text: str) -> Array:
        found = _dense(layer(_texts(text, self._given[self._sources[layer.name]])))
        return np.asarray(found, self.specs[layer.name].dtype.as_numpy_dtype)

    def _calls(self, stand_in: Callable[[Any, tf.Tensor], tf.Tensor]) -> AbstractContextManager[None]:
        return with_calls([(layer, lambda inputs, layer=layer: stand_in(layer, inputs)) for layer in self._layers])

    def _probes(self, text_of: Callable[[str], str]) -> dict[str, tf.Tensor]:
        return {
            name: _texts(text_of(name), spec)
            if spec.dtype == tf.string
            else tf.ones([size or 1 for size in spec.shape], spec.dtype)
            for name, spec in self._given.items()
        }

    def _find_sources(self) -> dict[str, str]:
        """Which input each layer gets, by watching a text that any step before it would change."""
        marks = {name: f" Ünïcode, {number} <br /> MARK! " for number, name in enumerate(self._given)}
        calls, seen = {layer.name: layer.call for layer in self._layers}, {layer.name: [] for layer in self._layers}  # type: ignore[var-annotated]

        def watch(layer: Any, inputs: tf.Tensor) -> tf.Tensor:
            seen[layer.name].append({text.decode() for text in np.ravel(inputs)})
            return calls[layer.name](inputs)

        # The later layers need not cope with a text that has no known word.
        with self._calls(watch), suppress(*RUN_ERRORS):
            self._call(list(self._probes(marks.__getitem__).values()))
        sources = {name: source for name in seen for source, mark in marks.items() if seen[name] == [{mark}]}
        for name in seen.keys() - sources.keys():
            raise ConversionError(
                f"{name} must get one of the model's inputs as it is, and only once. {CUT_IT.format(name)}"
            )
        if wide := [name for name, source in sources.items() if self._given[source].shape[1:].num_elements() != 1]:
            raise ConversionError(f"{wide[0]} gets several texts for each item. {CUT_IT.format(wide[0])}")
        return sources

    def _check(self) -> None:
        """The cut model must give the whole one's answers. It does not if a text is also read elsewhere."""
        texts = {name: " ".join(self._settings[layer]["vocabulary"][2:9]) for layer, name in self._sources.items()}
        probes = self._probes(lambda name: texts.get(name, ""))
        fed = probes | {
            layer.name: tf.constant(self._tokens(layer, texts[self._sources[layer.name]])) for layer in self._layers
        }
        layer = self._layers[0].name
        try:
            whole, cut = self._call(list(probes.values())), self.call([fed[name] for name in self.specs])
        except RUN_ERRORS as error:
            raise ConversionError(
                f"The model does not run on a text: {summary_of(error)}. {CUT_IT.format(layer)}"
            ) from error
        for name, y in whole.items():
            if y.dtype == tf.string or not np.allclose(_dense(y), _dense(cut[name]), 1e-4, 1e-6, equal_nan=True):
                raise ConversionError(
                    f"The output {name} needs more of the text than {layer} gives. {CUT_IT.format(layer)}"
                )


def vectorisers_among(layers: Sequence[Any]) -> list[Any]:
    return [layer for layer in layers if any(kind.__name__ == "TextVectorization" for kind in type(layer).__mro__)]


def _settings_of(layer: Any) -> dict[str, Any]:
    config, advice = layer.get_config(), CUT_IT.format(layer.name)
    if type(layer).__name__ != "TextVectorization":
        raise ConversionError(f"{layer.name} is a {type(layer).__name__}, whose code cannot run in a browser. {advice}")
    for step in ("standardize", "split"):
        if callable(function := config[step]):
            name = getattr(function, "__name__", type(function).__name__)
            raise ConversionError(
                f"{layer.name} has the custom function {name} for {step}, which cannot run in a browser. {advice}"
            )
    if config.get("ragged") or config["output_mode"] == "one_hot" or config.get("encoding", "utf-8") != "utf-8":
        raise ConversionError(f"{layer.name} is ragged, one-hot or not in UTF-8, which is not supported. {advice}")
    ngrams, mode = config["ngrams"], {"binary": "multi_hot", "tf-idf": "tf_idf"}.get(config["output_mode"])
    settings = {
        "standardize": config["standardize"],
        "split": config["split"],
        "ngrams": list(range(1, ngrams + 1)) if isinstance(ngrams, int) else list(ngrams or [1]),
        "mode": mode or config["output_mode"],
        "vocabulary": [str(word) for word in layer.get_vocabulary()],
    }
    if settings["mode"] == "tf_idf":
        settings["weights"] = np.asarray(layer._lookup_layer.idf_weights_const).tolist()
    return settings


def _texts(text: str, spec: tf.TensorSpec) -> tf.Tensor:
    return tf.fill([size or 1 for size in spec.shape], text)


def _dense(x: Any) -> Any:
    return tf.sparse.to_dense(x) if isinstance(x, tf.SparseTensor) else x
