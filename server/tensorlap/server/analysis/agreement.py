"""How often a new version gives its baseline's answers."""

from dataclasses import dataclass
from uuid import UUID

from tensorlap.common.terminal import format_score


@dataclass(frozen=True)
class Agreement:
    run: UUID  # the new version's
    subject: str
    share: float
    samples: int
    way: str  # as in "give the same top class"

    def __str__(self) -> str:
        return f"Old and new {self.way} on {format_score('accuracy', self.share)} of {self.samples:,} samples"
