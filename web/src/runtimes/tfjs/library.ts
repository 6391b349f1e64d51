// TF.js exactly as published. Bundling it again breaks threaded WASM, whose worker is built from a function's text.
import cpuScript from "@tensorflow/tfjs-backend-cpu/dist/tf-backend-cpu.es2017.min.js?url";
import wasmScript from "@tensorflow/tfjs-backend-wasm/dist/tf-backend-wasm.es2017.min.js?url";
import plainBinary from "@tensorflow/tfjs-backend-wasm/dist/tfjs-backend-wasm.wasm?url";
import simdBinary from "@tensorflow/tfjs-backend-wasm/dist/tfjs-backend-wasm-simd.wasm?url";
import threadedBinary from "@tensorflow/tfjs-backend-wasm/dist/tfjs-backend-wasm-threaded-simd.wasm?url";
import webglScript from "@tensorflow/tfjs-backend-webgl/dist/tf-backend-webgl.es2017.min.js?url";
import webgpuScript from "@tensorflow/tfjs-backend-webgpu/dist/tf-backend-webgpu.es2017.min.js?url";
import converterScript from "@tensorflow/tfjs-converter/dist/tf-converter.es2017.min.js?url";
import coreScript from "@tensorflow/tfjs-core/dist/tf-core.es2017.min.js?url";
import layersScript from "@tensorflow/tfjs-layers/dist/tf-layers.es2017.min.js?url";
import { addChainedOps } from "../../../loader/tfjs/chained-ops";
import type { Tf } from "../../../loader/tfjs/library";
import type { Backend, Layout } from "../../api/types";
import { Fault, type LoadScript } from "../runtime";

const BACKEND_SCRIPTS: Record<Backend, string> = {
  webgpu: webgpuScript,
  webgl: webglScript,
  wasm: wasmScript,
  cpu: cpuScript,
};

const BINARIES = {
  "tfjs-backend-wasm.wasm": plainBinary,
  "tfjs-backend-wasm-simd.wasm": simdBinary,
  "tfjs-backend-wasm-threaded-simd.wasm": threadedBinary,
};

/** By the names that the loader asks for. */
export const TFJS_FILES = {
  "tf-core": coreScript,
  "tf-converter": converterScript,
  "tf-layers": layersScript,
  ...Object.fromEntries(Object.entries(BACKEND_SCRIPTS).map(([backend, url]) => [`tf-backend-${backend}`, url])),
  ...BINARIES,
};

export const scriptsFor = (backends: readonly Backend[], layout: Layout): string[] => [
  coreScript,
  ...backends.map((each) => BACKEND_SCRIPTS[each]),
  layout === "layers" ? layersScript : converterScript,
];

/** The one that the WASM backend has started with. */
export function wasmBinary(tf: Tf): string {
  const { WASM_HAS_SIMD_SUPPORT: hasSimd, WASM_HAS_MULTITHREAD_SUPPORT: hasThreads } = tf.env().getFlags();
  return hasSimd ? (hasThreads ? threadedBinary : simdBinary) : plainBinary;
}

/** With no other backend, so that TF.js has nothing to fall back to. */
export async function loadTfjs(backends: readonly Backend[], layout: Layout, loadScript: LoadScript): Promise<Tf> {
  try {
    for (const url of scriptsFor(backends, layout)) await loadScript(url);
  } catch (error) {
    throw new Fault("download", `TF.js could not be fetched: ${(error as Error).message}`);
  }
  const { tf } = globalThis as unknown as { tf: Tf };
  if (layout === "layers") addChainedOps(tf);
  if (backends.includes("wasm")) tf.wasm.setWasmPaths(BINARIES);
  return tf;
}
