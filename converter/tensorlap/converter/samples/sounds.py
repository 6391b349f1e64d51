"""Sounds as a model takes them: one channel of floats at its own rate."""

import warnings
from pathlib import Path

import numpy as np
from scipy import io, signal

from tensorlap.common.errors import ConversionError, summary_of
from tensorlap.converter.arrays import Array

FULL_SCALE = 2**15  # of 16-bit samples
# A vowel's first three resonances lie in these bands, in hertz.
FORMANTS = ((280, 800), (850, 2300), (2400, 3200))
ROOM_NOISE = 0.002


def read_sound(path: Path, rate: int) -> Array:
    """As [1, samples]."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of the tags that editors add
            own_rate, stored = io.wavfile.read(path)
    except Exception as error:  # a damaged header can end in nearly any
        raise ConversionError(f"{path} cannot be read as a WAV file: {summary_of(error)}. Save it as PCM.") from error
    if not stored.size or not own_rate:
        raise ConversionError(f"{path} holds no sound. Remove it.")
    samples = stored.astype(np.float64)
    if stored.dtype.kind in "iu":
        limits = np.iinfo(stored.dtype)
        samples = (samples - limits.min) / ((limits.max - limits.min + 1) / 2) - 1
    mono = samples.reshape(len(samples), -1).mean(1)
    return np.asarray(signal.resample_poly(mono, rate, own_rate), np.float32)[None]


def lifelike_sound(seconds: float, rate: int, seed: int) -> Array:
    """Babble in a quiet room: vowels, hisses and pauses. It has only values that 16 bits hold."""
    rng, count = np.random.default_rng(seed), round(seconds * rate)
    pitch, parts = rng.uniform(95, 230), list[Array]()
    while sum(map(len, parts)) < count:
        length = round(rng.uniform(0.06, 0.25) * rate)
        kind = rng.choice(["vowel", "hiss", "pause"], p=[0.6, 0.25, 0.15])
        part = _vowel(length, pitch, rate, rng) if kind == "vowel" else _hiss(length, rate, rng)
        loudness = {"vowel": 0.5, "hiss": 0.1, "pause": 0}[kind] * rng.uniform(0.3, 1)
        parts.append(part / np.abs(part).max() * signal.windows.tukey(length) * loudness)
    sound = np.concatenate(parts)[:count] + rng.normal(0, ROOM_NOISE, count)
    return np.asarray(np.rint(sound * FULL_SCALE) / FULL_SCALE, np.float32)


def _vowel(length: int, pitch: float, rate: int, rng: np.random.Generator) -> Array:
    glide = pitch * np.linspace(rng.uniform(0.85, 1.15), rng.uniform(0.85, 1.15), length)
    buzz = signal.sawtooth(2 * np.pi * np.cumsum(glide) / rate)
    return np.asarray(sum(_resonating(buzz, rng.uniform(*band), 8, rate) for band in FORMANTS))


def _hiss(length: int, rate: int, rng: np.random.Generator) -> Array:
    return _resonating(rng.normal(size=length), rng.uniform(2500, 6000), 2, rate)


def _resonating(sound: Array, hertz: float, sharpness: float, rate: int) -> Array:
    return np.asarray(signal.lfilter(*signal.iirpeak(min(hertz, 0.4 * rate), sharpness, rate), sound))
