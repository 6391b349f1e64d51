// npm run benchmark: set up the rival runtimes, then race them. Arguments go to benchmarks/rivals.py,
// or after the word `imported` to benchmarks/imported.py.
import { installChromium } from "./setup/browser.mjs";
import { installExtra } from "./setup/extras.mjs";
import { installNodePackages } from "./setup/node-packages.mjs";
import { installOfficial } from "./setup/official.mjs";
import { buildRuntime } from "./setup/runtime.mjs";
import { run } from "./setup/shell.mjs";

const given = process.argv.slice(2);
const quiet = { TF_CPP_MIN_LOG_LEVEL: "3" };
buildRuntime();
installNodePackages("benchmarks");

/** @param {string} python @param {string[]} command */
function race(python, command) {
  installChromium(python);
  if (!run([python, "-m", ...command], quiet)) process.exit(1);
}

if (given[0] !== "imported") race(installOfficial(), ["benchmarks.rivals", ...given]);
if (given[0] === "imported" || !given.length) race(installExtra("pytorch"), ["benchmarks.imported", ...given.slice(1)]);
