// A backend's speed on this device, from three small plans: one tiny product, many tiny ones, and a few large ones.
import { times } from "../arrays.js";
import { matmul } from "../plan/ops/linear.js";
import { planFor } from "../plan/plan.js";
import { viewOf } from "../plan/tensor.js";
import { Tracer } from "../plan/trace.js";
import type { Backend } from "../run/backend.js";
import { lull } from "./lull.js";
import { type Work, workIn } from "./work.js";

const ROUNDS = 5;
const TINY_SIDE = 4;
const TINY_COUNT = 32;
const LARGE_SIDE = 256;
const LARGE_COUNT = 8;

/** In milliseconds. */
export interface Speed {
  perRun: number;
  perKernel: number;
  perMultiplyAdd: number;
}

export const timeFor = ({ kernels, multiplyAdds }: Work, speed: Speed): number =>
  speed.perRun + kernels * speed.perKernel + multiplyAdds * speed.perMultiplyAdd;

export async function speedOf(backend: Backend): Promise<Speed> {
  await backend.allocate([]);
  const one = await timeProducts(backend, TINY_SIDE, 1);
  const many = await timeProducts(backend, TINY_SIDE, 1 + TINY_COUNT);
  const large = await timeProducts(backend, LARGE_SIDE, LARGE_COUNT);
  const perKernel = Math.max(many.ms - one.ms, 0) / TINY_COUNT;
  const perMultiplyAdd = Math.max(large.ms - one.ms - LARGE_COUNT * perKernel, 0) / large.multiplyAdds;
  return { perRun: one.ms, perKernel, perMultiplyAdd };
}

/** A square matrix times itself, so many times over. The quickest round counts, since others may have been disturbed. */
async function timeProducts(backend: Backend, side: number, count: number): Promise<Work & { ms: number }> {
  const x = viewOf({ dtype: "float32", size: side * side }, [side, side]);
  const power = times(count, () => x).reduce(matmul, x);
  new Tracer({ constants: new Map(), target: backend.target, bodies: new Map() }).label(power, {
    name: "trial",
    op: "MatMul",
  });
  const plan = planFor([power], [x], backend.target);
  const program = backend.compile(plan);
  await program.compiling;
  const values = new Float32Array(side * side).fill(1 / side);
  let ms = Infinity;
  for (let round = 0; round < ROUNDS; round++) {
    await lull();
    const start = performance.now();
    await program.run([{ dtype: "float32", shape: x.shape, values }], [true]);
    ms = Math.min(ms, performance.now() - start);
  }
  program.release();
  return { ...workIn(plan.kernels), ms };
}
