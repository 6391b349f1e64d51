// Builds the page into the Python package, with the runtime's npm package beside it.
import { cpSync } from "node:fs";
import path from "node:path";
import { installNodePackages } from "./node-packages.mjs";
import { buildRuntime, RUNTIME_FOLDER } from "./runtime.mjs";
import { fail, nodeTool, root, run, unlessDone } from "./shell.mjs";

const PAGE = "server/tensorlap/server/page";

export function buildPage() {
  installNodePackages();
  unlessDone(`${PAGE}/.built`, ["web", "package-lock.json", "pyproject.toml"], () => {
    console.log("Building the page.");
    buildRuntime();
    for (const mode of ["production", "report"]) {
      if (!run([...nodeTool("vite/bin/vite.js"), "build", "web", "--mode", mode, "--logLevel", "warn"])) {
        fail("The page did not build; Vite's message is above.");
      }
    }
    for (const name of ["package.json", "README.md", "dist"]) {
      cpSync(path.join(RUNTIME_FOLDER, name), path.join(root, PAGE, "runtime", name), { recursive: true });
    }
  });
}
