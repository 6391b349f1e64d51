"""A classical model from its file."""

import sys
from typing import Any

from tensorlap.common.errors import ConversionError, summary_of
from tensorlap.common.text_files import read_text
from tensorlap.converter.options import LoadOptions
from tensorlap.converter.sources.model_file import ModelFile
from tensorlap.converter.sources.shared.user_modules import custom_objects


def read_estimator(source: ModelFile, options: LoadOptions) -> Any:
    # A class that was saved from a script is looked up in `__main__`.
    classes = {key: x for key, x in custom_objects(options.imports).items() if isinstance(x, type)}
    vars(sys.modules["__main__"]).update(classes)
    try:
        if source.format == "pickle":
            import joblib

            return joblib.load(source.path)
        if source.format == "lightgbm":
            import lightgbm

            return lightgbm.Booster(model_str=_whole_lightgbm(source))
        import xgboost

        stored = source.path.read_bytes()
        is_binary = stored[1:2].isalpha()
        return xgboost.Booster(model_file=bytearray(stored if is_binary else read_text(source.path).strip().encode()))
    except Exception as error:  # a pickle may raise anything
        raise ConversionError(
            f"{source.path} cannot be loaded: {summary_of(error)}. Save it again, with the library's installed version."
        ) from error


def _whole_lightgbm(source: ModelFile) -> str:
    """LightGBM ends the process if a file that it reads by the trees' sizes is damaged, so those are left out."""
    lines = read_text(source.path).strip().split("\n")
    if "end of trees" not in lines:
        raise ValueError("it is cut short")
    return "".join(f"{line}\n" for line in lines if not line.startswith("tree_sizes="))
