import re
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tensorlap.common.errors import ConversionError, first_few
from tensorlap.converter.options import LoadOptions
from tensorlap.converter.sources.importer import Importer
from tensorlap.converter.sources.model_file import ModelFile

if TYPE_CHECKING:
    from tensorlap.converter.sources.model import LoadedModel

# Its version, then its maker's name, its domain, its own version or its graph.
MODEL_START = re.compile(rb"\x08[\x02-\x7f][\x12\x1a\x22\x28\x32\x3a]")


class OnnxImporter(Importer):
    formats = ("onnx",)
    suffixes = (".onnx",)

    def recognise_file(self, path: Path, head: bytes) -> ModelFile | None:
        return ModelFile(path, "onnx") if MODEL_START.match(head) else None

    def files(self, source: ModelFile) -> list[Path]:
        from tensorlap.converter.sources.onnx.files import data_files, parse

        return [source.path, *data_files(parse(source.path), source.path)]

    def load(self, source: ModelFile, options: LoadOptions) -> "LoadedModel":
        from tensorlap.converter.sources.onnx.files import without_links
        from tensorlap.converter.sources.onnx.model import load_onnx

        with ExitStack() as cleanup:
            model = load_onnx(source.name, cleanup.enter_context(without_links(source.path)), options)
            return replace(model, may_show_state=True, close=cleanup.pop_all().close)

    def screen(self, file: ModelFile, max_bytes: int) -> None:
        """ONNX Runtime has ops of its own that open files."""
        import onnx

        from tensorlap.converter.sources.onnx.files import data_files, parse, parts_of
        from tensorlap.converter.sources.onnx.names import op_name
        from tensorlap.converter.sources.onnx.ops.table import OPS

        model = parse(file.path)
        if (data := data_files(model, file.path)) and file.given is None:
            raise ConversionError(
                f"{file.path} keeps its weights in {first_few([each.name for each in data])}. Upload both together."
            )
        local = {f"{function.domain}.{function.name}" for function in model.functions}
        names = {
            op_name(node) for node in parts_of(model, onnx.NodeProto) if not onnx.defs.has(node.op_type, node.domain)
        }
        if unknown := sorted(names - OPS.keys() - {name for name in local if not name.startswith("com.")}):
            raise ConversionError(
                f"{file.path} has ops that tensorlap does not import: {first_few(unknown)}. Replace those."
            )
