"""Have PyTorch's exporters keep some functions of floats whole, for sources/onnx/ops/pytorch.py to import.

Their own formulas are not PyTorch's. They write logsigmoid as log(sigmoid(x)), which is infinite far below zero, and
x % y as x - floor(x / y) * y, which is 0 for 1e10 % 3.
"""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import onnxscript
import torch
from onnx.defs import OpSchema
from onnxscript.function_libs.torch_lib.ops import core

DOMAIN = "tensorlap"
OF_ONE, OF_TWO = ("expm1", "log1p", "log_sigmoid"), ("atan2", "logaddexp", "logaddexp2")
FLOATS = ["tensor(float)", "tensor(double)", "tensor(float16)", "tensor(bfloat16)"]


def translations() -> dict[Any, Callable[..., Any]]:
    """For the exporter of programs."""
    aten = torch.ops.aten

    def of_one(name: str) -> Callable[..., Any]:
        return lambda self: _op(name, 1)(self)

    def of_two(name: str, on_integers: Callable[..., Any] | None = None) -> Callable[..., Any]:
        def translate(self: Any, other: Any) -> Any:
            is_whole = any(
                x.dtype and x.dtype.is_integer() for x in (self, other) if isinstance(x, onnxscript.ir.Value)
            )
            return (on_integers if is_whole and on_integers else _op(name, 2))(self, other)

        return translate

    floor_divide = of_two("floor_divide", core.aten_floor_divide)

    def divide(self: Any, other: Any, rounding_mode: str | None = None) -> Any:
        """The exporter divides integers as floats."""
        if rounding_mode == "trunc" and self.dtype.is_integer():
            return onnxscript.opset18.Div(self, other)
        return floor_divide(self, other) if rounding_mode == "floor" else core.aten_div_mode(self, other, rounding_mode)

    remainder = of_two("remainder", onnxscript.opset18.Mod)
    return {
        **{getattr(aten, name).default: of_one(name) for name in OF_ONE},
        **{getattr(aten, name).default: of_two(name) for name in OF_TWO},
        **dict.fromkeys((aten.remainder.Tensor, aten.remainder.Scalar, aten.remainder.Scalar_Tensor), remainder),
        **dict.fromkeys((aten.div.Tensor_mode, aten.div.Scalar_mode), divide),
        **dict.fromkeys((aten.xlogy.Tensor, aten.xlogy.Scalar_Self, aten.xlogy.Scalar_Other), of_two("xlogy")),
        aten.floor_divide.default: floor_divide,
    }


@functools.cache
def _op(name: str, count: int) -> Any:
    *inputs, output = (OpSchema.FormalParameter(each, "T") for each in [*"xy"[:count], "result"])
    schema = OpSchema(name, DOMAIN, 1, inputs=inputs, outputs=[output], type_constraints=[("T", FLOATS, "")])
    return onnxscript.values.Op(onnxscript.values.Opset(DOMAIN, 1), name, schema)


@contextmanager
def for_torchscript(opset: int) -> Iterator[None]:
    """The older exporter takes its translations from a table of the whole process."""
    from torch.onnx import symbolic_helper, symbolic_opset10, symbolic_opset11

    def whole(name: str, on_integers: Callable[..., Any] | None = None) -> Callable[..., Any]:
        def symbolic(graph: Any, x: Any, *others: Any) -> Any:
            if on_integers and not symbolic_helper._is_fp(x):
                return on_integers(graph, x, *others)
            operands = [x, *(graph.op("CastLike", other, x) for other in others)]
            return graph.op(f"{DOMAIN}::{name}", *operands).setType(graph.op("Sum", *operands).type())

        return symbolic

    def divide(graph: Any, x: Any, y: Any, *mode: Any) -> Any:
        rounding = mode and symbolic_helper._maybe_get_const(mode[0], "s")
        if rounding in ("floor", "trunc") and symbolic_helper._is_fp(x):
            return whole(f"{rounding}_divide")(graph, x, y)
        return symbolic_opset10.div(graph, x, y, *mode)

    table = {name: whole(name) for name in (*OF_ONE, *OF_TWO)}
    table |= {"div": divide, "remainder": whole("remainder", symbolic_opset11.remainder)}
    table["floor_divide"] = whole("floor_divide", symbolic_opset10._floor_divide)
    for name, function in table.items():
        torch.onnx.register_custom_op_symbolic(f"aten::{name}", function, opset)
    try:
        yield
    finally:
        for name in table:
            torch.onnx.unregister_custom_op_symbolic(f"aten::{name}", opset)
