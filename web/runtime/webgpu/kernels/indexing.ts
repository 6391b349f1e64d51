// The kernels that few models need. They are fetched together. plan/primitives.ts says what each computes.
//
// A scatter and a top-k cannot work back from the output, so there a thread takes one element of the input, and finds its place.
import { at, sizeOf } from "../../arrays.js";
import type { Kernel } from "../../plan/fusion.js";
import { identityOf } from "../../plan/primitives.js";
import type { Step } from "../../plan/schedule.js";
import { dtypeOf, type Tensor } from "../../plan/tensor.js";
import { elementsOf, load } from "../../shaders/fused-steps.js";
import type { Shader } from "../shader.js";
import { type Body, epilogue, perElement } from "./epilogue.js";
import { checkIndex } from "./moves.js";

export function scatter(shader: Shader, kernel: Kernel, { inputs, output }: Step<"scatter">): Body {
  const [updates, indices] = inputs as [Tensor, Tensor];
  const [length, inner] = output.shape.map((side) => shader.int(side)) as [string, string];
  const threads = sizeOf(updates.shape);
  const cell = `&${shader.output(output.storage, "atomic")}[address]`;
  // WGSL has no atomic floats.
  const addFloat = `var seen = atomicLoad(${cell});
loop {
  let attempt = atomicCompareExchangeWeak(${cell}, seen, bitcast<i32>(bitcast<f32>(seen) + update));
  if (attempt.exchanged) { break; }
  seen = attempt.old_value;
}`;
  const code = `if (thread >= ${shader.int(threads)}) { return; }
let index = u32(${elementsOf(shader, indices)(`thread / ${inner}`)});
${checkIndex(shader, kernel, length)}
if (!isWithin) { return; }
let address = index * ${inner} + thread % ${inner};
let update = ${elementsOf(shader, updates)("thread")};
${dtypeOf(output) === "float32" ? addFloat : `atomicAdd(${cell}, update);`}`;
  return { code, threads };
}

/** A thread for each row. */
export function scan(shader: Shader, kernel: Kernel, { inputs, output, reducer, isExclusive }: Step<"scan">): Body {
  const dtype = dtypeOf(output);
  const grid = { width: at(output.shape, -1), lanes: 1 } as const;
  const threads = kernel.size / grid.width;
  const code = `if (thread >= ${shader.int(threads)}) { return; }
let row = thread;
var total = vec4(${shader.number(identityOf(reducer, dtype), dtype)});
for (var column = 0u; column < ${shader.int(grid.width)}; column++) {
let before = total;
total = ${shader.combine(reducer, "total", load(shader, at(inputs, 0), grid), dtype)};
let value = ${isExclusive ? "before" : "total"};
${epilogue(shader, kernel, grid)}
}`;
  return { code, threads };
}

/** A thread for each element counts those that come before it, and gives up once it is out of the first k. */
export function topK(shader: Shader, kernel: Kernel, { inputs, output }: Step<"topK">): Body {
  const x = at(inputs, 0);
  const threads = sizeOf(x.shape);
  const length = shader.int(at(x.shape, 1));
  const k = shader.int(at(output.shape, 1));
  const element = elementsOf(shader, x);
  // As integers, floats have a total order, so that even with NaNs every place is taken exactly once.
  shader.declare(`fn ordered(x: f32) -> i32 {
  let bits = bitcast<i32>(x);
  return select(bits, -(bits & 0x7fffffff), bits < 0);
}`);
  const key = (index: string): string => (dtypeOf(x) === "float32" ? `ordered(${element(index)})` : element(index));
  const code = `if (thread >= ${shader.int(threads)}) { return; }
let row = thread / ${length};
let own = thread - row * ${length};
let key = ${key("thread")};
var column = 0u;
for (var step = 1u; step < ${length} && column < ${k}; step++) {
  // Outwards from its own place, so that a sorted row ends the count soon.
  let turn = own + select(${length} - step / 2u, (step + 1u) / 2u, step % 2u == 1u);
  let other = select(turn, turn - ${length}, turn >= ${length});
  let rival = ${key(`row * ${length} + other`)};
  column += u32(rival > key || (rival == key && other < own));
}
if (column >= ${k}) { return; }
let value = vec4(i32(own));
${epilogue(shader, kernel, { width: at(output.shape, 1), lanes: 1 })}`;
  return { code, threads };
}

export function search(shader: Shader, kernel: Kernel, { inputs, isUpper }: Step<"search">): Body {
  const [sorted, values] = inputs as [Tensor, Tensor];
  const length = shader.int(at(sorted.shape, 1));
  const grid = { width: at(values.shape, 1), lanes: 1 } as const;
  const compute = `let sought = ${elementsOf(shader, values)("thread")};
var low = 0u;
var high = ${length};
while (low < high) {
  let middle = (low + high) / 2u;
  if (${elementsOf(shader, sorted)(`row * ${length} + middle`)} ${isUpper ? "<=" : "<"} sought) { low = middle + 1u; } else { high = middle; }
}
let value = vec4(i32(low));`;
  return perElement(shader, kernel, grid, compute);
}

export function findLeaves(shader: Shader, kernel: Kernel, { inputs, output }: Step<"findLeaves">): Body {
  const [x, features, thresholds, children] = inputs as [Tensor, Tensor, Tensor, Tensor];
  const entryOf = (table: Tensor): string => elementsOf(shader, table)("node");
  const feature = elementsOf(shader, x)(`start + u32(${entryOf(features)})`);
  const compute = `let start = thread % ${shader.int(at(x.shape, 0))} * ${shader.int(at(x.shape, 1))};
var node = row;
loop {
  let next = u32(${entryOf(children)}) + u32(${entryOf(thresholds)} < ${feature});
  if (next == node) { break; }
  node = next;
}
let value = vec4(i32(node));`;
  return perElement(shader, kernel, { width: at(output.shape, 1), lanes: 1 }, compute);
}
