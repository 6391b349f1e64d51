"""With d = x - mean(x), and k = rsqrt(variance + ε):

    max(mean(d²) - mean(d)², 0)         → mean(d²), since mean(d) is 0
    d · (k · gamma)                         → (d · k) · gamma
    x · (k · gamma) + (β - mean(x) · (k · gamma)) → (d · k) · gamma + β

gamma and β then stand last, where the next layer can take them in.
"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Const, Match, Op, match
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.passes.speed.linear import is_float, is_scalar


def _mean(of: Op | str, name: str | None = None) -> Op:
    return Op("Mean", of, Const("axes"), name=name, where=lambda node: node.attrs["keep_dims"])


CENTRED = Op("Sub", "x", _mean("x"), name="centred")
CORRECTED = Op("Sub", _mean(Op("Square", CENTRED), "variance"), Op("Square", _mean("centred")))
FACTOR = Op("Mul", Op("Rsqrt", ..., name="k"), Const("gamma"), name="factor")
REST = (
    Op("Sub", Const("beta"), Op("Mul", _mean("x", "mean"), "factor")),
    Op("AddV2", Const("beta"), Op("Mul", Op("Neg", _mean("x", "mean")), "factor")),
)


@rewrite(Op("Maximum", CORRECTED, Const(where=lambda node: is_scalar(0, Value(node))), where=is_float))
def shorten_variance(found: Match) -> Value:
    return found["variance"]


@rewrite(Op("Mul", CENTRED, FACTOR, where=is_float))
def scale_last(found: Match) -> list[Value] | None:
    if found.readers[found["factor"]] > 1:
        return None
    return emit(found.node.name, lambda d, k, gamma: d * k * gamma, found["centred"], found["k"], found["gamma"])


@rewrite(
    Op("AddV2", Op("Mul", "x", FACTOR, sole=True), Op({"AddV2", "Sub"}, ..., name="rest", sole=True), where=is_float)
)
def centre_first(found: Match) -> list[Value] | None:
    for pattern in REST:
        if rest := match(pattern, found["rest"].node, found.readers):
            break
    else:
        return None
    if (rest["x"], rest["factor"]) != (found["x"], found["factor"]):
        return None

    def formula(x: tf.Tensor, mean: tf.Tensor, k: tf.Tensor, gamma: tf.Tensor, beta: tf.Tensor) -> tf.Tensor:
        return (x - mean) * k * gamma + beta

    return emit(found.node.name, formula, found["x"], rest["mean"], found["k"], found["gamma"], rest["beta"])
