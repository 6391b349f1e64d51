"""Convert a PyTorch module that lives in this process, with TensorFlow in a child: the two can crash in one."""

from contextlib import closing
from dataclasses import replace
from typing import Any

from tensorlap.common.errors import ConversionError
from tensorlap.common.progress import Announce
from tensorlap.converter.channel import ToChild, to_parent
from tensorlap.converter.options import ConvertOptions
from tensorlap.converter.report import Report
from tensorlap.converter.sources.pytorch.importer import RemoteModule
from tensorlap.converter.sources.pytorch.installation import require_pytorch
from tensorlap.converter.startup import tensorflow_started


def convert_module(module: Any, options: ConvertOptions, verbose: bool, announce: Announce) -> Report:
    require_pytorch()
    from tensorlap.converter.sources.pytorch.examples import named_samples
    from tensorlap.converter.sources.pytorch.program import in_eval_mode, program_of

    options = replace(options, samples=replace(options.samples, given=named_samples(module, options.samples.given)))
    with closing(ToChild(__name__, "runs TensorFlow", verbose)) as child, in_eval_mode(module):
        child.send(type(module).__name__, options, verbose)
        announce("Exporting from PyTorch")
        program = program_of(module, options.load)
        program.announce = announce
        report, error = child.serve(program, last="finish")
    if error:
        raise error
    assert isinstance(report, Report)
    return report


def _convert_for_parent() -> None:
    parent = to_parent()
    name, options, verbose = parent.receive()
    try:
        with tensorflow_started(verbose):
            from tensorlap.converter.pipeline import run_pipeline

            report = run_pipeline(RemoteModule(name, parent), options, lambda step: parent.call("announce", step))
    except ConversionError as error:
        parent.send("finish", (None, error))
    else:
        parent.send("finish", (report, None))


if __name__ == "__main__":
    _convert_for_parent()
