// The kernels for weights that are read as they are stored. plan/encoded.ts says what each computes.
//
// GLSL has no dot product of bytes, so a product's left side is always floats. One load gives a word of each of four columns.
import { at, sizeOf, times } from "../../arrays.js";
import type { Matrix } from "../../plan/encoded.js";
import { extentsOf } from "../../plan/layout.js";
import type { Step } from "../../plan/schedule.js";
import type { Tensor } from "../../plan/tensor.js";
import { elementsOf, gridOf } from "../../shaders/fused-steps.js";
import { isAlignedBesides, lines } from "../../shaders/writer.js";
import type { Shader } from "../shader.js";
import type { HeadWriter } from "./passes.js";
import { rowStarts } from "./product.js";
import { tiled } from "./tiles.js";

type Product = Step<"encodedProduct">;

/** From each of four words, the code of its `channel`th weight. */
const codesOf = (kind: Matrix["kind"], words: string, channel: string): string =>
  kind === "int8"
    ? `vec4((${words} << (24 - 8 * ${channel})) >> 24)`
    : `vec4((${words} >> (8 * (${channel} & 3) + (${channel} & 4))) & 15)`;

/** Sets `zero` and `scale`. In int4 they are a block's, and one word holds both. */
const settingsFrom = (kind: Matrix["kind"], lineOf: (line: string) => string, blockLine: string): string =>
  kind === "int8"
    ? `vec4 scale = intBitsToFloat(${lineOf("0")});\nvec4 zero = intBitsToFloat(${lineOf("1")});`
    : `ivec4 both = ${lineOf(blockLine)};\nvec4 scale = intBitsToFloat(both & -16);\nvec4 zero = vec4(both & 15);`;

/** Four half-precision numbers, from the `first`. If `isPaired`, that is the lower half of a word. */
function halvesOf(shader: Shader, { storage }: Tensor, isPaired: boolean): (first: string) => string {
  const pairAt = (index: string): string => `unpackHalf2x16(uint(${shader.load(storage, `(${index}) >> 1`)}))`;
  if (isPaired) return (first) => `vec4(${pairAt(first)}, ${pairAt(`${first} + 2`)})`;
  return (first) => `vec4(${times(4, (lane) => `${pairAt(`${first} + ${lane}`)}[(${first} + ${lane}) & 1]`)})`;
}

/** A step is a block of integers, or for float16 one channel or four. */
const encodedProduct: HeadWriter<Product> = (step, passes) => {
  const { matrix, tapRank, output } = step;
  const left = at(step.inputs, 0);
  const columns = at(output.shape, -1);
  const isHalves = matrix.kind === "float16";
  const span = isHalves ? (matrix.width % 4 ? 1 : 4) : matrix.block;
  const rows = sizeOf(output.shape) / columns;
  const turnsEach = matrix.taps * (isHalves ? 1 : 1 + matrix.blockLines);
  const taps = extentsOf({ shape: left.shape.slice(-1 - tapRank, -1), strides: left.strides.slice(-1 - tapRank, -1) });
  return tiled(passes, { batches: 1, rows, columns, steps: matrix.width / span, turnsEach }, (shader, count) => {
    const loadLeft = shader.loadFour(left.storage, span > 1 ? 1 : 0, isAlignedBesides(left, -1));
    const multiply = (channel: string): string =>
      lines(count, (row) => `sum${row} += b * ${loadLeft(`left${row} + inRow + ${channel}`)};`);
    return `${rowStarts(shader, left, 1 + tapRank, count)}
for (int tap = 0; tap < ${shader.int(matrix.taps)}; tap++) {
for (int k = first; k < end; k++) {
int inRow = k * ${shader.int(span)}${shader.offset(taps, "tap")};
int block = tap * ${shader.int(matrix.width / span)} + k;
${isHalves ? ofHalves(shader, step, span, multiply) : ofIntegers(shader, step, multiply)}
}
}`;
  });
};

/** `multiply` adds `b` times the left side's channels, from that one of the step's. */
type Multiply = (channel: string) => string;

function ofHalves(shader: Shader, { inputs, matrix }: Product, span: number, multiply: Multiply): string {
  const halves = halvesOf(shader, at(inputs, 1), matrix.columns % 2 === 0);
  const columns = shader.int(matrix.columns);
  const weights = times(span, (k) => halves(`(${span} * block + ${k}) * ${columns} + column`));
  return `${span === 4 ? `mat4 b = mat4(${weights});` : `vec4 b = ${weights};`}\n${multiply("0")}`;
}

function ofIntegers(shader: Shader, { inputs, matrix }: Product, multiply: Multiply): string {
  const { kind, headLines } = matrix;
  const four = shader.loadFour(at(inputs, 1).storage, 1, true);
  const lineOf = (line: string): string => four(`panel + 8 * (${line})`);
  const blockLines = shader.int(matrix.blockLines);
  const quads = kind === "int8" ? 1 : 2;
  const weights = times(4, (k) => `(${codesOf(kind, "words", `(4 * quad + ${k})`)} - zero) * scale`);
  return `int panel = (column >> 3) * ${shader.int(8 * matrix.lines)} + (column & 7);
int blockLine = ${headLines} + block * (1 + ${blockLines});
${settingsFrom(kind, lineOf, "blockLine")}
for (int line = 0; line < ${blockLines}; line++) {
ivec4 words = ${lineOf("blockLine + 1 + line")};
${lines(quads, (quad) => `{\nconst int quad = ${quad};\nmat4 b = mat4(${weights});\n${multiply(`4 * (${quads} * line + quad)`)}\n}`)}
}`;
}

const decode: HeadWriter<Step<"decode">> =
  ({ inputs, matrix }) =>
  (shader) => {
    const [words, lanes] = inputs as [Tensor, Tensor?];
    const { kind } = matrix;
    const grid = gridOf(matrix.taps * matrix.width);
    if (kind === "float16") {
      const four = halvesOf(shader, words, grid.lanes === 4)("index");
      return { grid, code: `vec4 value = ${four}${grid.lanes === 4 ? "" : ".xxxx"};` };
    }
    const lineOf = (line: string): string => `ivec4(${shader.load(words.storage, `start + 8 * (${line})`)})`;
    const lane = lanes ? elementsOf(shader, lanes)("row") : "row";
    const code = `int start = ${lanes ? "row" : "(row >> 3)"} * ${shader.int(8 * matrix.lines)} + (${lane} & 7);
int block = column / ${shader.int(matrix.block)};
${settingsFrom(kind, lineOf, `block * ${shader.int(1 + matrix.blockLines)}`)}
ivec4 word = ${lineOf(kind === "int8" ? "block + 3 + (column >> 2)" : "block + 1 + (column >> 3)")};
ivec4 channels = ivec4(0, 1, 2, 3)${kind === "int8" ? "" : " + (column & 7)"};
vec4 value = (${codesOf(kind, "word", "channels")} - zero) * scale;`;
    return { grid, code };
  };

export const HEADS = { decode, encodedProduct };
