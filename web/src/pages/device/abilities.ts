// What this browser offers each backend, and how to turn on what it lacks.
import { simd, threads } from "wasm-feature-detect";
import { type Renderer, requestAdapter } from "../../../loader/renderers";
import type { Backend } from "../../api/types";
import { formatBytes, formatMs } from "../../format";
import type { Survey } from "../../measure/device";
import { clockStep } from "../../measure/realm/timing";

export interface Ability {
  backend: Backend;
  state: "available" | "software" | "missing";
  facts: [string, string | false][];
  advice: string[];
}

const ACCELERATE =
  "Turn on hardware acceleration in the browser's settings, update the graphics driver, and restart the browser. " +
  "chrome://gpu, or about:support in Firefox, says why a GPU was passed over. A virtual machine may have none.";
const ENABLE_WEBGPU: Record<string, string> = {
  Firefox: "In about:config, set dom.webgpu.enabled, and gfx.webgpu.ignore-blocklist if that is not enough.",
  Safari: "Update to Safari 26, or turn WebGPU on under Feature Flags in Safari's advanced settings.",
  other:
    "Update the browser. In Chrome or Edge, turn on chrome://flags/#enable-unsafe-webgpu, and on Linux #enable-vulkan.",
};
const NO_TIMER = "no: a profile waits for the GPU after each kernel instead";

export const abilities = (survey: Survey): Promise<Ability[]> =>
  Promise.all([webgpu(survey), webgl(survey), wasm(survey), cpu()]);

function gpuAbility(
  backend: Backend,
  found: Renderer | string | undefined,
  facts: Ability["facts"],
  toEnable: string,
): Ability {
  if (typeof found !== "object") return { backend, state: "missing", facts: [], advice: [`${found}.`, toEnable] };
  return {
    backend,
    state: found.software ? "software" : "available",
    facts: [["Renderer", found.name], ...facts],
    advice: found.software ? ["The CPU stands in for a GPU here, so it is slow.", ACCELERATE] : [],
  };
}

async function webgpu({ renderers, device }: Survey): Promise<Ability> {
  const isThere = typeof renderers.webgpu === "object";
  const adapter = isThere ? await requestAdapter() : null;
  const facts: Ability["facts"] = adapter
    ? [
        [
          "Precision",
          `32-bit floats${adapter.features.has("shader-f16") ? "; 16-bit is offered, and neither runtime uses it" : ""}`,
        ],
        [
          "Largest tensor",
          formatBytes(Math.min(adapter.limits.maxStorageBufferBindingSize, adapter.limits.maxBufferSize)),
        ],
        ["Threads in a workgroup", String(adapter.limits.maxComputeInvocationsPerWorkgroup)],
        ["Workgroup memory", formatBytes(adapter.limits.maxComputeWorkgroupStorageSize)],
        ["GPU timer", adapter.features.has("timestamp-query") ? "yes" : NO_TIMER],
      ]
    : [];
  // Every browser on iOS is Safari inside.
  const maker = /^i(Pad)?OS$/.test(device.os) ? "Safari" : device.browser;
  return gpuAbility("webgpu", renderers.webgpu, facts, ENABLE_WEBGPU[maker] ?? ENABLE_WEBGPU.other ?? "");
}

function webgl({ renderers }: Survey): Ability {
  const gl = typeof renderers.webgl === "object" ? new OffscreenCanvas(1, 1).getContext("webgl2") : null;
  if (!gl) return gpuAbility("webgl", renderers.webgl, [], ACCELERATE);
  const side: number = gl.getParameter(gl.MAX_TEXTURE_SIZE);
  const bits = gl.getShaderPrecisionFormat(gl.FRAGMENT_SHADER, gl.HIGH_FLOAT)?.precision;
  const facts: Ability["facts"] = [
    [
      "Precision",
      `${gl.getExtension("EXT_color_buffer_float") ? 32 : 16}-bit floats in textures, and ${bits} bits of mantissa in shaders`,
    ],
    ["Largest texture", `${side.toLocaleString("en")} pixels a side`],
    ["Textures in a shader", String(gl.getParameter(gl.MAX_TEXTURE_IMAGE_UNITS))],
    ["Compiles shaders side by side", gl.getExtension("KHR_parallel_shader_compile") ? "yes" : "no"],
    ["GPU timer", gl.getExtension("EXT_disjoint_timer_query_webgl2") ? "yes" : NO_TIMER],
  ];
  gl.getExtension("WEBGL_lose_context")?.loseContext();
  return gpuAbility("webgl", renderers.webgl, facts, ACCELERATE);
}

async function wasm({ device }: Survey): Promise<Ability> {
  if (typeof WebAssembly === "undefined") {
    const advice = ["This browser has WebAssembly turned off, as in Lockdown Mode. Make an exception for this site."];
    return { backend: "wasm", state: "missing", facts: [], advice };
  }
  const [hasSimd, hasThreads] = await Promise.all([simd(), threads()]);
  const most = Math.max(1, Math.floor((device.cores ?? 2) / 2));
  return {
    backend: "wasm",
    state: "available",
    facts: [
      ["Precision", "32-bit floats"],
      ["SIMD", hasSimd ? "yes" : "no"],
      ["Threads", hasThreads && crossOriginIsolated ? `up to ${most}, which is half the cores` : "no"],
    ],
    advice: [
      ...(hasSimd ? [] : ["Without SIMD it is several times slower. Update the browser."]),
      ...(crossOriginIsolated
        ? []
        : ["Threads need HTTPS or localhost, and a proxy that passes on the COOP and COEP headers."]),
    ],
  };
}

function cpu(): Ability {
  return {
    backend: "cpu",
    state: "available",
    facts: [
      ["Precision", "32-bit floats, computed in 64"],
      ["Clock step", formatMs(clockStep(() => performance.now()))],
    ],
    advice: [],
  };
}
