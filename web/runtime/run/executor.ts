// Runs a graph stage by stage, with whatever could not be planned in between.
import { at, sizeOf, type Values } from "../arrays.js";
import { type Graph, type Node, nodeOf } from "../model/graph.js";
import { isLoop, isTrue } from "../plan/ops/control.js";
import { type Buffer, type Tensor, valuesOf } from "../plan/tensor.js";
import { hasBodies, keepOutputs, noSuchTensor, type Scope, Tracer } from "../plan/trace.js";
import type { Backend, Value } from "./backend.js";
import type { Profiler } from "./profile.js";
import { asTensor, type CompiledStage, type StageCache } from "./stage-cache.js";

export interface Request {
  /** For each result, whether it is wanted in JavaScript, and not in a buffer. */
  toHost: readonly boolean[];
  profile?: Profiler;
}

interface Inference extends Pick<Request, "profile"> {
  /** The buffers that it has made and must free. */
  buffers: Set<Buffer>;
}

type Named = Map<string, Value>;

const named = (graph: Graph, inputs: readonly Value[]): Named =>
  new Map(graph.parameters.map((name, index) => [name, at(inputs, index)]));

export const withOwnValues = (value: Value): Value => ({ ...value, values: value.values?.slice() });

export class Executor {
  readonly #backend: Backend;
  readonly #stages: StageCache;

  constructor(backend: Backend, stages: StageCache) {
    this.#backend = backend;
    this.#stages = stages;
  }

  /** Compiles the first stage for inputs of these shapes. */
  async prepare(graph: Graph, inputs: readonly Value[]): Promise<void> {
    await this.#stages.next(graph, null, named(graph, inputs)).program.compiling;
  }

  /** Each result has values or a buffer that nothing else shares. The inputs' arrays are free as soon as it returns. */
  async run(graph: Graph, given: readonly Value[], request: Request): Promise<Value[]> {
    const { program, plan, exports, dynamic, pending } = this.#stages.next(graph, null, named(graph, given));
    const isOneSubmission = !dynamic.length && !pending.length && plan.results.length === exports.size;
    const uploadsAtOnce = isOneSubmission && !program.compiling && !request.profile;
    const inputs = uploadsAtOnce ? given : given.map(withOwnValues);
    const inference = { profile: request.profile, buffers: new Set<Buffer>() };
    const wantedOnHost = graph.results.filter((_, index) => request.toHost[index]);
    try {
      const seen = new Set<Values>();
      const results: Value[] = [];
      for (const [index, result] of (await this.#execute(graph, inputs, inference, wantedOnHost)).entries()) {
        const { dtype, shape } = result;
        if (request.toHost[index] || dtype === "string") {
          const values = await this.#valuesOf(result);
          results.push({ dtype, shape, values: result.isKnown || seen.has(values) ? values.slice() : values });
          seen.add(values);
        } else {
          const { buffer: own } = result;
          results.push({ dtype, shape, buffer: own && inference.buffers.delete(own) ? own : await this.#copy(result) });
        }
      }
      return results;
    } finally {
      this.#freeAllBut([], inference.buffers);
    }
  }

  async #copy(value: Value): Promise<Buffer> {
    const buffer = { size: sizeOf(value.shape) };
    await this.#backend.allocate([buffer]);
    this.#backend.write(buffer, value);
    return buffer;
  }

  async #execute(
    graph: Graph,
    inputs: readonly Value[],
    inference: Inference,
    wantedOnHost: readonly string[] = [],
  ): Promise<Value[]> {
    let values = named(graph, inputs);
    let stage: CompiledStage | null = null;
    do {
      stage = this.#stages.next(graph, stage, values);
      const current: Named = await this.#runStage(stage, values, inference, wantedOnHost);
      for (const name of stage.awaited) {
        const value = current.get(name) as Value;
        const { dtype, shape } = value;
        current.set(name, { dtype, shape, values: await this.#valuesOf(value), isKnown: true });
      }
      for (const node of stage.dynamic) {
        const operands = node.inputs.map((name) => current.get(name) as Value);
        keepOutputs(current, node, await this.#runDynamic(node, operands, inference));
      }
      values = current;
    } while (stage.pending.length);
    return graph.results.map((name) => values.get(name) ?? noSuchTensor(name));
  }

  /** Gives the stage's exports. */
  async #runStage(
    stage: CompiledStage,
    values: Named,
    { profile, buffers }: Inference,
    wantedOnHost: readonly string[],
  ): Promise<Named> {
    const { program, plan } = stage;
    const computed = [...stage.exports].flatMap(([name, { storage }]) => (storage.writer ? name : []));
    const readers = hostReaders(stage);
    let results: Value[] = [];
    if (computed.length) {
      const feeds = stage.fed.map((name) => values.get(name) as Value);
      const toHost = computed.map((name) => readers.has(name) || wantedOnHost.includes(name));
      try {
        if (program.compiling) await program.compiling;
        if (profile) await profile.timeKernels(plan, program, feeds);
        results = await program.run(feeds, toHost);
      } finally {
        if (!stage.isCached) program.release();
      }
    }
    const exports: Named = new Map();
    for (const [name, tensor] of stage.exports) {
      const result = results[computed.indexOf(name)];
      const node = readers.get(name);
      if (result?.buffer) buffers.add(result.buffer);
      if (result && node) profile?.noteReadback(node, result);
      exports.set(name, result ?? passedOn(tensor, stage.given, values));
    }
    return exports;
  }

  async #runDynamic(node: Node, inputs: Value[], inference: Inference): Promise<Value[]> {
    if (!hasBodies(node)) return this.#runOnHost(node, inputs, inference.profile);
    if (isLoop(node)) return this.#loop(node, inputs, inference);
    const branch = node.bodies[(await this.#holds(at(inputs, 0))) ? "then_branch" : "else_branch"];
    return this.#execute(branch as Graph, inputs.slice(1), inference);
  }

  async #loop({ bodies }: Node, inputs: Value[], outer: Inference): Promise<Value[]> {
    const inference = { ...outer, buffers: new Set<Buffer>() };
    const { cond, body } = bodies as { cond: Graph; body: Graph };
    let state = inputs;
    try {
      while (await this.#holds(at(await this.#execute(cond, state, inference, cond.results), 0))) {
        state = await this.#execute(body, state, inference);
        this.#freeAllBut(state, inference.buffers);
      }
      return state;
    } finally {
      for (const buffer of inference.buffers) outer.buffers.add(buffer);
    }
  }

  async #runOnHost(node: Node, inputs: Value[], profile: Profiler | undefined): Promise<Value[]> {
    const read = async (value: Value): Promise<Tensor> =>
      asTensor({ dtype: value.dtype, shape: value.shape, values: await this.#valuesOf(value) }, true);
    const operands = await Promise.all(inputs.map(read));
    const run = (): Value[] =>
      new Tracer(this.#stages.planning).trace(node, operands).map((x) => {
        if (x.storage.writer) noSuchTensor(`${node.name} on strings`);
        return { dtype: x.storage.dtype, shape: x.shape, values: valuesOf(x).slice() };
      });
    return profile?.timeOnHost(node, inputs, run) ?? run();
  }

  async #holds(condition: Value): Promise<boolean> {
    const values = await this.#valuesOf(condition);
    return isTrue(condition.shape, () => values[0]);
  }

  async #valuesOf(value: Value): Promise<Values> {
    return value.values ?? this.#backend.read(value);
  }

  #freeAllBut(kept: readonly Value[], buffers: Set<Buffer>): void {
    for (const buffer of buffers) {
      if (kept.some((value) => value.buffer === buffer)) continue;
      buffers.delete(buffer);
      this.#backend.free(buffer);
    }
  }
}

/** The tensors that JavaScript reads after a stage, each with a node that needs it. */
function hostReaders({ awaited, dynamic, pending }: CompiledStage): Map<string, string> {
  const read = (node: Node): string[] => (hasBodies(node) ? node.inputs.slice(0, isLoop(node) ? 0 : 1) : node.inputs);
  return new Map([
    ...awaited.map(
      (name) => [name, pending.find(({ inputs }) => inputs.includes(name))?.name ?? nodeOf(name)] as const,
    ),
    ...dynamic.flatMap((node) => read(node).map((name) => [name, node.name] as const)),
  ]);
}

/** An export that no kernel computes: a weight, state, known values, or something that the stage was given. */
function passedOn({ storage, shape }: Tensor, given: Scope, values: Named): Value {
  const { dtype, buffer } = storage;
  if (storage.values || buffer) return { dtype, shape, buffer, values: storage.values, isKnown: !!storage.values };
  const [name = ""] = [...given].find(([, x]) => x.storage === storage) ?? [];
  return { ...(values.get(name) as Value), shape };
}
