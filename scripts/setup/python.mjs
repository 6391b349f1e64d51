// Finds a suitable Python, and installs tensorlap into a virtual environment with it.
import { rmSync } from "node:fs";
import path from "node:path";
import { requireSupportedNode, requireTensorFlowBuild } from "./machine.mjs";
import { fail, output, root, run, unlessDone } from "./shell.mjs";

/** @typedef {{folder: string, constraints: string, extras: string, versions: string[]}} Environment */

/** @type {Environment} */
const MAIN = { folder: ".venv", constraints: "constraints.txt", extras: "dev", versions: ["3.11", "3.12", "3.13"] };

export const python = pythonOf(MAIN);

/**
 * @param {Environment} environment
 * @returns {string} its Python
 */
export function installPython(environment = MAIN) {
  requireSupportedNode(); // before the long part of set-up
  const { folder, constraints, extras } = environment;
  const pip = [pythonOf(environment), "-m", "pip"];
  unlessDone(`${folder}/.installed`, ["pyproject.toml", constraints], () => {
    if (output([...pip, "--version"]) === null) createVenv(environment);
    console.log(`Installing the Python packages into ${folder}. TensorFlow is large, so this takes a few minutes.`);
    if (!run([...pip, "install", "--quiet", "--constraint", constraints, "--editable", `.[${extras}]`])) {
      fail("pip could not install the packages; its message is above. Check the network and disk, and try again.");
    }
  });
  return pythonOf(environment);
}

/** @param {Environment} environment */
function pythonOf({ folder }) {
  return path.join(root, folder, process.platform === "win32" ? "Scripts/python.exe" : "bin/python");
}

/** @param {Environment} environment */
function createVenv({ folder, versions }) {
  const venv = path.join(root, folder);
  const { command, version } = findPython(versions);
  requireTensorFlowBuild(command);
  if (output([...command, "-c", "import venv, ensurepip"]) === null) {
    fail(`Python ${version} lacks its venv module. On Debian and Ubuntu: sudo apt install python${version}-venv`);
  }
  rmSync(venv, { recursive: true, force: true });
  if (!run([...command, "-m", "venv", venv])) fail(`Python could not create ${venv}; its message is above.`);
}

/**
 * @param {string[]} versions oldest first
 * @returns {{command: string[], version: string}}
 */
function findPython(versions) {
  const chosen = process.env.TENSORLAP_PYTHON;
  const usual = [
    ["python3"],
    ["python"],
    ...[...versions].reverse().flatMap((version) => [[`python${version}`], ["py", `-${version}`]]),
  ];
  const others = new Set();
  for (const command of chosen ? [[chosen]] : usual) {
    const version = output([...command, "-c", "import sys; print('%d.%d' % sys.version_info[:2])"]);
    if (version && versions.includes(version)) return { command, version };
    if (version) others.add(version);
  }
  const wanted = `Python ${versions.slice(0, -1).join(", ")} or ${versions.at(-1)}`;
  const found = others.size ? `only Python ${[...others].join(" and ")}` : "none";
  if (chosen)
    fail(`tensorlap needs ${wanted}, and at TENSORLAP_PYTHON (${chosen}) found ${found}. Correct or unset it.`);
  fail(
    `tensorlap needs ${wanted}, and found ${found}. Install one from python.org, or set TENSORLAP_PYTHON to its path.`,
  );
}
