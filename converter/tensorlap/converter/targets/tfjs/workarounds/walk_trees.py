"""FindLeaves → a few gathers for each level of the trees, since only our runtime has a kernel for them"""

from tensorlap.converter.graph.formulas import emit_for
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.graph.trees import FIND_LEAVES


@rewrite(Op(FIND_LEAVES, ...))
def walk_trees(found: Match) -> list[Value]:
    assert found.node.meaning
    return emit_for(found.node, found.node.meaning)
