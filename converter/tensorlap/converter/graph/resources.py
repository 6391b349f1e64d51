"""A model's variables and tables, which stay in TensorFlow until a pass asks for their contents."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tensorflow as tf

from tensorlap.converter.graph.nodes import RESOURCE, Node, TensorType, Value, constant


@dataclass
class Resource:
    handle: tf.Tensor
    run: Callable[[Callable[[], Any]], Any]  # builds ops where the handle lives, and returns their values
    label: str = ""  # the variable's own name, such as kernel
    _constants: list[Value] = field(default_factory=list)

    def as_value(self, name: str) -> Value:
        return Value(Node(RESOURCE, name, [], [TensorType.of(self.handle)], {"resource": self}))

    def variable(self, name: str, dtype: tf.DType) -> Value:
        def read() -> list[tf.Tensor]:
            is_plain = self.handle.dtype != tf.resource  # as in TensorFlow 1
            return [self.handle if is_plain else tf.raw_ops.ReadVariableOp(resource=self.handle, dtype=dtype)]

        if not self._constants:
            self._constants = [constant(self.run(read)[0], name, dtype)]
        return self._constants[0]

    def table(self, name: str, key_type: tf.DType, value_type: tf.DType) -> list[Value]:
        """Its keys and values, sorted, because a hash table has no fixed order."""
        if not self._constants:
            keys, values = self.run(
                lambda: tf.raw_ops.LookupTableExportV2(table_handle=self.handle, Tkeys=key_type, Tvalues=value_type)
            )
            order = np.argsort(keys)
            self._constants = [
                constant(np.asarray(keys)[order], f"{name}/keys", key_type),
                constant(np.asarray(values)[order], f"{name}/values", value_type),
            ]
        return self._constants


def label_of(variable_name: str) -> str:
    """From dense/kernel_1:0, kernel. TensorFlow's numbering depends on what else the process has built."""
    return re.sub(r"^.*/|(_\d+)?(:\d+)?$", "", variable_name)
