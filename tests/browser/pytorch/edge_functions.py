"""Run as a script, it converts PyTorch's functions from harmless samples, and saves their answers at the edges."""

import sys
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

from tensorlap.converter import convert
from tests.support.edges import COLUMN, HARMLESS, ROW

OF_ONE = """abs acos acosh asin asinh atan atanh ceil cos cosh erf erfc exp exp2 expm1 floor frac isfinite isinf isnan log
log10 log1p log2 logit nan_to_num neg reciprocal round rsqrt sigmoid sign sin sinc sinh sqrt square tan tanh trunc"""
ACTIVATIONS = """celu elu gelu hardshrink hardsigmoid hardswish hardtanh leaky_relu logsigmoid mish relu relu6 selu silu
softplus softshrink softsign tanhshrink"""
OF_TWO = "atan2 div eq floor_divide fmod ge logaddexp logaddexp2 maximum minimum ne pow remainder xlogy"


class Functions(torch.nn.Module):
    def forward(self, x, y):
        pairs = torch.stack([x + torch.zeros_like(y), y + torch.zeros_like(x)], -1)
        return (
            *(getattr(torch, name)(x) for name in OF_ONE.split()),
            *(getattr(F, name)(x) for name in ACTIVATIONS.split()),
            *(getattr(torch, name)(x, y) for name in OF_TWO.split()),
            *(function(x, y, pairs) for function in OTHERS.values()),
        )


def attended(x, y, mask):
    """The lowest x, and NaN, may attend to nothing."""
    queries, keys = torch.zeros_like(x)[None, None], torch.zeros_like(y).mT[None, None]
    return F.scaled_dot_product_attention(queries, keys, keys + 2, mask)[0, 0]


OTHERS = {
    "x // 0.1": lambda x, y, pairs: x // 0.1,
    "x % 0.1": lambda x, y, pairs: x % 0.1,
    "x % -3": lambda x, y, pairs: x % -3,
    "7 % x": lambda x, y, pairs: 7 % x,
    "2 ** x": lambda x, y, pairs: 2**x,
    "x ** -1.5": lambda x, y, pairs: x**-1.5,
    "div floor": lambda x, y, pairs: torch.div(x, y, rounding_mode="floor"),
    "div trunc": lambda x, y, pairs: torch.div(x, y, rounding_mode="trunc"),
    "log of zero": lambda x, y, pairs: torch.nan_to_num(x.log(), nan=0.0, neginf=0.0),
    "softplus 2": lambda x, y, pairs: F.softplus(x, beta=2),
    "gelu tanh": lambda x, y, pairs: F.gelu(x, approximate="tanh"),
    "clamp": lambda x, y, pairs: x.clamp(-2, 3),
    "two clamps": lambda x, y, pairs: x.clamp(-3, 3) + x.clamp(0, 255),
    "to bytes": lambda x, y, pairs: x.clamp(-300, 300).nan_to_num().to(torch.uint8),
    "signbit": lambda x, y, pairs: x.nan_to_num().signbit(),
    "sum of bools": lambda x, y, pairs: (x > 0) + (x > 1) * (y > 0),
    "rising": lambda x, y, pairs: pairs.argsort(dim=-1, stable=True)[..., 0],
    "falling": lambda x, y, pairs: pairs.sort(descending=True).values[..., 1],
    "logcumsumexp": lambda x, y, pairs: pairs.clamp(-300, 300).logcumsumexp(-1)[..., 0],
    "masked by bools": lambda x, y, pairs: attended(x, y, x > y),
    "masked by floats": lambda x, y, pairs: attended(x, y, torch.where(x > y, 0, -torch.inf)),
    "amax": lambda x, y, pairs: pairs.amax(-1),
    "argmax": lambda x, y, pairs: pairs.argmax(-1),
    "argmin": lambda x, y, pairs: pairs.argmin(-1),
    "max_pool": lambda x, y, pairs: F.max_pool1d(pairs, 2)[..., 0],
    "softmax": lambda x, y, pairs: pairs.softmax(-1)[..., 0],
    "log_softmax": lambda x, y, pairs: pairs.log_softmax(-1)[..., 0],
    "logsumexp": lambda x, y, pairs: pairs.logsumexp(-1),
    "attention": lambda x, y, pairs: (pairs.softmax(-1) @ torch.tensor([[1.0], [3.0]]))[..., 0],
}

if __name__ == "__main__":
    out, is_traced = Path(sys.argv[1]), sys.argv[2] == "traced"
    if is_traced:
        OF_ONE, OF_TWO = "expm1 log1p", "atan2 floor_divide fmod logaddexp remainder"
        ACTIVATIONS, OTHERS = "logsigmoid", {name: each for name, each in OTHERS.items() if name[:3] in "x //x % div"}
    samples, names = tuple(map(torch.tensor, HARMLESS)), [*f"{OF_ONE} {ACTIVATIONS} {OF_TWO}".split(), *OTHERS]
    module = torch.jit.trace(Functions(), samples) if is_traced else Functions()
    convert(module, out / "web", samples=samples, shapes={"x": [None, 1], "y": [1, None]})
    np.savez(out / "answers.npz", **dict(zip(names, module(torch.tensor(COLUMN), torch.tensor(ROW)), strict=True)))
