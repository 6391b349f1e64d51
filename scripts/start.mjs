// npm start: set up whatever is missing, then `tensorlap serve`.
import { spawn } from "node:child_process";
import { INSTALLER } from "./setup/extras.mjs";
import { buildPage } from "./setup/page.mjs";
import { installPython, python } from "./setup/python.mjs";

installPython();
buildPage();

// npm moves to the checkout, but the paths that the user typed start from where they stood.
const server = spawn(python, ["-P", "-m", "tensorlap.server", "serve", ...process.argv.slice(2)], {
  cwd: process.env.INIT_CWD,
  env: { ...process.env, TENSORLAP_PYTORCH_INSTALLER: JSON.stringify(INSTALLER) },
  stdio: "inherit",
});
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
  process.on(signal, () => server.kill("SIGTERM"));
}
server.on("exit", (status) => process.exit(status ?? 1));
