"""Seeded inputs. The first size is the batch."""

import numpy as np

from tensorlap.converter.arrays import Array


def floats(*shape: int, seed: int = 0) -> Array:
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def fractions(*shape: int, seed: int = 0) -> Array:
    return np.random.default_rng(seed).uniform(0.05, 0.95, shape).astype(np.float32)


def integers(*shape: int, low: int = 0, high: int = 10, seed: int = 0) -> Array:
    return np.random.default_rng(seed).integers(low, high, shape).astype(np.int32)


def booleans(*shape: int, seed: int = 0) -> Array:
    return floats(*shape, seed=seed) > 0


def words(*shape: int) -> Array:
    return np.resize(np.array([word.encode() for word in ("sea", "café", "", "red", "no such word")], object), shape)
