// Reading what a bundle holds beside its model: the reference, the tokenizer and the intermediates.
import type { Model, StoredTensor, Trial } from "../../api/types";
import { download } from "../../runtimes/downloads";
import type { HostTensor } from "../../runtimes/runtime";

export interface Expected extends HostTensor {
  /** What rounding decides: its very shape, or the values at some places, of which the furthest moved by `reach`. */
  unsteady?: "shape" | { places: number[]; reach: number };
}

export interface Example {
  inputs: HostTensor[];
  /** What a backend must answer. */
  outputs: Expected[];
  /** The answers of the model before it was converted or quantised, if they are known. */
  original: HostTensor[];
}

export const ARRAYS = { float32: Float32Array, int32: Int32Array, bool: Uint8Array };

/** Whether the model's files really crossed the network, by the browser's own account. */
export function httpCacheState(model: Model): Trial["http_cache"] {
  const transfers = (performance.getEntriesByType("resource") as PerformanceResourceTiming[]).filter(
    ({ name }) =>
      name.includes("files" in model ? "/model/" : `/bundles/${model.id}/`) && !/\/reference[^/]*$|\?/.test(name),
  );
  const fetched = transfers.filter((entry) => entry.transferSize > entry.encodedBodySize).length;
  if (transfers.length && fetched === transfers.length) return "cold";
  return transfers.length && !fetched ? "warm" : "unknown";
}

export async function downloadExamples(model: Model): Promise<Example[]> {
  const buffer = await download(model, "tensorlap/reference.bin", "default");
  const [read, tokenize] = [readerOf(buffer), await tokenizerOf(model)];
  return model.manifest.reference.samples.map((each) => ({
    // From the raw strings, so that the browser's tokenizer is checked too.
    inputs: tokenize(each.inputs.map(read), each.texts),
    outputs: (each.quantised_outputs.length ? each.quantised_outputs : each.outputs).map(read),
    original: each.outputs.map(read),
  }));
}

/** The function gives the model's inputs in order: made from `texts` where it has them, and otherwise as given. */
export async function tokenizerOf(
  model: Model,
): Promise<(given: readonly HostTensor[], texts: Record<string, unknown>) => HostTensor[]> {
  const { inputs, text } = model.manifest;
  const tokenize = text.length
    ? await (await import("../../../runtime/text/index")).createTokenizer(await downloadMetadata(model))
    : null;
  return (given, texts) => {
    const batchOf = (port?: string): number => inputs.find(({ name }) => name === port)?.shape?.[0] ?? 1;
    const batches = text.map(({ input, ports }) => [input, new Array(batchOf(ports[0])).fill(texts[input])]);
    const tokens = (text.every(({ input }) => input in texts) && tokenize?.(Object.fromEntries(batches))) || {};
    return inputs.flatMap(({ name, dtype }) => {
      const made = Object.hasOwn(tokens, name) && tokens[name];
      return made ? { name, dtype, shape: made.shape, values: made.data } : given.filter((x) => x.name === name);
    });
  };
}

export async function downloadJson<Value>(model: Model, name: string, query = ""): Promise<Value> {
  return JSON.parse(new TextDecoder().decode(await download(model, name, "default", query)));
}

/** The query keeps this fetch apart from the one that is timed. */
export const downloadMetadata = async (model: Model): Promise<Record<string, unknown>> =>
  (await downloadJson<{ userDefinedMetadata?: Record<string, unknown> }>(model, "model.json", "?metadata"))
    .userDefinedMetadata ?? {};

/** For the first samples, what each node gave in Python. Null if the conversion did not keep that. */
export async function downloadIntermediates(model: Model): Promise<HostTensor[][] | null> {
  const index = await fetch(`/bundles/${model.id}/tensorlap/intermediates.json`);
  if (!index.ok) return null;
  const { format, samples }: { format: number; samples: StoredTensor[][] } = await index.json();
  if (format !== 1) return null;
  const read = readerOf(await download(model, "tensorlap/intermediates.bin", "no-store"));
  return samples.map((sample) => sample.map(read));
}

function readerOf(buffer: ArrayBuffer): (stored: StoredTensor) => HostTensor {
  return ({ name, dtype, shape, offset, strings }) => {
    if (dtype === "string") return { name, dtype, shape, values: strings ?? [] };
    const size = shape.reduce((product, side) => product * side, 1);
    // A copy of its own: some backends upload a view's whole buffer.
    return { name, dtype, shape, values: new ARRAYS[dtype](buffer, offset, size).slice() };
  };
}
