// One WebGL context: its limits, its programs, waiting for it, and its failures.
import { times } from "../arrays.js";
import { createContext, endContext, isSoftwareContext } from "../contexts.js";
import { TensorlapError } from "../errors.js";
import { waitForDraws } from "./mesa-wait.js";
import { bandsOf, LAYER, Texture, texelsFor, WIDTH } from "./textures.js";

/** One triangle that covers the viewport. */
const VERTEX_SHADER = `#version 300 es
flat out int instance;
void main() {
  instance = gl_InstanceID;
  gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, 0.0, 1.0);
}`;
/** That one pass reads. Every device allows 16. */
export const MOST_TEXTURES = 12;
const FLOAT32_DIGITS = 23;
/** For so long it asks again at once, and after that every millisecond. */
const EAGER_MS = 2;

export interface Linked {
  program: WebGLProgram;
  parameters: WebGLUniformLocation | null;
}

function refuse(reason: string): never {
  throw new TensorlapError("unavailable", reason);
}

export class Gpu {
  readonly gl: WebGL2RenderingContext;
  readonly isSoftware: boolean;
  readonly programs = new Map<string, Promise<Linked>>();
  readonly #mostLayers: number;
  readonly #vertexShader: WebGLShader;
  readonly #spare: Texture;
  #failure: TensorlapError | undefined;

  constructor() {
    const gl = createContext() ?? refuse("This browser has no WebGL 2, or has it turned off");
    const digits = gl.getShaderPrecisionFormat(gl.FRAGMENT_SHADER, gl.HIGH_FLOAT)?.precision ?? 0;
    if (digits < FLOAT32_DIGITS || !gl.getExtension("EXT_color_buffer_float")) {
      endContext(gl);
      refuse("This GPU cannot render to float32, so its answers would not be Python's");
    }
    this.gl = gl;
    this.isSoftware = isSoftwareContext(gl);
    this.#mostLayers = gl.getParameter(gl.MAX_ARRAY_TEXTURE_LAYERS);
    this.#vertexShader = this.#shader(gl.VERTEX_SHADER, VERTEX_SHADER);
    this.#spare = new Texture(gl, 1);
  }

  /** How many planes one pass can write, up to `wanted`. Some phones allow fewer bytes for a pixel than for the planes. */
  planesUpTo(wanted: number): number {
    const { gl } = this;
    if (wanted === 1) return 1;
    if (wanted > gl.getParameter(gl.MAX_DRAW_BUFFERS)) return this.planesUpTo(wanted / 2);
    const trial = new Texture(gl, 1, wanted);
    trial.attach(0);
    const isComplete = gl.checkFramebufferStatus(gl.FRAMEBUFFER) === gl.FRAMEBUFFER_COMPLETE;
    trial.destroy();
    return isComplete ? wanted : this.planesUpTo(wanted / 2);
  }

  requireRoom(size: number, what: string, planes = 1): void {
    // Past this, an address would not fit an integer.
    const most = Math.min(4 * LAYER * Math.floor(this.#mostLayers / planes), 2 ** 31 - 4 * LAYER);
    if (size <= most) return;
    const limit = `this device allows ${4 * most} in one texture`;
    throw new TensorlapError("memory", `${what} takes ${4 * size} bytes, and ${limit}. Run the model on WASM.`);
  }

  /** From now on, all work rejects with this. */
  fail(failure: TensorlapError): void {
    this.#failure ??= failure;
  }

  check(): void {
    if (!this.#failure && this.gl.isContextLost()) {
      this.fail(new TensorlapError("lost", "The WebGL context was lost. Load the model again."));
    }
    if (this.#failure) throw this.#failure;
  }

  /** Resolves once all the work so far is done. WebGL does not say which call failed, so any error ends the model. */
  async finished(): Promise<void> {
    const { gl } = this;
    const fence = gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0) as WebGLSync;
    gl.flush();
    await this.#until(() => gl.getSyncParameter(fence, gl.SYNC_STATUS) === gl.SIGNALED);
    gl.deleteSync(fence);
    const error = gl.getError();
    this.check();
    if (error === gl.OUT_OF_MEMORY)
      this.fail(new TensorlapError("memory", "The GPU's memory ran out. Run the model on WASM."));
    else if (error) this.fail(new TensorlapError("device", `WebGL refused the work, with the error ${error}.`));
    this.check();
  }

  /** The first so many words of each, as they are now. The GPU copies them to a buffer, so nothing blocks. */
  async read(sources: [texture: Texture, size: number][]): Promise<ArrayBuffer[]> {
    const { gl } = this;
    const target = gl.PIXEL_PACK_BUFFER;
    const buffers = sources.map(([texture, size], index) => {
      const buffer = gl.createBuffer();
      const texels = texelsFor(size);
      gl.bindBuffer(target, buffer);
      gl.bufferData(target, 16 * (texels > WIDTH ? WIDTH * Math.ceil(texels / WIDTH) : texels), gl.STREAM_READ);
      if (index === 0) waitForDraws(gl, this.#spare);
      for (const { layer, width, height } of bandsOf(0, texels)) {
        texture.attach(layer);
        gl.readPixels(0, 0, width, height, gl.RGBA_INTEGER, gl.INT, 16 * LAYER * layer);
      }
      return buffer;
    });
    try {
      await this.finished();
      const all = sources.map(([, size], index) => {
        const words = new Int32Array(size);
        gl.bindBuffer(target, buffers[index] as WebGLBuffer);
        gl.getBufferSubData(target, 0, words);
        return words.buffer;
      });
      this.check(); // a lost context gives zeros
      return all;
    } finally {
      for (const buffer of buffers) gl.deleteBuffer(buffer);
    }
  }

  /** Passes whose text is the same share one. */
  link(code: string, node: string): Promise<Linked> {
    const linked = this.programs.get(code) ?? this.#link(code, node);
    this.programs.set(code, linked);
    return linked;
  }

  async #link(code: string, node: string): Promise<Linked> {
    const { gl } = this;
    const parallel = gl.getExtension("KHR_parallel_shader_compile");
    const shader = this.#shader(gl.FRAGMENT_SHADER, code);
    const program = gl.createProgram();
    gl.attachShader(program, this.#vertexShader);
    gl.attachShader(program, shader);
    gl.linkProgram(program);
    // Asking for the outcome any sooner would block until this one is done.
    await (parallel
      ? this.#until(() => gl.getProgramParameter(program, parallel.COMPLETION_STATUS_KHR))
      : this.finished());
    if (!gl.getProgramParameter(program, gl.LINK_STATUS)) {
      this.check();
      const cause = (gl.getShaderInfoLog(shader) || gl.getProgramInfoLog(program))?.split("\n", 1)[0];
      throw new TensorlapError("shader", `The shader for ${node} did not compile: ${cause}. Run the model on WASM.`);
    }
    gl.useProgram(program);
    gl.uniform1iv(
      gl.getUniformLocation(program, "textures"),
      times(MOST_TEXTURES, (unit) => unit),
    );
    return { program, parameters: gl.getUniformLocation(program, "parameters") };
  }

  #shader(type: number, code: string): WebGLShader {
    const shader = this.gl.createShader(type);
    this.check();
    this.gl.shaderSource(shader as WebGLShader, code);
    this.gl.compileShader(shader as WebGLShader);
    return shader as WebGLShader;
  }

  /** WebGL has no events for its work. A timer that a message has set is not slowed, as one that a timer has set is. */
  async #until(isDone: () => boolean): Promise<void> {
    const start = performance.now();
    const { port1, port2 } = new MessageChannel();
    try {
      do {
        if (performance.now() - start > EAGER_MS) await new Promise((resolve) => setTimeout(resolve, 1));
        await new Promise((resolve) => {
          port1.onmessage = resolve;
          port2.postMessage(null);
        });
        this.check();
      } while (!isDone());
    } finally {
      port1.close();
    }
  }
}
