"""Keras's TextVectorization, done by the browser's tokenizer."""

import itertools

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras

from scripts.walk.stock import OWN_WASM
from tensorlap.bundle.reading import read_bundle
from tensorlap.converter import convert
from tests.support.graphs import ports, refusal

PIECES = [
    *[
        "the",
        "The",
        "THE",
        "café",
        "CAFÉ",
        "e\u0301",
        "İ",
        "ß",
        "don't",
        "a-b",
        "[UNK]",
        "😀",
        "👩\u200d👧",
        "日本",
        "x",
    ],
    *[" ", " ", " ", "  ", "\t", "\n", "\r\n", "\x0b", "\x0c", "\u00a0", "\u3000", "\u2028", "\u200b", "\x1c", "\x85"],
    *"!\"#$%&()*+,-./:;<=>?@[\\]^_`{|}~'“…",
]
STANDARDS = ["lower_and_strip_punctuation", "lower", "strip_punctuation", None]
MODES = [{"output_sequence_length": 9}, {}, {"output_mode": "multi_hot"}, {"output_mode": "count", "max_tokens": 400, "pad_to_max_tokens": True}, {"output_mode": "tf_idf"}]  # fmt: skip
EVERY = list(itertools.product(STANDARDS, ["whitespace", "character", None], [None, 2, (3, 1)], MODES))


def texts(count, seed):
    rng = np.random.default_rng(seed)
    return ["".join(rng.choice(PIECES, rng.integers(0, 25))) for _ in range(count)]


def model_of(library, layer):
    text = library.Input((1,), dtype="string", name="text")
    return library.Model(text, library.layers.Rescaling(2.0, name="twice")(layer(text)))


@pytest.mark.parametrize(
    "number", [1, 47, 93, 124, *(pytest.param(n, marks=pytest.mark.thorough) for n in range(0, len(EVERY), 7))]
)
def test_every_setting_gives_the_layers_own_tokens_for_random_text(stock, number, tmp_path):
    standardize, split, ngrams, mode = EVERY[number]
    library = tf_keras if number % 2 else keras
    layer = library.layers.TextVectorization(
        standardize=standardize, split=split, ngrams=ngrams if split else None, **mode
    )
    layer.adapt(tf.constant(texts(60, 0))[:, None])
    model, given = (
        model_of(library, layer),
        np.array([[text.encode()] for text in texts(60, 0)[:20] + texts(100, 1)], object),
    )
    [[found]] = stock.run(convert(model, tmp_path), OWN_WASM[0], [{"text": given}])
    np.testing.assert_allclose(found, model(tf.constant(given)), rtol=1e-6)


def test_a_saved_model_with_two_texts_and_a_number_is_converted_whole(tmp_path):
    title, body = (keras.Input((), dtype="string", name=name) for name in ("title", "body"))
    stars = keras.Input((1,), name="stars")
    counts = [
        keras.layers.TextVectorization(vocabulary=["a", "b"], output_mode="count", name=f"{x.name}_counts")(x)
        for x in (title, body)
    ]
    joined = keras.layers.Concatenate()([*(keras.layers.Rescaling(1.0)(x) for x in counts), stars])
    keras.Model([title, body, stars], keras.layers.Dense(2, name="y")(joined)).save(tmp_path / "model.keras")
    (tmp_path / "rows.csv").write_text("stars,body,title\n4,b b,A!\n")
    report = convert(tmp_path / "model.keras", tmp_path / "out", samples=tmp_path / "rows.csv")
    assert ports(report)[:3] == ["stars float32[?, 1]", "title_counts float32[?, 3]", "body_counts float32[?, 3]"]
    own, *ours = read_bundle(report.path).manifest.reference.samples
    assert (own.texts, report.sample_count) == ({"title": "A!", "body": "b b"}, 1)
    assert [any(mark in sample.texts["body"] for sample in ours) for mark in "É😀\u00a0"] == [True] * 3


def shout(text):
    return tf.strings.upper(text)


def test_what_the_browser_cannot_do_is_refused_by_name(tmp_path):
    def layer(**options):
        return keras.layers.TextVectorization(vocabulary=["a"], output_sequence_length=2, name="tokens", **options)

    assert "tokens has the custom function shout for standardize" in refusal(
        model_of(keras, layer(standardize=shout)), tmp_path
    )
    before = keras.Sequential([keras.layers.Lambda(shout, output_shape=(1,), dtype="string"), layer()])
    assert "tokens must get one of the model's inputs as it is" in refusal(model_of(keras, before), tmp_path)
    text = keras.Input((1,), dtype="string")
    both = keras.Model(text, [layer()(text), keras.layers.Hashing(1000)(text)])
    assert "needs more of the text than tokens gives" in refusal(both, tmp_path)
