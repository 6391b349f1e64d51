from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tensorlap.common.errors import ConversionError
from tensorlap.converter.options import LoadOptions
from tensorlap.converter.sources.importer import Importer
from tensorlap.converter.sources.model_file import (
    HDF5_MAGIC,
    ZIP_MAGIC,
    ModelFile,
    checked_folder,
    has_magic,
    incomplete,
    zip_members,
)
from tensorlap.converter.sources.unsupported import SAVE_WHOLE

if TYPE_CHECKING:
    from tensorlap.converter.sources.model import LoadedModel


class KerasImporter(Importer):
    formats = ("keras", "h5")
    suffixes = (".keras", ".h5", ".hdf5")

    def recognise_folder(self, path: Path) -> ModelFile | None:
        is_unzipped = (path / "config.json").is_file() and (path / "model.weights.h5").is_file()
        return checked_folder(path, "keras", ["model.weights.h5"]) if is_unzipped else None

    def recognise_file(self, path: Path, head: bytes) -> ModelFile | None:
        if has_magic(head, HDF5_MAGIC):
            return _whole_hdf5_model(path)
        members = zip_members(path) if has_magic(head, ZIP_MAGIC) else []
        return ModelFile(path, "keras") if "config.json" in members and "saved_model.pb" not in members else None

    def recognises_object(self, thing: object) -> bool:
        from tensorlap.converter.sources.keras.model import is_keras_model

        return is_keras_model(thing)

    def load(self, source: Any, options: LoadOptions) -> "LoadedModel":
        from tensorlap.converter.sources.keras.cudnn import with_plain_layers
        from tensorlap.converter.sources.keras.files import load_keras_file
        from tensorlap.converter.sources.keras.model import from_keras, part_between_layers
        from tensorlap.converter.sources.keras.screening import screen_untrusted

        if isinstance(source, ModelFile) and not options.trust:
            screen_untrusted(source, options.imports)
        model = load_keras_file(source, options) if isinstance(source, ModelFile) else source
        if (part := part_between_layers(model, options)) is not None:
            return replace(from_keras(with_plain_layers(part), options.shapes), is_cut=True)
        return from_keras(with_plain_layers(model), options.shapes, cuts_text=not options.inputs)

    def screen(self, file: ModelFile, max_bytes: int) -> None:
        from tensorlap.converter.sources.keras.screening import screen_upload

        screen_upload(file, max_bytes)


def _whole_hdf5_model(path: Path) -> ModelFile:
    import h5py

    try:
        with h5py.File(path, "r") as file:
            has_architecture = "model_config" in file.attrs
    except (OSError, KeyError, RuntimeError) as error:
        raise incomplete(path) from error
    if not has_architecture:
        raise ConversionError(f"{path} holds weights at most, and no model to put them in. {SAVE_WHOLE}")
    return ModelFile(path, "h5")
