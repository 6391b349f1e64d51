"""While(…) → its body, once for each step, where the steps are few and their number is fixed

TF.js works out afresh how to run a loop's condition and body at every step, which takes longer than a small layer does.
A model with no loop left can also run through `execute`.
"""

from tensorlap.converter.graph.bodies import applied
from tensorlap.converter.graph.execution import constant_value
from tensorlap.converter.graph.nodes import WHILE, Value, constant
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import Decline, rewrite

MOST_NODES = 2000  # about 300 kB of model.json


@rewrite(Op(WHILE, ...))
def unroll_loop(found: Match) -> list[Value] | None:
    loop = found.node
    cond, body = loop.bodies["cond"], loop.bodies["body"]
    if any(node.bodies for node in [*cond.nodes(), *body.nodes()]):
        return None
    size, values = sum(bool(node.inputs) for node in body.nodes()) or 1, loop.inputs
    for _ in range(MOST_NODES // size + 1):
        if (goes_on := constant_value(applied(cond, values)[0])) is None:
            raise Decline("its number of steps is not fixed")
        if not goes_on:
            return values
        values = list(map(_counted, applied(body, values)))
    raise Decline("it has too many steps")


def _counted(value: Value) -> Value:
    """A counter's value, so that no step's condition has to add up all the steps before."""
    is_counter = value.type.rank == 0 and value.type.dtype.is_integer
    number = constant_value(value) if is_counter else None
    return value if number is None else constant(number, value.node.name, value.type.dtype)
