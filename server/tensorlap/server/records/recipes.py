"""The recipe file, which `tune` writes and `bench --recipe` and the page read. A stored format."""

import re
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, ValidationError

from tensorlap.common.errors import UserError
from tensorlap.common.text_files import parse_json, read_text
from tensorlap.server.records.recipe_grammar import FLAG, STEPS
from tensorlap.server.records.runs import Recipe
from tensorlap.server.records.runtimes import DEFAULT_RUNTIME

KIND, FORMAT = "tensorlap-recipe", 3
HALF_PRECISION = Recipe(backend="webgl", flags={"WEBGL_FORCE_F16_TEXTURES": True})
WRITE_AGAIN = "Give a file that `tensorlap tune` wrote, or the word half."


class _File(Recipe):
    model_config = ConfigDict(extra="forbid", strict=True)

    kind: Literal["tensorlap-recipe"]
    format: Literal[1, 2, 3]


def recipe_text(recipe: Recipe) -> str:
    """Format 1 is for TF.js alone, and is written wherever it will do, so that earlier releases can read it."""
    is_default = recipe.runtime == DEFAULT_RUNTIME
    file = _File(kind="tensorlap-recipe", format=1 if is_default else 3, **recipe.model_dump())
    left_out = {*(() if recipe.chain else ["chain"]), *(["runtime", "tiling", "half"] if is_default else ())}
    return file.model_dump_json(indent=1, exclude=left_out) + "\n"


def for_the_page() -> dict[str, object]:
    """All that the page needs to read and spell recipes as this package does."""
    return {
        "flag": FLAG,
        "steps": STEPS,
        "defaults": Recipe(backend="cpu").model_dump(),
        "halfPrecision": HALF_PRECISION.model_dump(),
        "file": {"kind": KIND, "latestFormat": FORMAT},
    }


def read_recipe(path: Path) -> Recipe:
    if str(path) == "half" and not path.exists():
        return HALF_PRECISION
    document = parse_json(read_text(path), path)
    if not isinstance(document, dict) or document.get("kind") != KIND:
        raise UserError(f"{path} is not a recipe. {WRITE_AGAIN}")
    if isinstance(version := document.get("format"), int) and version > FORMAT:
        raise UserError(f"{path} has format {version}; this release reads {FORMAT}. Upgrade tensorlap.")
    try:
        recipe = Recipe(**_File.model_validate(document).model_dump(exclude={"kind", "format"}))
    except ValidationError as error:
        first = error.errors()[0]
        where = f" at {first['loc'][0]}" if first["loc"] else ""
        problem = first["msg"].removeprefix("Value error, ")
        raise UserError(f"{path} is wrong{where}: {problem}. {WRITE_AGAIN}") from error
    for flag in recipe.changes[: len(recipe.flags)]:
        if not re.fullmatch(FLAG, flag):
            raise UserError(
                f"{path} has the flag {flag[:60]}. Give a flag's name in capitals, and true, false or a number."
            )
    return recipe
