"""If(constant, …)  → the branch that is taken
If(p, arguments) → If(p, those that matter), with constants moved into the branches and unread results dropped
"""

from tensorlap.converter.graph.formulas import unread
from tensorlap.converter.graph.nodes import IF, Graph, Node, Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.passes.tidy.prune_loop import parameters_behind


@rewrite(Op(IF, "condition", ...))
def prune_branches(found: Match) -> list[Value] | None:
    node, condition, arguments = found.node, found["condition"], found.node.inputs[1:]
    if condition.is_constant:
        taken = node.bodies["then_branch" if condition.array.all() else "else_branch"]
        taken.substitute(dict(zip(taken.parameters, arguments, strict=True)))
        return taken.results

    read = [index for index in range(len(node.types)) if found.is_read(index)]
    needed: set[int] = set()
    for body in node.bodies.values():
        body.substitute(
            {inner: outer for inner, outer in zip(body.parameters, arguments, strict=True) if outer.is_constant}
        )
        needed |= parameters_behind(body, [body.results[index] for index in read])
    if (len(needed), len(read)) == (len(arguments), len(node.types)):
        return None

    kept = sorted(needed)
    pruned = Node(IF, node.name, [condition, *(arguments[i] for i in kept)], [node.types[i] for i in read])
    for key, body in node.bodies.items():
        pruned.bodies[key] = Graph.body([body.parameters[i] for i in kept], [body.results[i] for i in read])
    outputs = dict(zip(read, pruned.outputs, strict=True))
    return [outputs.get(index) or unread(each) for index, each in enumerate(node.types)]
