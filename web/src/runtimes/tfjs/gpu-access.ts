// The inner parts of TF.js 4.22's two GPU backends that tell where a tensor is, and when the GPU has finished.
import type { Tensor } from "@tensorflow/tfjs-core";
import type { Tf } from "../../../loader/tfjs/library";
import type { Transfer } from "../../api/types";

type DataId = Tensor["dataId"];

interface Storage {
  dtype: string;
  shape: number[];
  values?: unknown;
  slice?: unknown;
  texture?: unknown;
  resource?: unknown;
}

interface GpuBackend {
  texData?: Map<DataId, Storage>;
  tensorMap?: Map<DataId, Storage>;
  gpgpu?: { gl: WebGL2RenderingContext };
  queue?: GPUQueue;
  supportTimestampQuery?: boolean;
  timerAvailable(): boolean;
  uploadToGPU(id: DataId): void;
  ensureCommandEncoderReady(): void;
  endComputePassEncoder(): void;
  submitQueue(): void;
}

export interface GpuListener {
  onShader(): void;
  onTransfer(kind: Transfer["kind"], bytes: number): void;
  /** JavaScript stood still for so long, waiting for a readback. */
  onStall(ms: number): void;
}

export interface GpuAccess {
  hasTimer: boolean;
  isOnCpu(tensor: Tensor): boolean;
  upload(tensor: Tensor): void;
  /** Resolves once all queued work is done. */
  idle(): Promise<unknown>;
  listen(listener: GpuListener): void;
}

/** Of the current backend; null if that has no GPU. */
export function gpuAccess(tf: Tf): GpuAccess | null {
  const backend = tf.backend() as unknown as GpuBackend;
  const storage = backend.texData ?? backend.tensorMap;
  if (!storage) return null;
  const gl = backend.gpgpu?.gl;
  const pixel = new Float32Array(4);
  return {
    hasTimer: gl ? backend.timerAvailable() : Boolean(backend.supportTimestampQuery),
    isOnCpu: ({ dataId }) => storage.get(dataId)?.values != null,
    upload: ({ dataId, dtype, size }) => void (dtype !== "string" && size && backend.uploadToGPU(dataId)),
    async idle() {
      // gl.finish() does not wait in every browser, and a fence is polled by a slow timer.
      if (gl) return gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.FLOAT, pixel);
      backend.ensureCommandEncoderReady();
      backend.endComputePassEncoder();
      backend.submitQueue();
      return backend.queue?.onSubmittedWorkDone();
    },
    listen: (listener) => listen(backend, storage, gl ? "runWebGLProgram" : "runWebGPUProgram", listener),
  };
}

function listen(backend: object, storage: Map<DataId, Storage>, runProgram: string, listener: GpuListener): void {
  // WebGL moves data with shaders of its own, which are no part of a kernel's work.
  let moving = 0;
  const watchMoves = (method: string, kind: Transfer["kind"], isMove: (held: Storage) => boolean): void =>
    intercept(backend, method, (call, id) => {
      const held = storage.get(id as DataId);
      if (held && isMove(held)) listener.onTransfer(kind, 4 * held.shape.reduce((a, b) => a * b, 1));
      const start = performance.now();
      moving++;
      try {
        return call();
      } finally {
        if (!--moving && method === "readSync") listener.onStall(performance.now() - start);
      }
    });
  const isOnlyOnGpu = ({ values, slice, dtype }: Storage): boolean => values == null && !slice && dtype !== "complex64";
  watchMoves("uploadToGPU", "upload", ({ values, texture, resource }) => values != null && !texture && !resource);
  watchMoves("read", "readback", isOnlyOnGpu);
  watchMoves("readSync", "readback", isOnlyOnGpu);
  intercept(backend, runProgram, (call) => {
    if (!moving) listener.onShader();
    return call();
  });
}

/** Puts `around` in the place of an object's method, for good. */
export function intercept(
  owner: object,
  method: string,
  around: (call: () => unknown, ...given: unknown[]) => unknown,
): void {
  const original = Reflect.get(owner, method) as (...given: unknown[]) => unknown;
  Reflect.set(owner, method, (...given: unknown[]) => around(() => original.apply(owner, given), ...given));
}
