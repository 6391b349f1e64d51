"""Real architectures with random weights: as slow as trained ones, and calibrated so that errors show."""

import keras
import numpy as np
from keras import layers

from tensorlap.common.progress import Announce
from tensorlap.converter.demos.demo import Demo

IMAGE_SHAPE = (96, 96, 3)
VOCABULARY, TOKENS, WIDTH, HEADS, BLOCKS = 2000, 32, 64, 4, 2


def mobilenet_v2(announce: Announce) -> Demo:
    announce("Building the network")
    image = keras.Input(IMAGE_SHAPE, name="image")
    model = keras.applications.MobileNetV2(
        IMAGE_SHAPE, weights=None, input_tensor=image, classes=10, classifier_activation=None
    )
    announce("Calibrating the weights")
    calibrate(model, np.random.default_rng(0).normal(size=(16, *IMAGE_SHAPE)).astype("float32"))
    return Demo(model, "MobileNetV2 on 96 × 96 images. Untrained: its speed is real, its predictions mean nothing.")


def transformer(announce: Announce) -> Demo:
    announce("Building the network")
    tokens = keras.Input((TOKENS,), dtype="int32", name="tokens")
    x = layers.Embedding(VOCABULARY, WIDTH, embeddings_initializer=keras.initializers.RandomNormal(stddev=1))(tokens)
    x = x + np.random.default_rng(0).normal(size=(1, TOKENS, WIDTH)).astype("float32")  # positions
    for _ in range(BLOCKS):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(HEADS, WIDTH // HEADS)(x, x))
        x = layers.LayerNormalization()(x + layers.Dense(WIDTH)(layers.Dense(4 * WIDTH, activation="gelu")(x)))
    model = keras.Model(tokens, layers.Dense(4, name="scores")(layers.GlobalAveragePooling1D()(x)))
    announce("Calibrating the weights")
    calibrate(model, np.random.default_rng(0).integers(0, VOCABULARY, (16, TOKENS)))
    return Demo(
        model,
        f"A {BLOCKS}-block encoder on {TOKENS} tokens. Untrained: its speed is real, its predictions mean nothing.",
    )


def calibrate(model: keras.Model, batch: np.typing.ArrayLike) -> None:
    """Left as initialised, a deep network fades to a constant output, which any conversion would match."""
    rng = np.random.default_rng(0)
    for layer in model.layers:
        if isinstance(layer, layers.BatchNormalization | layers.LayerNormalization):
            if layer.scale:
                layer.gamma.assign(rng.uniform(0.8, 1.2, layer.gamma.shape))
            layer.beta.assign(rng.normal(0.3, 0.1, layer.beta.shape))
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0.0  # so that one training call sets its statistics to the batch's
    model(batch, training=True)
