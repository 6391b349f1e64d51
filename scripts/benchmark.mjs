// npm run benchmark: set up the rival runtimes, then race them. Arguments go to benchmarks/rivals.py,
// or after the name of another race to that one's file.
import { installChromium } from "./setup/browser.mjs";
import { installExtra } from "./setup/extras.mjs";
import { installNodePackages } from "./setup/node-packages.mjs";
import { installOfficial } from "./setup/official.mjs";
import { buildPage } from "./setup/page.mjs";
import { run } from "./setup/shell.mjs";

const given = process.argv.slice(2);
const quiet = { TF_CPP_MIN_LOG_LEVEL: "3" };
buildPage(); // with the runtime, and the code of a package
installNodePackages("benchmarks");

/** @param {string} python @param {string[]} command */
function race(python, command) {
  installChromium(python);
  if (!run([python, "-m", ...command], quiet)) process.exit(1);
}

const WITH_PYTORCH = ["imported", "quantised", "speech", "language"];
const others = WITH_PYTORCH.filter((name) => name === given[0] || !given.length);
if (!others.length || !given.length) race(installOfficial(), ["benchmarks.rivals", ...given]);
for (const name of others) {
  race(installExtra(name === "language" ? "language-rivals" : "pytorch"), [`benchmarks.${name}`, ...given.slice(1)]);
}
