"""While(variables) → While(those that matter)

A variable that the body hands on unchanged is read from before the loop, and moves into the body if it is a constant.
One that neither the condition nor any reader depends on is dropped.
"""

from tensorlap.converter.graph.formulas import unread
from tensorlap.converter.graph.nodes import WHILE, Graph, Node, Value, upstream
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite


def parameters_behind(body: Graph, results: list[Value]) -> set[int]:
    used = set(upstream(results))
    return {index for index, parameter in enumerate(body.parameters) if parameter.node in used}


@rewrite(Op(WHILE, ...))
def prune_loop(found: Match) -> list[Value] | None:
    loop = found.node
    cond, body = loop.bodies["cond"], loop.bodies["body"]
    everything = range(len(loop.inputs))
    unchanged = {index for index in everything if body.results[index] == body.parameters[index]}
    for graph in (cond, body):
        graph.substitute({graph.parameters[i]: loop.inputs[i] for i in unchanged if loop.inputs[i].is_constant})

    needed = parameters_behind(cond, cond.results) | {i for i in everything if found.is_read(i) and i not in unchanged}
    while more := parameters_behind(body, [body.results[index] for index in needed]) - needed:
        needed |= more
    if len(needed) == len(everything) and not any(map(found.is_read, unchanged)):
        return None

    kept = sorted(needed)
    pruned = Node(WHILE, loop.name, [loop.inputs[i] for i in kept], [loop.types[i] for i in kept])
    pruned.bodies = {
        "cond": Graph.body([cond.parameters[i] for i in kept], cond.results),
        "body": Graph.body([body.parameters[i] for i in kept], [body.results[i] for i in kept]),
    }
    outputs = dict(zip(kept, pruned.outputs, strict=True)) | {index: loop.inputs[index] for index in unchanged}
    return [outputs.get(index) or unread(loop.types[index]) for index in everything]
