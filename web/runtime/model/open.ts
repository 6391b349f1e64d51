// From the address of a model.json to the model's graph, with its weights on their way.
import { notFetched, TensorlapError } from "../errors.js";
import { beside, type Downloader } from "./download.js";
import type { Definition } from "./graph.js";
import { checkHash, checkingAsItFetches } from "./hashes.js";
import { type GraphJson, readOwnGraph } from "./own-graph.js";
import type { GroupJson, ModelJson } from "./tfjs-format.js";
import { type ArrivingGroup, requestWeights, type WeightGroup } from "./weights.js";

export interface OpenedModel extends Definition {
  metadata: Record<string, unknown>;
  arriving: ArrivingGroup[];
}

export async function openModel(url: URL, downloader: Downloader): Promise<OpenedModel> {
  const json = await fetchModelJson(url, downloader);
  // Asked for first, so that it does not wait behind the shards.
  const fetching = json.tensorlapGraph && fetchOwnGraph(json, url, downloader);
  const arriving = requestWeights((json.weightsManifest ?? []).map(withEncodings), url, downloader);
  const own = await fetching;
  const definition = own ? readOwnGraph(own) : (await import("./tfjs-graph.js").catch(notFetched)).readTfjsGraph(json);
  arriving.push(...requestWeights(own?.groups ?? [], beside(url, json.tensorlapGraph?.path ?? ""), downloader));
  return { ...definition, metadata: json.userDefinedMetadata ?? {}, arriving };
}

async function fetchModelJson(url: URL, downloader: Downloader): Promise<ModelJson> {
  const text = new TextDecoder().decode(await downloader.get(url));
  let json: ModelJson | null = null;
  try {
    json = JSON.parse(text);
  } catch {}
  if (!json?.modelTopology && !json?.tensorlapGraph) {
    throw new TensorlapError("model", `${url} is not a TF.js model. Give the address of a model.json.`);
  }
  if (json.modelTopology && !json.modelTopology.node) {
    const advice = "Convert it as a graph model, or run it on TF.js.";
    throw new TensorlapError("unsupported", `The tensorlap runtime does not run layers models. ${advice}`);
  }
  return json;
}

/** Undefined if a site serves only what TF.js needs. Its graph gives the same answers. */
async function fetchOwnGraph(json: ModelJson, base: URL, downloader: Downloader): Promise<GraphJson | undefined> {
  const { path = "", sha256 } = json.tensorlapGraph ?? {};
  const url = beside(base, path);
  try {
    const bytes = await downloader.get(url, checkingAsItFetches(sha256));
    await checkHash(url, bytes, sha256);
    return JSON.parse(new TextDecoder().decode(bytes));
  } catch (error) {
    if (!json.modelTopology) throw error;
    console.warn(`${(error as Error).message} The model runs from model.json instead, which is slower.`);
    return undefined;
  }
}

const withEncodings = ({ weights, ...shards }: GroupJson): WeightGroup => ({
  ...shards,
  weights: weights.map(({ name, dtype, shape, quantization }) => {
    const { dtype: kind = dtype, min, scale } = quantization ?? {};
    return { name, dtype, shape, encoding: { kind, min, scale } };
  }),
});
