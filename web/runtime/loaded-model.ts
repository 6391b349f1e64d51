import { at, type DType, type Shape, type Values } from "./arrays.js";
import { TensorlapError } from "./errors.js";
import { checkGuards } from "./guards.js";
import { type Inputs, readInputs, type Tensor } from "./inputs.js";
import { type Graph, nodeOf } from "./model/graph.js";
import type { Port } from "./model/ports.js";
import { checkOptions, RUN_OPTIONS } from "./options.js";
import type { Backend, BackendName, Usage, Value } from "./run/backend.js";
import type { Executor, Request } from "./run/executor.js";
import type { Profile } from "./run/profile.js";
import { download, upload } from "./transfers.js";

export interface Output<Data = Values> extends Tensor<Data> {
  dtype: DType;
}

export interface NodeOutputs {
  node: string;
  op: string;
  inputs: Shape[];
  /** Those that the graph reads, by their index among the node's. */
  outputs: (Output & { index: number })[];
}

export interface Model {
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
  /** model.json's `userDefinedMetadata`. */
  readonly metadata: Record<string, unknown>;
  /** What it runs on. */
  readonly backend: BackendName;
  /** That of its buffers. Reading it throws if the browser has no WebGPU, or WASM was asked for. */
  readonly device: GPUDevice;
  readonly usage: Usage;
  /** Calls may overlap. An input's array may be changed once this has returned, and its buffer once it has resolved. */
  run(inputs: Inputs, options?: { outputs?: "arrays" }): Promise<Record<string, Output>>;
  /** Leaves each output but strings in a new buffer, which is the caller's to destroy. */
  run(inputs: Inputs, options: { outputs: "buffers" }): Promise<Record<string, Output<GPUBuffer | string[]>>>;
  /** Times each kernel of one inference: by the GPU's own timer, by waiting for the GPU after each, or on the CPU. */
  profile(inputs: Inputs): Promise<Profile & { timer: Backend<never>["timer"] }>;
  /** What each node outside loops and branches gives, in the order they run. */
  trace(inputs: Inputs): Promise<NodeOutputs[]>;
  /** Frees the model's memory and ends its threads. The device stays usable. */
  dispose(): void;
}

export interface Parts extends Pick<Model, "inputs" | "outputs" | "metadata"> {
  graph: Graph;
  backend: Backend<GPUBuffer>;
  device?: GPUDevice;
  executor: Executor<GPUBuffer>;
}

const asOutput = ({ dtype, shape, values, buffer }: Value<GPUBuffer>): Output<never> => ({
  dtype,
  shape: [...shape],
  data: (values ?? buffer) as never,
});

export function loadedModel({ graph, backend, device, executor, ...declared }: Parts): Model {
  const requireDevice = (): GPUDevice => {
    if (device) return device;
    throw new TensorlapError("unavailable", 'The model runs on WASM, and has no GPU. Load it with backend: "webgpu".');
  };
  const execute = async (which: Graph, inputs: Inputs, request: Request): Promise<Value<GPUBuffer>[]> => {
    backend.check();
    const given = readInputs(declared.inputs, inputs);
    checkGuards(declared.metadata, (name) => (inputs[name] as Tensor<unknown>).shape);
    if (backend.name === "webgpu" || !(request.staysOnDevice || given.some(({ buffer }) => buffer))) {
      return executor.run(which, given, request);
    }
    const gpu = requireDevice();
    const fetched = await Promise.all(given.map((value) => download(gpu, value)));
    const results = await executor.run(which, fetched, { ...request, staysOnDevice: false });
    return request.staysOnDevice ? results.map((value) => upload(gpu, value)) : results;
  };
  let everyNode: Graph | undefined;

  const model: Omit<Model, "device"> = {
    ...declared,
    backend: backend.name,
    get usage() {
      return backend.usage;
    },
    async run(inputs: Inputs, options: { outputs?: string } = {}) {
      checkOptions(options, RUN_OPTIONS);
      const results = await execute(graph, inputs, { staysOnDevice: options.outputs === "buffers" });
      return Object.fromEntries(declared.outputs.map(({ name }, index) => [name, asOutput(at(results, index))]));
    },
    async profile(inputs) {
      const profile: Profile = { steps: [], readbacks: [] };
      await execute(graph, inputs, { staysOnDevice: false, profile });
      return { ...profile, timer: backend.timer };
    },
    async trace(inputs) {
      everyNode ??= { ...graph, results: [...new Set([...graph.nodes.flatMap((x) => x.inputs), ...graph.results])] };
      const values = await execute(everyNode, inputs, { staysOnDevice: false });
      const byName = new Map(everyNode.results.map((name, index) => [name, at(values, index)]));
      const nodes = new Map<string, NodeOutputs>();
      for (const { name, op, inputs: read } of graph.nodes) {
        nodes.set(name, { node: name, op, inputs: read.map((each) => byName.get(each)?.shape ?? []), outputs: [] });
      }
      for (const [name, value] of byName) {
        nodes.get(nodeOf(name))?.outputs.push({ ...asOutput(value), index: Number(name.split(":")[1]) });
      }
      return [...nodes.values()];
    },
    dispose: () => backend.dispose(),
  };
  return Object.defineProperty(model, "device", { get: requireDevice, enumerable: Boolean(device) }) as Model;
}
