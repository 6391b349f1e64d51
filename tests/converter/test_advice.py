"""What a refusal suggests works when it is followed."""

import itertools
import shlex

import pytest
import tensorflow as tf

from tensorlap.converter import convert
from tensorlap.converter.commands.options import load_options
from tests.support.graphs import floats, frozen_v1, function_of, ports, refusal

v1 = tf.compat.v1


def followed(source, folder, **given):
    """The ports that come of converting with the options at the end of the refusal."""
    words = shlex.split(refusal(source, folder, **given).rpartition(": ")[2])
    flags = {
        flag: [value for name, value in itertools.pairwise(words) if name == f"--{flag}"]
        for flag in ("inputs", "outputs", "shape", "pin")
    }
    options = load_options(None, flags["inputs"], flags["outputs"], flags["shape"], None, False, flags["pin"])
    chosen = {key: getattr(options, key) for key in ("inputs", "outputs", "shapes", "pins")}
    return ports(convert(source, folder / "out", **chosen))


def test_a_decoder_before_the_model(tmp_path):
    def build():
        pixels = tf.io.decode_jpeg(v1.placeholder(tf.string, [], "jpeg"), 3, name="pixels")
        return tf.nn.conv2d(tf.cast(pixels, tf.float32)[None], floats(3, 3, 3, 2), 1, "SAME")

    assert followed(frozen_v1(tmp_path, build), tmp_path) == ["pixels int32[?, ?, 3]", "y float32[1, ?, ?, 2]"]


@pytest.mark.parametrize("given", [{}, {"inputs": ["parts"]}])
def test_a_node_with_several_outputs(given, tmp_path):
    def build():
        a, b = tf.io.decode_csv(v1.placeholder(tf.string, [None], "line"), [0.0, 0.0], name="parts")
        return tf.stack([a, b], 1) @ floats(2, 3)

    found = followed(frozen_v1(tmp_path, build), tmp_path, **given)
    assert [port.split(maxsplit=1)[1] for port in found] == ["float32[?]", "float32[?]", "float32[?, 3]"]


@pytest.mark.parametrize("given", [{}, {"outputs": ["boxes", "scores"]}])
def test_steps_after_the_model_whose_outputs_have_the_obvious_names(given, tmp_path):
    def formula(x):
        raw = tf.tanh(x @ floats(3, 3), "raw")
        return {"boxes": tf.linalg.inv(raw), "scores": tf.linalg.det(raw), "mean": tf.reduce_mean(x, 1)}

    found = followed(function_of(formula, floats(1, 3, 3)), tmp_path, **given)
    assert found[1:] == ["mean float32[?, 3]", "raw float32[?, 3, 3]"][bool(given) :]


def test_no_cut_is_offered_where_none_works(tmp_path):
    assert "--" not in refusal(function_of(tf.linalg.inv, floats(1, 3, 3)), tmp_path)


@pytest.mark.parametrize(
    ("formula", "shape"),
    [
        (lambda x: (x - 1) @ floats(7, 2), "?, 7"),
        (lambda x: tf.nn.conv2d(x / 255, floats(3, 3, 1, 2), 1, "SAME"), "?, ?, ?, 1"),
        (lambda x: tf.reshape(x, [-1, 5, 4]), "?, 5, 4"),
        (lambda x: tf.gather(floats(9, 2), tf.cast(x, tf.int32)), "?, ?"),
    ],
)
def test_the_shape_offered_suits_the_op_that_reads_the_input(formula, shape, tmp_path):
    path = frozen_v1(tmp_path, lambda: formula(v1.placeholder(tf.float32, name="x")))
    assert followed(path, tmp_path)[0] == f"x float32[{shape}]"
