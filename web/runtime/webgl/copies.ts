// Copies from one texture to another by a draw. WebGL's own copyTexSubImage3D has the fault that mesa-wait.ts describes.
import type { Storage } from "../plan/tensor.js";
import { drawOf } from "./draws.js";
import type { Gpu } from "./gpu.js";
import { type Pass, Shader } from "./shader.js";
import type { Texture } from "./textures.js";

/** `size` is in words. */
export type Copy = (source: Texture, target: Texture, size: number) => void;

/** Its code is the same for every size. */
function passFor(size: number): Pass {
  const shader = new Shader();
  const source: Storage = { dtype: "int32", size };
  return shader.finish(`result0 = ${shader.loadFour(source, 1, true)("4 * texel")};`, { target: { ...source } });
}

export async function linkCopy(gpu: Gpu): Promise<Copy> {
  const linked = await gpu.link(passFor(1).code, "a copy");
  return (source, target, size) => {
    const pass = passFor(size);
    drawOf(gpu.gl, pass, linked, (storage) => [storage === pass.target ? target : source, 0])();
  };
}
