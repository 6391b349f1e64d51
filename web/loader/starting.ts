// The runtime that a shipped model runs on: ours, unless that declines the model or the recipe is for TF.js.
import { load, TensorlapError } from "../runtime/index";
import type { Description, Files } from "./description";
import type { RunningModel } from "./running";
import type { LoadOptions } from "./types";

/** A bundler renames each file and may inline it, so the runtime asks here, and the files are found by their names. */
const STAND_IN = "https://model.invalid/";

export async function startModel(description: Description, files: Files, options: LoadOptions): Promise<RunningModel> {
  const { recipe } = description;
  const get = (name: string, init?: RequestInit): Promise<Response> =>
    (options.fetch ?? fetch)(String(files[name]), init);
  const onTfjs = async (): Promise<RunningModel> =>
    (await import("./tfjs/index")).startTfjs(description, files, get, options);
  if (recipe?.runtime === "tfjs" || description.layout === "layers") return onTfjs();

  const onOurs = async (backend: LoadOptions["backend"]): Promise<RunningModel> => {
    const model = await load(`${STAND_IN}model.json`, {
      backend,
      threads: options.threads ?? recipe?.threads ?? undefined,
      tiling: (backend === "webgpu" && recipe?.tiling) || undefined,
      fetch: (url, init) => get(url.slice(STAND_IN.length), init),
    });
    const device = model.backend === "webgpu" ? model.device : undefined;
    const { metadata, reset, dispose } = model;
    const entry = "stream" in model.entries ? "stream" : "main";
    const run: RunningModel["run"] = (inputs) => model.run(inputs, { entry });
    return { runtime: "tensorlap", backend: model.backend, metadata, device, run, reset, dispose };
  };
  const tuned = recipe?.backend as LoadOptions["backend"];
  return onOurs(options.backend ?? tuned)
    .catch((error) =>
      error.code === "unavailable" && tuned && !options.backend ? onOurs(undefined) : Promise.reject(error),
    )
    .catch((error) => {
      if (error.code === "unsupported" && description.tfjs.length) return onTfjs();
      if (!(error instanceof TensorlapError)) throw error;
      const named = (_: string, name: string): string => String(files[name]).slice(0, 200);
      throw new TensorlapError(error.code, error.message.replace(/https:\/\/model\.invalid\/(\S+)/g, named));
    });
}
