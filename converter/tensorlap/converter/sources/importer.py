"""What each kind of source must say: how to recognise it, how to load it, and how to screen an upload of it.

Recognising comes before TensorFlow has started, so that bad input is refused at once. An importer therefore imports
TensorFlow only inside `recognises_object`, `load` and `screen`.
"""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tensorlap.common.errors import AT_HOME, ConversionError
from tensorlap.converter.options import LoadOptions
from tensorlap.converter.sources.model_file import Format, ModelFile

if TYPE_CHECKING:
    from tensorlap.converter.sources.model import LoadedModel


class Importer(ABC):
    formats: tuple[Format, ...] = ()  # those of the files that it recognises
    suffixes: tuple[str, ...] = ()  # used only to find a model among the files of a folder
    has_signatures = False

    def recognise_folder(self, path: Path) -> ModelFile | None:
        return None

    def recognise_file(self, path: Path, head: bytes) -> ModelFile | None:
        """By its content, of which `head` is the start."""
        return None

    def recognises_object(self, thing: object) -> bool:
        return False

    def files(self, source: ModelFile) -> list[Path]:
        """All that the model is read from."""
        return sorted(source.path.rglob("*")) if source.path.is_dir() else [source.path]

    def prepare(self) -> None:
        """Refuses at once if a package that it needs is missing."""
        return

    @abstractmethod
    def load(self, source: Any, options: LoadOptions) -> "LoadedModel":
        """`source` is a file or an object that this importer has recognised."""

    def screen(self, file: ModelFile, max_bytes: int) -> None:
        """Refuses an upload that could run code, or read a file that is not its own."""
        raise ConversionError(f"{file.path} is in a format that uploads cannot have. {AT_HOME}")
