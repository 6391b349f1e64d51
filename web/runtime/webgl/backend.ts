import { at, sizeOf, type Values } from "../arrays.js";
import { endContext } from "../contexts.js";
import { disposal, notFetched } from "../errors.js";
import type { Definition } from "../model/graph.js";
import type { LoadOptions, Tiling } from "../options.js";
import type { Plan } from "../plan/plan.js";
import type { Buffer } from "../plan/tensor.js";
import type { Backend, Painting, Program, Usage, Value } from "../run/backend.js";
import { fromWords } from "../run/words.js";
import { type Copy, linkCopy } from "./copies.js";
import { drawOf } from "./draws.js";
import { Gpu } from "./gpu.js";
import { fetchKernels } from "./kernels/index.js";
import type { Layout } from "./kernels/passes.js";
import { TARGET } from "./lowering.js";
import { type Shared, WebGlProgram } from "./program.js";
import { Shader } from "./shader.js";
import { type Texture, Textures } from "./textures.js";

/** A tile's rows. A software renderer pays for every load, and a GPU for every register. */
const PLANES = { software: 8, hardware: 4 };

export async function startWebgl(model: Promise<Definition>, { tiling }: LoadOptions): Promise<Backend> {
  const gpu = new Gpu();
  try {
    const [copy] = await Promise.all([linkCopy(gpu), model.then(fetchKernels).catch(notFetched)]);
    return new WebGlBackend(gpu, copy, tiling);
  } catch (error) {
    endContext(gpu.gl);
    throw error;
  }
}

export class WebGlBackend implements Backend, Shared {
  readonly name = "webgl";
  readonly timer = "wait";
  readonly target = TARGET;
  readonly gpu: Gpu;
  readonly copy: Copy;
  readonly layout: Layout;
  readonly textures: Textures;
  readonly held = new WeakMap<Buffer, Texture>();

  constructor(gpu: Gpu, copy: Copy, asked: Tiling | undefined) {
    const tiling = (asked ? asked === "software" : gpu.isSoftware) ? "software" : "hardware";
    this.gpu = gpu;
    this.copy = copy;
    this.layout = { tiling, planes: gpu.planesUpTo(PLANES[tiling]) };
    this.textures = new Textures(gpu.gl);
  }

  get usage(): Usage {
    const { bytes, peakBytes } = this.textures;
    return { bytes, peakBytes, shaders: this.gpu.programs.size, threads: 1 };
  }

  check(): void {
    this.gpu.check();
  }

  /** If there is no room, it is the next readback that tells. */
  async allocate(buffers: readonly Buffer[]): Promise<void> {
    this.check();
    for (const buffer of buffers) {
      this.gpu.requireRoom(buffer.size, buffer.name ? `The weight ${buffer.name}` : "An output");
      this.held.set(buffer, this.textures.create(buffer.size));
    }
  }

  write(buffer: Buffer, source: Value, offset = 0): void {
    this.check();
    this.load(source, this.held.get(buffer) as Texture, offset);
  }

  async read({ dtype, shape, buffer }: Value): Promise<Values> {
    this.check();
    const size = sizeOf(shape);
    return fromWords(dtype, at(await this.gpu.read([[this.held.get(buffer as Buffer) as Texture, size]]), 0), 0, size);
  }

  free(buffer: Buffer): void {
    this.textures.release(this.held.get(buffer) as Texture);
  }

  compile(plan: Plan): Program {
    this.check();
    return new WebGlProgram(this, plan);
  }

  dispose(): void {
    this.gpu.fail(disposal());
    this.textures.dispose();
    endContext(this.gpu.gl);
  }

  load({ values, buffer, shape }: Value, target: Texture, offset = 0): void {
    if (values) target.write(values, offset);
    else this.copy(this.held.get(buffer as Buffer) as Texture, target, sizeOf(shape));
  }

  /** A tensor of `size` words from a picture, which the pass that `write` gives reads as `picture`. */
  async paint(picture: TexImageSource, size: number, write: (shader: Shader) => string): Promise<Painting> {
    const { gl } = this.gpu;
    const shader = new Shader();
    shader.declare("uniform highp sampler2D picture;");
    const pass = shader.finish(write(shader), { target: { dtype: "int32", size } });
    const linked = await this.gpu.link(pass.code, "a picture");
    const buffer = { size };
    await this.allocate([buffer]);
    const source = gl.createTexture();
    try {
      gl.activeTexture(gl.TEXTURE0);
      gl.bindTexture(gl.TEXTURE_2D, source);
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
      gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, picture);
      drawOf(gl, pass, linked, () => [this.held.get(buffer) as Texture, 0])();
    } catch (error) {
      this.free(buffer);
      throw error;
    } finally {
      gl.deleteTexture(source);
    }
    return { [Symbol.toStringTag]: "Painting", buffer, destroy: () => this.free(buffer) };
  }
}
