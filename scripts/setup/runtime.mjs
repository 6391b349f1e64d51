// Builds tensorlap's own runtime: minified modules, and their types.
import { rmSync } from "node:fs";
import path from "node:path";
import { installNodePackages } from "./node-packages.mjs";
import { fail, nodeTool, root, run } from "./shell.mjs";

export const RUNTIME_FOLDER = path.join(root, "web/runtime");

export function buildRuntime() {
  installNodePackages();
  rmSync(path.join(RUNTIME_FOLDER, "dist"), { recursive: true, force: true });
  const isBuilt =
    run([process.execPath, "web/runtime/bundle.mjs"]) &&
    run([...nodeTool("typescript/bin/tsc"), "--project", "web/runtime"]);
  if (!isBuilt) fail("The runtime did not build; the message is above.");
}
