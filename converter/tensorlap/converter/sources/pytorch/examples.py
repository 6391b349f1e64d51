"""A module does not say what it takes, so exporting it needs an example of each input."""

import inspect
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tensorlap.common.errors import ConversionError
from tensorlap.converter.arrays import Array
from tensorlap.converter.options import LoadOptions

Tensors = dict[str, torch.Tensor]

BATCH, FREE_SIZE = 2, 64  # torch.export takes a size of 1 for fixed
EXAMPLE = (
    "Give it an example input: samples=x, or --sample x.npy, or for floats its sizes, as in --shape '?,3,224,224'."
)


def input_names(module: Any, count: int) -> list[str]:
    if isinstance(module, torch.export.ExportedProgram):
        names = [each for each in module.graph_signature.user_inputs if isinstance(each, str)]
    elif isinstance(module, torch.jit.ScriptModule):
        names = [each.name for each in module.forward.schema.arguments[1:]]
    else:
        parameters = inspect.signature(module.forward).parameters.values()
        names = [each.name for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    return [*names, *(f"input_{at}" for at in range(len(names), count))][:count]


def named_samples(module: Any, given: Sequence[tuple[str, object]]) -> list[tuple[str, object]]:
    """With arrays in place of tensors. A tuple holds one for each input."""
    pairs: list[tuple[str, object]] = []
    for name, sample in given:
        if not name and isinstance(sample, tuple) and all(hasattr(each, "shape") for each in sample):
            pairs += zip(input_names(module, len(sample)), sample, strict=True)
        else:
            pairs.append((name, sample))
    return [(name, as_array(x) if isinstance(x, torch.Tensor) else x) for name, x in pairs]


def examples_for(module: Any, options: LoadOptions) -> Tensors:
    """From the samples, failing that from the shapes, and failing that those that TorchScript was traced with."""
    floats = next((each.dtype for each in module.parameters() if each.is_floating_point()), torch.float32)
    [first] = input_names(module, 1)
    arrays = {
        name or first: np.random.default_rng(0).random(
            [size or (FREE_SIZE if axis else BATCH) for axis, size in enumerate(shape)]
        )
        for name, shape in options.shapes.items()
    }
    for name, sample in options.examples:
        if not isinstance(sample, str | os.PathLike):
            arrays[name or first] = np.asarray(sample)
        elif Path(sample).suffix.lower() in (".npy", ".npz"):
            with suppress(ValueError, OSError, EOFError):  # reading the samples says what is wrong with it
                found = np.load(Path(sample).expanduser())
                arrays |= {name or first: found} if isinstance(found, np.ndarray) else dict(found)
    if not arrays and isinstance(module, torch.jit.ScriptModule):
        traced = [each.type() for each in module.graph.inputs()][1:]
        if all(isinstance(each, torch.TensorType) and each.sizes() is not None for each in traced):
            ones = [as_array(torch.ones(each.sizes(), dtype=each.dtype())) for each in traced]
            arrays = dict(zip(input_names(module, len(ones)), ones, strict=True))
    if not arrays or any(x.dtype.kind not in "biuf" for x in arrays.values()):
        raise ConversionError(f"A PyTorch module does not say what inputs it takes. {EXAMPLE}")
    order = [name for name in input_names(module, 99) if name in arrays]
    return {
        name: torch.tensor(x := arrays[name], dtype=floats if x.dtype.kind == "f" else None)
        for name in dict.fromkeys([*order, *arrays])
    }


def plain_arguments(module: torch.jit.ScriptModule) -> dict[str, torch.dtype]:
    """Those that are numbers or flags, and not tensors. The exporter makes each an input."""
    kinds = {"int": torch.int64, "float": torch.float64, "bool": torch.bool}
    return {x.name: kinds[str(x.type)] for x in module.forward.schema.arguments if str(x.type) in kinds}


def with_plain_arguments(module: torch.jit.ScriptModule, examples: Tensors, options: LoadOptions) -> Tensors:
    """In their order. A pin is the example of its argument, and then takes that input's place as for any model."""
    plain, found = plain_arguments(module), dict(examples)
    for each in module.forward.schema.arguments[1:]:
        if each.name in plain and each.name in options.pins:
            try:
                found[each.name] = torch.tensor(
                    json.loads(str(options.pins[each.name]).lower()), dtype=plain[each.name]
                )
            except (ValueError, TypeError) as error:
                raise ConversionError(f"--pin gives {each.name} no {each.type}. Give it one.") from error
        elif each.name in plain and each.name not in found and not each.has_default_value():
            raise ConversionError(
                f"The argument {each.name} is no tensor. Give it a value with --pin {each.name}=VALUE."
            )
    return {name: found[name] for name in dict.fromkeys([*input_names(module, 99), *found]) if name in found}


def free_axes(name: str, example: torch.Tensor, options: LoadOptions) -> list[int]:
    """The batch, unless the shapes say otherwise."""
    shape = options.shapes.get(name, options.shapes.get("", [None]))
    return [axis for axis, size in enumerate(shape[: example.ndim]) if size is None]


def as_array(x: torch.Tensor) -> Array:
    return np.asarray((x.float() if x.dtype == torch.bfloat16 else x).detach().cpu().numpy())
