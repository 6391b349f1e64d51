// From the shards' bytes to arrays, one weight at a time.
import { type DType, type Shape, sizeOf, type Values } from "../arrays.js";
import { TensorlapError } from "../errors.js";
import { ENCODINGS, type Encoding } from "./encodings.js";
import { type Download, ShardStream, type Shards } from "./files.js";

const LONGEST_STRING = 2 ** 28;

export interface WeightSpec {
  name: string;
  dtype: DType;
  shape: Shape;
  encoding: Encoding;
}

/** Its weights follow one another through its shards. */
export interface WeightGroup extends Shards {
  weights: WeightSpec[];
}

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

async function readNumbers({ name, shape, dtype, encoding }: WeightSpec, stream: ShardStream): Promise<Values> {
  const decoder = ENCODINGS[encoding.kind];
  if (!decoder) {
    const problem = `The tensorlap runtime cannot read ${name}, which is stored as ${encoding.kind}.`;
    throw new TensorlapError("unsupported", problem);
  }
  const count = sizeOf(shape);
  const bytes = await stream.take(Math.ceil((count * decoder.bitsPerValue) / 8));
  return decoder.decode(bytes, count, encoding, dtype);
}
