import { at, type DType, type Shape, type Values } from "./arrays.js";
import { type Inputs, readInputs, type Tensor } from "./inputs.js";
import { type Graph, nodeOf } from "./model/graph.js";
import type { Port } from "./model/ports.js";
import { checkOptions, RUN_OPTIONS } from "./options.js";
import type { Usage, Value } from "./run/backend.js";
import type { Executor, Request } from "./run/executor.js";
import type { Profile } from "./run/profile.js";
import type { WebGpuBackend } from "./webgpu/backend.js";
import { hasTimer } from "./webgpu/timing.js";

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
  readonly device: GPUDevice;
  readonly usage: Usage;
  /** Calls may overlap. An input's array may be changed once this has returned, and its buffer once it has resolved. */
  run(inputs: Inputs, options?: { outputs?: "arrays" }): Promise<Record<string, Output>>;
  /** Leaves each output but strings in a new buffer, which is the caller's to destroy. */
  run(inputs: Inputs, options: { outputs: "buffers" }): Promise<Record<string, Output<GPUBuffer | string[]>>>;
  /** Times each kernel of one inference: by the GPU's own timer, or else by waiting for the GPU after each. */
  profile(inputs: Inputs): Promise<Profile & { timer: "gpu" | "wait" }>;
  /** What each node outside loops and branches gives, in the order they run. */
  trace(inputs: Inputs): Promise<NodeOutputs[]>;
  /** Frees the model's buffers. The device stays usable. */
  dispose(): void;
}

export interface Parts extends Pick<Model, "inputs" | "outputs" | "metadata"> {
  graph: Graph;
  backend: WebGpuBackend;
  executor: Executor<GPUBuffer>;
}

const asOutput = ({ dtype, shape, values, buffer }: Value<GPUBuffer>): Output<never> => ({
  dtype,
  shape: [...shape],
  data: (values ?? buffer) as never,
});

export function loadedModel({ graph, backend, executor, ...declared }: Parts): Model {
  const execute = (which: Graph, inputs: Inputs, request: Request): Promise<Value<GPUBuffer>[]> => {
    backend.watch.check();
    return executor.run(which, readInputs(declared.inputs, inputs), request);
  };
  let everyNode: Graph | undefined;

  return {
    ...declared,
    device: backend.device,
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
      return { ...profile, timer: hasTimer(backend.device) ? "gpu" : "wait" };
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
}
