// A product with encoded weights, in the tiles of ../tiles.ts. One load gives a word of each of four columns.
//
// It walks the blocks of each tap, and in each block the lines. A rounded left side meets the words in packed dot
// products, and for floats the words are unpacked first. A team shares out the blocks if there are enough of them, and
// otherwise each block's lines.
import { at, times } from "../../../arrays.js";
import type { Kernel } from "../../../plan/fusion.js";
import { extentsOf } from "../../../plan/layout.js";
import type { Step } from "../../../plan/schedule.js";
import type { Tensor } from "../../../plan/tensor.js";
import { isAlignedBesides, leading, lines } from "../../../shaders/writer.js";
import type { Shader } from "../../shader.js";
import type { Body } from "../epilogue.js";
import { type Tile, tiled } from "../tiles.js";
import { codesOf, declareDots, halvesOf, scaleOf, TAIL, zeroOf } from "./codes.js";

type Product = Step<"encodedProduct">;

/** The statements for one block: before its lines, for each `line`, and after them. */
interface Block {
  lineCount: number;
  before: string;
  each: string;
  after: string;
}

export function encodedProduct(shader: Shader, kernel: Kernel, step: Product): Body {
  const columns = at(step.output.shape, -1);
  return tiled(shader, kernel, [kernel.size / columns, columns, step.depth], (tile) => walk(shader, step, tile));
}

const eachSum = (tile: Tile, line: (row: number, vector: number) => string): string =>
  lines(tile.rows, (row) => lines(tile.vectors, (vector) => line(row, vector)));

function walk(shader: Shader, step: Product, tile: Tile): string {
  const { matrix, tapRank } = step;
  const [left, words] = step.inputs as [Tensor, Tensor];
  const perTap = matrix.width / matrix.block;
  const sharesBlocks = matrix.taps * perTap >= tile.team;
  const taps = extentsOf({ shape: left.shape.slice(-1 - tapRank, -1), strides: left.strides.slice(-1 - tapRank, -1) });
  const blocksPerTap = shader.int(perTap);
  const rowStart = shader.int(left.offset) + shader.offset(leading(left, 1 + tapRank), "ROW");
  const block = matrix.kind === "float16" ? ofHalves(shader, step, tile) : ofIntegers(shader, step, tile);
  const loop = (name: string, count: number, isShared: boolean): string =>
    `for (var ${name} = ${isShared ? "member" : "0u"}; ${name} < ${shader.int(count)}; ${name} += ${isShared ? tile.team : 1}u)`;
  const columnScale = (vector: number): string =>
    `bitcast<vec4f>(${shader.loadFour(words.storage, 1, true)(`panel + ${4 * vector}u`)})`;

  return `${lines(tile.rows, (row) => `let start${row} = ${rowStart.replaceAll("ROW", `row${row}`)};`)}
let panel = firstColumn / 8u * ${shader.int(8 * matrix.lines)} + firstColumn % 8u;
let ownShare = ${sharesBlocks ? "1.0" : "f32(member == 0u)"};
${loop("block", matrix.taps * perTap, sharesBlocks)} {
let tap = block / ${blocksPerTap};
let inRow = (block - tap * ${blocksPerTap}) * ${shader.int(at(left.shape, -1) / perTap)}${shader.offset(taps, "tap")};
${lines(tile.rows, (row) => `let left${row} = start${row} + inRow;`)}
${block.before}
${loop("line", block.lineCount, !sharesBlocks)} {
${block.each}
}
${block.after}
}
${matrix.kind === "int8" ? eachSum(tile, (row, vector) => `sum${row}_${vector} *= ${columnScale(vector)};`) : ""}`;
}

/** A block is a tap, and a line is one channel, or four if they can be loaded together. */
function ofHalves(shader: Shader, { inputs, matrix }: Product, tile: Tile): Block {
  const [left, words] = inputs as [Tensor, Tensor];
  const span = matrix.width % 4 || shader.tiling === "software" ? 1 : 4;
  const halves = halvesOf(shader, words, matrix.columns % 2 === 0);
  const loadLeft = shader.loadFour(left.storage, span === 4 ? 1 : 0, isAlignedBesides(left, -1));
  const columns = shader.int(matrix.columns);
  const weightsOf = (vector: number): string[] =>
    times(span, (k) => halves(`right + ${k}u * ${columns} + ${4 * vector}u`));
  const each = `let right = (block * ${shader.int(matrix.width)} + line * ${span}u) * ${columns} + firstColumn;
${lines(tile.vectors, (vector) => `let b${vector} = array(${weightsOf(vector)});`)}
${lines(tile.rows, (row) => `let a${row} = ${loadLeft(`left${row} + line * ${span}u`)};`)}
${eachSum(tile, (row, vector) => `sum${row}_${vector} += ${times(span, (k) => `b${vector}[${k}] * a${row}[${k}]`).join(" + ")};`)}`;
  return { lineCount: matrix.width / span, before: "", each, after: "" };
}

function ofIntegers(shader: Shader, step: Product, tile: Tile): Block {
  const { kind, headLines, blockLines } = step.matrix;
  const four = shader.loadFour(at(step.inputs, 1).storage, 1, true);
  const eachVector = (line: (vector: number) => string): string => lines(tile.vectors, line);
  const settings = (vector: number): string =>
    kind === "int8"
      ? `let zero${vector} = bitcast<vec4f>(${four(`panel + ${8 + 4 * vector}u`)});`
      : `let zero${vector} = ${zeroOf(`first${vector}`)};\nlet scale${vector} = ${scaleOf(`first${vector}`)};`;
  const { before, each, after } = (step.isRounded ? withRounded : withFloats)(shader, step, tile);
  return {
    lineCount: blockLines,
    before: `let right = panel + 8u * (${headLines}u + block * ${shader.int(1 + blockLines)});
${eachVector((vector) => `let first${vector} = ${four(`right + ${4 * vector}u`)};\n${settings(vector)}`)}
${before}`,
    each: `${eachVector((vector) => `let words${vector} = ${four(`right + 8u * line + ${8 + 4 * vector}u`)};`)}
${each}`,
    after,
  };
}

/** Once for each four channels that a line holds. */
function eachQuad({ matrix }: Product, body: (quad: number, place: string) => string): string {
  const count = matrix.kind === "int8" ? 1 : 2;
  return lines(count, (quad) => `{\n${body(quad, `(line * ${count}u + ${quad}u)`)}\n}`);
}

function withFloats(shader: Shader, step: Product, tile: Tile): Omit<Block, "lineCount"> {
  const { kind } = step.matrix;
  const left = at(step.inputs, 0);
  const loadLeft = shader.loadFour(left.storage, 1, isAlignedBesides(left, -1));
  const weight = (vector: number, channel: number): string =>
    `(${codesOf(kind, `words${vector}`, `vec4(${channel}u)`)} - zero${vector})${kind === "int8" ? "" : ` * scale${vector}`}`;
  const each = eachQuad(
    step,
    (
      quad,
      place,
    ) => `${lines(tile.vectors, (vector) => `let b${vector} = mat4x4f(${times(4, (k) => weight(vector, 4 * quad + k))});`)}
${lines(tile.rows, (row) => `let a${row} = ${loadLeft(`left${row} + 4u * ${place}`)};`)}
${eachSum(tile, (row, vector) => `sum${row}_${vector} += b${vector} * a${row};`)}`,
  );
  return { before: "", each, after: "" };
}

/** wasm/kernels/encoded/integer-product.ts has the formulas for a block's end. */
function withRounded(shader: Shader, step: Product, tile: Tile): Omit<Block, "lineCount"> {
  const { kind, block } = step.matrix;
  const { storage } = at(step.inputs, 0);
  declareDots(shader);
  const codes = (vector: number, quad: number): string =>
    kind === "int8" ? `words${vector}` : `(words${vector} >> vec4(${4 * quad}u)) & vec4(0x0f0f0f0f)`;
  const each = eachQuad(
    step,
    (quad, place) => `${lines(tile.vectors, (vector) => `let b${vector} = ${codes(vector, quad)};`)}
${lines(tile.rows, (row) => `let a${row} = ${shader.load(storage, `left${row} + ${place}`)};`)}
${eachSum(tile, (row, vector) => `dot${row}_${vector} += dots(a${row}, b${vector});`)}`,
  );

  const tail = shader.int(block / 4);
  const field = (row: number, name: keyof typeof TAIL): string =>
    `bitcast<f32>(${shader.load(storage, `left${row} + ${tail} + ${TAIL[name]}u`)})`;
  const ending = (row: number, vector: number): string => {
    const scaled = `rowScale${row} * vec4f(dot${row}_${vector}) - total${row} * zero${vector}`;
    return kind === "int8"
      ? `${scaled} + offset${row} * bitcast<vec4f>(first${vector})`
      : `(${scaled}) * scale${vector}`;
  };
  // What belongs to the whole block is added by one member of a team.
  const fields = (row: number): string => `let rowScale${row} = ${field(row, "scale")};
let total${row} = ownShare * ${field(row, "total")};
${kind === "int8" ? `let offset${row} = ownShare * ${field(row, "offset")};` : ""}`;
  return {
    before: eachSum(tile, (row, vector) => `var dot${row}_${vector} = vec4i();`),
    each,
    after: `${lines(tile.rows, fields)}
${eachSum(tile, (row, vector) => `sum${row}_${vector} += ${ending(row, vector)};`)}`,
  };
}
