"""Conditions on the sizes of a model's inputs, outside which its graph would answer for the wrong branch of its code.

They are stored in model.json, and web/runtime/guards.ts checks them too.
"""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal

from pydantic import NonNegativeInt

from tensorlap.common.record import Record

Operator = Literal["+", "-", "*", "//", "min", "max", "<=", "=="]
Operations = Mapping[Operator, Callable[[Any, Any], Any]]
Shapes = Mapping[str, Sequence[Any]]  # by input

ON_NUMBERS: Operations = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": lambda a, b: a // b if b else 0,
    "min": min,
    "max": max,
    "<=": lambda a, b: int(a <= b),
    "==": lambda a, b: int(a == b),
}


class Size(Record):
    input: str
    axis: NonNegativeInt


class Step(Record):
    """Arithmetic on whole numbers. A comparison gives 1 or 0."""

    op: Operator
    left: "int | Size | Step"
    right: "int | Size | Step"


Expression = int | Size | Step


class Guard(Record):
    text: str  # as Python would write it
    inputs: list[str]
    holds: Expression

    def allows(self, shapes: Shapes) -> bool:
        return bool(evaluate(self.holds, shapes))


def evaluate(expression: Expression, shapes: Shapes, operations: Operations = ON_NUMBERS) -> Any:
    if isinstance(expression, int):
        return expression
    if isinstance(expression, Size):
        return shapes[expression.input][expression.axis]
    return operations[expression.op](*(evaluate(x, shapes, operations) for x in (expression.left, expression.right)))


def check_guards(guards: Iterable[Guard], shapes: Shapes) -> None:
    for guard in guards:
        if not guard.allows(shapes):
            found = " and ".join(f"{name} has the shape {list(shapes[name])}" for name in guard.inputs)
            raise ValueError(f"{found}, and the model was exported only for {guard.text}")
