import importlib.util
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tensorlap.common.errors import ConversionError
from tensorlap.converter.options import LoadOptions
from tensorlap.converter.sources.importer import Importer
from tensorlap.converter.sources.model_file import Format, ModelFile

if TYPE_CHECKING:
    from tensorlap.converter.sources.model import LoadedModel

PACKAGES = ("sklearn", "skl2onnx", "onnxmltools", "pandas")
LIBRARIES = ("sklearn", "xgboost", "lightgbm")
BY_FIRST_BYTES: dict[bytes, Format] = {
    rb"\s*\{.{0,40}learner": "xgboost",  # as JSON, or its binary form
    rb"\s*tree\s+version=": "lightgbm",
    rb"\x80[\x02-\x05](?!\x8a\x0a)": "pickle",  # but not PyTorch's
}


def require(*packages: str) -> None:
    if missing := [name for name in packages if importlib.util.find_spec(name) is None]:
        raise ConversionError(
            f"This model needs packages that are not installed: {', '.join(missing)}. "
            "Install the extra tensorlap[classical], with pip install '.[classical]' in a clone."
        )


class ClassicalImporter(Importer):
    formats = ("xgboost", "lightgbm", "pickle")
    suffixes = (".joblib", ".ubj")

    def recognise_file(self, path: Path, head: bytes) -> ModelFile | None:
        if path.suffix.lower() == ".joblib":  # which may be compressed in any of five ways
            return ModelFile(path, "pickle")
        start = head.removeprefix(b"\xef\xbb\xbf")
        kinds = (kind for pattern, kind in BY_FIRST_BYTES.items() if re.match(pattern, start, re.DOTALL))
        return next((ModelFile(path, kind) for kind in kinds), None)

    def recognises_object(self, thing: object) -> bool:
        return any(kind.__module__.partition(".")[0] in LIBRARIES for kind in type(thing).__mro__)

    def load(self, source: Any, options: LoadOptions) -> "LoadedModel":
        is_file = isinstance(source, ModelFile)
        if is_file and source.format == "pickle" and not options.trust:
            raise ConversionError(
                f"{source.path} is a Python pickle, which can run any code. If it holds a model of scikit-learn, "
                "XGBoost or LightGBM and you trust it, add --trust."
            )
        require(*PACKAGES, *([source.format] if is_file and source.format != "pickle" else []))
        from tensorlap.converter.sources.classical.files import read_estimator
        from tensorlap.converter.sources.classical.model import load_estimator

        estimator = read_estimator(source, options) if is_file else source
        if not self.recognises_object(estimator):
            raise ConversionError(
                f"{source.path} holds a {type(estimator).__name__}. Save a fitted model of scikit-learn, XGBoost or "
                "LightGBM by itself."
            )
        return load_estimator(estimator, options)
