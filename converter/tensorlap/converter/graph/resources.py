"""A model's variables and tables, which stay in TensorFlow until a pass asks for their contents."""

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tensorflow as tf

from tensorlap.converter.arrays import Array
from tensorlap.converter.graph.nodes import RESOURCE, Node, TensorType, Value, constant

# Builds a formula's ops where the handle lives, for arguments of those types, and returns what runs them on arrays.
Prepare = Callable[[Callable[..., Sequence[Any]], Sequence[tf.DType]], Callable[..., list[Array]]]


@dataclass(eq=False)
class Resource:
    handle: tf.Tensor
    prepare: Prepare
    label: str = ""  # the variable's own name, such as kernel
    _constants: list[Value] = field(default_factory=list)

    def as_value(self, name: str) -> Value:
        return Value(Node(RESOURCE, name, [], [TensorType.of(self.handle)], {"resource": self}))

    def variable(self, name: str, dtype: tf.DType) -> Value:
        if not self._constants:
            self._constants = [constant(self.reader(dtype)(), name, dtype)]
        return self._constants[0]

    def reader(self, dtype: tf.DType) -> Callable[[], Array]:
        read = functools.partial(tf.raw_ops.ReadVariableOp, resource=self.handle, dtype=dtype)
        run = self.prepare(lambda: [self.handle if self._is_plain else read()], [])
        return lambda: run()[0]

    def writer(self, dtype: tf.DType) -> Callable[[Array], object]:
        def write(value: tf.Tensor) -> list[Any]:
            if self._is_plain:
                return [tf.raw_ops.Assign(ref=self.handle, value=value, validate_shape=False)]
            return [tf.raw_ops.AssignVariableOp(resource=self.handle, value=value)]

        return self.prepare(write, [dtype])

    @property
    def _is_plain(self) -> bool:
        """As a variable of TensorFlow 1 is, which is read as if it were a tensor."""
        return bool(self.handle.dtype != tf.resource)

    def table_size(self) -> Array:
        return self.prepare(lambda: [tf.raw_ops.LookupTableSizeV2(table_handle=self.handle)], [])()[0]

    def table(self, name: str, key_type: tf.DType, value_type: tf.DType) -> list[Value]:
        """Its keys and values, sorted, because a hash table has no fixed order."""
        if not self._constants:
            export = functools.partial(tf.raw_ops.LookupTableExportV2, Tkeys=key_type, Tvalues=value_type)
            keys, values = self.prepare(lambda: export(table_handle=self.handle), [])()
            order = np.argsort(keys)
            self._constants = [
                constant(np.asarray(keys)[order], f"{name}/keys", key_type),
                constant(np.asarray(values)[order], f"{name}/values", value_type),
            ]
        return self._constants


def label_of(variable_name: str) -> str:
    """From dense/kernel_1:0, kernel. TensorFlow's numbering depends on what else the process has built."""
    return re.sub(r"^.*/|(_\d+)?(:\d+)?$", "", variable_name)
