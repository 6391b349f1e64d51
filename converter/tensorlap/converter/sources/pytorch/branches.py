"""The tests of sizes in a module's own code.

PyTorch records none that only a size of 1 would turn the other way, as in `if x.shape[0] > 1`.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType
from typing import Any
from unittest.mock import patch

import sympy
import torch

# Their tests choose between ways to the same answer. guards.py tries the sizes that those would refuse.
LIBRARIES = {"einops", "timm", "torch", "torchvision", "transformers", "transformers_modules"}


@dataclass(frozen=True)
class Branch:
    test: torch.SymBool
    outcome: bool

    @property
    def condition(self) -> Any:
        """Read it after the export, which may yet find that two sizes are one."""
        return self.test.node.expr if self.outcome else sympy.Not(self.test.node.expr)


@contextmanager
def watching_branches() -> Iterator[list[Branch]]:
    branches: list[Branch] = []
    decide = torch.SymBool.__bool__

    def deciding(test: torch.SymBool) -> bool:
        outcome = bool(decide(test))
        if _package_of(sys._getframe(1)) not in LIBRARIES:
            branches.append(Branch(test, outcome))
        return outcome

    with patch.object(torch.SymBool, "__bool__", deciding):
        yield branches


def _package_of(frame: FrameType) -> str:
    """`if size:` arrives by way of the size's own `__bool__`."""
    if frame.f_code.co_name == "__bool__" and frame.f_back:
        frame = frame.f_back
    return str(frame.f_globals.get("__name__")).partition(".")[0]
