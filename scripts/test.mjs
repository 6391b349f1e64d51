// npm test: set up whatever is missing, then run the tests. Arguments go to pytest.
import { installChromium } from "./setup/browser.mjs";
import { buildPage } from "./setup/page.mjs";
import { installPython, python } from "./setup/python.mjs";
import { nodeTool, run } from "./setup/shell.mjs";

installPython();
buildPage();
installChromium(python);

const given = process.argv.slice(2);
const results = [
  run([...nodeTool("vitest/vitest.mjs"), "run", "--dir", "tests/web"]),
  run([python, "-m", "pytest", ...(given.length ? given : ["-n", "2", "--dist", "worksteal"])]),
];
process.exit(results.every(Boolean) ? 0 : 1);
