// npm run lint: the linters on all code, the type checkers on the source, and whether generated files are current.
import { installNodePackages } from "./setup/page.mjs";
import { installPython, python } from "./setup/python.mjs";
import { nodeTool, run } from "./setup/shell.mjs";

installPython();
installNodePackages();

const results = [
  [python, "-m", "ruff", "check"],
  [python, "-m", "ruff", "format", "--check"],
  [python, "-m", "mypy"],
  [...nodeTool("@biomejs/biome/bin/biome"), "ci", "--error-on-warnings"],
  [...nodeTool("typescript/bin/tsc")],
  [process.execPath, "scripts/generate.mjs", "--check"],
].map((command) => run(command));
process.exit(results.every(Boolean) ? 0 : 1);
