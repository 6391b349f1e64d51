"""ONNX models give ONNX Runtime's answers in a browser, at other sizes than their samples'."""

import json

import numpy as np
import onnxruntime
import pytest

from scripts.walk.comparison import BACKENDS, Example, Outcome, compare
from scripts.walk.stock import OWN_RUNTIME
from tests.support.commands import tensorlap
from tests.support.onnx_models import MODELS, RESIDUAL, feed_for, saved

QUICK = ("wasm", OWN_RUNTIME[0])
OTHERS = pytest.param([each for each in BACKENDS if each not in QUICK], marks=pytest.mark.thorough)


@pytest.mark.parametrize("backends", [QUICK, OTHERS], ids=["quick", "others"])
@pytest.mark.parametrize("name", MODELS)
def test_a_model_matches(stock, tmp_path, name, backends):
    path = saved(MODELS[name], tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(path)
    feeds = [feed_for(path, 1, n=2, batch=2, t=5, h=6, w=7), feed_for(path, 2, n=3, batch=3, t=4, h=9, w=4)]

    def run(*inputs):
        return session.run(None, {key: x.numpy() for key, x in zip(feeds[0], inputs, strict=True)})

    assert compare(stock, Example(path, run, [list(feed.values()) for feed in feeds]), backends) == Outcome("matches")


@pytest.mark.thorough
def test_bench_names_onnx_runtime_and_sees_new_external_data(tmp_path):
    path = saved(RESIDUAL, tmp_path / "m.onnx", save_as_external_data=True, location="m.data", size_threshold=0)

    def bench():
        tensorlap("bench", path, "--backends", "wasm", "--trials", 1, "--json", tmp_path / "results.json")
        return json.loads((tmp_path / "results.json").read_text())["models"][0]

    first = bench()
    assert first["manifest"]["native"]["framework"] == "ONNX Runtime"
    (tmp_path / "m.data").write_bytes(bytes(4) + (tmp_path / "m.data").read_bytes()[4:])
    assert bench()["id"] != first["id"]


TRANSFORMS = ("half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel")
ROUNDINGS = ("floor", "ceil", "round_prefer_floor", "round_prefer_ceil")
ENDS = (-(2**63), -9, -5, -1, 0, 2, 7, 2**63 - 1)


def ops_that_follow_sizes():
    """Of x [1, 1, h, w]. Resizes take their sizes from the input `like`."""
    rng = np.random.default_rng(0)
    resize = 'Resize<mode="{}", coordinate_transformation_mode="{}", nearest_mode="{}">(x, "", {})'.format
    slices = [(-5, -(2**63), -1), *((*rng.choice(ENDS, 2), rng.choice([-3, -1, -1, 1, 2])) for _ in range(24))]
    return [
        *(resize("nearest", transform, rounding, '"", sizes') for transform in TRANSFORMS for rounding in ROUNDINGS),
        *(resize(mode, transform, "floor", '"", sizes') for mode in ("linear", "cubic") for transform in TRANSFORMS),
        *(resize(mode, "asymmetric", "floor", scales) for mode in ("nearest", "linear") for scales in ("thrice", "odd")),
        *(f"Slice(x, {', '.join(map(name_of, (start, end, 3, step)))})" for start, end, step in slices),
        *(f'{op}Pool<kernel_shape=[2, 3], strides=[2, 2], auto_pad="SAME_{side}">(x)' for op in ("Max", "Average") for side in ("UPPER", "LOWER")),
        *(f"{op}Pool<kernel_shape=[3, 3], strides=[2, 3], pads=[1, 1, 1, 1], ceil_mode=1>(x)" for op in ("Max", "Average")),
        'Conv<strides=[2, 3], auto_pad="SAME_LOWER">(x, W)',
        "ConvTranspose<strides=[2, 3], pads=[1, 0, 1, 1], output_padding=[1, 0]>(x, W)",
        'Pad<mode="edge">(x, pads)',
        f"Trilu(x, {name_of(-1)})",
        "CumSum<reverse=1, exclusive=1>(x, three)",
        "Softmax<axis=2>(x)",
        "Hardmax<axis=3>(x)",
        "Mod<fmod=1>(x, odd_value)",
    ]  # fmt: skip


def name_of(number):
    return f"n{number}".replace("-", "_")


def test_ops_give_onnx_runtimes_answers_at_many_other_sizes_than_their_samples(stock, tmp_path):
    ops = ops_that_follow_sizes()
    numbers = ", ".join(f"int64[1] {name_of(number)}={{{number}}}" for number in {*ENDS, -3, 1, 3})
    text = f"""g (float[1,1,h,w] x, float[1,1,a,b] like, float[1,1,3,3] W) => ({", ".join(f"float[1,1,?,?] y{at}" for at in range(len(ops)))})
      <{numbers}, int64 three={{3}}, int64[8] pads={{0,0,2,0,0,0,1,3}}, float[4] thrice={{1,1,3,7}}, float[4] odd={{1,1,1.7,2.3}}, float odd_value={{0.1}}>
      {{ sizes = Shape(like) {" ".join(f"y{at} = {op}" for at, op in enumerate(ops))} }}"""
    path = saved(text, tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(path)
    sizes = [(20, 21, 6, 6), (62, 3, 14, 5), (1, 1, 3, 2), *np.random.default_rng(0).integers(1, 40, (9, 4)).tolist()]
    feeds = [list(feed_for(path, 0, **dict(zip("hwab", each, strict=True))).values()) for each in sizes]

    def run(x, like):
        return session.run(None, {"x": x.numpy(), "like": like.numpy()})

    samples = dict(zip(("x", "like"), feed_for(path, 1, h=8, w=12, a=4, b=6).values(), strict=True))
    assert compare(stock, Example(path, run, feeds), ["tensorlap:wasm"], samples=samples) == Outcome("matches")
