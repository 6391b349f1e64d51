"""Op attributes, between protobuf and plain Python values."""

from typing import Any

import tensorflow as tf

AttrValue = tf.compat.v1.AttrValue

_FROM_PROTO: dict[str, Any] = {
    "b": bool,
    "i": int,
    "f": float,
    "s": lambda raw: raw.decode(errors="surrogateescape"),
    "type": tf.as_dtype,
    "shape": tf.TensorShape,
}


def from_proto(attr: Any) -> Any:
    """Kinds that no pass reads (functions and tensors) stay as they are."""
    kind = attr.WhichOneof("value")
    if kind != "list":
        return _FROM_PROTO[kind](getattr(attr, kind)) if kind in _FROM_PROTO else attr
    for descriptor, items in attr.list.ListFields():
        return [_FROM_PROTO[descriptor.name](item) for item in items] if descriptor.name in _FROM_PROTO else attr
    return []


def to_proto(value: Any) -> Any:
    if isinstance(value, AttrValue):
        return value
    if not isinstance(value, list):
        kind, raw = _field(value)
        return AttrValue(**{kind: raw})
    fields = [_field(item) for item in value]
    return AttrValue(list=AttrValue.ListValue(**({fields[0][0]: [raw for _, raw in fields]} if fields else {})))


def _field(value: Any) -> tuple[str, Any]:
    match value:
        case bool():
            return "b", value
        case int():
            return "i", value
        case float():
            return "f", value
        case str():
            return "s", value.encode(errors="surrogateescape")
        case tf.DType():
            return "type", value.as_datatype_enum
        case tf.TensorShape():
            return "shape", value.as_proto()
    raise TypeError(f"{value!r} cannot be an attribute")
