import re
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tensorlap.common.errors import AT_HOME, ConversionError
from tensorlap.converter.channel import Channel
from tensorlap.converter.options import LoadOptions
from tensorlap.converter.sources.importer import Importer
from tensorlap.converter.sources.model_file import ZIP_MAGIC, ModelFile, zip_members
from tensorlap.converter.sources.pytorch.installation import require_pytorch
from tensorlap.converter.sources.pytorch.pickles import holds_a_module
from tensorlap.converter.sources.pytorch.screening import screened_program

if TYPE_CHECKING:
    from tensorlap.converter.sources.model import LoadedModel

OLD_PICKLE_START = b"\x80\x02\x8a\x0a"  # torch.save before version 1.6
EXPORTED = re.compile(r"([^/]+/)?(archive_format|serialized_exported_program\.json)")
EXPORT_IT = """Build the model in Python, and export it:
    model.load_state_dict(torch.load("weights.pt", weights_only=True))
    program = torch.export.export(model.eval(), (example,), dynamic_shapes=[{0: torch.export.Dim.AUTO}])
    torch.export.save(program, "model.pt2")"""


@dataclass(frozen=True)
class RemoteModule:
    """A module in the memory of the process that started this one."""

    name: str
    channel: Channel


def is_module(thing: object) -> bool:
    """Or an exported program. Keras on its PyTorch backend makes modules too, and is not meant."""
    kinds = {f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in type(thing).__mro__}
    return bool(kinds & {"torch.Module", "torch.ExportedProgram"}) and "keras.Layer" not in kinds


class PyTorchImporter(Importer):
    formats = ("pt2", "torchscript", "torch_pickle")
    suffixes = (".pt2", ".pt", ".pth")

    def recognise_file(self, path: Path, head: bytes) -> ModelFile | None:
        members = zip_members(path) if head.startswith(ZIP_MAGIC) else []
        if any(map(EXPORTED.fullmatch, members)):
            return ModelFile(path, "pt2")
        pickles = [name for name in members if re.fullmatch(r"[^/]+/data\.pkl", name)]
        if pickles and pickles[0].replace("/data.pkl", "/constants.pkl") in members:
            return ModelFile(path, "torchscript")
        if not pickles and not head.startswith(OLD_PICKLE_START):
            return None
        with zipfile.Path(path, pickles[0]).open("rb") if pickles else path.open("rb") as file:
            if holds_a_module(file, path, skipped=0 if pickles else 3):
                return ModelFile(path, "torch_pickle")
        raise ConversionError(f"{path} is a PyTorch state_dict or checkpoint, not a model by itself. {EXPORT_IT}")

    def recognises_object(self, thing: object) -> bool:
        return isinstance(thing, RemoteModule)

    def prepare(self) -> None:
        require_pytorch()

    def load(self, source: ModelFile | RemoteModule, options: LoadOptions) -> "LoadedModel":
        from tensorlap.converter.sources.pytorch.model import load_in_worker, load_remote

        if isinstance(source, RemoteModule):
            return load_remote(source.name, source.channel, options)
        if source.format != "pt2" and not options.trust:
            raise ConversionError(f"{_runs_code(source)} If you trust it, add --trust.")
        return load_in_worker(source, options)

    def screen(self, file: ModelFile, max_bytes: int) -> None:
        if file.format != "pt2":
            raise ConversionError(f"{_runs_code(file)} Upload it as ONNX or .pt2 instead. Or: {AT_HOME}")
        with zipfile.ZipFile(file.path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > max_bytes:
                raise ConversionError(f"{file.path} unpacks to more than this server takes. {AT_HOME}")
            screened_program(archive, file.path)


def _runs_code(file: ModelFile) -> str:
    what = "TorchScript" if file.format == "torchscript" else "a pickled PyTorch module"
    return f"{file.path} is {what}, which can run any code as it loads."
