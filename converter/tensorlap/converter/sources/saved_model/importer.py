from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tensorlap.converter.options import LoadOptions
from tensorlap.converter.sources.importer import Importer
from tensorlap.converter.sources.keras.importer import KerasImporter
from tensorlap.converter.sources.model_file import ModelFile, checked_folder, refuse_empty

if TYPE_CHECKING:
    from tensorlap.converter.sources.model import LoadedModel

GRAPH_FILES = ("saved_model.pb", "saved_model.pbtxt")


class SavedModelImporter(Importer):
    formats = ("saved_model",)
    has_signatures = True

    def recognise_folder(self, path: Path) -> ModelFile | None:
        for graph_file in (path / name for name in GRAPH_FILES):
            if graph_file.is_file():
                refuse_empty(graph_file)
                return checked_folder(path, "saved_model", [graph_file.name, "variables/*"])
        return None

    def load(self, source: ModelFile, options: LoadOptions) -> "LoadedModel":
        from tensorlap.converter.sources.keras.files import KERAS_METADATA
        from tensorlap.converter.sources.saved_model.signatures import load_saved_model

        model = load_saved_model(source, options)  # first: it refuses a graph that touches files
        if options.as_keras and (source.path / KERAS_METADATA).is_file():
            return KerasImporter().load(source, options)
        return replace(model, origin=source)

    def screen(self, file: ModelFile, max_bytes: int) -> None:
        from tensorlap.converter.sources.saved_model.screening import confine_saved_model

        confine_saved_model(file.path)
