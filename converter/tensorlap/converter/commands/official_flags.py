"""The flags of tensorflowjs_converter, in its own spelling and meaning. docs/migrating.md lists them."""

import argparse
import os
import re
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from typer.core import TyperCommand

from tensorlap.common.errors import UserError
from tensorlap.common.terminal import warn
from tensorlap.common.text_files import parse_json, read_text

if TYPE_CHECKING:
    from tensorlap.bundle.manifest import Layout
    from tensorlap.bundle.names import Encoding
    from tensorlap.converter.options import ConvertOptions

ENCODINGS: "tuple[Encoding, ...]" = ("float16", "uint8", "uint16")
VALUED = (
    "input_format", "output_format", "signature_name", "saved_model_tags", "output_node_names",
    "weight_shard_size_bytes", "metadata",
)  # fmt: skip
MAY_BE_BARE = (*(f"quantize_{encoding}" for encoding in ENCODINGS), "strip_debug_ops", "control_flow_v2")
# Each with what tensorlap may find the source to be.
INPUT_FORMATS = {
    "keras": ("keras", "h5"),
    "keras_keras": ("keras", "h5"),
    "keras_saved_model": ("saved_model",),
    "tf_saved_model": ("saved_model",),
    "tf_hub": ("saved_model",),
    "tf_frozen_model": ("frozen_graph", "frozen_text"),
}
OUTPUT_FORMATS: "dict[str, Layout]" = {"tfjs_graph_model": "graph", "tfjs_layers_model": "layers"}
BACK_TO_KERAS = "tensorlap converts in one direction. To turn a TF.js model into Keras, keep tensorflowjs_converter."
INSTEAD = {
    "--quantization_bytes": "Use --quantize_uint8 for 1, or --quantize_uint16 for 2.",
    "--split_weights_by_layer": "Leave it out: TF.js loads the weights the same either way.",
    "--use_structured_outputs_names": "Leave it out: outputs keep their names, for model.execute(inputs, names).",
    "--experiments": "Leave it out: tensorlap has no experimental passes.",
    "--version": "Use `tensorlap --version`.",
    "-v": "Use `tensorlap --version`.",
}


class WithOfficialFlags(TyperCommand):
    """Takes them off the command line, and leaves them in the context's `obj`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        for flag in (argument.partition("=")[0] for argument in args):
            if flag in INSTEAD:
                raise UserError(f"{flag} of tensorflowjs_converter is not supported. {INSTEAD[flag]}")
        own = {name for param in self.params if not getattr(param, "is_flag", True) for name in param.opts}
        ctx.obj, rest = _parser().parse_known_args(_with_bare_flags_marked(args, own | {f"--{x}" for x in VALUED}))
        return super().parse_args(ctx, rest)


def apply_flags(
    flags: argparse.Namespace, source: Path, options: "ConvertOptions", own_layout: "Layout | None"
) -> "ConvertOptions":
    if not vars(flags):
        return options
    get = vars(flags).get
    kind, out = get("input_format"), get("output_format")
    _check_formats(kind, out, source)
    layout = OUTPUT_FORMATS[out] if out else own_layout or ("layers" if (kind or "").startswith("keras") else "graph")
    if own_layout not in (None, layout):
        raise UserError("--layout and --output_format disagree. Keep one of the two.")
    if not _is_on("strip_debug_ops", get("strip_debug_ops", "")):
        warn("Assertions and prints are always left out, since TF.js cannot run them.")
    tags = get("saved_model_tags")
    return replace(
        options,
        load=replace(
            options.load,
            signature=get("signature_name", options.load.signature),
            tags=None if tags is None else _items(tags),
            outputs=[*options.load.outputs, *_items(get("output_node_names", ""))],
        ),
        write=replace(
            options.write,
            layout=layout,
            quantize={**options.write.quantize}
            | {each: _items(text) for each in ENCODINGS if (text := get(f"quantize_{each}")) is not None},
            shard_bytes=_whole_number(get("weight_shard_size_bytes", str(options.write.shard_bytes))),
            metadata=dict(map(_metadata, _items(get("metadata", "")))),
            skip_op_check=get("skip_op_check", False),
            control_flow_v2="control_flow_v2" in flags and _is_on("control_flow_v2", flags.control_flow_v2),
            beside_other_files=True,
        ),
    )


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message.removeprefix('argument ')}. See docs/migrating.md.")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(add_help=False, allow_abbrev=False, argument_default=argparse.SUPPRESS)
    for name in (*VALUED, *MAY_BE_BARE):
        parser.add_argument(f"--{name}")
    parser.add_argument("--skip_op_check", action="store_true")
    return parser


def _with_bare_flags_marked(arguments: list[str], valued: set[str]) -> list[str]:
    """The word after such a flag is its value, unless it is a path or is needed for SOURCE or OUT."""
    words = [word for before, word in pairwise(["", *arguments]) if before not in valued and not word.startswith("-")]
    spare, marked = len(words) - 2, []
    for argument, following in pairwise([*arguments, "-"]):
        if not argument.startswith("--") or argument[2:] not in MAY_BE_BARE:
            marked.append(argument)
            continue
        has_value = spare > 0 and not following.startswith("-") and not os.path.exists(following)  # noqa: PTH110
        marked.append(argument if has_value else f"{argument}=")
        spare -= has_value
    return marked


def _check_formats(kind: str | None, out: str | None, source: Path) -> None:
    from tensorlap.converter.sources.detect import detect

    if out in INPUT_FORMATS and out.startswith("keras"):
        raise UserError(f"--output_format {out} is not supported. {BACK_TO_KERAS}")
    if kind == "tfjs_layers_model":
        raise UserError(
            "--input_format tfjs_layers_model is not supported. Convert the Keras model that it was made from, "
            f"or give its model.json to `tensorlap bench` as it is. {BACK_TO_KERAS}"
        )
    for flag, value, choices in (("input_format", kind, INPUT_FORMATS), ("output_format", out, OUTPUT_FORMATS)):
        if value is not None and value not in choices:
            raise UserError(f"--{flag} is {value!r}. Choose from {', '.join(choices)}.")
    if kind and (found := detect(source).format) not in (*INPUT_FORMATS[kind], "archive"):
        raise UserError(
            f"--input_format is {kind}, but {source} is of the kind {found}. Correct the flag, or leave it out: "
            "tensorlap tells the format from the content."
        )


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _is_on(flag: str, text: str) -> bool:
    if text.lower() not in ("", "true", "1", "yes", "false", "0", "no"):
        raise UserError(f"--{flag} is {text!r}. Give true or false.")
    return text.lower() not in ("false", "0", "no")


def _whole_number(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,15}", text):
        raise UserError(f"--weight_shard_size_bytes is {text!r}. Give a number of bytes, such as 4194304.")
    return int(text)


def _metadata(item: str) -> tuple[str, object]:
    key, _, name = item.partition(":")
    if not key or not name:
        raise UserError(f"--metadata has {item!r}. Write it as in key:file.json, with commas between several.")
    path = Path(name).expanduser()
    return key, parse_json(read_text(path), path)
