import { downloadExamples, downloadModel } from "./bundle";
import type { Subject, Workload } from "./jobs";
import type { Runtime } from "./runtime";

export function bundleWorkload({ model, recipe, visit }: Subject, runtime: Runtime): Workload {
  const folders = recipe.chain.length ? model.manifest.parts.map(({ folder }) => `${folder}/`) : [""];
  return {
    examples: () => downloadExamples(model),
    async download() {
      const cache = visit === "first" ? "reload" : "default";
      const files = await Promise.all(folders.map((folder) => downloadModel(model, cache, folder)));
      return () => runtime.load(files);
    },
  };
}
