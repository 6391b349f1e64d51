"""A PyTorch model as a function of named tensors: export it to ONNX, and run it."""

import logging
import time
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from torch.utils import _pytree

from tensorlap.bundle.guards import Guard, check_guards
from tensorlap.bundle.tasks import Task
from tensorlap.common.errors import ConversionError, summary_of
from tensorlap.common.progress import Announce
from tensorlap.converter.arrays import Array, Feed, RawPipeline
from tensorlap.converter.options import LoadOptions, SampleOptions
from tensorlap.converter.sources.pytorch.branches import watching_branches
from tensorlap.converter.sources.pytorch.described import Described
from tensorlap.converter.sources.pytorch.examples import (
    BATCH,
    Tensors,
    as_array,
    examples_for,
    free_axes,
    input_names,
    plain_arguments,
    with_plain_arguments,
)
from tensorlap.converter.sources.pytorch.guards import Axis, FreeSizes, Shapes
from tensorlap.converter.sources.pytorch.whole_ops import for_torchscript, translations
from tensorlap.converter.sources.shared.structures import named

FreeAxes = Mapping[str, Collection[int]]

OPSET, TORCHSCRIPT_OPSET = 21, 17


@dataclass
class Program:
    call: Callable[[Tensors], Any]
    dtypes: dict[str, torch.dtype]  # of the inputs
    outputs: list[str]
    write_onnx: Callable[..., object]  # takes the path, and the names of the inputs and outputs
    settings: SampleOptions = field(default_factory=SampleOptions)
    task: Task | None = None
    tokenizer: dict[str, Any] | None = None  # its settings
    pipeline: RawPipeline | None = None
    versions: dict[str, str] = field(default_factory=dict)
    announce: Announce = lambda step: None
    guards: list[Guard] = field(default_factory=list)
    fixed_sizes: dict[Axis, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def export(self, path: Path) -> dict[str, str]:
        """Returns the versions of what made it."""
        with exporting():
            self.write_onnx(str(path), input_names=list(self.dtypes), output_names=self.outputs)
        return {"torch": str(torch.__version__), **self.versions}

    def describe(self) -> Described:
        return Described(
            self.settings, self.task, self.tokenizer, self.pipeline is not None, self.guards, self.warnings
        )

    def answer(self, feed: Feed) -> dict[str, Array]:
        check_guards(self.guards, {name: x.shape for name, x in feed.items()})
        try:
            with torch.no_grad():
                result = self.call({name: torch.tensor(feed[name]).to(dtype) for name, dtype in self.dtypes.items()})
        except Exception as error:  # a model may raise anything at an input that it does not take
            raise ValueError(summary_of(error)) from error
        return dict(zip(self.outputs, map(as_array, _tensors_in(result).values()), strict=True))

    def time(self, feed: Feed) -> float:
        start = time.perf_counter()
        self.answer(feed)
        return (time.perf_counter() - start) * 1000


@contextmanager
def exporting() -> Iterator[None]:
    """Quietly, and with the exporter's pages of advice cut down to their cause."""
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except ConversionError:
        raise
    except Exception as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        raise ConversionError(
            f"PyTorch cannot export the model: {summary_of(cause)}. Run torch.onnx.export on it for the whole report, "
            "and change that step."
        ) from error
    finally:
        logging.disable(before)


@contextmanager
def in_eval_mode(module: Any) -> Iterator[None]:
    modes = {each: each.training for each in module.modules()} if isinstance(module, torch.nn.Module) else {}
    for each in modes:
        each.training = False
    try:
        yield
    finally:
        for each, mode in modes.items():
            each.training = mode


def program_of(module: Any, options: LoadOptions) -> Program:
    if isinstance(module, torch.export.ExportedProgram):
        return from_exported(module, module._guards_code)
    if devices := {str(each.device) for each in module.parameters()} - {"cpu"}:
        raise ConversionError(f"The model is on {devices.pop()}. Give model.cpu().")
    examples = examples_for(module, options)
    if isinstance(module, torch.jit.ScriptModule):
        examples = with_plain_arguments(module, examples, options)
    free = {name: free_axes(name, x, options) for name, x in examples.items()}
    if isinstance(module, torch.jit.ScriptModule):
        return _from_torchscript(module, examples, free)
    program = from_module(module, examples, free)
    program.warnings = [
        f"{name}.shape[{axis}] is fixed at {size}, since the module's code depends on it, as a loop or len() does. "
        "Any other size is refused."
        for (name, axis), size in program.fixed_sizes.items()
        if axis in free[name] and (axis or size > 1)
    ]
    return program


def from_exported(
    program: torch.export.ExportedProgram, guards_code: Iterable[str], input_names: Sequence[str] = ()
) -> Program:
    """Without `input_names`, its tensors keep the exporter's."""
    sizes = FreeSizes(program, input_names)
    dtypes = {name: x.dtype for name, x in sizes.tensors.items()}
    module, outputs = program.module(check_guards=False), program.call_spec.out_spec

    def call(tensors: Tensors) -> Any:
        positional, keywords = sizes.arguments(tensors)
        return module(*positional, **keywords)

    def write(path: str, **names: list[str]) -> None:
        settings = {"opset_version": OPSET, "custom_translation_table": translations(), "verbose": False}
        written = torch.onnx.export(program, (), **settings, **names)
        assert written
        _restore_constants(written.model.graph)
        written.save(path, external_data=True)

    results = [torch.empty(0) if isinstance(each, str) else None for each in program.graph_signature.user_outputs]
    names = _output_names(_pytree.tree_unflatten(results, outputs), dtypes)
    return Program(call, dtypes, names, write, guards=sizes.guards(guards_code))


def _restore_constants(graph: Any) -> None:
    """For two clamps of one tensor, onnxscript's optimiser gives both bounds one name, and so drops the first."""
    for node in graph.all_nodes():
        for x in node.inputs:
            if x and x.const_value is not None and not x.producer() and not x.is_initializer():
                graph.register_initializer(x)


def from_module(module: torch.nn.Module, examples: Tensors, free: FreeAxes, **fixed: object) -> Program:
    """`fixed` are further arguments of its `forward`."""
    in_order = list(examples) == input_names(module, len(examples))

    def arguments(tensors: Mapping[str, Any], others: Mapping[str, object]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (tuple(tensors.values()), {**others}) if in_order else ((), {**tensors, **others})

    def call(tensors: Tensors) -> Any:
        positional, keywords = arguments(tensors, fixed)
        return module(*positional, **keywords)

    def export(axes: FreeAxes) -> tuple[Program, bool]:
        """And whether its batch is free, down to a single item."""
        grown, shapes = _grown(examples, axes, lambda size: max(size, BATCH)), torch.export.ShapesCollection()
        for name, x in grown.items():
            shapes[x] = dict.fromkeys(axes[name], torch.export.Dim.AUTO)
        with exporting():
            with watching_branches() as branches:
                exported = torch.export.export(module, *arguments(grown, fixed), dynamic_shapes=shapes)
            program = from_exported(exported, exported._guards_code, list(grown))

        def is_right(smaller: Shapes) -> bool:
            cut = {name: x[tuple(map(slice, smaller[name]))].contiguous() for name, x in grown.items()}
            return _agree(call, program.call, cut)

        sizes, own = FreeSizes(exported, list(grown)), {name: list(x.shape) for name, x in grown.items()}
        guards = sizes.needed_guards(sizes.guards_of(branches), program.guards, own, is_right)
        return replace(program, call=call, guards=guards, fixed_sizes=sizes.fixed), sizes.take_one_item(guards, own)

    _try_out(call, examples)
    with_own_batch = {name: {*axes} - {0} for name, axes in free.items()}
    try:
        _try_out(call, _grown(examples, {name: {0} & {*axes} for name, axes in free.items()}, lambda size: size + 1))
    except ConversionError:  # it takes only the example's own batch
        free = with_own_batch
    program, is_batch_free = export(free)
    # A call such as len(x) fixes the batch, which must then be the example's and not the one that it was grown to.
    if not is_batch_free and any(0 in axes for axes in free.values()):
        program, _ = export(free := with_own_batch)
    # A size of 1 was grown too, and may then have taken another branch than the example's.
    if not all(guard.allows({name: x.shape for name, x in examples.items()}) for guard in program.guards):
        program, _ = export(
            {name: [axis for axis in axes if not axis or examples[name].shape[axis] > 1] for name, axes in free.items()}
        )
    return program


def _agree(original: Callable[[Tensors], Any], exported: Callable[[Tensors], Any], inputs: Tensors) -> bool:
    """Where the original fails, there is no answer to differ from."""
    expected = None
    try:
        with torch.no_grad():
            expected = _tensors_in(original(inputs))
            torch.testing.assert_close(_tensors_in(exported(inputs)), expected, rtol=1e-3, atol=1e-4, equal_nan=True)
    except Exception:  # a model may raise anything
        return expected is None
    return True


def _grown(examples: Tensors, free: FreeAxes, resize: Callable[[int], int]) -> Tensors:
    """Along their free axes, by repeating their first values."""
    grown = dict(examples)
    for name, axes in free.items():
        for axis in axes:
            size = grown[name].shape[axis]
            grown[name] = grown[name].index_select(axis, torch.arange(resize(size)) % size)
    return grown


def _from_torchscript(module: torch.jit.ScriptModule, examples: Tensors, free: FreeAxes) -> Program:
    plain = plain_arguments(module)

    def call(tensors: Tensors) -> Any:
        return module(*(x.item() if name in plain else x for name, x in tensors.items()))

    def write(path: str, **names: list[str]) -> None:
        axes = {name: {axis: f"{name}_{axis}" if axis else "batch" for axis in own} for name, own in free.items()}
        given = tuple(examples.values())
        with for_torchscript(TORCHSCRIPT_OPSET):
            torch.onnx.export(
                module, given, path, opset_version=TORCHSCRIPT_OPSET, dynamo=False, dynamic_axes=axes, **names
            )

    dtypes = {name: x.dtype for name, x in examples.items()}
    return Program(call, dtypes, _output_names(_try_out(call, examples), dtypes), write)


def _try_out(call: Callable[[Tensors], Any], examples: Tensors) -> Any:
    try:
        with torch.no_grad():
            return call(examples)
    except Exception as error:
        shown = ", ".join(f"{name} {list(x.shape)}" for name, x in examples.items())
        raise ConversionError(
            f"The model does not run on its example ({shown}): {summary_of(error)}. "
            "Give one that it takes, with its batch axis."
        ) from error


def _tensors_in(result: Any) -> Tensors:
    return {name: x for name, x in named(result, "output").items() if isinstance(x, torch.Tensor)}


def _output_names(result: Any, inputs: Collection[str]) -> list[str]:
    if not (names := list(_tensors_in(result))):
        raise ConversionError("The model returns no tensors. Return a tensor, or a tuple or dictionary of them.")
    return [f"{name}_out" if name in inputs else name for name in names]
