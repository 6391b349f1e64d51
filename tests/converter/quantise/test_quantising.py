import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tensorlap.bundle.reading import read_bundle
from tensorlap.converter import convert
from tensorlap.converter.quantise.encodings import decode, encode
from tests.support.graphs import encodings, floats, function_of, reference_of, refusal


@settings(max_examples=150)
@given(
    arrays("float32", st.integers(1, 30), elements=st.floats(width=32)), st.sampled_from(["float16", "uint8", "uint16"])
)
def test_an_encoding_only_rounds_or_else_declines(values, encoding):
    if (packed := encode(values, encoding)) is None:
        return
    found, exact = decode(packed).astype("float64"), values.astype("float64")
    step = (
        np.abs(exact) / 100 if encoding == "float16" else np.ptp(exact) / np.iinfo(encoding).max + np.abs(exact) * 1e-6
    )
    assert (np.abs(found - exact) <= step).all()
    assert (found[values == 0] == 0).all()


@pytest.mark.parametrize("encoding", ["float16", "uint8", "uint16"])
def test_integers_thresholds_and_what_float16_cannot_hold_are_never_damaged(encoding, tmp_path):
    kernel = floats(4, 4)

    def formula(x):
        constants = {
            "ids": [3.0, 70_001.0, 1001.0, 2.0],
            "huge": [1e6, 0.5, 2, 1],
            "tiny": [1e-12, 0.5, 2, 1],
            "edges": [0.1, 0.2, 0.3, 0.4],
        }
        ids, huge, tiny, edges = (tf.constant(values, name=name) for name, values in constants.items())
        mixed = tf.gather(x @ tf.constant(kernel, name="kernel"), tf.constant([3, 0, 2, 1], name="order"), axis=1)
        return {"a": tf.tanh(mixed) + ids, "b": tf.tanh(x * huge), "c": x / tiny, "d": x > edges}

    report = convert(function_of(formula, floats(1, 4)), tmp_path, quantize=encoding)
    found = encodings(tmp_path)
    assert (found["kernel"], found["order"], found["ids"], found["edges"]) == (encoding, "int32", "float32", "float32")
    assert encoding != "float16" or found["huge"] == found["tiny"] == "float32"
    assert "ids" in report.quantisation.notes[0]


@pytest.mark.parametrize("layout", ["graph", "layers"])
def test_the_price_is_that_of_the_stored_weights(trained_file, layout, tmp_path):
    model, images = keras.saving.load_model(trained_file), floats(20, 12, 12, 1)
    original = model.get_weights()
    report = convert(model, tmp_path, quantize="uint8", samples=images, layout=layout)
    assert all(map(np.array_equal, model.get_weights(), original))
    before = model(images).numpy()
    model.set_weights([decode(encode(weight, "uint8")) for weight in original])
    after, price = model(images).numpy(), report.quantisation
    assert price.error == pytest.approx(np.abs(after - before).max() / np.abs(before).max(), rel=1e-2)
    assert price.top1_agreement == np.mean(after.argmax(1) == before.argmax(1))
    assert report.weight_bytes < 0.3 * price.original_bytes
    assert report.warnings == []
    np.testing.assert_allclose(
        np.concatenate([outputs["logits"] for _, outputs in reference_of(tmp_path)]), before, atol=1e-5
    )
    assert read_bundle(tmp_path).manifest.reference.against == "quantised"


def test_max_error_spares_the_tensor_that_cannot_bear_it(tmp_path):
    sturdy, delicate = floats(32, 32), floats(32, 32) / 100
    delicate[0, 0] = 50  # stretches the range of 8 bits, and is never read

    def formula(x):
        masked = x * ([0.0] + [1.0] * 31)
        return {"a": x @ tf.constant(sturdy, name="sturdy"), "b": masked @ tf.constant(delicate, name="delicate")}

    function, sizes = function_of(formula, floats(1, 32)), []
    for limit, widths in ((0.02, [8, 16]), (2e-3, [16, 16]), (1e-7, [32, 32])):
        report = convert(function, tmp_path, max_error=limit, quantize="uint8", optimize=False)
        assert [np.dtype(encodings(tmp_path)[name]).itemsize * 8 for name in ("sturdy", "delicate")] == widths
        assert report.quantisation.error <= limit
        assert ("no smaller than float16, because" in report.quantisation.notes[0]) == (limit < 0.02)
        assert "generated inputs" in report.warnings[0]
        sizes.append(report.weight_bytes)
    assert sizes == sorted(set(sizes))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_error": 2}, "between 0 and 1"),
        ({"max_error": float("nan")}, "between 0 and 1"),
        ({"max_error": 0.1, "quantize": {"uint8": ["a*"]}}, "chooses the encodings itself"),
        ({"quantize": "int2"}, "'float16' or 'uint8' or 'uint16'"),
    ],
)
def test_bad_options(trained_file, options, message, tmp_path):
    assert message in refusal(trained_file, tmp_path, **options)
