from typing import TYPE_CHECKING, Any

from tensorlap.converter.options import LoadOptions
from tensorlap.converter.sources.importer import Importer

if TYPE_CHECKING:
    from tensorlap.converter.sources.model import LoadedModel


class FunctionImporter(Importer):
    def recognises_object(self, thing: object) -> bool:
        from tensorlap.converter.sources.function.model import is_function

        return is_function(thing)

    def load(self, source: Any, options: LoadOptions) -> "LoadedModel":
        from tensorlap.converter.sources.function.model import from_function

        return from_function(source)
