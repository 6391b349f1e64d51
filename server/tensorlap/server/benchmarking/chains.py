"""The backends on which a split model's parts run."""

from collections.abc import Sequence

from tensorlap.bundle.reading import Bundle
from tensorlap.common.errors import UserError
from tensorlap.server.conversions.sources import Source
from tensorlap.server.records.backends import BACKENDS
from tensorlap.server.records.models import Model


def parse_chain(text: str | None, sources: Sequence[Source | Model]) -> list[str]:
    """None is left to the page, which knows the default."""
    if text is None:
        return []
    names = text.lower().replace(",", " ").split()
    if set(names).difference(BACKENDS):
        raise UserError(f"--chain is {text!r}. Give a backend for each part, from {','.join(BACKENDS)}.")
    for source in sources:
        if not (isinstance(source, Bundle | Model) and source.manifest.parts):
            raise UserError("--chain is for a split model. Give the folder that `tensorlap split` wrote.")
        if (count := len(source.manifest.parts)) != len(names):
            raise UserError(f"{source.manifest.name} has {count} parts, and --chain is {text!r}. Give one for each.")
    return names
