import type { Runtime } from "../../runtimes/runtime";
import { downloadExamples, httpCacheState } from "./bundle";
import type { OfModel, Setup, Workload } from "./setup";

export const bundleWorkload = ({ model, recipe, visit }: Setup<OfModel>, runtime: Runtime): Workload => ({
  reference: { ...model.manifest.reference, isQuantised: model.manifest.quantisation !== null },
  prepare: () => runtime.prepare(recipe, model),
  examples: () => downloadExamples(model),
  download: () => runtime.download(visit === "first" ? "reload" : "default"),
  httpCache: () => httpCacheState(model),
});
