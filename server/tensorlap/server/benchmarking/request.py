"""What `bench` is asked to do, whether by the command or from Python."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from tensorlap.bundle.names import Encoding
from tensorlap.common.errors import UserError
from tensorlap.common.text import is_one_line
from tensorlap.converter.options import SampleOptions, check_choice

BrowserName = Literal["chromium", "chrome", "edge", "firefox", "webkit"]
MAX_LABEL_LENGTH = 200
RANGES = {"trials": (1, 50), "sustain": (0, 3600), "timeout": (1, 3600)}


@dataclass(frozen=True, kw_only=True)
class Request:
    """Each field is the option of that name."""

    sources: Sequence[Path]
    backends: str | None
    runtimes: str | None
    recipe: Path | None
    chain: str | None
    engine: str = "tensorlap"
    signature: str | None = None
    shapes: list[str] | None = None
    quantize: Encoding | None = None
    samples: SampleOptions = field(default_factory=SampleOptions)
    conversion: Mapping[str, Any] = field(default_factory=dict)  # any further arguments of `convert`
    preset: str
    trials: int | None
    repeat_visit: bool
    main_thread: bool
    sustain: int
    profile: bool
    timeout: int
    label: str | None
    browser: BrowserName
    connect: str | None
    require_gpu: bool
    budget: str | None
    baseline: Path | None
    threshold: str
    json: Path | None
    trace: Path | None
    markdown: Path | None
    html: Path | None
    server: str | None
    data: Path | None
    database: str | None
    verbose: bool

    def __post_init__(self) -> None:
        check_choice("preset", self.preset, ("quick", "thorough"))
        check_choice("browser", self.browser, ("chromium", "chrome", "edge", "firefox", "webkit"))
        for name, (lowest, highest) in RANGES.items():
            if (value := getattr(self, name)) is not None and value not in range(lowest, highest + 1):
                raise UserError(f"{name} is {value!r}. Give a whole number from {lowest} to {highest}.")
        if self.baseline and len(self.sources) > 1:
            raise UserError("--baseline is compared with one SOURCE. Give one, or run the command for each.")
        if self.server and self.conversion:
            raise UserError("A server takes no such options of convert. Convert the model here, and give that bundle.")
        if self.label and not (is_one_line(self.label) and len(self.label) <= MAX_LABEL_LENGTH):
            raise UserError(f"The label must be one line of at most {MAX_LABEL_LENGTH} characters.")
