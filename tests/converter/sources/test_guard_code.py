"""PyTorch's guards, read without running them."""

import math
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tensorlap.converter import ConversionError
from tensorlap.converter.sources.pytorch.guard_code import read_guard

TORCH = SimpleNamespace(sym_float=float, sym_max=max, sym_min=min, sym_not=lambda x: not x)
CODES = [
    "H <= 128",
    "(H % 2) == 0 and W != 5",
    "1 < (1 + (((-1) + H) // 4))*(1 + (((-1) + W) // 4))",
    "math.trunc(1.5*torch.sym_float(H // 2)) >= W",
    "math.ceil(H / 8) == W // 8 or torch.sym_not(H > W)",
    "torch.sym_float(H) / torch.sym_float(W) > 1.25",
    "torch.sym_max(1, H - W, 7) > abs(W - H) % 9",
    "H ** 2 > torch.sym_min(W, 100)*50",
]


def in_full(code):
    return code.replace("H", "L['x'].size()[0]").replace("W", "L['args'][1]['mask'].size()[1]")


@given(st.sampled_from(CODES), st.integers(1, 200), st.integers(1, 200))
def test_a_guard_holds_where_python_says_that_it_does(code, height, width):
    guard = read_guard(in_full(code), {"x": "image", "args_1": {"mask": "mask"}})
    expected = eval(code, {"H": height, "W": width, "math": math, "torch": TORCH})
    assert guard.allows({"image": [height], "mask": [0, width]}) == expected


@pytest.mark.parametrize("code", ["H ** 0.5 <= 9.0", "__import__('os').system('true')", "L['y'].size()[0] > 1", "("])
def test_anything_else_is_refused(code):
    with pytest.raises(ConversionError, match="which a browser cannot check"):
        read_guard(in_full(code), {"x": "x"})
