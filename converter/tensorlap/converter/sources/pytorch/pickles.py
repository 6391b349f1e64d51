"""Tell a whole module from its weights, by reading a pickle's instructions and running none."""

import pickletools
import zipfile
import zlib
from itertools import islice
from pathlib import Path
from typing import IO

from tensorlap.converter.sources.model_file import incomplete

CONTAINERS = ("collections OrderedDict", "collections")


def holds_a_module(file: IO[bytes], path: Path, skipped: int) -> bool:
    """Whether the outermost object, after `skipped` pickles, is of a class that is no dictionary."""
    try:
        for _ in range(skipped):
            all(pickletools.genops(file))
        start = [(code.name, argument) for code, argument, _ in islice(pickletools.genops(file), 3)]
    except (ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise incomplete(path) from error
    name, argument = next((each for each in start if each[0] not in ("PROTO", "FRAME")), ("", None))
    return name in ("GLOBAL", "SHORT_BINUNICODE") and argument not in CONTAINERS and "_rebuild" not in str(argument)
