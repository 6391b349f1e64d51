// The parts of TF.js's model.json that are read here. It is protobuf's JSON form of a GraphDef, and a list of weights.
import type { DType } from "../arrays.js";

export interface ShapeJson {
  dim?: { size?: string | number }[];
  unknownRank?: boolean;
}

type Bytes = string | number[];

export interface AttrJson {
  i?: string | number;
  f?: string | number;
  b?: boolean;
  s?: Bytes;
  type?: string | number;
  shape?: ShapeJson;
  func?: { name: string };
  list?: { i?: (string | number)[]; f?: number[]; s?: Bytes[] };
}

export interface NodeJson {
  name: string;
  op: string;
  input?: string[];
  attr?: Record<string, AttrJson>;
}

export interface FunctionJson {
  signature: { name: string; inputArg?: { name: string }[]; outputArg?: { name: string }[] };
  nodeDef?: NodeJson[];
  ret: Record<string, string>;
}

type PortsJson = Record<string, { name: string; dtype?: string | number; tensorShape?: ShapeJson }>;

export interface SignatureJson {
  inputs?: PortsJson;
  outputs?: PortsJson;
}

interface WeightJson {
  name: string;
  shape: number[];
  dtype: DType;
  quantization?: { dtype: string; min?: number; scale?: number };
}

export interface GroupJson {
  paths: string[];
  /** Of each shard, in base64. Only our converter writes them. */
  sha256?: string[];
  weights: WeightJson[];
}

export interface ModelJson {
  format?: string;
  /** A shipped package leaves it out if it has a graph of our own. */
  modelTopology?: { node?: NodeJson[]; library?: { function?: FunctionJson[] } };
  modelInitializer?: { node: NodeJson[] };
  /** Where the graph for our runtime is. TF.js ignores it. */
  tensorlapGraph?: { path: string; sha256?: string };
  signature?: SignatureJson;
  userDefinedMetadata?: { signature?: SignatureJson } & Record<string, unknown>;
  weightsManifest?: GroupJson[];
}

// Early converters wrote a type's number.
const NUMBERED = "INVALID FLOAT DOUBLE INT32 UINT8 INT16 INT8 STRING COMPLEX64 INT64 BOOL".split(" ");

export const typeName = (type: string | number): string =>
  typeof type === "number" ? `DT_${NUMBERED[type] ?? type}` : type;

/** The type that a tensor of TensorFlow's type is held in, if there is one. */
export function heldAs(name: string): DType | undefined {
  if (/^DT_(FLOAT|DOUBLE|HALF)$/.test(name)) return "float32";
  if (/^DT_U?INT/.test(name)) return "int32";
  return ({ DT_BOOL: "bool", DT_STRING: "string" } as const)[name];
}

/** As our converter lists it in the metadata. */
export interface StateJson {
  input: string;
  output: string;
  dtype: Exclude<DType, "string">;
  shape: number[];
  initial: number | string | (number | string)[];
}

export const stateIn = (metadata: Record<string, unknown> = {}): StateJson[] =>
  (metadata.tensorlap as { state?: StateJson[] } | undefined)?.state ?? [];
