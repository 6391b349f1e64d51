"""Read a guard as PyTorch writes it, as in `L['x'].size()[1] <= 128`, without running it.

Every value becomes a fraction of whole numbers, so that all runtimes agree on it to the last digit.
"""

import ast
import functools
from collections.abc import Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from tensorlap.bundle.guards import ON_NUMBERS, Expression, Guard, Operator, Size, Step
from tensorlap.common.errors import ConversionError

LARGEST_DENOMINATOR, LARGEST_POWER = 10_000, 4


class _Ratio(NamedTuple):
    top: Expression
    bottom: Expression = 1  # above zero


def read_guard(code: str, arguments: Mapping[str, Any]) -> Guard:
    """`arguments` is the guard's `L`: those of `forward`, with each tensor's name in its place."""
    namer, text = _Namer(arguments), code
    try:
        tree = namer.visit(ast.parse(code, mode="eval").body)
        text = ast.unparse(tree)
        holds = _value(tree, namer.sizes).top
    except (SyntaxError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise ConversionError(
            f"The model takes this path only where {text[:200]}, which a browser cannot check. "
            "Fix those sizes with --shape, or export it with them fixed."
        ) from error
    return Guard(text=text, inputs=list(dict.fromkeys(size.input for size in namer.sizes.values())), holds=holds)


class _Namer(ast.NodeTransformer):
    """Spells each size as its user would, as in `x.shape[1]`, and each function without its module."""

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        self._arguments = arguments
        self.sizes: dict[str, Size] = {}

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        match node:
            case ast.Subscript(ast.Call(ast.Attribute(tensor, "size")), ast.Constant(int(axis))):
                size = Size(input=self._argument(tensor), axis=axis)
                self.sizes[name := f"{size.input}.shape[{axis}]"] = size
                return ast.Name(name)
        raise ValueError("it reads something other than a size")

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = ast.unparse(node.func).rpartition(".")[2].removeprefix("sym_")
        operands: list[ast.expr] = [self.visit(each) for each in node.args]
        return operands[0] if name == "float" else ast.Call(ast.Name(name), operands, [])

    def _argument(self, node: ast.expr) -> Any:
        match node:
            case ast.Name("L"):
                return self._arguments
            case ast.Subscript(
                ast.Subscript(ast.Name("L"), ast.Constant(str(name))), ast.Constant(int(key) | str(key))
            ) if name not in self._arguments:  # one of `*args` or `**kwargs`
                return self._arguments[f"{name}_{key}" if isinstance(key, int) else key]
            case ast.Subscript(container, ast.Constant(key)):
                return self._argument(container)[key]
            case ast.Attribute(container, field) if field in getattr(self._argument(container), "_fields", ()):
                return getattr(self._argument(container), field)
        raise ValueError("it reads something other than an input")


def _value(node: ast.expr, sizes: Mapping[str, Size]) -> _Ratio:
    value = functools.partial(_value, sizes=sizes)
    match node:
        case ast.Name(name):
            return _Ratio(sizes[name])
        case ast.Constant(int(number) | float(number)):
            return _Ratio(*Fraction(number).limit_denominator(LARGEST_DENOMINATOR).as_integer_ratio())
        case ast.UnaryOp(ast.USub(), operand):
            return _alike("-", _Ratio(0), value(operand))
        case ast.UnaryOp(ast.Not(), operand) | ast.Call(ast.Name("not"), [operand]):
            return _alike("-", _Ratio(1), value(operand))
        case ast.BoolOp(op, operands):
            return _alike("min" if isinstance(op, ast.And) else "max", *map(value, operands))
        case ast.Compare(left, [op], [right]):
            return _Ratio(_compared(op, value(left), value(right)))
        case ast.BinOp(base, ast.Pow(), ast.Constant(int(power) | float(power))) if power in range(
            1, LARGEST_POWER + 1
        ):
            return functools.reduce(_product, [value(base)] * round(power))
        case ast.BinOp(left, op, right):
            return _arithmetic(op, value(left), value(right))
        case ast.Call(ast.Name("min" | "max" as name), operands):
            return _alike("min" if name == "min" else "max", *map(value, operands))
        case ast.Call(ast.Name("abs"), [operand]):
            return _alike("max", value(operand), _alike("-", _Ratio(0), value(operand)))
        case ast.Call(ast.Name("floor" | "trunc" | "int"), [operand]):
            return _Ratio(_step("//", *value(operand)))
        case ast.Call(ast.Name("ceil"), [operand]):
            top, bottom = value(operand)
            return _Ratio(_step("//", _step("-", _step("+", top, bottom), 1), bottom))
    raise ValueError("it is no plain arithmetic")


def _arithmetic(op: ast.operator, a: _Ratio, b: _Ratio) -> _Ratio:
    quotient = _product(a, _Ratio(b.bottom, b.top))
    whole = _Ratio(_step("//", *quotient))
    return {
        ast.Add: _alike("+", a, b),
        ast.Sub: _alike("-", a, b),
        ast.Mult: _product(a, b),
        ast.Div: quotient,
        ast.FloorDiv: whole,
        ast.Mod: _alike("-", a, _product(whole, b)),
    }[type(op)]


def _compared(op: ast.cmpop, a: _Ratio, b: _Ratio) -> Expression:
    left, right = _step("*", a.top, b.bottom), _step("*", b.top, a.bottom)
    return {
        ast.Eq: _step("==", left, right),
        ast.NotEq: _step("-", 1, _step("==", left, right)),
        ast.LtE: _step("<=", left, right),
        ast.GtE: _step("<=", right, left),
        ast.Lt: _step("<=", _step("+", left, 1), right),
        ast.Gt: _step("<=", _step("+", right, 1), left),
    }[type(op)]


def _alike(op: Operator, *ratios: _Ratio) -> _Ratio:
    """For an operation that works on the numerators, once the denominators are the same."""

    def both(a: _Ratio, b: _Ratio) -> _Ratio:
        top = _step(op, _step("*", a.top, b.bottom), _step("*", b.top, a.bottom))
        return _Ratio(top, _step("*", a.bottom, b.bottom))

    return functools.reduce(both, ratios)


def _product(a: _Ratio, b: _Ratio) -> _Ratio:
    return _Ratio(_step("*", a.top, b.top), _step("*", a.bottom, b.bottom))


def _step(op: Operator, left: Expression, right: Expression) -> Expression:
    if isinstance(left, int) and isinstance(right, int):
        return int(ON_NUMBERS[op](left, right))
    if op in ("*", "//") and right == 1:
        return left
    return right if op == "*" and left == 1 else Step(op=op, left=left, right=right)
