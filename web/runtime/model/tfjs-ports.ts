// A model's inputs and outputs, as its model.json declares them.
import { TensorlapError } from "../errors.js";
import { nodeOf, type Port } from "./graph.js";
import { heldAs, type ModelJson, type ShapeJson, typeName } from "./tfjs-format.js";

/** A port, and the tensor of the graph that it stands for. */
export type Connection = [port: Port, reference: string];

export function readPorts(json: ModelJson): { inputs: Connection[]; outputs: Connection[] } {
  const nodes = json.modelTopology?.node ?? [];
  const signature = json.userDefinedMetadata?.signature ?? json.signature;
  const orElse = (declared: NonNullable<typeof signature>["inputs"], find: () => typeof nodes) =>
    Object.keys(declared ?? {}).length
      ? Object.entries(declared ?? {})
      : find().map(({ name }) => [name, { name, dtype: undefined, tensorShape: undefined }] as const);
  const attrsOf = (reference: string) => nodes.find(({ name }) => name === nodeOf(reference))?.attr ?? {};

  const placeholders = () => nodes.filter(({ op }) => op === "Placeholder");
  const inputs = orElse(signature?.inputs, placeholders).map(([key, { name, dtype, tensorShape }]): Connection => {
    const attrs = attrsOf(name);
    return [port(key, attrs.dtype?.type ?? dtype, attrs.shape?.shape ?? tensorShape), name];
  });
  const ends = () => {
    const read = new Set(nodes.flatMap(({ input = [] }) => input.map((name) => nodeOf(name.replace("^", "")))));
    return nodes.filter(({ name, op, input }) => !read.has(name) && input?.length && op !== "NoOp");
  };
  const outputs = orElse(signature?.outputs, ends).map(([key, { name, dtype, tensorShape }]): Connection => {
    const attrs = attrsOf(name);
    return [port(key, dtype ?? (attrs.DstT ?? attrs.output_type ?? attrs.T)?.type, tensorShape), name];
  });
  return { inputs, outputs };
}

function port(name: string, type: string | number = "DT_FLOAT", shape: ShapeJson | undefined): Port {
  const dtype = heldAs(typeName(type));
  if (!dtype) {
    throw new TensorlapError("unsupported", `The tensorlap runtime cannot take or give ${name}, a ${typeName(type)}.`);
  }
  const sizes = (shape?.dim ?? []).map(({ size = 0 }) => (Number(size) > 0 ? Number(size) : null));
  return { name, dtype, shape: !shape || shape.unknownRank ? null : sizes };
}
