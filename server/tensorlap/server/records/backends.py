from typing import Literal, get_args

Backend = Literal["webgpu", "webgl", "wasm", "cpu"]

BACKENDS: tuple[Backend, ...] = get_args(Backend)
GPU_BACKENDS: tuple[Backend, ...] = ("webgpu", "webgl")
BACKEND_TITLES: dict[Backend, str] = {"webgpu": "WebGPU", "webgl": "WebGL", "wasm": "WASM", "cpu": "CPU"}
