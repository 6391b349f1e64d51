// Builds tensorlap's own runtime: one minified module, and its types.
import { rmSync } from "node:fs";
import path from "node:path";
import { installNodePackages } from "./node-packages.mjs";
import { fail, nodeTool, root, run } from "./shell.mjs";

export const RUNTIME_FOLDER = path.join(root, "web/runtime");

export function buildRuntime() {
  installNodePackages();
  rmSync(path.join(RUNTIME_FOLDER, "dist"), { recursive: true, force: true });
  const bundle = ["web/runtime/index.ts", "--file", "web/runtime/dist/index.js", "--minify", "--logLevel", "warn"];
  const isBuilt =
    run([...nodeTool("rolldown/bin/cli.mjs"), ...bundle]) &&
    run([...nodeTool("typescript/bin/tsc"), "--project", "web/runtime"]);
  if (!isBuilt) fail("The runtime did not build; the message is above.");
}
