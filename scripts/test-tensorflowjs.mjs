// npm run test:tensorflowjs: the official converter as an engine, and our own on the oldest TensorFlow it supports.
import { installChromium } from "./setup/browser.mjs";
import { installOfficial } from "./setup/official.mjs";
import { buildPage } from "./setup/page.mjs";
import { run } from "./setup/shell.mjs";

const python = installOfficial();
buildPage();
installChromium(python);

const USUAL = ["-n", "2", "--dist", "worksteal", "tests/tensorflowjs", "tests/converter"];
const chosen = process.argv.length > 2 ? process.argv.slice(2) : USUAL;
process.exit(run([python, "-m", "pytest", "-m", "not thorough", ...chosen]) ? 0 : 1);
