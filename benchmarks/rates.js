// How near our WASM backend comes to the most arithmetic that this processor can do in WebAssembly.
import { load } from "/runtime/index.js";

const [SUMS, TURNS, ROUNDS] = [12, 2e6, 15];

const sizeOf = (shape) => shape.reduce((size, side) => size * side, 1);
const sized = (bytes) => [128 | (bytes.length & 127), bytes.length >> 7, ...bytes];

/** A function of a count, which takes so many turns of nothing but independent multiply-adds in registers. */
function bareLoop() {
  const [get, set] = [0x20, 0x21].map((opcode) => (local) => [opcode, local]);
  const sums = Array.from({ length: SUMS }, (_, index) => index + 2);
  const body = [
    [1, SUMS + 1, 0x7b],
    [1, ...sums].map((local) => [get(0), 0x41, local, 0x6a, 0xb2, 0xfd, 19, set(local)]), // splat(count + local)
    [0x03, 0x40, sums.map((sum) => [get(1), get(1), get(sum), 0xfd, 0x85, 2, set(sum)])], // loop: relaxed_madd
    [get(0), 0x41, 1, 0x6b, 0x22, 0, 0x0d, 0, 0x0b], // while (--count)
    [get(1), sums.map((sum) => [get(sum), 0xfd, 0xe4, 1]), 0xfd, 31, 0, 0x0b], // a lane of their total
  ].flat(Infinity);
  const sections = [
    [1, sized([1, 0x60, 1, 0x7f, 1, 0x7d])],
    [3, sized([1, 0])],
    [7, sized([1, 1, 102, 0, 0])],
    [10, sized([1, ...sized(body)])],
  ];
  const bytes = Uint8Array.from([0, 0x61, 0x73, 0x6d, 1, 0, 0, 0, ...sections.flat(2)]);
  return new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports.f;
}

function multiplyAddsOf({ op, inputs: [x, weights], outputs: [y] }) {
  if (op === "Repeat") return NaN; // a trace does not show what a loop holds
  if (op === "Attention") return (sizeOf(x) + sizeOf(y.shape)) * weights.at(-2);
  if (/Depthwise/.test(op)) return sizeOf(y.shape) * weights[0] * weights[1];
  if (/Conv2D$/.test(op)) return sizeOf(y.shape) * sizeOf(weights.slice(0, -1));
  return /MatMul/.test(op) ? sizeOf(x) * y.shape.at(-1) : 0;
}

/** In GFLOP/s on one thread, counting products and convolutions alone. The model and the bare loop take turns. */
export async function rates({ url, input, shape, isWhole }) {
  const model = await load(url, { backend: "wasm", threads: 1 });
  const feed = { [model.inputs[0].name]: { shape, data: (isWhole ? Int32Array : Float32Array).from(input) } };
  const multiplyAdds = (await model.trace(feed)).reduce((sum, node) => sum + multiplyAddsOf(node), 0);
  const loop = bareLoop();
  const sides = [
    { flops: 2 * multiplyAdds, run: () => model.run(feed), times: [] },
    { flops: 8 * SUMS * TURNS, run: () => loop(TURNS), times: [] },
  ];
  for (let round = 0; round < ROUNDS; round++) {
    for (const { run, times } of sides) {
      await run();
      const start = performance.now();
      await run();
      times.push(performance.now() - start);
    }
  }
  return sides.map(({ flops, times }) => flops / times.sort((a, b) => a - b)[ROUNDS >> 1] / 1e6);
}
