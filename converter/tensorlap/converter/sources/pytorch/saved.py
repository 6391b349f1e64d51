"""Load a PyTorch file."""

import importlib
import sys
import zipfile
from pathlib import Path
from typing import Any

import torch

from tensorlap.common.errors import ConversionError, summary_of
from tensorlap.converter.options import LoadOptions
from tensorlap.converter.sources.model_file import ModelFile
from tensorlap.converter.sources.pytorch.program import Program, from_exported, program_of
from tensorlap.converter.sources.pytorch.screening import guards_code_in
from tensorlap.converter.sources.shared.user_modules import custom_objects

# Kinds of output and ops that PyTorch knows only once their package is imported.
REGISTERED_BY = {b"transformers.modeling_outputs.": "transformers.modeling_outputs", b"ops.torchvision.": "torchvision"}


def load_saved(source: ModelFile, loadable: Path, options: LoadOptions) -> Program:
    """`loadable` is the file itself, or its screened copy."""
    # A class that was saved from a script is looked up in `__main__`.
    vars(sys.modules["__main__"]).update(
        {key: x for key, x in custom_objects(options.imports).items() if isinstance(x, type)}
    )
    try:
        model = _load(source, loadable)
    except Exception as error:
        raise ConversionError(
            f"PyTorch {torch.__version__} cannot load {source.path}: {summary_of(error)}. If it uses classes or ops of "
            "your own, name their module with --import. Otherwise save it again, with this version."
        ) from error
    if not isinstance(model, torch.nn.Module | torch.export.ExportedProgram):
        raise ConversionError(f"{source.path} holds a {type(model).__name__}, and no model. Save it with torch.export.")
    if loadable != source.path:
        return from_exported(model, guards_code_in(source.path))
    return program_of(model.eval() if isinstance(model, torch.nn.Module) else model, options)


def _load(source: ModelFile, path: Path) -> Any:
    if source.format == "torchscript":
        return torch.jit.load(path, "cpu", _restore_shapes=True)
    if source.format == "torch_pickle":
        return torch.load(path, "cpu", weights_only=False)
    with zipfile.ZipFile(path) as archive:
        graph = b"".join(
            archive.read(name) for name in archive.namelist() if name.endswith(("model.json", "program.json"))
        )
    for word, module in REGISTERED_BY.items():
        if word in graph:
            importlib.import_module(module)
    with path.open("rb") as file:  # by its path, it would insist on the suffix
        return torch.export.load(file)
