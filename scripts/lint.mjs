// npm run lint: the linters on all code, the type checkers and the import rules on the source, and whether
// generated files are current.
import path from "node:path";
import { installNodePackages } from "./setup/node-packages.mjs";
import { installPython, python } from "./setup/python.mjs";
import { nodeTool, run } from "./setup/shell.mjs";

installPython();
installNodePackages();

const results = [
  [python, "-m", "ruff", "check"],
  [python, "-m", "ruff", "format", "--check"],
  ...["linux", "darwin", "win32"].map((system) => [
    python,
    "-m",
    "mypy",
    "--platform",
    system,
    "--cache-dir",
    `.mypy_cache/${system}`,
  ]),
  [path.join(path.dirname(python), "lint-imports"), "--no-cache", "--no-logo"],
  [...nodeTool("@biomejs/biome/bin/biome"), "ci", "--error-on-warnings"],
  [...nodeTool("typescript/bin/tsc")],
  // With no DOM, so that the runtime stays usable in a worker.
  [...nodeTool("typescript/bin/tsc"), "--project", "web/runtime", "--noEmit"],
  [process.execPath, "scripts/generate.mjs", "--check"],
].map((command) => run(command));
process.exit(results.every(Boolean) ? 0 : 1);
