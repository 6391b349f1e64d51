// npm run benchmark: set up the rival runtimes, then race them. Arguments go to benchmarks/rivals.py.
import { installChromium } from "./setup/browser.mjs";
import { installNodePackages } from "./setup/node-packages.mjs";
import { installOfficial } from "./setup/official.mjs";
import { buildRuntime } from "./setup/runtime.mjs";
import { run } from "./setup/shell.mjs";

const python = installOfficial();
buildRuntime();
installNodePackages("benchmarks");
installChromium(python);

process.exit(run([python, "-m", "benchmarks.rivals", ...process.argv.slice(2)], { TF_CPP_MIN_LOG_LEVEL: "3" }) ? 0 : 1);
