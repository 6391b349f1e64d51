"""A lambda that was given to a layer, as its activation, has no name by which Keras could find it again."""

import builtins
import dis
import re
import types
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import keras

ONLY_FOR_TRAINING = ("_initializer", "_regularizer", "_constraint")


@dataclass(frozen=True)
class Lambda:
    name: str  # such as dense_activation
    code: Any  # marshalled; None where Keras saved only the word <lambda>

    def revived(self, names: dict[str, Any]) -> Any:
        """Only for a file that is trusted. `names` become its globals."""
        saved = {"class_name": "__lambda__", "config": {"value": self.code}}
        bare = keras.saving.deserialize_keras_object(saved, safe_mode=False)
        # Keras 3 would not call it until the model is traced, where the error could not say how to mend it.
        for step in dis.get_instructions(bare):
            if step.opname == "LOAD_GLOBAL" and step.argval not in names and not hasattr(builtins, step.argval):
                raise NameError(f"name {step.argval!r} is not defined")
        return types.FunctionType(bare.__code__, dict(names), self.name, bare.__defaults__, bare.__closure__)


def name_lambdas(layers: Iterable[dict[str, Any]]) -> list[Lambda]:
    """Rewrites the layers' descriptions to use a function named after the layer and the argument."""
    found: dict[str, Lambda] = {}
    for layer in list(layers):
        config = layer.get("config")
        if not isinstance(config, dict) or str(layer["class_name"]).endswith("Lambda"):
            continue
        for key, value in list(config.items()):
            inner = value.get("config", value) if isinstance(value, dict) else value
            is_code = isinstance(inner, dict) and inner.keys() == {"value"} and _is_marshalled(inner["value"])
            if key == "name" or not (is_code or inner == "<lambda>"):
                continue
            if key.endswith(ONLY_FOR_TRAINING):
                del config[key]
                continue
            name = re.sub(r"\W|^(?=\d)", "_", f"{config.get('name', layer['class_name'])}_{key}")
            name += f"_{len(found)}" if name in found else ""
            found[name] = Lambda(name, inner["value"] if is_code else None)
            config[key] = {"module": "builtins", "class_name": "function", "config": name, "registered_name": name}
    return list(found.values())


def how_to_define(lambdas: Iterable[Lambda]) -> str:
    headings = ", ".join(f"`def {each.name}(x):`" for each in lambdas)
    return f"Write it again in a file such as lambdas.py, as {headings}, and convert with --import lambdas.py."


def _is_marshalled(value: Any) -> bool:
    """Its code in base64, its defaults and its closure."""
    return isinstance(value, list) and len(value) == 3 and str(value[0]).startswith(("4w", "Yw"))
