"""The names of a written graph's nodes and types."""

import re

import tensorflow as tf

from tensorlap.converter.graph.kernels import browser_type

TYPE_NAMES = {"float32": "DT_FLOAT", "int32": "DT_INT32", "bool": "DT_BOOL", "string": "DT_STRING"}


def type_name(dtype: tf.DType) -> str:
    """Of the type that a browser holds it in."""
    return TYPE_NAMES[browser_type(dtype) or "float32"]


def plain_name(wanted: str) -> str:
    """In the letters that a node's name may have."""
    name = re.sub(r"[^A-Za-z0-9_./-]", "_", wanted)
    return name if name[:1].isalpha() else f"n{name}"


class Names:
    """Call it for a thing's name. Each is unique across all bodies, which share one map of weights."""

    def __init__(self) -> None:
        self._names: dict[object, str] = {}
        # TF.js keeps nodes in plain objects, where these keys already mean something.
        self._taken = {"constructor", "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable", "toString", "valueOf"}
        self._repeats: dict[str, int] = {}

    def __call__(self, thing: object, wanted: str = "") -> str:
        if thing not in self._names:
            name = stem = plain_name(wanted)
            while name in self._taken:
                self._repeats[stem] = self._repeats.get(stem, 0) + 1
                name = f"{stem}_{self._repeats[stem]}"
            self._taken.add(name)
            self._names[thing] = name
        return self._names[thing]
