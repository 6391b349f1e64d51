// npm run support: walk Keras through a browser, and rewrite docs/support.md. Arguments go to scripts/walk.
import { installChromium } from "./setup/browser.mjs";
import { installNodePackages } from "./setup/page.mjs";
import { installPython, python } from "./setup/python.mjs";
import { run } from "./setup/shell.mjs";

installPython();
installNodePackages();
installChromium(python);

const quiet = { KERAS_BACKEND: "tensorflow", TF_CPP_MIN_LOG_LEVEL: "3" };
process.exit(run([python, "-m", "scripts.walk", ...process.argv.slice(2)], quiet) ? 0 : 1);
