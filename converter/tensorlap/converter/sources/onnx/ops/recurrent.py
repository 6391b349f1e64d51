"""RNN, GRU and LSTM: one product for the inputs of all steps, and then a loop for each direction."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from tensorlap.converter.graph.formulas import fixed, sizes
from tensorlap.converter.graph.rewrite import Decline
from tensorlap.converter.sources.onnx.ops.elementwise import ACTIVATIONS
from tensorlap.converter.sources.onnx.ops.operands import Ops, plus

Activation = Callable[[tf.Tensor], tf.Tensor]
State = list[tf.Tensor]
Step = Callable[[tf.Tensor, State], State]  # from a step's projected input and the state, to the next state
# For one direction: from its recurrent kernel, recurrent bias, peepholes and activations, to its step and input bias.
Cell = Callable[[tf.Tensor, tf.Tensor, tf.Tensor | None, Sequence[Activation]], tuple[Step, tf.Tensor]]


def _plain_cell(
    kernel: tf.Tensor, bias: tf.Tensor, _: None, activations: Sequence[Activation]
) -> tuple[Step, tf.Tensor]:
    return lambda x, state: [activations[0](state[0] @ kernel + x)], bias


def _gru_cell(
    kernel: tf.Tensor, bias: tf.Tensor, _: None, activations: Sequence[Activation], resets_last: int
) -> tuple[Step, tf.Tensor]:
    """Its gates are update, reset and candidate."""
    (gate, squash), units = activations, kernel.shape[0]

    def step(x: tf.Tensor, state: State) -> State:
        [h], (gates, candidate) = state, tf.split(x, [2 * units, units], 1)
        if resets_last:
            own_gates, own = tf.split(h @ kernel + bias, [2 * units, units], 1)
            update, reset = tf.split(gate(gates + own_gates), 2, 1)
            own *= reset
        else:
            update, reset = tf.split(gate(h @ kernel[:, : 2 * units] + gates), 2, 1)
            own = (reset * h) @ kernel[:, 2 * units :]
        new = squash(candidate + own)
        return [new + update * (h - new)]

    return step, tf.zeros_like(bias) if resets_last else bias


def _lstm_cell(
    kernel: tf.Tensor, bias: tf.Tensor, peepholes: tf.Tensor | None, activations: Sequence[Activation], coupled: int
) -> tuple[Step, tf.Tensor]:
    """Its gates are input, output, forget and cell."""
    gate, squash, show = activations

    def peep(which: int, cell: tf.Tensor) -> tf.Tensor | None:
        return None if peepholes is None else cell * tf.split(peepholes, 3)[which]

    def step(x: tf.Tensor, state: State) -> State:
        h, cell = state
        taken, shown, kept, candidate = tf.split(h @ kernel + x, 4, 1)
        taken = gate(plus(taken, peep(0, cell)))
        cell = (1 - taken if coupled else gate(plus(kept, peep(2, cell)))) * cell + taken * squash(candidate)
        return [gate(plus(shown, peep(1, cell))) * show(cell), cell]

    return step, bias


def _activations(names: Sequence[str], alphas: Sequence[float], betas: Sequence[float]) -> list[Activation]:
    """Each takes the next alpha and beta if it has a use for them."""
    left, chosen = {"alpha": list(alphas), "beta": list(betas)}, []
    by_name = {name.lower(): function for name, function in ACTIVATIONS.items()}
    for name in names:
        if (function := by_name.get(name.lower())) is None:
            raise Decline(f"its activation is {name}")
        wanted = inspect.signature(function).parameters
        chosen.append(
            functools.partial(function, **{key: rest.pop(0) for key, rest in left.items() if rest and key in wanted})
        )
    return list(chosen)


def _sweep(
    step: Step, x: tf.Tensor, start: State, lengths: tf.Tensor | None, backwards: bool
) -> tuple[tf.Tensor, State]:
    """Each step's output, and the last state. A row rests outside its own length."""
    count = sizes(x)[0]
    is_inside = None if lengths is None else tf.range(count)[:, None, None] < lengths[:, None]

    def body(done: tf.Tensor, state: State, outputs: tf.TensorArray) -> tuple[tf.Tensor, State, tf.TensorArray]:
        after = step(tf.gather(x, done), state)
        if is_inside is not None:
            after = [tf.where(tf.gather(is_inside, done), new, old) for new, old in zip(after, state, strict=True)]
        for new, old in zip(after, state, strict=True):
            new.set_shape(old.shape)
        return done + 1, after, outputs.write(done, after[0])

    if backwards:
        x, is_inside = tf.reverse(x, [0]), None if is_inside is None else tf.reverse(is_inside, [0])
    empty = tf.TensorArray(x.dtype, count, element_shape=start[0].shape)
    _, state, outputs = tf.while_loop(lambda done, *_: done < count, body, (0, start, empty))
    y = outputs.stack()
    y.set_shape([x.shape[0], *start[0].shape])
    y = y if is_inside is None else tf.where(is_inside, y, tf.zeros([], y.dtype))
    return tf.reverse(y, [0]) if backwards else y, state


def _layer(
    cell: Cell,
    usual: Sequence[str],
    state_count: int,
    x: tf.Tensor,
    kernels: tf.Tensor,
    recurrent_kernels: tf.Tensor,
    biases: tf.Tensor | None = None,
    lengths: tf.Tensor | None = None,
    *rest: tf.Tensor | None,
    direction: str,
    hidden_size: int = 0,
    layout: int = 0,
    activations: Sequence[str] = (),
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    clip: float | None = None,
) -> list[tf.Tensor]:
    *firsts, peepholes = [*rest, None, None, None][:3]
    x, *firsts = [each if each is None or not layout else tf.transpose(each, [1, 0, 2]) for each in (x, *firsts)]
    directions, width, units = map(fixed, sizes(recurrent_kernels))
    functions = _activations(activations or [*usual] * directions, activation_alpha, activation_beta)
    sweeps = []
    for side in range(directions):
        own = functions[side * len(usual) :][: len(usual)]
        if clip is not None:  # the gates' inputs, and not the cell
            own[:2] = [lambda x, f=f: f(tf.clip_by_value(x, -clip, clip)) for f in own[:2]]
        bias, recurrent_bias = tf.split(tf.zeros([2 * width], x.dtype) if biases is None else biases[side], 2)
        peeps = None if peepholes is None else peepholes[side]
        step, more_bias = cell(tf.transpose(recurrent_kernels[side]), recurrent_bias, peeps, own)
        zeros = tf.zeros([sizes(x)[1], units], x.dtype)
        start = [zeros if first is None else first[side] for first in firsts[:state_count]]
        projected = x @ tf.transpose(kernels[side]) + (bias + more_bias)
        sweeps.append(_sweep(step, projected, start, lengths, backwards=side == 1 or direction == "reverse"))
    y = tf.stack([outputs for outputs, _ in sweeps], 1)
    lasts = [tf.stack(each, layout) for each in zip(*(state for _, state in sweeps), strict=True)]
    return [tf.transpose(y, [2, 0, 1, 3]) if layout else y, *lasts]


def _gru(*inputs: tf.Tensor, linear_before_reset: int, **settings: Any) -> list[tf.Tensor]:
    cell = functools.partial(_gru_cell, resets_last=linear_before_reset)
    return _layer(cell, ["Sigmoid", "Tanh"], 1, *inputs, **settings)


def _lstm(*inputs: tf.Tensor, input_forget: int, **settings: Any) -> list[tf.Tensor]:
    cell = functools.partial(_lstm_cell, coupled=input_forget)
    return _layer(cell, ["Sigmoid", "Tanh", "Tanh"], 2, *inputs, **settings)


OPS: Ops = {"GRU": _gru, "LSTM": _lstm, "RNN": functools.partial(_layer, _plain_cell, ["Tanh"], 1)}
