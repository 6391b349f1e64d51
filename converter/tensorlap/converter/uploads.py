"""From an uploaded file to a bundle. It changes the process for good, so it is only for a child."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tensorlap.bundle.manifest import usable_name
from tensorlap.bundle.reading import bundle_folder, read_bundle
from tensorlap.common.errors import AT_HOME, ConversionError
from tensorlap.converter.api import convert
from tensorlap.converter.sources.archive import unpack
from tensorlap.converter.sources.detect import ModelFile, detect
from tensorlap.converter.startup import tensorflow_started

FORBIDDEN_EVENTS = ("os.exec", "os.fork", "os.posix_spawn", "os.spawn", "os.system", "socket.connect", "subprocess.")
CHANGES_A_MODEL = ("signature", "shapes", "quantize", "max_error", "name")


def convert_upload(
    file: Path, out: Path, announce: Callable[[str], None], filename: str, max_unpacked_bytes: int, **options: Any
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
        if source.format != "tfjs":
            announce("Starting TensorFlow")
            with tensorflow_started(False):
                sys.addaudithook(_forbid_programs_and_network)
                announce("Screening the file")
                _screen(source, max_unpacked_bytes)
        options["name"] = options.get("name") or usable_name(Path(filename).stem.removesuffix(".tar"))
        convert(path, out, progress=lambda step: None if step == "Starting TensorFlow" else announce(step), **options)
    except ConversionError as error:
        message = str(error).replace(str(unpacked), filename).replace(str(file), filename)
        if " --" in message and AT_HOME not in message:
            message += (
                "\nAn option that an upload does not offer is one of `tensorlap convert`. Upload its folder as a zip."
            )
        raise ConversionError(message.replace(str(out), "the server's folder"), error.exit_status) from error


def _opened(file: Path, folder: Path, max_bytes: int, announce: Callable[[str], None]) -> Path:
    if detect(file).format != "archive":
        return file
    announce("Unpacking")
    folder.mkdir()
    unpack(file, folder, max_bytes)
    # Zipping a folder puts that folder around its files.
    inside = [each for each in folder.iterdir() if not each.name.startswith((".", "__MACOSX"))]
    return inside[0] if len(inside) == 1 and bundle_folder(inside[0]) else folder


def _screen(source: ModelFile, max_bytes: int) -> None:
    from tensorlap.converter.sources.keras.screening import screen_keras_file
    from tensorlap.converter.sources.saved_model.screening import confine_saved_model

    if source.format in ("keras", "h5"):
        screen_keras_file(source, max_bytes)
    elif source.format == "saved_model":
        confine_saved_model(source.path)
    elif source.format == "archive":
        raise ConversionError(f"{source.path} is an archive inside an archive. Upload the inner one.")
    elif source.format not in ("frozen_graph", "frozen_text"):  # their loader allows no op that touches files
        raise ConversionError(f"{source.path} is in a format that uploads cannot have. {AT_HOME}")


def _forbid_programs_and_network(event: str, _: object) -> None:
    """In case the screening has missed something."""
    if event.startswith(FORBIDDEN_EVENTS):
        raise PermissionError(f"an upload may not use {event}")
