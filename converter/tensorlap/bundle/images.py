"""How a picture becomes a model's input. Part of the manifest, a stored format.

It is carried out twice: by converter/pictures/ in Python, and by web/runtime/pictures/ in the browser.
"""

from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from tensorlap.bundle.names import Resize
from tensorlap.common.record import Record

Filter = Literal["nearest", "bilinear", "bicubic", "lanczos"]


class ImageSizing(Record):
    """How a model's own processor resizes the whole picture, and then places it in the input.

    By its `rule`, the picture is stretched to `height` and `width`, or it keeps its shape and
    - `shortest`: has that length on its shorter edge, unless the other would pass `longest`;
    - `inside`, `cover`: is the largest that fits inside that size, or the smallest that covers it;
    - `closest`: is whichever of those two is nearer to its own size;
    - `keep`: keeps its size too.
    """

    rule: Literal["stretch", "shortest", "inside", "cover", "closest", "keep"]
    height: PositiveInt = 1
    width: PositiveInt = 1
    longest: PositiveInt | None = None
    multiple: PositiveInt = Field(1, description="Each side is rounded to a multiple of it.")
    rounding: Literal["down", "nearest"] = "down"
    anchor: Literal["centre", "corner"] = Field("centre", description="Where it lies in an input of another size.")
    crop_rounding: Literal["down", "nearest"] = Field("down", description="Of the first pixel that a crop keeps.")
    pad_multiple: PositiveInt = Field(1, description="An input of free size is padded to a multiple of it.")


class ImagePreprocessing(Record):
    """How a photo becomes the input: resized, its channels put in order, and each value times `scale` plus `offset`."""

    input: str
    height: PositiveInt | None = Field(description="Null if it follows from the picture's shape.")
    width: PositiveInt | None
    resize: Resize | Literal["processor"] = Field(description="For `processor`, see `sizing`.")
    channels: Literal["rgb", "bgr", "grey"]
    channels_first: bool
    range: str
    scale: list[float] = Field(min_length=1, max_length=3)
    offset: list[float] = Field(min_length=1, max_length=3)
    sizing: ImageSizing | None = None
    filter: Filter = "bilinear"
    resampler: Literal["pillow", "torchvision", "opencv"] = Field("pillow", description="Each rounds in its own way.")
    fill: list[float] = Field([0], min_length=1, max_length=3, description="The padding, by channel, before `scale`.")
    transparency: Literal["white", "ignored"] = "white"
    mask: str | None = Field(None, description="An input that is 1 on the picture, and 0 on its padding.")

    @model_validator(mode="after")
    def _has_a_size(self) -> Self:
        if (self.resize == "processor") != (self.sizing is not None):
            raise ValueError("it has a sizing if, and only if, resize is 'processor'")
        if not self.sizing and None in (self.height, self.width):
            raise ValueError("it has no size")
        return self

    def __str__(self) -> str:
        channels = "grey" if self.channels == "grey" else self.channels.upper()
        resampled = "" if self.filter == "bilinear" else f", {self.filter}"
        return f"{self._geometry()}{resampled}, {channels}, range {self.range}"

    def _geometry(self) -> str:
        size = f"{self.width}×{self.height}"
        if (sizing := self.sizing) is None:
            verbs = {"stretch": "stretched", "crop": "cropped", "pad": "padded", "letterbox": "letterboxed"}
            return f"{verbs[self.resize]} to {size}"
        own, longest = f"{sizing.width}×{sizing.height}", f", at most {sizing.longest} on the other"
        first = {
            "stretch": f"stretched to {own}",
            "shortest": f"{sizing.height} on the shorter edge{longest if sizing.longest else ''}",
            "inside": f"fitted inside {own}",
            "cover": f"scaled to cover {own}",
            "closest": f"scaled to about {own}",
            "keep": "at its own size",
        }[sizing.rule]
        if self.height is None or (sizing.rule, own) == ("stretch", size):
            return first
        is_padded = sizing.rule == "inside" or sizing.anchor == "corner"
        return f"{first}, {'padded' if is_padded else 'cropped'} to {size}"
