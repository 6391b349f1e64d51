"""Small models that are really trained, and their data as users keep it."""

import keras
import numpy as np
from keras import layers
from PIL import Image

COLOURS = ["blue", "green", "red"]
REVIEWS = {
    "bad": ["A dull, dull film.", "I HATED it!", "boring and slow", "What a dull café", "slow, and I hated the end"],
    "good": ["A great film!", "I loved it.", "GREAT fun 😀", "loved the café", "fun and great, from the start"],
}


def photos(count, seed=0, size=(16, 16)):
    """Noise in which one of the colours is the strongest, and that colour's number."""
    rng = np.random.default_rng(seed)
    classes, pixels = np.arange(count) % 3, rng.integers(0, 160, (count, *size, 3))
    pixels[np.arange(count), ..., 2 - classes] += 60
    return pixels.astype("uint8"), classes


def photo_folder(folder, count, size=(16, 16)):
    for number, (pixels, colour) in enumerate(zip(*photos(count, 1, size), strict=True)):
        (folder / COLOURS[colour]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / COLOURS[colour] / f"private-{number}.png")
    return folder


def colour_classifier(order=(0, 1, 2)):
    """It scales its pixels itself. `order` gives each colour's class."""
    keras.utils.set_random_seed(0)
    stack = [layers.Rescaling(1 / 255), layers.Conv2D(8, 3, activation="relu"), layers.GlobalAveragePooling2D()]
    model = keras.Sequential(
        [keras.Input((16, 16, 3), name="image"), *stack, layers.Dense(3, name="scores")], name="colours"
    )
    model.compile(keras.optimizers.Adam(0.05), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    pixels, classes = photos(192)
    model.fit(pixels.astype("float32"), np.array(order)[classes], epochs=6, verbose=0)
    return model


def review_classifier():
    """Its one output is a logit."""
    import tensorflow as tf

    keras.utils.set_random_seed(0)
    texts = tf.constant([[text] for each in REVIEWS.values() for text in each])
    tokens = layers.TextVectorization(output_sequence_length=8, name="tokens")
    tokens.adapt(texts)
    stack = [
        layers.Embedding(tokens.vocabulary_size(), 4),
        layers.GlobalAveragePooling1D(),
        layers.Dense(1, name="mood"),
    ]
    model = keras.Sequential([keras.Input((1,), dtype="string", name="review"), tokens, *stack], name="reviews")
    model.compile(keras.optimizers.Adam(0.1), keras.losses.BinaryCrossentropy(from_logits=True))
    model.fit(texts, np.repeat([0, 1], 5), epochs=12, verbose=0)
    return model
