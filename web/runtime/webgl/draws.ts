// A pass as WebGL's calls.
import type { Storage } from "../plan/tensor.js";
import type { Linked } from "./gpu.js";
import { type Pass, PER_DRAW } from "./shader.js";
import { bandsOf, LAYER, type Texture } from "./textures.js";

export type Draw = () => void;

/** `locate` gives a storage's texture, and its first texel there. */
export function drawOf(
  gl: WebGL2RenderingContext,
  pass: Pass,
  linked: Linked,
  locate: (storage: Storage) => [Texture, number],
): Draw {
  const { isByLane, instances = 1 } = pass;
  const parameters = Int32Array.from(pass.parameters);
  for (const [storage, place] of pass.starts) parameters[place] = locate(storage)[1];
  const sources = pass.reads.map((storage) => locate(storage)[0]);
  const [target, start] = locate(pass.target);
  const first = start + (pass.first ?? 0);
  const bands = bandsOf(first, pass.texels);
  return () => {
    gl.useProgram(linked.program);
    for (const [unit, source] of sources.entries()) source.bind(unit);
    for (const { layer, top, width, height } of bands) {
      target.attach(layer);
      gl.viewport(0, top, width, height);
      parameters[PER_DRAW.firstTexel] = layer * LAYER - first;
      for (let lane = 0; lane < (isByLane ? 4 : 1); lane++) {
        if (isByLane) gl.colorMask(lane === 0, lane === 1, lane === 2, lane === 3);
        parameters[PER_DRAW.lane] = lane;
        gl.uniform4iv(linked.parameters, parameters);
        gl.drawArraysInstanced(gl.TRIANGLES, 0, 3, instances);
      }
    }
    if (isByLane) gl.colorMask(true, true, true, true);
  };
}
