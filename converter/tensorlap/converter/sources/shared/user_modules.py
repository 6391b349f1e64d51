"""`--import`: the modules that define a file's custom layers."""

import importlib
import sys
from collections.abc import Sequence
from pathlib import Path

from tensorlap.common.errors import ConversionError, summary_of


def custom_objects(modules: Sequence[str]) -> dict[str, object]:
    """Each module's own classes and functions, by name, so that they need not have been registered with Keras."""
    objects: dict[str, object] = {}
    for given in modules:
        path = Path(given).expanduser()
        folder, name = (path.absolute().parent, path.stem) if path.suffix == ".py" else (Path.cwd(), given)
        sys.path.insert(0, str(folder))
        try:
            importlib.invalidate_caches()
            module = importlib.import_module(name)
        except (Exception, SystemExit) as error:
            raise ConversionError(
                f"--import {given} failed: {type(error).__name__}: {summary_of(error)}. "
                "Give a module that imports from this folder, or the path of a .py file."
            ) from error
        finally:
            sys.path.remove(str(folder))
        objects |= {
            key: value
            for key, value in vars(module).items()
            if callable(value)
            and not str(getattr(value, "__module__", "")).startswith(("keras", "tf_keras", "tensorflow"))
        }
    return objects
