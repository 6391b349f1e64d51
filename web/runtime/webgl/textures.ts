// A model's textures. Each holds a storage's 32-bit words in order, four to a texel, as integers whatever their type.
//
// Texels fill rows of 256, and rows fill layers of 1024, which every device allows. So any tensor is addressed alike:
//
//   texel t    is at    x = t % 256,    y = t / 256 % 1024,    layer = t / (256 × 1024)
//
// A texture for tiles has several planes, which one pass writes together. Each layer is then that many layers.
import { times, type Values } from "../arrays.js";
import { toWords } from "../run/words.js";
import { Pool } from "../shaders/pool.js";

/** A GPU shades blocks of several rows, so in wider rows a small tensor would leave much of each block idle. */
export const WIDTH = 256;
export const HEIGHT = 1024;
export const LAYER = WIDTH * HEIGHT;

export const texelsFor = (size: number): number => Math.max(Math.ceil(size / 4), 1);

type Extent = [width: number, height: number, layers: number];

const extentOf = (texels: number): Extent => [
  Math.min(texels, WIDTH),
  Math.min(Math.ceil(texels / WIDTH), HEIGHT),
  Math.ceil(texels / LAYER),
];

/** Mesa compiles a shader anew for each mix of sides that are and are not powers of two. Here the width is, and the height is not. */
function allottedFor(size: number): Extent {
  const [width, height, layers] = extentOf(texelsFor(size));
  return [2 ** Math.ceil(Math.log2(width)), Math.max(height | 1, 3), layers];
}

export function bytesFor(size: number): number {
  const [width, height, layers] = allottedFor(size);
  return 16 * width * height * layers;
}

/** The whole rows of one layer that some texels lie in. A single row ends with them. */
export interface Band {
  layer: number;
  top: number;
  width: number;
  height: number;
}

export function bandsOf(first: number, texels: number): Band[] {
  const bands: Band[] = [];
  for (let layer = Math.floor(first / LAYER); layer * LAYER < first + texels; layer++) {
    const top = Math.floor(Math.max(first - layer * LAYER, 0) / WIDTH);
    const [width, height] = extentOf(Math.min(first + texels - layer * LAYER, LAYER) - top * WIDTH);
    bands.push({ layer, top, width, height });
  }
  return bands;
}

export class Texture {
  /** In bytes. */
  readonly size: number;
  readonly #gl: WebGL2RenderingContext;
  readonly #texture: WebGLTexture;
  readonly #planes: number;
  readonly #framebuffers = new Map<number, WebGLFramebuffer>();
  /** The last texel that was written, which the next piece may go on in. */
  #lastTexel = new Int32Array(4);

  constructor(gl: WebGL2RenderingContext, size: number, planes = 1) {
    const [width, height, layers] = allottedFor(size);
    this.size = bytesFor(size) * planes;
    this.#gl = gl;
    this.#texture = gl.createTexture();
    this.#planes = planes;
    this.bind(0);
    gl.texStorage3D(gl.TEXTURE_2D_ARRAY, 1, gl.RGBA32I, width, height, layers * planes);
    gl.texParameteri(gl.TEXTURE_2D_ARRAY, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
    gl.texParameteri(gl.TEXTURE_2D_ARRAY, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
  }

  bind(unit: number): void {
    this.#gl.activeTexture(this.#gl.TEXTURE0 + unit);
    this.#gl.bindTexture(this.#gl.TEXTURE_2D_ARRAY, this.#texture);
  }

  /** Draws and reads then go to that layer. */
  attach(layer: number): void {
    const gl = this.#gl;
    const known = this.#framebuffers.get(layer);
    const framebuffer = known ?? gl.createFramebuffer();
    gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
    if (known) return;
    this.#framebuffers.set(layer, framebuffer);
    const attachments = times(this.#planes, (plane) => gl.COLOR_ATTACHMENT0 + plane);
    for (const [plane, attachment] of attachments.entries()) {
      gl.framebufferTextureLayer(gl.FRAMEBUFFER, attachment, this.#texture, 0, layer * this.#planes + plane);
    }
    gl.drawBuffers(attachments);
  }

  /** Pieces must come in their order. */
  write(values: Values, offset = 0): void {
    const gl = this.#gl;
    const { buffer, byteOffset, length } = toWords(values);
    const before = offset % 4;
    let words = new Int32Array(buffer, byteOffset, length);
    if (before || length % 4) {
      const padded = new Int32Array(4 * texelsFor(before + length));
      padded.set(this.#lastTexel.subarray(0, before));
      padded.set(words, before);
      words = padded;
      this.#lastTexel = padded.slice(-4);
    }
    this.bind(0);
    for (let done = 0; done < words.length / 4; ) {
      const texel = Math.floor(offset / 4) + done;
      const left = words.length / 4 - done;
      const [x, y, layer] = [texel % WIDTH, Math.floor((texel % LAYER) / WIDTH), Math.floor(texel / LAYER)];
      const width = Math.min(left, WIDTH - x);
      const height = width === WIDTH ? Math.min(Math.floor(left / WIDTH), HEIGHT - y) : 1;
      gl.texSubImage3D(gl.TEXTURE_2D_ARRAY, 0, x, y, layer, width, height, 1, gl.RGBA_INTEGER, gl.INT, words, 4 * done);
      done += width * height;
    }
  }

  destroy(): void {
    for (const framebuffer of this.#framebuffers.values()) this.#gl.deleteFramebuffer(framebuffer);
    this.#gl.deleteTexture(this.#texture);
  }
}

export class Textures extends Pool<Texture> {
  readonly #gl: WebGL2RenderingContext;

  constructor(gl: WebGL2RenderingContext) {
    super(bytesFor);
    this.#gl = gl;
  }

  create(size: number, planes?: number): Texture {
    return this.hold(new Texture(this.#gl, size, planes));
  }

  filled(values: Values): Texture {
    const texture = this.create(values.length);
    texture.write(values);
    return texture;
  }
}
