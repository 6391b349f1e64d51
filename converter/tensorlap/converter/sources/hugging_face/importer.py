import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tensorlap.common.errors import AT_HOME, ConversionError
from tensorlap.common.text_files import parse_json, read_text
from tensorlap.converter.options import LoadOptions
from tensorlap.converter.sources.importer import Importer
from tensorlap.converter.sources.model_file import ModelFile, checked_folder
from tensorlap.converter.sources.pytorch.installation import HUGGING_FACE, require_pytorch

if TYPE_CHECKING:
    from tensorlap.converter.sources.model import LoadedModel

CONFIG, GENERATION_CONFIG = "config.json", "generation_config.json"
SAFE_WEIGHTS, PICKLED_WEIGHTS = "model*.safetensors", "pytorch_model*.bin"
VOCABULARIES = ("tokenizer.json", "vocab.txt", "vocab.json", "spiece.model", "sentencepiece.bpe.model", "spm.model")
TOKENIZER_FILES = (
    *VOCABULARIES,
    *("merges.txt", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "chat_template.jinja"),
)
PROCESSOR_FILES = ("preprocessor_config.json", "processor_config.json")
MODULES, SENTENCE_CONFIG = "modules.json", "config_sentence_transformers.json"
# Settings that name other files, or other code.
NOT_IN_UPLOADS = (
    "auto_map",
    "backbone",
    "custom_pipelines",
    "model_args",
    "quantization_config",
    "transformers_weights",
)
OUTSIDE_SETTINGS = re.compile(r".*_(files?|args|kwargs)|.+_name_or_path")


def read_config(path: Path) -> dict[str, Any]:
    found = parse_json(read_text(path), path) if path.is_file() else {}
    return found if isinstance(found, dict) else {}


def modules_in(folder: Path) -> list[dict[str, str]]:
    """The steps of a model of sentence-transformers, each with its `type` and the `path` of its folder."""
    path = folder / MODULES
    found = parse_json(read_text(path), path) if path.is_file() else []
    if not isinstance(found, list) or not all(isinstance(each, dict) and "type" in each for each in found):
        raise ConversionError(f"{path} is not a list of modules. Save the model again.")
    return [{"type": str(each["type"]), "path": str(each.get("path", ""))} for each in found]


def is_cross_encoder(folder: Path) -> bool:
    config = read_config(folder / CONFIG)
    has_activation = config.get("sbert_ce_default_activation_function") or "activation_fn" in (
        config.get("sentence_transformers") or ()
    )
    return bool(has_activation) or read_config(folder / SENTENCE_CONFIG).get("model_type") == "CrossEncoder"


class HuggingFaceImporter(Importer):
    formats = ("hugging_face",)

    def recognise_folder(self, path: Path) -> ModelFile | None:
        if not any(path.glob(SAFE_WEIGHTS)) and not any(path.glob(PICKLED_WEIGHTS)):
            return None
        if not read_config(path / CONFIG).keys() & {"model_type", "architecture"}:
            raise ConversionError(
                f"{path} holds weights, and no {CONFIG} that names their model. Save it with save_pretrained."
            )
        return checked_folder(path, "hugging_face", [SAFE_WEIGHTS if any(path.glob(SAFE_WEIGHTS)) else PICKLED_WEIGHTS])

    def prepare(self) -> None:
        require_pytorch(HUGGING_FACE)

    def load(self, source: ModelFile, options: LoadOptions) -> "LoadedModel":
        from tensorlap.converter.sources.pytorch.model import load_in_worker

        if not options.trust:
            _refuse_code(source)
        return load_in_worker(source, options)

    def screen(self, file: ModelFile, max_bytes: int) -> None:
        _refuse_code(file)
        if named := [key for key in NOT_IN_UPLOADS if read_config(file.path / CONFIG).get(key)]:
            raise ConversionError(f"The {CONFIG} of {file.path} sets {named[0]}, which an upload may not. {AT_HOME}")
        if named := _outside_settings(file.path):
            raise ConversionError(f"{file.path} sets {named[0]}, which an upload may not. {AT_HOME}")
        shards = read_config(file.path / "model.safetensors.index.json").get("weight_map", {})
        if not isinstance(shards, dict) or not set(map(str, shards.values())) <= {
            each.name for each in file.path.glob(SAFE_WEIGHTS)
        }:
            raise ConversionError(f"{file.path} names weights that it does not hold. Zip the whole folder again.")


def _outside_settings(folder: Path) -> list[str]:
    """Those by which sentence-transformers would read a file, or fetch a model, from outside the folder."""
    if not modules_in(folder) and not is_cross_encoder(folder):
        return []
    files = [*folder.glob("sentence_*_config.json"), folder / "adapter_config.json", folder / "tokenizer_config.json"]
    return [
        key
        for file in files
        for key, value in read_config(file).items()
        if value and OUTSIDE_SETTINGS.fullmatch(key) and key != "special_tokens_map_file"
    ]


def _refuse_code(source: ModelFile) -> None:
    modules = modules_in(source.path)
    is_foreign = any(not each["type"].startswith("sentence_transformers.") for each in modules)
    if is_foreign or read_config(source.path / CONFIG).get("auto_map"):
        raise ConversionError(f"{source.name} comes with Python code of its own. If you trust it, add --trust.")
    folders = [source.path / each["path"] for each in modules]
    pickled = [each for each in folders if any(each.glob(PICKLED_WEIGHTS)) and not any(each.glob(SAFE_WEIGHTS))]
    if pickled or not any(source.path.glob(SAFE_WEIGHTS)):
        raise ConversionError(
            f"The weights of {source.name} are a pickle, which can run any code. If you trust it, add --trust."
        )
