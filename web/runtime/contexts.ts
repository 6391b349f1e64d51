// Getting a WebGL 2 context, and telling a real GPU's from a software renderer's.
import { SOFTWARE } from "./gpu.js";

const ATTRIBUTES: WebGLContextAttributes = { antialias: false, depth: false, powerPreference: "high-performance" };

/** Before version 17, Safari has WebGL only on a page's own canvas. */
export function createContext(): WebGL2RenderingContext | null {
  const offscreen = globalThis.OffscreenCanvas && new OffscreenCanvas(1, 1).getContext("webgl2", ATTRIBUTES);
  return offscreen ?? globalThis.document?.createElement("canvas").getContext("webgl2", ATTRIBUTES) ?? null;
}

/** A browser allows only a few at a time. */
export function endContext(gl: WebGL2RenderingContext): void {
  gl.getExtension("WEBGL_lose_context")?.loseContext();
}

export function isSoftwareContext(gl: WebGL2RenderingContext): boolean {
  const unmasked = gl.getExtension("WEBGL_debug_renderer_info");
  return SOFTWARE.test(gl.getParameter(unmasked?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER));
}

export function hasRealWebgl(): boolean {
  const gl = createContext();
  if (!gl) return false;
  const isReal = !isSoftwareContext(gl);
  endContext(gl);
  return isReal;
}
