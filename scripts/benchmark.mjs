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

/** The other races, with the extra that each needs. */
const EXTRAS = /** @type {const} */ ({
  imported: "pytorch",
  quantised: "pytorch",
  speech: "pytorch",
  language: "language-rivals",
  trees: "classical",
});
const others = Object.entries(EXTRAS).filter(([name]) => name === given[0] || !given.length);
if (!others.length || !given.length) race(installOfficial(), ["benchmarks.rivals", ...given]);
for (const [name, extra] of others) race(installExtra(extra), [`benchmarks.${name}`, ...given.slice(1)]);
