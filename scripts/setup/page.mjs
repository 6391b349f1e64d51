// Builds the page into the Python package, with the runtime's npm package and the parts of a shipped model beside it.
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
    for (const mode of ["production", "report", "demo"]) {
      if (!run([...nodeTool("vite/bin/vite.js"), "build", "web", "--mode", mode, "--logLevel", "warn"])) {
        fail("The page did not build; Vite's message is above.");
      }
    }
    if (!run([process.execPath, "web/loader/bundle.mjs", `${PAGE}/ship`])) {
      fail("The loader did not build; the message is above.");
    }
    cpSync(path.join(root, "web/loader/types.ts"), path.join(root, PAGE, "ship/types.ts"));
    for (const name of ["package.json", "README.md", "dist"]) {
      cpSync(path.join(RUNTIME_FOLDER, name), path.join(root, PAGE, "runtime", name), { recursive: true });
    }
  });
}
