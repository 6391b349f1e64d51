"""Convert an upload, whose sender may neither run code here nor read this machine's files.

It restricts the process for good, so only a child process may call it.
"""

import re
from pathlib import Path
from typing import Any

from tensorlap.bundle.names import usable_name
from tensorlap.bundle.reading import bundle_folder, read_bundle
from tensorlap.common.errors import AT_HOME, ConversionError
from tensorlap.common.progress import Announce
from tensorlap.converter.api import convert
from tensorlap.converter.channel import command_for
from tensorlap.converter.confinement import confine
from tensorlap.converter.sources.archive import unpack
from tensorlap.converter.sources.detect import detect
from tensorlap.converter.sources.pytorch.installation import WORKER
from tensorlap.converter.sources.table import importer_for, prepare
from tensorlap.converter.startup import tensorflow_started

CHANGES_A_MODEL = (
    "signature", "shapes", "quantize", "max_error", "name", "labels", "image_range", "task", "task_output",
    "activation",
)  # fmt: skip
# The options that an upload has too.
UPLOAD_FLAGS = {
    "--name", "--signature", "--shape", "--quantize", "--max-error", "--image-range", "--labels",
    "--task", "--task-output", "--activation",
}  # fmt: skip


def convert_upload(
    file: Path, out: Path, announce: Announce, filename: str, max_unpacked_bytes: int, **options: Any
) -> None:
    """`out` is a new folder. Messages name the file as its sender does."""
    unpacked = out.with_name("unpacked")
    try:
        path = _opened(file, unpacked, max_unpacked_bytes, announce)
        if folder := bundle_folder(path):
            if any(options.get(key) for key in CHANGES_A_MODEL):
                raise ConversionError(f"{filename} is a bundle already. Upload it with no options, or its source.")
            read_bundle(folder)
            folder.rename(out)
            return
        source = detect(path)
        if source.format == "archive":
            raise ConversionError(f"{source.path} is an archive inside an archive. Upload the inner one.")
        if source.format != "tfjs":
            prepare(source)
            announce("Starting TensorFlow")
            with tensorflow_started(False):
                confine(allowed=command_for(WORKER))
                announce("Screening the file")
                importer_for(source).screen(source, max_unpacked_bytes)
        options["name"] = options.get("name") or usable_name(Path(filename).stem.removesuffix(".tar"))
        convert(path, out, progress=lambda step: None if step == "Starting TensorFlow" else announce(step), **options)
    except ConversionError as error:
        message = str(error).replace(str(unpacked), filename).replace(str(file), filename)
        if labels := options.get("labels"):
            message = message.replace(labels, "The file of labels")
        if (lacking := set(re.findall(r"(?<= )--[a-z][a-z-]*", message)) - UPLOAD_FLAGS) and AT_HOME not in message:
            message += f"\nOnly the command has {' and '.join(sorted(lacking))}. {AT_HOME}"
        raise ConversionError(message.replace(str(out), "the server's folder"), error.exit_status) from error


def _opened(file: Path, folder: Path, max_bytes: int, announce: Announce) -> Path:
    if detect(file).format != "archive":
        return file
    announce("Unpacking")
    folder.mkdir()
    unpack(file, folder, max_bytes)
    # Zipping a folder puts that folder around its files.
    inside = [each for each in folder.iterdir() if not each.name.startswith((".", "__MACOSX"))]
    return inside[0] if len(inside) == 1 and bundle_folder(inside[0]) else folder
