import { probeWebgl } from "../../../loader/renderers";
import type { Tf } from "../../../loader/tfjs/library";
import type { ModelFiles } from "../../../loader/tfjs/models";
import { asHostTensor, asTensors, type Loaded, loadModel } from "../../../loader/tfjs/models";
import { precompile } from "../../../loader/tfjs/precompile";
import {
  type Backend,
  backendsOf,
  type Layout,
  type Manifest,
  type Model,
  type Profile,
  type Recipe,
  type Stages,
} from "../../api/types";
import { downloadModel } from "../downloads";
import {
  asFault,
  type Description,
  Fault,
  type HostTensor,
  type Infer,
  type LoadScript,
  type NodeValues,
  type Pause,
  type Runtime,
} from "../runtime";
import { requireWebgpu } from "../webgpu";
import { type Chain, loadChain } from "./chain";
import { loadTfjs, scriptsFor, wasmBinary } from "./library";
import { MONITORS, type Monitor } from "./monitors";
import { captureNodes } from "./nodes";
import { nudgeKernels } from "./nudge";
import { profile } from "./profiler";

export class Adapter implements Runtime {
  readonly lost: Promise<never>;
  tf!: Tf;
  readonly #loadScript: LoadScript;
  #onLost!: (fault: Fault) => void;
  #recipe!: Recipe;
  #backends!: Backend[];
  #model!: Model;
  #manifest!: Manifest;
  #loaded!: Loaded;
  #chain!: Chain;
  readonly #monitors: Monitor[] = [];

  constructor(loadScript: LoadScript) {
    this.#loadScript = loadScript;
    this.lost = new Promise((_, reject) => {
      this.#onLost = reject;
    });
  }

  async prepare(recipe: Recipe, model: Model): Promise<void> {
    if (model.manifest.is_for_own_runtime_alone) throw new Fault("unsupported", "It has no graph for TF.js");
    [this.#model, this.#manifest] = [model, model.manifest];
    await this.loadLibrary(recipe, model.manifest.layout);
  }

  /** The part of `prepare` that needs no model. */
  async loadLibrary(recipe: Recipe, layout: Layout): Promise<void> {
    this.#recipe = recipe;
    this.#backends = [...new Set(backendsOf(recipe))];
    this.tf = await loadTfjs(this.#backends, layout, this.#loadScript);
    const env = this.tf.env();
    if (this.#backends.includes("webgl")) {
      env.set("SOFTWARE_WEBGL_ENABLED", true);
      // This flag's only effect is to keep Safari off OffscreenCanvas, without which a worker has no canvas.
      if (typeof document === "undefined") env.set("IS_SAFARI", false);
    }
    if (this.#backends.includes("wasm") && recipe.threads) this.tf.wasm.setThreadsCount(recipe.threads);
    for (const [name, value] of Object.entries(recipe.flags)) {
      try {
        env.set(name, value);
      } catch {
        throw new Fault("error", `TF.js has no flag ${name} on this backend`);
      }
    }
  }

  async start(): Promise<void> {
    for (const backend of this.#backends) {
      // TF.js asks for an adapter only once, and a first request may go unanswered.
      if (backend === "webgpu") await requireWebgpu();
      // TF.js tells the reason only to the console.
      const warn = console.warn;
      const warnings: string[] = [];
      console.warn = (message) => warnings.push(String(message).split("\n", 1)[0] as string);
      const started = await this.tf.setBackend(backend).catch(() => false);
      console.warn = warn;
      if (!started) throw whyNot(backend, warnings);
    }
  }

  async watch(): Promise<void> {
    for (const backend of this.#backends) {
      if (this.tf.getBackend() !== backend) await this.tf.setBackend(backend);
      this.#monitors.push(await MONITORS[backend](this.tf, this.#onLost));
    }
  }

  async download(cache: RequestCache): Promise<() => Promise<Infer>> {
    const folders = this.#recipe.chain.length ? this.#manifest.parts.map(({ folder }) => `${folder}/`) : [""];
    const files = await Promise.all(folders.map((folder) => downloadModel(this.#model, cache, folder)));
    return () => this.#load(files);
  }

  /** One model's files, or for a chain each part's. */
  async #load(files: readonly ModelFiles[]): Promise<Infer> {
    const { backend, chain } = this.#recipe;
    if (chain.length) {
      this.#chain = await loadChain(this.tf, files, this.#manifest, chain);
      return this.#chain.infer;
    }
    this.#loaded = await loadModel(this.tf, files[0] as ModelFiles, this.#manifest);
    let mustCompile = this.#recipe.precompile;
    return async (inputs) => {
      if (mustCompile) await precompile(this.tf, backend, this.#loaded.execute, inputs);
      mustCompile = false;
      return this.#infer(inputs);
    };
  }

  profile(inputs: readonly HostTensor[], pause: Pause): Promise<Profile> {
    const infer = (onExecuted: () => void): Promise<unknown> => this.#infer(inputs, onExecuted);
    const isSoftware = this.describe().software;
    return profile(this.tf, { loaded: this.#loaded, manifest: this.#manifest, isSoftware, infer }, pause);
  }

  async capture(inputs: readonly HostTensor[]): Promise<NodeValues[]> {
    const feed = asTensors(this.tf, inputs);
    const nodes = await captureNodes(this.tf, this.#loaded, this.#manifest, feed);
    this.tf.dispose(feed);
    return nodes;
  }

  stages(inputs: readonly HostTensor[], pause: Pause): Promise<Stages> {
    return this.#chain.stages(inputs, pause);
  }

  nudge(size: number, seed: number): () => void {
    return nudgeKernels(this.tf, size, seed);
  }

  describe(): Description {
    const traits = this.#monitors.map((monitor) => monitor.traits);
    if (!traits.length) throw Error("The backend has not started");
    const flags = Object.entries(this.tf.env().getFlags()).filter(
      ([, value]) => typeof value === "boolean" || Number.isFinite(value),
    );
    return {
      tfjs: this.tf.version_core,
      flags: Object.fromEntries(flags),
      renderer: traits.find(({ renderer }) => renderer)?.renderer ?? null,
      software: traits.some(({ software }) => software),
      threads: traits.find(({ threads }) => threads)?.threads ?? null,
      precision: traits.some(({ precision }) => precision === 16) ? 16 : 32,
    };
  }

  files(): string[] {
    const binaries = this.#backends.includes("wasm") ? [wasmBinary(this.tf)] : [];
    return [...scriptsFor(this.#backends, this.#manifest.layout), ...binaries];
  }

  usage(): ReturnType<Runtime["usage"]> {
    return {
      gpuBytes: this.#total("gpuBytes"),
      shaders: this.#total("shaders"),
      tensors: this.tf.engine().state.numTensors,
    };
  }

  watchPeak(): () => number | null {
    let peak = 0;
    const look = (): number | null => {
      const held = this.#total("gpuBytes");
      peak = Math.max(peak, held ?? 0);
      return held && peak;
    };
    for (const monitor of this.#monitors) monitor.onAllocation?.(look);
    return look;
  }

  async checkHealth(): Promise<void> {
    for (const monitor of this.#monitors) await monitor.checkHealth();
  }

  async #infer(inputs: readonly HostTensor[], onExecuted?: () => void): Promise<HostTensor[]> {
    const feed = asTensors(this.tf, inputs);
    const outputs = await this.#loaded.execute(feed);
    onExecuted?.();
    const isSync = this.#recipe.readback === "sync";
    const results = await Promise.all(
      outputs.map((output, index) => asHostTensor(output, this.#manifest.outputs[index]?.name, isSync)),
    );
    this.tf.dispose([feed, outputs]);
    return results;
  }

  #total(figure: "gpuBytes" | "shaders"): number | null {
    const known = this.#monitors.flatMap((monitor) => monitor[figure]() ?? []);
    return known.length ? known.reduce((a, b) => a + b) : null;
  }
}

function whyNot(backend: Backend, warnings: readonly string[]): Fault {
  try {
    if (backend === "webgl") probeWebgl();
    if (backend === "wasm" && typeof WebAssembly === "undefined") throw Error("This browser has no WebAssembly");
  } catch (error) {
    return new Fault("missing", (error as Error).message);
  }
  if (warnings.some((each) => /fetch|serve the `.wasm`/.test(each)))
    return new Fault("download", "The WASM binary could not be fetched");
  return asFault(`The backend did not start: ${warnings.at(-1) || "TF.js gave no reason"}`);
}
