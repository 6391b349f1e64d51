// Mesa 22.3's software renderer draws in the background. If one pending draw reads a texture and a later one writes it,
// readPixels may not wait, and so give old values. It does wait for the framebuffer that was drawn to last.
// Delete this once no supported Linux has that fault.
import type { Texture } from "./textures.js";

/** Makes the reads that follow see all the draws so far. It overwrites `spare`, and the start of the bound pack buffer. */
export function waitForDraws(gl: WebGL2RenderingContext, spare: Texture): void {
  spare.attach(0);
  gl.clearBufferiv(gl.COLOR, 0, new Int32Array(4));
  gl.readPixels(0, 0, 1, 1, gl.RGBA_INTEGER, gl.INT, 0);
}
