"""Run as a script, it converts modules that branch on a size, each into a folder, with its answers at other sizes."""

import sys
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from tensorlap.converter import convert


class Branching(nn.Module):
    def forward(self, x, others):
        x = x[:, -128:] if x.shape[1] > 128 else x
        x = x * (2 if x.shape[0] <= 8 else 3) + (x.shape[2] % 2 == 0 and 1)
        x = x if x.shape[1] == 1 else x.clamp(-99, 99)  # both sides give the same for the example
        return x * (5 if others.shape[1] == x.shape[1] else 7)


class Truncating(nn.Module):
    def forward(self, x, others):
        return x[:, :10].sum(1) * (2 if others.numel() == 1 else 3)


class Pictures(nn.Module):
    """PyTorch's own ops leave guards against its inner sizes of 1."""

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(3, 4, 3, 2, 1), nn.BatchNorm2d(4), nn.ReLU(), nn.Conv2d(4, 4, 3, 4, 1))

    def forward(self, x, others):
        resized = [F.interpolate(x, others.shape[1:], mode=mode) for mode in ("nearest", "nearest-exact", "bilinear")]
        return torch.cat([each.flatten(1) for each in (self.layers(x), *resized)], 1)


SIZES = {
    "branching": [((2, 16, 4), (2, 16)), ((8, 128, 2), (1, 128)), ((1, 2, 6), (3, 2))],
    "truncating": [((2, 13, 3), (2, 4)), ((1, 10, 3), (1, 2)), ((1, 20, 3), (2, 1))],
    "pictures": [((2, 3, 32, 32), (2, 8, 8)), ((1, 3, 62, 21), (1, 14, 6)), ((1, 3, 1, 3), (1, 5, 1)), ((3, 3, 26, 20), (1, 22, 6))],
}  # fmt: skip


def save_answers(module, name, folder):
    for at, sizes in enumerate(SIZES[name]):
        x, others = map(torch.randn, sizes)
        np.savez(folder / f"{name}-{at}.npz", x=x, others=others, answer=module(x, others).detach())


if __name__ == "__main__":
    out = Path(sys.argv[1])
    for name, module in {"branching": Branching(), "truncating": Truncating(), "pictures": Pictures().eval()}.items():
        example = tuple(map(torch.randn, SIZES[name][0]))
        shapes = {
            key: [3 if size == 3 else None for size in x.shape] for key, x in zip(("x", "others"), example, strict=True)
        }
        convert(module, out / name, samples=example, shapes=shapes)
        save_answers(module, name, out)
    steps = torch.export.Dim("steps", min=2, max=64)
    example = torch.randn(2, 16, 4), torch.randn(1, 16)
    even, any_steps = (
        torch.export.export(Branching(), example, dynamic_shapes=[{0: torch.export.Dim.AUTO, 1: size}, {1: size}])
        for size in (2 * steps, steps)
    )
    convert(even, out / "even")
    torch.export.save(any_steps, out / "branching.pt2")
