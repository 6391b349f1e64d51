// Rounds a product's left side. A thread takes one block: it finds the range, and then writes the codes.
import { sizeOf } from "../../../arrays.js";
import type { Kernel } from "../../../plan/fusion.js";
import type { Step } from "../../../plan/schedule.js";
import type { Tensor } from "../../../plan/tensor.js";
import { areAligned } from "../../../shaders/writer.js";
import type { Shader } from "../../shader.js";
import type { Body } from "../epilogue.js";
import { TAIL } from "./codes.js";

export function round(shader: Shader, _kernel: Kernel, { inputs, output, matrix }: Step<"round">): Body {
  const [x, factors] = inputs as [Tensor, Tensor?];
  const threads = sizeOf(x.shape) / matrix.block;
  const words = shader.int(matrix.block / 4);
  const from = ({ storage, offset }: Tensor, block: string): ((word: string) => string) => {
    const start = shader.int(offset);
    return (word) => shader.loadFour(storage, 1, areAligned(offset))(`${start} + 4u * (${block} * ${words} + ${word})`);
  };
  const sides = [
    from(x, "thread"),
    ...(factors ? [from(factors, `thread % ${shader.int(matrix.width / matrix.block)}`)] : []),
  ];
  const four = (word: string): string => sides.map((side) => side(word)).join(" * ");
  const rounded = shader.output(output.storage, "scalar");
  const isSigned = matrix.kind === "int4";
  const code = `if (thread >= ${shader.int(threads)}) { return; }
var lowest = ${four("0u")};
var highest = lowest;
var sizes = vec4u();
for (var word = 0u; word < ${words}; word++) {
let values = ${four("word")};
lowest = min(lowest, values);
highest = max(highest, values);
sizes = max(sizes, bitcast<vec4u>(values) & vec4(0x7fffffffu));
}
let low = min(min(lowest.x, lowest.y), min(lowest.z, lowest.w));
let high = max(max(highest.x, highest.y), max(highest.z, highest.w));
let offset = ${isSigned ? "0.0" : "low"};
let range = max(${isSigned ? "max(high, -low)" : "high - low"}, 1e-30);
let perUnit = 127.0 / range;
let first = thread * (${words} + ${TAIL.words}u);
var sums = vec4i();
for (var word = 0u; word < ${words}; word++) {
let codes = vec4i(round((${four("word")} - offset) * perUnit));
sums += codes;
let bytes = (codes & vec4(255)) << vec4(0u, 8u, 16u, 24u);
${rounded}[first + word] = bytes.x | bytes.y | bytes.z | bytes.w;
}
let scale = range / 127.0;
let total = scale * f32(sums.x + sums.y + sums.z + sums.w) + offset * f32(4u * ${words});
// If any value is not finite the scale is NaN, and so is all that the block goes into.
${rounded}[first + ${words} + ${TAIL.scale}u] = select(bitcast<i32>(scale), 0x7fc00000, any(sizes >= vec4(0x7f800000u)));
${rounded}[first + ${words} + ${TAIL.offset}u] = bitcast<i32>(f32(offset));
${rounded}[first + ${words} + ${TAIL.total}u] = bitcast<i32>(total);`;
  return { code, threads };
}
