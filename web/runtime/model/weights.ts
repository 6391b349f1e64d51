// From the shards' bytes to arrays, one weight at a time.
import { sizeOf, type Values } from "../arrays.js";
import { TensorlapError } from "../errors.js";
import { type Download, ShardStream } from "./files.js";
import type { WeightGroup, WeightSpec } from "./format.js";

const ITEM_BYTES: Record<string, number> = { float32: 4, int32: 4, bool: 1, uint8: 1, uint16: 2, float16: 2 };
const LONGEST_STRING = 2 ** 28;

export interface ArrivingGroup {
  weights: WeightSpec[];
  stream: ShardStream;
}

export const requestWeights = (groups: readonly WeightGroup[], base: URL, download: Download): ArrivingGroup[] =>
  groups.map((group) => ({ weights: group.weights, stream: new ShardStream(group, base, download) }));

/** Calls back with each weight as soon as its bytes have arrived. Its array is lent only until that call has ended. */
export async function readWeights(
  groups: readonly ArrivingGroup[],
  onWeight: (spec: WeightSpec, values: Values) => Promise<void>,
): Promise<void> {
  const readGroup = async ({ weights, stream }: ArrivingGroup): Promise<void> => {
    for (const spec of weights)
      await onWeight(spec, await (spec.dtype === "string" ? readStrings : readNumbers)(spec, stream));
    await stream.expectEnd();
  };
  await Promise.all(groups.map(readGroup));
}

async function readStrings({ name, shape }: WeightSpec, stream: ShardStream): Promise<string[]> {
  const strings: string[] = [];
  const decoder: TextDecoder = new TextDecoder("utf-8", { ignoreBOM: true });
  for (let left = sizeOf(shape); left > 0; left--) {
    const length = new DataView((await stream.take(4)).buffer).getUint32(0, true);
    if (length > LONGEST_STRING) {
      throw new TensorlapError("download", `The shard that holds ${name} is damaged. Copy the model's files again.`);
    }
    strings.push(decoder.decode(await stream.take(length)));
  }
  return strings;
}

async function readNumbers({ name, shape, dtype, quantization }: WeightSpec, stream: ShardStream): Promise<Values> {
  const stored = quantization?.dtype ?? dtype;
  const itemBytes = ITEM_BYTES[stored];
  if (!itemBytes) {
    throw new TensorlapError("unsupported", `The tensorlap runtime cannot read ${name}, which is stored as ${stored}.`);
  }
  const count = sizeOf(shape);
  const bytes = await stream.take(count * itemBytes);
  if (!quantization) {
    return dtype === "bool" ? bytes : new (dtype === "int32" ? Int32Array : Float32Array)(bytes.buffer, 0, count);
  }
  const codes = itemBytes === 1 ? bytes : new Uint16Array(bytes.buffer, 0, count);
  const { min = 0, scale = 1 } = quantization;
  if (dtype === "int32") return Int32Array.from(codes, (code) => Math.round(code * scale + min));
  const values = new Float32Array(codes.length);
  const halves = stored === "float16" ? halfTable() : null;
  for (let index = 0; index < codes.length; index++) {
    const code = codes[index] as number;
    values[index] = halves ? (halves[code] as number) : code * scale + min;
  }
  return values;
}

let allHalves: Float32Array | undefined;

/** The value of each of the 65,536 half-precision numbers. */
function halfTable(): Float32Array {
  allHalves ??= new Float32Array(2 ** 16).map((_, bits) => {
    const sign = bits >> 15 ? -1 : 1;
    const exponent = (bits >> 10) & 31;
    const fraction = bits & 1023;
    if (exponent === 31) return fraction ? Number.NaN : sign * Number.POSITIVE_INFINITY;
    return sign * (exponent ? (1024 + fraction) * 2 ** (exponent - 25) : fraction * 2 ** -24);
  });
  return allHalves;
}
