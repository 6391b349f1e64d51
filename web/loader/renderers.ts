// Naming GPUs, and telling software renderers from real ones.

export interface Renderer {
  name: string;
  software: boolean;
}

const SOFTWARE = /swiftshader|llvmpipe|lavapipe|softpipe|software|basic render|\bwarp\b/i;
const MAX_NAME_LENGTH = 200;

export function webglRenderer(gl: WebGLRenderingContext | WebGL2RenderingContext): Renderer {
  const unmasked = gl.getExtension("WEBGL_debug_renderer_info");
  const name = String(gl.getParameter(unmasked ? unmasked.UNMASKED_RENDERER_WEBGL : gl.RENDERER));
  return { name: shortGpuName(name), software: SOFTWARE.test(name) };
}

/** Throws the reason if there is no WebGL. */
export function probeWebgl(): Renderer {
  if (typeof OffscreenCanvas === "undefined") throw Error("This browser cannot run WebGL in a worker");
  const gl = new OffscreenCanvas(1, 1).getContext("webgl2");
  if (!gl)
    throw Error(
      "This browser gives no WebGL 2 context in a worker; it may be too old, or have hardware acceleration off",
    );
  const renderer = webglRenderer(gl);
  gl.getExtension("WEBGL_lose_context")?.loseContext();
  return renderer;
}

/** The same request as the runtimes make, so the same adapter. */
export async function requestAdapter(): Promise<GPUAdapter | null> {
  const ask = (): Promise<GPUAdapter | null> => navigator.gpu.requestAdapter({ powerPreference: "high-performance" });
  // On a real GPU, a Chromium that has just started answers the first request with null.
  return (await ask()) ?? ask();
}

/** Throws the reason if there is no WebGPU. */
export async function probeWebgpu(): Promise<Renderer> {
  if (!isSecureContext) throw Error("WebGPU needs HTTPS or localhost; for other devices use `tensorlap serve --lan`");
  if (!navigator.gpu) throw Error("This browser has no WebGPU, or has it turned off");
  const adapter = await requestAdapter();
  if (!adapter) throw Error("This browser has WebGPU, but offers no adapter for this GPU");
  const { info } = adapter as { info?: GPUAdapterInfo & { isFallbackAdapter?: boolean } };
  const name = info?.description || [info?.vendor, info?.architecture].filter(Boolean).join(" ");
  const software = Boolean(info?.isFallbackAdapter ?? adapter.isFallbackAdapter) || SOFTWARE.test(name);
  return { name: shortGpuName(name) || "unnamed adapter", software };
}

/** "ANGLE (Apple, ANGLE Metal Renderer: Apple M2, Unspecified Version)" becomes "Apple M2". */
export function shortGpuName(full: string): string {
  const software = /swiftshader/i.test(full) ? "SwiftShader" : /llvmpipe/i.test(full) && "llvmpipe";
  const inner = /^ANGLE \([^,]*, (.*), [^,]*\)$/.exec(full)?.[1] ?? full;
  const name = inner.replace(/^ANGLE Metal Renderer: | \(0x[0-9a-f]+\)| Direct3D.*|\/PCIe.*|\p{Cc}/giu, "");
  return software || name.slice(0, MAX_NAME_LENGTH);
}
