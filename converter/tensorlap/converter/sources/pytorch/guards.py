"""The sizes for which an exported program is right. Its graph holds only the branches that its example took."""

import ast
import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import sympy
import torch
from torch.utils import _pytree
from torch.utils._sympy.printers import PythonPrinter

from tensorlap.bundle.guards import Guard
from tensorlap.converter.sources.pytorch.branches import Branch
from tensorlap.converter.sources.pytorch.guard_code import read_guard

Axis = tuple[str, int]  # of an input
Shapes = dict[str, list[int]]

# PyTorch traces as if no size were below this, and records no guard that follows from that.
LEAST_TRACED_SIZE = 2
LONGEST_PERIOD = 64  # of a guard such as `h % 32 != 1`, which fails again and again


class FreeSizes:
    """Of a program's inputs. Without `names`, those keep the exporter's."""

    def __init__(self, program: torch.export.ExportedProgram, names: Sequence[str] = ()) -> None:
        self._program = program
        values = {node.name: node.meta.get("val") for node in program.graph.nodes if node.op == "placeholder"}
        own = [each for each in program.graph_signature.user_inputs if isinstance(values.get(each), torch.Tensor)]
        self._names = dict(zip(own, names or map(str, own), strict=True))
        self.tensors = {name: values[each] for each, name in self._names.items()}
        self._formulas: dict[Axis, Any] = {
            (name, axis): size.node.expr
            for name, x in self.tensors.items()
            for axis, size in enumerate(x.shape)
            if isinstance(size, torch.SymInt) and size.node.expr.free_symbols
        }

    @property
    def fixed(self) -> dict[Axis, int]:
        every = {(name, axis): size for name, x in self.tensors.items() for axis, size in enumerate(x.shape)}
        return {axis: int(size) for axis, size in every.items() if axis not in self._formulas}

    def arguments(self, inputs: Mapping[str, Any]) -> Any:
        """Of `forward`, by position and by keyword. Any that is no tensor is part of the graph."""
        given = self._program.graph_signature.user_inputs
        flat = [inputs[self._names[each]] if each in self._names else each for each in given]
        return _pytree.tree_unflatten(flat, self._program.call_spec.in_spec)

    def guards(self, code: Iterable[str]) -> list[Guard]:
        """`code` is what PyTorch recorded of the branches. The ranges and the sizes that must agree are added."""
        positional, keywords = named = self.arguments({name: name for name in self.tensors})
        parameters = self._program.module_call_graph[0].signature.forward_arg_names or ()
        scope = {"flat_args": _pytree.tree_leaves(named), **dict(zip(parameters, positional, strict=False)), **keywords}
        guards = [*(read_guard(line, scope) for line in code), *map(self._guard, self._constraints())]
        return _distinct(guard for guard in guards if guard.inputs)

    def guards_of(self, branches: Iterable[Branch]) -> list[Guard]:
        meanings = self._meanings()
        conditions = [each.condition for each in branches if each.condition.free_symbols & meanings.keys()]
        return [self._guard(PythonPrinter().doprint(each.xreplace(meanings))) for each in dict.fromkeys(conditions)]

    def needed_guards(
        self, own: list[Guard], guards: list[Guard], example: Shapes, is_right: Callable[[Shapes], bool]
    ) -> list[Guard]:
        """Those of the module's `own` branches stay. The libraries' small sizes are tried, with `is_right`.

        A library's branch on a size of 1 leaves no guard. PyTorch's ops leave dozens, where an inner size of 1 would
        only change a tensor's strides, and those would refuse a small picture for nothing.
        """
        groups = self._groups()
        together = [[axis for key, group in groups.items() if key != "batch" for axis in group], list(self._formulas)]
        firm = _distinct([*own, *(guard for guard in guards if not _is_doubtful(guard, example, list(self._formulas)))])
        assumed = [self._guard(f"{_code(group[0])} != 1") for group in groups.values()]

        def largest_refused(guard: Guard, axes: Sequence[Axis]) -> Iterator[Shapes]:
            for size in range(max((example[name][axis] for name, axis in axes), default=0), 0, -1):
                shapes = _shrunk(example, axes, size)
                if not guard.allows(shapes) and all(each.allows(shapes) for each in firm):
                    yield shapes
                    return

        @functools.cache
        def is_right_at(*shapes: tuple[int, ...]) -> bool:
            return is_right(dict(zip(example, map(list, shapes), strict=True)))

        def is_needed(guard: Guard) -> bool:
            trials = [shapes for axes in groups.values() for shapes in largest_refused(guard, axes)]
            trials = trials or [shapes for axes in together for shapes in largest_refused(guard, axes)]
            return not all(is_right_at(*map(tuple, shapes.values())) for shapes in trials)

        doubted = _distinct([*firm, *guards, *assumed])[len(firm) :]
        return [*firm, *filter(is_needed, doubted)]

    def take_one_item(self, guards: Iterable[Guard], example: Shapes) -> bool:
        batches = self._groups().get("batch", [])
        return bool(batches) and all(guard.allows(_shrunk(example, batches, 1)) for guard in guards)

    def _guard(self, code: str) -> Guard:
        return read_guard(code, {name: name for name in self.tensors})

    def _meanings(self) -> dict[Any, Any]:
        """Each of PyTorch's symbols, in terms of the inputs' sizes."""
        meanings: dict[Any, Any] = {}
        # A plain symbol is its first size. One that occurs only in a formula, as in 2 * s + 1, is solved for.
        for axis, formula in sorted(self._formulas.items(), key=lambda each: not each[1].is_Symbol):
            size = _symbol(axis)
            for symbol in formula.free_symbols - meanings.keys():
                factor = formula.coeff(symbol)
                meanings[symbol] = sympy.floor((size - (formula - factor * symbol).subs(meanings)) / factor)
        return meanings

    def _constraints(self) -> Iterator[str]:
        meanings = self._meanings()
        for axis, formula in self._formulas.items():
            size = _symbol(axis)
            if (meant := formula.subs(meanings)) != size:
                yield f"{size} == {PythonPrinter().doprint(meant)}"
            if (bounds := self._program.range_constraints.get(formula)) and meant.free_symbols == {size}:
                if bounds.lower > LEAST_TRACED_SIZE:
                    yield f"{size} >= {bounds.lower}"
                if bounds.upper < torch.iinfo(torch.int32).max:
                    yield f"{size} <= {bounds.upper}"

    def _groups(self) -> dict[object, list[Axis]]:
        """The axes that change together: the batches, and those with one formula."""
        groups: dict[object, list[Axis]] = {}
        batches = {formula for (_, axis), formula in self._formulas.items() if not axis}
        for axis, formula in self._formulas.items():
            groups.setdefault("batch" if formula in batches else formula, []).append(axis)
        return groups


def _distinct(guards: Iterable[Guard]) -> list[Guard]:
    """The first of those that say the same."""
    firsts: dict[object, Guard] = {}
    for guard in guards:
        firsts.setdefault(guard.holds, guard)
    return list(firsts.values())


def _is_doubtful(guard: Guard, example: Shapes, axes: Sequence[Axis]) -> bool:
    """Whether it refuses only a small size or two, as `h // 2 != 1`, `3 * w != 30`, `1 < h * w` and `w != h * w` do."""
    match ast.parse(guard.text, mode="eval").body:
        case ast.Compare(left, [ast.NotEq()], [right]):
            fewer, more = sorted((_factors(left), _factors(right)), key=len)
            larger = (
                _resized(example, [axis], functools.partial(operator.add, step))
                for axis in axes
                for step in range(LONGEST_PERIOD)
            )
            return (fewer < more or isinstance(right, ast.Constant)) and all(map(guard.allows, larger))
        case ast.Compare(ast.Constant(1), [ast.Lt()]) | ast.Compare(_, [ast.Gt()], [ast.Constant(1)]):
            return True
        case ast.Compare(ast.Constant(2), [ast.LtE()]) | ast.Compare(_, [ast.GtE()], [ast.Constant(2)]):
            return True
    return False


def _factors(node: ast.expr) -> set[str]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
        return _factors(node.left) | _factors(node.right)
    return {ast.unparse(node)} - {"1"}


def _shrunk(shapes: Shapes, axes: Sequence[Axis], size: int) -> Shapes:
    return _resized(shapes, axes, functools.partial(min, size))


def _resized(shapes: Shapes, axes: Sequence[Axis], resize: Callable[[int], int]) -> Shapes:
    return {
        name: [resize(own) if (name, axis) in axes else own for axis, own in enumerate(shape)]
        for name, shape in shapes.items()
    }


def _symbol(axis: Axis) -> Any:
    return sympy.Symbol(_code(axis), integer=True)


def _code(axis: Axis) -> str:
    return f"L[{axis[0]!r}].size()[{axis[1]}]"
