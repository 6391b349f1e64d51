// Fetching a bundle's files.
import type { ModelFiles } from "../../loader/tfjs/models";
import type { Model } from "../api/types";
import { Fault } from "./runtime";

/** On a shipped page, where each of its files has an address of its own. */
export type ShippedModel = Model & { files: Record<string, string> };

export const addressOf = (model: Model | ShippedModel, name: string): string =>
  ("files" in model && model.files[name]) || `/bundles/${model.id}/${name}`;

/** `folder` ends with a slash, and is for a part of a split model. */
export async function downloadModel(model: Model, cache: RequestCache, folder = ""): Promise<ModelFiles> {
  const text = new TextDecoder().decode(await download(model, `${folder}model.json`, cache));
  const description: { weightsManifest: { paths: string[] }[] } = JSON.parse(text);
  const names = description.weightsManifest.flatMap((group) => group.paths);
  return { description, shards: await Promise.all(names.map((name) => download(model, folder + name, cache))) };
}

export async function download(model: Model, name: string, cache: RequestCache, query = ""): Promise<ArrayBuffer> {
  try {
    const response = await fetch(addressOf(model, name) + query, { cache });
    if (!response.ok) throw Error(`the server answered ${response.status}`);
    return await response.arrayBuffer();
  } catch (error) {
    throw new Fault("download", `${name} could not be downloaded: ${(error as Error).message}`);
  }
}
