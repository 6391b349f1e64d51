// Which of the user's nodes is running, and what each gave. TF.js publishes the second, and only for graph models.
import type { GraphModel } from "@tensorflow/tfjs-converter";
import type { Tensor } from "@tensorflow/tfjs-core";
import type { Tf } from "../../../loader/tfjs/library";
import { asHostTensor, type Loaded } from "../../../loader/tfjs/models";
import type { Manifest } from "../../api/types";
import { LONGEST_NAME, MOST_SHAPES, nodeNamer } from "../node-names";
import type { NodeValues } from "../runtime";

export interface Origin {
  node: string;
  layer: string;
  op: string;
  /** Whether it works in JavaScript, with no kernel, once its inputs have been read. */
  isDynamic: boolean;
}

interface GraphNode {
  name: string;
  op: string;
  category: string;
  inputNames: string[];
}

interface Executor {
  graph: { nodes: Record<string, GraphNode> };
  functionExecutorMap: Record<string, Executor>;
  cloneAndKeepTensor(tensor: Tensor | null): Tensor | null;
}

interface Layer {
  name: string;
  layers?: Layer[];
  getClassName(): string;
  call(inputs: Tensor | Tensor[], options: unknown): Tensor | Tensor[];
}

export const shapesOf = (tensors: readonly (Tensor | null | undefined)[]): number[][] =>
  tensors.flatMap((tensor) => (tensor?.shape ? [tensor.shape] : [])).slice(0, MOST_SHAPES);

/** Calls back as each node starts, those inside loops too. */
export function followNodes({ model }: Loaded, manifest: Manifest, onNode: (origin: Origin) => void): void {
  if (manifest.layout === "layers") {
    aroundLayers(model as unknown as Layer, (origin, call) => {
      onNode(origin);
      return call();
    });
    return;
  }
  const originOf = origins(manifest);
  for (const node of executorsOf(model).flatMap((x) => Object.values(x.graph.nodes))) {
    const [{ category }, origin] = [node, originOf(node)];
    // The executor has no hook, but it reads this once for each node, just before running it.
    Object.defineProperty(node, "category", {
      get() {
        onNode(origin);
        return category;
      },
    });
  }
}

/** Each node outside loops and branches, with its outputs. */
export async function captureNodes(tf: Tf, loaded: Loaded, manifest: Manifest, feed: Tensor[]): Promise<NodeValues[]> {
  const kept = await (manifest.layout === "layers" ? keptByLayer : keptByNode)(tf, loaded, manifest, feed);
  const nodes: NodeValues[] = [];
  for (const { origin, inputs, outputs } of kept) {
    const { node, layer, op } = origin;
    const read = outputs.flatMap((tensor, index) => (tensor ? asHostTensor(tensor, `${node}:${index}`) : []));
    nodes.push({ node, layer, op, inputs, outputs: await Promise.all(read) });
  }
  tf.dispose(kept.map(({ outputs }) => outputs));
  return nodes;
}

interface Kept {
  origin: Origin;
  inputs: number[][];
  outputs: Tensor[];
}

async function keptByNode(tf: Tf, { model, execute }: Loaded, manifest: Manifest, feed: Tensor[]): Promise<Kept[]> {
  tf.env().set("KEEP_INTERMEDIATE_TENSORS", true);
  // TF.js disposes a table's handle and goes on using its id, so its own copying would throw.
  for (const each of executorsOf(model)) {
    each.cloneAndKeepTensor = (tensor) => (tensor && !tensor.isDisposed ? tf.keep(tensor.clone()) : null);
  }
  tf.dispose(await execute(feed));
  const tensors = (model as Pick<GraphModel, "getIntermediateTensors">).getIntermediateTensors();
  const [{ nodes }, originOf] = [executorsOf(model)[0].graph, origins(manifest)];
  return Object.entries(tensors).flatMap(([name, outputs]) => {
    const node = nodes[name];
    if (!node?.inputNames.length || !outputs) return [];
    const inputs = node.inputNames.map((input) => {
      const [from = "", index = 0] = input.split(":");
      return tensors[from]?.[Number(index)] ?? feed[manifest.inputs.findIndex((port) => port.name === from)];
    });
    return { origin: originOf(node), inputs: shapesOf(inputs), outputs };
  });
}

async function keptByLayer(tf: Tf, { model, execute }: Loaded, _: Manifest, feed: Tensor[]): Promise<Kept[]> {
  const kept: Kept[] = [];
  const restore = aroundLayers(model as unknown as Layer, (origin, call, inputs) => {
    const outputs = call();
    const uses = kept.filter((each) => each.origin.layer === origin.layer).length;
    kept.push({
      origin: { ...origin, node: uses ? `${origin.node}.${uses + 1}` : origin.node },
      inputs: shapesOf(inputs),
      outputs: [outputs].flat().map((tensor) => tf.keep(tensor.clone())),
    });
    return outputs;
  });
  tf.dispose(await execute(feed));
  restore();
  return kept;
}

type Around = (origin: Origin, call: () => Tensor | Tensor[], inputs: Tensor[]) => Tensor | Tensor[];

/** Returns how to undo it. */
function aroundLayers(model: Layer, around: Around): () => void {
  const leaves = (layer: Layer, path: string): [Layer, string][] =>
    layer.layers?.flatMap((inner) => leaves(inner, path ? `${path}/${inner.name}` : inner.name)) ?? [[layer, path]];
  const all = leaves(model, "");
  for (const [layer, path] of all) {
    const [call, name] = [layer.call.bind(layer), path.slice(0, LONGEST_NAME)];
    const origin = { node: name, layer: name, op: layer.getClassName(), isDynamic: false };
    layer.call = (inputs, options) => around(origin, () => call(inputs, options), [inputs].flat());
  }
  return () => {
    for (const [layer] of all) Reflect.deleteProperty(layer, "call");
  };
}

/** The model's own, and those of its loops and branches. */
function executorsOf(model: Loaded["model"]): [Executor, ...Executor[]] {
  const top = (model as unknown as { executor: Executor }).executor;
  return [top, ...Object.values(top.functionExecutorMap)];
}

function origins(manifest: Manifest): (node: GraphNode) => Origin {
  const namesOf = nodeNamer(manifest);
  return ({ name, op, category }) => ({ ...namesOf(name, op), op, isDynamic: category === "dynamic" });
}
