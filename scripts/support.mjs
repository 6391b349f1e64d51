// npm run support: walk Keras through a browser, and rewrite docs/support.md. Arguments go to scripts/walk.
import { installChromium } from "./setup/browser.mjs";
import { installPython, python } from "./setup/python.mjs";
import { buildRuntime } from "./setup/runtime.mjs";
import { run } from "./setup/shell.mjs";

installPython();
buildRuntime();
installChromium(python);

const quiet = { KERAS_BACKEND: "tensorflow", TF_CPP_MIN_LOG_LEVEL: "3" };
process.exit(run([python, "-m", "scripts.walk", ...process.argv.slice(2)], quiet) ? 0 : 1);
