// From the shards' bytes to arrays, one weight at a time.
import { type DType, type Shape, sizeOf, type Values } from "../arrays.js";
import { TensorlapError } from "../errors.js";
import type { Downloader } from "./download.js";
import { ENCODINGS, type Encoding } from "./encodings.js";
import { ShardStream, type Shards } from "./shards.js";

const LONGEST_STRING = 2 ** 28;
/** In elements. A larger weight is read in pieces, so that it is never in JavaScript whole. */
const LARGEST_PIECE = 2 ** 18;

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

export const requestWeights = (groups: readonly WeightGroup[], base: URL, downloader: Downloader): ArrivingGroup[] =>
  groups.map((group) => ({ weights: group.weights, stream: new ShardStream(group, base, downloader) }));

/** The values are lent only until the call has ended. `offset` is the place of the first of them in the weight. */
export type OnPiece = (spec: WeightSpec, values: Values, offset: number) => Promise<void>;

/** Calls back with each weight, or with some whole rows of it, as soon as those bytes have arrived. */
export async function readWeights(groups: readonly ArrivingGroup[], onPiece: OnPiece): Promise<void> {
  const readGroup = async ({ weights, stream }: ArrivingGroup): Promise<void> => {
    for (const spec of weights) {
      if (spec.dtype === "string") await onPiece(spec, await readStrings(spec, stream), 0);
      else await readNumbers(spec, stream, onPiece);
    }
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

async function readNumbers(spec: WeightSpec, stream: ShardStream, onPiece: OnPiece): Promise<void> {
  const { name, shape, dtype, encoding } = spec;
  const decoder = ENCODINGS[encoding.kind];
  if (!decoder) {
    const problem = `The tensorlap runtime cannot read ${name}, which is stored as ${encoding.kind}.`;
    throw new TensorlapError("unsupported", problem);
  }
  const size = sizeOf(shape);
  const row = shape.at(-1) || 1;
  const step = row * Math.floor(LARGEST_PIECE / row) || LARGEST_PIECE;
  let offset = 0;
  do {
    const count = Math.min(step, size - offset);
    const bytes = await stream.take(Math.ceil((count * decoder.bitsPerValue) / 8));
    await onPiece(spec, decoder.decode(bytes, count, encoding, dtype), offset);
    offset += count;
  } while (offset < size);
}
