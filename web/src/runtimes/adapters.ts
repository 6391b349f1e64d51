// Each runtime has a folder here, named as in the table, whose adapter.ts exports the class `Adapter`.
import type { RuntimeName } from "../api/types";
import type { LoadScript, Runtime } from "./runtime";

const ADAPTERS = import.meta.glob<new (loadScript: LoadScript) => Runtime>("./*/adapter.ts", {
  eager: true,
  import: "Adapter",
});

export function createRuntime(name: RuntimeName, loadScript: LoadScript): Runtime {
  const Adapter = ADAPTERS[`./${name}/adapter.ts`];
  if (!Adapter) throw Error(`This page has no runtime ${name}. Reload it`);
  return new Adapter(loadScript);
}
