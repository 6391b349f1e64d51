// TF.js's two kinds of model, behind one function.

import type { GraphModel } from "@tensorflow/tfjs-converter";
import type { io, Tensor } from "@tensorflow/tfjs-core";
import type { LayersModel } from "@tensorflow/tfjs-layers";
import type { Description, Port } from "../description";
import type { Tf } from "./library";

export interface HostTensor {
  name: string;
  dtype: Port["dtype"];
  shape: number[];
  values: Float32Array | Int32Array | Uint8Array | string[] | number[];
}

export interface ModelFiles {
  description: unknown;
  shards: ArrayBuffer[];
}

/** Inputs and outputs are in the manifest's order. */
export type Execute = (inputs: Tensor[]) => Tensor[] | Promise<Tensor[]>;

export interface Loaded {
  model: GraphModel<io.IOHandlerSync> | LayersModel;
  execute: Execute;
}

export type Signature = Pick<Description, "layout" | "inputs" | "outputs">;

export const asTensors = (tf: Tf, inputs: readonly HostTensor[]): Tensor[] =>
  inputs.map((x) => tf.tensor(x.values, x.shape, x.dtype));

export async function asHostTensor(tensor: Tensor, name = "", sync = false): Promise<HostTensor> {
  const { dtype, shape } = tensor;
  return { name, dtype, shape, values: sync ? tensor.dataSync() : await tensor.data() } as HostTensor;
}

export async function loadModel(tf: Tf, files: ModelFiles, manifest: Signature): Promise<Loaded> {
  const json = files.description as Required<io.ModelJSON>;
  const artifacts = tf.io.getModelArtifactsForJSONSync(json, tf.io.getWeightSpecs(json.weightsManifest), files.shards);
  // A graph model may give its outputs in an object.
  const listed = (result: Tensor | Tensor[]): Tensor[] =>
    result instanceof tf.Tensor ? [result] : Object.values(result);
  if (manifest.layout === "layers") {
    const model = await tf.loadLayersModel(tf.io.fromMemory(artifacts));
    return { model, execute: (inputs) => listed(model.predict(inputs)) };
  }

  const model = tf.loadGraphModelSync(tf.io.fromMemorySync(artifacts));
  const names = manifest.outputs.map(({ name }) => name);
  // executeAsync is slower, and needed only where a shape or a branch depends on the data.
  let needsAsync = false;
  const execute: Execute = (inputs) => {
    const feed = Object.fromEntries(inputs.map((input, index) => [manifest.inputs[index]?.name, input]));
    try {
      if (!needsAsync) return listed(model.execute({ ...feed }, names));
    } catch (error) {
      if (!String(error).includes("executeAsync")) throw error;
      needsAsync = true;
    }
    return model.executeAsync(feed, names).then(listed);
  };
  return { model, execute };
}
