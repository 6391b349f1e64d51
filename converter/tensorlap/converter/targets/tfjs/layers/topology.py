"""A Keras model as the topology that `tf.loadLayersModel` reads, with its weights named as TF.js expects."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from tensorlap.bundle.tfjs_model import Json
from tensorlap.converter.graph.kernels import MAX_RANK
from tensorlap.converter.graph.tf_private import Call, is_symbolic, mask_of, source_of, symbolic_tensors
from tensorlap.converter.sources.keras.model import is_keras_model
from tensorlap.converter.sources.shared.structures import leaves
from tensorlap.converter.targets.tfjs.layers.table import DROP_MASKS, KEEP_MASKS, RECURRENT_KINDS
from tensorlap.converter.targets.tfjs.layers.translate import Unsupported, translate_layer, translate_op

Shape = Sequence[int | None]

FROZEN_NORM = (
    "In training, TF.js normalises by each batch and updates the moving statistics, even in a frozen layer. "
    "Train a new head on the frozen part's outputs instead"
)
PADDED_AVERAGE = "In training, TF.js's gradient at the padded edges is smaller than Keras's. The answers are the same"


@dataclass
class Topology:
    weights: dict[str, Any] = field(default_factory=dict)
    obstacles: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # reason: layers
    webgpu_faults: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    cautions: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # likewise, for training
    _owners: dict[int, object] = field(default_factory=dict)
    _names: set[str] = field(default_factory=set)
    _unmasked: list[str] = field(default_factory=list)  # would read a mask, and are given none
    _has_masks: bool = False

    def describe(self, model: Any) -> Json:
        """What it returns counts only if there are no `obstacles`."""
        try:
            description = self._model(model, self._name(model.name), nested=False)
        except Unsupported as reason:
            self.obstacles[f"It {reason}"].append(model.name)
            return {}
        if self._has_masks and self._unmasked:
            self.obstacles["It has no mask, but TF.js would hand it that of an earlier layer"] = self._unmasked
        return description

    def _model(self, model: Any, name: str, nested: bool) -> Json:
        if (tensors := symbolic_tensors(model)) is None or type(model).call.__module__.split(".")[0] not in (
            "keras",
            "tf_keras",
        ):
            raise Unsupported("is a subclassed model, whose Python code TF.js cannot run")
        inputs, outputs = ([tensor for _, tensor in leaves(side)] for side in tensors)
        if nested and any(mask_of(tensor) is not None for tensor in outputs):
            raise Unsupported("hands a mask out of a nested model, which TF.js loses")
        entries: dict[int, Json] = {}
        places: dict[object, tuple[str, int]] = {}

        def place(tensor: Any) -> list[Any]:
            call, index = source_of(tensor)
            return [*places[call.key], index]

        for tensor in inputs:
            call, _ = source_of(tensor)
            if len(tensor.shape) < 2 and not nested:
                self.obstacles["It has the shape (), which TF.js cannot feed. Give it (1,)"].append(call.layer.name)
            dtype = "int32" if "int" in str(tensor.dtype) else "float32"
            config = {"batch_input_shape": list(tensor.shape), "dtype": dtype}
            entry = entries[id(call.key)] = _entry("InputLayer", self._name(call.layer.name), config)
            places[call.key] = entry["name"], 0
        for call in _calls_in_order(outputs, set(places)):
            given = _tensors_of(call)
            if id(call.layer) not in entries:
                entries[id(call.layer)] = self._entry_for(call, model)
            entry = entries[id(call.layer)]
            # A nested model's first call is the one that defines it.
            places[call.key] = entry["name"], len(entry["inbound_nodes"]) + is_keras_model(call.layer)
            sources = [place(tensor) for tensor in given]
            for index, source in enumerate(sources):
                if source in sources[:index]:  # TF.js would count it twice, and free it too early
                    copy = _entry("Activation", self._name(f"{source[0]}_again"), {})
                    copy["inbound_nodes"].append([[*source, {}]])
                    entries[id(copy)] = copy
                    sources[index] = [copy["name"], 0, 0]
            entry["inbound_nodes"].append([[*source, {}] for source in sources])
            self._check_call(call, entry)
        if type(model).__name__ == "Sequential" and all(len(each["inbound_nodes"]) < 2 for each in entries.values()):
            layers = [{key: each[key] for key in ("class_name", "config")} for each in entries.values()]
            return {"class_name": "Sequential", "config": {"name": name, "layers": layers}}
        ends = {"input_layers": [place(x) for x in inputs], "output_layers": [place(x) for x in outputs]}
        return {"class_name": "Model", "config": {"name": name, "layers": list(entries.values()), **ends}}

    def _entry_for(self, call: Call, owner: Any) -> Json:
        name = self._name(call.layer.name)
        try:
            if self._owners.setdefault(id(call.layer), owner) is not owner:
                raise Unsupported("is shared between two nested models, and TF.js would train two copies")
            if hasattr(call.layer, "weights"):
                description = self._layer(call.layer, name, name, _tensors_of(call)[0].shape)
            else:
                op = translate_op(call.layer, call.arguments, [is_symbolic(each) for each in call.arguments])
                description = {"class_name": op.kind, "config": op.config}
        except Unsupported as reason:
            self.obstacles[f"It {reason}"].append(call.layer.name)
            return _entry("", name, {})
        return _entry(description["class_name"], name, description["config"])

    def _layer(self, layer: Any, name: str, scope: str, shape: Shape) -> Json:
        """Its weights' names start with `scope`."""
        if is_keras_model(layer):
            return self._model(layer, name, nested=True)
        translated = translate_layer(layer, shape)
        if len(shape) > MAX_RANK:
            self.webgpu_faults[f"tensors of more than {MAX_RANK} dimensions"].append(layer.name)
        self.weights |= {f"{scope}/{key}": weight for key, weight in translated.weights.items()}
        if translated.kind == "BatchNormalization" and not layer.trainable:
            self.cautions[FROZEN_NORM].append(layer.name)
        if translated.kind.startswith("AveragePooling") and translated.config["padding"] == "same":
            self.cautions[PADDED_AVERAGE].append(layer.name)
        config = {"name": name, **translated.config}
        if translated.kind == "TimeDistributed":
            config["layer"] = self._layer(layer.layer, self._name(layer.layer.name), scope, [shape[0], *shape[2:]])
        if translated.kind == "Bidirectional":
            inner = self._name(layer.forward_layer.name.removeprefix("forward_"))
            forward, backward = (
                self._layer(getattr(layer, f"{way}_layer"), inner, f"{scope}/{way}_{inner}", shape)
                for way in ("forward", "backward")
            )
            if backward != forward | {
                "config": forward["config"] | {"go_backwards": not layer.forward_layer.go_backwards}
            }:
                raise Unsupported("has a backward_layer of its own, which TF.js lacks")
            config["layer"] = forward
        return {"class_name": translated.kind, "config": config}

    def _check_call(self, call: Call, entry: Json) -> None:
        kind, given, name = entry["class_name"], _tensors_of(call), call.layer.name
        masks = [mask for mask in map(mask_of, given) if mask is not None]
        if not kind:
            return
        # Keras 3 may list the mask that it hands on by itself among the arguments.
        keywords = {
            key: value
            for key, value in call.keywords.items()
            if value is not None
            and not (key == "mask" and all(x is None or any(x is m for m in masks) for x in _listed(value)))
        }
        if keywords.get("training") is False:
            del keywords["training"]
        if (
            keywords
            or (hasattr(call.layer, "weights") and call.arguments[1:])
            or (kind in RECURRENT_KINDS and given[1:])
        ):
            self.obstacles[
                f"It is called with {', '.join(keywords) or 'further arguments'}, which TF.js ignores"
            ].append(name)
        self._has_masks |= bool(masks)
        # Its cast only relabels a buffer, as passes/store_floats.py explains.
        if (masks and kind in RECURRENT_KINDS) or (
            "int" in str(given[0].dtype) and kind not in ("Embedding", "Rescaling")
        ):
            self.webgpu_faults["masks and integers that become floats"].append(name)
        if not masks and (kind in (*RECURRENT_KINDS, "Softmax") or _reads_masks(entry["config"])):
            self._unmasked.append(name)
        zeroes_steps = kind == "Bidirectional" and call.layer.return_sequences
        zeroes_steps |= getattr(call.layer, "zero_output_for_mask", False)
        if masks and (kind not in {*KEEP_MASKS, *DROP_MASKS, *RECURRENT_KINDS} or zeroes_steps):
            self.obstacles["It is given a mask, which TF.js handles differently there"].append(name)

    def _name(self, wanted: str) -> str:
        """Unique across nested models too, whose weights share one list."""
        name = stem = re.sub(r"[^A-Za-z0-9_.-]", "_", wanted if re.match("[A-Za-z0-9]", wanted) else f"n{wanted}")
        number = 1
        while name in self._names:
            name, number = f"{stem}_{number}", number + 1
        self._names.add(name)
        return name


def _entry(kind: str, name: str, config: Json) -> Json:
    return {"class_name": kind, "name": name, "config": {**config, "name": name}, "inbound_nodes": []}


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _tensors_of(call: Call) -> list[Any]:
    return [leaf for _, leaf in leaves(list(call.arguments) or dict(call.keywords)) if is_symbolic(leaf)]


def _reads_masks(config: Json) -> bool:
    """Of a wrapper or a nested model: whether something inside it does."""
    inner = [*config.get("layers", ()), *filter(None, [config.get("layer")])]
    return any(each["class_name"] in (*RECURRENT_KINDS, "Softmax") or _reads_masks(each["config"]) for each in inner)


def _calls_in_order(outputs: list[Any], seen: set[object]) -> Iterator[Call]:
    # A stack of our own: models are deeper than Python's recursion limit.
    stack = [(source_of(tensor)[0], False) for tensor in reversed(outputs)]
    while stack:
        call, inputs_done = stack.pop()
        if inputs_done:
            yield call
        elif call.key not in seen:
            seen.add(call.key)
            stack += [(call, True), *((source_of(tensor)[0], False) for tensor in reversed(_tensors_of(call)))]
