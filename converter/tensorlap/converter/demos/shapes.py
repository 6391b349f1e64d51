"""A small recogniser of drawn shapes, trained on the spot."""

import keras
import numpy as np
from keras import layers

from tensorlap.common.progress import Announce
from tensorlap.converter.demos.demo import Demo
from tensorlap.converter.demos.drawings import LABELS, SIDE, draw

TRAINING_DRAWINGS, HELD_OUT_DRAWINGS, EPOCHS, BATCH = 6000, 1200, 4, 50


def shapes(announce: Announce) -> Demo:
    announce("Drawing examples")
    images, classes = draw(TRAINING_DRAWINGS, seed=1)
    held_out, truth = draw(HELD_OUT_DRAWINGS, seed=2)
    model = keras.Sequential(
        [
            keras.Input((SIDE, SIDE, 1), name="drawing"),
            layers.Conv2D(16, 5, strides=2, padding="same", activation="relu"),
            layers.Conv2D(32, 3, strides=2, padding="same", activation="relu"),
            layers.MaxPooling2D(),
            layers.Flatten(),
            layers.Dense(48, activation="relu"),
            layers.Dense(len(LABELS), activation="softmax", name="shape"),
        ]
    )
    # Smoothing keeps the scores off 0 and 1, where they would hide a backend's errors.
    model.compile(keras.optimizers.Adam(3e-3), keras.losses.CategoricalCrossentropy(label_smoothing=0.05))
    progress = keras.callbacks.LambdaCallback(
        on_epoch_begin=lambda epoch, _: announce(f"Training, pass {epoch + 1} of {EPOCHS}")
    )
    model.fit(images, np.eye(len(LABELS))[classes], BATCH, EPOCHS, verbose=0, callbacks=[progress])
    accuracy = np.mean(np.argmax(model(held_out), axis=1) == truth)
    return Demo(
        model,
        f"Recognises {len(LABELS)} drawn shapes, {accuracy:.1%} right on {len(truth):,} held-out drawings.",
        LABELS,
        held_out[:3],
    )
