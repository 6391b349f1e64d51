import { buildRuntime } from "./setup/runtime.mjs";

buildRuntime();
