import re
from pathlib import Path
from typing import TYPE_CHECKING

from tensorlap.bundle.reading import MODEL_FILE
from tensorlap.common.errors import ConversionError
from tensorlap.common.text_files import decode_text
from tensorlap.converter.options import LoadOptions
from tensorlap.converter.sources.importer import Importer
from tensorlap.converter.sources.model_file import (
    ModelFile,
)

if TYPE_CHECKING:
    from tensorlap.converter.sources.model import LoadedModel

MODEL_KEYS = re.compile(r'^\s*\{[\s\S]*"(modelTopology|weightsManifest)"')


class TfjsImporter(Importer):
    formats = ("tfjs",)

    def recognise_file(self, path: Path, head: bytes) -> ModelFile | None:
        return ModelFile(path, "tfjs") if path.name == MODEL_FILE or MODEL_KEYS.search(decode_text(head)) else None

    def load(self, source: ModelFile, options: LoadOptions) -> "LoadedModel":
        """Only one that was inside an archive gets this far."""
        raise ConversionError(f"{source.path} is a TensorFlow.js model. Unpack it, and give its model.json.")
