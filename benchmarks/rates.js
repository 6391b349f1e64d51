// How near our WASM backend comes to the most arithmetic, and the quickest reading, that this processor can do in WebAssembly.
import { load } from "/runtime/index.js";

const [SUMS, TURNS, ROUNDS] = [12, 2e6, 15];

/** relaxed_madd, and the relaxed dot product of bytes, with the multiply-adds that each does. */
const OF_FLOATS = { opcode: [0x85, 2], multiplyAdds: 4 };
const OF_BYTES = { opcode: [0x93, 2], multiplyAdds: 16 };

const sizeOf = (shape) => shape.reduce((size, side) => size * side, 1);
const [get, set] = [0x20, 0x21].map((opcode) => (local) => [opcode, local]);
const sized = (bytes) => [128 | (bytes.length & 127), bytes.length >> 7, ...bytes];

/** A function of a count, which takes so many turns of nothing but independent multiply-adds in registers. */
function bareLoop({ opcode }) {
  const sums = Array.from({ length: SUMS }, (_, index) => index + 2);
  const body = [
    [1, SUMS + 1, 0x7b],
    [1, ...sums].map((local) => [get(0), 0x41, local, 0x6a, 0xb2, 0xfd, 19, set(local)]), // splat(count + local)
    [0x03, 0x40, sums.map((sum) => [get(1), get(1), get(sum), 0xfd, ...opcode, set(sum)])], // the loop
    [get(0), 0x41, 1, 0x6b, 0x22, 0, 0x0d, 0, 0x0b], // while (--count)
    [get(1), sums.map((sum) => [get(sum), 0xfd, 0xe4, 1]), 0xfd, 31, 0, 0x0b], // a lane of their total
  ].flat(Infinity);
  return compiled(body);
}

/** The time that one thread takes to load so many bytes from memory, and do next to nothing with them. */
export function readingTime(bytes) {
  const loads = [0, 16, 32, 48].map((offset) => [get(0), 0xfd, 0, 4, offset, 0xfd, 0x51]); // xor(…, load(address + offset))
  const body = [
    [1, 1, 0x7b],
    [0x03, 0x40, get(1), loads, set(1)], // the loop
    [get(0), 0x41, 0xc0, 0, 0x6a, 0x22, 0, 0x3f, 0, 0x41, 16, 0x74, 0x49, 0x0d, 0, 0x0b], // while ((address += 64) < the memory's size)
    [get(1), 0xfd, 31, 0, 0x0b],
  ].flat(Infinity);
  const memory = new WebAssembly.Memory({ initial: Math.ceil(bytes / 2 ** 16) });
  new Uint8Array(memory.buffer).fill(1); // or every page would be the same one, of zeros
  const read = compiled(body, memory);
  const times = Array.from({ length: ROUNDS }, () => {
    const start = performance.now();
    read(0);
    return performance.now() - start;
  });
  return times.sort((a, b) => a - b)[ROUNDS >> 1];
}

/** A function from an integer to a float. */
function compiled(body, memory = new WebAssembly.Memory({ initial: 0 })) {
  const sections = [
    [1, sized([1, 0x60, 1, 0x7f, 1, 0x7d])],
    [2, sized([1, 1, 109, 1, 109, 2, 0, 0])],
    [3, sized([1, 0])],
    [7, sized([1, 1, 102, 0, 0])],
    [10, sized([1, ...sized(body)])],
  ];
  const bytes = Uint8Array.from([0, 0x61, 0x73, 0x6d, 1, 0, 0, 0, ...sections.flat(2)]);
  return new WebAssembly.Instance(new WebAssembly.Module(bytes), { m: { m: memory } }).exports.f;
}

function multiplyAddsOf({ node, op, inputs: [x, weights], outputs: [y] }, graph) {
  if (op === "EncodedConv") {
    const { taps, channels } = graph.nodes.find(({ name }) => name === node).attrs;
    return sizeOf(y.shape) * taps * channels;
  }
  if (op === "Repeat") return NaN; // a trace does not show what a loop holds
  if (op === "Attention") return (sizeOf(x) + sizeOf(y.shape)) * weights.at(-2);
  if (/Depthwise/.test(op)) return sizeOf(y.shape) * weights[0] * weights[1];
  if (/Conv2D$/.test(op)) return sizeOf(y.shape) * sizeOf(weights.slice(0, -1));
  return /MatMul/.test(op) ? sizeOf(x) * y.shape.at(-1) : 0;
}

/** In billions of operations a second on one thread, counting products and convolutions alone. The two sides take turns. */
export async function rates({ url, input, shape, isWhole, filled = {}, isInteger }) {
  const model = await load(url, { backend: "wasm", threads: 1 });
  const graph = await (await fetch(url.replace("model.json", "tensorlap-graph.json"))).json();
  const data = (isWhole ? Int32Array : Float32Array).from(input);
  const feed = { [model.inputs[0].name]: { shape, data } };
  for (const [name, value] of Object.entries(filled)) feed[name] = { shape, data: data.map(() => value) };
  const multiplyAdds = (await model.trace(feed)).reduce((sum, node) => sum + multiplyAddsOf(node, graph), 0);
  const instruction = isInteger ? OF_BYTES : OF_FLOATS;
  const loop = bareLoop(instruction);
  const sides = [
    { flops: 2 * multiplyAdds, run: () => model.run(feed), times: [] },
    { flops: 2 * instruction.multiplyAdds * SUMS * TURNS, run: () => loop(TURNS), times: [] },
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
