// Writes one pass's GLSL. A pass draws into one texture, and each fragment computes one `texel` of it.
//
// A load past a tensor's end is safe, but may give anything, NaN too. So it needs a guard only if it is going to be used.
import { type DType, times } from "../arrays.js";
import type { Storage } from "../plan/tensor.js";
import { calledBy, lines, ShaderWriter } from "../shaders/writer.js";
import { definitionOf, scalarType, vectorType } from "./expressions.js";
import { FUNCTIONS } from "./functions.js";
import { HEIGHT, LAYER, texelsFor, WIDTH } from "./textures.js";

/** The parameters that each draw sets, by their places. */
export const PER_DRAW = { firstTexel: 0, lane: 1 };

export interface Drawing {
  target: Storage;
  /** By default, all the target's. */
  first?: number;
  texels?: number;
  /** For tiles: how many texels a fragment writes, each in a plane of its own. */
  planes?: number;
  /** Whether it is drawn once for each `lane`, and leaves the other lanes as they are. */
  isByLane?: boolean;
  /** It is drawn so many times, each with its `instance`. */
  instances?: number;
  /** The most turns that one fragment's loops take in all, if that may be many. */
  turns?: number;
}

export interface Pass extends Drawing {
  code: string;
  texels: number;
  parameters: number[];
  /** In the order of their texture units. */
  reads: Storage[];
  /** For each window of a loop that it reads, the parameter that has its first texel. */
  starts: Map<Storage, number>;
}

const PLACE = `ivec3 place_of(int texel) {
return ivec3(texel & ${WIDTH - 1}, (texel >> ${Math.log2(WIDTH)}) & ${HEIGHT - 1}, texel >> ${Math.log2(LAYER)});
}
int lane_of(ivec4 words, int lane) {
ivec2 pair = (lane & 2) == 0 ? words.xy : words.zw;
return (lane & 1) == 0 ? pair.x : pair.y;
}`;

export const fromWords = (dtype: DType, words: string): string =>
  dtype === "float32" ? `intBitsToFloat(${words})` : words;
export const toWords = (dtype: DType, value: string): string =>
  dtype === "float32" ? `floatBitsToInt(${value})` : value;

/** By its bits, since on Metal `mix` multiplies, and so lets a NaN through. */
export const zeroUnless = (condition: string, floats: string): string =>
  `intBitsToFloat(floatBitsToInt(${floats}) & -int(${condition}))`;

const parameterAt = (place: number): string => `parameters[${place >> 2}].${"xyzw"[place & 3]}`;

export class Shader extends ShaderWriter {
  protected readonly definitionOf = definitionOf;
  readonly #moving: readonly Storage[];
  readonly #reads: Storage[] = [];
  readonly #starts = new Map<Storage, number>();

  /** `moving` are the windows that are at another place in each step of a loop. */
  constructor(moving: readonly Storage[] = []) {
    super();
    this.#moving = moving;
    for (const _ in PER_DRAW) this.addParameter(0);
  }

  int(value: number): string {
    return parameterAt(this.addParameter(value));
  }

  number(value: number, dtype: DType = "float32"): string {
    return fromWords(dtype, parameterAt(this.addParameter(value, dtype)));
  }

  vector(dtype: DType, lanes: readonly string[]): string {
    return `${vectorType(dtype)}(${lanes})`;
  }

  define(name: string, dtype: DType, value: string): string {
    return `${vectorType(dtype)} ${name} = ${value};`;
  }

  load(storage: Storage, address: string): string {
    return `element${this.#unitOf(storage)}(${address})`;
  }

  loadFour(storage: Storage, stride: number, isAligned: boolean): (address: string) => string {
    const { dtype } = storage;
    if (stride === 1 && isAligned) return (address) => fromWords(dtype, `words${this.#unitOf(storage)}(${address})`);
    if (!stride) return (address) => this.vector(dtype, [this.load(storage, address)]);
    const step = this.int(stride);
    return (address) =>
      this.vector(
        dtype,
        times(4, (lane) => this.load(storage, `${address} + ${lane} * ${step}`)),
      );
  }

  /** What a pass with so many planes wrote to one of them. */
  loadTile(storage: Storage, planes: number, tile: string, plane: string): string {
    const place = `place_of(${tile}) * ivec3(1, 1, ${planes}) + ivec3(0, 0, ${plane})`;
    return fromWords(storage.dtype, `texelFetch(textures[${this.#unitOf(storage)}], ${place}, 0)`);
  }

  /** `body` has `texel`, counted from the first that is drawn, and sets `result0`, `result1`, … for the planes. */
  finish(body: string, drawing: Drawing): Pass {
    const { texels = texelsFor(drawing.target.size), planes = 1, isByLane } = drawing;
    const count = this.int(texels);
    const loaders = this.#reads.map((storage, unit) => {
      const start = this.#starts.has(storage) ? ` + ${parameterAt(this.#starts.get(storage) as number)}` : "";
      const element = fromWords(storage.dtype, `lane_of(words${unit}(address), address)`);
      return `ivec4 words${unit}(int address) { return texelFetch(textures[${unit}], place_of((address >> 2)${start}), 0); }
${scalarType(storage.dtype)} element${unit}(int address) { return ${element}; }`;
    });
    const { parameters, globals } = this;
    const code = `#version 300 es
precision highp float;
precision highp int;
uniform ivec4 parameters[${parameters.length / 4}];
${loaders.length ? `uniform highp isampler2DArray textures[${loaders.length}];` : ""}
${lines(planes, (plane) => `layout(location = ${plane}) out ivec4 result${plane};`)}
${PLACE}
${loaders.join("\n")}
${calledBy(globals + body, FUNCTIONS)}${globals}
void main() {
int texel = ${parameterAt(PER_DRAW.firstTexel)} + int(gl_FragCoord.y) * ${WIDTH} + int(gl_FragCoord.x);
${isByLane ? `int lane = ${parameterAt(PER_DRAW.lane)};` : ""}
if (uint(texel) < uint(${count})) {
${body}
} else {
discard;
}
}`;
    return { ...drawing, code, texels, parameters, reads: this.#reads, starts: this.#starts };
  }

  #unitOf(storage: Storage): number {
    if (!this.#reads.includes(storage)) {
      this.#reads.push(storage);
      if (this.#moving.includes(storage)) this.#starts.set(storage, this.addParameter(0));
    }
    return this.#reads.indexOf(storage);
  }
}
