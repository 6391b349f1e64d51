"""The backends on which a split model's parts run."""

from collections.abc import Sequence

from tensorlap.converter.bundle import Bundle
from tensorlap.converter.errors import UserError
from tensorlap.server.backends import BACKENDS
from tensorlap.server.conversion import Source


def parse_chain(text: str | None, sources: Sequence[Source]) -> list[str]:
    """None is left to the page, which knows the default."""
    if text is None:
        return []
    names = text.lower().replace(",", " ").split()
    if set(names).difference(BACKENDS):
        raise UserError(f"--chain is {text!r}. Give a backend for each part, from {','.join(BACKENDS)}.")
    for source in sources:
        if not (isinstance(source, Bundle) and source.parts):
            raise UserError("--chain is for a split model. Give the folder that `tensorlap split` wrote.")
        if len(source.parts) != len(names):
            raise UserError(
                f"{source.folder} has {len(source.parts)} parts, and --chain is {text!r}. Give one for each."
            )
    return names
