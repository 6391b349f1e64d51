"""How a recipe is spelt in a link, as in webgl,WEBGL_PACK:false,precompile. `npm run generate` gives the page this."""

from dataclasses import dataclass
from typing import Literal, get_args

Tiling = Literal["hardware", "software", "direct", "staged", "wide"]
VARIANTS = get_args(Tiling)[2:]  # of WebGPU's heavy kernels

FLAG = r"([A-Z][A-Z0-9_]{0,99}):(true|false|-?\d+(?:\.\d+)?)"


@dataclass(frozen=True)
class Step:
    """It is spelt either as WORD, which sets `field` to `value`, or as WORD:VALUE, where the value fits `pattern`."""

    word: str
    field: str
    value: bool | str | None = None
    pattern: str | None = None

    def spelling(self, value: object) -> str:
        return f"{self.word}:{value}" if self.pattern else self.word


STEPS = (
    Step("precompile", "precompile", value=True),
    Step("sync", "readback", value="sync"),
    Step("threads", "threads", pattern=r"[1-9]\d?|1\d\d|2[0-4]\d|25[0-6]"),
    Step("tiling", "tiling", pattern="|".join(get_args(Tiling))),
    Step("half", "half", value=True),
)
