// npm test: set up whatever is missing, then run the tests. Arguments go to pytest.
import { installChromium } from "./setup/browser.mjs";
import { buildPage } from "./setup/page.mjs";
import { installPython, python } from "./setup/python.mjs";
import { nodeTool, run } from "./setup/shell.mjs";

installPython();
buildPage();
installChromium(python);

const QUICK = "not firefox and not packaging and not services and not thorough and not tensorflowjs";
const given = process.argv.slice(2);
const usual = [
  ["-n", "2", "--dist", "worksteal", "-m", `${QUICK} and not alone`],
  ["-m", `${QUICK} and alone`, "tests/browser"],
];
const results = [
  run([...nodeTool("vitest/vitest.mjs"), "run", "--dir", "tests/web"]),
  ...(given.length ? [given] : usual).map((options) => run([python, "-m", "pytest", ...options])),
];
process.exit(results.every(Boolean) ? 0 : 1);
