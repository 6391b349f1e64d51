// tensorlap's own runtime, from the very files that users get.

import { probeWebgl, type Renderer } from "../../../loader/renderers";
import type { Run } from "../../../loader/running";
import type * as library from "../../../runtime";
import type { Cause, Model, Profile, Recipe, Stages } from "../../api/types";
import { addressOf } from "../downloads";
import { MOST_SHAPES, nodeNamer } from "../node-names";
import {
  type Description,
  Fault,
  type HostTensor,
  type Infer,
  type NodeValues,
  type Pause,
  type Runtime,
} from "../runtime";
import { requireWebgpu, whenLost } from "../webgpu";
import { profile } from "./profiler";
import { asHostTensor, asInputs } from "./tensors";

const CAUSES: Partial<Record<library.ErrorCode, Cause>> = {
  unsupported: "unsupported",
  unavailable: "missing",
  download: "download",
  memory: "memory",
  shader: "shader",
  lost: "lost",
};

/** Rethrows what the library rejected with. */
function fail(error: library.TensorlapError): never {
  const cause = CAUSES[error.code];
  throw cause ? new Fault(cause, error.message.replace(/\.$/, "")) : error;
}

export class Adapter implements Runtime {
  readonly lost: Promise<never>;
  #onLost!: (fault: Fault) => void;
  #library!: typeof library;
  #recipe!: Recipe;
  #bundle!: Model;
  #renderer: Renderer | undefined;
  #model!: library.Model;

  constructor() {
    this.lost = new Promise((_, reject) => {
      this.#onLost = reject;
    });
  }

  async prepare(recipe: Recipe, model: Model): Promise<void> {
    [this.#recipe, this.#bundle] = [recipe, model];
    const modules = await Promise.all(this.files().map((url) => import(/* @vite-ignore */ url))).catch(
      (error: Error) => {
        throw new Fault("download", `The runtime could not be fetched: ${error.message}`);
      },
    );
    this.#library = modules[this.files().findIndex((url) => url.endsWith("/index.js"))];
  }

  async start(): Promise<void> {
    if (this.#recipe.backend === "webgpu") this.#renderer = await requireWebgpu();
    if (this.#recipe.backend !== "webgl") return;
    try {
      this.#renderer = probeWebgl();
    } catch (error) {
      throw new Fault("missing", (error as Error).message);
    }
  }

  /** The library rejects on every fault of the GPU, so there is nothing to look out for. */
  async watch(): Promise<void> {}

  async checkHealth(): Promise<void> {}

  async download(cache: RequestCache): Promise<() => Promise<Infer>> {
    const { manifest } = this.#bundle;
    const shapes = manifest.reference.samples[0]?.inputs.map(({ name, shape }) => [name, shape]);
    let onDownloaded!: () => void;
    const downloaded = new Promise<void>((resolve) => {
      onDownloaded = resolve;
    });
    const loading = this.#library
      .load("model.json", {
        shapes: shapes && Object.fromEntries(shapes),
        backend: this.#recipe.backend as library.BackendName,
        ...(this.#isOnGpu
          ? { tiling: this.#recipe.tiling ?? undefined, half: this.#recipe.half }
          : { threads: this.#recipe.threads ?? undefined }),
        fetch: (url, init) => fetch(addressOf(this.#bundle, url.split("/").at(-1) ?? ""), { ...init, cache }),
        onDownloaded,
      })
      .catch(fail);
    await Promise.race([downloaded, loading]);
    return async () => {
      this.#model = await loading;
      if (this.#recipe.backend === "webgpu") whenLost(this.#model.device).then(this.#onLost);
      return (inputs) => this.#infer(inputs);
    };
  }

  readonly runEntry: Run = (inputs, entry) => this.#model.run(inputs, { entry }).catch(fail);

  profile(inputs: readonly HostTensor[], pause: Pause): Promise<Profile> {
    return profile(this.#model, this.#bundle.manifest, asInputs(inputs), pause).catch(fail);
  }

  async capture(inputs: readonly HostTensor[]): Promise<NodeValues[]> {
    const namesOf = nodeNamer(this.#bundle.manifest);
    return (await this.#model.trace(asInputs(inputs)).catch(fail)).map(
      ({ node, op, tfjs, inputs: shapes, outputs }) => ({
        ...namesOf(node, op),
        op,
        inputs: shapes.slice(0, MOST_SHAPES).map((shape) => [...shape]),
        // What they are compared with goes by the names in model.json.
        outputs: tfjs === null ? [] : outputs.map((output) => asHostTensor(`${tfjs}:${output.index}`, output)),
      }),
    );
  }

  async stages(): Promise<Stages> {
    throw new Fault("unsupported", "A chain runs on TF.js");
  }

  nudge(): never {
    throw new Fault("unsupported", "The cpu backend is TF.js's");
  }

  describe(): Description {
    const { name = null, software = false } = this.#renderer ?? {};
    const threads = this.#isOnGpu ? null : (this.#model?.usage.threads ?? 1);
    return { tfjs: null, flags: {}, renderer: name, software, threads, precision: this.#recipe.half ? 16 : 32 };
  }

  /** Those that every model needs on this backend, and any others that this one has fetched. */
  files(): string[] {
    const always = new RegExp(`/(index|(shared|${this.#recipe.backend})-.{8})\\.js$`);
    const all = RUNTIME_FILES.map((url) => new URL(url, location.href).href);
    return all.filter((url) => always.test(url) || performance.getEntriesByName(url).length);
  }

  usage(): ReturnType<Runtime["usage"]> {
    const { bytes, shaders } = this.#model.usage;
    return this.#isOnGpu
      ? { gpuBytes: bytes, shaders, tensors: 0 }
      : { gpuBytes: null, wasmBytes: bytes, shaders: null, tensors: 0 };
  }

  watchPeak(): () => number | null {
    return () => (this.#isOnGpu ? this.#model.usage.peakBytes : null);
  }

  get #isOnGpu(): boolean {
    return this.#recipe.backend !== "wasm";
  }

  async #infer(inputs: readonly HostTensor[]): Promise<HostTensor[]> {
    const outputs = await this.#model.run(asInputs(inputs)).catch(fail);
    return this.#bundle.manifest.outputs.flatMap(({ name }) =>
      outputs[name] ? asHostTensor(name, outputs[name]) : [],
    );
  }
}
