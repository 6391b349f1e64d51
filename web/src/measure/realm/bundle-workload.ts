import type { Runtime } from "../../runtimes/runtime";
import { downloadExamples } from "./bundle";
import type { Subject, Workload } from "./tasks";

export const bundleWorkload = ({ model, visit }: Subject, runtime: Runtime): Workload => ({
  examples: () => downloadExamples(model),
  download: () => runtime.download(visit === "first" ? "reload" : "default"),
});
