"""A refusal that prints whole options is held to them: with those, the model must convert."""

import re
import shlex
import tempfile

from tensorlap.converter import convert
from tensorlap.converter.commands.options import parse_shape

ADVICE = re.compile(r"(?:Add:|Try:|Cut them off with:|converts with) (--.*?)(?:\. |$)", re.MULTILINE)


def follow_advice(source, message, options):
    if not (found := ADVICE.search(message)):
        return
    advised = dict(options)
    words = shlex.split(found[1])
    for flag, text in zip(words[::2], words[1::2], strict=True):
        if flag in ("--inputs", "--outputs"):
            advised[flag[2:]] = text.split(",")
        else:
            key, pair = ("shapes", parse_shape(text)) if flag == "--shape" else ("pins", text.split("=", 1))
            advised[key] = dict([*advised.get(key, {}).items(), pair])
    with tempfile.TemporaryDirectory() as folder:
        assert convert(source, folder, **advised).outputs
