"""The options that say how to read a source."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal

import typer

from tensorlap.bundle import names as bundle_names
from tensorlap.common.errors import UserError
from tensorlap.converter.options import LoadOptions

Source = Annotated[Path, typer.Argument(metavar="SOURCE", help="A model's file or folder, or hf:OWNER/NAME.")]
Name = Annotated[str | None, typer.Option(metavar="TEXT", help="Groups a model's versions. Default: the file's name.")]
Sample = Annotated[
    list[str] | None,
    typer.Option(metavar="[NAME=]PATH", help="Real inputs: .npy, .npz, JSON, CSV, text, images or WAV."),
]
Signature = Annotated[str | None, typer.Option(metavar="NAME", help="A SavedModel's signature.")]
Inputs = Annotated[list[str] | None, typer.Option(metavar="NAMES", help="Start after these layers or nodes.")]
Outputs = Annotated[list[str] | None, typer.Option(metavar="NAMES", help="End at these layers or nodes.")]
Shape = Annotated[list[str] | None, typer.Option(metavar="[NAME=]SIZES", help="Fix free sizes: image=1,224,224,3.")]
Pin = Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="Fix an input's value: keep_prob=1.")]
State = Annotated[
    list[str] | None, typer.Option(metavar="INPUT=OUTPUT", help="Carry an output on to the next call; or none.")
]
Import = Annotated[list[str] | None, typer.Option("--import", metavar="MODULE", help="Defines custom layers.")]
Intermediates = Annotated[
    bool, typer.Option("--intermediates", help="Keep every node's values, to find where a wrong run goes wrong.")
]
Quantize = Annotated[
    bundle_names.Encoding | None,
    typer.Option(metavar="TYPE", help="int8, int4 or float16; for TF.js, uint8 or uint16."),
]
Truth = Annotated[str | None, typer.Option(metavar="NAME", help="The samples' column or array of right answers.")]
Columns = Annotated[
    list[str] | None, typer.Option(metavar="[NAME=]TITLES", help="A table's columns to take, in the model's order.")
]
Labels = Annotated[Path | None, typer.Option(metavar="FILE", help="Class names, one a line or as JSON.")]
ImageRange = Annotated[
    str | None, typer.Option(metavar="RANGE", help="What pixels become: 0,1 or -1,1 or 0,255, torch or caffe.")
]
ImageResize = Annotated[
    bundle_names.Resize | None, typer.Option(metavar="HOW", help="stretch (default), crop, pad or letterbox.")
]
Task = Annotated[
    bundle_names.TaskName | None, typer.Option(metavar="NAME", help="What the model is for, as in object-detection.")
]
TaskOutput = Annotated[str | None, typer.Option(metavar="NAME", help="The output that holds the answer.")]
Activation = Annotated[
    bundle_names.Activation | None, typer.Option(metavar="NAME", help="For its scores: softmax, sigmoid or none.")
]
ImageChannels = Annotated[Literal["rgb", "bgr"] | None, typer.Option(metavar="ORDER", help="rgb (default) or bgr.")]
MaxAccuracyLoss = Annotated[
    float | None, typer.Option(metavar="SHARE", help="Quantise as far as this loss of accuracy allows, as in 0.01.")
]
MaxError = Annotated[
    float | None, typer.Option(metavar="SHARE", help="Quantise as far as this error allows, as in 0.02.")
]
NoOptimize = Annotated[bool, typer.Option("--no-optimize", help="Do not fold or fuse ops for speed.")]
Context = Annotated[
    int | None,
    typer.Option("--context", metavar="TOKENS", help="How many a language model holds. Default: up to 2048."),
]
Trust = Annotated[bool, typer.Option("--trust", help="Run Python code that the file holds.")]


def load_options(
    signature: str | None,
    inputs: list[str] | None,
    outputs: list[str] | None,
    shapes: list[str] | None,
    imports: list[str] | None,
    trust: bool,
    pins: list[str] | None = None,
    context: int | None = None,
    state: list[str] | None = None,
) -> LoadOptions:
    parsed = dict(map(parse_shape, shapes or ()))
    if len(parsed) < len(shapes or ()):
        raise UserError("--shape is given twice for one input. Keep one of the two.")
    return LoadOptions(
        signature,
        names(inputs),
        names(outputs),
        parsed,
        imports or (),
        trust,
        pins=_pins(pins or []),
        context=context,
        state=_state(state),
    )


def _state(texts: list[str] | None) -> dict[str, str] | None:
    if not texts or texts == ["none"]:
        return {} if texts else None
    if odd := [text for text in texts if text.count("=") != 1]:
        raise UserError(f"--state is {odd[0]!r}. Write it as in h=next_h, or give none.")
    return {name.strip(): output.strip() for name, _, output in (text.partition("=") for text in texts)}


def _pins(texts: list[str]) -> dict[str, str]:
    pins: dict[str, str] = {}
    for text in texts:
        name, mark, value = text.partition("=")
        if not mark or not (name := name.strip()):
            raise UserError(f"--pin is {text!r}. Write it as in keep_prob=1 or phase_train=false.")
        if name in pins:
            raise UserError(f"--pin is given twice for {name}. Keep one of the two.")
        pins[name] = value
    return pins


def names(lists: list[str] | None) -> list[str]:
    return [name.strip() for text in lists or () for name in text.split(",") if name.strip()]


def named_paths(texts: list[str] | None) -> list[tuple[str, str]]:
    pieces = [(text, *text.partition("=")) for text in texts or ()]
    return [(name, path) if mark and not os.path.exists(text) else ("", text) for text, name, mark, path in pieces]  # noqa: PTH110


def named_titles(texts: list[str] | None) -> dict[str, list[str]] | None:
    pieces = [text.partition("=") if "=" in text.partition(",")[0] else ("", "", text) for text in texts or ()]
    return {name.strip(): names([titles]) for name, _, titles in pieces} or None


def parse_shape(text: str) -> tuple[str, list[int | None]]:
    name, _, written = text.rpartition("=")
    sizes = re.findall(r"[^\s,x×]+", written.strip().strip("[]()").lower())
    if not all(size in ("?", "none", "null", "-1") or (size.isdecimal() and len(size) < 11) for size in sizes):
        raise UserError(f"--shape is {text!r}. Write it as in image=1,224,224,3, with ? for a size that stays free.")
    return name.strip(), [int(size) if size.isdecimal() else None for size in sizes]
