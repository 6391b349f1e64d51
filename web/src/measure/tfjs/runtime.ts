import type { Engine, Model, Recipe } from "../../api/types";
import { probeWebgl, probeWebgpu } from "../gpu";
import { Fault, type HostTensor, type Infer, type ModelFiles, type Runtime } from "../runtime";
import { type LoadScript, loadTfjs, type Tf } from "./library";
import { loadModel } from "./models";
import { MONITORS, type Monitor } from "./monitors";
import { precompile } from "./precompile";

export class TfjsRuntime implements Runtime {
  readonly lost: Promise<never>;
  readonly #loadScript: LoadScript;
  #onLost!: (fault: Fault) => void;
  #tf!: Tf;
  #recipe!: Recipe;
  #manifest!: Model["manifest"];
  #monitor: Monitor | undefined;

  constructor(loadScript: LoadScript) {
    this.#loadScript = loadScript;
    this.lost = new Promise((_, reject) => {
      this.#onLost = reject;
    });
  }

  async prepare(recipe: Recipe, manifest: Model["manifest"]): Promise<void> {
    this.#recipe = recipe;
    this.#manifest = manifest;
    this.#tf = await loadTfjs(recipe.backend, manifest.layout, this.#loadScript);
    const env = this.#tf.env();
    if (recipe.backend === "webgl") {
      env.set("SOFTWARE_WEBGL_ENABLED", true);
      // This flag's only effect is to keep Safari off OffscreenCanvas, without which a worker has no canvas.
      if (typeof document === "undefined") env.set("IS_SAFARI", false);
    }
    if (recipe.backend === "wasm" && recipe.threads) this.#tf.wasm.setThreadsCount(recipe.threads);
    for (const [name, value] of Object.entries(recipe.flags)) {
      try {
        env.set(name, value);
      } catch {
        throw new Fault("error", `TF.js has no flag ${name} on this backend`);
      }
    }
  }

  async start(): Promise<void> {
    const tf = this.#tf;
    const { backend } = this.#recipe;
    // TF.js tells the reason only to the console.
    const warn = console.warn;
    let lastWarning = "";
    console.warn = (message) => {
      lastWarning = String(message);
    };
    const started = await tf.setBackend(backend).catch(() => false);
    console.warn = warn;
    if (!started) throw await this.#whyNot(lastWarning.split("\n", 1)[0]);
  }

  async load(files: ModelFiles): Promise<Infer> {
    const tf = this.#tf;
    const execute = await loadModel(tf, files, this.#manifest);
    const { backend, readback } = this.#recipe;
    let mustCompile = this.#recipe.precompile;
    return async (inputs) => {
      if (mustCompile) await precompile(tf, backend, execute, inputs);
      mustCompile = false;
      const feed = inputs.map((x) => tf.tensor(x.values, x.shape, x.dtype));
      const outputs = await execute(feed);
      const results = await Promise.all(
        outputs.map(async (output, index) => {
          const { dtype, shape } = output;
          return {
            name: this.#manifest.outputs[index]?.name,
            dtype,
            shape,
            values: readback === "sync" ? output.dataSync() : await output.data(),
          } as HostTensor;
        }),
      );
      tf.dispose([feed, outputs]);
      return results;
    };
  }

  async watch(): Promise<void> {
    this.#monitor = await MONITORS[this.#recipe.backend](this.#tf, this.#onLost);
  }

  describe(): Omit<Engine, "clock_ms"> {
    if (!this.#monitor) throw Error("The backend has not started");
    const flags = Object.entries(this.#tf.env().getFlags()).filter(
      ([, value]) => typeof value === "boolean" || Number.isFinite(value),
    );
    return { tfjs: this.#tf.version_core, flags: Object.fromEntries(flags), ...this.#monitor.traits };
  }

  usage(): ReturnType<Runtime["usage"]> {
    return {
      gpuBytes: this.#monitor?.gpuBytes() ?? null,
      shaders: this.#monitor?.shaders() ?? null,
      tensors: this.#tf.memory().numTensors,
    };
  }

  watchPeak(): () => number | null {
    let peak = 0;
    const look = (): number | null => {
      const held = this.#monitor?.gpuBytes() ?? null;
      peak = Math.max(peak, held ?? 0);
      return held && peak;
    };
    this.#monitor?.onAllocation?.(look);
    return look;
  }

  async checkHealth(): Promise<void> {
    await this.#monitor?.checkHealth();
  }

  async #whyNot(warning: string | undefined): Promise<Fault> {
    const { backend } = this.#recipe;
    try {
      if (backend === "webgpu") await probeWebgpu();
      if (backend === "webgl") probeWebgl();
      if (backend === "wasm" && typeof WebAssembly === "undefined") throw Error("This browser has no WebAssembly");
    } catch (error) {
      return new Fault("missing", (error as Error).message);
    }
    return new Fault("error", `The backend did not start: ${warning || "TF.js gave no reason"}`);
  }
}
