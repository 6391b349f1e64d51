"""How long the original model takes, to set beside the browser's times."""

import os
import time
from typing import Literal

import tensorflow as tf

from tensorlap.bundle.manifest import NativeTime
from tensorlap.converter.arrays import Feed
from tensorlap.converter.sources.model import TENSORFLOW, LoadedModel
from tensorlap.converter.verify.cuda import has_cuda

WARMUP_CALLS = 3
MIN_SAMPLES, MAX_SAMPLES, BUDGET_SECONDS = 5, 50, 0.5
CPU, GPU = "/CPU:0", "/GPU:0"


def timing_device(choice: Literal["auto", "cpu"]) -> str:
    return GPU if choice == "auto" and has_cuda() else CPU


def time_native(model: LoadedModel, feed: Feed, device: str) -> NativeTime:
    """As in the browser, a sample runs from arrays in main memory to arrays in main memory."""
    run = model.runner(device)

    def once() -> float:
        if model.framework.timer:
            return model.framework.timer(feed)
        start = time.perf_counter()
        run(feed)
        return (time.perf_counter() - start) * 1000

    for _ in range(WARMUP_CALLS):
        once()
    samples: list[float] = []
    while len(samples) < MIN_SAMPLES or (len(samples) < MAX_SAMPLES and sum(samples) < BUDGET_SECONDS * 1000):
        samples.append(round(once(), 4))
    if device == CPU or model.framework is not TENSORFLOW:
        cores = f"CPU, {os.cpu_count()} cores"
        return NativeTime(framework=model.framework.name, device="cpu", device_name=cores, samples_ms=samples)
    details = tf.config.experimental.get_device_details(tf.config.get_visible_devices("GPU")[0])
    return NativeTime(device="cuda", device_name=details.get("device_name", "GPU"), samples_ms=samples)
