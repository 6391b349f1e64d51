// What TF.js 4.22 knows about each backend but does not publish, and the GPU faults that it does not notice.

import { probeWebgpu, webglRenderer } from "../../../loader/renderers";
import type { Tf } from "../../../loader/tfjs/library";
import type { Backend, StartedBackend } from "../../api/types";
import { Fault } from "../runtime";
import { whenLost } from "../webgpu";

export interface Monitor {
  traits: Pick<StartedBackend, "renderer" | "software" | "threads" | "precision">;
  gpuBytes(): number | null;
  shaders(): number | null;
  /** Calls back after each allocation, on a backend that ever frees GPU memory. */
  onAllocation?(listener: () => void): void;
  checkHealth(): Promise<void>;
}

type OnLost = (fault: Fault) => void;

const NO_GPU: Monitor = {
  traits: { renderer: null, software: false, threads: 1, precision: 32 },
  gpuBytes: () => null,
  shaders: () => null,
  checkHealth: async () => {},
};
const ERROR_SCOPES: GPUErrorFilter[] = ["validation", "internal", "out-of-memory"];

export const MONITORS: Record<Backend, (tf: Tf, onLost: OnLost) => Monitor | Promise<Monitor>> = {
  webgpu,
  webgl,
  wasm: (tf) => ({ ...NO_GPU, traits: { ...NO_GPU.traits, threads: tf.wasm.getThreadsCount() } }),
  cpu: () => NO_GPU,
};

function webgl(tf: Tf, onLost: OnLost): Monitor {
  const backend = tf.backend() as unknown as {
    gpgpu: { gl: WebGL2RenderingContext };
    binaryCache: object;
    memory(): { numBytesInGPUAllocated?: number };
    textureManager: { acquireTexture(...given: unknown[]): unknown };
  };
  const { gl } = backend.gpgpu;
  const lost = new Fault("lost", "The WebGL context was lost");
  gl.canvas.addEventListener("webglcontextlost", () => onLost(lost));
  const { name, software } = webglRenderer(gl);
  const precision = tf.env().getBool("WEBGL_RENDER_FLOAT32_ENABLED") ? 32 : 16;
  return {
    traits: { renderer: name, software, threads: null, precision },
    gpuBytes: () => backend.memory().numBytesInGPUAllocated ?? null,
    shaders: () => Object.keys(backend.binaryCache).length,
    onAllocation(listener) {
      const acquire = backend.textureManager.acquireTexture.bind(backend.textureManager);
      backend.textureManager.acquireTexture = (...given) => {
        const texture = acquire(...given);
        listener();
        return texture;
      };
    },
    async checkHealth() {
      if (gl.isContextLost()) throw lost;
      for (let error = gl.getError(); error !== gl.NO_ERROR; error = gl.getError()) {
        if (error === gl.OUT_OF_MEMORY) throw new Fault("memory", "The GPU ran out of memory");
      }
    },
  };
}

async function webgpu(tf: Tf, onLost: OnLost): Promise<Monitor> {
  const backend = tf.backend() as unknown as {
    device: GPUDevice;
    pipelineCache: object;
    memory(): { numBytesAllocatedInGPU?: number };
  };
  const { device } = backend;
  let fault: Fault | undefined;
  whenLost(device).then((lost) => {
    fault = lost;
    onLost(lost);
  });
  const openScopes = (): void => {
    for (const scope of ERROR_SCOPES) device.pushErrorScope(scope);
  };
  openScopes();
  const { name, software } = await probeWebgpu();
  return {
    traits: { renderer: name, software, threads: null, precision: 32 },
    gpuBytes: () => backend.memory().numBytesAllocatedInGPU ?? null,
    shaders: () => Object.keys(backend.pipelineCache).length,
    async checkHealth() {
      const errors = ERROR_SCOPES.map(() => device.popErrorScope().catch(() => null));
      openScopes();
      const error = (await Promise.all(errors)).find(Boolean);
      fault ??= error ? webgpuFault(error) : undefined;
      if (fault) throw fault;
    },
  };
}

function webgpuFault(error: GPUError): Fault {
  const firstLine = error.message.split("\n", 1)[0];
  if (error instanceof GPUOutOfMemoryError || /exceeds the max.* size|larger than the max/i.test(error.message)) {
    return new Fault("memory", `The GPU could not hold a tensor: ${firstLine}`);
  }
  if (/WGSL|shader/i.test(error.message)) return new Fault("shader", `A shader did not compile: ${firstLine}`);
  return new Fault("error", `WebGPU refused the work: ${firstLine}`);
}
