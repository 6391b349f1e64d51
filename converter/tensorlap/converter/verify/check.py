"""Run the rewritten graph in TensorFlow against the reference, before anything is written."""

import shlex

import tensorflow as tf

from tensorlap.common.errors import ConversionError, summary_of
from tensorlap.converter.arrays import Case
from tensorlap.converter.differences import largest, relative_error
from tensorlap.converter.graph.execution import Watcher, run_graph
from tensorlap.converter.graph.nodes import Graph
from tensorlap.converter.verify.reference import Answers

NEXT_STEP = (
    "Nothing was written. Tracing or exporting can bake in a size that it calls free, so try fixing those with "
    "--shape. Otherwise, if the model gives the same answer each time, traced or not, this is a fault in tensorlap: "
    "please report it with the model."
)


class Mismatch(ConversionError):
    """The rewritten graph runs, and gives other answers."""


def check_against_reference(graph: Graph, answers: Answers, watch: Watcher | None = None) -> None:
    """`watch` sees the stored samples run."""
    cases = [*answers.cases, *answers.further]
    try:
        results = [run_graph(graph, case.inputs, watch) for case in answers.cases]
        results += [run_graph(graph, case.inputs) for case in answers.further]
    except (tf.errors.OpError, ValueError) as error:
        raise ConversionError(f"The converted graph does not run: {summary_of(error)}. {NEXT_STEP}", 1) from error
    scales = {name: answers.scale(name) for name in graph.outputs}
    for case, result in zip(cases, results, strict=True):
        for name, expected in case.outputs.items():
            scale = max(scales[name], largest(expected))
            distance = relative_error(result[name], expected, scale)
            if distance > answers.tolerance:
                raise Mismatch(
                    f"The converted graph's output {name} differs from the model's own by {distance:.2g} of its "
                    f"largest value; {answers.tolerance:g} is allowed. {_sizes_to_fix(case, answers)}{NEXT_STEP}",
                    1,
                )


def _sizes_to_fix(wrong: Case, answers: Answers) -> str:
    """A layer that branches on a size in Python is traced down one side only."""
    right = answers.cases[0].inputs
    if any(wrong is case for case in answers.cases) or all(
        x.shape == right[name].shape for name, x in wrong.inputs.items()
    ):
        return ""
    flags = (shlex.quote(f"{name}={','.join(map(str, x.shape))}") for name, x in right.items())
    return f"It does so only at other sizes than the samples', and converts with --shape {' --shape '.join(flags)}. "
