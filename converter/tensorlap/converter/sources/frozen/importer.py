import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tensorlap.common.text_files import decode_text
from tensorlap.converter.options import LoadOptions
from tensorlap.converter.sources.importer import Importer
from tensorlap.converter.sources.model_file import (
    ModelFile,
)

if TYPE_CHECKING:
    from tensorlap.converter.sources.model import LoadedModel

GRAPH_START = re.compile(rb"\n[\x80-\xff]{0,4}[\x01-\x7f]\n")  # a node, its length, and the start of its name
TEXT_GRAPH_START = re.compile(r"(\s|#.*\n)*+(node|versions|library)\s*:?\s*[{<]")


class FrozenGraphImporter(Importer):
    formats = ("frozen_graph", "frozen_text")
    suffixes = (".pb",)

    def recognise_file(self, path: Path, head: bytes) -> ModelFile | None:
        if TEXT_GRAPH_START.match(decode_text(head)):
            return ModelFile(path, "frozen_text")
        return ModelFile(path, "frozen_graph") if GRAPH_START.match(head) else None

    def load(self, source: ModelFile, options: LoadOptions) -> "LoadedModel":
        from tensorlap.converter.sources.frozen.files import load_frozen

        return replace(load_frozen(source, options), origin=source)

    def screen(self, file: ModelFile, max_bytes: int) -> None:
        """There is nothing to add: `load` allows no op that touches files."""
