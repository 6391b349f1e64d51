"""Make a .pt2 safe to load without --trust.

`torch.export.load` unpickles the example inputs, evaluates the sizes and the guards as Python, and writes the graph's
names into source code. So the examples and guards are left out of the copy, and all else must be of a plain form.
"""

import ast
import json
import re
import shutil
import zipfile
import zlib
from pathlib import Path
from typing import Any

from tensorlap.common.errors import ConversionError
from tensorlap.converter.sources.model_file import incomplete

MEMBERS = re.compile(
    r"[^/]+/(archive_format|archive_version|byteorder|\.data/\w+|extra/[\w.-]+|models/model\.json"
    r"|data/(weights|constants)/((weight|tensor)_\d+|model_\w+_config\.json)|data/sample_inputs/model\.pt)"
)
OPS = re.compile(
    r"torch\.ops\.(aten|prims|torchvision|quantized_decomposed)\.(?!from_file|save|_print)\w+\.\w+"
    r"|torch\.ops\.higher_order\.(cond|map_impl|scan|while_loop|wrap_with_\w+)"
    r"|torch\.sym_\w+|math\.[a-z]\w+|_operator\.(?!attrgetter|call|methodcaller)[a-z]\w+"
)
CONTAINERS = re.compile(r"builtins\.(dict|list|tuple)|collections\.(OrderedDict|namedtuple)|transformers\.[\w.]+")
SIZE_FUNCTIONS = re.compile(r"[A-Z]\w+|oo|int_oo|true|false|floor|ceiling")
NAME = re.compile(r"[\w.+-]*")
DERIVED_SIZE = re.compile(r"(\d+\*)?\w+( [+-] \d+)?")


class _Unsafe(Exception):
    """Says what the file holds."""


def write_screened(path: Path, copy: Path) -> None:
    with zipfile.ZipFile(path) as archive, zipfile.ZipFile(copy, "w") as safe:
        changed = screened_program(archive, path)
        for name in archive.namelist():
            if name in changed:
                safe.writestr(name, changed[name])
                continue
            try:
                with archive.open(name) as source, safe.open(name, "w", force_zip64=True) as target:
                    shutil.copyfileobj(source, target)
            except (zipfile.BadZipFile, zlib.error) as error:
                raise incomplete(path) from error


def guards_code_in(path: Path) -> list[str]:
    """What the screened copy lacks. It is to be read, and never run."""
    with zipfile.ZipFile(path) as archive:
        graphs = [name for name in archive.namelist() if name.endswith("/models/model.json")]
        return [str(line) for name in graphs for line in json.loads(archive.read(name)).get("guards_code") or ()]


def screened_program(archive: zipfile.ZipFile, path: Path) -> dict[str, str]:
    """The members that must be replaced, and what by."""
    changed = {}
    try:
        for name in archive.namelist():
            if not MEMBERS.fullmatch(name):
                raise _Unsafe(f"the member {name}")
            if "/data/sample_inputs/" in name:
                changed[name] = ""
            elif name.endswith(".json") and "/extra/" not in name:
                changed[name] = json.dumps(_screened(json.loads(archive.read(name)), ""))
    except (ValueError, TypeError, KeyError, SyntaxError, RecursionError, zipfile.BadZipFile, zlib.error) as error:
        raise incomplete(path) from error
    except _Unsafe as found:
        raise ConversionError(
            f"{path} holds {str(found)[:200]}, and loading that can run any code. If you trust the file, add --trust."
        ) from None
    return changed


def _screened(value: Any, key: str) -> Any:
    if key == "use_pickle" and value:
        raise _Unsafe("a pickle")
    if key == "guards_code":
        return []
    if key == "metadata":
        return {name: text for name, text in value.items() if name == "nn_module_stack" and text.isprintable()}
    if key == "range_constraints" and all(map(DERIVED_SIZE.fullmatch, value)):
        return {size: _screened(bounds, "") for size, bounds in value.items()}
    if isinstance(value, dict):
        return {_screened(name, ""): _screened(each, name) for name, each in value.items()}
    if isinstance(value, list):
        return [_screened(each, key) for each in value]
    if isinstance(value, str) and not _is_plain(value, key):
        raise _Unsafe(f"the {'op' if key == 'target' else 'text'} {value!r}")
    return value


def _is_plain(text: str, key: str) -> bool:
    if key in ("as_string", "as_strings"):  # an op's argument, which is quoted
        return True
    if key in ("in_spec", "out_spec"):
        return not text or _is_plain_structure(json.loads(text)[1])
    if key == "expr_str":
        return all(map(_is_plain_size, ast.walk(ast.parse(text, mode="eval"))))
    return bool((OPS if key in ("target", "as_operator") else NAME).fullmatch(text))


def _is_plain_structure(spec: Any) -> bool:
    is_known = spec["type"] is None or CONTAINERS.fullmatch(spec["type"])
    has_plain_keys = re.fullmatch(r'[\w.]*|\[(("[\w.-]*"|\d+)(, )?)*\]', spec["context"] or "")
    return bool(is_known and has_plain_keys) and all(map(_is_plain_structure, spec["children_spec"]))


def _is_plain_size(node: ast.AST) -> bool:
    match node:
        case ast.Name(id=name) | ast.Call(func=ast.Name(id=name)):
            return bool(SIZE_FUNCTIONS.fullmatch(name))
        case ast.Constant(value=value):
            return bool(NAME.fullmatch(str(value)))
    return isinstance(node, ast.Expression | ast.keyword | ast.Load | ast.UnaryOp | ast.USub)
