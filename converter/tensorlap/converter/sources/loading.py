"""Load a source with its importer, and apply the user's pins, cuts and shapes."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from tensorlap.bundle.names import HUB_TASKS
from tensorlap.common.errors import ConversionError
from tensorlap.common.scratch import scratch_folder
from tensorlap.converter.graph.nodes import Graph
from tensorlap.converter.options import LoadOptions, SampleOptions
from tensorlap.converter.sources.archive import unpack
from tensorlap.converter.sources.cuda_ops import without_cuda_ops
from tensorlap.converter.sources.cut import cut, fix_shapes
from tensorlap.converter.sources.detect import detect
from tensorlap.converter.sources.model import LoadedModel
from tensorlap.converter.sources.model_file import ModelFile
from tensorlap.converter.sources.pins import pinned
from tensorlap.converter.sources.shared.examples import with_features_as_inputs
from tensorlap.converter.sources.state import with_state_as_ports
from tensorlap.converter.sources.state_ports import with_state_in_ports
from tensorlap.converter.sources.table import importer_for
from tensorlap.converter.sources.tokenizer_beside import with_tokenizer_beside
from tensorlap.converter.sources.unshaped import no_shape
from tensorlap.converter.sources.unsupported import ACCEPTED


@contextmanager
def loaded(source: object, options: LoadOptions) -> Iterator[LoadedModel]:
    with ExitStack() as cleanup:
        if not isinstance(source, ModelFile):
            yield _load(source, options, cleanup)
            return
        file = cleanup.enter_context(_unpacked(source)) if source.format == "archive" else source
        model = _load(file, options, cleanup)
        yield replace(model, name=source.name, warnings=[*file.notes, *model.warnings])


@contextmanager
def _unpacked(archive: ModelFile) -> Iterator[ModelFile]:
    with scratch_folder() as folder:
        unpack(archive.path, folder)
        try:
            inner = detect(folder)
            if inner.format == "archive":
                raise ConversionError(f"{archive.path} holds another archive. {ACCEPTED}")
            yield replace(inner, notes=[note.replace(str(folder), str(archive.path)) for note in inner.notes])
        except ConversionError as error:
            raise ConversionError(str(error).replace(str(folder), str(archive.path)), error.exit_status) from error


def _load(source: object, options: LoadOptions, cleanup: ExitStack) -> LoadedModel:
    importer = importer_for(source)
    if options.signature is not None and not importer.has_signatures:
        raise ConversionError("--signature is for a SavedModel, and this is not one. Leave it out.")
    importer.prepare()
    imported = importer.load(source, options)
    cleanup.callback(imported.close)
    if options.context and not imported.writer:
        raise ConversionError("--context is for a Hugging Face model that writes text. Leave it out.")
    if options.task in HUB_TASKS and not imported.task:
        raise ConversionError(f"--task {options.task} needs a Hugging Face model. Give its folder, or hf:OWNER/NAME.")
    if options.task == "none":
        imported = replace(imported, settings=SampleOptions())
    elif isinstance(source, ModelFile) and source.path.is_file() and (options.task or source.is_from_hub):
        imported = with_tokenizer_beside(imported, source.path, options.task)
    return with_options(imported, options)


def with_options(imported: LoadedModel, options: LoadOptions) -> LoadedModel:
    model = with_state_as_ports(with_features_as_inputs(pinned(imported, options.pins)))
    if options.state or (options.state is None and imported.may_show_state):
        model = with_state_in_ports(model, options.state, options.shapes)
    if (options.inputs or options.outputs) and not model.is_cut:
        model = cut(model, options.inputs, options.outputs)
    return replace(without_cuda_ops(model), as_imported=imported)


def read_graph(model: LoadedModel, options: LoadOptions) -> Graph:
    graph = model.read()
    if not graph.inputs:
        raise ConversionError(f"{model.name} takes no tensors, so there is nothing to run it on. Give it an input.")
    fix_shapes(graph, {name: shape for name, shape in options.shapes.items() if name not in options.pins})
    if unshaped := [name for name, value in graph.inputs.items() if value.type.shape is None]:
        raise no_shape(graph, unshaped)
    return graph
