"""Keep sizes free through models that call `int` on one, as Depth Anything does, or `len` on a tensor, as RT-DETR does.

PyTorch's exporter takes either for the example's size. This can go once transformers has no such call.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch


class _IntLike(type):
    def __call__(cls, value: Any = 0, *base: Any) -> Any:
        return torch.sym_int(value) if isinstance(value, torch.SymInt | torch.SymFloat) else int(value, *base)

    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, int)


class _SymbolicInt(metaclass=_IntLike):
    """Stands in for `int`."""


def _symbolic_len(value: Any) -> Any:
    return value.shape[0] if isinstance(value, torch.Tensor) and value.ndim else len(value)


@contextmanager
def sizes_kept_free(model: Any) -> Iterator[None]:
    names = {type(each).__module__ for each in model.modules()}
    scopes = [vars(sys.modules[name]) for name in names if name.startswith("transformers.models.")]
    for scope in scopes:
        scope.update(int=_SymbolicInt, len=_symbolic_len)
    try:
        yield
    finally:
        for scope in scopes:
            del scope["int"], scope["len"]
