"""The graph of PyTorch's ONNX export, with the answers of PyTorch itself, so that a fault of the exporter shows too."""

from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

from tensorlap.bundle.tasks import decoding_in
from tensorlap.common.scratch import scratch_folder
from tensorlap.converter.channel import Channel, ToChild
from tensorlap.converter.options import LoadOptions
from tensorlap.converter.sources.model import Framework, LoadedModel
from tensorlap.converter.sources.model_file import ModelFile
from tensorlap.converter.sources.onnx.model import load_onnx
from tensorlap.converter.sources.pytorch.installation import WORKER
from tensorlap.converter.sources.pytorch.screening import write_screened
from tensorlap.converter.sources.shared.tokenizer_json import tokenizers_of
from tensorlap.converter.sources.writing import Writer


def load_in_worker(source: ModelFile, options: LoadOptions) -> LoadedModel:
    with ExitStack() as cleanup:
        loadable = source.path
        if source.format == "pt2" and not options.trust:
            write_screened(source.path, loadable := cleanup.enter_context(scratch_folder()) / "model.pt2")
        worker = cleanup.enter_context(closing(ToChild(WORKER, "runs PyTorch")))
        worker.call("load", source, loadable, options)
        model = load_remote(source.name, worker, options)
        cleanup.callback(model.close)
        return replace(model, close=cleanup.pop_all().close)


def load_remote(name: str, program: Channel, options: LoadOptions) -> LoadedModel:
    with ExitStack() as cleanup:
        path = cleanup.enter_context(scratch_folder()) / "model.onnx"
        framework = Framework("PyTorch", program.call("export", path), partial(program.call, "time"))
        model = load_onnx(name, path, options, (framework, partial(program.call, "answer")), is_pytorch=True)
        settings, task, tokenizer, has_pipeline, guards, warnings = program.call("describe")
        if tokenizer:
            model = replace(model, tokenizers=partial(tokenizers_of, tokenizer))
        if decoding_in(task):  # what the file's inputs and outputs are called, or whether it reads them, is our affair
            writer = Writer(partial(program.call, "write"), partial(program.call, "logits"))
            model = replace(model, writer=writer, answer=partial(program.call, "answer"), warnings=[])
        model = replace(model, warnings=[*model.warnings, *warnings])
        pipeline = partial(program.call, "pipeline") if has_pipeline else None
        return replace(
            model, settings=settings, task=task, pipeline=pipeline, guards=guards, close=cleanup.pop_all().close
        )
