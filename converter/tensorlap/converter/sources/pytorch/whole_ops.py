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
from onnxscript.function_libs.torch_lib.ops import core, nn

DOMAIN, ONNX = "tensorlap", onnxscript.opset18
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
            return ONNX.Div(self, other)
        return floor_divide(self, other) if rounding_mode == "floor" else core.aten_div_mode(self, other, rounding_mode)

    remainder = of_two("remainder", ONNX.Mod)
    return {
        **{getattr(aten, name).default: of_one(name) for name in OF_ONE},
        **{getattr(aten, name).default: of_two(name) for name in OF_TWO},
        **dict.fromkeys((aten.remainder.Tensor, aten.remainder.Scalar, aten.remainder.Scalar_Tensor), remainder),
        **dict.fromkeys((aten.div.Tensor_mode, aten.div.Scalar_mode), divide),
        **dict.fromkeys((aten.xlogy.Tensor, aten.xlogy.Scalar_Self, aten.xlogy.Scalar_Other), of_two("xlogy")),
        aten.floor_divide.default: floor_divide,
        aten.logcumsumexp.default: _logcumsumexp,
        aten.scaled_dot_product_attention.default: _attention,
        aten.signbit.default: _signbit,
        aten.sort.stable: _stable_sort,
    }


def _attention(
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    """PyTorch gives zeros for a query that may attend to nothing. The exporter gives a mean, or NaN."""
    result = nn.aten_scaled_dot_product_attention(query, key, value, attn_mask, dropout_p, is_causal, scale, enable_gqa)
    if attn_mask is None:
        return result
    is_seen = (
        attn_mask
        if attn_mask.dtype == onnxscript.ir.DataType.BOOL
        else ONNX.Not(ONNX.IsInf(ONNX.Cast(attn_mask, to=onnxscript.FLOAT.dtype), detect_positive=0))
    )
    sees_any = ONNX.ReduceMax(ONNX.CastLike(is_seen, result), [-1])
    zero = ONNX.CastLike(0.0, result)
    return ONNX.Where(ONNX.Greater(sees_any, zero), result, zero)


def _logcumsumexp(self: Any, dim: int) -> Any:
    """The whole op works along the last axis."""
    order = list(range(len(self.shape)))
    order[dim], order[-1] = order[-1], order[dim]
    return ONNX.Transpose(_op("logcumsumexp", 1)(ONNX.Transpose(self, perm=order)), perm=order)


def _signbit(self: Any) -> Any:
    """The reciprocal of -0 is below zero."""
    is_negative = core.aten_signbit(self)
    if not self.dtype.is_floating_point():
        return is_negative
    return ONNX.Or(is_negative, ONNX.Less(ONNX.Reciprocal(self), ONNX.CastLike(0.0, self)))


def _stable_sort(self: Any, stable: bool | None = None, dim: int = -1, descending: bool = False) -> Any:
    """ONNX's TopK is always stable."""
    return core.aten_sort(self, dim, descending)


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
